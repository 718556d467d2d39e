import numpy as np
import pandas as pd
import pytest
from harness import OHLC, simulated

from kbars.base import KbarsError
from kbars.data import load_prices

TRUE = simulated(120)
TRUE.attrs = {}
BEFORE = np.arange(120) < 60
DAY = f"{TRUE.index[60]:%F}"


def scaled(bars, prices, volume=1):
    return bars.assign(**bars[OHLC].mul(prices, axis=0), volume=bars["volume"] * volume)


def split(ratio, bars=TRUE, before=BEFORE):
    """The bars as traded, had each share become `ratio` shares."""
    factor = np.where(before, ratio, 1)
    return scaled(bars, factor, 1 / factor)


def assert_read_as(source, expected, **options):
    prices = load_prices(source, **options)
    pd.testing.assert_frame_equal(prices["DATA"], expected, check_freq=False, rtol=1e-9)
    return prices


def with_events():
    """Traded prices around a 3:2 split and an earlier dividend of 2%."""
    traded = scaled(split(1.5), np.where(np.arange(120) < 30, 1 / 0.98, 1))
    dividend = np.where(np.arange(120) == 30, 0.02 * traded["close"].iloc[29], 0)
    return traded.assign(dividend=dividend, split=np.where(np.arange(120) == 60, 1.5, 1))


@pytest.mark.parametrize(
    "write",
    [
        lambda bars: bars,
        lambda bars: bars.assign(adj_close=TRUE["close"]),
        lambda bars: bars.assign(split=1 / bars["split"]),
        lambda bars: bars.assign(split=bars["split"].map({1.5: "3:2", 1: ""})),
        lambda bars: bars.assign(split=bars["split"].replace(1, 0)).rename(columns={"split": "Stock Splits"}),
    ],
)
def test_a_split_and_a_dividend_adjust_all_four_prices_once(write):
    prices = assert_read_as(write(with_events()), TRUE)
    assert prices.notes and not prices.doubts
    assert assert_read_as(prices["DATA"], TRUE).notes == prices.notes


@pytest.mark.parametrize("heading", ["Stock Splits", "split"])
def test_events_beside_adjusted_prices_are_not_applied_again(heading):
    events = with_events()
    assert assert_read_as(TRUE.assign(dividend=events["dividend"], **{heading: events["split"]}), TRUE).notes


def test_an_adjusted_close_that_contradicts_the_traded_price():
    invented = TRUE.assign(adj_close=TRUE["close"] * np.where(BEFORE, 3, 1))
    assert "left out" in assert_read_as(invented, TRUE).doubts[0]
    early = split(2).assign(adj_close=TRUE["close"] * np.where(np.arange(120) == 59, 2, 1), adj_volume=TRUE["volume"])
    assert "moved a bar" in assert_read_as(early, TRUE).doubts[0]


@pytest.mark.parametrize(("ratio", "name"), [(2, "2:1"), (7, "7:1"), (20, "20:1"), (0.5, "1:2"), (1 / 16, "1:16")])
def test_an_unstated_split_is_undone(ratio, name):
    (note,) = assert_read_as(split(ratio), TRUE).doubts
    assert DAY in note and f"undone as a {name} split" in note


def test_a_split_between_two_days_of_hourly_bars():
    hourly = simulated(24 * 30, frequency="h").between_time("9:00", "16:00")
    hourly.attrs = {}
    assert_read_as(split(4, hourly, hourly.index < "2000-01-20"), hourly)


def crash(volume):
    return scaled(TRUE, np.where(BEFORE, 1, 0.5), np.where(np.arange(120) == 60, volume, 1))


