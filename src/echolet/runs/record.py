"""The trials of a run and its choice, in numbers and in words."""

import functools
import html
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from echolet._support.text import counted, listed, printable, shown
from echolet.evaluation.comparison import Comparison
from echolet.models.protocols import SequencePredictor
from echolet.runs.aims import Aims, checked_directions, checked_limits, limits_in_words, pareto_front, within
from echolet.runs.ending import OPEN, still_improving
from echolet.runs.influence import Influence
from echolet.runs.setup import Setup
from echolet.runs.space import Params, Space, own_name, restored, varied
from echolet.runs.stages import NAMES, Stage, following

_UNSCORED = {"failed": "failed", "waiting": "await a result"}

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
        ending: str = OPEN,
    ) -> None:
        self.setup, self.trials = setup, trials
        self.best_params, self.best_loss, self.best_model = best_params, best_loss, best_model
        self._compare = comparison
        self.stages, self.proposal = list(stages), proposal
        self.ending = ending

    @functools.cached_property
    def comparison(self) -> Comparison | None:
        """The chosen model beside simple baselines: on the test rows, or else on the last fifth of the data.

        None if the run has not finished, or if there are too few rows to set any aside.
        """
        return self._compare()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "comparison": self.comparison, "_compare": None}

    @property
    def _aims(self) -> Aims:
        return self.setup.aims or Aims()

    def contenders(self, limits: Any = None) -> pd.DataFrame:
        """The trials that have a loss and keep the limits, the best first. ``limits`` add to the search's own."""
        trials, own = self.trials[self.trials.loss < math.inf], self._aims.limits
        if self.setup.aims:  # fresh seeds only test a choice
            trials = trials[~(trials.stage.str.startswith(NAMES[-1]) & (self.setup.method == "guided"))]
        trials = trials.iloc[:0] if set(own) - set(trials) else within(trials, own)
        return within(trials, checked_limits(limits)).sort_values("loss", kind="stable")

    def front(self, against: Any = None, limits: Any = None) -> pd.DataFrame:
        """The trials with the best trade-offs: no other is as good in the loss and in every column ``against``.

        ``against`` is a name, a list of them, or a dict that maps each to "min" or "max". Unless given, it is the
        search's own ``front``, or else its size, or else "seconds", which are those of one instance here.
        """
        trials = self.contenders(limits)
        if self.setup.aims is None:  # its trials differ in their instances
            trials = trials.assign(seconds=trials.seconds / trials.instances)
        sizes = [name for name in varied(self.setup.space) if own_name(name) == (self._aims.roles.size or "units")]
        usual = self._aims.front or dict.fromkeys(sizes[:1] or ["seconds"], 1)
        return pareto_front(trials, checked_directions(against) or usual) if len(trials) else trials

    def params_of(self, trial: int) -> Params:
        """The parameters of the trial with this number, such as a row of the front, each with its own type."""
        if trial not in self.trials.index:
            raise ValueError(f"There is no trial {trial!r} among the run's {self._counted()}.")
        (row,) = self.trials.loc[[trial]].iloc[:, : self.trials.columns.get_loc("loss")].to_dict("records")
        params = restored(row, self.setup.space, *(stage.space for stage in self.stages))
        spaces = self.setup.space, self.proposal or {}, *(stage.space | stage.fixed for stage in self.stages)
        if self.setup.aims is None and not any("ridge" in own for own in spaces):
            params.pop("ridge", None)  # the table has the one that the model found, which an ensemble cannot be given
        return {name: value for name, value in params.items() if value is not None or name in self.setup.space}

    def influence(self) -> Influence:
        """A guided run is judged on stage A, its only stage of independent wide draws."""
        method, trials = self.setup.method, self.trials
        if method != "guided":
            adaptive = method == "auto" or bool((trials.stage == "imported").any())
            if adaptive and self.setup.aims:
                return Influence.by_model(trials, self.setup.space)
            return Influence.of(trials, self.setup.space, None, adaptive)
        first = trials.loc[self.stages[0].trials] if self.stages else trials[trials.stage.isin(["A", "imported"])]
        return Influence.of(first, self.setup.space, "A", bool((first.stage == "imported").any()))

    def _objective_verdict(self) -> str:
        counts, limits = self.trials.status.value_counts(), self._aims.limits
        others = [f"{counts[name]:,} {words}" for name, words in _UNSCORED.items() if name in counts]
        trials = self._counted() + (f", of which {listed(others)}" if others else "")
        if self.stages:
            test = self.stages[-1].decisions[-1].sentence
            return f"The guided search chose a loss of {self.best_loss:.4g} in {trials}. {test}"
        kept = f" with {limits_in_words(limits)}" if limits else ""
        if not self.best_params:
            return f"No trial{kept} has a loss yet, among {trials}."
        text = f"The least loss{kept} was {self.best_loss:.4g}, in {trials}."
        if self._aims.front and set(self._aims.front) <= set(self.trials):
            text += f" The front against {listed(list(self._aims.front))} holds {counted(len(self.front()), 'trial')}."
        return f"{text} If the objective is noisy, other seeds will give a higher loss."

    def verdict(self) -> str:
        """Who won, in a sentence or two."""
        return " ".join(filter(None, [self._outcome(), self._improvement(), _AS_TUNED if self._outdated else None]))

    @property
    def still_improving(self) -> bool:
        """Whether it stopped before its progress had ended. The guided method reports on its stages instead."""
        return self._improvement() is not None

    def _improvement(self) -> str | None:
        if not self.best_params or self.setup.method == "guided":
            return None
        ended = self.trials[self.trials.status != "waiting"]
        return still_improving(self.ending, ended, self.contenders().loss, self.setup.space)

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
        if self.setup.aims and len(self.trials) and (self.best_params or self.setup.method != "guided"):
            return self._objective_verdict()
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
        if self.setup.aims and not self.stages:
            with suppress(ValueError):  # there are too few trials
                lines += ["", self.influence().sentence()]
        for stage in self.stages:
            lines += ["", stage.summary()]
        if choice := self._choice():
            lines += ["", *choice]
        return printable("\n".join(lines))

    def _choice(self) -> list[str]:
        """A heading and the chosen parameters, or the best so far if the run has not finished."""
        failed, scored = int((self.trials.status == "failed").sum()), self.contenders()
        if self.best_params:
            verb, params, loss = "Chosen from", self.best_params, self.best_loss
        elif len(scored):
            best = scored.sort_values(["status", "loss"], kind="stable").iloc[0]  # complete, then screened
            verb, params, loss = "Best so far of", best.iloc[: scored.columns.get_loc("loss")].dropna(), best.loss
        else:
            return []
        kind = "loss" if self.setup.aims else f"validation {self.setup.loss_name}"
        return [
            f"{verb} {self._counted()}{f' ({failed:,} failed)' if failed else ''} in "
            f"{self.trials.elapsed.max():.1f} s, with {kind} {loss:.4g}:",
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
