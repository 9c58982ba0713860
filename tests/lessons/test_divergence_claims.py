"""What the lecture on divergence says, on its own experiments."""

import numpy as np
import pytest

from estimation.analysis.innovations import diagnose
from tests.support.lessons import about, steps_of, under
from tests.support.studies import rms

LATE = np.s_[:, 199:]


def altitudes(step, **changes):
    return step.runs("h", 400, **changes)


def level(step, **changes):
    """The plain filter and the cure, when the model was right."""
    assert step.model.parameters["s"] == 0 and step.experiment.scoring.start == 200
    return altitudes(step, **changes)


def test_the_fault(taught):
    gain, error, innovations = taught("divergence", slice(3))
    K, belief = gain.details().K.ravel(), gain.beliefs[0]
    gain.quotes(
        {"0": belief.Q[0], "5": belief.R[0] ** 0.5, "400": len(K), "0.0025": K[-1]}
        | {"1": about((K * np.arange(1, 401))[9:], 0.03), "0.25": gain.sigmas("h")[0][-1]}
    )
    (h,), s = altitudes(error), error.model.parameters["s"]
    off = -h.error[:, -1]
    error.quotes(
        {"0.2": s, "400": error.schedule.steps, "40": (about(off, 0.03), s * 400 / 2)}
        | {"160": about(off / h.sigma[:, -1], 0.03)}
    )
    sample, (track,) = innovations.tracks(10)
    drifts = [diagnose(track, sample, run).channels[0].z[-20:].mean() for run in range(10)]
    innovations.quotes({"8": about(np.array(drifts), 0.12)})


def test_fictitious_noise(taught):
    cure, cost = taught("divergence", slice(3, 5))
    _, h = altitudes(cure)
    cure.quotes(
        {"0.5": cure.beliefs[1].Q[0], "0.13": cure.details(1).K.flat[-1]}
        | {"1.3": -h.error[LATE].mean(), "1.9": rms(h.error[LATE])}
    )
    _, more = altitudes(cure, filters=cure.with_filter(2, Q=[2]))
    assert (
        more.error[LATE].mean() > h.error[LATE].mean()
        and more.error[LATE].std() > h.error[LATE].std()
    )
    plain, h = level(cost)
    assert rms(h.error[:, 350:]) == pytest.approx(rms(h.error[:, 50:100]), rel=0.05)
    start = cost.experiment.scoring.start
    cost.quotes({"200": start, "1.3": rms(h.error[LATE]), "0.3": rms(plain.error[LATE])})


def test_fading(taught):
    cure, cost = taught("divergence", slice(5, 7))
    (_, h), rate = altitudes(cure), cure.filters[1].options.rate
    cure.quotes(
        {"0.15": rate, "0.14": cure.details(1).K.flat[-1], "7": about(1 / rate, 0.07)}
        | {"1.2": -h.error[LATE].mean(), "1.8": rms(h.error[LATE])}
    )
    slower = cure.with_filter(2, options={"rate": rate / 2})
    assert altitudes(cure, filters=slower)[1].error[LATE].mean() < 1.5 * h.error[LATE].mean()
    plain, h = level(cost)
    assert rms(level(cost, filters=slower)[1].error[LATE]) < 0.8 * rms(h.error[LATE])
    cost.quotes(
        {"1.4": (rms(h.error[:, 50:200]), rms(h.error[LATE]))}
        | {"0.25": (plain.sigma[0, -1], about(rms(plain.error[:, -1])))}
    )


def test_limited_memory(taught):
    cure, cost = taught("divergence", slice(7, 9))
    _, h = altitudes(cure)
    kept = cure.model.R[0] / h.sigma[0, 50:] ** 2
    assert set(np.diff(kept).round(6)) == {1, -9}
    cure.quotes(
        {"10": (cure.filters[1].options.N, kept.min()), "20": under(kept)}
        | {"1.9": rms(h.error[LATE])}
    )
    plain, h = level(cost)
    cost.quotes({"1.3": (rms(h.error[LATE]), rms(h.sigma[LATE])), "0.3": rms(plain.error[LATE])})
    for other in steps_of("divergence")[4:7:2]:
        _, h = level(other)
        assert rms(h.sigma[LATE]) > 1.2 * rms(h.error[LATE])


def test_adaptive_noise(taught):
    cure, cost = taught("divergence", slice(9, 11))
    fixed, adaptive = (rms(h.error[LATE]) for h in altitudes(cure))
    assert fixed < adaptive < 1.1 * fixed

    def halves_the_error(factor):
        steeper = {"parameters": {"s": factor * cure.model.parameters["s"]}}
        fixed, adaptive = (rms(h.error[LATE]) for h in altitudes(cure, model=steeper))
        return adaptive / fixed == pytest.approx(0.5, abs=0.07)

    cure.quotes({"2.0": adaptive, "5": halves_the_error})
    plain, h = level(cost)
    cost.quotes({"1.4": rms(h.error[LATE]), "0.3": rms(plain.error[LATE])})


def test_the_right_model(taught):
    cure, cost = taught("divergence", slice(11, 13))
    (h,) = altitudes(cure)
    assert abs(h.error[LATE].mean()) < 0.1 and cure.details().K[0, -1, 0, 0] < 0.01
    cure.quotes({"0": max(cure.beliefs[0].Q), "0.5": (h.sigma[0, -1], rms(h.error[:, -1]))})
    plain, h = level(cost)
    assert rms(h.error[LATE]) < 1  # below what each other cure costs
    cost.quotes(
        {"2": about(h.sigma[0, -1] / plain.sigma[0, -1], 0.01), "0.25": plain.sigma[0, -1]}
        | {"0.5": (h.sigma[0, -1], rms(h.error[:, -1]))}
    )


def test_the_orbit(taught):
    orbit, forget, mend = taught("divergence", slice(13, None))
    (ekf,), hours = orbit.runs("x1", 20), about(orbit.shown.sample.timeline.t[-1], 0.01)
    excess = orbit.beliefs[0].parameters["mu"] / orbit.model.parameters["mu"] - 1
    orbit.quotes(
        {"2": about(6378 * orbit.model.R[0] ** 0.5, 0.02), "0.075": 100 * excess, "40": hours}
        | {"70": about(abs(ekf.error / ekf.sigma)[:, -1]), "0": max(orbit.beliefs[0].Q)}
    )

    def ratios(**changes):
        return [rms(x.error, 1) / x.sigma[:, -1] for x in forget.runs("x1", 20, **changes)]

    (ekf, limited), N = ratios(), forget.filters[1].options.N
    assert (ratios(filters=forget.with_filter(2, options={"N": 200}))[1] > 10).all()
    honest = np.median(ratios(assumed={"parameters": forget.model.parameters})[1])
    forget.quotes(
        {"1": about(honest, 0.3), "40": (hours, about(ekf)), "3": under(limited)}
        | {"10": N, "20": 2 * N}
    )

    start = mend.experiment.scoring.start
    scored = mend.shown.sample.timeline.t >= start
    limited, mended = (rms(x.error[:, scored], 1) for x in mend.runs("x1", 40))
    assert np.median(mended / limited) < 1 / 3 and mended[0] < limited[0]
    mend.quotes({"30": start})
