import pytest

from tests.support.visits import visit

VIEWS = ["riccati", "riccati&view.covariance.equation=continuous", "observability", "sensitivity"]


def reply(query, view="riccati", edits=None):
    return visit("/covariance", f"scenario={query}&view.covariance.plot={view}", edits)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(
    "query",
    [
        "falling-body&preset=book&filters=",
        "falling-body&assumed.P0=[0,0]&assumed.R=[0]&schedule.steps=1",
        "falling-body&filters=kf&filters.1.estimate.g=1&view.tuning=1",
        "riccati&preset=fig-9-6",
        'random-walk&assumed.dynamics=["1e9*x"]&assumed.measurements.y=0*x',
    ],
)
def test_draws_and_gives_a_verdict(query, view):
    answer = reply(query, view)
    assert answer["figure"]["data"]
    assert answer["texts"]["hint"].endswith(".")


def test_the_table_holds_the_steady_state():
    texts = reply("random-walk")["texts"]
    assert [texts[f"cell.x.{j}"] for j in range(3)] == ["1.6", "1.25", "0.3904"]
    assert "poles are 0.61;" in texts["remarks"]


def test_names_what_is_unseen_and_undriven():
    hint = reply("tracking&preset=unobservable&assumed.Q=[1,0,0,1]", "observability")["texts"][
        "hint"
    ]
    assert "at the start in north position." in hint
    assert "no noise moves east velocity." in hint


def test_says_when_it_linearises():
    texts = reply("riccati", "sensitivity")["texts"]
    assert "linearised along the noise-free path" in texts["remarks"]
    assert "to first order" in texts["hint"]
    assert "linearised" not in reply("falling-body", "sensitivity")["texts"]["remarks"]


def test_tells_overconfidence_from_caution():
    bold, cautious = (
        reply(f"random-walk&assumed.R=[{R}]", "sensitivity")["texts"] for R in (1, 16)
    )
    assert "overconfident" in bold["hint"]
    assert "Theorem 7.6" not in bold["remarks"]
    assert "cautious" in cautious["hint"]
    assert "Theorem 7.6" in cautious["remarks"]


@pytest.mark.parametrize("text", ["", "-1", "1 2 3 4 5 6 7", "big"])
def test_refuses_bad_multiples_of_P0(text):
    answer = reply("random-walk", edits={"scales": text})
    assert answer["problems"]["scales"]
    assert "scales" not in answer["query"]


def test_says_why_a_view_does_not_apply():
    assert "arrive late" in reply("tracking&preset=late", "sensitivity")["texts"]["hint"]
    assert "too many" in reply("tracking&schedule.steps=50000")["texts"]["hint"]


def test_a_state_that_is_named_twice_is_drawn_once():
    twice = reply('random-walk&view.states=["x","x"]')
    assert twice["figure"]["data"] == reply("random-walk")["figure"]["data"]
