"""The forecasts that a run has issued, each in a file of its own, and their scores."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from echolet._support.files import write_bytes
from echolet._support.run_files import ISSUED_FOLDER
from echolet.evaluation.comparison import NETWORK, Comparison
from echolet.evaluation.scorecard import Scorecard
from echolet.evaluation.trial import MOST_VALUES

_KEYS = ["series", "time", "step"]
_LABELS = ["series", "origin", "time", "step", "lower", "upper"]


class Record:
    def __init__(self, run: Path) -> None:
        self._folder = run / ISSUED_FOLDER

    def __len__(self) -> int:
        return len(self._files())

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob(f"{'[0-9]' * 6}.parquet"))

    def add(self, forecasts: pd.DataFrame) -> None:
        """Unless they are the last ones again."""
        files, content = self._files(), forecasts.to_parquet(index=False)
        if not files or files[-1].read_bytes() != content:
            self._folder.mkdir(exist_ok=True)
            write_bytes(self._folder / f"{int(files[-1].stem) + 1 if files else 1:06}.parquet", content)

    def latest(self) -> pd.DataFrame:
        """As many of them as can be scored at once, oldest first."""
        tables, rows = list[pd.DataFrame](), 0
        for table in self._newest_first():
            if tables and (rows := rows + len(table)) > MOST_VALUES:
                break
            tables.append(table)
        if not tables:
            raise ValueError("This run has issued no forecast yet. Update it first.")
        return pd.concat(tables[::-1], ignore_index=True)

    def _newest_first(self) -> Iterator[pd.DataFrame]:
        for file in reversed(self._files()):
            try:
                yield pd.read_parquet(file)
            except pa.ArrowException as error:
                raise ValueError(f"{file} is damaged: {error}. Delete it to score the other forecasts.") from None


def scorecard(issued: pd.DataFrame, observed: pd.DataFrame, of_means: bool = False) -> Scorecard:
    """A forecast that was issued again from the same origin counts as it last stood."""
    issued = issued.drop_duplicates(_KEYS, keep="last").rename(columns={"forecast": NETWORK})
    actual = observed[["series", "time", "actual"]].drop_duplicates(["series", "time"])
    table = issued.merge(actual, "left", on=["series", "time"])
    if table.actual.isna().all():
        raise ValueError("No actual value has arrived yet for any forecast that was issued.")
    # Errors are scaled by the changes before the first forecast, or by all that a later series has.
    earlier = observed.time < issued.time.min()
    changes = observed.change.where(earlier | ~observed.series.isin(observed.series[earlier & observed.change.notna()]))
    sizes = pd.DataFrame({"scale": changes.abs(), "root_scale": changes**2}).groupby(observed.series).mean()
    sizes = (sizes ** [1, 0.5]).where(sizes > 0)
    rows = table[[*_LABELS, "actual"]].join(sizes, on="series")
    return Scorecard(rows, table[issued.columns.difference(_LABELS, sort=False)], of_means)


def promised(card: Scorecard, observed: pd.DataFrame, tests: Mapping[str, tuple[Comparison, int]]) -> pd.DataFrame:
    """At each row, the mean absolute error and the coverage that its series' test had. It is one channel of that."""
    found = pd.DataFrame(np.nan, card.rows.index, ["promised_mae", "promised_coverage"])
    earlier = dict(list(observed[observed.time < card.rows.time.min()].groupby("series").actual))
    for name, places in card.rows.groupby("series").indices.items():
        if name in tests:
            (test, channel), rows = tests[name], card.rows.iloc[places]
            by_step = pd.DataFrame(np.abs(test.predicted - test.truth)[..., channel]).mean()
            scale = rows.scale.to_numpy() if test.unit == "steps" else 1.0  # a panel's test is in scaled errors
            if test.season and name in earlier:  # its fit had fewer rows, and may have found another season
                scale = earlier[name].diff(test.season).abs().mean()
            found.iloc[places, 0] = by_step.reindex(rows.step - 1).to_numpy() * scale
            found.iloc[places, 1] = np.nan if test.coverage is None else test.coverage
    return found.where(card.rows.actual.notna(), axis=0)
