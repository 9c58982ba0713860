"""The particle filter beside Stone Soup's, both with systematic resampling at half the sample."""

from datetime import datetime, timedelta

import numpy as np
from stonesoup.base import Property
from stonesoup.models.measurement.nonlinear import NonLinearGaussianMeasurement
from stonesoup.models.transition.nonlinear import GaussianTransitionModel
from stonesoup.predictor.particle import ParticlePredictor
from stonesoup.resampler.particle import ESSResampler, SystematicResampler
from stonesoup.types.array import StateVectors
from stonesoup.types.detection import Detection
from stonesoup.types.hypothesis import SingleHypothesis
from stonesoup.types.state import ParticleState
from stonesoup.updater.particle import ParticleUpdater

import estimation

from .timing import Timing, best

PARTICLES, RUNS = 1000, 20
EPOCH = datetime(2000, 1, 1)


class Growth(GaussianTransitionModel):
    Q: np.ndarray = Property()
    ndim_state = 1

    def function(self, state, noise=False, **_):
        x, t = state.state_vector, (state.timestamp - EPOCH).total_seconds()
        moved = x / 2 + 25 * x / (1 + x**2) + 8 * np.cos(1.2 * t)
        return moved + self.rvs(num_samples=x.shape[1]) if noise else moved

    def covar(self, **_):
        return self.Q


class Square(NonLinearGaussianMeasurement):
    ndim_meas = 1

    def function(self, state, noise=False, **_):
        return state.state_vector**2 / 20


def stone_soup(model, sample):
    """The estimates, with axes (run, row)."""
    sensor = Square(ndim_state=1, mapping=(0,), noise_covar=model.R, seed=0)
    predictor = ParticlePredictor(Growth(Q=model.Q, seed=0))
    updater = ParticleUpdater(sensor, ESSResampler(PARTICLES / 2, SystematicResampler()))
    rng, estimates = np.random.default_rng(0), np.empty(sample.y.shape[:2])
    np.random.seed(0)  # its resampler draws from NumPy's global generator
    for run, measurements in enumerate(sample.y):
        points = StateVectors(rng.multivariate_normal(model.x0, model.P0, PARTICLES).T)
        equal = np.full(PARTICLES, -np.log(PARTICLES))
        state = ParticleState(points, log_weight=equal, timestamp=EPOCH)
        for row, (t, y) in enumerate(zip(sample.timeline.t, measurements, strict=True)):
            when = EPOCH + timedelta(seconds=t)
            prediction = predictor.predict(state, timestamp=when)
            state = updater.update(SingleHypothesis(prediction, Detection(y, timestamp=when)))
            estimates[run, row] = state.mean[0, 0]
    return estimates


def measure() -> list[Timing]:
    filters = [{"method": "pf", "options": {"particles": PARTICLES}}]
    experiment = estimation.create("growth-model", filters=filters)
    (filter,), sample = experiment.resolved_filters, estimation.sample(experiment, range(RUNS))
    sides = (
        lambda: estimation.track(filter, sample).record.x[..., 0],
        lambda: stone_soup(filter.model, sample),
    )
    rmse = [np.sqrt(np.mean((side() - sample.truth[..., 0]) ** 2)) for side in sides]
    ours, theirs = (seconds / RUNS for seconds in best(*sides))
    what = f"`pf`, growth-model, {PARTICLES:,} particles"
    return [
        Timing(what, ours, "Stone Soup", theirs, 2, note="RMSE {:.2f} and {:.2f}".format(*rmse))
    ]
