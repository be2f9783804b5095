"""The automatic method: a spread of candidates, then CMA-ES, screened on one instance and raced at the end.

The sequence of candidates depends on the seed and the losses, never on the budget, so a longer run extends a shorter.
"""

import itertools
import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np
from cmaes import CMA
from scipy.stats import qmc

from echolet._support.arrays import Array
from echolet.runs.distributions import Choice, LogUniform, Uniform
from echolet.runs.ending import CONVERGED, OPEN, UNREFINED
from echolet.runs.space import Params, Space, own_name
from echolet.search.runner import Runner
from echolet.search.space import by_content, draw, sharing_links
from echolet.search.trial import Trial

ROUND = 16  # candidates, which fill the lanes of one batch
_SPREAD_ROUNDS = 2
_UNREFINED_ROUNDS = _SPREAD_ROUNDS + 2  # CMA-ES has hardly moved by then, and no other size has been tried in full
_OVERSHOOT = 0.1  # CMA-ES may step this far outside the unit cube, so that a bound itself is often tried
_STEP = 0.2  # its first deviation, as a share of each range
_PATIENCE = 5  # progress has ended when this many rounds gain less than the share below
_PROGRESS = 0.01
_FIRST_SIZE = 100
_SCOUTS = 4  # the candidates that try another size
_FINALISTS = 8
_CAUTIOUS_FINALISTS = 2
_PROBES = 4  # candidates that have to show promise, where a search may give up
_LUCK = 2.0  # a trial must cut the given model's loss by this share over the root of the rows
_MOST_LUCK = 0.5
_LEAST_RIDGE = 1e-28  # stands for 0


@dataclass(frozen=True)
class _Scored:
    point: Array
    trial: Trial

    @property
    def rank(self) -> tuple[float, int]:
        return self.trial.loss, self.trial.number


@dataclass(frozen=True)
class _Round:
    stage: str
    points: Sequence[Array]
    size: int | None


Rounds = Generator[_Round | None, list[_Scored], None]  # None says that progress has ended


class _Strategy:
    """Proposes rounds. The ridge is left to each trial, and a choice of sizes is climbed apart from the rest."""

    def __init__(self, space: Space, seed: int, sharing: int) -> None:
        self.rng, self.sharing = np.random.default_rng(seed), sharing
        self.names, self.free, self.given = list(space), dict(space), Params()
        ridge = space.get("ridge")
        if isinstance(ridge, LogUniform | Uniform) and ridge.step is None:
            self.given["ridge"] = (float(ridge.low), float(ridge.high))
            del self.free["ridge"]
        self.size_name = next((k for k, v in space.items() if own_name(k) == "units" and isinstance(v, Choice)), None)
        self.sizes = sorted(set(self.free.pop(self.size_name).examples())) if self.size_name else []
        self.size = min(self.sizes, key=lambda size: abs(math.log(size / _FIRST_SIZE)), default=None)
        self.best: list[_Scored] = []  # at the present size
        self.dimensions = max(2, len(self.free))  # CMA-ES needs two

    def params(self, point: Array, size: int | None) -> Params:
        values = draw(self.free, np.clip(point[: len(self.free)], 0, 1)) | self.given | {self.size_name or "": size}
        return {name: values[name] for name in self.names}

    def rounds(self) -> Rounds:
        counts = [len(each.values) if isinstance(each, Choice) else math.inf for each in self.free.values()]
        if math.prod(counts) <= _SPREAD_ROUNDS * ROUND:
            grid = [np.array(p) for p in itertools.product(*((np.arange(n) + 0.5) / n for n in counts))]
            for size in self.sizes or [None]:
                yield _Round("grid", grid, size)
            return
        spread = qmc.Sobol(self.dimensions, seed=self.rng)
        while True:
            fresh: list[_Scored] = []
            for _ in range(_SPREAD_ROUNDS):
                fresh += self._keep((yield _Round("spread", self._shared(spread.random(ROUND)), self.size)))
            yield from self._descend(min(fresh, key=lambda each: each.rank))
            yield None

    def _shared(self, points: Array) -> list[Array]:
        return list(sharing_links(self.free, points, self.sharing))

    def _keep(self, scored: list[_Scored]) -> list[_Scored]:
        self.best = sorted(self.best + scored, key=lambda each: each.rank)[:_SCOUTS]
        return scored

    def _descend(self, start: _Scored) -> Rounds:
        bounds = np.tile([-_OVERSHOOT, 1 + _OVERSHOOT], (self.dimensions, 1))
        cma = CMA(start.point, _STEP, bounds, seed=int(self.rng.integers(2**31)), population_size=ROUND)
        least = [start.trial.loss]
        while not cma.should_stop():
            points = self._shared(np.array([cma.ask() for _ in range(ROUND)]))
            scored = self._keep((yield _Round("CMA-ES", points, self.size)))
            ranks = np.argsort(np.argsort([each.trial.loss for each in scored], kind="stable"))
            cma.tell([(each.point, float(rank)) for each, rank in zip(scored, ranks, strict=True)])
            least.append(min(least[-1], *(each.trial.loss for each in scored)))
            if cma.generation == 1 and self.sizes:
                yield from self._climb()
                least[-1] = self.best[0].trial.loss
            if len(least) > _PATIENCE and not _gains(least[-1], least[-1 - _PATIENCE]):
                return

    def _climb(self) -> Rounds:
        """Move to larger sizes while that pays, or else to smaller ones while that costs nothing."""
        start = self.sizes.index(self.size)
        for larger, sizes in ((True, self.sizes[start + 1 :]), (False, self.sizes[:start][::-1])):
            for size in sizes:
                scored = yield _Round("size", [each.point for each in self.best], size)
                new, old = min(each.trial.loss for each in scored), self.best[0].trial.loss
                if not (_gains(new, old, _PROGRESS / 4) if larger else new <= old):
                    break
                self.size, self.best = size, sorted(scored, key=lambda each: each.rank)
            if self.size != self.sizes[start]:
                return