KEPT = {
    "heavy volume": crash(20),
    "volume that fades": crash(1).assign(volume=np.r_[[1e6] * 60, 7e6, 5e6, 4e6, 3e6, 2e6, [1e6] * 55]),
    "unchanged volume": crash(1).assign(volume=1e6),
    "a takeover": scaled(TRUE, np.where(BEFORE, 1, 5)).assign(volume=np.r_[[1e6] * 60, 4e7, [8e5] * 59]),
    "a wild day": crash(2).assign(low=lambda bars: bars["low"] * np.where(np.arange(120) == 60, 0.7, 1)),
    "trade dries up": scaled(TRUE, np.where(BEFORE, 1, 0.1), np.where(BEFORE, 1, 0.5)),
    "after a long halt": split(2).drop(TRUE.index[40:60]),
    "a fall that is soon made good": scaled(TRUE, np.where(np.isin(np.arange(120), [60, 61, 62]), 0.5, 1)),
    "three for two": split(1.5),
    "no volume": split(2)[OHLC],
    "closes alone": split(2)[["close", "volume"]],
}


@pytest.mark.parametrize("kind", KEPT)
def test_a_jump_without_full_evidence_is_kept_and_doubted(kind):
    prices = assert_read_as(KEPT[kind], KEPT[kind])
    assert any(DAY in doubt and "jumped" in doubt for doubt in prices.doubts)
    assert load_prices(prices["DATA"]).doubts == load_prices(prices).doubts == prices.doubts
    assert not load_prices(KEPT[kind], start=TRUE.index[70]).doubts


def spiked(ratio, columns, volume=1):
    bars = TRUE.copy()
    bars.loc[DAY, columns] *= ratio
    bars.loc[DAY, "volume"] *= volume
    return bars


@pytest.mark.parametrize("bars", [split(2), spiked(0.5, OHLC)])
def test_trusted_sources_are_never_guessed_at(bars):
    assert not assert_read_as(bars, bars, adjusted=True).notes
    assert assert_read_as(bars.assign(adj_close=bars["close"]), bars).doubts
    from_yfinance = pd.concat({"DATA": bars}, axis=1).swaplevel(axis=1).rename_axis(columns=["Price", "Ticker"])
    assert assert_read_as(from_yfinance, bars).doubts
    ours = bars.copy()
    ours.attrs["symbol"] = "DATA"
    assert not assert_read_as(ours, ours).notes


@pytest.mark.parametrize(("ratio", "columns"), [(0.5, ["close"]), (100, OHLC), (0.1, OHLC)])
def test_a_spike_by_a_whole_ratio_is_repaired(ratio, columns):
    assert DAY in assert_read_as(spiked(ratio, columns), TRUE).notes[0]


@pytest.mark.parametrize("bars", [spiked(0.5, OHLC, volume=10), spiked(0.4, OHLC), spiked(0.73, OHLC)])
def test_other_spikes_stay(bars):
    assert_read_as(bars, bars)


def test_one_tick_of_a_penny_stock_is_no_spike():
    bars = TRUE.assign(**dict.fromkeys(OHLC, np.where(np.arange(120) == 60, 0.01, 0.02)))
    assert_read_as(bars, bars)


@pytest.mark.parametrize(("close", "doubted"), [(np.nan, False), (0, False), (np.inf, False), (-37.6, True)])
def test_a_row_without_a_usable_close_is_dropped(close, doubted):
    bars = TRUE.copy()
    bars.loc[DAY, "close"] = close
    prices = assert_read_as(bars, TRUE.drop(DAY))
    assert DAY in prices.notes[0] and bool(prices.doubts) == doubted


def test_a_last_row_with_volume_and_no_prices():
    bars = TRUE.copy()
    bars.iloc[-1, :4] = np.nan
    assert "no close" in assert_read_as(bars, TRUE[:-1]).notes[0]


@pytest.mark.parametrize("factor", [0, np.nan, 0.5])
def test_bad_opens_become_the_close(factor):
    bars, expected = TRUE.copy(), TRUE.copy()
    bars.iloc[10:15, 0] *= factor
    expected.iloc[10:15, 0] = TRUE["close"].iloc[10:15]
    assert ": 5," in assert_read_as(bars, expected).notes[0]


def test_an_impossible_bar_is_widened():
    bars, expected = TRUE.copy(), TRUE.copy()
    bars.loc[DAY, "close"] = expected.loc[DAY, ["close", "high"]] = TRUE.loc[DAY, "high"] + 0.5
    assert "widened" in assert_read_as(bars, expected).notes[0]


