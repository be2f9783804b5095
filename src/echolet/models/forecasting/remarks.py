"""What a fitted forecaster chose, in words."""

from echolet._text import listed
from echolet.models.forecasting.anchor import Anchor
from echolet.models.forecasting.blending import DirectPredictor
from echolet.models.forecasting.fitting import Fitted
from echolet.models.forecasting.intervals import LEVEL
from echolet.models.forecasting.series import MissingFutureError, check_future

_DESCRIBED = 4  # channels
_TRANSFORMS = {None: "its own scale", "log": "a log scale", "sqrt": "a square-root scale"}


def _channel(label: str, anchor: Anchor, linear: float, network: float) -> str:
    periods = listed([f"{period:.5g}" for period in anchor.periods]) if anchor.periods else None
    seasons = f"with seasons of {periods} steps" if periods else "with no season"
    effects = " and the effects of the known covariates" * bool(anchor.effects.any())
    return (
        f"{label} is forecast on {_TRANSFORMS[anchor.transform.name]}, {seasons}, from "
        f"{'exponential smoothing' if anchor.smooths else 'its last value'}{effects}, plus {linear:.0%} of a linear "
        f"correction and {network:.0%} of the reservoirs'."
    )


def remarks(fitted: Fitted) -> list[str]:
    predictor, labels = fitted.predictor, fitted.data.targets[0].labels
    count, wiring = len(predictor.members), predictor.members[0].reservoir._wiring
    sizes = {"units": wiring.neurons, "polynomial features": wiring.architecture.monomials(wiring.channels)}
    size = " and ".join(f"{number} {name}" for name, number in sizes.items() if number)
    said = [f"The strategy is {fitted.settings.strategy}, with {count} reservoir{'s' * (count > 1)} of {size}."]
    if isinstance(predictor, DirectPredictor):
        names = ["The series"] if len(labels) == 1 else [f"The channel {label}" for label in labels]
        said += map(_channel, names[:_DESCRIBED], predictor.design.anchors, *predictor.shares[:2])
    if calibration := fitted.calibrated():
        gain = calibration.gain
        change = f"{'lowered' if gain > 0 else 'raised'} the mean absolute error by {abs(gain):.1%}"
        said.append(
            f"On the last {calibration.rows:,} rows, held out, the reservoir{'s' * (count > 1)} "
            f"{change if abs(gain) >= 5e-4 else 'added nothing'} against the same model without any."
        )
        said += filter(None, [calibration.shortfall(LEVEL)])
    try:
        check_future(fitted.data, fitted.settings.future, fitted.settings.horizon)
    except MissingFutureError as error:
        said.append(f"There is no forecast yet. {error}")
    return said
