"""What a search returns."""

from pathlib import Path
from typing import Any

from sklearn.base import clone

from echolet._support.files import PathLike
from echolet.runs.record import RunRecord
from echolet.search.export import to_optuna
from echolet.search.problem import configured


class SearchResult(RunRecord):
    """Returned by ``tune``, ``minimize``, ``Study.result`` and ``load_run``.

    Attributes
    ----------
    best_model
        The chosen model, refitted on all the data given. None for an objective, or if the run has not finished.
    best_params : dict
        The chosen value of each searched parameter. Empty if the run has not finished.
    best_loss : float
        Their validation loss, averaged over folds and instances. NaN if the run has not finished.
    trials : DataFrame
        A row a trial: each parameter, ``loss``, ``r2``, ``loss_error`` (the standard error over instances),
        ``instances``, ``status``, ``stage``, ``seconds`` of work, ``error`` if it failed, and ``elapsed`` at its end.
    setup : Setup
        What the run was asked to do.
    stages : list of Stage
        The stages of the guided method that have ended, each with its space, trials and decisions.
    proposal : dict or None
        The space of the next stage of an unfinished guided run. ``tune`` takes it back, changed, as ``proposal``.
    ending : {"converged", "unrefined", "open"}
        Whether the automatic method of ``tune`` saw its progress end, was cut off at its start by a budget, or neither.
    series
        Its id, if it is the search for one of many series.
    """

    def model_of(self, trial: int) -> Any:
        """An unfitted model with the parameters of this trial, such as a row of the front."""
        if self.best_model is None:
            raise ValueError("Only a finished run of tune has a model. Take the trial's parameters from params_of.")
        params = self.params_of(trial)
        if added := [name for name, value in self.best_params.items() if name not in params and value is not None]:
            raise ValueError(f"Trial {trial} ran before {added[0]} was added. Build its model from params_of.")
        return clone(configured(self.best_model, params))

    def to_optuna(self) -> Any:
        """The trials as an Optuna study, for Optuna's plots. It needs the ``optuna`` extra."""
        return to_optuna(self.trials, self.setup)

    def report(self, path: PathLike = "report.html", *, series: Any = ()) -> Path:
        """Write one HTML page that needs no network, and return its path. ``series`` are a panel's ids to draw."""
        from echolet.report import write_report

        return write_report(self, path, series=series)
