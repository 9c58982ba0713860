"""Reading lessons: the built-in ones, and a lecturer's own."""

import re
from pathlib import Path

import pytest

from estimation import InputError, lessons, limits
from estimation.__main__ import main
from estimation.lessons.prose import pieces

GOOD = """title = "Mine"
[[steps]]
title = "First"
answer = 'So.'
experiment.scenario = "random-walk"
"""


def test_each_built_in_lesson_loads_and_has_its_claims_tested():
    tests = "".join(path.read_text("utf-8") for path in Path(__file__).parent.glob("*claims.py"))
    entries = lessons.entries()
    assert [entry.problem for entry in entries] == [""] * len(entries) and len(entries) >= 12
    assert set(re.findall(r'taught\("([\w-]+)"', tests)) == {entry.name for entry in entries}


def test_a_file_is_read_again_when_it_changes(folder):
    (folder / "mine.toml").write_text(GOOD)
    assert lessons.entries()[0].name == "mine"
    (folder / "mine.toml").write_text(GOOD.replace("Mine", "Ours"))
    assert lessons.lesson("mine").title == "Ours"
    (folder / "mine.toml").unlink()
    with pytest.raises(InputError, match="unknown lesson 'mine'"):
        lessons.lesson("mine")


def test_a_copy_takes_the_place_of_the_built_in(folder):
    count = len(lessons.entries())
    (folder / "gain.toml").write_text(GOOD)
    assert lessons.lesson("gain").title == "Mine" and len(lessons.entries()) == count


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("title = ", "not valid TOML"),
        ('title = "Empty"', "steps: this key is required"),
        (GOOD + "anser = ''", "steps.1: unknown key 'anser'; did you mean 'answer'"),
        (GOOD + "page = 'plots'", "steps.1.page: must be 'run'"),
        (GOOD + "controls = ['assumed.r']", "steps.1.controls: .* did you mean 'assumed.R'"),
        (GOOD + "controls = ['filters.2.Q']", "steps.1.controls: unknown control"),
        (GOOD + "experiment.assumed.R = [-1]", "steps.1.experiment.assumed.R"),
        (GOOD + "experiment.data.file = 'log.csv'", "steps.1.experiment.data.file: .* cannot be"),
        (GOOD + "ask = 'It costs $5'", "steps.1.ask: a . opens a formula"),
        (GOOD + r"ask = '$\href{a}{b}$'", "steps.1.ask: unknown command"),
        (GOOD + r'ask = "$\tau$"', "steps.1.ask: .* single quotes"),
        (GOOD + "#" * limits.LESSON_BYTES, "larger than 256 kB"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_broken_file_is_named_with_its_key_and_the_others_load(folder, text, problem):
    (folder / "broken.toml").write_text(text)
    (folder / "mine.toml").write_text(GOOD)
    (broken,) = [entry for entry in lessons.entries() if entry.lesson is None]
    assert re.match(f"broken.toml: .*{problem}", broken.problem)
    assert lessons.lesson("mine").title == "Mine"


def test_a_missing_folder_is_bad_input(tmp_path, capsys):
    assert main(["--lessons", str(tmp_path / "none"), "--no-browser"]) == 2
    assert "is not a folder" in capsys.readouterr().err


def test_text_splits_into_words_and_formulas():
    assert pieces("For \\$2,\n$a<b[0]$.") == ["For $2, ", r"a\lt b\lbrack 0\rbrack ", "."]


@pytest.mark.parametrize(
    "tex",
    [
        r"\require{html}",
        r"\style{a}{b}",
        r"\def\a{\a}",
        r"x\)",
        r"a\$b",
        "}{",
        "{",
        "`",
        "a://b",
        "",
    ],
)
def test_a_formula_can_only_draw_symbols(tex):
    with pytest.raises(InputError):
        pieces(f"${tex}$")
