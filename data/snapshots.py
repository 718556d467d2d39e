"""Read one table of fundamentals into the standard columns and units."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..base.errors import KbarsError, require_choice
from .records import SYMBOL_HEADINGS, Records, read_records
from .units import CAP_UNITS, UNIT_PATTERN, YIELD_UNITS, infer_cap_unit, infer_yield_unit, unit_in_heading, unit_named

MEASURES = ["pe", "dividend_yield", "dividend_rate", "price_to_book", "market_cap"]
COLUMNS = ["symbol", "date", *MEASURES, "sector"]

# Headings for each field, the best first. The end of a fiscal period is not here: nothing was known on that day.
_HEADINGS = {
    "symbol": " ".join(SYMBOL_HEADINGS),
    "date": "known knownon publishdate published filingdate filed datekey publicdate asof asofdate snapshotdate date",
    "pe": "pe peratio trailingpe pettm priceearnings priceearningsratio pricetoearnings pricetoearningsratio per kgv",
    "dividend_yield": "dividendyield divyield divyld yield trailingannualdividendyield forwarddividendyield",
    "dividend_rate": "dividendrate dividendpershare dividendspershare annualdividend dps trailingannualdividendrate",
    "price_to_book": "pricetobook pricebook pb pbratio pbv pricetobookratio pricebookratio pricetobookvalue kbv",
    "market_cap": "marketcap mktcap marcap mcap marketcapitalization marketcapitalisation",
    "sector": "sector gicssector industry",
    "price": "price currentprice regularmarketprice lastprice lastsale shareprice close last cmp",
}
_FIELDS = {field: names.split() for field, names in _HEADINGS.items()}
_MARKED = rf"(?i)^(.*\d)\s*({UNIT_PATTERN.replace('000s?|', '')})\.?$"
_SNAPSHOT_ROWS = 20


@dataclass(frozen=True)
class Reading:
    """What the caller has said about how the tables are written."""

    yield_unit: str | None = None
    cap_unit: str | None = None
    date_order: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        for name, units in (("yield_unit", YIELD_UNITS), ("cap_unit", CAP_UNITS)):
            if getattr(self, name) is not None:
                require_choice(name, getattr(self, name), units)


def read_snapshot(source: Path | pd.DataFrame, reading: Reading) -> tuple[pd.DataFrame, list[str]]:
    """A table of `COLUMNS` with yields as fractions and market caps in whole currency, and notes on their units."""
    records = read_records(source, _FIELDS)
    cells, name = records.cells, records.name
    if not {*MEASURES, "sector"} & set(cells):
        raise KbarsError(f"{name} has no column of P/E, dividend yield or rate, price to book, market cap or sector.")
    table = cells.reindex(columns=["symbol", "sector"]).astype("str")
    table["date"] = records.dates("date", reading.date_order) if "date" in cells else _date_in_name(source)
    for field in ("pe", "dividend_rate", "price_to_book", "price"):
        table[field] = records.numbers(cells[field], reading.decimal) if field in cells else np.nan
    table["price"] = table["price"].where(table["price"] > 0)
    notes: list[str] = []
    for field in ("dividend_yield", "market_cap"):
        table[field] = _in_standard_unit(records, field, table, reading, notes) if field in cells else np.nan
    if "dividend_rate" not in cells:
        table["dividend_rate"] = table["dividend_yield"] * table["price"]
    elif "dividend_yield" not in cells:
        pence = table["symbol"].str.upper().str.endswith((".L", ".JO", ".TA"))  # the rate may be in either unit
        table["dividend_yield"] = (table["dividend_rate"] / table["price"]).mask(pence)
    return table[COLUMNS], notes


def _in_standard_unit(
    records: Records, field: str, table: pd.DataFrame, reading: Reading, notes: list[str]
) -> pd.Series:
    units, given = (CAP_UNITS, reading.cap_unit) if field == "market_cap" else (YIELD_UNITS, reading.yield_unit)
    cells, scales = records.cells[field], pd.Series(np.nan, table.index)
    if cells.dtype.kind == "O":
        parts = cells.astype("str").str.strip().str.extract(_MARKED)
        scales = parts[1].map(lambda word: units.get(unit_named(word) or ""), na_action="ignore").astype(float)
        cells = cells.mask(scales.notna(), parts[0])
    values = records.numbers(cells, reading.decimal)
    stated = unit_in_heading(records.headings[field], units)
    bare = table.assign(value=values)[scales.isna() & (values > 0) & (values < np.inf)]
    # Snapshots that were pasted into one table may each have had a unit of their own.
    by_date = bare.groupby("date", dropna=False)
    found = set()
    for rows in (
        [rows for _, rows in by_date] if by_date.size().median() >= _SNAPSHOT_ROWS else [bare] * bool(len(bare))
    ):
        if given:
            unit = given
        elif field == "dividend_yield":
            unit = infer_yield_unit(rows["value"], rows["dividend_rate"] / rows["price"], stated, records.name)
        else:
            unit = stated or infer_cap_unit(rows["value"], rows["price"], rows["symbol"], records.name)
        scales[rows.index] = units[unit]
        found.add(unit)
    if found and not (given or stated):
        what = field.replace("_", " ")
        notes.append(f"{Path(records.name).name}: by its size, {what} was read as {' and '.join(sorted(found))}.")
    return values * scales.fillna(1.0)


def _date_in_name(source: Path | pd.DataFrame) -> pd.Timestamp:
    """The day in a file's name. A month or a year stands for its last day, by which all of it was known."""
    stem = "" if isinstance(source, pd.DataFrame) else source.stem
    found = re.findall(r"(?<!\d)((?:19|20)\d\d)(?:[-_. ]?([01]\d)(?:[-_. ]?([0-3]\d))?)?(?!\d)", stem)
    if not found or re.search(r"(?i)(russell|r|rut)[-_ ]?2000$", stem):
        return pd.Timestamp("NaT")
    try:
        return pd.Period("-".join(filter(None, max(found, key=lambda parts: len("".join(parts)))))).end_time.normalize()
    except ValueError as error:
        raise KbarsError(f"{source}: the date in its name must be year, month, day, as in 2018-02-08.") from error
