import tomllib
from random import Random

import numpy as np
import openpyxl
import pytest

import estimation
from estimation import InputError
from estimation.__main__ import main
from estimation.homework import assign, load_key, read_names
from estimation.homework.key import columns
from estimation.homework.roster import file_names

SECRET = {"Q": [0, 0.3717], "R": [2.7193], "true_x0": [103.173, 0.917]}


def handout(experiment, **how):
    """The first student's file, as plain data."""
    text = next(iter(assign(experiment, 1, chance=Random(1), **how).files.values()))
    return tomllib.loads(text)


def test_a_seed_gives_the_same_measurements_in_every_release():
    """Keys hold seeds. If this fails, homework that is already handed out cannot be marked."""
    seed = 2**62 + 12345

    def measured(name, steps):
        experiment = estimation.create(name, seed=seed, schedule={"steps": steps})
        made = estimation.sample(experiment)
        return list(columns(made, list(experiment.model.measurements)).values())[1]

    def normals(stream):
        sequence = np.random.SeedSequence(seed, spawn_key=(0, stream))
        return np.random.Generator(np.random.PCG64(sequence)).standard_normal(3)

    by_hand = 10 * normals(0)[0] + np.cumsum(normals(1)) + 2 * normals(2)
    assert measured("random-walk", 3) == pytest.approx(by_hand, rel=1e-14)
    pinned = {
        "random-walk": [-10.53334483501277, -8.797763342191942, -11.533905109806643],
        "tracking": [7.299191024981839, 20.978160289219005, 35.755634205552084],
        "pendulum": [1.4441822933383646, 1.5880801818647927, 1.18872253202246],
        "growth-model": [1.4187364490994805, 10.926421606753498, 0.8075089899709982],
    }
    for name, values in pinned.items():
        assert measured(name, 3) == pytest.approx(values, rel=1e-11)


def test_a_file_depends_on_the_truth_only_through_its_measurements():
    first = handout(estimation.create("falling-body", model=SECRET))
    other = {"Q": [5, 0], "R": [900], "true_x0": [80, 3]}
    second = handout(estimation.create("falling-body", model=other, seed=99))
    for document in (first, second):
        values = document.pop("data")["values"]
        assert list(values) == ["t", "y"]
        assert document["model"].pop("R") == [10 ** np.ceil(np.log10(np.diff(values["y"]).var()))]
    assert first == second
    assert not first.keys() & {"seed", "scenario", "preset", "assumed"}
    assert "true_x0" not in first["model"]


def test_nothing_leaks_through_a_dashboards_saved_file():
    model = estimation.create("falling-body", model=SECRET).document()["model"]
    saved = estimation.create(
        model=model | {"parameters": {"g": 1.3179}},
        assumed={"parameters": {"g": 2}, "Q": [7, 0.3717], "R": [2.7193]},
        filters=[{"method": "kf", "label": "R is 2.7193"}, {"method": "kf", "R": [2.7193]}],
        view={"typed": {"model": SECRET}},
        schedule={"steps": 6},
    )
    homework = assign(saved, 3, chance=Random(1))
    for student in homework.key.students:
        settings = homework.files[student.file].split("[data")[0]
        for secret in ("3717", "7193", "103.173", "0.917", "1.3179", str(student.seed)):
            assert secret not in settings
    told = handout(saved)["model"]
    assert (told["Q"], told["parameters"]) == ([7, 0], {"g": 2})


def test_what_the_filter_only_inherits_from_the_world_is_left_out():
    model = handout(estimation.create("climbing-vehicle"))["model"]
    assert model["dynamics"] == ["h"]
    assert "parameters" not in model and "s" not in model["titles"]
    assert 0 < abs(model["x0"][0] - 1000) < 50  # the prior mean was the true start
    assert "sensors" not in handout(estimation.create("tracking", "coloured"))["model"]
    estimated = estimation.create("falling-body", assumed={"estimate": {"g": 0.04}})
    assert handout(estimated)["model"]["parameters"]["g"] != 1


def test_late_measurements_are_handed_out_with_their_arrival():
    experiment = estimation.create("tracking", "late", schedule={"steps": 20, "forecast": 3})
    homework = assign(experiment, 1, chance=Random(1))
    (student,) = homework.key.students
    given = estimation.sample(estimation.create(**tomllib.loads(homework.files[student.file])))
    made = estimation.sample(homework.key.world(student))
    assert given.truth is None
    np.testing.assert_array_equal(given.y, made.y)
    np.testing.assert_array_equal(given.arrival[:, :20], made.arrival[:, :20])


