"""What a fitted forecaster chose, in words."""

import numpy as np

from echolet._support.text import counted, listed
from echolet.data.dataset import Dataset
from echolet.forecasting.base.forecast import BaseForecast
from echolet.forecasting.direct.predictor import DirectPredictor
from echolet.forecasting.driven.forecast import DrivenForecast
from echolet.forecasting.errors.calibration import Calibration, shortfall
from echolet.forecasting.fit import SeriesFit
from echolet.forecasting.past import Past
from echolet.forecasting.recursive.predictor import RecursivePredictor
from echolet.forecasting.series.history import MissingFutureError, check_future, resampling_rule
from echolet.forecasting.special_days import NAMED
from echolet.validation.climate import Climate
from echolet.validation.losses import LEVEL

_DESCRIBED = 4  # channels
_NOTHING = 5e-4  # a gain that rounds to 0.0%
_TRANSFORMS = {None: "its own scale", "log": "a log scale", "sqrt": "a square-root scale"}


def remarks(fit: SeriesFit, climate: Climate | None) -> list[str]:
    predictor, data, settings = fit.predictor, fit.data, fit.settings
    count, wiring = len(predictor.members), predictor.members[0].reservoir.network_.wiring
    sizes = {"units": wiring.units, "polynomial features": wiring.architecture.monomials(wiring.channels)}
    size = " and ".join(f"{number} {name}" for name, number in sizes.items() if number)
    said = [f"The strategy is {settings.strategy}, with {counted(count, 'reservoir')} of {size}."]
    if isinstance(predictor, DirectPredictor):
        labels = data.targets[0].labels
        names = ["The series"] if len(labels) == 1 else [f"The channel {label}" for label in labels]
        said += map(_channel, names[:_DESCRIBED], predictor.bases, *predictor.shares[:2])
        said += [_driven(name, own) for name, own in zip(names[:_DESCRIBED], predictor.driven, strict=False) if own]
    if isinstance(predictor, RecursivePredictor):
        said += _closed_loop(predictor, fit.own_past)
    if data.calendar and not data.calendar.regular:
        said.append(f"The times are irregular. {resampling_rule(data.calendar)}")
    if data.padding:
        said.append(f"It left out the {counted(data.padding, 'zero')} before the series began, at {data.row_name(0)}.")
    if days := [NAMED.get(day, f"day {day}") for day in fit.preparation.days]:
        said.append(f"It allows for these days of the month: {listed(days)}.")
    said += _screened(data, fit.own_past) + _held_out(fit)
    try:
        check_future(data, settings.future, settings.horizon)
    except MissingFutureError as error:
        said.append(f"There is no forecast yet. {error}")
    if climate:
        said.append(climate.meaning)
        if count > 1 and climate.verdict == "right":
            said.append("That is for one member: the median of several flattens once they part, so use members=1.")
    return said


def _held_out(fit: SeriesFit) -> list[str]:
    fit.calibrate()
    if not (calibration := fit.calibration):
        return []
    said = []
    if calibration.gain is not None:
        whose = "reservoirs" if len(fit.predictor.members) > 1 else "reservoir"
        said.append(
            f"On the last {calibration.rows:,} rows, held out, the {whose} {change_in_words(calibration.gain)} "
            "against the same model without any."
        )
    if isinstance(calibration, Calibration) and calibration.smoothing_gain is not None:
        said.append(f"Against its base forecast, the whole model {change_in_words(calibration.smoothing_gain)}.")
    return said + list(filter(None, [shortfall(calibration.held, LEVEL)]))


def _channel(label: str, base: BaseForecast, linear: float, network: float) -> str:
    estimand = "by its mean " if base.mean else ""
    method = "smoothing and an autoregression" if base.smooths else "its last value"
    effects = " and the effects of the known covariates" if base.effects.any() else ""
    return (
        f"{label} is forecast {estimand}on {_TRANSFORMS[base.transform.name]}, with {seasons_in_words(base.periods)}, "
        f"from {method}{effects}, plus {linear:.0%} of a linear correction and {network:.0%} of the reservoirs'."
    )


def _driven(label: str, driven: DrivenForecast) -> str:
    members = driven.ensemble.members
    return (
        f"{label} takes {driven.share:.0%} of its forecast from an ensemble of {len(members)} reservoirs of "
        f"{members.units} units, which hears what is known ahead."
    )


def seasons_in_words(periods: tuple[float, ...]) -> str:
    return f"seasons of {listed([f'{period:.5g}' for period in periods])} steps" if periods else "no season"


def _closed_loop(predictor: RecursivePredictor, past: Past) -> list[str]:
    embedding, denoiser, said = predictor.embedding, predictor.denoiser, []
    if len(past.starts) > 1:
        said.append(
            f"It learned from {len(past.starts):,} trajectories, and continues the last unless given a history."
        )
    if space := embedding.space:
        said.append(
            f"Each of the {embedding.channels:,} sites on the {'ring' if space.periodic else 'line'} runs a copy, "
            f"which hears {counted(space.neighbours, 'neighbour')} on either side."
        )
    if embedding.physics:
        said.append("It corrects the step of the given physics.")
    if embedding.delays:
        said.append(f"It also hears the series {listed([str(delay) for delay in embedding.delays])} steps earlier.")
    if predictor.noise:
        said.append(f"It was trained with noise of {predictor.noise:.1%} of the series' deviation.")
    if denoiser:
        share = np.mean(denoiser.deviations * denoiser.embedding.scaling.size / np.nanstd(past.values, axis=0))
        said.append(f"It filters out measurement noise of {share:.2%} of the series' deviation.")
    return said


def change_in_words(gain: float, of: str = "mean absolute error") -> str:
    if abs(gain) < _NOTHING:
        return "added nothing"
    return f"{'lowered' if gain > 0 else 'raised'} the {of} by {abs(gain):.1%}"


def _screened(data: Dataset, past: Past) -> list[str]:
    held = np.isnan(past.values) & ~np.isnan(data.targets[0].values)
    steps = ~np.isnan(past.before)
    steps[past.starts] = False
    said = []
    if held.any():
        last = data.row_name(np.flatnonzero(held.any(axis=1))[-1])
        said.append(f"It left out {counted(int(held.sum()), 'value')} far from the rest, the latest at {last}.")
    if steps.any():
        last = data.row_name(np.flatnonzero(steps.any(axis=1))[-1])
        said.append(f"It followed {counted(int(steps.sum()), 'step')} to a new level, the latest by {last}.")
    return said
