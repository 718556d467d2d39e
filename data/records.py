"""Tables about symbols that are not prices: fundamentals, membership, renames and lists of tickers."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, cast

import pandas as pd

from ..base.files import PathLike
from .cells import to_cells
from .dates import not_a_date, read_dates, unread_rows
from .files import PARQUET, blaming, existing_path, read_parquet
from .grid import NoTableError, Row, read_grids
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
        columns = {field: to_cells(cells[field]) for field in cells}
        values, faulty = pd.DataFrame(index=cells.index), pd.Series(False, cells.index)
        with blaming(self.name):
            mark = decimal or decimal_mark({self.headings[field]: column for field, column in columns.items()})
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
            column = to_cells(pd.concat([self.cells[field] for field in together]))
            with blaming(self.name):
                dates, _ = read_dates(column, date_order)
                if len(unread := unread_rows(column, dates)):
                    raise not_a_date(" or ".join(self.headings[field] for field in together), column, unread[0])
            for field, each in zip(together, dates.reshape(len(together), -1)):
                days[field] = pd.DatetimeIndex(each).normalize()
        return days

    def other_dates(self) -> list[str]:
        """The headings of the columns that no field took, and that are full of dates."""
        dated = r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}\b|[A-Za-z]{3,9} \d\d?, \d{4}|(?:19|20)\d\d[01]\d[0-3]\d$"
        samples = ((heading, column.dropna().head(50).astype("str")) for heading, column in self.others.items())
        return [str(heading) for heading, cells in samples if cells.str.match(dated).mean() > 0.5]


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
            table = _read_table(
                existing_path(source) or Path(source), lambda row: any(key(cell) in fields[first] for cell in row)
            )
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


def _read_table(path: Path, is_header: Callable[[Row], bool]) -> pd.DataFrame:
    """The table under the first row that `is_header` accepts, without title rows and empty rows.

    Cells of text files and workbooks come as stripped text, missing where empty; those of Parquet keep their type.
    """
    if path.suffix.lower() in PARQUET:
        frame = read_parquet(path)
        return frame.reset_index(drop=not any(frame.index.names))

    def locate(rows: Iterable[Row]) -> int | None:
        return next((number for number, row in enumerate(rows, 1) if any(row) and is_header(row)), None)

    grid = read_grids(path, locate)[0]
    cells = {number: pd.Series(pd.array(column, "str")).str.strip() for number, column in enumerate(grid.columns)}
    frame = pd.DataFrame(cells).set_axis([name for name, _ in zip_longest(grid.head[-1], cells, fillvalue="")], axis=1)
    return frame.mask(frame == "").dropna(how="all").reset_index(drop=True)
