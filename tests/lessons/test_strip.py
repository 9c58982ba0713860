"""A lesson over the pages, without a browser."""

from typing import get_args

import pytest

from estimation import lessons, link
from estimation.lessons.spec import PageName, control_keys
from pages import PAGES
from pages.shared.update import opened
from pages.shared.visit import Request, Visit
from pages.teaching.focus import EVERYTHING, side_panel
from pages.teaching.place import Place
from pages.teaching.saving import step_text
from tests.support.visits import ask

BUILT_IN = [
    Place(entry.name, entry.lesson, number)
    for entry in lessons.entries()
    for number in range(1, len(entry.lesson.steps) + 1)
]


@pytest.mark.parametrize("path", [path for path in PAGES if path != "/lessons"])
def test_no_page_gives_anything_away_before_the_reveal(path):
    reply = ask(path, "lesson=divergence&step=3")
    assert reply["figure"]["data"] == [] and not reply["texts"]["hint"]
    assert reply["regions"]["summary"]["children"] == reply["regions"]["notes"]["children"] == []
    assert "no truth to compare" in str(reply) and "drift" not in str(reply)


def test_the_keys_go_through_each_question_and_answer_and_back():
    stops = [
        (path, f"lesson=gain&step={number}{revealed}")
        for number, path in enumerate(["/step", "/step", "/"], 1)
        for revealed in ("", "&revealed=1")
    ]
    for move, order in (("forward", stops), ("backward", stops[::-1])):
        for here, there in zip(order, [*order[1:], order[-1]], strict=True):
            reply = ask(*here, {"lesson": move})
            assert (reply["path"], reply["query"]) == there


def test_a_what_if_is_in_the_link_until_the_way_back_is_taken():
    start = "lesson=gain&step=3"
    changed = ask("/", start, {"assumed.R.y": "9", "lesson": "forward"})
    assert opened(changed["query"]).common.R == [9] and changed["figure"]["data"]
    assert changed["texts"]["lesson.again"] == "Back to this step"
    back = ask("/diagnose", changed["query"], {"lesson": "again"})
    assert (back["path"], back["query"]) == ("/", f"{start}&revealed=1")
    assert "lesson.again" not in back["texts"]
    left = ask("/", changed["query"], {"lesson": "leave"})
    assert left["query"] == link.encode(opened(changed["query"]))
    assert left["regions"]["lesson"]["children"] == []


def test_sharing_gives_the_link_to_the_step():
    reply = ask("/step", "lesson=gain&step=2", opened=["share"], origin="http://localhost")
    assert "http://localhost/step?lesson=gain&step=2'" in str(reply["regions"]["dialog"])


def test_the_panel_has_the_steps_controls_and_a_way_to_the_rest():
    few = ask("/", "lesson=divergence&step=6")["values"]
    assert {name.rstrip("~") for name in few} == {"filters.1.options.rate", "model.parameters.s"}
    assert "assumed.R.y" in ask("/", "lesson=divergence&step=6", opened=[EVERYTHING])["values"]
    gone = ask("/", "lesson=divergence&step=6", {"tick": "fading"})["values"]
    assert {name.rstrip("~") for name in gone} == {"model.parameters.s"}


@pytest.mark.parametrize(("name", "number"), [("divergence", 6), ("by-hand", 1), ("noise", 3)])
def test_every_key_that_a_step_may_name_gives_a_control(name, number):
    lesson = lessons.lesson(name)
    experiment = lesson.experiment(number)
    for key in control_keys(experiment):
        step = lesson.steps[number - 1].model_copy(update={"controls": [key]})
        place = Place(name, lesson.model_copy(update={"steps": [step]}))
        side = side_panel(Visit(experiment, Request()), place)
        assert list(side.controls()) or (key == "filters" and "tick" in repr(side))


@pytest.mark.parametrize("query", ["lesson=gian", "lesson=gain&step=4", "lesson=gain&step=²"])
def test_a_link_to_no_step_says_so(query):
    reply = ask("/", query, {"lesson": "forward"})
    assert reply["texts"]["notice"].startswith("This link cannot be opened") and reply["figure"]


def test_a_step_can_be_on_any_page_that_shows_results():
    assert {f"/{name}".replace("/run", "/") for name in get_args(PageName)} <= PAGES.keys()


def test_saved_views_paste_into_a_lesson_that_shows_them_again(folder):
    own = opened('scenario=falling-body&model.measurements={"höhe":"z"}&filters.1.label=a"b')
    views = [(place.experiment, place.path, place) for place in BUILT_IN]
    views += [(own, "/tune", None), (opened("scenario=falling-body&preset=book"), "/", None)]
    for first in range(0, len(views), 30):
        part = views[first : first + 30]
        text = 'title = "Saved"\n' + "".join(step_text(*view) for view in part)
        (folder / "saved.toml").write_text(text, "utf-8")
        for number, (experiment, path, _) in enumerate(part, 1):
            pasted = Place("saved", lessons.lesson("saved"), number)
            assert (pasted.experiment.document(), pasted.path) == (experiment.document(), path)
