"""A forecaster in daily use: python benchmarks/daily.py [cost] [history] [signal]"""

import argparse
import time
import warnings

from common import print_machine, print_table

# isort: split
import numpy as np
import pandas as pd
from scipy.signal import lfilter

import echolet as el
from echolet.daily.monitor import signal as refit_signal
from echolet.models.running import Errors

FITTED, CALM = 400, 60  # days


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cost(series, days=200):
    """A day's update and forecast of a shared model, over its fit."""
    rates = 50 * (1 + 0.3 * np.sin(np.arange(days + 1) * 2 * np.pi / 7))
    values, dates = np.random.default_rng(0).poisson(rates, (series, days + 1)), pd.date_range("2024", periods=days + 1)
    table = pd.DataFrame({"unique_id": np.repeat(np.arange(series), days + 1), "ds": np.tile(dates, series)})
    table, today = table.assign(y=values.ravel()), table.ds == dates[-1]
    model = el.ESNPanelForecaster(horizon=7).fit(table[table.unique_id < 5])  # compiles
    fit = seconds(lambda: model.fit(table[~today]))
    update, forecast = seconds(lambda: model.update(table[today])), seconds(model.forecast)
    yield {"Series": series, "Update over fit": update / fit, "With the forecast": (update + forecast) / fit}


def history():
    """One hourly series with a season of a day. Times are over those after 5,000 rows."""
    hours = pd.date_range("2000", periods=200_005, freq="h")
    y = pd.Series(np.sin(hours.hour * np.pi / 12) + np.random.default_rng(0).normal(size=len(hours)), hours)
    model, first = el.ESNForecaster(horizon=24, period=24).fit(y[:2000]), None
    for rows in 5000, 20_000, 200_000:
        model.update(y[:rows])
        days = [
            (seconds(lambda row=row: model.update(y[row : row + 1])), seconds(model.forecast))
            for row in range(rows, rows + 5)
        ]
        times = np.min(days, axis=0)
        first = times if first is None else first
        yield {"Rows": rows, "Update": times[0] / first[0], "Forecast": times[1] / first[1]}


def alarms(noise, horizon):
    """Whether a refit was due on any day since the fit, for each of those days."""
    days = pd.date_range("2022", periods=len(noise))
    y = pd.Series(100 + 10 * np.sin(days.day_of_week) + lfilter([1], [1, -0.5], noise), days)
    model = el.ESNForecaster(horizon=horizon, members=1).fit(y[:FITTED]).update(y[FITTED:])
    ((usual, since),) = model.fitted_.errors().values()
    return np.array([refit_signal({"y": Errors(usual, since[: day + 1])}, False).due for day in range(len(since))])


def signal(runs):
    """Daily series whose noise doubles after 60 calm days."""
    draws = {"normal": lambda random, days: random.normal(size=days), "Student's t, 5": lambda r, n: r.standard_t(5, n)}
    for name, draw in draws.items():
        sizes = np.repeat([1, 2], [FITTED + CALM, 56])
        due = np.array([alarms(sizes * draw(np.random.default_rng(seed), len(sizes)), 14) for seed in range(runs)])
        found = {f"Within {days} days": f"{due[:, CALM : CALM + days].any(axis=1).mean():.0%}" for days in (14, 28, 56)}
        yield {"Noise": name, "False alarm in 60 days": f"{due[:, :CALM].any(axis=1).mean():.1%}", **found}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["cost", "history", "signal"])
    parser.add_argument("--series", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print_machine()
    tables = {"cost": lambda: cost(arguments.series), "history": history, "signal": lambda: signal(arguments.runs)}
    for part in arguments.parts:
        print_table(tables[part]())
