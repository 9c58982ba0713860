"""The RSS/RMS ratio on numbers small enough to work out."""

import numpy as np

from estimation.analysis.divergence import rss_over_rms
from estimation.analysis.errors import Series


def test_rss_averages_the_measured_rows_and_rms_is_the_present_sigma():
    error, sigma = np.array([[9.0, 1, 100, 7]]), np.array([[1.0, 2, 4, 0.5]])
    y = np.array([[[np.nan], [0], [np.nan], [0]]])
    ratio = rss_over_rms([Series(error, sigma, 0 * error, error)], y)
    np.testing.assert_allclose(ratio, [[np.nan, 0.5, 0.25, 10]])
