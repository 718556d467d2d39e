import numpy as np
import pandas as pd
import pytest
from harness import OHLC, simulated

from kbars.base import KbarsError
from kbars.data import load_prices


def test_samples():
    assert load_prices("sample:nasdaq")["NASDAQ"].shape == (5031, 5)
    assert len(load_prices("sample:sp500", "2013", "2015")["SP500"]) == 756
    stocks = load_prices("sample:stocks")
    assert len(stocks) == 20 and list(stocks["AAPL"]) == ["close"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_plain_file_reads_back_equal(tmp_path, suffix):
    bars, path = simulated(50), tmp_path / f"ABC.{suffix}"
    getattr(bars.rename(columns=str.title).iloc[::-1], f"to_{suffix}")(path)
    pd.testing.assert_frame_equal(load_prices(path)["ABC"], bars, check_freq=False, check_index_type=False)


def test_all_four_prices_are_adjusted_once():
    bars = simulated(50)
    traded = bars.assign(**bars[OHLC].mul(np.repeat([2.04, 1.0], 25), axis=0), **{"Adj Close": bars["close"]})
    once = load_prices(traded)
    np.testing.assert_allclose(once["SIM"][OHLC], bars[OHLC])
    np.testing.assert_allclose(load_prices(once["SIM"])["SIM"][OHLC], bars[OHLC])
    assert once.notes


def test_end_includes_the_whole_of_its_day():
    assert len(load_prices(simulated(100, frequency="h"), end="2000-01-04")["SIM"]) == 48


def test_zero_opens_never_get_through():
    bars = simulated(50)
    bars.iloc[10:15, 0] = 0
    prices = load_prices(bars)
    assert (prices["SIM"][OHLC] > 0).all().all() and "5" in prices.notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "no file missing.csv"),
        (["sample:dax"], "sample:nasdaq"),
        (["sample:nasdaq", "2030"], "no bars"),
        (["sample:nasdaq", "soon"], "start must be a date"),
        ([["sample:nasdaq", "sample:nasdaq"]], "two sources"),
        ([3], "Cannot read prices"),
    ],
)
def test_clear_errors(arguments, message):
    with pytest.raises(KbarsError, match=message):
        load_prices(*arguments)
