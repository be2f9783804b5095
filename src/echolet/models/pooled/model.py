"""What the classifier and the sequence regressor share."""

import functools
from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from echolet._arrays import Array, Layout, Table, as_tables
from echolet._blas import one_blas_thread
from echolet._checks import check_flag, check_integer, is_auto
from echolet.models import archive
from echolet.models.base import Exam, Model
from echolet.models.engine import ANY_RIDGE, Ridge, Score
from echolet.models.pooled.calibration import Calibration
from echolet.models.pooled.fitting import Foreign
from echolet.models.pooled.linear import linear_rows
from echolet.models.pooled.pooling import LEVELS, Encoder
from echolet.models.pooled.samples import Samples
from echolet.models.pooled.scales import MAX_SCALES, Scales
from echolet.models.pooled.stream import SequenceStream
from echolet.models.pooled.task import PooledPlan, PooledTask, usual_scales
from echolet.models.task import Readout
from echolet.reservoirs.lanes import Gains, Wiring
from echolet.reservoirs.plasticity import adapted
from echolet.reservoirs.reservoir import Reservoir

_BATCH = 256  # sequences whose rows are held at a time in a prediction
_SEARCHED_SEQUENCES, _SEARCHED_STEPS, _FEWEST_SEARCHED = 300, 40_000, 30


@archive.stored("pooled")
@dataclass(frozen=True)
class Fitted:
    reservoir: Reservoir
    scales: Scales
    levels: Array
    readout: Readout | Foreign
    ridge: float
    outputs: Layout
    classes: Array | None
    calibration: Calibration | None

    def __post_init__(self) -> None:
        levels = self.scales.runs, 0 if self.scales.per_step else LEVELS, self.encoder.wiring.features
        archive.check_shapes((self.levels, levels), (self.scales.scaling.centre, (self.reservoir.n_features_in_,)))
        if (self.classes is None) != (self.calibration is None) or getattr(self.classes, "ndim", 1) > 1:
            raise ValueError("the classes do not fit the calibration")
        if isinstance(self.readout, Readout):
            count = len(self.readout.intercept if self.classes is None else self.classes)
            archive.check_shapes((self.readout.coef, (count, self.encoder.width)), (self.readout.intercept, (count,)))
            archive.check_shapes(*([(self.calibration.offsets, (count,))] if self.calibration else []))

    @functools.cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.scales, self.reservoir._wiring, self.reservoir._gains)

    def matched(self, table: Table, name: str) -> Table:
        return table.matched_to(self.reservoir._inputs, self.reservoir.n_features_in_, name, "the model")

    def finished(self, scores: Array) -> Array:
        return self.calibration(scores) if self.calibration else scores

    def answers(self, sequences: Sequence[Array]) -> Array:
        """Probabilities or numbers: (rows, outputs)."""
        with one_blas_thread():
            parts = (self._scores(sequences[start : start + _BATCH]) for start in range(0, len(sequences), _BATCH))
            return self.finished(np.concatenate(list(parts)))

    def _scores(self, sequences: Sequence[Array]) -> Array:
        if self.scales.per_step and isinstance(self.readout, Readout):
            return self.encoder.outputs(sequences, self.readout.coef) + self.readout.intercept
        return self.readout(self.encoder.rows(sequences, self.levels))

    def decided(self, answers: Array) -> Array:
        return self.outputs.wrap(answers, None) if self.classes is None else self.classes[answers.argmax(axis=1)]


