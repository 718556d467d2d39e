import numpy as np
import pandas as pd
import pytest

from kbars.base.errors import KbarsError
from kbars.data import load_fundamentals

N = 24
SYMBOLS = [f"S{letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWX"]
PRICES, YIELDS = np.linspace(20, 200, N), np.linspace(0.004, 0.05, N)
CAPS = PRICES * np.linspace(1e8, 9e8, N)


def snapshot(percent=False, cap_scale=1.0):
    yields = YIELDS * (100 if percent else 1)
    return pd.DataFrame({"Symbol": SYMBOLS, "Price": PRICES, "Dividend Yield": yields, "Market Cap": CAPS / cap_scale})


@pytest.fixture
def load_text(tmp_path):
    def load(text, name="ratios.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return load_fundamentals(tmp_path / name, **options)

    return load


@pytest.mark.parametrize("percent", [False, True])
@pytest.mark.parametrize("cap_scale", [1, 1e3, 1e6, 1e9])
def test_units_are_read_from_the_values_and_noted(percent, cap_scale):
    loaded = load_fundamentals(snapshot(percent, cap_scale))
    expected = np.c_[YIELDS, YIELDS * PRICES, CAPS]
    np.testing.assert_allclose(loaded.table[["dividend_yield", "dividend_rate", "market_cap"]], expected)
    assert ("as percent" if percent else "as fraction") in loaded.notes[0] and "market cap" in loaded.notes[1]


def test_each_snapshot_in_one_table_has_its_own_units():
    table = pd.concat([snapshot(True, 1e9).assign(Date="2017-03-08"), snapshot().assign(Date="2025-01-01")])
    loaded = load_fundamentals(table).table
    np.testing.assert_allclose(loaded[["dividend_yield", "market_cap"]], np.tile(np.c_[YIELDS, CAPS], (2, 1)))


@pytest.mark.parametrize(
    "text",
    [
        "Ticker,P/E,Div Yield,Mkt Cap\nbrk.b,31.5,0.35%,$3.4T\nNA,n/a,8.89 %,950 mn\nTotal,,,3.4T\n",
        "My screen\n\nSymbol;KGV;Dividend Yield (%);Market Cap ($bn)\nBRK-B;31,5;0,35;3.400\nNA;-;8,89;0,95\n",
        "symbol\tpe\tdividendYieldPct\tMarket cap in USD millions\nBRK/B\t31.5\t0.35\t3,400,000\nNA\tinf\t8.89\t950\n",
    ],
)
def test_units_that_a_file_states(load_text, text):
    table = load_text(text).as_of()
    assert list(table.index) == ["BRK-B", "NA"]
    expected = [[31.5, 0.0035, 3.4e12], [np.nan, 0.0889, 9.5e8]]
    np.testing.assert_allclose(table[["pe", "dividend_yield", "market_cap"]], expected)


@pytest.mark.parametrize(
    ("text", "option", "value"),
    [
        ("Symbol,Dividend Yield\nA,0.35\n", {"yield_unit": "percent"}, 0.0035),
        ("Symbol,Dividend Yield\nA,0.03\nB,0.1\nC,0.45\n", {"yield_unit": "percent"}, 0.0003),
        ("Symbol,Yield %\nA,0.02\nB,0.025\nC,0.031\n", {"yield_unit": "fraction"}, 0.02),
        ("Symbol,Market Cap\nA,3400\nB,250\n", {"cap_unit": "billions"}, 3.4e12),
        (
            "Symbol,Price,Market Cap\n" + "".join(f"A{n}.NS,150,30000\n" for n in range(12)),
            {"cap_unit": "crores"},
            3e11,
        ),
    ],
)
def test_a_unit_in_doubt_is_refused_until_it_is_given(load_text, text, option, value):
    with pytest.raises(KbarsError, match=next(iter(option))):
        load_text(text)
    assert load_text(text, **option).table[["dividend_yield", "market_cap"]].iloc[0].sum() == pytest.approx(value)


def test_rate_over_price_settles_or_gives_the_yield(load_text):
    assert load_text("Symbol,Price,Dividend Rate,Yield\nA,200,0.7,0.35\n").table["dividend_yield"][0] == pytest.approx(
        0.0035
    )
    yields = load_text("Symbol,Price,Dividend Rate\nA,200,0.7\nVOD.L,70,0.06\n").table["dividend_yield"]
    np.testing.assert_allclose(yields, [0.0035, np.nan])


def test_a_folder_is_a_history_that_shows_nothing_early(tmp_path):
    for name, rows in {
        "a_2018-02-08": "FB,1\nX,5",
        "b 20190301": "FB,2",
        "c_2020": "META,3",
        "d_2021-06": "META,4",
    }.items():
        (tmp_path / f"{name}.csv").write_text(f"Symbol,PE\n{rows}\n")
    (tmp_path / "README.md").write_text("not a table")
    loaded = load_fundamentals(tmp_path, renames={"FB": "META"})
    days = ["2018-02-07", "2018-02-08", "2019-03-01", "2020-12-30", "2020-12-31", "2021-06-29", "2021-06-30"]
    assert [loaded.as_of(day)["pe"].get("META") for day in days] == [None, 1, 2, 2, 3, 3, 4]
    assert loaded.as_of(pd.Timestamp("2022-01-01", tz="Asia/Tokyo")).loc["X", "date"] == pd.Timestamp("2018-02-08")
    assert load_fundamentals(loaded) is loaded
    assert "Y" in load_fundamentals(loaded, renames={"X": "Y"}).as_of().index
    pd.testing.assert_frame_equal(load_fundamentals(loaded.table).table, loaded.table)


def test_the_date_is_when_it_was_published(load_text):
    loaded = load_text("Symbol,Date,Filing Date,PE\nA,31.12.2019,20.02.2020,9\n", "screen_2019.csv")
    assert loaded.table["date"].tolist() == [pd.Timestamp("2020-02-20")]


def test_undated_rows_are_known_on_no_date():
    loaded = load_fundamentals(pd.DataFrame({"pe": [10.0, -4.0]}, ["A", "B"]))
    assert loaded.as_of("2100-01-01").empty
    np.testing.assert_array_equal(loaded.as_of()["pe"], [10, np.nan])
    assert "B: values of pe left out" in loaded.notes[0] and "no date" in loaded.notes[1]


def test_a_row_with_a_cell_missing_is_left_out(load_text):
    rows = "".join(f"{symbol},Energy,NM,2,see filing\n" for symbol in SYMBOLS)
    loaded = load_text(f"Symbol,Sector,PE,PB,Remark\n{rows}Y,15,2,see filing\nZ,15,2\n")
    assert loaded.table["symbol"].tolist() == SYMBOLS and loaded.notes[0].startswith("Y, Z: left out")


def test_tables_fill_each_others_gaps():
    ratios, sectors = pd.DataFrame({"Symbol": ["A"], "PE": [9]}), pd.DataFrame({"Symbol": ["A"], "Sector": ["Energy"]})
    assert load_fundamentals([ratios, sectors]).as_of().loc["A", ["pe", "sector"]].tolist() == [9, "Energy"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Symbol,PE\nA,1\nA,2\n", "A has two values of pe"),
        ("Symbol,PE\nA,cheap\n", "ratios.csv: PE is 'cheap'"),
        ("Name,PE\nA,1\n", "column named symbol"),
        ("Symbol,Colour\nA,red\n", "no column of P/E"),
        ("Symbol,PE\n", "no fundamentals"),
        ("Symbol,Date,PE\nA,01/02/2020,1\n", "date.order"),
    ],
)
def test_faults_are_named(load_text, text, message):
    with pytest.raises(KbarsError, match=message):
        load_text(text)


