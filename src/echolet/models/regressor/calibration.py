"""The held-out errors of a single reservoir."""

import numpy as np

from echolet.data.dataset import Dataset, joined
from echolet.engine.sums import SumsPlan
from echolet.models.regressor.probe import Probe
from echolet.models.regressor.task import Regression
from echolet.models.regressor.uncertainty import Uncertainty
from echolet.reservoirs.lanes import Network

_HELD = 0.3  # of the usable rows: the last
_FEWEST_HELD = 10
_ENOUGH = 30_000  # usable rows, or ten for each feature, that are enough to tell the errors
_ROWS_PER_FEATURE = 10


def calibrated(
    network: Network, data: Dataset, task: Regression, ridge: float
) -> tuple[Uncertainty | None, Probe | None]:
    """By a readout with this ridge that has not seen the last rows. None if the rows are too few, or it runs away."""
    usable = task.usable[: max(_ENOUGH, _ROWS_PER_FEATURE * network.wiring.features)]
    if (count := int(_HELD * len(usable))) < _FEWEST_HELD:
        return None, None
    held = usable[-count:]
    earlier = Regression(data.head(held[0]), task.preprocessing)
    judged = SumsPlan.for_fit(earlier, ridge).fit(network, ridge).readout
    estimates, targets = task.outputs_in_use(network, judged, held), joined(data.targets)
    if not np.isfinite(estimates**2).all():
        return None, None
    held_targets = np.full(targets.shape, np.nan)
    held_targets[held] = targets[held]
    probe = None if task.fed else Probe.of(data, held_targets, judged)
    return Uncertainty.of(estimates[None], targets[held], None, optimism=1.0).floored_for(targets), probe
