"""Tuning a model: spaces, folds, methods and results."""

from echolet.search.backtesting import Backtest, backtest
from echolet.search.distributions import Choice, Integer, LogNormal, LogUniform, Normal, Uniform
from echolet.search.folder import load_run
from echolet.search.many import tune_many
from echolet.search.many_result import ManyResult
from echolet.search.reservoirpy_files import read_reservoirpy
from echolet.search.result import SearchResult
from echolet.search.space_files import read_space
from echolet.search.tuning import tune
from echolet.validation.folds import CircularFolds, RollingFolds, StratifiedFolds

__all__ = [
    "Backtest",
    "Choice",
    "CircularFolds",
    "Integer",
    "LogNormal",
    "LogUniform",
    "ManyResult",
    "Normal",
    "RollingFolds",
    "SearchResult",
    "StratifiedFolds",
    "Uniform",
    "backtest",
    "load_run",
    "read_reservoirpy",
    "read_space",
    "tune",
    "tune_many",
]
