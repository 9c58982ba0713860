"""Estimators registered from Python."""

import runpy

import numpy as np
import pytest

import estimation
from estimation import InputError
from estimation.catalogue import METHODS
from estimation.own import registered
from tests.support.browser import ROOT
from tests.support.visits import finished

EXAMPLE = ROOT / "examples" / "own_estimator.py"


@pytest.fixture(autouse=True)
def _forget():
    yield
    for name in registered():
        del METHODS[name]


def scalar_update(belief, sensor, options):
    x, P = belief
    H, residual = sensor.H(x), sensor.residual(sensor.h(x))
    S = H @ P @ H.T + sensor.R(x)
    K = P @ H.T / S[0, 0]
    return (x + K @ residual, P - K @ H @ P), (residual, S, K)


def records(*filters, **sections):
    result = estimation.run(estimation.create("falling-body", filters=filters, **sections))
    return [outcome.track for outcome in result.outcomes]


def test_the_example_runs_in_thirty_lines_and_then_serves(monkeypatch, capsys):
    monkeypatch.setattr(estimation, "serve", lambda: print("serving", *registered()))
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    scores, last = capsys.readouterr().out.splitlines()
    assert "'EKF'" in scores and "'Wary EKF'" in scores and last == "serving wary"
    assert len(EXAMPLE.read_text(encoding="utf-8").splitlines()) <= 30


def test_the_example_is_the_kalman_filter_until_an_outlier():
    runpy.run_path(str(EXAMPLE))
    data = {"values": {"t": [1, 2, 3, 4, 5], "y": [96, np.nan, 94, 91, 500]}}
    kf, wary = (track.record.x[0] for track in records("kf", "wary", data=data))
    np.testing.assert_allclose(wary[:4], kf[:4], rtol=1e-12)
    assert wary[4, 0] < 100 < 300 < kf[4, 0]


@pytest.mark.parametrize("traced", [False, True])
def test_steps_get_floats_unless_they_opt_in(traced):
    kinds = []

    def spy(belief, sensor, options):
        kinds.append(belief.P.dtype)
        return scalar_update(belief, sensor, options)

    estimation.register("mine", update=spy, **({"traced": True} if traced else {}))
    kf, mine = records("kf", "mine")
    np.testing.assert_allclose(mine.record.P, kf.record.P, rtol=1e-12)
    assert kinds == ([object] if traced else [float] * 6)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (lambda *_: np.linalg.inv(np.zeros((1, 1))), "LinAlgError at test_own.py, line"),
        (lambda belief, *_: belief, "update must return (x, P), (residual, S, K)"),
        (lambda *a: ((a[0].x[:1], a[0].P), scalar_update(*a)[1]), "update gave x as (1,)"),
    ],
)
def test_a_faulty_estimator_fails_alone_and_says_where(step, words):
    estimation.register("mine", update=step)
    kf, mine = records("kf", "mine")
    assert words in mine.failures[0].reason and not kf.failures
    texts = finished("/", "scenario=falling-body&filters=kf,mine")["texts"]
    assert "Failed at t = 1" in texts["status.1"]


def test_numpy_that_cannot_be_traced_is_explained():
    estimation.register("mine", predict=lambda b, *_: (b.x, np.linalg.inv(b.P)), traced=True)
    with pytest.raises(InputError, match="leave out traced=True"):
        records("mine")


@pytest.mark.parametrize(
    ("name", "more", "words"),
    [("ekf", {}, "built-in"), ("a,b", {}, "cannot be an id"), ("a", {"options": 3}, "NamedTuple")],
)
def test_bad_registrations(name, more, words):
    with pytest.raises(InputError, match=words):
        estimation.register(name, **more)
