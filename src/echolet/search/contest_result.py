"""What ``compare`` returns."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.text import listed, printable
from echolet.evaluation.pairs import paired_differences
from echolet.search.result import SearchResult

if TYPE_CHECKING:
    from echolet.charts.chart import Chart


class Contest:
    """Returned by ``compare``.

    Attributes
    ----------
    searches : dict
        Each model's ``SearchResult``, with its choice, its trials and its baselines.
    losses : DataFrame
        The test loss of each model's choice, with a row for each fresh seed and a column for each model.
    differences : DataFrame
        A row for each ``model`` and earlier ``rival``: the mean ``difference`` of their losses, below 0 if the model's
        is lower; its ``lower`` and ``upper`` bounds; the seeds on which the model ``wins``; and which is ``better``,
        if the interval says so. The intervals hold together at the ``level``. They cover the luck of the seeds and of
        the test rows, but not that of the searches or of the training rows.
    level : float
    """

    def __init__(
        self, searches: Mapping[str, SearchResult], seeds: Sequence[int], losses: Mapping[str, Array], level: float
    ) -> None:
        self.searches, self.level = dict(searches), level
        self.losses = pd.DataFrame({name: own[:, 0] for name, own in losses.items()}, pd.Index(seeds, name="seed"))
        self.differences = paired_differences(losses, level)
        self._loss_name = next(iter(searches.values())).setup.loss_name

    def table(self) -> pd.DataFrame:
        """A row for each model, best first: its mean test loss, the deviation over the seeds, and its search."""
        with np.errstate(invalid="ignore"):
            scores = pd.DataFrame({"loss": self.losses.mean(), "deviation": self.losses.std()})
        return scores.assign(
            diverged=np.isinf(self.losses).sum(),
            validation=[search.best_loss for search in self.searches.values()],
            trials=[len(search.trials) for search in self.searches.values()],
            still_improving=[search.still_improving for search in self.searches.values()],
        ).sort_values("loss", kind="stable")

    def verdict(self) -> str:
        """Who won, and how far that can be trusted."""
        table = self.table()
        best, *others = table.index
        beaten = {name for pair in self.differences.index[self.differences.better == best] for name in pair} - {best}
        text = (
            f"{best} had the lowest mean {self._loss_name} on {len(self.losses)} fresh seeds, {table.loss[best]:.4g}."
        )
        if beaten:
            text += f" It is better than {listed([name for name in others if name in beaten])}."
        if close := [name for name in others if name not in beaten and not table.diverged[name]]:
            text += f" This test cannot tell it from {listed(close)}."
        for name, count in table.diverged[table.diverged > 0].items():
            text += f" {name} diverged or failed on {count} of the seeds, so it has no interval."
        if early := list(table.index[table.still_improving]):
            text += f" The search was still improving for {listed(early)}, so more trials may change the order."
        return text

    def summary(self) -> str:
        """The verdict, both tables and what the intervals cover, as plain text."""
        tables = self.table(), self.differences.fillna({"better": "unclear"})
        parts = [self.verdict(), *(each.to_string(float_format="{:.4g}".format) for each in tables), self._coverage()]
        return printable("\n\n".join(parts))

    def plot(self) -> "Chart":
        """A Matplotlib figure of each seed's loss, and of the differences with their intervals."""
        from echolet.charts.contests import draw_contest

        return draw_contest(self.losses, self.differences, self._loss_name, self.verdict(), self._coverage())

    def _coverage(self) -> str:
        if np.isinf(self.differences.upper).any():
            return "The test is too short to tell a difference from noise."
        together = ", for all pairs together (Bonferroni)" if len(self.differences) > 1 else ""
        return (
            f"Intervals are at {100 * self.level:g}%{together}. They cover the luck of the seeds and of the test rows, "
            "but not that of the searches or of the training rows."
        )

    def __repr__(self) -> str:
        return self.summary()
