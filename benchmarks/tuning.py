"""The Nile fit beside statsmodels', and a likelihood map."""

import numpy as np
from statsmodels.tsa.statespace.structural import UnobservedComponents

import estimation
from estimation.analysis.sweep import likelihood_map
from estimation.analysis.tuning import fit

from .timing import Timing, best


def measure() -> list[Timing]:
    experiment = estimation.create("nile", "untuned")
    filter, sample = experiment.resolved_filters[0], estimation.sample(experiment)
    start = [*filter.spec.R, *filter.spec.Q]

    def theirs(start: list[float] | None) -> np.ndarray:
        """Nothing but the estimate: no covariance and no smoothing."""
        model = UnobservedComponents(sample.y[0, :, 0], "local level", use_exact_diffuse=True)
        return model.fit(start, disp=False, return_params=True)

    found = fit(filter, sample, intervals=False)
    np.testing.assert_allclose([found.R[0, 0], found.Q[0, 0]], theirs(None), rtol=0.02)
    grid = {"Q": np.geomspace(1, 1e6, 31), "R": np.geomspace(1e2, 1e6, 31)}
    same_start, own_start, ours = best(
        lambda: theirs(start), lambda: theirs(None), lambda: fit(filter, sample, intervals=False)
    )
    with_intervals, mapped = best(
        lambda: fit(filter, sample), lambda: likelihood_map(experiment, filter, grid)
    )
    what = "Fit Q and R to the Nile, from 100 times off"
    return [
        Timing(what, ours, "statsmodels, from the same start", same_start, at_least=2),
        Timing(what, ours, "statsmodels, from its own closer start", own_start, at_least=2),
        Timing("The same, with profile-likelihood intervals", with_intervals),
        Timing("The Nile's likelihood at 31 × 31 points", mapped),
    ]
