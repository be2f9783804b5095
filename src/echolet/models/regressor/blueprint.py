"""What a regressor's ensemble is to be, and scoring that in a search."""

import dataclasses
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet._support.checks import check_integer
from echolet._support.estimator import parameter_names
from echolet.data.dataset import Dataset
from echolet.engine.generations import Recipe
from echolet.engine.plan import Candidate, Plan, Ridge, Score
from echolet.engine.sensing import RECIPE, Size
from echolet.engine.task import washout_for
from echolet.models.regressor.lineages import Lineages, Material, trainable
from echolet.reservoirs import Reservoir
from echolet.reservoirs.lanes import Gains, Network, Wiring
from echolet.reservoirs.parameters import resolve
from echolet.validation.losses import Loss

RANGES = {"leak_rate": (1e-3, 0.3), "input_scaling": (0.4, 4), "spectral_radius": (0.1, 0.95), "bias_scaling": (0.4, 3)}
_TRIALS = 16  # of a default search, each of which trains a lineage
_USED = ("units", *RANGES, "random_state")
_FEWEST_ROWS, _FEWEST_MEASURED = 200, 30
_MOST_INPUTS, _MOST_OUTPUTS = 300, 8  # for which it is the default
_FEWEST_UNITS = 30  # for each output


@dataclass(frozen=True)
class EnsembleBlueprint:
    member: Reservoir  # that each reservoir of a second stage is like
    members: int
    most_units: int
    washout: Any  # None leaves it to the data

    def suits(self, data: Dataset) -> bool:
        inputs, outputs = data.inputs[0].channels, data.targets[0].channels
        targets = trainable(data, washout_for(self.washout, min(map(len, data.inputs))))
        is_enough = len(data) >= _FEWEST_ROWS and _measured(targets) >= _FEWEST_MEASURED
        is_narrow = 0 < inputs <= _MOST_INPUTS and outputs <= _MOST_OUTPUTS
        return is_enough and is_narrow and self.most_units >= _FEWEST_UNITS * outputs

    def material(self, data: Dataset) -> Material:
        if not data.inputs[0].channels:
            raise ValueError("X is None, so nothing would drive the ensemble. Pass X.")
        material = Material(data, self.washout)
        if (measured := _measured(material.targets)) < _FEWEST_MEASURED:
            raise ValueError(f"An ensemble needs {_FEWEST_MEASURED} values of y after the washout, not {measured}.")
        return material

    def size(self, data: Dataset) -> Size:
        outputs = data.targets[0].channels
        if self.most_units < _FEWEST_UNITS * outputs:
            raise ValueError(f"An ensemble needs max_units of at least {_FEWEST_UNITS * outputs}, or set members=0.")
        return Size.within(self.most_units, self.members, outputs, _recipe_of(self.member).units)

    def begun(self, data: Dataset) -> Lineages:
        """With the first one trained."""
        seed = None if self.member.random_state is None else check_integer("random_state", self.member.random_state, 0)
        return Lineages(self.material(data), _recipe_of(self.member), self.size(data), seed).grown_to(1)


def _measured(targets: Array) -> int:
    return int((~np.isnan(targets)).sum(axis=0).min())


def usual_member() -> Reservoir:
    """Its ``leak_rate`` is that of the slowest units."""
    return Reservoir(
        RECIPE.units,
        spectral_radius=RECIPE.spectral_radius,
        leak_rate=RECIPE.least_leak,
        input_scaling=RECIPE.gain,
        bias_scaling=RECIPE.bias,
    )


def _recipe_of(member: Reservoir) -> Recipe:
    own, usual = vars(member), vars(Reservoir())
    for name in parameter_names(Reservoir):
        is_usual = own[name] is usual[name] or (np.isscalar(own[name]) and own[name] == usual[name])
        if not (is_usual or name in _USED):
            raise ValueError(f"An ensemble's members take no {name}. Set members=0 for exactly this reservoir.")
    blueprint, gains = resolve(member, 1)
    return _recipe(blueprint.units, gains)


def _recipe(units: int, gains: Gains) -> Recipe:
    gain, least_leak = float(np.ravel(gains.input)[0]), float(np.min(gains.leak))
    return dataclasses.replace(
        RECIPE, units=units, spectral_radius=gains.recurrent, bias=gains.bias, gain=gain, least_leak=least_leak
    )


class EnsemblePlan(Plan[None]):
    """A trial trains one lineage, and scores its held-out estimates."""

    def __init__(self, blueprint: EnsembleBlueprint, data: Dataset, loss: Loss) -> None:
        self._blueprint, self._material, self._loss = blueprint, blueprint.material(data), loss
        blueprint.size(data)  # refuses what no trial could mend
        self.drive, self.restart = np.zeros((1, 1)), np.ones(1, bool)

    def score(self, wiring: Wiring, candidates: Sequence[Candidate]) -> list[Score]:
        seed, scores = zlib.crc32(wiring.links(1)[3].tobytes()), []  # the instance's weights stand for its seed
        size = Size.within(
            self._blueprint.most_units, self._blueprint.members, self._material.targets.shape[1], wiring.units
        )
        for gains, _ in candidates:
            (estimates,) = Lineages(self._material, _recipe(wiring.units, gains), size, seed).grown_to(1).held_out
            scores.append(Score(*self._loss.score(self._material.targets, estimates), 0.0))
        return scores

    def fit(self, network: Network, ridge: Ridge) -> None:
        raise TypeError("An ensemble is fitted by its lineages.")

    def affordable(self, features: int) -> int:
        return _TRIALS
