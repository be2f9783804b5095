"""The automatic method for a costly objective: a Gaussian process models the loss, and says what to try next.

A proposal depends only on the seed, its number and the trials before it, so any process can make the next.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special
from scipy.stats import qmc

from echolet._support.arrays import Array
from echolet.runs.aims import Aims
from echolet.runs.cube import Cube, placed
from echolet.runs.gaussian_process import Kernel, Posterior, log_expected_improvement, modelled, warped
from echolet.runs.space import Params, Space
from echolet.search.trial import Trial

_FEWEST_SPREAD, _MOST_SPREAD = 10, 24  # first trials, which cover the space evenly: three for each parameter
_MOST_PENDING = 64
_REFIT = 1.2  # the kernel is fitted again whenever the trials have grown by this factor
_WIDE, _NEAR, _REFINED = 150, 150, 60  # candidates: anywhere, around the best trials, and in each refinement
_LEADERS = 5
_STEPS = (0.003, 0.3)  # the least and the most deviation of a step from a leader
_TIE = 0.05  # the weight of the sum of the costs beside their weighted maximum, as in Knowles's ParEGO (2006)


class Bayesian:
    def __init__(self, space: Space, aims: Aims, seed: int) -> None:
        self._space, self._aims, self._seed, self._cube = space, aims, seed, Cube(space)
        self._spread = int(np.clip(3 * self._cube.dimensions, _FEWEST_SPREAD, _MOST_SPREAD))
        self._points: dict[int, Array | None] = {}  # by trial. None lies outside the space.
        self._kernels: dict[str, tuple[bytes, Kernel]] = {}

    def propose(self, trials: Sequence[Trial], number: int) -> tuple[Params, str]:
        """The parameters of the trial with this number, and its stage."""
        cube, random = self._cube, np.random.default_rng([self._seed, number])
        trials = [trial for trial in trials if self._point(trial) is not None]
        told = [trial for trial in trials if trial.outcomes]
        if len(trials) < self._spread and cube.dimensions:
            spread = qmc.Sobol(cube.dimensions, seed=self._seed).random(32)
            candidates, stage = spread[len(trials) :], "spread"
        elif not cube.dimensions or len({trial.loss for trial in told}) < 3:
            candidates, stage = random.random((_WIDE, cube.dimensions)), "spread"
        else:
            pending = [trial for trial in trials if not trial.outcomes][-_MOST_PENDING:]
            candidates, stage = self._promising(told, pending, random), "Gaussian process"
        tried = [trial.params for trial in trials]
        untried = (params for params in map(cube.params, candidates) if params not in tried)
        return next(untried, None) or cube.params(candidates[0]), stage

    def _point(self, trial: Trial) -> Array | None:
        if trial.number not in self._points:
            params = placed(self._space, trial.params, trial.number)
            self._points[trial.number] = self._cube.point(params) if params else None
        return self._points[trial.number]

    def _promising(self, told: list[Trial], pending: list[Trial], random: np.random.Generator) -> Array:
        """Candidates, the most promising first."""
        points = np.array([self._point(trial) for trial in told])
        waiting = np.array([self._point(trial) for trial in pending]).reshape(-1, points.shape[1])
        costs = self._costs(told, random)
        allowed = np.array([not trial.error and trial.is_within(self._aims.limits) for trial in told])
        ranks = np.argsort(np.lexsort([costs, ~allowed]))
        promise = self._promise(told, points, waiting, costs, allowed, ranks)
        leaders = points[ranks < _LEADERS]
        candidates = np.vstack([random.random((_WIDE, points.shape[1])), _around(leaders, _NEAR, random)])
        values = promise(candidates)
        for _ in range(2):
            more = _around(candidates[np.argsort(-values)[:_LEADERS]], _REFINED, random)
            candidates, values = np.vstack([candidates, more]), np.append(values, promise(more))
        return candidates[np.argsort(-values, kind="stable")]

    def _costs(self, told: list[Trial], random: np.random.Generator) -> Array:
        """The loss, or for a front a random blend of it with what it is traded against."""
        losses = np.array([trial.loss for trial in told])
        if not self._aims.front:
            return losses
        others = [[sign * trial.figure(name) for trial in told] for name, sign in self._aims.front.items()]
        columns = np.array([warped(losses), *(warped(np.array(own), capped=False) for own in others)])
        shares = (columns - columns.min(axis=1, keepdims=True)) / np.ptp(columns, axis=1, keepdims=True).clip(1e-300)
        weighted = random.dirichlet(np.ones(len(columns)))[:, None] * shares
        return np.where(np.isfinite(losses), weighted.max(axis=0) + _TIE * weighted.sum(axis=0), np.inf)

    def _promise(
        self, told: list[Trial], points: Array, waiting: Array, costs: Array, allowed: Array, ranks: Array
    ) -> Callable[[Array], Array]:
        """The logarithm of a candidate's expected improvement, times its chance to keep the limits."""
        features, pending, rows = self._cube.features(points), self._cube.features(waiting), modelled(ranks)
        settled = int(_REFIT ** np.floor(np.log(len(told)) / np.log(_REFIT)))  # trials that a kernel is fitted on

        def model(name: str, values: Array, warp: Callable[[Array], Array]) -> Posterior:
            first = modelled(np.argsort(np.argsort(values[:settled], kind="stable")))
            kernel = self._kernel(name, features[first], warp(values[first]))
            return Posterior(kernel, features[rows], warp(values[rows]), pending)

        loss, bounds = model("loss", costs, warped), []
        best = loss.expected[np.append(allowed[rows], np.full(len(pending), not self._aims.limits))].min(initial=np.inf)
        for name, ends in self._aims.limits.items():
            values = np.array([trial.figure(name) for trial in told])
            warp = _Even(values, ends)
            bounds.append((model(f"limit of {name}", values, warp), warp.ends))

        def promise(candidates: Array) -> Array:
            seen = self._cube.features(candidates)
            total = log_expected_improvement(*loss(seen), best) if np.isfinite(best) else np.zeros(len(seen))
            for posterior, (least, most) in bounds:
                means, deviations = posterior(seen)
                total += special.log_ndtr((most - means) / deviations) + special.log_ndtr((means - least) / deviations)
            return total

        return promise

    def _kernel(self, name: str, features: Array, values: Array) -> Kernel:
        key = features.tobytes() + values.tobytes()
        if self._kernels.get(name, (b"",))[0] != key:
            self._kernels[name] = key, Kernel.fitted(features, values)
        return self._kernels[name][1]


class _Even:
    """A measure in logarithms if it is positive. An unknown value is taken to be as far out as any."""

    def __init__(self, values: Array, ends: tuple[float, float]) -> None:
        known = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
        self._logarithmic = bool(known.min() > 0 and ends[1] > 0)
        self._unknown = known.max() if np.isfinite(ends[1]) else known.min()
        with np.errstate(divide="ignore"):
            self.ends = tuple(np.log(np.clip(ends, 0, None))) if self._logarithmic else ends

    def __call__(self, values: Array) -> Array:
        values = np.where(np.isfinite(values), values, self._unknown)
        return np.log(values) if self._logarithmic else values


def _around(leaders: Array, count: int, random: np.random.Generator) -> Array:
    """Steps of many sizes. Some move along a few axes only, and some draw an axis afresh."""
    shape = count, leaders.shape[1]
    sizes = np.exp(random.uniform(np.log(_STEPS[0]), np.log(_STEPS[1]), (count, 1)))
    moving = random.random(shape) < random.uniform(0.3, 1.5, (count, 1))
    points = leaders[random.integers(len(leaders), size=count)] + sizes * moving * random.normal(size=shape)
    return np.where(random.random(shape) < 0.3 / shape[1], random.random(shape), points.clip(0, 1))
