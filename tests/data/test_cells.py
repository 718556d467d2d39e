import numpy as np
import pandas as pd
import pytest

from kbars.base import KbarsError
from kbars.data.cells import to_cells
from kbars.data.dates import read_dates
from kbars.data.records import read_records

NAN = np.nan


def column(cells):
    return read_records(pd.DataFrame({"symbol": "X", "cell": cells}), {"symbol": ["symbol"], "cell": ["cell"]})


def parse_numbers(cells, decimal=None):
    records = column(cells)
    return records.numbers(records.cells[["cell"]], decimal)[0]["cell"]


def parse_dates(cells, order=None):
    return pd.Series(read_dates(to_cells(cells), order)[0])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "1,234", "12"], [1234.5, 1234, 12]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["110.123", "110.250"], [110.123, 110.25]),
        (["12,34,567.5", "1'234.50", "1\xa0234\u202f567.5"], [1234567.5, 1234.5, 1234567.5]),
        ([" $1.5", "US$ 2", "3 EUR", "-$4", "($5.00)", "\u22126", "Rs. 7"], [1.5, 2, 3, -4, -5, -6, 7]),
        (["12,5 €", "R$ 1.000,25", "8,5-"], [12.5, 1000.25, -8.5]),
        (["2.5%", "1.5K", "2M", "1.2B", "1e-3", "\uff11\uff12"], [0.025, 1500, 2e6, 1.2e9, 0.001, 12]),
        (["", "-", "n/a", "null", "#N/A", "#DIV/0!", None, "Infinity"], [*[NAN] * 7, np.inf]),
    ],
)
def test_numbers(cells, values):
    np.testing.assert_allclose(parse_numbers(pd.Series(cells)), values)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "2,345"], "--decimal"),
        (["950", "1.025"], "--decimal"),
        (["1.5", "2,5"], "'2,5' in data row 2"),
        (["1.5", "about 2"], "about 2"),
        (["101-16"], "101-16"),
    ],
)
def test_doubtful_numbers_are_refused(cells, message):
    with pytest.raises(KbarsError, match=message):
        parse_numbers(pd.Series(cells))


def test_a_given_mark_settles_it():
    assert [parse_numbers(pd.Series(["1,234"]), mark)[0] for mark in ".,"] == [1234, 1.234]


DAYS = pd.Series(pd.bdate_range("2019-11-25", periods=60, unit="us"))
SPELLINGS = (
    "%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|%Y%m%d|%d/%m/%Y|%m/%d/%Y|%d.%m.%y|%m/%d/%y|%y-%m-%d|%y%m%d|%d%m%Y|%d-%b-%y|%d %B %Y|"
    "%b %d, %Y|%A, %B %d, %Y|%d%b%Y|%Y年%m月%d日|%Y. %m. %d."
)


@pytest.mark.parametrize("spelling", SPELLINGS.split("|"))
@pytest.mark.parametrize("clock", ["", " %H:%M", " %I:%M:%S %p", "T%H:%M:%S.000Z", " %H%M%S", " %H:%M:%S+11:00"])
def test_date_spellings(spelling, clock):
    dates = DAYS + pd.to_timedelta(np.arange(60) * 23 * bool(clock), "min")
    assert parse_dates(dates.dt.strftime(spelling + clock)).tolist() == dates.tolist()


@pytest.mark.parametrize("kind", [int, float, str])
def test_dates_as_numbers(kind):
    seconds = DAYS.astype("int64") // 10**6
    changed_unit = seconds * np.repeat([10**3, 10**6], 30)
    packed = DAYS.dt.strftime("%Y%m%d%H%M").astype(int)
    for numbers in (seconds, seconds * 10**3, seconds * 10**9, changed_unit, seconds // 86_400 + 25_569, packed):
        assert parse_dates(numbers.astype(kind)).tolist() == DAYS.tolist()


def test_month_names_and_whole_months():
    cells = ["3. März 2020", "3 févr. 2020", "3 de diciembre de 2020", "March 3rd, 2020", "Jan 2020", "2020-02", ""]
    days = ["2020-03-03", "2020-02-03", "2020-12-03", "2020-03-03", "2020-01-01", "2020-02-01", None]
    assert parse_dates(pd.Series(cells)).tolist() == pd.to_datetime(days).tolist()


def test_day_or_month_first_is_asked_not_guessed():
    cells = pd.Series(["01/02/2024", "01/03/2024"])
    with pytest.raises(KbarsError, match="--date-order dmy or mdy"):
        parse_dates(cells)
    assert [parse_dates(cells, order)[0].month for order in ("dmy", "mdy")] == [2, 1]
    with pytest.raises(KbarsError, match="mix day first"):
        parse_dates(pd.Series(["13/02/2024", "02/14/2024"]))
    with pytest.raises(KbarsError, match="2024-02-30"):
        column(["2024-02-28", "2024-02-30"]).days(["cell"], None)


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_a_table_under_a_title(tmp_path, separator):
    lines = ["My list", "", "Symbol,P/E", "NA,12.5", ",", "007, "]
    (path := tmp_path / "list.csv").write_text("\r\n".join(lines).replace(",", separator), encoding="utf-8-sig")
    table = read_records(path, {"Symbol": ["symbol"], "P/E": ["pe"]}).cells
    assert table.fillna("").to_dict("list") == {"Symbol": ["NA", "007"], "P/E": ["12.5", ""]}
