"""Soft sensors beside the best published models: python benchmarks/sensors.py [errors] [small] [times] --data DIR

DIR holds a CSV file for each of the RECORDS, with the output as ``y`` and its drivers in the other columns. The time is
the first column, except in the battery's file, where ``record`` names each drive cycle.
"""

import argparse
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

from common import best_seconds, print_machine, print_table

# isort: split
import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.ensemble import HistGradientBoostingRegressor

import echolet as el

SPANS = (3, 10, 30, 100, 300, 1000)  # of the moving means that boosting sees
TESTED_CYCLES = 4  # the battery's last
SMALL = 200  # units
TIMED_ROWS = 10_000


class Record(NamedTuple):
    """The best published model has either a Nash-Sutcliffe efficiency or an RMSE."""

    title: str
    test_from: str | None
    nse: float | None = None
    rmse: float | None = None


RECORDS = {
    "well_germany": Record("Well, Germany", "2017", nse=0.799),
    "well_netherlands": Record("Well, Netherlands", "2016", nse=0.885),
    "mentue": Record("River temperature, Mentue", "2010", rmse=0.783),
    "narraguagus": Record("River flow, Narraguagus", "1995-10-01", nse=0.81),
    "battery": Record("Battery charge", None, rmse=1.57),
}


class Split(NamedTuple):
    """Lists of records. A test's drivers include those of the years before it, in which its ``y`` is blank."""

    X: list
    y: list
    test_X: list
    test_y: list

    def measured(self, estimates):
        return np.concatenate([np.asarray(own)[y.notna()] for own, y in zip(estimates, self.test_y, strict=True)])

    def rmse(self, estimates):
        return np.sqrt(np.mean((self.measured(estimates) - self.measured(self.test_y)) ** 2))

    def cover(self, model):
        lower, upper = map(self.measured, model.predict_interval(self.test_X, level=0.9))
        truth = self.measured(self.test_y)
        return np.mean((lower <= truth) & (truth <= upper))

    def best_published(self, record):
        return record.rmse or self.measured(self.test_y).std() * np.sqrt(1 - record.nse)


def read(folder, name):
    (path,) = Path(folder).glob(f"{name}.csv*")
    if (test_from := RECORDS[name].test_from) is None:
        cycles = [rows.reset_index(drop=True) for _, rows in pd.read_csv(path).groupby("record", sort=False)]
        X, y = [rows.drop(columns=["record", "y"]) for rows in cycles], [rows.y for rows in cycles]
        return Split(X[:-TESTED_CYCLES], y[:-TESTED_CYCLES], X[-TESTED_CYCLES:], y[-TESTED_CYCLES:])
    table = pd.read_csv(path, index_col=0, parse_dates=True)
    X, later = table.drop(columns="y"), table.index >= test_from
    return Split([X[~later]], [table.y[~later]], [X], [table.y.where(later)])


def with_means(X):
    features = pd.concat([X, *(X.ewm(alpha=1 / span).mean().add_suffix(f"_{span}") for span in SPANS)], axis=1)
    return features.assign(day=X.index.day_of_year) if isinstance(X.index, pd.DatetimeIndex) else features


def boosting(split):
    """Default trees on the drivers, their moving means and the day of the year."""
    features, y = pd.concat(map(with_means, split.X)), np.concatenate(split.y)
    trees = HistGradientBoostingRegressor(random_state=0).fit(features[~np.isnan(y)], y[~np.isnan(y)])
    return [trees.predict(with_means(X)) for X in split.test_X]


def errors(folder):
    """Each RMSE is over the best published one."""
    ratios, covers = [], []
    for name, record in RECORDS.items():
        split = read(folder, name)
        tuned = el.tune(el.ESNRegressor(), split.X, split.y, progress=False).best_model
        estimates = {
            "Echolet": el.ESNRegressor().fit(split.X, split.y).predict(split.test_X),
            "Tuned Echolet": tuned.predict(split.test_X),
            "Boosting": boosting(split),
        }
        ratios.append({method: split.rmse(own) / split.best_published(record) for method, own in estimates.items()})
        covers.append(split.cover(tuned))
        cells = {method: f"{ratio:.2f}" for method, ratio in ratios[-1].items()}
        yield {"Record": record.title, **cells, "90% cover, tuned": f"{covers[-1]:.0%}"}
    means = np.exp(np.log(pd.DataFrame(ratios)).mean())
    yield {"Record": "Mean", **means.map("{:.2f}".format), "90% cover, tuned": f"{np.mean(covers):.0%}"}


def small(folder):
    """The battery's estimator with no search, as it comes and bounded for a microcontroller."""
    split = read(folder, "battery")
    for most in None, SMALL:
        model = el.ESNRegressor(max_units=most).fit(split.X, split.y)
        with tempfile.TemporaryDirectory() as place:
            model.export(source := Path(place) / "charge.c")
            size = source.stat().st_size
        yield {
            "max_units": most,
            "Units": len(model.reservoir_.bias_),
            "Error": f"{split.rmse(model.predict(split.test_X)) / split.best_published(RECORDS['battery']):.2f}",
            "C source, kB": round(size / 1000),
        }


def times():
    """On made-up daily rows, in which two of six drivers matter."""
    random, days = np.random.default_rng(0), pd.date_range("1990", periods=TIMED_ROWS)
    X = pd.DataFrame(lfilter([0.5], [1, -0.7], random.normal(size=(TIMED_ROWS, 6)), axis=0), days).add_prefix("x")
    y = np.tanh(lfilter([0.1], [1, -0.98], X.x0.clip(0) - 0.28)) + 0.2 * X.x1 + 0.1 * random.normal(size=TIMED_ROWS)
    works = {
        "boosting": lambda: HistGradientBoostingRegressor(random_state=0).fit(X, y),
        "fit": lambda: el.ESNRegressor().fit(X, y),
        "tune": lambda: el.tune(el.ESNRegressor(), X, y, progress=False),
    }
    seconds = best_seconds(works)
    yield {
        "Fit, s": seconds["fit"],
        "Fit over boosting": seconds["fit"] / seconds["boosting"],
        "Tune over fit": seconds["tune"] / seconds["fit"],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["errors", "small", "times"])
    parser.add_argument("--data")
    arguments = parser.parse_args()
    if {"errors", "small"} & set(arguments.parts) and not arguments.data:
        parser.error("errors and small need --data")
    warnings.simplefilter("ignore")
    print_machine()
    if "errors" in arguments.parts:
        print_table(errors(arguments.data))
    if "small" in arguments.parts:
        print_table(small(arguments.data))
    if "times" in arguments.parts:
        print_table(times())