def test_seeds_are_drawn_afresh_and_noise_can_differ_by_student():
    experiment = estimation.create("random-walk")
    students = [s for _ in range(2) for s in assign(experiment, 10, vary=4).key.students]
    assert len({s.seed for s in students}) == len({s.assignment for s in students}) == 20
    assert max(s.seed for s in students) > 2**60
    assert len({s.R[0] for s in students}) == 20
    assert all(1 <= s.R[0] <= 16 and 0.25 <= s.Q[0] <= 4 for s in students)


def test_the_lecturer_is_told_what_students_can_still_find():
    told, published = assign(estimation.create("falling-body"), 1).notices
    assert "need g" in told and "same Q, R, true_x0" in published
    own = estimation.create("falling-body", model=SECRET, assumed={"parameters": {"g": 2}})
    assert assign(own, 1).notices == []
    notices = assign(estimation.create("ill-conditioned"), 1).notices
    assert "as handed out fails" in notices[0] and "true settings fails" in notices[1]


def test_any_names_give_safe_distinct_files():
    names = ["José O'Neil", "Jose ONeil", "../../a/b\\c", "CON", "李明", "???", "x" * 300]
    assert file_names(names) == [
        "01-jose-oneil.toml",
        "02-jose-oneil.toml",
        "03-a-b-c.toml",
        "04-con.toml",
        "05-李明.toml",
        "06-student.toml",
        f"07-{'x' * 40}.toml",
    ]
    (text,) = assign(estimation.create("random-walk"), ["A\nseed = 3\x00"]).files.values()
    assert "seed" not in tomllib.loads(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_class_lists(tmp_path, encoding):
    def names(file, text, *wanted):
        (tmp_path / file).write_bytes(text.encode(encoding))
        return read_names(tmp_path / file, wanted)

    assert names("a.txt", "Müller, Zoë\r\n\r\n Renée \r\n") == ["Müller, Zoë", "Renée"]
    table = 'Autumn term\nID;First name;Surname\n1;Zoë;"Müller; Jr"\n;;\n2;Renée\n'
    assert names("b.csv", table, "first name", "Surname") == ["Zoë Müller; Jr", "Renée"]
    assert names("c.csv", 'Name,ID\n"Müller, Zoë",1\n', "Name") == ["Müller, Zoë"]
    with pytest.raises(InputError, match="which column holds the names: ID, First name, Surname"):
        names("b.csv", table)
    with pytest.raises(InputError, match="did you mean 'Surname'"):
        names("b.csv", table, "Surnam")


def test_a_class_list_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["ID", "Name"], [1001, "Zoë"], [1002, "李明"]):
        book.active.append(row)
    book.save(tmp_path / "class.xlsx")
    assert read_names(tmp_path / "class.xlsx", ["Name", "ID"]) == ["Zoë 1001", "李明 1002"]


def test_the_command_overwrites_nothing_and_keeps_the_key_apart(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "walk.toml").write_text('scenario = "random-walk"')
    (tmp_path / "book.toml").write_text('scenario = "falling-body"\npreset = "book"')

    def everything():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    assert main(["assign", "walk.toml", "--count", "2", "--out", "week"]) == 0
    assert [s.name for s in load_key("week-key.toml").students] == ["Student 1", "Student 2"]
    before = everything()
    for arguments, problem in (
        ("walk.toml --count 2 --out week --key new.toml", "week is already there"),
        ("walk.toml --count 2 --out new --key week-key.toml", "week-key.toml is already there"),
        ("walk.toml --count 2 --out new --key new/a/key.toml", "would be handed out"),
        ("walk.toml --count 2 --out walk.toml/new --key new.toml", "cannot write"),
        ("walk.toml --count 0 --out new", "from 1 to 2,000 students"),
        ("walk.toml --count 2 --out new --vary nan", "--vary"),
        ("book.toml --count 2 --out new", "remove [data]"),
    ):
        assert main(["assign", *arguments.split()]) == 2
        assert problem in capsys.readouterr().err
        assert everything() == before