def test_a_missing_file_is_not_a_ticker():
    with pytest.raises(KbarsError, match="There is no file"):
        load_fundamentals("fundamentals")


def test_yahoos_values_come_in_the_same_units(yahoo):
    yahoo.infos = {
        "A": {"dividendYield": 0.35, "trailingPE": 31.5, "marketCap": 3e12, "priceToBook": 4, "sector": "Technology"},
        "B": {"dividendYield": 8.89, "trailingPE": "Infinity", "priceToBook": {}},
        "C": {"marketCap": 1e9},
        "D": {"dividendYield": 0.04, "dividendRate": 2, "currentPrice": 50},
        "E.L": {"dividendYield": 5.0, "dividendRate": 0.04, "currentPrice": 80, "currency": "GBp"},
        "F": {"dividendYield": 0.03, "dividendRate": 0.04, "currentPrice": 130},
    }
    yahoo.faults["A"] = [500, 500]
    loaded = load_fundamentals([*yahoo.infos, "NOPE"])
    table = loaded.as_of("2024-06-15")
    np.testing.assert_allclose(table["dividend_yield"], [0.0035, 0.0889, np.nan, 0.04, 0.05, 0.0003])
    assert table.loc["A", ["pe", "market_cap", "price_to_book", "sector"]].tolist() == [31.5, 3e12, 4, "Technology"]
    assert table.loc["B", ["pe", "price_to_book"]].isna().all()
    assert loaded.as_of("2024-06-14").empty and "NOPE: left out. Yahoo does not know" in loaded.notes[0]


def test_each_days_values_from_yahoo_are_kept(yahoo):
    for days, pe in ((0, 10), (0, 99), (3, 12)):
        yahoo.now += pd.Timedelta(days=days)
        yahoo.infos["A"] = {"trailingPE": pe}
        loaded = load_fundamentals("A")
    assert [loaded.as_of(day).loc["A", "pe"] for day in ("2024-06-17", "2024-06-18")] == [10, 12]


def test_real_snapshots_share_their_units(real_data):
    table = load_fundamentals(real_data / "fundamentals").table
    medians = table.groupby("date")[["dividend_yield", "market_cap", "pe"]].median()
    assert len(medians) == 7 and medians["dividend_yield"].between(0.015, 0.03).all()
    assert medians["market_cap"].between(1e10, 4e10).all() and not np.isinf(table["pe"]).any()
    first = table[table["symbol"] == "MMM"].iloc[0]
    assert first[["dividend_yield", "market_cap", "pe"]].tolist() == pytest.approx([0.0231, 70.537e9, 16.17])
    assert (table["symbol"] == "BRK-B").sum() == 7
