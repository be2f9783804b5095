from collections import Counter

import numpy as np
import pytest
from scipy import stats

from echolet.search import Choice, Integer, LogNormal, LogUniform, Normal, Uniform

SHARES = (np.arange(600) + 0.5) / 600


def draws(distribution, shares=SHARES):
    return [distribution.quantile(float(share)) for share in shares]


@pytest.mark.parametrize(
    ("ours", "reference"),
    [
        (Uniform(-2, 3), stats.uniform(-2, 5)),
        (LogUniform(1e-9, 10), stats.loguniform(1e-9, 10)),
        (Normal(1, 2), stats.norm(1, 2)),
        (LogNormal(0.1, 3), stats.lognorm(np.log(3), scale=0.1)),
    ],
)
def test_quantiles_match_scipy(ours, reference):
    np.testing.assert_allclose(draws(ours), reference.ppf(SHARES), rtol=1e-9)
    assert np.isfinite(draws(ours, [0, 1])).all()


@pytest.mark.parametrize("distribution", [Integer(2, 4), Choice([2, 3, 4]), Choice(np.arange(2, 5))])
def test_whole_values_are_equally_likely(distribution):
    assert Counter(draws(distribution)) == {2: 200, 3: 200, 4: 200}
    assert repr(draws(distribution, [0, 1])) == "[2, 4]"


@pytest.mark.parametrize(
    ("distribution", "values"),
    [
        (Uniform(0.04, 0.36, 0.1), [0.1, 0.2, 0.3]),
        (LogUniform(20, 170, 50), [50, 100, 150]),
        (Integer(1, 3, log=True), [1, 2, 3]),
    ],
)
def test_steps_stay_within_the_bounds(distribution, values):
    assert repr(sorted(set(draws(distribution, [0, *SHARES, 1])))) == repr(values)


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        (Uniform, (1, 1), "high=1"),
        (Uniform, (0.1, 0.4, 0.5), "No multiple"),
        (LogUniform, (0, 1), "low=0"),
        (Integer, (1.5, 3), "low=1.5"),
        (Normal, (0, 0), "deviation=0"),
        (LogNormal, (1, 0.5), "factor=0.5"),
        (Choice, ([],), "at least one"),
    ],
)
def test_bad_bounds_are_refused(kind, arguments, message):
    with pytest.raises(ValueError, match=message):
        kind(*arguments)