def test_repeated_dates():
    assert not assert_read_as(pd.concat([TRUE[:80], TRUE[50:]]), TRUE).doubts
    corrected = pd.concat([scaled(TRUE[60:61], 1.01), TRUE]).sort_index(kind="stable")
    assert assert_read_as(corrected, TRUE).doubts == assert_read_as(corrected[::-1], TRUE).doubts != []
    with pytest.raises(KbarsError, match="120 rows repeat a date with other prices"):
        load_prices(pd.concat([TRUE, scaled(TRUE, 1.1)]))


@pytest.mark.parametrize(
    ("frequency", "last", "running", "over"),
    [
        ("B", "2024-06-12", "2024-06-12 15:00", "2024-06-13 00:01"),
        ("h", "2024-06-12 14:00", "2024-06-12 14:59", "2024-06-12 15:00"),
        ("W-MON", "2024-06-10", "2024-06-14 12:00", "2024-06-15 12:00"),
        ("MS", "2024-06-01", "2024-06-20", "2024-07-01"),
    ],
)
def test_an_unfinished_last_bar_is_dropped(monkeypatch, frequency, last, running, over):
    bars = TRUE.set_axis(pd.date_range(end=last, periods=120, freq=frequency, name="date", unit="us"))
    monkeypatch.setattr("kbars.data.clean_dates._now", lambda raw: np.datetime64(running))
    assert "unfinished" in assert_read_as(bars, bars[:-1]).notes[0]
    assert_read_as(bars, bars, end=last[:10])
    monkeypatch.setattr("kbars.data.clean_dates._now", lambda raw: np.datetime64(over))
    assert_read_as(bars, bars)


@pytest.mark.parametrize("bars", [TRUE[:1], scaled(TRUE, 1e-9), scaled(TRUE, 1e12), TRUE.iloc[[0, 1, 20]]])
def test_odd_but_sound_bars_are_left_alone(bars):
    assert not assert_read_as(bars, bars).notes


def test_constant_prices_are_kept_and_doubted():
    (doubt,) = assert_read_as(TRUE * 0 + 5, TRUE * 0 + 5).doubts
    assert "one unchanged close" in doubt


ROWS = np.arange(120)


@pytest.mark.parametrize(
    "bars",
    [
        split(4).assign(split=np.where(ROWS == 59, 4, 1)),
        split(4).assign(split=np.where(ROWS == 60, "4-for-1", "")),
        split(4).assign(split_factor=np.where(BEFORE, 4, 1)),
        split(4).assign(split_factor=np.where(BEFORE, 0.25, 1)),
        split(4).assign(split_factor=np.where(BEFORE, 1, 4)),
        pd.concat([split(4), pd.DataFrame({"split": 4}, TRUE.index[60:61])]),
    ],
)
def test_a_split_however_it_is_stated(bars):
    assert not assert_read_as(bars, TRUE).doubts


def test_a_yearly_dividend_on_every_row_is_not_applied():
    assert "yearly rate" in assert_read_as(TRUE.assign(dividend=2.0), TRUE).doubts[0]


@pytest.mark.parametrize(("name", "ratio", "cut"), [("high", 100, True), ("low", 1e-4, True), ("low", 0.4, False)])
def test_a_wild_high_or_low(name, ratio, cut):
    expected = spiked(ratio, [name])
    if cut:
        expected.loc[DAY, name] = TRUE.loc[DAY, ["open", "close"]].agg("max" if name == "high" else "min")
    assert DAY in assert_read_as(spiked(ratio, [name]), expected).doubts[0]


def test_weekends_filled_forward_are_dropped():
    assert "weekend" in assert_read_as(TRUE.asfreq("D").ffill(), TRUE).notes[0]


def test_a_hole_of_months_is_a_doubt():
    holed = TRUE.drop(TRUE.index[30:90])
    assert "holes" in assert_read_as(holed, holed).doubts[0]
    assert not load_prices(holed, start=TRUE.index[90]).doubts and not load_prices(TRUE.asfreq("BQE")).doubts


