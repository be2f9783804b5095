"""The search paper's series, made as its authors' library (ReservoirPy 0.2.3) made them. Neither drops a transient."""

import math

import numpy as np
from scipy.integrate import solve_ivp

from echolet._support.arrays import Array

LORENZ_STEP = 0.03
_TOLERANCE = 1e-3  # relative. It is SciPy's default, and leaves errors that no model of the series can predict.
_DELAY, _GAIN, _DECAY, _EXPONENT = 17, 0.2, 0.1, 10
_START, _SPREAD, _SEED = 1.2, 0.2, 5555  # of Mackey-Glass's first value and the random ones before it
# For x' = feed - decay x with the feed held, a fourth-order Runge-Kutta step of 1 is the first slope times this.
_STRIDE = sum((-_DECAY) ** power / math.factorial(power + 1) for power in range(4))


def loose_lorenz(steps: int) -> Array:
    """(steps, 3), interpolated between the steps of an adaptive integrator with a loose tolerance."""

    def field(time: float, point: Array) -> tuple[float, float, float]:
        x, y, z = point
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    solution = solve_ivp(field, (0, steps * LORENZ_STEP), [1.0, 1.0, 1.0], rtol=_TOLERANCE, dense_output=True)
    return np.ascontiguousarray(solution.sol(LORENZ_STEP * np.arange(steps)).T)


def stepped_mackey_glass(steps: int) -> Array:
    """(steps,), with the delayed value held through each step. That makes it a map, which has no noise."""
    earlier = _START + _SPREAD * (np.random.RandomState(_SEED).rand(_DELAY) - 0.5)
    values = [*earlier.tolist(), _START]
    for past in range(steps - 1):
        delayed, latest = values[past], values[-1]
        slope = _GAIN * delayed / (1 + delayed**_EXPONENT) - _DECAY * latest
        values.append(latest + _STRIDE * slope)
    return np.array(values[_DELAY:])
