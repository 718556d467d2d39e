"""A column of cells as an Arrow array: making one, searching it, and quoting from it."""

from dataclasses import dataclass
from typing import Any, SupportsInt, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute

from ..base.arrays import Array
from ..base.errors import KbarsError, require_choice
from .settings import DATE_ORDERS, DECIMAL_MARKS

Cells: TypeAlias = Any  # pyarrow has no types
pc: Any = pyarrow.compute  # its functions are made at import, so type checkers see none

LETTERS = r"A-Za-z\x{c0}-\x{1fff}\x{3000}-\x{d7ff}"  # RE2 takes milliseconds to compile its own class of letters
BLANK = r"(?i)^\s*(|[-\x{2013}\x{2014}.?]+|n/?[adm]|n\.[ad]\.?|nan|nat|null|none|nil|<na>|#[^1-9]*)\s*$"


@dataclass(frozen=True)
class Notation:
    """How the user says that cells are written. What is None is read from them, or refused if they fit two ways."""

    date_order: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.date_order is not None:
            require_choice("date_order", self.date_order, DATE_ORDERS)
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise KbarsError(f"decimal must be a point or a comma, not {self.decimal!r}.")


def to_cells(column: pd.Series | pd.Index) -> Cells:
    """A pandas column as one Arrow array of numbers, times or text."""
    if column.dtype.kind not in "fiubM":
        column = column.astype("str")
    array = pa.array(column, from_pandas=column.dtype.kind != "f")
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def cast_all(cells: Cells, kind: Any) -> Cells:
    """Text parsed by Arrow as `kind`, or `ArrowInvalid` if any cell is beyond it."""
    cells.slice(0, 5).cast(kind)  # a cast that fails is slow, so fail early
    return cells.cast(kind)


def to_floats(cells: Cells) -> Array:
    """Numbers, or text in their plainest spelling, as floats. Other text raises `ArrowInvalid`."""
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def is_text(cells: Cells) -> bool:
    """Whether the cells hold text."""
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def matches(cells: Cells, pattern: str) -> Array:
    """Which cells hold `pattern`, when written as text. A missing cell holds none."""
    text = cells if is_text(cells) else cells.cast(pa.string())
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def quote(cells: Cells, row: SupportsInt) -> str:
    """A cell, quoted and cut short, for a message."""
    return repr((cells[int(row)].cast(pa.string()).as_py() or "").strip()[:40])


def point_to(heading: str, cells: Cells, row: SupportsInt) -> str:
    """What a cell holds and where it is, for a message."""
    return f"{heading} is {quote(cells, row)} in data row {int(row) + 1:,}"
