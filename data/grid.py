"""Find the table in a text file or a workbook, and hand over its cells. Knows nothing of markets."""

import csv
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple, SupportsInt, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from charset_normalizer import from_bytes

from ..base.errors import KbarsError
from ..base.files import PathLike
from .settings import MAX_COLUMNS, MAX_ROWS, MAX_TEXT_BYTES, MAX_TITLE_ROWS

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXTS = (".csv", ".tsv", ".txt", ".prn")
PACKED = (".gz", ".bz2", ".zst", ".zip")

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]

Row: TypeAlias = list[str]
Locator: TypeAlias = Callable[[Iterable[Row]], int | None]
"""Given a file's first rows, says how many of them lie above the data, or None if it sees no table."""


class NoTableError(KbarsError):
    """A file that holds no table of the kind wanted."""


class Grid(NamedTuple):
    """A table as text: the rows above the data, and an Arrow array for each column of the data."""

    head: list[Row]
    columns: list[Any]
    separator: str = ""
    sheet: str = ""
    short_rows: Sequence[int] = ()  # those that had too few cells


def read_table(path: PathLike, is_header: Callable[[Row], bool]) -> pd.DataFrame:
    """The table under the first row that `is_header` accepts, without title rows and empty rows.

    Cells of text files and workbooks come as stripped text, missing where empty; those of Parquet keep their type.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() in PARQUET:
        frame = read_parquet(path)
        return frame.reset_index(drop=not any(frame.index.names))

    def locate(rows: Iterable[Row]) -> int | None:
        return next((number for number, row in enumerate(rows, 1) if any(row) and is_header(row)), None)

    grid = read_grids(path, locate)[0]
    cells = {number: pd.Series(pd.array(column, "str")).str.strip() for number, column in enumerate(grid.columns)}
    frame = pd.DataFrame(cells).set_axis([name for name, _ in zip_longest(grid.head[-1], cells, fillvalue="")], axis=1)
    return frame.mask(frame == "").dropna(how="all").reset_index(drop=True)


def read_parquet(path: Path) -> pd.DataFrame:
    """A Parquet file's frame."""
    with _reading(path, KeyError, TypeError):  # those two come from damaged pandas metadata
        with pyarrow.parquet.ParquetFile(path) as file:
            if file.metadata.num_rows > MAX_ROWS:
                raise KbarsError(f"it has {file.metadata.num_rows:,} rows, and the limit is {MAX_ROWS:,}. Split it.")
            table = file.read()
        table.validate(full=True)
        return table.to_pandas(split_blocks=True, self_destruct=True)


def read_grids(path: Path, locate: Locator) -> list[Grid]:
    """The table of a text file, or that of each sheet that has one."""
    if path.suffix.lower() in WORKBOOKS:
        sheets = _read_sheets(path)
        starts = {name: locate(rows[:MAX_TITLE_ROWS]) for name, rows in sheets.items()}
        grids = [_from_rows(sheets[name], at)._replace(sheet=name) for name, at in starts.items() if at is not None]
        first = next((row for rows in sheets.values() for row in rows if any(row)), [])
    else:
        with _reading(path, NotImplementedError):  # an unknown kind of zip
            text = str(from_bytes(_unpack(path), cp_isolation=_ENCODINGS).best() or "")
            grids = _split_text(text, locate)
        first = text[:1000].strip().splitlines()[:1]
    if not first and not grids:
        raise NoTableError(f"{path} is empty, or is not text. Save it again as CSV or xlsx.")
    if not grids:
        raise NoTableError(f"{path} has no table with the columns needed. It starts with {','.join(first)[:100]!r}.")
    return grids


def to_arrow(column: pd.Series | pd.Index) -> Any:
    """A pandas column as one Arrow array of numbers, times or text."""
    if column.dtype.kind not in "fiubM":
        column = column.astype("str")
    array = pa.array(column, from_pandas=column.dtype.kind != "f")
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


@contextmanager
def _reading(path: Path, *faults: type[Exception]) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise KbarsError(f"There is no file {path}.") from error
    except (
        OSError,
        ValueError,
        EOFError,
        csv.Error,
        zipfile.BadZipFile,
        zlib.error,
        pa.ArrowException,
        *faults,
    ) as error:
        raise KbarsError(f"Cannot read {path}: {' '.join(str(error).split())[:300]}") from error


