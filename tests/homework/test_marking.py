import csv
import tomllib
from random import Random

import numpy as np
import pytest
import tomli_w

import estimation
from estimation import link
from estimation.__main__ import main
from estimation.homework import assign, load_key, mark

NAMES = ["=1+1", "Zoë Müller", "Zoë Müller", "a/b;=2", *[f"Student {i}" for i in range(26)]]


def by_hand(y, x, Q, R):
    """The random walk's Kalman filter: RMSE, NEES, NIS and log-likelihood."""
    mean, P, rows = 0.0, 100.0, []
    for measured, true in zip(y, x, strict=True):
        S, residual = P + Q + R, measured - mean
        mean, P = mean + (P + Q) / S * residual, (P + Q) * R / S
        nis, square = residual**2 / S, (mean - true) ** 2
        rows.append([square, square / P, nis, -(nis + np.log(2 * np.pi * S)) / 2])
    square, nees, nis, term = np.mean(rows, axis=0)
    return [np.sqrt(square), nees, nis, term * len(y)]


def scores(row, prefix=""):
    return [float(row[prefix + name]) for name in ("rmse_x", "nees", "nis", "log_likelihood")]


def test_thirty_assignments_are_made_tuned_and_marked(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "walk.toml").write_text('scenario = "random-walk"\nmodel = { Q = [0.7], R = [6] }')
    (tmp_path / "class.txt").write_text("\n".join(NAMES), encoding="utf-8")
    assert main(["assign", "walk.toml", "--names", "class.txt", "--out", "week"]) == 0
    files = sorted((tmp_path / "week").iterdir())
    assert len(files) == 30

    measured = []
    for i, file in enumerate(files):
        tuned = estimation.load(file).changed(assumed={"Q": [0.1 * (i + 1)], "R": [30 - i]})
        measured.append(tuned.data.values["y"])
        # As in the dashboard, by way of the address.
        saved = estimation.Experiment.resolve(link.decode(link.encode(tuned)))
        if i == 7:
            saved = saved.changed(data={"values": saved.data.values | {"y": [0.0] * 50}})
        text = saved.to_toml()
        folder = tmp_path / "in" / f"Participant_{(7 * i) % 30}_assignsubmission_file"
        folder.mkdir(parents=True)
        (folder / "experiment.toml.txt").write_text(text[:-40] + "[" if i == 5 else text)

    command = ["mark", "week-key.toml", "in", "--csv", "marks.csv"]
    assert main(command) == 0
    assert "28 marked, 1 broken, 1 edited" in capsys.readouterr().out
    with open("marks.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["student"] for row in rows] == ["'=1+1", *NAMES[1:3], "a/b;'=2", *NAMES[4:]]
    assert "not valid TOML" in rows[5]["note"] and rows[5]["rmse_x"] == ""
    assert "measurements were edited" in rows[7]["note"]
    key = load_key("week-key.toml")
    assert len({tuple(y) for y in measured}) == 30
    for i, (row, student) in enumerate(zip(rows, key.students, strict=True)):
        assert row["status"] == {5: "broken", 7: "edited"}.get(i, "marked")
        if i != 5:
            given = measured[i], estimation.sample(key.world(student)).truth[0, :, 0]
            assert scores(row) == pytest.approx(by_hand(*given, 0.1 * (i + 1), 30 - i), rel=1e-10)
            assert scores(row, "reference_") == pytest.approx(by_hand(*given, 0.7, 6), rel=1e-10)

    before = (tmp_path / "marks.csv").read_bytes()
    assert main(command) == 2
    assert (tmp_path / "marks.csv").read_bytes() == before
    assert main(["mark", "walk.toml", "in", "--csv", "other.csv"]) == 2
    assert "not a usable key" in capsys.readouterr().err


def test_every_odd_submission_gets_a_row_that_says_why(tmp_path):
    homework = assign(estimation.create("random-walk"), 14, chance=Random(2))
    key, folder = homework.key, tmp_path / "in"
    documents = [tomllib.loads(text) for text in homework.files.values()]
    folder.mkdir()

    def hand_in(name, number, **changes):
        document = {k: v for k, v in (documents[number] | changes).items() if v is not None}
        (folder / name).write_text(tomli_w.dumps(document))

    tuned = {"Q": [2], "R": [3]}
    (tmp_path / "own.csv").write_text("t,y\n1,1\n")
    (tmp_path / "linked.toml").write_text(tomli_w.dumps(documents[13]))
    (folder / "link").symlink_to(tmp_path / "linked.toml")
    (folder / "essay").write_bytes(b"%PDF-1.7\n\xff\x00")
    (folder / "foreign").write_text('scenario = "random-walk"')
    (folder / ".DS_Store").write_bytes(b"\0")
    hand_in("untouched", 0)
    hand_in("first", 1, assumed=tuned)
    hand_in("second", 1)
    hand_in("unnamed", 2, assignment=None)
    hand_in("copied", 3, data=documents[2]["data"])
    hand_in("path", 4, data={"file": str(tmp_path / "own.csv")}, assumed=tuned)
    others = {"seed": 5, "runs": 10**7, "scoring": {"start": 49}, "schedule": {"dt": 9}}
    hand_in("others", 5, assumed=tuned, model=documents[5]["model"] | {"true_x0": [0]}, **others)
    hand_in("angle", 6, assumed={"angles": ["x"]})
    hand_in("fails", 7, assumed={"dynamics": ["1e200*x + 1"]})
    hand_in("empty", 8, filters=[])
    hand_in("smoother", 9, filters=[{"method": "rts"}, {"method": "kf"}])
    hand_in("negative", 10, assumed={"R": [-1]})
    hand_in("gated", 11, filters=[{"method": "kf", "options": {"gate": 0.1}}])

    rows = mark(key, [folder, folder / "first"])
    found = {row["submission"].rpartition("/")[2]: row for row in rows if row["submission"]}
    expected = {
        "untouched": (1, "marked", "as handed out"),
        "first": (2, "duplicate", "second"),
        "second": (2, "duplicate", "first"),
        "unnamed": (3, "marked", "recognised by its measurements"),
        "copied": (4, "edited", "are those of Student 3"),
        "path": (5, "edited", "not in the file"),
        "others": (6, "marked", ""),
        "angle": (7, "broken", "not an angle"),
        "fails": (8, "failed", "failed at t = 1"),
        "empty": (9, "broken", "there is no filter"),
        "smoother": (10, "marked", "first of its 2 filters is marked; it is a smoother"),
        "negative": (11, "broken", "assumed.R"),
        "gated": (12, "marked", "its gate rejects"),
        "link": (None, "broken", "was not opened"),
        "essay": (None, "broken", "not a saved experiment"),
        "foreign": (None, "foreign", "are in this key"),
    }
    assert found.keys() == expected.keys()
    for name, (number, status, note) in expected.items():
        row = found[name]
        assert (row["student"], row["status"]) == (f"Student {number}" if number else "", status)
        assert note in row["note"]
    assert [r["student"] for r in rows if r["status"] == "missing"] == ["Student 13", "Student 14"]
    for name, number in (("path", 4), ("others", 5)):
        truth = estimation.sample(key.world(key.students[number]))
        right = by_hand(truth.y[0, :, 0], truth.truth[0, :, 0], 2, 3)
        assert scores(found[name]) == pytest.approx(right, rel=1e-10)


def test_an_expensive_submission_is_stopped_and_the_rest_go_on(tmp_path):
    experiment = estimation.create("random-walk", schedule={"steps": 3000})
    homework = assign(experiment, 3, chance=Random(3))
    homework.write(tmp_path / "week", tmp_path / "key.toml")
    first = tmp_path / "week" / homework.key.students[0].file
    heavy = {"method": "pf", "options": {"particles": 200_000}}
    first.write_text(estimation.load(first).changed(filters=[heavy], assumed={"Q": [1]}).to_toml())
    *kept, last = homework.key.students
    key = homework.key.model_copy(update={"students": [*kept, last.model_copy(update={"seed": 1})]})
    rows = mark(key, [tmp_path / "week"], seconds=4)
    assert [row["status"] for row in rows] == ["too expensive", "marked", "unreproducible"]
    assert rows[0]["note"] == "it was stopped after 4 s"
