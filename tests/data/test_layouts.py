"""Files as sites, brokers and spreadsheets write them. All are written here, from made-up bars."""

import gzip
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
from harness import OHLC
from hypothesis import given, settings
from hypothesis import strategies as st

from kbars.base import KbarsError
from kbars.data import load_prices, simulate_prices


@cache
def made_up(n_bars=40, seed=0, scale=20, **options):
    bars = simulate_prices(n_bars, seed=seed, start="2021-03-01", **options)["SIM"]
    bars = bars.assign(**(bars[OHLC] * scale).round(2))
    bars.attrs = {}
    return bars


DAILY, HOURLY, OTHER = made_up(), made_up(400, frequency="h"), made_up(seed=1)
CONTINENTAL = str.maketrans(".,", ",.")


def lines(template, bars=DAILY):
    """A line for each bar. O, H, L, C and V are written 1.234,56."""
    for d, (o, h, low, c, v) in bars.iterrows():
        values = {"o": o, "h": h, "l": low, "c": c, "v": int(v)}
        local = {name.upper(): f"{value:,}".translate(CONTINENTAL) for name, value in values.items()}
        yield template.format(d=d, s=int(d.timestamp()), **values, **local)


def assert_bars(found, expected, columns=(*OHLC, "volume")):
    assert found.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found[list(columns)], expected[list(columns)], rtol=1e-12)


def load_text(folder, *rows, encoding="utf-8", **options):
    (path := folder / "X.csv").write_text("\n".join(rows) + "\n", encoding=encoding)
    return load_prices(path, **options)


