"""The trials of a run and its choice, in numbers and in words."""

import functools
import html
import math
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from echolet._support.text import counted, printable, shown
from echolet.evaluation.comparison import Comparison
from echolet.models.protocols import SequencePredictor
from echolet.runs.setup import Setup
from echolet.runs.space import Params, Space
from echolet.runs.stages import Stage, following

_AS_TUNED = (
    "The run has been updated since it was tuned. The model and any forecast here are those of the tuning. For the "
    "present ones, use echolet forecast, or echolet.load on the run's folder."
)


class RunRecord:
    """All that a report reads. Users get it as a ``SearchResult``, which describes its attributes."""

    series: Any = None
    _outdated = False

    def __init__(
        self,
        setup: Setup,
        trials: pd.DataFrame,
        best_params: Params,
        best_loss: float,
        best_model: Any,
        comparison: Callable[[], Comparison | None],
        stages: Sequence[Stage] = (),
        proposal: Space | None = None,
    ) -> None:
        self.setup, self.trials = setup, trials
        self.best_params, self.best_loss, self.best_model = best_params, best_loss, best_model
        self._compare = comparison
        self.stages, self.proposal = list(stages), proposal

    @functools.cached_property
    def comparison(self) -> Comparison | None:
        """The chosen model beside simple baselines: on the test rows, or else on the last fifth of the data.

        None if the run has not finished, or if there are too few rows to set any aside.
        """
        return self._compare()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "comparison": self.comparison, "_compare": None}

    def verdict(self) -> str:
        """Who won, in a sentence or two."""
        return f"{self._outcome()} {_AS_TUNED}" if self._outdated else self._outcome()

    def _outcome(self) -> str:
        if self.comparison:
            return self.comparison.verdict()
        if self.best_model is not None:
            labels = isinstance(self.best_model.fitted_, SequencePredictor)
            few = "There are too few labels" if labels else "The series is too short"
            return f"{few} to compare the model with baselines."
        if len(self.trials) and (self.trials.status == "failed").all():
            which = f"All {self._counted()}" if len(self.trials) > 1 else "The only trial"
            return f"{which} failed. The first error: {self.trials.error.iloc[0]}"
        if self.stages:
            last = self.stages[-1].name
            rest = f" Stage {following(last)} comes next." if self.proposal else ""
            return f"The search has not finished: {self._counted()} so far, and stage {last} has ended.{rest}"
        return f"The search has not finished: {self._counted()} so far."

    def summary(self) -> str:
        """The verdict, the scores, any stages' decisions and the chosen parameters as plain text."""
        lines = [self.verdict()]
        if self.comparison:
            lines += ["", self.comparison.table().to_string(float_format="{:.4g}".format)]
        if self.best_model is not None and (remarks := self.best_model.fitted_.remarks()):
            lines += ["", *remarks]
        for stage in self.stages:
            lines += ["", stage.summary()]
        if choice := self._choice():
            lines += ["", *choice]
        return printable("\n".join(lines))

    def _choice(self) -> list[str]:
        """A heading and the chosen parameters, or the best so far if the run has not finished."""
        failed, scored = int((self.trials.status == "failed").sum()), self.trials[self.trials.loss < math.inf]
        if self.best_params:
            verb, params, loss = "Chosen from", self.best_params, self.best_loss
        elif len(scored):
            best = scored.sort_values(["status", "loss"], kind="stable").iloc[0]  # complete, then screened
            verb, params, loss = "Best so far of", best.iloc[: scored.columns.get_loc("loss")].dropna(), best.loss
        else:
            return []
        return [
            f"{verb} {self._counted()}{f' ({failed:,} failed)' if failed else ''} in "
            f"{self.trials.elapsed.max():.1f} s, with validation {self.setup.loss_name} {loss:.4g}:",
            ", ".join(f"{k}={shown(v.item() if hasattr(v, 'dtype') and not v.ndim else v)}" for k, v in params.items()),
        ]

    def _counted(self) -> str:
        return counted(len(self.trials), "trial")

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        """For notebooks. The classes keep MathJax away from dollar signs in users' text."""
        verdict, *choice = (html.escape(printable(text)) for text in (self.verdict(), *self._choice()))
        table = self.comparison.table().to_html(float_format="{:.4g}".format, border=0) if self.comparison else ""
        chosen = "<p>{}<br><code>{}</code></p>".format(*choice) if choice else ""
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{verdict}</p>{printable(table)}{chosen}</div>'
