"""Tuning a model or any objective: spaces, folds, methods and results."""

from echolet.evaluation.backtest import backtest
from echolet.evaluation.backtest_result import Backtest
from echolet.evaluation.comparison import Comparison, Scores
from echolet.runs.distributions import Choice, Integer, LogNormal, LogUniform, Normal, Uniform
from echolet.runs.setup import Setup
from echolet.runs.stages import Decision, Stage
from echolet.search.contest import compare
from echolet.search.contest_result import Contest
from echolet.search.entry import tune
from echolet.search.folder import load_run
from echolet.search.many import tune_many
from echolet.search.many_result import ManyResult
from echolet.search.objectives.entry import minimize
from echolet.search.objectives.study import Asked, Study
from echolet.search.reservoirpy_files import read_reservoirpy
from echolet.search.result import SearchResult
from echolet.search.run import AllFailedError
from echolet.search.space_files import read_space
from echolet.validation.folds import CircularFolds, RollingFolds, StratifiedFolds

__all__ = [
    "AllFailedError", "Asked", "Backtest", "Choice", "CircularFolds", "Comparison", "Contest", "Decision", "Integer",
    "LogNormal", "LogUniform", "ManyResult", "Normal", "RollingFolds", "Scores", "SearchResult", "Setup", "Stage",
    "StratifiedFolds", "Study", "Uniform", "backtest", "compare", "load_run", "minimize", "read_reservoirpy",
    "read_space", "tune", "tune_many",
]  # fmt: skip
