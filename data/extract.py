"""Take the bars out of a grid: find its layout, then read its rows' dates and symbols and its columns' numbers."""

import numpy as np
import pandas as pd

from ..base.errors import KbarsError
from .cells import Notation
from .columns import ColumnReader
from .grid import CellGrid, NoTableError, frame_grid
from .headings import fields_of
from .layout import missing_close, read_layout, side_by_side
from .notes import Log
from .prices import OHLC
from .raw import RawBars, Trust
from .rows import read_row_dates, read_symbols, rows_with_bars, symbol_column


def extract_bars(grid: CellGrid, notation: Notation, log: Log, ours: bool = False) -> list[RawBars]:
    """The bars in a grid, under the log's subject unless the grid names its symbols.

    In a frame of `ours`, a column such as `vol` or `max` is a feature that the user added, not a heading to translate.
    """
    if not grid.columns or not len(grid.columns[0]):
        raise NoTableError("the table has no rows of prices.")
    layout = read_layout(grid)
    if blocks := side_by_side(grid, layout):
        found = [
            raw for title, block in blocks for raw in extract_bars(block, notation, log.about(title or log.subject))
        ]
        if len({raw.symbols[0] for raw in found}) < len(found):
            raise KbarsError("tables stand side by side under one name. Put each one's symbol in a row above it.")
        return found
    if ours:
        for at, (heading, field) in enumerate(zip(layout.headings, layout.fields)):
            if field in (*OHLC, "volume") and field != heading.lower():
                layout.fields[at] = ""

    dates, utc, used = read_row_dates(grid, layout, notation.date_order, log)
    layout = layout.without(used)
    key = symbol_column(grid, layout, dates)
    layout = layout.without([] if key is None else [key])
    for ticker in layout.tickers:
        log.add(f"{ticker} was read as a ticker, like the headings beside it. If it is the close, head it close.", True)
    columns = ColumnReader(grid, layout, dates, notation.decimal, log).by_symbol(long=key is not None)
    if not columns:
        raise missing_close(layout.headings)

    kept = rows_with_bars(grid, layout, dates, log)
    symbols, codes = (None, None) if key is None else read_symbols(grid.columns[key], kept, log)
    trust = Trust.YAHOO if layout.from_yahoo else Trust.NONE
    found = [RawBars(symbols or [symbol], dates, columns[symbol], utc, codes, trust) for symbol in columns]
    found = found if kept.all() else [raw[kept] for raw in found]
    if symbols and not layout.named("symbol") and _are_fields(symbols):
        return extract_bars(_column_for_each_field(found[0]), notation, log)
    return found


def _are_fields(symbols: list[str]) -> bool:
    """Whether what was taken for symbols is open, close and so on, in a table with a row for each date and field."""
    fields = set(fields_of(symbols)) - {""} if len(symbols) < 20 else set()
    return "close" in fields and len(fields) > 1


def _column_for_each_field(raw: RawBars) -> CellGrid:
    values = pd.Series(raw.columns["close"], [raw.dates, np.array(raw.symbols)[raw.codes]])
    if values.index.has_duplicates:
        raise KbarsError("a field is given twice for one date. Keep one row for each.")
    return frame_grid(values.unstack().rename_axis("date"))
