"""Tables about symbols that are not prices: fundamentals, membership, renames and lists of tickers."""

import datetime
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..base.errors import KbarsError
from ..base.files import PathLike

SYMBOL_HEADINGS = ("symbol", "ticker", "symbols", "tickers", "tickersymbol", "stocksymbol", "tic", "nsecode", "code")


@dataclass(frozen=True)
class Records:
    """The columns of a table that were asked for, under their fields' names, as they were written."""

    name: str
    cells: pd.DataFrame
    headings: Mapping[str, str]

    def numbers(self, cells: pd.Series, decimal: str | None) -> pd.Series:
        return pd.to_numeric(cells, errors="coerce").astype(float)

    def dates(self, field: str, date_order: str | None) -> pd.Series:
        return pd.to_datetime(self.cells[field], format="ISO8601").dt.tz_localize(None).dt.normalize().dt.as_unit("us")


def heading_key(heading: object) -> str:
    """A heading's letters and digits, without what it says in brackets."""
    return re.sub(r"\(.*?\)|\[.*?\]|[^a-z0-9]", "", str(heading).lower())


def read_records(source: PathLike | pd.DataFrame, fields: Mapping[str, Sequence[str]]) -> Records:
    """Pick the columns of a file or frame."""
    if isinstance(source, pd.DataFrame):
        name, table = "The table", source
        if not any(heading_key(each) in SYMBOL_HEADINGS for each in table.columns) and table.index.dtype.kind == "O":
            table = table.reset_index(names="symbol" if table.index.nlevels == 1 else None)
    else:
        name, path = str(source), Path(source).expanduser()
        try:
            table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
        except (OSError, ValueError) as error:
            raise KbarsError(f"Cannot read {path}.") from error
    keys = {heading_key(heading): heading for heading in table.columns}
    headings = {
        field: keys[found[0]] for field, names in fields.items() if (found := [key for key in names if key in keys])
    }
    first = next(iter(fields))
    if first not in headings:
        raise KbarsError(f"{name}: missing column {first}. The columns are: {', '.join(map(str, table.columns))}.")
    cells = table[list(headings.values())].set_axis(list(headings), axis=1).dropna(subset=first)
    return Records(name, cells.reset_index(drop=True), headings)


def parse_day(date: str | datetime.date) -> pd.Timestamp:
    """The day that a caller's date falls on, in its own time zone."""
    try:
        day = pd.Timestamp(date if isinstance(date, datetime.date) else pd.to_datetime(str(date), format="ISO8601"))
    except ValueError:
        day = pd.NaT
    if not isinstance(day, pd.Timestamp):
        raise KbarsError(f"Expected a date such as 2015-12-31, not {date!r}.")
    return day.tz_localize(None).normalize()
