"""With a biased μ the EKF diverges and the limited-memory filter does not, Jazwinski §8.12."""

import numpy as np
from numpy.testing import assert_allclose

from estimation.analysis.divergence import rss_over_rms
from tests.support.runs import compared, rms

MU = 19.9094165
AT_40, AT_60 = 399, 599


def test_the_path_is_the_keplerian_one():
    sample, _ = compared("rectilinear-orbit", runs=1)
    x, a = sample.truth[0, :, 0], 1 / (2 / 8 - 1.951**2 / MU)
    E = np.arccos(1 - 8 / a)
    assert_allclose(x.max(), 2 * a, rtol=1e-6)
    climb = (np.pi - E + np.sin(E)) * np.sqrt(a**3 / MU)
    assert_allclose(sample.timeline.t[x.argmax()], climb, atol=0.05)
    assert (round(2 * a), round(climb), round(x[-1])) == (34, 47, 29)
    assert np.flatnonzero(np.isnan(sample.y[0, :, 0])).tolist() == list(range(AT_40 + 1, AT_60))


def test_the_position_ratio_is_40_for_the_ekf_and_under_3_with_limited_memory():
    sample, filters = compared("rectilinear-orbit")
    ekf, limited = (rss_over_rms([one["x1"]], sample.y) for one in filters.values())
    assert_allclose(ekf[:, AT_40], 40, rtol=0.1)
    assert limited[:, 20:].max() < 3


def test_the_velocity_ratio_leaps_after_the_gap_even_with_the_right_mu():
    for mu, (low, high) in ((MU, (0.7, 1.4)), (MU + 0.015, (10, 30))):
        assumed = {"parameters": {"mu": mu}}
        sample, filters = compared("rectilinear-orbit", runs=100, assumed=assumed)
        v = filters["Limited memory"]["x2"]
        ratio = np.median(rss_over_rms([v], sample.y), axis=0)
        assert ratio[AT_60 + 8] > 30 and ratio[AT_60 + 9] < 1.2
        assert low < rms((v.error / v.sigma)[:, AT_60 + 8]) < high


def position_errors(preset, **sections):
    filters = compared("rectilinear-orbit", preset, **sections)[1]
    return [rms(one["x1"].error[:, 100:AT_40]) for one in filters.values()]


def test_too_long_a_memory_spoils_a_cure():
    limited, fading, adaptive = position_errors("cures")
    assert fading > 2 * max(limited, adaptive)
    retuned = [
        {"method": "fading", "options": {"rate": 0.1}},
        {"method": "limited-memory", "options": {"N": 150}},
    ]
    quick, long = position_errors("cures", filters=retuned)
    assert quick < limited < long / 2


def test_fading_at_its_default_rate_is_six_sigma_off():
    found = (one["x1"] for one in compared("rectilinear-orbit", "cures")[1].values())
    assert_allclose([rms((x.error / x.sigma)[:, 100:AT_40]) for x in found], [1, 6, 1], rtol=0.15)


def test_estimating_mu_beats_forgetting():
    limited, estimated = position_errors("estimate-mu")
    assert estimated < limited / 2
