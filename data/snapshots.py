"""Read one table of fundamentals into the standard columns and units."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..base.errors import KbarsError, require_choice
from .cells import Notation
from .prices import name_symbols
from .records import SYMBOL_HEADINGS, Records, heading_key, read_records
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
_MEANINGLESS = r"\s*(?i:n[./]?m\.?f?|neg\.?|negative|loss|at loss|-?∞|[<>].*)\s*"
_SCALED = "|".join(_FIELDS["dividend_yield"] + _FIELDS["market_cap"])
_WITH_UNIT = re.compile(rf"({_SCALED})(?:in|ttm|usd|eur|gbp|inr|rs|{UNIT_PATTERN}){{1,4}}")
_UNITS = {"dividend_yield": YIELD_UNITS, "market_cap": CAP_UNITS}
_SNAPSHOT_ROWS = 20


@dataclass(frozen=True)
class SnapshotNotation(Notation):
    """How the user says that cells are written, and in which units."""

    yield_unit: str | None = None
    cap_unit: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, units in (("yield_unit", YIELD_UNITS), ("cap_unit", CAP_UNITS)):
            if getattr(self, name) is not None:
                require_choice(name, getattr(self, name), units)


def read_snapshot(source: Path | pd.DataFrame, notation: SnapshotNotation) -> tuple[pd.DataFrame, list[str]]:
    """A table of `COLUMNS` with yields as fractions and market caps in whole currency, and notes on their units."""
    records = read_records(source, _FIELDS, _key)
    cells, name = records.cells, records.name
    if not {*MEASURES, "sector"} & set(cells):
        raise KbarsError(f"{name} has no column of P/E, dividend yield or rate, price to book, market cap or sector.")
    table = cells.reindex(columns=["symbol", "sector"]).astype("str")
    table["date"] = records.days(["date"], notation.date_order)["date"] if "date" in cells else _date_in_name(source)
    numeric, marks = cells.filter([*MEASURES, "price"]).apply(_blank_words), {}
    for field in _UNITS.keys() & set(cells):
        numeric[field], marks[field] = _split_marks(numeric[field], _UNITS[field])
    values, faulty = records.numbers(numeric, notation.decimal)
    # A row that lacks a cell has all the rest in the wrong columns, so none of it can be trusted.
    numeric_sector = table["sector"].str.fullmatch(r"[\d.,]+")
    faulty |= numeric_sector & (numeric_sector.mean() < 0.5)
    table = table.join(values.reindex(columns=[*MEASURES, "price"]))[~faulty]
    table["price"] = table["price"].where(table["price"] > 0)
    notes = []
    if faulty.any():
        symbols = name_symbols(cells["symbol"][faulty])
        notes.append(f"{symbols}: left out of {Path(name).name}, for text among the numbers or cells out of place.")
    for field, given in (("dividend_yield", notation.yield_unit), ("market_cap", notation.cap_unit)):
        if field in cells:
            table[field] *= _scales(records, field, table, marks[field][~faulty], given, notes)
    if "dividend_rate" not in cells:
        table["dividend_rate"] = table["dividend_yield"] * table["price"]
    elif "dividend_yield" not in cells:
        pence = table["symbol"].str.upper().str.endswith((".L", ".JO", ".TA"))  # the rate may be in either unit
        table["dividend_yield"] = (table["dividend_rate"] / table["price"]).mask(pence)
    return table[COLUMNS], notes


def _key(heading: object) -> str:
    """A heading's key, less any unit at its end, as in `Market cap in USD bn`."""
    key = heading_key(heading)
    return key if (short := _WITH_UNIT.fullmatch(key)) is None else short[1]


def _blank_words(cells: pd.Series) -> pd.Series:
    """Blank what screeners write for a ratio that means nothing, such as NM."""
    return cells.mask(cells.astype("str").str.fullmatch(_MEANINGLESS)) if cells.dtype.kind == "O" else cells


def _split_marks(cells: pd.Series, units: dict[str, float]) -> tuple[pd.Series, pd.Series]:
    """Cells such as `2.5%` or `3.1 bn` without their marks, and the scale that each mark stands for."""
    if cells.dtype.kind != "O":
        return cells, pd.Series(np.nan, cells.index)
    text = cells.astype("str").str.strip()
    parts = text[text.str.contains(r"[%A-Za-z]")].str.extract(_MARKED).reindex(text.index)
    scales = parts[1].map({word: units.get(unit_named(word) or "") for word in parts[1].dropna().unique()})
    return text.mask(scales.notna(), parts[0]), scales.astype(float)


def _scales(
    records: Records, field: str, table: pd.DataFrame, marks: pd.Series, given: str | None, notes: list[str]
) -> pd.Series:
    """What turns each row's value into the standard unit: its own mark, or the unit of its snapshot."""
    units, scales, found = _UNITS[field], marks.copy(), set()
    stated = unit_in_heading(records.headings[field], units)
    bare = table[marks.isna() & (table[field] > 0) & (table[field] < np.inf)]
    # Snapshots that were pasted into one table may each have had a unit of their own.
    by_date = bare["date"].value_counts().median() >= _SNAPSHOT_ROWS
    for _, rows in bare.groupby(bare["date"] if by_date else np.zeros(len(bare)), dropna=False):
        if given:
            unit = given
        elif field == "dividend_yield":
            unit = infer_yield_unit(rows[field], rows["dividend_rate"] / rows["price"], stated, records.name)
        elif marks.notna().any():  # beside 3.1B and 950K, a bare number is a small one
            unit = stated or "units"
        else:
            unit = stated or infer_cap_unit(rows[field], rows["price"], rows["symbol"], records.name)
        scales[rows.index] = units[unit]
        found.add(unit)
    if found and not (given or stated):
        what = field.replace("_", " ")
        notes.append(f"{Path(records.name).name}: by its size, {what} was read as {' and '.join(sorted(found))}.")
    return scales.fillna(1.0)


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
