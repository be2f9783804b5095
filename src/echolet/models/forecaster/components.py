"""The components of one series' forecasts."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from echolet._support.arrays import Array, carry_forward
from echolet.data.dataset import Dataset
from echolet.forecasting.components import (
    HOLIDAYS,
    LEVEL,
    MONTH_DAYS,
    Cause,
    Heard,
    Parts,
    base_parts,
    causes_of,
    split,
)
from echolet.forecasting.direct.features import View
from echolet.forecasting.direct.predictor import DirectPredictor
from echolet.forecasting.fit import SeriesFit
from echolet.forecasting.past import Past


def components(fit: SeriesFit, data: Dataset, origins: Array, steps: int) -> list[Parts]:
    """For each channel. A part is (origins, steps)."""
    past = fit.past(data, steps)
    windows = [_in_window(fit, past, own, steps) for own in fit.predictor.by_window(origins, fit.settings)]
    return [
        {name: np.concatenate([own[name] for own in parts]) for name in parts[0]}
        for parts in zip(*windows, strict=True)
    ]


def _in_window(fit: SeriesFit, whole: Past, origins: Array, steps: int) -> list[Parts]:
    predictor, causes = fit.predictor, _causes(fit, whole)
    past, within = predictor.window(whole, origins, fit.settings)
    usual = np.median(fit.own_past.inputs[: len(fit.data)], axis=0)
    made: dict[tuple[int, ...], Array] = {}

    def supposed(left_out: Sequence[Cause]) -> Past:
        heard = Heard(past.inputs, past.events).without(left_out, usual)
        return dataclasses.replace(past, inputs=heard.inputs, events=heard.events)

    def forecasts(left_out: Sequence[Cause]) -> Array:
        if (key := tuple(map(id, left_out))) not in made:  # one run serves all channels
            made[key] = fit.bounded(predictor.supposing(past, supposed(left_out), within, steps), whole, origins)
        return made[key]

    if isinstance(predictor, DirectPredictor):
        plain = supposed(list(causes.values()))
        histories = View(predictor.feature_map, past).supposing(plain).parts
        ahead = np.arange(1, steps + 1)
        bases = [base_parts(base, own, within, ahead) for base, own in zip(predictor.bases, histories, strict=True)]
        linear = predictor.without_reservoirs(None).supposing(past, plain, within, steps)
        linears = list(np.moveaxis(fit.bounded(linear, whole, origins), -1, 0))
    else:
        bases = [{LEVEL: np.repeat(own[within, None], steps, axis=1)} for own in carry_forward(past.values).T]
        linears = [None] * len(bases)
    return [
        split(lambda left_out, channel=channel: forecasts(left_out)[..., channel], causes, base, linear)  # type: ignore[misc]
        for channel, (base, linear) in enumerate(zip(bases, linears, strict=True))
    ]


def _causes(fit: SeriesFit, past: Past) -> dict[str, Cause]:
    labels, days = fit.data.inputs[0].labels if fit.data.inputs else [], len(fit.preparation.days)
    drivers = {label: fit.preparation.columns_of(number).tolist() for number, label in enumerate(labels)}
    return causes_of(drivers, {HOLIDAYS: past.events.shape[1] - days, MONTH_DAYS: days})
