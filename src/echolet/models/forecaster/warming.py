"""What a second process compiles during a first run, while the first compiles the base forecast's kernels."""

import numpy as np

from echolet.models.forecaster.estimator import ESNForecaster
from echolet.reservoirs import Reservoir


def compile_reservoirs() -> None:
    """A small recursive fit runs the state update, the sums and the closed loop, and no base forecast."""
    ESNForecaster(Reservoir(50), horizon=2, strategy="recursive", calibration=0).fit(np.sin(np.arange(300))).forecast()
