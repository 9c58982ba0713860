import numpy as np
import pytest
from numpy.testing import assert_allclose

import estimation
from tests.support.visits import curve, visit

BOOK = "scenario=falling-body&preset=book"
TABLE_8_2 = [  # x̂₁, x̂₂, P₁₁ and P₂₂, recomputed
    (99.6250, 0.3750, 0.9167, 0.9167),
    (98.4333, -1.1583, 0.6667, 0.5833),
    (95.2143, -2.9048, 0.6571, 0.2952),
    (92.3550, -3.6945, 0.6125, 0.1513),
    (87.6848, -4.8436, 0.5528, 0.0842),
    (82.2216, -5.8749, 0.4958, 0.0507),
]


def matrix(reply, name):
    lines = reply["texts"][f"step.{name}"].replace("−", "-").splitlines()
    return np.array([line.split() for line in lines], float).squeeze()


def test_stepping_through_the_falling_body_shows_table_8_2():
    reply = visit("/step", BOOK)
    for row in TABLE_8_2:
        shown = [*matrix(reply, "x"), *matrix(reply, "P").diagonal()]
        assert_allclose(shown, row, atol=1e-4, rtol=0)
        reply = visit("/step", reply["query"], {"time": {"by": 2}})
    assert reply["texts"]["time"] == "update 6 of 6, t = 6"


@pytest.mark.parametrize("method", ["ekf", "pf"])
def test_the_numbers_are_the_workbenchs(method):
    query = f"scenario=growth-model&filters={method}&view.range=all"
    reply, (_, estimates) = (
        visit("/step", query, {"time": 14}),
        curve(visit("/", query), method.upper()),
    )
    record = (
        estimation.run(estimation.create("growth-model", filters=[method])).outcomes[0].track.record
    )
    for name, values in zip(
        ("xp", "Pp", "r", "S", "K", "P"), (*record.details, record.P), strict=True
    ):
        assert_allclose(matrix(reply, name), values[0, 6].squeeze(), rtol=5e-4)
    assert_allclose([matrix(reply, "xp"), matrix(reply, "x")], estimates[13:15], rtol=1e-6)


def test_a_moved_measurement_moves_the_mean_by_the_gain_until_the_next_step():
    reply = visit("/step", BOOK, {"step.shift": "-1"})
    assert_allclose(matrix(reply, "x"), [99.625 - 11 / 12**0.5, 0.375 - 1 / 12**0.5], rtol=1e-6)
    assert "shift" not in visit("/step", reply["query"], {"time": {"by": 1}})["query"]


@pytest.mark.parametrize(
    ("query", "hint"),
    [
        ("scenario=falling-body&filters=", "Tick a filter"),
        ("scenario=falling-body&filters=rts", "The smoother moves"),
        ("scenario=falling-body&filters=rts&view.step.stage=predict", "forward pass"),
        ('scenario=falling-body&assumed.P0=[0,0]&assumed.R=[0]&view.step.states=["v"]', "by 0"),
        ("scenario=riccati&preset=fig-9-6&view.step.number=99", "Nothing is measured"),
        ("scenario=riccati&filters=pf&view.step.shift=3", "Moved from"),
        ("scenario=riccati&filters=ekf&assumed.parameters.b=100", "EKF failed at t = 0.1"),
        ("scenario=pendulum&filters=ukf&view.step.stage=predict", "The prediction moves"),
        ("scenario=pendulum&filters=iekf&view.step.notation=gelb", "The update moves"),
    ],
)
def test_it_draws_or_says_why_not(query, hint):
    assert hint in visit("/step", query)["texts"]["hint"]


@pytest.mark.parametrize("plot", ["error", "states", "gain", "plane", "covariance", "innovations"])
def test_playing_a_run_keeps_its_axes(plot):
    query = f"scenario=falling-body&view.plot={plot}"
    whole, early = visit("/", query), visit("/", query, {"time": 2})
    before, after = (reply["figure"]["layout"]["meta"]["ranges"] for reply in (whole, early))
    assert_allclose([after[axis] for axis in before], list(before.values()))
    assert early["figure"]["data"] != whole["figure"]["data"]


@pytest.mark.parametrize("plot", ["states", "innovations", "gain"])
def test_a_run_with_late_measurements_plays(plot):
    query = f"scenario=tracking&preset=late&view.plot={plot}"
    (t, y), (whole_t, whole_y) = (curve(visit("/", query, at), "KF") for at in ({"time": 9}, {}))
    assert t.max() <= 9 < whole_t.max()
    if plot == "innovations":
        assert_allclose(y, whole_y[: len(y)])


def test_playing_a_run_shows_only_what_has_arrived():
    early = visit("/", f"{BOOK}&view.plot=states", {"time": 2})
    assert_allclose(curve(early, "Measured"), [[1, 2], [100, 97.9]])
    assert curve(early, "KF")[0].max() == 2
    assert "played" not in visit("/", early["query"], {"time": {"by": 9}})["query"]
