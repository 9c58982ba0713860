"""What the lessons on linear filters say, on their own experiments."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from estimation.analysis.innovations import diagnose
from estimation.analysis.linearised import linearise
from estimation.analysis.observability import observability
from estimation.analysis.riccati import riccati
from estimation.analysis.sensitivity import sensitivity
from tests.support.lessons import about, under
from tests.support.studies import rms


def test_noise(taught):
    walk, fine, coloured, white = steps = taught("noise")
    for step in steps:  # the band is the spread of the simulated paths
        (x,) = step.runs("x", 400)
        assert rms(x.truth[:, -1]) == pytest.approx(x.sigma[0, -1], rel=0.1)
    t, fine_t = (step.shown.sample.timeline.t for step in (walk, fine))
    (sigma,), (fine_sigma,) = walk.sigmas("x"), fine.sigmas("x")
    assert_allclose(sigma, np.sqrt(t))
    assert_allclose(fine_sigma, np.sqrt(fine_t))
    walk.quotes({"1": (walk.model.Q[0], walk.schedule.dt), "16": len(t), "4": sigma[-1]})
    Q = fine.model.Q[0]
    fine.quotes({"25": 1 / fine.schedule.dt, "16": fine_t[-1], "5": Q**-0.5, "0.04": Q})

    tau, short = (step.model.parameters["tau"] for step in (coloured, white))
    (noise,), (tall,), (integral,) = coloured.sigmas("n"), white.sigmas("n"), coloured.sigmas("x")
    end = coloured.shown.sample.timeline.t[-1]
    assert integral[-1] ** 2 == pytest.approx(end - 1.5 * tau)
    coloured.quotes({"0.5": tau, "1": noise[-1], "16": end, "3.9": integral[-1], "4": sigma[-1]})
    assert white.sigmas("x")[0][-1] == pytest.approx(integral[-1], rel=0.03)
    assert rms(white.runs("n", 20)[0].truth) == pytest.approx(tall[-1], rel=0.03)
    q = white.model.Q[0]
    white.quotes({"25": tau / short, "5": tall[-1] / noise[-1], "2": q / short / tall[-1] ** 2})


def test_gain(taught):
    vague, equal, settling = taught("gain")
    first, R = vague.details(), vague.beliefs[0].R[0]
    P = vague.sigmas("x")[0][0] ** 2
    vague.quotes({"101": first.P_prior.flat[0], "4": R, "0.962": first.K.flat[0], "3.85": P})
    first, P = equal.details(), equal.sigmas("x")[0][0] ** 2
    prior, R = first.P_prior.flat[0], equal.beliefs[0].R[0]
    equal.quotes({"4": (prior, R), "0.5": first.K.flat[0], "2": P, "1": P / prior + P / R})
    K = settling.details().K.ravel()
    settling.quotes({"1": settling.beliefs[0].Q[0], "50": len(K), "0.390": (K[9], K[-1])})
    assert (settling.tracks(1, seed=2)[1][0].record.details.K.ravel() == K).all()


def test_prior(taught):
    starts, mistake, still = taught("prior")
    scales = starts.experiment.view.covariance.scales
    low, middle, high = (scale * starts.model.P0[0] for scale in scales)
    ends = [starts.runs("x", 1, assumed={"P0": [P0]})[0].sigma[0, 9] for P0 in (low, middle, high)]
    steady = riccati(linearise(starts.experiment), scales=scales).steady.P.item() ** 0.5
    starts.quotes({"0.1": low, "10": middle, "1000": high, "1.25": (*ends, steady)})

    vague, certain = mistake.runs("x")
    K, belief = mistake.details(1).K.ravel(), mistake.beliefs[1]
    apart = abs(vague.estimate - certain.estimate)
    mistake.quotes(
        {"20": belief.x0[0] - mistake.model.true_x0[0], "0": belief.P0[0], "0.61": 1 - K[6]}
        | {
            "1": about(apart[0, 20] / apart[0, 19] + K[20], 1e-3),
            "15": len(K[:15]),
            "0.05": under(apart[:, 14]),
        }
    )

    _, certain, nearly = still.runs("x")
    P0, R = still.beliefs[2].P0[0], still.beliefs[2].R[0]
    assert not still.details(1).K.any()
    still.quotes(
        {"0": (still.model.Q[0], still.beliefs[1].P0[0]), "0.1": P0, "40": R / P0}
        | {"20": (certain.error[0, -1], still.beliefs[2].x0[0]), "50": still.schedule.steps}
        | {"8.9": nearly.error[:, -1].mean()}
    )


def test_q_against_r(taught):
    whom, scaled, wrong, data = taught("q-against-r")
    right, eager, slow = (rms(x.error, 1) for x in whom.runs("x"))
    assert np.mean((right < eager) & (right < slow)) > 0.95
    assert right[0] < min(eager[0], slow[0])
    gains = [whom.details(i).K.flat[-1] for i in range(3)]
    whom.quotes(
        dict(zip(["4", "0.04", "400"], [belief.R[0] for belief in whom.beliefs], strict=True))
        | dict(zip(["0.39", "0.96", "0.05"], gains, strict=True))
    )

    plain, wide = scaled.runs("x", 5)
    assert_allclose(wide.estimate, plain.estimate, atol=1e-12)
    factors = [
        getattr(scaled.beliefs[1], k)[0] / getattr(scaled.model, k)[0] for k in ("Q", "R", "P0")
    ]
    scaled.quotes({"9": tuple(factors), "3": tuple(wide.sigma[0] / plain.sigma[0])})

    small = sensitivity(linearise(wrong.experiment))
    large = sensitivity(linearise(wrong.experiment.changed(assumed={"Q": [10]})))
    assert rms(wrong.runs("x")[0].error[:, 30:]) ** 2 == pytest.approx(small.actual[-1].item(), 0.1)
    variances = {"1.25": small.optimal, "0.76": small.computed, "1.73": small.actual}
    variances |= {"1.59": large.actual, "1.75": large.computed}
    sigmas = {text: P[-1].item() ** 0.5 for text, P in variances.items()}
    wrong.quotes(sigmas | {"10": wrong.model.Q[0] / wrong.beliefs[0].Q[0]})

    def likelihood(Q, R, steps=data.schedule.steps):
        _, (track,) = data.tracks(10, assumed={"Q": [Q], "R": [R]}, schedule={"steps": steps})
        return track.record.log_likelihood.sum(axis=1)

    (Q,), (R,) = data.model.Q, data.model.R
    for other in [(3 * Q, R), (Q / 3, R), (Q, 2 * R), (Q, R / 2), (3 * Q, R / 2), (Q / 3, 2 * R)]:
        fall = likelihood(Q, R) - likelihood(*other)
        assert (fall > 0).all()
        assert (likelihood(Q, R, 50) - likelihood(*other, 50)).mean() < fall.mean() / 3
    data.quotes({"500": data.schedule.steps, "1": Q, "4": R})


def test_by_hand(taught):
    predict, update, again, table = taught("by-hand")

    def row(step):
        i, record = step.experiment.view.step.number - 1, step.shown.outcomes[0].track.record
        return record.x[0, i], record.P[0, i], *(part[0, i] for part in record.details)

    _, _, prior, M, *_ = row(predict)
    (z, v), (Pz, Pv), g = predict.model.x0, predict.model.P0, predict.model.parameters["g"]
    assert not any(predict.model.Q)
    predict.quotes(
        {"95": z, "1": (v, Pv, M[1, 1], M[0, 1]), "10": Pz, "−1": -g}
        | {"95.5": prior[0], "0": prior[1], "11": M[0, 0]}
    )
    x, P, prior, M, (r,), ((S,),), K = row(update)
    update.quotes(
        {"95.5": prior[0], "0": prior[1], "11": (M[0, 0], 12 * K[0, 0]), "100": prior[0] + r}
        | {"1": (M[1, 1], M[0, 1], update.model.R[0], 12 * K[1, 0]), "4.5": r, "12": S}
        | {"99.625": x[0], "0.375": x[1], "0.917": tuple(P.diagonal())}
        | {"0.88": lambda printed: abs(printed - P[0, 0]) > 0.03}
    )
    new, P_new, prior, _, (r,), ((S,),), K_new = row(again)
    assert K_new[1, 0] > K[1, 0] and P[1, 1] - P_new[1, 1] > M[1, 1] - P[1, 1]
    again.quotes(
        {"99.625": x[0], "0.375": x[1], "11": tuple(12 * P.diagonal()), "12": 1 / P[0, 1]}
        | {"97.9": prior[0] + r, "99.5": prior[0], "−0.625": prior[1], "3": S}
        | {"2": 3 * K_new[0, 0], "1": 3 * K_new[1, 0], "98.433": new[0], "−1.158": new[1]}
    )
    (z,), (v,) = table.sigmas("z"), table.sigmas("v")
    table.quotes(
        {"0.957": (z[0], v[0]), "0.225": v[5], "0.704": z[5]}
        | {"0.051": v[5] ** 2, "0.496": z[5] ** 2}
    )


def test_smoother(taught):
    hindsight, gap, exact = taught("smoother")
    kf, rts = hindsight.runs("x")
    assert_allclose(rts.estimate[:, -1], kf.estimate[:, -1])
    assert (rts.sigma[0, :-1] < kf.sigma[0, :-1]).all()
    # A lag is an error that opposes the latest jump more than it anticipates the next.
    jumps = np.diff(kf.truth)
    lags = [np.mean(x.error[:, 1:-1] * (jumps[:, :-1] + jumps[:, 1:])) for x in (kf, rts)]
    assert lags[0] < -0.5 and abs(lags[1]) < 0.05
    hindsight.quotes({"0.985": rts.sigma[0, 25], "1.25": kf.sigma[0, 25]})

    kf, rts = gap.runs("x", 3)
    (silent,) = np.nonzero(np.isnan(gap.shown.sample.y[0, :, 0]))
    assert kf.sigma[0].argmax() == silent[-1] and abs(rts.sigma[0].argmax() - silent.mean()) < 1
    assert_allclose(np.diff(kf.estimate[:, silent]), 0, atol=1e-9)
    assert_allclose(np.diff(rts.estimate[:, silent], 2), 0, atol=1e-9)
    gap.quotes(
        {"16": silent[0] + 1, "35": silent[-1] + 1, "4.6": kf.sigma.max(), "2.5": rts.sigma.max()}
    )

    kf, rts = exact.sigmas("v")
    exact.quotes({"0.225": (kf[-1], *rts), "0.957": kf[0]})
    assert exact.runs("v", 1, assumed={"Q": [0, 0.1]})[1].sigma[0, 0] > 1.5 * rts[0]


def test_observability(taught):
    seen, unseen, straight, turn = taught("observability")

    def rank(step, **changes):
        return observability(linearise(step.experiment.changed(**changes)))[0].rank

    seen.quotes({"1": rank(seen, schedule={"steps": 1}), "2": rank(seen, schedule={"steps": 2})})

    assert rank(unseen) == 3
    (north,), (east,) = unseen.runs("y"), unseen.sigmas("x")
    assert rms(north.error[:, -1]) == pytest.approx(north.sigma[0, -1], rel=0.15)
    end = about(north.sigma[0, -1], 0.013)
    unseen.quotes({"20": unseen.model.P0[1] ** 0.5, "38": end, "6": about(east[-1], 0.02)})

    (held,), (turned,) = straight.runs("range", 40), turn.runs("range", 40)
    ends = [about(sigma, 0.3) for sigma in (held.sigma[0, -1], np.median(held.sigma[:, -1]))]
    straight.quotes({"70": straight.schedule.steps, "1": tuple(ends)})
    t_turn = turn.model.parameters["t_turn"]
    fallen = turned.sigma[:, -1] / turned.sigma[:, turn.shown.sample.timeline.t == t_turn].ravel()
    assert max(fallen[0], np.median(fallen)) < 0.5
    turn.quotes({"15": t_turn})


def test_innovations(taught):
    healthy, small_Q, small_R, biased = taught("innovations")

    def diagnoses(step, runs):
        sample, (track,) = step.tracks(runs)
        return [diagnose(track, sample, run) for run in range(runs)]

    for step in (healthy, biased):
        rejected = [one.rejected for one in diagnoses(step, 200)]
        assert not rejected[0] and 0.02 <= np.mean(rejected) <= 0.09
    healthy.quotes({})
    offset = biased.model.parameters["offset"]
    biased.quotes({"5": (offset, about(biased.runs("x")[0].error.mean(), 0.02))})

    for step, key, text in ((small_Q, "Q", "0.67"), (small_R, "R", "−0.38")):
        channels = [one.channels[0] for one in diagnoses(step, 20)]
        assert all(channel.variance > 1.3 for channel in channels)
        first = np.array([channel.correlations[0] for channel in channels])
        assert (np.sign(first) == np.sign(first[0])).all()
        factor = getattr(step.model, key)[0] / getattr(step.beliefs[0], key)[0]
        step.quotes({"50": factor, text: first[0]})
