import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from harness import OHLC, simulated

from kbars.base import KbarsError
from kbars.data import load_fundamentals, load_membership, load_prices, simulate_prices
from kbars.data.watchlists import list_tickers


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


def test_features_survive_in_lower_case(tmp_path):
    bars = simulated(50)
    features = {"RSI 14": bars["close"].rolling(30).mean(), "Last": bars["close"].shift(), "Up": 1.0}
    bars.assign(**features, Remark="calm").to_csv(tmp_path / "SIM.csv")
    expected = bars.assign(**features).rename(columns=str.lower)
    for source in (tmp_path / "SIM.csv", bars.assign(**features)):
        pd.testing.assert_frame_equal(load_prices(source)["SIM"], expected, check_freq=False)


def test_features_that_look_like_headings_stay_features():
    bars = simulated(50, frequency="h")[["close"]].assign(vol=0.2, max=200.0, hour=3.0, month=1.0)
    pd.testing.assert_frame_equal(load_prices(bars)["SIM"], bars, check_freq=False)


def test_a_result_is_taken_as_it_is_and_a_frame_is_not_shared():
    prices = load_prices(bars := simulated(50))
    assert load_prices(prices)["SIM"] is prices["SIM"]
    prices["SIM"].iloc[0] = 1
    assert bars.equals(simulated(50))


def test_folders_and_globs(tmp_path):
    bars = simulated(50)
    for folder, part in (("2019", bars[:30]), ("2020", bars[25:])):
        (tmp_path / folder).mkdir()
        part.to_csv(tmp_path / folder / "aaa.csv")
    bars.to_parquet(tmp_path / "BRK.B.parquet")
    (tmp_path / "readme.txt").write_text("Prices that I saved.")
    (tmp_path / "~$open.xlsx").write_text("lock")
    prices = load_prices(tmp_path)
    assert list(prices) == ["AAA", "BRK-B"] and "readme.txt" in prices.doubts[0]
    np.testing.assert_allclose(prices["AAA"], bars)
    assert list(load_prices(f"{tmp_path}/**/*.csv")) == ["AAA"]


def test_a_file_for_each_day_or_a_folder_for_each_symbol(tmp_path):
    truth = simulate_prices(20, 3)
    table = pd.concat(dict(truth), names=["symbol"]).reset_index()
    table.to_parquet(tmp_path / "parts", partition_cols=["symbol"])
    (tmp_path / "days").mkdir()
    for date, rows in table.groupby("date"):
        rows.to_csv(tmp_path / f"days/{date:%d%m%Y}.csv", index=False)
    for folder in ("parts", "days"):
        prices = load_prices(tmp_path / folder)
        np.testing.assert_allclose([prices[symbol] for symbol in truth], list(truth.values()))


def test_symbols_from_folders_and_yearly_files_and_one_bad_file(tmp_path):
    bars = simulated(300)
    for name in ("AAPL", "msft"):
        (tmp_path / name).mkdir()
        bars.to_csv(tmp_path / name / "daily.csv")
    for year in ("2000", "2001"):
        bars.loc[year].to_csv(tmp_path / f"IBM_{year}.csv")
    (tmp_path / "BAD.csv").write_text("Date,Close\n2020-01-01,abc\n2020-01-02,3\n")
    prices = load_prices(tmp_path)
    assert {name: len(each) for name, each in prices.items()} == {"AAPL": 300, "IBM": 300, "MSFT": 300}
    assert "BAD: left out" in prices.doubts[0] and "'abc'" in prices.doubts[0]


@pytest.mark.parametrize("limit", ["sources.MAX_ROWS", "sources.MAX_SYMBOLS", "files.MAX_ROWS"])
def test_limits(tmp_path, monkeypatch, limit):
    pd.concat(dict(simulate_prices(20, 3)), names=["symbol"]).to_parquet(path := tmp_path / "all.parquet")
    monkeypatch.setattr(f"kbars.data.{limit}", 2)
    with pytest.raises(KbarsError, match=r"limit (of|is) 2"):
        load_prices(path)


def test_a_cache_that_was_not_updated_is_a_doubt(yahoo):
    yahoo.add("X")
    assert not load_prices("X").doubts
    yahoo.now, yahoo.every_request = yahoo.now + pd.Timedelta(days=9), 500
    for start in (None, "2024-06"):
        assert "X: not updated" in load_prices("X", start).doubts[0]


def test_renames_join_a_history(tmp_path):
    bars = simulated(50)
    bars.assign(ticker=np.repeat(["FB", "META"], 25)).to_csv(tmp_path / "long.csv")
    (tmp_path / "renames.csv").write_text("old,new\nfb,META\n")
    for renames in ({"FB": "META"}, tmp_path / "renames.csv"):
        prices = load_prices(tmp_path / "long.csv", renames=renames)
        assert list(prices) == ["META"] and len(prices["META"]) == 50 and "from FB" in prices.notes[0]
    assert load_prices(load_prices(tmp_path / "long.csv"), renames=renames)["META"].equals(prices["META"])


def test_tickers_mix_with_files_and_are_never_guessed_at(yahoo, tmp_path):
    listed = yahoo.add("META")
    listed.iloc[30:, [0, 1, 2, 3, 5]] /= 2
    yahoo.add("BRK-B")
    simulated(50).to_csv(tmp_path / "SIM.csv")
    prices = load_prices(["FB", tmp_path / "SIM.csv", "BRK.B", "NOPE"], renames={"FB": "META"})
    assert set(prices) == {"META", "SIM", "BRK-B"}
    np.testing.assert_allclose(prices["META"]["close"], listed["close"])
    assert any(doubt.startswith("NOPE") for doubt in prices.doubts)


@pytest.mark.parametrize("name", ["AAPL.csv", "AAPL.cvs", "prices", "data/AAPL", "*.none", "", "~nobody/x", "x" * 300])
def test_a_mistyped_file_never_goes_to_yahoo(yahoo, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for load in (load_prices, load_fundamentals, load_membership, list_tickers):
        with pytest.raises(KbarsError, match="no file"):
            load(name)
    assert not yahoo.requests


def test_reading_a_file_imports_nothing_heavy(tmp_path):
    simulated(50).to_csv(path := tmp_path / "SIM.csv")
    code = (
        "import sys, kbars.data; kbars.data.load_prices(sys.argv[1]); "
        "print(*{'numba', 'scipy', 'yfinance', 'backtrader'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True) == "\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "no file missing.csv"),
        (["sample:dax"], "sample:nasdaq"),
        (["sample:nasdaq", "2030"], "no bars"),
        (["sample:nasdaq", "soon"], "start must be a date"),
        ([["sample:nasdaq", "sample:nasdaq"]], "two sources"),
        (["sample:nasdaq", ""], "start must be a date"),
        (["sample:nasdaq", "01/02/2015"], "start must be a date"),
        ([[]], "no bars"),
        ([3], "Cannot read prices"),
    ],
)
def test_clear_errors(arguments, message):
    with pytest.raises(KbarsError, match=message):
        load_prices(*arguments)