def test_daily_bars_are_put_on_their_date_whatever_their_source():
    prices = load_prices({"A": simulated(120), "B": simulated(120).shift(16, "h"), "C": TRUE.shift(9, "h")})
    assert all(bars.index.equals(TRUE.index) for bars in prices.values())


def test_seven_day_bars_late_in_the_utc_day_are_a_doubt():
    bars = TRUE.set_axis(pd.date_range("2020", periods=120, tz="Asia/Tokyo").tz_convert("UTC"))
    assert "a day early" in load_prices(bars).doubts[0]


def test_only_leaves_out_the_other_symbols_notes():
    prices = load_prices({"BRK-B": split(2), "B": split(3), "NONE": TRUE * 0}).only(["brk.b"])
    assert [note.split(":")[0] for note in prices.notes] == ["BRK-B", "BRK-B", "NONE"] and len(prices.doubts) == 1


@pytest.mark.parametrize("again", [lambda prices: prices, lambda prices: prices["DATA"]], ids=["result", "frame"])
@pytest.mark.parametrize("bars", [split(2), split(1.5), spiked(3, ["high"])], ids=["undone", "kept", "counted"])
def test_doubts_on_other_dates_are_left_out_when_loaded_bars_are_cut(bars, again):
    loaded = again(load_prices(bars))
    for span, doubts in [((TRUE.index[61], None), 0), ((None, TRUE.index[59]), 0), ((DAY, DAY), 1)]:
        cut, direct = load_prices(loaded, *span), load_prices(bars, *span)
        assert cut.doubts == direct.doubts == list(cut["DATA"].attrs.get("doubts", ())) and len(cut.doubts) == doubts
    assert load_prices(loaded).doubts


def test_bars_before_a_guessed_split_say_that_they_were_scaled():
    assert "guessed splits" in load_prices(split(2), end=TRUE.index[30]).notes[0]


def test_a_symbol_with_no_bars_in_the_dates_asked_for_takes_its_doubts_along():
    both = {"OLD": TRUE.assign(dividend=0.01), "NEW": TRUE.shift(500, "B")}
    assert load_prices(both).doubts
    assert load_prices(both, "2001").notes == ["OLD: left out, with no bars in the dates asked for."]


def test_real_splits_are_found_and_real_falls_kept(real_data):
    table = pd.read_parquet(real_data / "prices/sp500_2000_2022_tiingo.parquet")
    prices = load_prices(table.drop(columns=["adj_close", "dividend", "split_ratio"]))
    table = table.set_index(["ticker", "date"]).sort_index()

    def step(symbol, date):
        factor = (prices[symbol]["close"] / table.loc[symbol, "close"]).loc[:date]
        return factor.iloc[-1] / factor.iloc[-2]

    splits = table.query("split_ratio > 1.99 or split_ratio < 0.501")["split_ratio"]
    found = sum(np.isclose(step(*key), ratio, rtol=0.01) for key, ratio in splits.items())
    assert len(splits) == 360 and found >= 0.95 * 360
    real = "AAPL 2000-09-29,REGN 2003-03-31,PCG 2019-01-14,STT 2008-09-29,BAC 2009-01-20,PCG 2018-11-15,OKE 2020-03-18"
    assert [step(*fall.split()) for fall in real.split(",")] == pytest.approx([1] * 7)


def test_real_faults(real_data):
    kaggle = load_prices(real_data / "prices/sp500_2013_2018_kaggle.parquet")
    assert kaggle["LNT"].loc["2016-05-19", "close"] == 35.74 and "BRK-B" in list(kaggle)
    for name, doubt in [("nifty50", "TATASTEEL.NS: on 2022-06-16"), ("multi", "CL=F"), ("crypto", "2017-12-18")]:
        prices = load_prices(str(real_data / f"prices/{name}*"))
        assert any(doubt in text for text in prices.doubts)
        for bars in prices.values():
            assert bars.index.is_unique and (bars["low"] > 0).all() and bars["high"].equals(bars[OHLC].max(axis=1))
