"""Random search."""

import numpy as np

from echolet.runs.space import Space
from echolet.search.evenness import evened
from echolet.search.runner import MAX_TRIALS, Runner
from echolet.search.space import draw, sharing_links
from echolet.search.trial import Trial

_USUAL_TRIALS = 128
# Trials handed to the workers at a time, without and with a time limit. The draws do not depend on it.
_ROUND, _TIMED_ROUND = 256, 16


def random_search(runner: Runner, space: Space, trials: int | None) -> Trial | None:
    rng, timed = np.random.default_rng(runner.seed), runner.seconds is not None
    trials = trials or (MAX_TRIALS if timed else _USUAL_TRIALS)
    while (count := min(_TIMED_ROUND if timed else _ROUND, trials - runner.count)) > 0 and not runner.out_of_time():
        points = sharing_links(space, rng.random((count, len(space))), runner.sharing)
        if runner.even:
            points = evened(space, points, runner.seed, runner.count)
        runner.run([draw(space, point) for point in points], "random")
    return runner.best