def _gains(new: float, old: float, share: float = _PROGRESS) -> bool:
    return new < old and not new > old - share * abs(old)


def auto_search(
    runner: Runner,
    space: Space,
    trials: int | None,
    finalists: int = _FINALISTS,
    conditioning: float = 0.0,
    bar: float = math.inf,
) -> Trial | None:
    """Given ``trials`` or a time limit it restarts until they are spent. Otherwise it ends when progress does.

    With a ``bar``, it gives up unless one of the first few candidates has a lower loss.
    """
    strategy = _Strategy(space, runner.seed, runner.sharing)
    rounds, leaders = strategy.rounds(), list[Trial]()
    limited = trials is not None or runner.seconds is not None
    scored: list[_Scored] = None  # type: ignore[assignment]
    while True:
        try:
            batch = rounds.send(scored)
        except StopIteration:
            runner.ending = CONVERGED
            break
        if batch is None:
            runner.ending = CONVERGED
            if limited:
                continue
            break
        candidates = [strategy.params(point, batch.size) for point in batch.points]
        room = len(candidates) if trials is None else trials - runner.count
        spent = runner.out_of_time(rounds=2) if limited else runner.count >= runner.problem.affordable(candidates[0])
        if limited and runner.ending != CONVERGED:
            runner.ending = UNREFINED if runner.count <= _UNREFINED_ROUNDS * ROUND else OPEN
        if room <= 0 or (spent and runner.count):
            break
        ran: list[Trial] = []
        if scored is None and bar < math.inf:
            ran = runner.run(candidates[: min(room, _PROBES)], batch.stage, instances=1)
            if min(trial.loss for trial in ran) >= bar and not runner.replaying:
                break
        ran += runner.run(candidates[len(ran) : room], batch.stage, instances=1)
        leaders = _leading(leaders + ran, finalists, conditioning)
        if len(ran) < len(candidates):
            break
        scored = [_Scored(point, trial) for point, trial in zip(batch.points, ran, strict=True)]
    _race(runner, leaders, conditioning)
    return runner.best


def _leading(trials: list[Trial], count: int, conditioning: float) -> list[Trial]:
    """The best that have not failed, leaving out repeats. ``conditioning`` is as in ``SearchSpec``."""

    def rank(trial: Trial) -> tuple[float, int]:
        decades = math.log10(max(trial.outcomes[0].ridge, _LEAST_RIDGE))
        return trial.loss - conditioning * decades * abs(trial.loss), trial.number

    ranked = sorted((trial for trial in trials if not trial.error), key=rank)
    distinct: dict[str, Trial] = {}
    for trial in ranked:
        distinct.setdefault(repr(by_content(trial.values)), trial)
    return list(distinct.values())[:count]


def _race(runner: Runner, field: list[Trial], conditioning: float) -> None:
    """Each heat doubles the instances and halves the field. Those who dropped out stand in if all the rest fail."""
    everyone, instances = field, 1
    while field and instances < runner.instances:
        instances = min(2 * instances, runner.instances)
        runner.score(field, instances)
        field = _leading(field, max(2, len(field) // 2), conditioning)
    if runner.best is None:
        runner.score(everyone, runner.instances)


def cautious_search(runner: Runner, space: Space, trials: int | None, gives_up: bool = False) -> Trial | None:
    """The automatic method, after a trial of the model as it is. That one stands unless another clearly beats it.

    Among many candidates scored on few sequences, the best is mostly the luckiest.
    """
    reservoir = runner.problem.model.reservoir
    (start,) = runner.run([{name: np.asarray(getattr(reservoir, name)).tolist() for name in space}], "start")
    margin = min(_LUCK / len(runner.problem.data) ** 0.5, _MOST_LUCK)
    bar, unlimited = start.loss - abs(start.loss) * margin, trials is None and runner.seconds is None
    if unlimited:
        trials = runner.problem.affordable(start.params)
    early = bar if gives_up and unlimited and not start.error else math.inf
    best = auto_search(runner, space, trials, _CAUTIOUS_FINALISTS, bar=early)
    if unlimited:  # that budget is not the user's, and more trials would mostly find luckier ones
        runner.ending = CONVERGED
    if start.error or best is None:
        return best
    return best if best.loss < bar else start
