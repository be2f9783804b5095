"""Random search."""

import numpy as np

from echolet.search.runner import Runner
from echolet.search.space import Space, draw

_ROUND = 256  # trials handed to the workers at a time. The draws do not depend on it.


def random_search(runner: Runner, space: Space, trials: int) -> None:
    rng = np.random.default_rng(runner.seed)
    while (count := min(_ROUND, trials - runner.count)) > 0:
        runner.run([draw(space, point) for point in rng.random((count, len(space)))], "random")
