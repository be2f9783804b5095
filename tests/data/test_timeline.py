import numpy as np
import pandas as pd
import pytest

from echolet.data.calendars.periods import calendar_period
from echolet.data.calendars.timeline import describe_step, future_index, on_grid

STEPS = [
    ("250ms", "250 milliseconds", None),
    ("15min", "15 minutes", 96),
    ("h", "1 hour", 24),
    ("5h", "5 hours", None),
    ("D", "1 day", 7),
    ("B", "1 business day", 5),
    ("W-SAT", "1 week", 52),
    ("28D", "4 weeks", 13),
    ("MS", "1 month", 12),
    ("ME", "1 month", 12),
    ("BMS", "1 month", 12),
    ("BME", "1 month", 12),
    ("QS", "1 quarter", 4),
    ("QE", "1 quarter", 4),
    ("YS", "1 year", None),
    ("YE", "1 year", None),
]


def dates(*texts):
    return pd.DatetimeIndex(texts)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize(("freq", "words", "period"), STEPS)
def test_the_step_is_found_although_dates_are_absent(freq, words, period, zone):
    whole = pd.date_range("2021-03-26", periods=60, freq=freq, tz=zone, name="when")
    holed = whole[:40].delete([3, 17, 18])
    assert holed.freq is None
    for index in (holed, whole[:40]):
        future = future_index(index, 20)
        assert future.equals(whole[40:])
        assert (future.name, future.dtype) == ("when", whole.dtype)
        assert (describe_step(index), calendar_period(index)) == (words, period)
    filled = on_grid(pd.Series(1.0, holed)[::-1])
    assert filled.index.equals(whole[:40])
    assert np.flatnonzero(filled.isna()).tolist() == [3, 17, 18]


def test_the_thirtieth_comes_back_after_february():
    assert future_index(dates("2022-11-30", "2022-12-30", "2023-01-30"), 2).equals(dates("2023-02-28", "2023-03-30"))


def test_mid_month_dates_are_monthly():
    index = dates("2023-01-16", "2023-02-15", "2023-03-16", "2023-04-16")
    assert future_index(index, 1).equals(dates("2023-05-16"))
    assert calendar_period(index) == 12


def test_irregular_dates_stay_and_go_on_at_the_commonest_spacing():
    series = pd.Series(1.0, pd.Timestamp("2024-01-01") + pd.to_timedelta([0, 10, 20, 27, 37], unit="min"))
    assert on_grid(series) is series
    assert future_index(series.index, 1).equals(dates("2024-01-01 00:47"))


def test_opening_hours_are_not_filled_through_the_night():
    hours = pd.date_range("2024-01-01", periods=240, freq="h")
    series = pd.Series(1.0, hours[(hours.hour >= 9) & (hours.hour < 17)])
    assert on_grid(series) is series


def test_periods():
    whole = pd.period_range("2020Q1", periods=12, freq="Q", name="quarter")
    holed = whole[:9].delete(4)
    pd.testing.assert_index_equal(future_index(holed, 3), whole[9:])
    pd.testing.assert_index_equal(on_grid(pd.DataFrame({"y": 1.0}, holed)).index, whole[:9])
    assert (describe_step(holed), calendar_period(holed)) == ("1 quarter", 4)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (range(5), [5, 6]),
        ([1990, 1995, 2000], [2005, 2010]),
        ([7], [8, 9]),
        ([0.1, 0.2, 0.3], [0.4, 0.5]),
        ([1, 2, 7], [3, 4]),
        (["a", "b"], [2, 3]),
        ([], [0, 1]),
    ],
)
def test_labels_that_are_not_dates(labels, expected):
    index = pd.Index(labels, name="row")
    future = future_index(index, 2)
    assert future.tolist() == pytest.approx(expected)
    assert future.name == "row"
    assert (describe_step(index), calendar_period(index)) == (None, None)
    series = pd.Series(1.0, index)
    assert on_grid(series) is series


@pytest.mark.parametrize(("second", "message"), [("2024-01-01", "2024-01-01.* more than once"), (None, "Row 1 has no")])
def test_repeated_and_missing_dates_are_refused(second, message):
    with pytest.raises(ValueError, match=message):
        on_grid(pd.Series(1.0, dates("2024-01-01", second, "2024-01-02")))
