"""One search from its data to its result."""

import dataclasses
import functools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from echolet.data.dataset import Dataset
from echolet.evaluation.comparison import Comparison, compare, rows_of_share, split_test
from echolet.models.protocols import Tunable
from echolet.runs.setup import Setup
from echolet.runs.space import Params, Space
from echolet.search.auto import auto_search, cautious_search
from echolet.search.guided.logbook import Logbook
from echolet.search.guided.outline import Outline, outline, roles_of
from echolet.search.guided.stages import FRESH_INSTANCES, Guide
from echolet.search.options import SearchOptions
from echolet.search.problem import Problem
from echolet.search.progress import progress_bar
from echolet.search.random import random_search
from echolet.search.result import SearchResult
from echolet.search.runner import Runner
from echolet.search.sameness import SpotCheck, users_code
from echolet.search.setup import identify, versions
from echolet.search.space import checked_space, default_space
from echolet.search.store import Store
from echolet.search.trial import Trial
from echolet.search.workers import start_workers

_VALIDATED = 5  # without a test, the baselines are met on one row in so many


class AllFailedError(ValueError):
    """No trial gave a finite loss."""


def _shown_by(show: Callable[[int, str], None]) -> Callable[[Runner, Trial], None]:
    ended = set()

    def on_trial(runner: Runner, trial: Trial) -> None:
        ended.add(trial.number)
        show(len(ended), trial.stage + (f", best loss {runner.best.loss:.4g}" if runner.best else ""))

    return on_trial


