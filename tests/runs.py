"""Results to make reports of, for the tests and the benchmark."""

import dataclasses
import math
from xml.etree import ElementTree

import numpy as np
import pandas as pd

import echolet as el
from echolet.search import LogUniform, SearchResult, Uniform

# Markup, quotes, a template, a backslash, a formula and a terminal command in one column name.
AWKWARD = "=1+1 </script><b id=\"leak\">x</b> <!-- a.b[0] {{ 7*7 }} $x$ 'q' \x1b[31m\\"


def wave(steps=240, name="sales"):
    t = np.arange(steps)
    values = 100 + 10 * np.sin(2 * np.pi * t / 12) + np.random.default_rng(0).normal(0, 1, steps)
    return pd.Series(values, pd.date_range("2000-01-01", periods=steps, freq="h"), name=name)


def quick(series=None, horizon=6, **options):
    model = el.ESNForecaster(el.Reservoir(12), horizon=horizon)
    options = {"method": "random", "trials": 24, "instances": 1, "test": 0.2, "workers": 1} | options
    options.setdefault("space", {"leak_rate": LogUniform(0.01, 1), "spectral_radius": LogUniform(0.1, 2)})
    return el.tune(model, wave() if series is None else series, **options)


def texts(chart):
    """All that is written on a chart, once it is drawn."""
    from echolet.report import chart_html

    return [node.text for node in ElementTree.fromstring(chart_html(chart)).iter("text")]


def with_trials(result, trials, space=None, finished=False):
    """The same run with another table of trials."""
    setup = dataclasses.replace(result.setup, space=space or result.setup.space)
    if not finished:
        return SearchResult(setup, trials, {}, math.nan, None, lambda: None)
    best = trials.loc[trials.loss.idxmin()]
    params = {name: best[name] for name in setup.space}
    return SearchResult(setup, trials, params, best.loss, result.best_model, lambda: result.comparison)


def crowded(result, count=5000):
    """The same model after ``count`` made-up trials of eight parameters."""
    rng = np.random.default_rng(0)
    logs = ["spectral_radius", "leak_rate", "input_scaling", "bias_scaling", "ridge", "entry_deviation"]
    space = dict.fromkeys(logs, LogUniform(1e-3, 1)) | dict.fromkeys(["connectivity", "washout"], Uniform(0, 1))
    table = pd.DataFrame({name: [each.quantile(q) for q in rng.random(count)] for name, each in space.items()})
    loss = 0.01 + (np.log10(table.leak_rate) + 1) ** 2 / 10 + table.connectivity / 10 + rng.random(count) / 20
    measures = {"loss_error": np.nan, "instances": 1, "status": "complete", "stage": "random", "seconds": 0.1}
    table = table.assign(loss=loss, r2=1 - loss, **measures, error=None, elapsed=np.arange(1, count + 1) / 10)
    return with_trials(result, table.rename_axis("trial"), space, finished=True)


def unusual(result):
    """By name, runs at the edges of what a page must cope with."""
    trials, some = result.trials, np.arange(len(result.trials)) % 3 == 1
    failed = trials.assign(loss=np.inf, r2=-np.inf, status="failed", error=f"ValueError: {AWKWARD}")
    return {
        "no trials": with_trials(result, trials.iloc[:0, trials.columns.get_loc("loss") :]),
        "one trial": with_trials(result, trials.iloc[:1], finished=True),
        "all failed": with_trials(result, failed),
        "equal losses": with_trials(result, trials.assign(loss=0.25, r2=0.5), finished=True),
        "infinite losses": with_trials(result, pd.concat([trials[~some], failed[some]]).sort_index(), finished=True),
        "unfinished": with_trials(result, trials.iloc[:10]),
    }
