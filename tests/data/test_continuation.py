"""Rows without times, which may begin by repeating known ones."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import echolet as el
from echolet.data.calendars.continuation import continued_by_position

MEASURED = np.sin(np.arange(420) / 5) + np.random.default_rng(0).normal(0, 0.1, 420)


def joined(known, newer):
    return continued_by_position(pd.DataFrame(known), pd.DataFrame(newer))[0].to_numpy()


@pytest.mark.parametrize("repeated", [0, 2, 3, 6, 8, 400])
def test_measurements_that_come_again_count_once(repeated):
    assert_array_equal(joined(MEASURED[:400], MEASURED[400 - repeated :]), MEASURED)


@pytest.mark.parametrize(
    "series",
    [
        np.random.default_rng(1).poisson(1.0, 700).astype(float),
        np.random.default_rng(2).poisson(30.0, 700).astype(float),
        np.r_[MEASURED[:400], np.zeros(7)],
    ],
    ids=["small counts", "large counts", "stuck at the end"],
)
def test_rows_that_are_equal_by_chance_are_new(series):
    for known in range(400, len(series)):
        newer = series[known : known + 4]
        assert_array_equal(joined(series[:known], newer), series[: known + 4])


def test_a_moving_window_of_a_week_updates_as_its_new_row_does():
    window, row = (el.ESNForecaster(horizon=3, calibration=0).fit(MEASURED[:400]) for _ in range(2))
    window.update(MEASURED[394:401])
    row.update(MEASURED[400:401])
    assert_allclose(window.forecast(), row.forecast())
