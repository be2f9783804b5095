"""The chosen model against simple baselines, on rows that neither was fitted on."""

import dataclasses
import numbers
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.checks import check_integer, check_number
from echolet._support.text import listed
from echolet.data.dataset import Dataset
from echolet.models.protocols import Curves, TestSet, Tunable
from echolet.storage.registry import stored
from echolet.validation.classes import balanced_error, error_rate
from echolet.validation.losses import LEVEL, Loss
from echolet.validation.noise import BLOCKS, jackknife_noise

NETWORK = "echo state network"
STATISTICAL, BASELINE, NOBODY = "statistical forecast", "baseline", "unclear"  # who else may win
_LEAST_GAIN = 0.005  # of the loss. A reservoir that gains less has not earned the credit, however steadily.
_KEPT_VALUES = 200_000  # predictions that are stored for charts


def split_test(model: Tunable, data: Dataset, test: Any) -> tuple[Dataset, Dataset]:
    """The rows that the search may see, and all rows. ``test`` is a share, a count or data of its own."""
    if test is None or (isinstance(test, numbers.Real) and test == 0):
        return data, data
    if isinstance(test, numbers.Integral):
        rows = check_integer("test", test, 1, len(data) - 1)
    elif isinstance(test, numbers.Real):
        rows = rows_of_share(model, data, check_number("test", test, 0, 0.95, above=True))
    else:
        whole = model.with_test(data, model.dataset(*(test if isinstance(test, tuple) else (test,))))
        _check_testable(model, whole, len(data))
        return data, whole
    if rows >= len(data):
        raise ValueError(f"test={test} leaves none of the {len(data)} rows to search on.")
    data = data.ending_with(rows)
    _check_testable(model, data, len(data) - rows)
    return data.head(len(data) - rows), data


def rows_of_share(model: Tunable, data: Dataset, share: float) -> int:
    """The count of last rows that hold this share of the measurements. Inputs may begin or end years from those."""
    measured = model.measured_rows(data)
    if not len(measured):
        raise ValueError("y is NaN in every row, so there is nothing to train on.")
    tested = max(1, round(share * len(measured)))
    return len(data) - int(measured[-tested]) if tested < len(measured) else len(data)


def _check_testable(model: Tunable, data: Dataset, start: int) -> None:
    if not (model.measured_rows(data) >= start).any():
        raise ValueError(
            f"The {len(data) - start:,} rows that are kept for the test hold no known target. "
            "Give test as a share, which counts the measurements."
        )


@stored("scores")
@dataclass(frozen=True)
class Scores:
    """One contender's errors. Each is computed for every channel, over all steps ahead, and then averaged."""

    loss: float
    mae: float
    rmse: float
    r2: float
    mae_by_step: Array
    accuracy: float | None = None  # these two are for classes
    balanced_accuracy: float | None = None

    @classmethod
    def of(cls, loss: Loss, truth: Array, predicted: Array, classes: bool = False) -> "Scores":
        flat = truth.reshape(-1, truth.shape[2]), predicted.reshape(-1, truth.shape[2])
        with np.errstate(all="ignore"):
            (own, r2), (mae, _), (rmse, _) = (
                each.score_runs(truth, predicted) for each in (loss, Loss("mae"), Loss("rmse"))
            )
            known = ~np.isnan(truth)
            by_step = np.where(known, np.abs(predicted - truth), 0).sum(axis=(0, 2)) / known.sum(axis=(0, 2))
        shares = (1 - error(*flat) for error in (error_rate, balanced_error) if classes)
        return cls(own, mae, rmse, r2, by_step, *shares)


