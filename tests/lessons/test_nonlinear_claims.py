"""What the lessons on nonlinear filters and round-off say, on their own experiments."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from estimation.analysis.densities import densities, distance, exact_filter
from tests.support.lessons import about, over, under
from tests.support.studies import rms


def test_linearisation(taught):
    linear, fixed, one, better = taught("linearisation")
    kf, *others = linear.runs("x1", 3)
    for other in others:
        assert_allclose(other.estimate, kf.estimate, rtol=1e-9)
    assert_allclose(linear.sigmas("x3"), linear.model.P0[2] ** 0.5)
    linear.quotes({})

    lkf, ekf = fixed.runs("x1", 20)
    fixed.quotes(
        {"350": fixed.model.true_x0[1] - fixed.model.x0[1], "1600": fixed.schedule.steps}
        | {"330": about(lkf.error[:, -1], 0.03), "2.5": ekf.error[0, -1]}
        | {
            "1": (
                about(lkf.sigma[:, -1]),
                about(ekf.sigma[:, -1]),
                about(rms(ekf.error[:, -1]), 0.5),
            )
        }
    )

    assert (one.runs("x3", 10)[0].estimate[:, -1] < -10_000).all()
    altitude = abs(one.runs("x1", 10)[0].error[:, -1])
    one.quotes({"10": under(altitude), "3000": one.model.true_x0[2]})

    assert better.beliefs[0].x0 == better.model.true_x0
    lkf, ekf = better.runs("x1", 20)
    assert rms(lkf.estimate - ekf.estimate) < 0.1 * rms(ekf.error)
    better.quotes({})


def test_iteration(taught):
    tangent, again, later, noisy = taught("iteration")
    (ekf,), model = tangent.runs("x", 20), tangent.model
    tangent.quotes(
        {"1": model.true_x0[0], "1.3": model.x0[0], "0.0013": ekf.sigma[0, 0]}
        | {"1.05": (ekf.estimate[0, 0], ekf.estimate[:, 0].mean())}
        | {"40": about(ekf.error[:, 0] / ekf.sigma[:, 0], 0.15)}
    )

    (iekf,), sample = again.runs("x", 20), again.shown.sample
    exact = densities(exact_filter(again.experiment), sample, "x").slices[0]
    assert iekf.estimate[0, 0] == pytest.approx(exact.mode, abs=0.02 * exact.sigma)
    again.quotes(
        {
            "1.00": (exact.mode, iekf.estimate[:, 0].mean()),
            "0.002": (exact.sigma, *iekf.sigma[:, 0]),
        }
    )

    exact, iekf, ekf = later.runs("x", 5)
    assert (abs(iekf.estimate - exact.estimate) < 0.05 * exact.sigma).all()
    later.quotes({"20": later.schedule.steps, "14": about((ekf.error / ekf.sigma)[:, -1], 0.15)})

    exact, _, ekf = noisy.runs("x", 5)
    assert (abs(ekf.estimate - exact.estimate) < exact.sigma).all()
    assert exact.error[:, :5].mean() > 2 * exact.sigma[:, :5].mean()
    curvature = (model.P0[0] * (2 + 6 * model.true_x0[0])) ** 2
    (R,), (large,) = model.R, noisy.model.R
    noisy.quotes({"100": (large / R) ** 0.5, "64": curvature / R, "0.0064": curvature / large})


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_reentry(taught, seed):
    one, bias, honest, iterated = taught("reentry")

    def ends(step):
        found = step.runs("x1", bias.experiment.runs, seed=seed)
        return [x.error[:, -1] for x in found], [rms(x.sigma[:, -1]) for x in found]

    (ekf, second), _ = ends(one)
    assert np.mean(abs(ekf) < abs(second)) == pytest.approx(1 / 3, abs=0.05)
    one.quotes({})
    (ekf, second), _ = ends(bias)
    assert abs(second.mean()) < 0.2 * abs(ekf.mean())
    bias.quotes({"1000": bias.experiment.runs, "100": about(-ekf.mean(), 0.15)})
    (ekf, second), sigmas = ends(honest)
    honest.quotes(
        {"27": about(np.array(sigmas), 0.0185)}
        | {"3": over(rms(second) / sigmas[1]), "6": over(rms(ekf) / sigmas[0])}
    )
    ekf, iekf, ifs = map(rms, ends(iterated)[0])
    assert ifs < ekf / 4 and 0.9 * ekf < iekf < ekf
    iterated.quotes({})


def test_non_gaussian(taught):
    two, bells, particles, worth = taught("non-gaussian")

    def slices(step, **changes):
        sample, _ = step.tracks(1, **changes)
        filters = [exact_filter(sample.experiment), *sample.experiment.resolved_filters]
        return [[*densities(filter, sample, "x").slices.values()] for filter in filters]

    def shown(step):
        return [found[step.experiment.view.density.number - 1] for found in slices(step)]

    exact, _ = shown(two)
    x, p = exact.curve
    left, right = (x[side][p[side].argmax()] for side in (x < 0, x > 0))
    assert left < exact.mean < right
    assert np.diff(exact.below(exact.mean + np.array([-3, 3]))) < 1e-3
    assert two.model.measurements == {"y": "x^2/20"}
    y = two.shown.sample.y[0, two.experiment.view.density.number - 1, 0]
    two.quotes(
        {
            "20": about(right**2 / y),
            "5": about(y, 0.02),
            "−10": about(left, 0.05),
            "10": about(right, 0.05),
        }
    )

    exact, ekf, ukf = shown(bells)
    (negative,) = exact.below(np.zeros(1))
    assert negative > 0.5 and abs(ekf.mean - right) < ekf.sigma < 1
    assert abs(ukf.mean) < 3 and ukf.sigma > right - ukf.mean and ukf.sigma > ukf.mean - left
    assert bells.shown.sample.truth[0, bells.experiment.view.density.number - 1, 0] > 0
    bells.quotes({})

    _, pf = shown(particles)
    assert pf.below(np.zeros(1))[0] == pytest.approx(negative, abs=0.05)
    few = particles.with_filter(1, options={"particles": 50})
    for seed in (1, 2, 3):
        near, far = (
            np.median(list(map(distance, *slices(particles, seed=seed, **changes))))
            for changes in ({}, {"filters": few})
        )
        assert far > 2 * near
        particles.quotes({"1000": particles.filters[0].options.particles, "0.1": under(near)})

    found = worth.runs("x", worth.experiment.runs)
    ekf, ukf, pf = (rms(x.error) for x in found)
    nees = (found[2].error / found[2].sigma) ** 2
    assert nees.mean() > 100 and (nees > 100).mean() < 0.01
    assert nees[nees <= 100].mean() == pytest.approx(1, abs=0.1)
    assert rms(worth.runs("x", 4, filters=["exact"])[0].error) > 3
    worth.quotes({"5": about(pf), "8": about(ukf), "15": over(ekf)})


def test_round_off(taught):
    mild, harsh, single = taught("round-off")
    right = np.sqrt(2 / (3 + np.arange(1, 21)))

    def failed(step):
        failures = [outcome.track.failures.get(0) for outcome in step.shown.outcomes]
        assert all("negative" in failure.reason for failure in failures if failure)
        return [bool(failure) for failure in failures]

    short, joseph = mild.sigmas("x3")
    assert failed(mild) == [True, False] and short[0] == pytest.approx(right[0], rel=1e-3)
    assert_allclose(joseph, right, rtol=1e-3)
    mild.quotes({"1e-6": mild.model.parameters["d"], "0.295": joseph[-1], "20": len(joseph)})

    for step in (harsh, single):
        assert failed(step) == [True, True, False, False]
        assert_allclose(step.sigmas("x3")[2:], [right, right], rtol=1e-3)
    d = harsh.model.parameters["d"]
    harsh.quotes(
        {"1e-9": d, "1": lambda one: one + d != one and one + d**2 == one}
        | {"0.816": harsh.sigmas("x3")[1][0], "0.707": right[0]}
    )
    assert {filter.arithmetic.precision for filter in single.filters} == {"single"}
    digits = -np.log10(np.finfo(np.float32).eps)
    single.quotes({"7": about(digits), "1e-4": single.model.parameters["d"]})