def _unpack(path: Path) -> bytes:
    if path.suffix.lower() == ".zip":
        archive = zipfile.ZipFile(path)
        files = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(files) != 1 or archive.getinfo(files[0]).flag_bits & 1:
            raise KbarsError("only a zip of one file, with no password, is read. Unpack it, and give the folder.")
        stream = archive.open(files[0])
    else:
        stream = pa.input_stream(path) if path.suffix in PACKED else path.open("rb")
    with stream:
        blocks = list(islice(iter(lambda: stream.read(1_000_000), b""), MAX_TEXT_BYTES // 1_000_000 + 1))
    if sum(map(len, blocks)) > MAX_TEXT_BYTES:
        raise KbarsError(f"it holds over {MAX_TEXT_BYTES:,} bytes of text. Split it, or save it as Parquet.")
    return b"".join(blocks)


def _read_sheets(path: Path) -> dict[str, list[Row]]:
    from python_calamine import CalamineError

    with _reading(path, CalamineError, OverflowError), path.open("rb") as file:
        sheets = pd.read_excel(file, None, header=None, dtype=object, na_filter=False, engine="calamine")
    return {str(name): [list(map(_cell_text, row)) for row in cells.to_numpy()] for name, cells in sheets.items()}


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell).strip()
    text = repr(cell).removesuffix(".0")
    return text + "0" * (text[-4:-3] == ".")  # 1.234 could be taken for a thousand and more; 1.2340 cannot


def _rows(text: str, separator: str) -> Iterator[Row]:
    lines = (line.group().rstrip(" \r\n") + "\n" for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
    return ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _split_text(text: str, locate: Locator) -> list[Grid]:
    """Try each separator, and keep the one that shows the widest table. Spaces are the last resort."""
    best: tuple[str, list[Row], int] = ("", [], 0)
    for separator in [*sorted(",;\t|", key=text[:2000].count, reverse=True), " "]:
        if (separator == " " and best[0]) or (separator != "," and separator not in text[:100_000]):
            continue
        start = locate(islice(_rows(text, separator), best[2] + 20 if best[0] else MAX_TITLE_ROWS))
        if start is not None:
            rows = list(islice(_rows(text, separator), start + 1))
            if not best[0] or _width(rows, start) > _width(*best[1:]):
                best = separator, rows, start
    separator, rows, start = best
    if not separator:
        return []
    columns = _regular_columns(text, separator, rows, start)
    grid = Grid(rows[:start], columns) if columns else _from_rows(list(_rows(text, separator)), start)
    if '"' in text and text.count('"') % 2 and any("\n" in str(cells[-1]).strip() for cells in grid.columns if cells):
        raise KbarsError("a quotation mark is never closed. Remove it.")
    return [grid._replace(separator=separator)]


def _width(rows: list[Row], start: int) -> int:
    width = max(map(len, rows[max(start - 1, 0) : start + 1]), default=0)
    if width > MAX_COLUMNS:
        raise KbarsError(f"The table has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")
    return width


def _regular_columns(text: str, separator: str, rows: list[Row], start: int) -> list[Any]:
    """The columns by Arrow's fast parser, or none if the rows are too untidy for it."""
    if separator == " " or f'{separator} "' in text[:100_000] or any("\n" in "".join(row) for row in rows):
        return []
    names = [str(number) for number in range(_width(rows, start))]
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
        return []
    return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]


def _skip_remark(row: Any) -> str:
    """Let a sentence or a rule through, so that a footer does not send a million rows to the slow parser."""
    remark = row.actual_columns == 1 and (row.text.count(" ") > 2 or not any(map(str.isalnum, row.text)))
    return "skip" if remark and row.expected_columns > 2 and not re.match(r"\W*\d", row.text) else "error"


def _from_rows(rows: list[Row], start: int) -> Grid:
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
    return Grid(rows[:start], columns, short_rows=[number for number, row in enumerate(body) if len(row) < full])


def text_of(column: Any, row: SupportsInt) -> str:
    """A cell, quoted and cut short, for a message."""
    return repr(str(column[int(row)].cast(pa.string()).as_py()).strip()[:40])


def is_text(column: Any) -> bool:
    """Whether an Arrow array holds text."""
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