# The lines above the bars, and a bar's line.
DAILY_KINDS = {
    "numbered headings": ("date,1. open,2. high,3. low,4. close,5. volume", "{d:%F},{o},{h},{l},{c},{v}"),
    "an exchange's many prices": (
        '"Date ","series ","OPEN ","HIGH ","LOW ","PREV. CLOSE ","ltp ","close ","vwap ","52W H ","VOLUME "',
        '"{d:%d-%b-%Y}","EQ","{o:,}","{h:,}","{l:,}","{o:,}","{h:,}","{c:,}","{l:,}","9,999.00","{v:,}"',
    ),
    "a terminal's details": (
        "Security,ABC US Equity\nStart Date,3/1/2021 0:00\nEnd Date,4/23/2021 0:00\nPeriod,D\n\n"
        "Date,PX_LAST,PX_OPEN,PX_HIGH,PX_LOW,PX_VOLUME",
        "{d.month}/{d.day}/{d.year},{c},{o},{h},{l},{v}",
    ),
    "a quote above the table": (
        "Last price,2034.5,2021-04-23\nDate,Open,High,Low,Close,Volume",
        "{d:%F},{o},{h},{l},{c},{v}",
    ),
    "stamped at the close": ("Date,Open,High,Low,Close,Volume", "{d:%m/%d/%Y} 16:00:00,{o},{h},{l},{c},{v}"),
    "dollars in quotes": (
        "Date,Open,High,Low,Close*,Volume",
        '{d:%m/%d/%y},"${o:,}","${h:,}","${l:,}","${c:,}","{v:,}"',
    ),
    "euros": ("Datum;Eröffnung;Hoch;Tief;Schluss;Stück", "{d:%d.%m.%y};{O} €;{H} €;{L} €;{C} €;{V}"),
    "Portuguese": (
        '"Data","Último","Abertura","Máxima","Mínima","Vol."',
        '"{d:%d.%m.%Y}","{C}","{O}","{H}","{L}","{V}"',
    ),
    "Refinitiv": ("Date,OPEN_PRC,HIGH_1,LOW_1,TRDPRC_1,ACVOL_UNS", "{d:%F},{o},{h},{l},{c},{v}"),
    "24 hours": ("Date,24h Open (USD),24h High (USD),24h Low (USD),Close,Vol", "{d:%F},{o},{h},{l},{c},{v}"),
    "pence and settlements": ("Date,Open,High,Low,Close,Volume", "{d:%F},{o}p,{h}p,{l}p,{c}s,{v}"),
    "CRSP's quotes": ("date,OPENPRC,ASKHI,BIDLO,PRC,VOL", "{d:%F},{o},{h},{l},-{c},{v}"),
    "Polish": ("Data,Otwarcie,Najwyższy,Najniższy,Zamknięcie,Wolumen", "{d:%F},{o},{h},{l},{c},{v}"),
    "Japanese": ("日付,始値,高値,安値,終値,出来高", "{d.year}年{d.month}月{d.day}日,{o},{h},{l},{c},{v}"),
    "an unknown language": ("Päivä;Avaus;Ylin;Alin;Päätös;Vaihto", "{d:%d.%m.%Y};{O};{H};{L};{C};{V}"),
    "only the close is headed as adjusted": ("Date,Open,High,Low,Adj Close,Volume", "{d:%F},{o},{h},{l},{c},{v}"),
    "single letters": ("v,vw,o,c,h,l,t,n", "{v},{c},{o},{c},{h},{l},{s}000,17"),
    "R's zoo": ('"Index" "X.Open" "X.High" "X.Low" "X.Close" "X.Volume"', "{d:%F} {o} {h} {l} {c} {v}"),
    "R's row names": ('"Open","High","Low","Close","Volume"', '"{d:%F}",{o},{h},{l},{c},{v}'),
    "a link above": (
        "https://example.com\nunix,date,symbol,open,high,low,close,Volume BTC,Volume USD",
        "{s},{d:%F %T},BTC/USD,{o},{h},{l},{c},{v},1.5",
    ),
    "an index column": (",date,open,high,low,close,volume", "{v},{d:%F},{o},{h},{l},{c},{v}"),
    "units": (
        "Date,Open (USD),High (USD),Low (USD),Close (USD),Volume\n,USD,USD,USD,USD,shares",
        "{d:%F},{o},{h},{l},{c},{v}",
    ),
    "year, month and day": (
        "Year,Month,Day,Open,High,Low,Close,Volume",
        "{d.year},{d.month},{d.day},{o},{h},{l},{c},{v}",
    ),
    "six-digit dates": ("<TICKER>,<DATE>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>", "X,{d:%y%m%d},{o},{h},{l},{c},{v}"),
    "Sydney's midnight": ("Date,Open,High,Low,Close,Volume", "{d:%F} 00:00:00+11:00,{o},{h},{l},{c},{v}"),
    "aligned with spaces": ("Date        Open  High  Low  Close  Volume", "{d:%F}  {o:9}  {h:9}  {l:9}  {c:9}  {v:9}"),
    "no header, symbol first": ("", "ABC,{d:%Y%m%d},{o},{h},{l},{c},{v}"),
    "no header, low first": ("", "{s},{l},{h},{o},{c},{v}"),
    "no header, close first": ("Prices of ABC", "{d:%F},{c},{o},{h},{l},{v}"),
    "no header, adjusted close": ("", "{d:%F},{o},{h},{l},{c},{c},{v}"),
}
HOURLY_KINDS = {
    "separate time": (
        '"Date","Time","Open","High","Low","Close","Vol"',
        "{d:%m/%d/%Y},{d:%I:%M %p},{o},{h},{l},{c},{v}",
    ),
    "time as a number": (
        "<DATE>;<TIME>;<OPEN>;<HIGH>;<LOW>;<CLOSE>;<VOL>",
        "{d:%Y%m%d};{d.hour}0000;{o};{h};{l};{c};{v}",
    ),
    "milliseconds": ("Gmt time,Open,High,Low,Close,Volume", "{d:%d.%m.%Y %T}.000 GMT+0200,{o},{h},{l},{c},{v}"),
    "a named zone": ("date,open,high,low,close,volume", "{d:%Y%m%d  %T} US/Eastern,{o},{h},{l},{c},{v}"),
    "a date and a timestamp": ("date,time,open,high,low,close,volume", "{d:%F},{d:%FT%TZ},{o},{h},{l},{c},{v}"),
    "bid and ask": ("time,AskClose,BidOpen,BidHigh,BidLow,BidClose,Volume", "{s},{h},{o},{h},{l},{c},{v}"),
    "no header, packed": ("", "{d:%Y%m%d %H%M%S};{o};{h};{l};{c};{v}"),
    "no header, separate time": ("", "{d:%Y.%m.%d},{d:%H:%M},{o},{h},{l},{c},{v}"),
    "no header, time as a number": ("", "{d:%Y%m%d},{d:%H%M},{o},{h},{l},{c},{v}"),
    "no header, microseconds": ("", "{s}000000,{o},{h},{l},{c},{v},{s}999999,12.5,308,1.5,2.5,0"),
}


@pytest.mark.parametrize("kind", [*DAILY_KINDS, *HOURLY_KINDS])
def test_one_symbol(tmp_path, kind):
    (head, template), bars = (DAILY_KINDS[kind], DAILY) if kind in DAILY_KINDS else (HOURLY_KINDS[kind], HOURLY)
    (found,) = load_text(tmp_path, head, *lines(template, bars)).values()
    assert_bars(found, bars)


