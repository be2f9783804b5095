"""Any trial of a finished run, put to the test that its chosen one had."""

from echolet.evaluation.comparison import compare
from echolet.models.protocols import Forecaster
from echolet.search.result import SearchResult
from echolet.validation.losses import Loss


def can_retest(result: SearchResult) -> bool:
    """Of all models, only a forecaster keeps its data."""
    return isinstance(getattr(result.best_model, "fitted_", None), Forecaster) and result.comparison is not None


def retested(result: SearchResult, trial: int) -> SearchResult:
    """The run as if it had chosen this trial, whose model is fitted on the rows before the test and scored by MAE."""
    if not (can_retest(result) and (test := result.comparison)):
        raise ValueError("Only the trials of a forecaster's finished run can be tested without their data.")
    model = result.model_of(trial)
    comparison = compare([model], result.best_model.fitted_.data, test.train_rows, Loss("mae"), test.kind, workers=1)
    loss = float(result.trials.loss[trial])
    return SearchResult(result.setup, result.trials, result.params_of(trial), loss, model, lambda: comparison)
