import naive
import numpy as np
import pandas as pd
import pytest
from harness import simulated, with_stale_opens

from kbars.data import load_prices, periods_per_year
from kbars.data.fills import fill_prices
from kbars.data.timing import day_numbers, scored_periods

HOURS = pd.date_range("2020-01-06", periods=24 * 70, freq="h")


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.bdate_range("2020", periods=300), 252),
        (pd.date_range("2020", periods=300), 365),
        (pd.date_range("2020", periods=26, freq="W"), 52),
        (pd.date_range("2020", periods=40, freq="BME"), 12),
        (HOURS, 365 * 24),
        (HOURS[HOURS.day_of_week < 5], 252 * 24),
        (HOURS[(HOURS.day_of_week < 5) & (HOURS.hour >= 9) & (HOURS.hour < 16)], 252 * 7),
        (pd.bdate_range("2000", periods=200).append(pd.bdate_range("2010", periods=200)), 252),
    ],
)
def test_periods_per_year(index, expected):
    assert periods_per_year(index) == expected


def fills_of(bars):
    return fill_prices(day_numbers(bars.index), bars["open"], bars["close"])


def test_stale_opens_fill_at_the_close_as_the_twin_says():
    bars = load_prices("sample:sp500")["SP500"]
    fills = pd.Series(fills_of(bars), bars.index)
    np.testing.assert_array_equal(fills, naive.fill_prices(bars))
    assert fills.loc["2000":"2005"].equals(bars.loc["2000":"2005", "close"])
    assert fills.loc["2014":].equals(bars.loc["2014":, "open"])


@pytest.mark.parametrize("frequency", ["D", "h"])
def test_a_market_that_never_shuts_keeps_its_opens(frequency):
    bars = with_stale_opens(simulated(frequency=frequency))
    np.testing.assert_array_equal(fills_of(bars), bars["open"])


@pytest.mark.parametrize("frequency", ["W-MON", "W-FRI", "W-SUN", "MS"])
def test_slow_bars_never_fill_at_the_close_that_decided(frequency):
    bars = with_stale_opens(simulated(frequency=frequency))
    np.testing.assert_array_equal(fills_of(bars)[20:], bars["close"].iloc[20:])


def test_a_hole_leaves_the_length_of_a_bar_alone_but_counts_as_elapsed_time():
    fortnights = pd.date_range("2000-01-07", periods=300, freq="14D")
    assert scored_periods(fortnights.delete(range(10, 100)), 20) == pytest.approx(365.25 / 14)
    days = pd.bdate_range("2010-01-01", "2019-12-31")
    assert scored_periods(days) == 252
    assert scored_periods(days[days.month != 8]) == pytest.approx((days.month != 8).sum() / 10, rel=1e-3)


def test_nearly_stale_opens_are_not_traded_unless_the_market_moves_over_weekends():
    real = simulated(600)
    nearly = real["close"].shift().bfill() * np.random.default_rng(0).normal(1, 2e-4, 600)
    np.testing.assert_array_equal(fills_of(real.assign(open=nearly))[150:], real["close"].iloc[150:])
    all_night = real.assign(open=nearly.where(real.index.day_of_week > 0, real["open"]))
    np.testing.assert_array_equal(fills_of(all_night), all_night["open"])


def test_a_calendar_that_changes_is_counted():
    index = pd.bdate_range("2010", "2015-12-31").append(pd.date_range("2016", "2019-12-31"))
    assert periods_per_year(index) == pytest.approx(len(index) / 10, rel=0.01)
