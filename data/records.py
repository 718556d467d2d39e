"""Tables about symbols that are not prices: fundamentals, membership, renames and lists of tickers."""

import datetime
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

import pandas as pd

from ..base.errors import KbarsError
from ..base.files import PathLike
from .dates import parse_dates
from .grid import NoTableError, read_table, to_arrow
from .numbers import decimal_mark, not_a_number, read_numbers

SYMBOL_HEADINGS = ("symbol", "ticker", "symbols", "tickers", "tickersymbol", "stocksymbol", "nsecode", "tic", "code")

_NO_SYMBOL = r"(Grand )?[Tt]otals?:?|Average|Median|Summe|[-=`*#_. ]*"
_MOST_FAULTY = 0.05


@dataclass(frozen=True)
class Records:
    """The columns of a table that were asked for, as they were written.

    Attributes
    ----------
    name : str
        What messages call the table.
    cells : DataFrame
        A column for each field that was found, under the field's name.
    headings : mapping
        Each of those fields' heading in the table.
    others : DataFrame
        The columns that no field took.
    """

    name: str
    cells: pd.DataFrame
    headings: Mapping[str, str]
    others: pd.DataFrame

    def numbers(self, cells: pd.DataFrame, decimal: str | None) -> tuple[pd.DataFrame, pd.Series]:
        """Columns that share one decimal mark as floats, and the rows in which one of them holds other text.

        A few such rows are the table's own faults. More mean that a column is not what it seems, which is refused.
        """
        columns = {field: to_arrow(cells[field]) for field in cells}
        values, faulty = pd.DataFrame(index=cells.index), pd.Series(False, cells.index)
        with self._named():
            mark = decimal_mark({self.headings[field]: column for field, column in columns.items()}, decimal)
            for field, column in columns.items():
                values[field], unread = read_numbers(column, mark)
                if unread.any() and unread.mean() > _MOST_FAULTY:
                    raise not_a_number(self.headings[field], column, int(unread.argmax()))
                faulty |= unread
        return values, faulty

    def days(self, fields: Iterable[str], date_order: str | None) -> pd.DataFrame:
        """Columns that share one order of day and month, as days. A field that the table lacks is all NaT."""
        days = pd.DataFrame(index=self.cells.index, columns=list(fields), dtype="datetime64[us]")
        found = [field for field in days if field in self.cells and self.cells[field].notna().any()]
        texts = [field for field in found if self.cells[field].dtype.kind == "O"]
        for together in filter(None, [texts, *([field] for field in found if field not in texts)]):
            column = pd.concat({field: self.cells[field] for field in together})
            with self._named():
                parsed = parse_dates(column.rename(" or ".join(map(self.headings.__getitem__, together))), date_order)
            for field in together:
                days[field] = parsed[field].dt.normalize()
        return days

    def other_dates(self) -> list[str]:
        """The headings of the columns that no field took, and that are full of dates."""
        dated = r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}\b|[A-Za-z]{3,9} \d\d?, \d{4}|(?:19|20)\d\d[01]\d[0-3]\d$"
        samples = ((heading, column.dropna().head(50).astype("str")) for heading, column in self.others.items())
        return [str(heading) for heading, cells in samples if cells.str.match(dated).mean() > 0.5]

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except KbarsError as error:
            raise KbarsError(f"{self.name}: {error}") from error


def heading_key(heading: object) -> str:
    """A heading's letters and digits, without what it says in brackets."""
    return re.sub(r"\(.*?\)|\[.*?\]|[^a-z0-9]", "", str(heading).lower())


def read_records(
    source: PathLike | pd.DataFrame, fields: Mapping[str, Sequence[str]], key: Callable[[object], str] = heading_key
) -> Records:
    """Pick out the columns of a file or a frame.

    `fields` gives the `key` of each heading that a field may have, the best first. The first field must be
    there, and rows that leave it blank or hold totals are skipped.
    """
    first = next(iter(fields))
    if isinstance(source, pd.DataFrame):
        name, table = "The table", cast(Any, source)
        if not any(key(heading) in fields[first] for heading in table.columns):
            unnamed = table.index.names == [None] and table.index.dtype.kind == "O"
            table = table.reset_index(names=fields[first][0] if unnamed else None, allow_duplicates=True)
    else:
        name = str(source)
        try:
            table = read_table(source, lambda row: any(key(cell) in fields[first] for cell in row))
        except NoTableError as error:
            raise NoTableError(f"{error} It needs a column named {first}.") from error
    keys = [key(heading) for heading in table.columns]
    places = {
        field: keys.index(found[0]) for field, names in fields.items() if (found := [n for n in names if n in keys])
    }
    if first not in places:
        raise NoTableError(f"{name}: missing column {first}. The columns are: {', '.join(map(str, table.columns))}.")
    headings = {field: str(table.columns[place]) for field, place in places.items()}
    cells = table.iloc[:, list(places.values())].set_axis(list(places), axis=1).reset_index(drop=True)
    cells[first] = cells[first].astype("str").str.strip()
    heading_again = cells[first] == headings[first]  # where tables were pasted together
    kept = ~(cells[first].isna() | heading_again | cells[first].str.fullmatch(_NO_SYMBOL))
    others = table.iloc[:, [place for place in range(len(keys)) if place not in places.values()]]
    return Records(name, cells[kept].reset_index(drop=True), headings, others)


def parse_days(date: str | datetime.date | pd.Period | None) -> tuple[pd.Timestamp, pd.Timestamp] | tuple[None, None]:
    """The first and last days of the year, month or day that a caller's `date` spells, in its own time zone."""
    if date is None:
        return None, None
    try:
        period = pd.Period(str(date)) if re.match(r"\d{4}", str(date)) else None  # 01/02/2015 could be either
    except ValueError:
        period = None
    if period is None:
        raise KbarsError(f"Expected a date such as 2015-12-31, not {date!r}.")
    return period.start_time.normalize(), period.end_time.normalize()


def parse_day(date: str | datetime.date) -> pd.Timestamp:
    """The day that a caller's `date` falls on. A year or a month stands for its first day."""
    if isinstance(date, datetime.date) and date is not pd.NaT:
        return pd.Timestamp(date).tz_localize(None).normalize()
    return cast(pd.Timestamp, parse_days(str(date))[0])
