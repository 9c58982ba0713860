"""Many runs of a built-in scenario."""

import estimation
from estimation.analysis.errors import series


def study(scenario, preset=None, runs=1, **sections):
    """By filter label and then by state: the estimate, σ and error, with axes (run, row)."""
    experiment = estimation.create(scenario, preset, **sections)
    sample = estimation.sample(experiment, range(runs))
    tracks = [estimation.track(filter, sample) for filter in experiment.resolved_filters]
    assert not any(track.failures for track in tracks)
    return {track.filter.label: series(track, sample) for track in tracks}


def rms(values, axis=None):
    return (values**2).mean(axis) ** 0.5
