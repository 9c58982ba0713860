"""The Nile fit beside statsmodels', and a likelihood map."""

import numpy as np
from statsmodels.tsa.statespace.structural import UnobservedComponents

import estimation
from estimation.analysis.sweep import likelihood_map
from estimation.analysis.tuning import tune

from .timing import Timing, best


def measure() -> list[Timing]:
    experiment = estimation.create("nile", "untuned")
    flow = estimation.sample(experiment).y[0, :, 0]

    def theirs() -> np.ndarray:
        """From its own start, which is closer than ours, and with nothing but the estimate."""
        model = UnobservedComponents(flow, "local level", use_exact_diffuse=True)
        return model.fit(disp=False, return_params=True)

    found = tune(experiment, intervals=False)
    np.testing.assert_allclose([found.R[0, 0], found.Q[0, 0]], theirs(), rtol=0.02)
    grid = {"Q": np.geomspace(1, 1e6, 31), "R": np.geomspace(1e2, 1e6, 31)}
    reference, fitted, with_intervals, mapped = best(
        theirs,
        lambda: tune(experiment, intervals=False),
        lambda: tune(experiment),
        lambda: likelihood_map(experiment, experiment.resolved_filters[0], grid),
    )
    return [
        Timing("Fit Q and R to the Nile", fitted, "statsmodels", reference, at_least=2),
        Timing("The same, with profile-likelihood intervals", with_intervals),
        Timing("The Nile's likelihood at 31 × 31 points", mapped),
    ]