@settings(max_examples=120)
@given(st.data())
def test_random_bars_in_random_layouts_read_back_equal(tmp_path_factory, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    frequency, clock = pick(("B", ""), ("W-FRI", ""), ("4h", " %H:%M"), ("4h", "T%H:%M:%S+09:00"))
    symbols = pick(["X"], ["NA", "7203", "BRK-B"])
    frames = {name: made_up(120, pick(*range(9)), pick(0.1, 1, 1e4), frequency=frequency) for name in symbols}
    table = pd.concat(frames, names=["symbol"]).reset_index().sort_values(pick("date", ["symbol", "date"]))
    table["date"] = table["date"].dt.strftime(pick("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%b %d, %Y", "%d-%b-%y") + clock)
    marks, spelling = pick({}, CONTINENTAL, {44: "\xa0", 46: ","}, {44: "'"}), pick("{:.2f}", "{:,.2f}", "${:,.2f}")
    table[OHLC] = table[OHLC].map(lambda price: spelling.format(price).translate(marks))
    table["volume"] = table["volume"].astype(int)
    table = table[data.draw(st.permutations(list(table)))].iloc[:: pick(1, -1)]
    table = table.rename(columns=pick(str.lower, str.title, " {} ".format, lambda name: f"<{name.upper()}>"))
    text = table.to_csv(sep=pick(*",;\t|"), index=False, quoting=pick(0, 1), lineterminator=pick("\n", "\r\n"))
    path = tmp_path_factory.mktemp("layout") / "bars.csv"
    text = pick("", "Price history\n\n", "Exported,2024-01-31\n") + text + pick("", "\n\n", "Source: a vendor\n")
    path.write_bytes(text.encode(pick("utf-8", "utf-8-sig", "utf-16")))
    prices = load_prices(path)
    assert sorted(prices) == sorted(frames)
    for symbol, bars in frames.items():
        assert_bars(prices[symbol], bars)


BOTH = pd.concat({"AAA": DAILY, "LOW": OTHER}, axis=1, names=["Ticker", "Price"]).rename(columns=str.title, level=1)
MANY = {
    "ticker over price": BOTH,
    "price over ticker": BOTH.swaplevel(axis=1).sort_index(axis=1),
    "unlabelled levels": BOTH.rename_axis(columns=[None, None]),
    "joined headings": BOTH.set_axis([f"{field}_{symbol}" for symbol, field in BOTH], axis=1),
    "tuples": BOTH.set_axis([str((field, symbol)) for symbol, field in BOTH], axis=1),
    "long": BOTH.stack(0),
    "long, symbol first": BOTH.stack(0).swaplevel().sort_index(),
    "long, by name": BOTH.stack(0).rename_axis(["date", "Company"]),
}


@pytest.mark.parametrize("suffix", ["frame", "csv", "excel", "parquet"])
@pytest.mark.parametrize("kind", MANY)
def test_many_symbols(tmp_path, kind, suffix):
    source = MANY[kind]
    if suffix != "frame":
        source = tmp_path / f"many.{suffix.replace('excel', 'xlsx')}"
        getattr(MANY[kind], f"to_{suffix}")(source)
    prices = load_prices(source)
    assert list(prices) == ["AAA", "LOW"]
    assert_bars(prices["AAA"], DAILY)
    assert_bars(prices["LOW"], OTHER)


def test_wide_closes_with_tickers_that_look_like_headings(tmp_path):
    wide = pd.DataFrame({name: DAILY["close"] * n for n, name in enumerate(["LOW", "C", "V", "7203", "BF.B"], 1)})
    wide.iloc[:9, 1] = wide.iloc[-9:, 2] = np.nan
    wide.to_csv(tmp_path / "wide.csv")
    for prices in map(load_prices, (wide, tmp_path / "wide.csv")):
        assert {name: bars.shape for name, bars in prices.items()} == {
            "LOW": (40, 1), "C": (31, 1), "V": (31, 1), "7203": (40, 1), "BF-B": (40, 1)
        }  # fmt: skip
        assert not prices.notes and prices["bf.b"] is prices["BF-B"]


@pytest.mark.parametrize("blank", [0, 1])
def test_a_blank_among_the_first_rows_loses_no_bar(tmp_path, blank):
    rows = list(lines("{d:%F},{c}"))
    rows[blank] = rows[blank][:10] + ",."
    prices = load_text(tmp_path, "Saved,2024-01-31", "when,SP500", *rows)
    assert_bars(prices["SP500"], DAILY.drop(DAILY.index[blank]), ["close"])


@pytest.mark.parametrize("names", ["AAPL NAV MSFT", "AAPL PRC LAST", "AAPL OPEN LOW", "AAPL TIC SYM"])
def test_headings_among_tickers_are_tickers(tmp_path, names):
    wide = pd.DataFrame({name: DAILY["close"] * n for n, name in enumerate(names.split(), 1)})
    assert list(load_text(tmp_path, wide.to_csv())) == names.split()


@pytest.mark.parametrize("head", ["Date,AAA,Date,BBB", "Date,AAA,Date.1,BBB", "AAA,,BBB,\nDate,Close,Date,Close"])
def test_tables_side_by_side_keep_their_own_dates(tmp_path, head):
    rows = zip(lines("{d:%F},{c}"), [*lines("{d:%F},{c}", OTHER[5:]), *[","] * 5])
    prices = load_text(tmp_path, head, *map(",".join, rows))
    assert_bars(prices["AAA"], DAILY, ["close"])
    assert_bars(prices["BBB"], OTHER[5:], ["close"])


@pytest.mark.parametrize("swapped", ["%Y-%d-%m", "%m/%d/%Y"])
def test_dates_half_swapped_by_a_spreadsheet(tmp_path, swapped):
    dates = [day.strftime("%d/%m/%Y" if day.day > 12 else swapped) for day in DAILY.index]
    prices = load_text(tmp_path, DAILY.set_axis(dates).to_csv())
    assert_bars(prices["X"], DAILY)
    assert "swapped" in prices.doubts[0]


def test_months_with_short_years(tmp_path):
    monthly = made_up(frequency="MS")
    assert_bars(load_text(tmp_path, monthly.to_csv(date_format="%b-%y"))["X"], monthly)


def test_a_row_for_each_field(tmp_path):
    tidy = DAILY.stack().rename_axis(["Date", "Field"]).rename("Value")
    assert_bars(load_text(tmp_path, tidy.to_csv())["X"], DAILY)


def test_companies_stacked_with_no_shared_dates():
    assert list(load_prices(pd.concat([DAILY[:20].assign(Name="A"), OTHER[20:].assign(Name="B")]))) == ["A", "B"]


def test_a_stray_mark_after_a_symbol_is_a_doubt():
    prices = load_prices(DAILY.assign(Symbol=["BP.", *["BP"] * 39]))
    assert list(prices) == ["BP.", "BP"] and prices.doubts[0].startswith("BP: rows under 'BP.'")


def test_four_stocks_of_like_price_are_not_one_bar():
    wide = pd.DataFrame({name: DAILY["close"] + 50 * n for n, name in enumerate(["ko", "mo", "pm", "pep"])})
    assert list(load_prices(wide)) == list(wide)


def test_a_sheet_for_each_symbol(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Two stocks"]}).to_excel(book, sheet_name="Read me", index=False)
        DAILY.to_excel(book, sheet_name="AAA", startrow=3, startcol=2)
        OTHER.to_excel(book, sheet_name="BBB")
    prices = load_prices(path)
    assert list(prices) == ["AAA", "BBB"]
    assert_bars(prices["AAA"], DAILY)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encodings_of_spreadsheets(tmp_path, encoding):
    head, template = DAILY_KINDS["euros"]
    prices = load_text(tmp_path, head, *lines(template), encoding=encoding)
    assert_bars(prices["X"], DAILY)
    assert not prices.notes


def test_packed_files(tmp_path):
    (tmp_path / "A.csv.gz").write_bytes(gzip.compress(DAILY.to_csv().encode()))
    with zipfile.ZipFile(tmp_path / "B.zip", "w") as archive:
        archive.writestr("B.csv", OTHER.to_csv())
    prices = load_prices(tmp_path)
    assert_bars(prices["A"], DAILY)
    assert_bars(prices["B"], OTHER)


def test_remarks_totals_and_a_cut_last_line_are_no_bars(tmp_path):
    head, rows = "Date,Open,High,Low,Close,Volume", list(lines("{d:%F},{o},{h},{l},{c},{v}"))
    prices = load_text(tmp_path, head, *rows[:9], head, "2021-03-11,0.24 Dividend,,,,", *rows[9:], "Total,,,,9e9,")
    assert_bars(prices["X"], DAILY)
    prices = load_text(tmp_path, head, *rows[:-1], rows[-1].rsplit(",", 1)[0][:-4])
    assert_bars(prices["X"], DAILY[:-1])
    assert "cut short" in prices.notes[0]
    path = tmp_path / "X.csv"
    path.write_text(path.read_text().rstrip())
    assert load_prices(path).notes == prices.notes and load_prices(path)["X"].equals(prices["X"])


@pytest.mark.parametrize("zone", ["Asia/Kolkata", "Australia/Sydney", "Europe/London", "America/New_York"])
def test_midnights_written_in_utc_keep_their_day(zone):
    assert_bars(load_prices(DAILY.tz_localize(zone).tz_convert("UTC"))["DATA"], DAILY)


def test_intraday_bars_keep_their_clock_unless_clocks_clash():
    local, autumn = HOURLY[:200], HOURLY.shift(245, "D")
    assert_bars(load_prices(local.tz_localize("Asia/Tokyo"))["DATA"], local)
    assert_bars(load_prices(autumn.tz_localize("UTC").tz_convert("America/New_York"))["DATA"], autumn)
    prices = load_prices({zone: local.tz_localize("UTC").tz_convert(zone) for zone in ("Japan", "Poland")})
    assert_bars(prices["Japan"], local)
    assert_bars(prices["Poland"], local)
    assert "UTC" in prices.notes[0]


def test_options_settle_what_a_file_leaves_open(tmp_path):
    rows = ["date;close", "01/02/2024;1,234", "01/03/2024;1,235"]
    with pytest.raises(KbarsError, match=r"X\.csv.*01/02/2024.*--date-order dmy or mdy"):
        load_text(tmp_path, *rows)
    with pytest.raises(KbarsError, match=r"X\.csv.*1,234.*--decimal"):
        load_text(tmp_path, *rows, date_order="dmy")
    bars = load_text(tmp_path, *rows, date_order="dmy", decimal=",")["X"]
    assert bars["close"].to_dict() == {pd.Timestamp("2024-02-01"): 1.234, pd.Timestamp("2024-03-01"): 1.235}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("<html><body>Too many requests</body></html>", "no table.*Too many"),
        ("Date,Close", "no rows"),
        ("Open,Close\n1.5,2.5", "missing column date"),
        ("Date,Open,High,Low\n2024-01-02,2,3,1", "missing column close"),
        ("2024-01-02,2.5,300\n2024-01-03,2.6,400", "Add a header row"),
        ("Date,Open,High,Low,Adj Close\n2024-01-02,5,6,4,2", "Add the traded close"),
        ("Date,Close,Close\n2024-01-02,2,3", "two columns are headed Close"),
        ("Date,Close\n2024-01-02,2\n2024-01-03,about 3", "'about 3' in data row 2"),
        ("Date,Close\n2024-01-02,2\n2024-13-45,3", "'2024-13-45' in data row 2"),
        ("Date,Close\n2024-01-02,2\n2024-01-03,1,003.5", "row 3 has 3 cells"),
        ("Date,Close\n2024-01-02,1,002.5\n2024-01-03,1,003.5", "more cells than"),
        ('Date,Close,Remark\n2024-01-02,2,"a\n2024-01-03,3,b', "never closed"),
        ("Date,Symbol,Close\n2024-01-02,A,2\n2024-01-03,,3", "row 2 has no symbol"),
        ("Date,A,B\n2024-01-02,0.01,-0.02\n2024-01-03,-0.01,0.02", "returns"),
        ("Date,Return\n2024-01-02,0.01\n2024-01-03,-0.01", "returns"),
        ("Date,Close\n2024-01-02,100'040\n2024-01-03,99'315", "32nds"),
        ("Date,Close\n22.01.2024,70.106\n23.01.2024,70.250", "--decimal"),
        ("Date,Close,Date,Close\n2024-01-02,2,2024-01-03,3", "side by side"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, text, message):
    with pytest.raises(KbarsError, match=message):
        load_text(tmp_path, text)


def test_real_exports(real_data):
    for row in pd.read_csv(real_data / "exports-expected.csv", parse_dates=["first", "last"]).itertuples():
        prices = load_prices(real_data / "exports" / row.file)
        close = prices[row.symbol if isinstance(row.symbol, str) else next(iter(prices))]["close"]
        assert (len(prices), len(close), *close.index[[0, -1]]) == (
            row.symbols,
            row.rows_with_close,
            row.first,
            row.last,
        )
        np.testing.assert_allclose(close.iloc[[0, -1]], [row.first_close, row.last_close], atol=1e-6)