@stored("comparison")
@dataclass(frozen=True)
class Comparison:
    """Attributes
    ----------
    kind : {"test", "validation"}
        "validation" if the search saw these rows, which makes the network's figures optimistic.
    scores : dict
        By contender, the network first.
    fresh_losses : array
        The network's loss with other random weights.
    coverage : float or None
        The share of the true values that fell within the model's 90% intervals.
    classes : list of str or None
        A classifier's labels. ``truth`` and ``predicted`` then hold each row's class as a place in this list.
    """

    kind: str
    loss_name: str
    scores: dict[str, Scores]
    fresh_losses: Array
    train_rows: int
    rows: int
    channels: list[str]
    # The network's predictions, thinned if there are many: where each was made from, then (times, steps, channels).
    times: pd.Index
    truth: Array
    predicted: Array
    coverage: float | None
    classes: list[str] | None = None
    unit: str = "rows"
    curves: list[Curves] = field(default_factory=list)
    # How far the lead over the best baseline could be off. Infinite if the test is too short.
    noise: float | None = None
    loss_without: float | None = None  # of the same model without its reservoirs, if it has other parts
    reservoir_noise: float | None = None  # likewise, for the lead over that
    season: int | None = None  # whose changes a panel's errors are scaled by

    @property
    def best_baseline(self) -> str:
        return min((name for name in self.scores if name != NETWORK), key=lambda name: self.scores[name].loss)

    @property
    def winner(self) -> str:
        """The network, its statistical part or a baseline, or "unclear" if the lead is within the test's noise."""
        ours, best = self.scores[NETWORK].loss, self.scores[self.best_baseline].loss
        if f"{best:.4g}" == f"{ours:.4g}" or abs(best - ours) <= (self.noise or 0):
            return NOBODY
        if best < ours:
            return BASELINE
        return NETWORK if self._reservoir_helped else STATISTICAL

    @property
    def _reservoir_helped(self) -> bool:
        if self.loss_without is None:
            return True
        gain = self.loss_without - self.scores[NETWORK].loss
        return gain > max(self.reservoir_noise or 0, _LEAST_GAIN * self.loss_without)

    def table(self) -> pd.DataFrame:
        """A row for each contender, best first."""
        others = ("accuracy", "balanced_accuracy") if self.classes else ("mae", "rmse", "r2")
        rows = {
            name: {self.loss_name: s.loss} | {key: vars(s)[key] for key in others} for name, s in self.scores.items()
        }
        return pd.DataFrame(rows).T.sort_values(self.loss_name, kind="stable")

    def verdict(self) -> str:
        """Who won, in a sentence or two. A baseline that won is named first."""
        ours, label = self.scores[NETWORK].loss, self.loss_name.upper() if len(self.loss_name) <= 5 else self.loss_name
        others = sorted((s.loss, name) for name, s in self.scores.items() if name != NETWORK)
        best, winner = others[0]
        where = f"the {self.rows:,} {self.kind} {self.unit}"
        figures = f"{label} {ours:.4g}{_spread(self.fresh_losses)}"
        if best < ours and f"{best:.4g}" != f"{ours:.4g}":
            result = "won" if self.winner == BASELINE else "was ahead"
            text = f"A simple baseline {result}: {winner} beat the model on {where}, with {label} {best:.4g} against "
            text += f"{ours:.4g}{_spread(self.fresh_losses)}."
            others = others[1:]
        elif self.winner == NOBODY:
            text = f"The model was level with the best baseline on {where}, with {figures}."
        elif self.winner == NETWORK:
            text = f"The echo state network beat every baseline on {where}, with {figures}."
        else:
            text = f"The model's statistical forecast beat every baseline on {where}, with {figures}."
        text += self._noise_in_words() + self._reservoir_in_words()
        if others:
            text += f" The model's error is {listed([f'{_margin(ours, v)} {name} ({v:.4g})' for v, name in others])}."
        if self.classes:
            rivals = listed([f"{self.scores[name].accuracy:.1%} for {name}" for name in self.scores if name != NETWORK])
            text += f" Its accuracy is {self.scores[NETWORK].accuracy:.1%}, against {rivals}."
        if self.coverage is not None:
            text += f" Its {LEVEL:.0%} intervals held {self.coverage:.0%} of the true values."
        if self.kind == "validation":
            text += f" The search saw these {self.unit}, so pass test= for an unbiased figure."
        return text

    def _noise_in_words(self) -> str:
        if self.noise is None:
            return ""
        if not np.isfinite(self.noise):
            return " The test is too short to tell the margin from noise."
        side = "within" if self.winner == NOBODY else "larger than"
        return f" The margin is {side} the test's noise of {self.noise:.2g}."

    def _reservoir_in_words(self) -> str:
        if self.loss_without is None:
            return ""
        result = (
            "lowered the error from" if self._reservoir_helped else "added nothing measurable: without it the error is"
        )
        return f" The reservoir {result} {self.loss_without:.4g}."