class PooledModel(Model):
    """Its data are ``Samples``, where the other models' are any ``Dataset``."""

    scales: int | str
    bidirectional: bool
    readout: Any

    _data_names = ("X", "y", "sample_weight")
    _constant: ClassVar[str]  # the name of the baseline that ignores the sequence

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on a list of sequences, each (steps,) or (steps, channels), of any lengths."""
        return self._fit(self._dataset(X, y, sample_weight))

    def stream(self) -> SequenceStream:
        """A stream at the start of a sequence."""
        check_is_fitted(self)
        if self._fitted.scales.bidirectional:
            raise ValueError("A bidirectional model needs the whole sequence, so it cannot stream. Use predict.")
        return SequenceStream(self._fitted)

    def save(self, path: Any) -> None:
        """Write the fitted model, weights included, for ``echolet.load``. A failure leaves an earlier file intact."""
        check_is_fitted(self)
        if isinstance(own := self._fitted.readout, Foreign):
            raise ValueError(
                f"The readout {type(own.estimator).__name__} cannot be saved: the file holds only numbers, text and "
                "Echolet's parts. Use the ridge readout, or pickle the model."
            )
        super().save(path)

    @staticmethod
    def _usual_reservoir() -> Reservoir:
        return Reservoir(64, spectral_radius=1.0, input_scaling=0.5, bias_scaling=0.3)

    @abstractmethod
    def _class_weights(self, data: Samples) -> Array | None: ...

    def _as_inputs(self, data: Any, name: str) -> list[Table]:
        check_is_fitted(self)
        return [self._fitted.matched(table, name) for table in as_tables(data, name)]

    def _extended(self, data: Any, more: Any) -> Samples:
        return data.followed_by(more)

    def _task(self, data: Samples, search: bool = False) -> PooledTask:  # type: ignore[override]
        count = usual_scales(data) if is_auto(self.scales) else check_integer("scales", self.scales, 1, MAX_SCALES)
        scales = Scales.of(data.sequences, count, check_flag("bidirectional", self.bidirectional), data.per_step)
        task = PooledTask(data, scales, self._class_weights(data), self.readout, search)
        if self.readout is not None:
            kind, suits = ("regressor", is_regressor) if data.classes is None else ("classifier", is_classifier)
            if isinstance(self.readout, type) or not hasattr(self.readout, "get_params") or not suits(self.readout):
                raise ValueError(f"readout={self.readout!r} is not allowed: pass a scikit-learn {kind}, or None.")
            if np.ptp(task.weights) and not has_fit_parameter(self.readout, "sample_weight"):
                raise ValueError(
                    f"The readout {type(self.readout).__name__} takes no weights, and these rows need them."
                )
        return task

    def _searched(self, data: Any, names: Collection[str], whole: bool) -> tuple[Self, Samples]:
        """Candidates are ranked on a sample of many sequences, unless the ridge, which depends on their number, is."""
        affordable = _SEARCHED_STEPS * len(data) // sum(map(len, data.inputs))
        fewest = max(_FEWEST_SEARCHED, 0 if data.classes is None else 3 * len(data.classes))
        count = max(min(affordable, _SEARCHED_SEQUENCES), fewest)
        keep_all = whole or data.per_step or "ridge" in names or count >= len(data)
        return self, data if keep_all else data.take(data.spread(count))

    def _scores(self, plan: PooledPlan, wiring: Wiring, settings: Sequence[tuple[Gains, Ridge]]) -> list[Score]:  # type: ignore[override]
        learnt = adapted(wiring, [gains for gains, _ in settings], *plan.task.finest)
        encoders = (Encoder(plan.task.scales, wiring, gains) for gains in learnt)
        return [plan.score(encoder, ridge) for encoder, (_, ridge) in zip(encoders, settings, strict=True)]

    def _fit(self, data: Any) -> Self:
        task, ridge, first = self._task(data.as_given()), self._ridge(), data.inputs[0]
        reservoir = clone(self._reservoir())._draw(first.channels, first.layout)._adapt(*task.finest)
        with one_blas_thread():
            levels, learner = task.learner(Encoder(task.scales, reservoir._wiring, reservoir._gains), final=True)
            readout, ridge, calibration = task.finish(learner, ridge)
        outputs = data.targets[0].layout
        return self._adopt(Fitted(reservoir, task.scales, levels, readout, ridge, outputs, data.classes, calibration))

    def _adopt(self, fitted: Fitted) -> Self:
        self._fitted = fitted
        self.reservoir_, self.scales_ = fitted.reservoir, fitted.scales.count
        self.n_features_in_ = fitted.reservoir.n_features_in_
        self.readout_ = fitted.readout.estimator if isinstance(fitted.readout, Foreign) else None
        self.ridge_ = fitted.ridge if self.readout_ is None else None
        return self

    def _exam(self, data: Any, start: int) -> Exam:
        return Exam(np.arange(start, len(data)), data.truth[start:, None])

    def _predictions(self, data: Any, times: Array) -> Array:
        if data.per_step:
            return self._fitted.answers(data.sequences)[times, None]
        return self._fitted.answers(data.take(times).sequences)[:, None]

    def _baselines(self, seen: Any, data: Any, times: Array) -> dict[str, Array]:
        task = PooledTask(seen, self._fitted.scales, self._class_weights(seen), None)
        rows, unseen = linear_rows(seen, data, task.usable), linear_rows(seen, data, times)
        with one_blas_thread():
            readout, _, calibration = task.finish(task.learner_of(rows, np.ones(rows.shape[1])), ANY_RIDGE)
        constant = np.average(task.truth, axis=0, weights=task.weights)
        if calibration:  # no class is ruled out, not even one that was never seen
            constant = (len(rows) * constant + 1 / len(constant)) / (len(rows) + 1)
        linear = calibration(readout(unseen)) if calibration else readout(unseen)
        name = "ridge on recent inputs" if seen.per_step else "ridge on the raw values"
        return {self._constant: np.tile(constant, (len(times), 1, 1)), name: linear[:, None]}

    def _remarks(self) -> list[str]:
        scales, width = self._fitted.scales, self._fitted.encoder.width
        strides = "1 step" if scales.count == 1 else f"1 to {2 ** (scales.count - 1):,} steps"
        readout = f"a ridge of {self.ridge_:.3g}" if self.readout_ is None else type(self.readout_).__name__
        return [
            f"The reservoir runs {'both ways' if scales.bidirectional else 'forwards'} at strides of {strides}. "
            f"The readout sees {width:,} features of each {'step' if scales.per_step else 'sequence'}, with {readout}."
        ]
