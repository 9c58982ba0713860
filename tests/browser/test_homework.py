from random import Random

import pytest

import estimation
from estimation.homework import assign, mark


def test_a_student_opens_tunes_and_saves(dashboard, tmp_path):
    sensors = {"east": {"every": 2, "delay": [0, 3]}}
    experiment = estimation.create("tracking", model={"sensors": sensors}, schedule={"steps": 200})
    homework = assign(experiment, ["Zoë"], chance=Random(1))
    homework.write(tmp_path / "week", tmp_path / "key.toml")
    handout = tmp_path / "week" / "01-zoe.toml"

    page = dashboard.open().page
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Open", exact=True).click()
    chooser.value.set_files(handout)
    dashboard.link("assignment=hw-")
    dashboard.settle().type("assumed.R.east", "70").type("assumed.Q.vx", "2")
    (tmp_path / "saved").write_bytes(dashboard.download("Experiment (TOML)"))

    (row,) = mark(homework.key, [tmp_path / "saved"])
    assert (row["student"], row["status"], row["note"]) == ("Zoë", "marked", "")
    tuned = {"Q": [0, 0, 2, 0], "R": [70, homework.key.students[0].start_R[1]]}
    seen = estimation.run(estimation.load(handout).changed(assumed=tuned)).outcomes[0]
    assert row["log_likelihood"] == pytest.approx(seen.log_likelihood, rel=1e-10)