def jackknife_rows(test: TestSet) -> list[Array]:
    """The test's rows without each of its blocks in turn. There are none if it is too short for two.

    Forecasts that overlap share their errors, so a block of a series spans at least a horizon.
    """
    count = len(test.times)
    if test.unit == "rows":
        count = min(count, (int(np.ptp(test.times)) + 1) // test.truth.shape[1])
    order = np.argsort(test.times, kind="stable")
    blocks = [
        rows for rows in np.array_split(order, max(1, min(count, BLOCKS))) if not np.isnan(test.truth[rows]).all()
    ]
    if len(blocks) < 2:
        return []
    return [np.concatenate(blocks[:left_out] + blocks[left_out + 1 :]) for left_out in range(len(blocks))]


def _noise(loss: Loss, test: TestSet, ours: Array, theirs: Array) -> float:
    """Half the interval around the difference of two losses, by the jackknife over blocks of the test."""
    differences = []
    for rows in jackknife_rows(test):
        with np.errstate(all="ignore"):
            mine, other = (loss.score_runs(test.truth[rows], each[rows])[0] for each in (ours, theirs))
        differences.append(other - mine)
    return jackknife_noise(differences)


def _spread(losses: Array) -> str:
    return f" ({losses.min():.4g} to {losses.max():.4g} over {len(losses)} fresh instances)" if len(losses) else ""


def _margin(ours: float, theirs: float) -> str:
    if f"{ours:.4g}" == f"{theirs:.4g}":
        return "equal to that of"
    side = "below" if ours < theirs else "above"
    if min(ours, theirs) <= 0 or not np.isfinite(ours + theirs):
        return f"{side} that of"
    if (ratio := max(ours, theirs) / min(ours, theirs)) >= 10:
        return f"{ratio:,.0f} times {side} that of"
    change = abs(ours / theirs - 1)
    return f"{change:.{0 if change >= 0.1 else 1}%} {side} that of"


def compare(models: Sequence[Tunable], data: Dataset, start: int, loss: Loss, kind: str, workers: int) -> Comparison:
    """Fit on the rows before ``start`` and score on the rest. The first model is the chosen one, the others fresh."""
    train = data.head(start)
    chosen = models[0].fit_dataset(train)
    test = chosen.test_set(data, start)
    if np.isnan(test.truth).all():
        raise ValueError(f"The last {len(data) - start} rows, which were kept for the {kind}, hold no known target.")

    def fresh_loss(model: Tunable) -> float:
        try:
            return Scores.of(loss, test.truth, model.fit_instance(train, chosen).predictions(data, test.times)).loss
        except ValueError:  # this instance overflowed
            return np.inf

    classes = None if test.classes is None else list(map(str, test.classes))
    with ThreadPoolExecutor(workers) as threads:
        fresh = threads.map(fresh_loss, models[1:])
        predicted, baselines = chosen.contenders(train, data, test)
        answers = {NETWORK: predicted, **baselines}
        scores = {name: Scores.of(loss, test.truth, each, bool(classes)) for name, each in answers.items()}
    pair = [each.argmax(axis=2, keepdims=True) if classes else each for each in (test.truth, answers[NETWORK])]
    kept = slice(None, None, -(-pair[0].size // _KEPT_VALUES))
    sizes = start, len(data) - start, data.targets[0].labels
    shown = data.index[test.times[kept]], pair[0][kept], pair[1][kept]
    covered, curves = chosen.coverage(data, test, answers[NETWORK]), chosen.curves(data, test, answers)
    fresh_losses = np.array(list(fresh))
    result = Comparison(
        kind, loss.name, scores, fresh_losses, *sizes, *shown, covered, classes, test.unit, curves, season=test.season
    )
    result = dataclasses.replace(result, noise=_noise(loss, test, predicted, baselines[result.best_baseline]))
    if (linear := chosen.without_reservoirs(data, test)) is None:
        return result
    without = Scores.of(loss, test.truth, linear).loss
    return dataclasses.replace(result, loss_without=without, reservoir_noise=_noise(loss, test, predicted, linear))
