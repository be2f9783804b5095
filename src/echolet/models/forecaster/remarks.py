"""What a fitted forecaster chose, in words."""

from echolet._support.text import counted, listed
from echolet.models.dataset import Dataset
from echolet.models.forecaster.base_forecast import BaseForecast
from echolet.models.forecaster.blend import DirectPredictor
from echolet.models.forecaster.history import MissingFutureError, check_future
from echolet.models.forecaster.intervals import IntervalCalibration
from echolet.models.forecaster.predictor import Predictor
from echolet.models.forecaster.settings import Settings
from echolet.models.forecaster.smoothing import LEVEL

_DESCRIBED = 4  # channels
_TRANSFORMS = {None: "its own scale", "log": "a log scale", "sqrt": "a square-root scale"}


def _channel(label: str, base: BaseForecast, linear: float, network: float) -> str:
    periods = listed([f"{period:.5g}" for period in base.periods]) if base.periods else None
    seasons = f"with seasons of {periods} steps" if periods else "with no season"
    effects = " and the effects of the known covariates" * bool(base.effects.any())
    return (
        f"{label} is forecast on {_TRANSFORMS[base.transform.name]}, {seasons}, from "
        f"{'exponential smoothing' if base.smooths else 'its last value'}{effects}, plus {linear:.0%} of a linear "
        f"correction and {network:.0%} of the reservoirs'."
    )


def remarks(
    predictor: Predictor, data: Dataset, settings: Settings, calibration: IntervalCalibration | None
) -> list[str]:
    labels = data.targets[0].labels
    count, wiring = len(predictor.members), predictor.members[0].reservoir.network_.wiring
    sizes = {"units": wiring.units, "polynomial features": wiring.architecture.monomials(wiring.channels)}
    size = " and ".join(f"{number} {name}" for name, number in sizes.items() if number)
    said = [f"The strategy is {settings.strategy}, with {counted(count, 'reservoir')} of {size}."]
    if isinstance(predictor, DirectPredictor):
        names = ["The series"] if len(labels) == 1 else [f"The channel {label}" for label in labels]
        said += map(_channel, names[:_DESCRIBED], predictor.feature_map.bases, *predictor.shares[:2])
    if calibration:
        gain = calibration.gain
        change = f"{'lowered' if gain > 0 else 'raised'} the mean absolute error by {abs(gain):.1%}"
        said.append(
            f"On the last {calibration.rows:,} rows, held out, the reservoir{'s' * (count > 1)} "
            f"{change if abs(gain) >= 5e-4 else 'added nothing'} against the same model without any."
        )
        said += filter(None, [calibration.shortfall(LEVEL)])
    try:
        check_future(data, settings.future, settings.horizon)
    except MissingFutureError as error:
        said.append(f"There is no forecast yet. {error}")
    return said