class Search:
    def __init__(
        self,
        model: Tunable,
        data: Dataset,
        options: SearchOptions,
        earlier: Space | None,
    ) -> None:
        """``earlier`` is the space of a run that may be resumed."""
        self._model, self._options = model, options
        self._train, self._whole = split_test(model, data, options.test)
        self._default = options.space is None
        given = {} if options.space is None else checked_space(model, options.space)
        spec = model.search_spec(self._train, given, options.cv, options.loss)
        begun_plain = earlier is not None and "ridge" in earlier
        if spec.preferred and self._default and options.method == "auto" and not begun_plain:
            spec = spec.preferred() or spec
        if spec.loss.judges_runs and not spec.free_runs:
            raise ValueError(f"loss={spec.loss.name!r} judges free runs, so it needs a recursive ESNForecaster.")
        self._functions, self._free_runs = spec.functions, spec.free_runs
        self.space = given or default_space(spec, options.method, model.reservoir is not None, earlier)
        self.problem = Problem(spec.model, spec.data, spec.cv, spec.loss)
        self._fresh = spec.fresh
        self._method: Callable[..., Trial | None] = functools.partial(auto_search, conditioning=spec.conditioning)
        if options.method == "random":
            self._method = random_search
        elif spec.cautious and self._default and "ridge" not in self.space:
            self._method = functools.partial(cautious_search, gives_up=spec.gives_up)

    @functools.cached_property
    def _outline(self) -> Outline:
        trials, per_stage = self._options.trials, self._options.trials_per_stage
        return outline(
            self.space,
            roles_of(self.problem.model, self.space),
            default=self._default,
            trials=trials,
            per_stage=per_stage,
        )

    def setup(self, notes: list[str], command: str | None) -> Setup:
        options, problem = self._options, self.problem
        rest = {"method": options.method, "instances": options.instances, "seed": options.seed, **self._functions}
        if options.guided:
            rest |= {"trials per stage": self._outline.per_stage, "bounds": "default" if self._default else "hard"}
        identity = identify(self._model, self._train, self._whole, self.space, problem.cv, problem.loss, **rest)
        asked = options.method, self.space, problem.loss.name, options.instances, options.seed
        return Setup(*asked, identity, len(self._whole), len(self._train), notes, command, versions())

    def run(self, setup: Setup, store: Store, folder: Path | None, executor: Any, progress: bool) -> SearchResult:
        options = self._options
        begun = store.fact("setup", setup)
        setup = dataclasses.replace(setup, sharing=begun.sharing, even=begun.even)  # a run resumes as it began
        budget = self._outline.budget if options.guided else options.trials
        if not options.guided and budget and (stored := store.extent()[0]) > budget:
            raise ValueError(
                f"{folder} already holds {stored} trials, more than trials={budget}. It can only be extended."
            )
        if options.guided:
            logbook = Logbook(store, self.problem, self._outline, folder)
            logbook.accept(options.steering, options.stop_after)
        with start_workers(self.problem, options.workers, executor) as pool, progress_bar(budget, progress) as show:
            asked = options.seed, options.instances, _shown_by(show), options.seconds, setup.sharing, setup.even
            runner = Runner(self.problem, store, pool, *asked, self._spot_check(store))
            if options.guided:
                guide = Guide(runner, self._outline, logbook.changes, logbook.turns)
                for stage in guide.stages():
                    logbook.add(stage)
                    if stage.name == options.stop_after:
                        trials, offer = store.trials().iloc[: runner.count], logbook.offer()
                        logbook.done()
                        return SearchResult(setup, trials, {}, math.nan, None, lambda: None, logbook.stages, offer)
            best = guide.choice() if options.guided else self._method(runner, self.space, budget)
        result = self._result(runner, best, setup, folder is not None)
        if options.guided:
            logbook.add(guide.conclusion(result.comparison))
            logbook.done()
            result.stages = logbook.stages
        return result

    def _spot_check(self, store: Store) -> SpotCheck | None:
        code = users_code(self._model, self._options.cv, self._options.loss)
        outcomes, failures = store.outcome_counts()
        return SpotCheck(code, all_failed=failures == outcomes) if code and outcomes else None

    def _result(self, runner: Runner, best: Trial | None, setup: Setup, saved: bool) -> SearchResult:
        if best is None:
            raise AllFailedError(f"All {runner.count} trials failed. The first error: {runner.first_error}")
        best, model = self._sound([best] if self._options.guided else [best, *runner.leaders], setup.random_state)
        params = {name: best.values[name] for name in [*self.space, *best.params]}  # a proposal may have added some
        tested = len(self._train) < len(self._whole)
        # Where a test fits fresh instances side by side, there is room for the final fit too.
        at_once = tested and self._fresh and self._options.workers > 1
        with ThreadPoolExecutor(1) as beside:
            test = beside.submit(self._compare, params).result if at_once else lambda: self._compare(params)
            if model is None or self._train is not self._whole:
                model = self.problem.build(params, setup.random_state)
                model.fit_dataset(self._whole)
            if at_once and saved:
                # The folder needs them, and a closed loop's take long runs.
                model.fitted_.remarks()  # type: ignore[attr-defined]
        result = SearchResult(setup, runner.store.trials(), params, best.loss, model, test, ending=runner.ending)
        if tested:
            result.comparison  # noqa: B018 (a test that was asked for is run now)
        return result

    def _sound(self, trials: list[Trial], seed: int) -> tuple[Trial, Tunable | None]:
        """The first trial whose model has the right climate once it is fitted, and that model. Or else the first."""
        for trial in {trial.number: trial for trial in trials}.values() if self._free_runs else ():
            model = self.problem.build({name: trial.values[name] for name in self.space}, seed)
            climate = model.fit_dataset(self._train).climate()
            if not (climate and climate.is_wrong):
                return trial, model
        return trials[0], None

    def _compare(self, params: Params) -> Comparison | None:
        options, whole, loss = self._options, self._whole, self.problem.loss
        first_fresh = options.seed + options.instances
        fresh = range(first_fresh, first_fresh + (FRESH_INSTANCES if options.guided else self._fresh))
        models = [self.problem.build(params, seed) for seed in (options.seed, *fresh)]
        if len(self._train) < len(whole):
            return compare(models, whole, len(self._train), loss, "test", options.workers)
        try:
            aside = rows_of_share(self._model, whole, len(whole) // _VALIDATED / len(whole))
            return compare(models, whole.ending_with(aside), len(whole) - aside, loss, "validation", options.workers)
        except ValueError:  # too few rows
            return None
