"""Where names of format 1's release live now. Its manual names two of them, and its pickles name the rest."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Each old module, with the new module that holds its names, and the names that changed.
_MOVED: dict[str, tuple[str, dict[str, str]]] = {
    "_arrays": ("_support.arrays", {}),
    "models.classifier": ("models.sequences.classifier", {}),
    "models.engine": ("engine.sums", {}),
    "models.forecasting.anchor": ("models.forecaster.base_forecast", {"Anchor": "BaseForecast"}),
    "models.forecasting.blending": ("models.forecaster.blend", {}),
    "models.forecasting.direct": ("models.forecaster.direct", {"Design": "FeatureMap"}),
    "models.forecasting.fitting": ("models.forecaster.fitted", {"Fitted": "ForecasterFit"}),
    "models.forecasting.intervals": ("models.forecaster.intervals", {"Calibration": "IntervalCalibration"}),
    "models.forecasting.recursive": ("models.forecaster.recursive", {"Recipe": "Embedding"}),
    "models.forecasting.settings": ("models.forecaster.settings", {}),
    "models.forecasting.transforms": ("models.forecaster.transforms", {}),
    "models.member": ("engine.ensemble", {}),
    "models.pooled.calibration": ("engine.pooled.calibration", {"Calibration": "ClassCalibration"}),
    "models.pooled.fitting": ("readouts.sklearn", {"Foreign": "SklearnReadout"}),
    "models.pooled.model": ("models.sequences.fitted", {"Fitted": "SequenceFit"}),
    "models.pooled.pooling": ("engine.pooled.encoder", {}),
    "models.pooled.scales": ("engine.pooled.scales", {}),
    "models.pooled.stream": ("models.sequences.stream", {}),
    "models.regression.borrowed": ("readouts.sklearn", {"Borrowed": "SklearnReadout"}),
    "models.regression.fitted": ("models.regressor.fitted", {"Fitted": "RegressorFit"}),
    "models.regression.memory": ("models.regressor.statistics", {"Memory": "SufficientStatistics"}),
    "models.regression.rules": ("models.regressor.rules", {}),
    "models.regression.running": ("models.regressor.position", {}),
    "models.regression.streaming": ("models.regressor.stream", {"Progress": "StreamState"}),
    "models.scaling": ("engine.scaling", {}),
    "models.sequence_regressor": ("models.sequences.regressor", {}),
    "models.task": ("engine.task", {}),
    "report.reproduce_search": ("papers.search", {}),
    "search.backtesting": ("evaluation.backtest", {}),
    "search.comparison": ("evaluation.comparison", {}),
}


class OldModuleFinder(MetaPathFinder, Loader):
    """Last on ``sys.meta_path``, it is asked only for modules that do not exist."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        known = name.startswith("echolet.") and any(f"echolet.{old}.".startswith(f"{name}.") for old in _MOVED)
        return ModuleSpec(name, self, is_package=True) if known else None

    def exec_module(self, module: ModuleType) -> None:
        if (old := module.__name__.removeprefix("echolet.")) not in _MOVED:  # a package of such modules
            return
        path, renamed = _MOVED[old]
        home = importlib.import_module(f"echolet.{path}")
        if renamed:
            vars(module).update(vars(home) | vars(module) | {name: vars(home)[new] for name, new in renamed.items()})
        else:  # the module itself, so that a name that is set takes effect
            sys.modules[module.__name__] = home
