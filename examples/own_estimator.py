"""Your own estimator beside the built-in ones. Run: python -m examples.own_estimator"""

from typing import Annotated, NamedTuple

import numpy as np

import estimation


class Options(NamedTuple):
    limit: Annotated[float, estimation.Option("Residuals beyond this many σ count less", 1, 9)] = 2


def update(belief, sensor, options):
    """A Kalman update that trusts a measurement less when it lies far from the prediction."""
    x, P = belief
    H, R, residual = sensor.H(x), sensor.R(x), sensor.residual(sensor.h(x))
    # pinv, because a missing component leaves a row and a column of zeros.
    distance = np.sqrt(residual @ np.linalg.pinv(H @ P @ H.T + R) @ residual)
    S = H @ P @ H.T + R * max(1.0, distance / options.limit)
    K = P @ H.T @ np.linalg.pinv(S)
    return (x + K @ residual, P - K @ S @ K.T), (residual, S, K)


estimation.register("wary", update=update, options=Options, title="Wary EKF")

if __name__ == "__main__":
    result = estimation.run(estimation.create("pendulum", filters=["ekf", "wary"]))
    print({outcome.label: outcome.scores.rmse for outcome in result.outcomes})
    estimation.serve()
