"""Folds cover what they should, and no training target lies in a validation window."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score

from echolet.validation.folds import CircularFolds, RollingFolds, cut_folds

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def listed(folds):
    return [(train.tolist(), held.tolist()) for train, held in folds]


@quick
@given(st.integers(8, 200), st.integers(2, 8))
def test_each_circular_slice_trains_once_and_validates_the_one_before(rows, count):
    trains, helds = zip(*listed(CircularFolds(count).split(range(rows))), strict=True)
    assert len(trains) == count
    assert np.concatenate(trains).tolist() == list(range(rows))
    assert helds == (*trains[1:], trains[0])
    assert np.ptp([len(train) for train in trains]) <= 1


@quick
@given(st.integers(60, 200), st.integers(1, 6), st.floats(0.1, 0.95))
def test_rolling_windows_tile_the_end_and_train_on_all_before(rows, count, share):
    trains, helds = zip(*listed(RollingFolds(count, share).split(range(rows))), strict=True)
    assert len(helds) == count
    assert np.concatenate(helds).tolist() == list(range(rows))[-int(share * rows) :]
    assert list(trains) == [list(range(held[0])) for held in helds]
    assert np.ptp([len(held) for held in helds]) <= 1


@pytest.mark.parametrize("cv", [CircularFolds(2), CircularFolds(4), RollingFolds(3), KFold(3), TimeSeriesSplit(2)])
@quick
@given(washout=st.integers(0, 20), gaps=st.sets(st.integers(0, 119), max_size=20), reach=st.integers(1, 9))
def test_exactly_the_rows_whose_targets_meet_a_validation_window_are_dropped(cv, washout, gaps, reach):
    usable = np.setdiff1d(np.arange(washout, 120), list(gaps))
    for (train, held), (offered, window) in zip(cut_folds(cv, usable, 120, reach), cv.split(usable), strict=True):
        assert held.tolist() == usable[window].tolist()
        validated = {row + step for row in held for step in range(reach)}
        assert train.tolist() == [row for row in usable[offered] if validated.isdisjoint(range(row, row + reach))]


def test_explicit_folds_number_all_rows_and_lose_the_unusable():
    cv = [(slice(0, 6), [9, 8, 7]), (np.arange(10) >= 5, range(4))]
    assert listed(cut_folds(cv, np.array([2, 3, 5, 6, 7, 9]), 10, 1)) == [([2, 3, 5], [7, 9]), ([5, 6, 7, 9], [2, 3])]


@pytest.mark.parametrize("cv", [CircularFolds(4), RollingFolds(4)])
def test_the_folds_serve_scikit_learn(cv):
    x = np.arange(40.0)[:, None]
    assert cv.get_n_splits() == 4
    assert cross_val_score(LinearRegression(), x, 2 * x + 1, cv=cv) == pytest.approx([1] * 4)


@pytest.mark.parametrize(
    ("cv", "reach", "message"),
    [
        (CircularFolds(11), 1, "folds=11.*10 rows"),
        (RollingFolds(6), 1, "folds=6.*10 rows"),
        (RollingFolds(1), 6, "Fold 1 has 0 rows to train on and 5 to validate"),
        ([([0, 1], [10])], 1, "rows of the 10"),
        ([([0.5], [3])], 1, "rows of the 10"),
        ([([0, 1], [])], 1, "Fold 1 has 2 rows to train on and 0 to validate"),
        ([], 1, "no folds"),
    ],
)
def test_impossible_folds_are_refused_with_their_numbers(cv, reach, message):
    with pytest.raises(ValueError, match=message):
        cut_folds(cv, np.arange(10), 10, reach)


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [(CircularFolds, [1], "at least 2"), (RollingFolds, [0], "at least 1"), (RollingFolds, [3, 1], r"at most 0\.95")],
)
def test_impossible_arguments_get_the_allowed_range(kind, arguments, message):
    with pytest.raises(ValueError, match=message):
        kind(*arguments)
