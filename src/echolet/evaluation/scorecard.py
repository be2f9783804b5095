"""Forecasts beside what followed them, in long form, and their scores by any grouping."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from echolet._support.checks import check_choice
from echolet.validation.noise import BLOCKS, jackknife_noise

KEYS = ("series", "step", "origin", "total")  # that scores can be grouped by
MEASURES = ["mae", "rmse", "mase", "smape", "rmsse", "wape", "bias", "coverage"]
BETTER, WORSE, UNCLEAR = "better", "worse", "within noise"


@dataclass(frozen=True)
class Scorecard:
    """``rows`` has the columns series, origin, time, step and actual, and then:

    - lower and upper, the bounds of the first contender;
    - scale and root_scale, the mean size and the root mean square of the series' seasonal changes.
    """

    rows: pd.DataFrame
    forecasts: pd.DataFrame  # a column for each contender, with the same rows
    of_means: bool = False  # squared errors then rank the contenders
    apart: bool = False  # the errors are found for each series, and then averaged

    @classmethod
    def joined(cls, cards: Sequence["Scorecard"]) -> "Scorecard":
        """Of separate series, with the contenders that all have."""
        rows = pd.concat([card.rows for card in cards], ignore_index=True)
        forecasts = pd.concat([card.forecasts for card in cards], join="inner", ignore_index=True)
        return cls(rows, forecasts, any(card.of_means for card in cards), apart=True)

    def scores(self, by: str | Sequence[str] = ()) -> pd.DataFrame:
        """A row for each group and contender. By "total", it is the sum of the series that is scored."""
        keys = [check_choice("by", key, KEYS) for key in ([by] if isinstance(by, str) else by)]
        if "total" in keys:
            return self._total().scores([key for key in keys if key not in ("total", "series")])
        known = self.rows.actual.notna()
        groups = [self.rows[key][known] for key in keys] or [pd.Series(0, known.index[known])]
        each = {name: self._scores(name, known, groups) for name in self.forecasts}
        if not keys:
            return pd.concat(each).droplevel(1).rename_axis(None)
        table = pd.concat(each, names=["model"]).reorder_levels([*keys, "model"])
        return table.iloc[np.argsort(table.groupby(keys).ngroup().to_numpy(), kind="stable")]

    def _scores(self, name: str, known: pd.Series, groups: list[pd.Series]) -> pd.DataFrame:
        rows, errors = self.rows[known], self._errors(name)[known]
        sizes = rows.actual.abs() + self.forecasts[name][known].abs()
        terms = pd.DataFrame(
            {
                "mae": errors.abs(),
                "rmse": errors**2,
                "mase": errors.abs() / rows.scale,
                "smape": (200 * errors.abs() / sizes).mask(errors == 0, 0.0),
                "rmsse": (errors / rows.root_scale) ** 2,
                "coverage": rows.actual.between(rows.lower, rows.upper).astype(float).mask(rows.lower.isna()),
            }
        )
        if name != self.forecasts.columns[0]:
            terms["coverage"] = np.nan
        by_series = terms.groupby([*groups, rows.series.rename(None)]).mean()
        pooled = terms.groupby(groups).mean()
        for table in by_series, pooled:
            table[["rmse", "rmsse"]] **= 0.5
        averaged = by_series.groupby(level=list(range(len(groups)))).mean()
        scores = averaged if self.apart else pooled.assign(rmsse=averaged.rmsse)
        totals = pd.DataFrame({"wape": errors.abs(), "bias": errors, "actual": rows.actual.abs()}).groupby(groups).sum()
        shares = totals[["wape", "bias"]].div(totals.actual.where(totals.actual > 0), axis=0)
        return scores.assign(**shares, coverage=pooled.coverage)[MEASURES]

    def _errors(self, name: str) -> pd.Series:
        """A forecast that is no number is infinitely wrong."""
        return (self.forecasts[name].fillna(np.inf) - self.rows.actual).where(self.rows.actual.notna())

    def _total(self) -> "Scorecard":
        """Of the series whose values are known. Its scaled errors and its coverage are not.

        An origin that only a series with an earlier end has is left out, since that series is not the total.
        """
        series, origins = self.rows.series, self.rows.origin
        running = series.isin(series[origins == origins.max()])
        known, keys = self.rows.actual.notna() & origins.isin(origins[running]), ["origin", "time", "step"]
        groups = [self.rows[key][known] for key in keys]
        rows = self.rows.actual[known].groupby(groups).sum().reset_index()
        rows = rows.assign(series="total", **dict.fromkeys(["lower", "upper", "scale", "root_scale"], np.nan))
        forecasts = self.forecasts[known].fillna(np.inf).groupby(groups).sum().reset_index(drop=True)
        return dataclasses.replace(self, rows=rows, forecasts=forecasts)

    def differences(self) -> pd.DataFrame:
        """For each rival, the ``change`` of the first contender's error, its ``noise`` and a ``verdict``.

        Errors are scaled, so that every series counts alike. Those of one time are alike, and so are those of one
        series. The noise is measured across both, and the larger counts.
        """
        losses = pd.DataFrame({name: self._losses(name) for name in self.forecasts})
        known = losses.iloc[:, 0].notna()
        losses, rows = losses[known], self.rows[known]
        places = rows.time.rank(method="dense") - 1
        blocks = places // max(rows.step.max(), np.ceil((places.max() + 1) / BLOCKS))
        groupings = [each for each in (blocks, rows.series) if each.nunique() > 1]
        found = {}
        for rival in losses.columns[1:]:
            pair = losses[[losses.columns[0], rival]]
            change = float(self._changes(pair.sum().to_frame().T).iloc[0])
            left_out = (pair.sum() - pair.groupby(each).sum() for each in groupings)
            noise = max((jackknife_noise(self._changes(sums).to_numpy()) for sums in left_out), default=np.inf)
            found[rival] = change, noise, UNCLEAR if abs(change) <= noise else BETTER if change < 0 else WORSE
        return pd.DataFrame.from_dict(found, "index", columns=["change", "noise", "verdict"])

    def _losses(self, name: str) -> pd.Series:
        scale = self.rows.root_scale if self.of_means else self.rows.scale
        return (self._errors(name).abs() / (scale if scale.notna().any() else 1.0)) ** (2 if self.of_means else 1)

    def _changes(self, sums: pd.DataFrame) -> pd.Series:
        ours, theirs = sums.iloc[:, 0], sums.iloc[:, 1]
        return (ours / theirs).mask(ours == theirs, 1.0) ** (0.5 if self.of_means else 1) - 1


def difference_in_words(rival: str, difference: pd.Series) -> str:
    """Such as "8.1% below that of theta, which is more than the noise of 3.0%"."""
    side = "below" if difference.change < 0 else "above"
    noise = f"{'within' if difference.verdict == UNCLEAR else 'more than'} the noise of {difference.noise:.1%}"
    doubt = (
        f"which is {noise}"
        if np.isfinite(difference.noise)
        else "but the forecasts are too few to tell that from noise"
    )
    return f"{abs(difference.change):.1%} {side} that of {rival}, {doubt}"
