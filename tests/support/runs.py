"""Every filter of a scenario, over several runs."""

import estimation
from estimation.analysis.errors import series


def compared(scenario, preset=None, runs=20, **sections):
    """The sample, and each filter's series by label. No run may fail."""
    experiment = estimation.create(scenario, preset, **sections)
    sample = estimation.sample(experiment, range(runs))
    tracks = [estimation.track(filter, sample) for filter in experiment.resolved_filters]
    assert not any(track.failures for track in tracks)
    return sample, {track.filter.label: series(track, sample) for track in tracks}


def rms(values):
    return (values**2).mean() ** 0.5
