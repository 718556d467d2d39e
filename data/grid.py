"""Find the table in a file or a frame, and hand over its cells. Knows nothing of markets."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ..base.errors import KbarsError
from .cells import Cells, to_cells
from .files import PARQUET, WORKBOOKS, read_parquet, read_sheets, read_text, reading
from .settings import MAX_COLUMNS, MAX_TITLE_ROWS

Row: TypeAlias = list[str]
Locator: TypeAlias = Callable[[Iterable[Row]], int | None]
"""Given a file's first rows, says how many of them lie above the data, or None if it sees no table."""


class NoTableError(KbarsError):
    """A file that holds no table of the kind wanted."""


class CellGrid(NamedTuple):
    """A table as it was written: the rows above the data, and each column of the data."""

    head: list[Row]
    columns: list[Cells]
    separator: str = ""
    sheet: str = ""
    short_rows: Sequence[int] = ()  # those that had too few cells


def frame_grid(frame: pd.DataFrame) -> CellGrid:
    """A frame's cells, with its index as the first columns and a header row for each level of its column names."""
    index = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    index = [values for values in index if values.name is not None or not isinstance(values, pd.RangeIndex)]
    head = []
    for level in range(frame.columns.nlevels):
        names = frame.columns.get_level_values(level)
        corner = [names.name if frame.columns.nlevels > 1 else values.name for values in index]
        cells = ("" if name is None else str(name).strip() for name in [*corner, *names])
        head.append([re.sub(r"^Unnamed: \d+.*", "", cell) for cell in cells])
    return CellGrid(head, [*map(to_cells, index), *(to_cells(column) for _, column in frame.items())])


def read_grids(path: Path, locate: Locator) -> list[CellGrid]:
    """A file's table, or that of each sheet that has one."""
    if path.suffix.lower() in PARQUET:
        return [frame_grid(read_parquet(path))]
    if path.suffix.lower() in WORKBOOKS:
        sheets = read_sheets(path)
        starts = {name: locate(rows[:MAX_TITLE_ROWS]) for name, rows in sheets.items()}
        grids = [_from_rows(sheets[name], at)._replace(sheet=name) for name, at in starts.items() if at is not None]
        first = next((row for rows in sheets.values() for row in rows if any(row)), [])
    else:
        text = read_text(path)
        with reading(path):
            grids = _split_text(text, locate)
        first = text[:1000].strip().splitlines()[:1]
    if not first and not grids:
        raise NoTableError(f"{path} is empty, or is not text. Save it again as CSV or xlsx.")
    if not grids:
        raise NoTableError(f"{path} has no table with the columns needed. It starts with {','.join(first)[:100]!r}.")
    return grids


def _rows(text: str, separator: str) -> Iterator[Row]:
    """Rows one at a time, since mostly the first few of a long text are all that is wanted."""
    lines = (line.group().rstrip(" \r\n") + "\n" for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
    return ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _find_table(text: str, locate: Locator) -> tuple[str, int] | None:
    """The separator that shows the widest table, and how many rows lie above its data. Spaces are the last resort."""
    best, widest = None, -1
    for separator in [*sorted(",;\t|", key=text[:2000].count, reverse=True), " "]:
        if (separator == " " and best) or (separator != "," and separator not in text[:100_000]):
            continue
        start = locate(islice(_rows(text, separator), best[1] + 20 if best else MAX_TITLE_ROWS))
        if start is not None and (width := _width(list(islice(_rows(text, separator), start + 1)), start)) > widest:
            best, widest = (separator, start), width
    return best


def _split_text(text: str, locate: Locator) -> list[CellGrid]:
    if (found := _find_table(text, locate)) is None:
        return []
    separator, start = found
    rows = list(islice(_rows(text, separator), start + 1))
    grid = _regular_grid(text, separator, rows, start) or _from_rows(list(_rows(text, separator)), start)
    if '"' in text and text.count('"') % 2 and any("\n" in str(cells[-1]).strip() for cells in grid.columns if cells):
        raise KbarsError("a quotation mark is never closed. Remove it.")
    return [grid._replace(separator=separator)]


def _width(rows: list[Row], start: int) -> int:
    width = max(map(len, rows[max(start - 1, 0) : start + 1]), default=0)
    if width > MAX_COLUMNS:
        raise KbarsError(f"The table has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")
    return width


def _regular_grid(text: str, separator: str, rows: list[Row], start: int) -> CellGrid | None:
    """The table by Arrow's fast parser, or None if the rows are too untidy for it. `rows` end with the first data."""
    if separator == " " or f'{separator} "' in text[:100_000] or any("\n" in "".join(row) for row in rows):
        return None
    names = [str(number) for number in range(_width(rows, start))]
    last = text[text.rfind("\n") + 1 :]  # a download that broke off leaves it short, and without a line end
    lacking = len(names) - 1 - last.count(separator) if last[:1].isdigit() and len(rows[-1]) == len(names) else 0
    text += separator * lacking
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=start, block_size=1 << 24, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=_skip_remark),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
    return CellGrid(rows[:start], columns, short_rows=[len(table) - 1] if lacking > 0 else [])


def _skip_remark(row: Any) -> str:
    """Let a sentence or a rule through, so that a footer does not send a million rows to the slow parser."""
    remark = row.actual_columns == 1 and (row.text.count(" ") > 2 or not any(map(str.isalnum, row.text)))
    return "skip" if remark and row.expected_columns > 2 and not re.match(r"\W*\d", row.text) else "error"


def _from_rows(rows: list[Row], start: int) -> CellGrid:
    width = _width(rows, start)
    for number, row in enumerate(rows[start:], start + 1):
        if any(row[width:]) and any(letter.isdigit() for letter in row[0] + row[1]):
            raise KbarsError(
                f"row {number:,} has {len(row)} cells, not {width}. Put quotes round cells with separators."
            )
    body = [row for row in rows[start:] if any(row)]
    columns = [
        pa.array([row[at] or None if at < len(row) else None for row in body], pa.string()) for at in range(width)
    ]
    full = len(body[0]) if body else 0
    return CellGrid(rows[:start], columns, short_rows=[number for number, row in enumerate(body) if len(row) < full])
