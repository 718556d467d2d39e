"""Each row of a grid: its date, its symbol, and whether it is a bar at all."""

import re
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from ..base.arrays import Array
from ..base.errors import KbarsError
from .cells import LETTERS, Cells, is_text, matches, pc, quote
from .dates import not_a_date, read_clock, read_dates, unread_rows
from .grid import CellGrid
from .headings import KEYS
from .layout import Layout
from .notes import Log
from .timing import DAY_MICROS, all_midnight

_SHEET_ROWS = 2**20  # the most that a spreadsheet holds


class RowDates(NamedTuple):
    """Each row's time on its own clock (NaT in rows that are no bars), the same in UTC, and the columns read."""

    dates: Array
    utc: Array | None
    used: list[int]


def read_row_dates(grid: CellGrid, layout: Layout, order: str | None, log: Log) -> RowDates:
    """Read the date, with the time of day where that has a column of its own."""
    found = _with_time(grid, layout, order, *_read_date_column(grid, layout, order))
    if (dates := _unswapped(found.dates)) is None:
        return found
    log.add("day and month were swapped back in dates up to the 12th, since only that puts the rows in order.", True)
    return RowDates(dates, None, found.used)


def symbol_column(grid: CellGrid, layout: Layout, dates: Array) -> int | None:
    """The column headed as the symbol or, where dates repeat, one that tells the rows apart."""
    group, columns = layout.groups.get("", []), grid.columns
    for at in layout.named("symbol", group):
        if columns[at].null_count < len(dates):
            return at
    keys = [at for key in KEYS for at in group if layout.headings[at].lower() == key]
    texts = (at for at in group if not layout.fields[at] and is_text(columns[at]))
    names = [at for at in texts if re.fullmatch(r"[^\W\d_][^:]*", columns[at][0].as_py() or "")]
    ticks = dates.view(np.int64)
    if not (keys or names) or len(pd.unique(ticks)) > 0.9 * len(dates):
        return next((at for at in keys if _in_blocks(columns[at])), None)
    for at in keys + names:
        if pd.MultiIndex.from_arrays([ticks, columns[at].to_pandas()]).duplicated().mean() < 0.05:
            return at
    return None


def read_symbols(cells: Cells, kept: Array, log: Log) -> tuple[list[str], Array]:
    """The symbols in a column, and each row's place among them. Each of the `kept` rows must have one."""
    if cells.null_count > len(cells) / 2:  # merged cells name a symbol once
        cells = pc.fill_null_forward(cells)
    coded = (cells if is_text(cells) else cells.cast(pa.string())).fill_null("").dictionary_encode()
    symbols = [normalize("NFKC", symbol).strip() for symbol in coded.dictionary.to_pylist()]
    codes = coded.indices.to_numpy()
    if "" in symbols and (blank := kept & (codes == symbols.index(""))).any():
        raise KbarsError(f"data row {blank.argmax() + 1:,} has no symbol. Fill it in, or remove the row.")
    known = set(symbols)
    for symbol in symbols:  # not joined, since London's BP. is not New York's BP
        if (bare := re.sub(r"\W+$", "", symbol)) and bare != symbol and bare in known:
            log.about(bare).add(f"rows under {symbol!r} were read as another symbol, but may be mistyped.", True)
    return symbols, codes


def rows_with_bars(grid: CellGrid, layout: Layout, dates: Array, log: Log) -> Array:
    """Which rows are bars: not totals, remarks or a last line that was cut off."""
    kept = ~np.isnat(dates)
    if not kept.all():
        rows = np.flatnonzero(~kept)
        if len(rows := rows[np.any([matches(cells.take(rows), r"\d") for cells in grid.columns], axis=0)]):
            first = quote(grid.columns[layout.dates[0]], rows[0])
            inner = bool(kept[rows[0] :].any())  # below the table it is a total or a remark
            log.add(f"rows without a date skipped: {len(rows):,}, first data row {rows[0] + 1:,}, {first}.", inner)
    short = [row for row in grid.short_rows if kept[row]]
    if short == [len(kept) - 1]:
        log.add("the last row was dropped, since it is cut short.")
        kept[-1] = False
    elif short:
        log.add(f"rows with too few cells: {len(short):,}, first data row {short[0] + 1:,}.", True)
    return kept


def _in_blocks(cells: Cells) -> bool:
    """Whether a column holds a few values, each in one run of rows."""
    codes = cells.drop_null().cast(pa.string()).dictionary_encode().indices.to_numpy()
    return len(codes) > 0 and 0 < codes[-1] < len(codes) / 5 and bool((np.diff(codes) >= 0).all())


def _read_date_column(grid: CellGrid, layout: Layout, order: str | None) -> tuple[Array, Array | None]:
    at = layout.dates[0]
    cells = _year_month_day(grid, layout, at)
    if grid.sheet and cells.null_count >= len(cells) / 2:  # merged cells give a date once for all its symbols
        cells = pc.fill_null_forward(cells)
    dates, utc = read_dates(cells, order)
    if len(unread := unread_rows(cells, dates)):
        # A remark or a repeated header has no numbers beside it. A total has a word for its date.
        beside = [other.take(unread) for place, other in enumerate(grid.columns) if place != at]
        faulty = np.any([matches(other, rf"^[^{LETTERS}]*\d[^{LETTERS}]*$") for other in beside], axis=0)
        faulty &= matches(cells.take(unread), r"\d")
        faulty &= ~np.any([matches(other, r"(?i)^\W*(total|sum|average)") for other in beside], axis=0)
        if faulty.any() or np.isnat(dates).all():
            raise not_a_date(layout.headings[at] or "The date", cells, unread[faulty.argmax()])
    if np.isnat(dates).all():
        raise KbarsError(f"no row has a date under {layout.headings[at]}.")
    return dates, utc


def _year_month_day(grid: CellGrid, layout: Layout, at: int) -> Cells:
    """The date column or, where it is only the day or the month, the parts joined."""
    headings = [heading.lower() for heading in layout.headings]
    if headings[at] not in ("day", "month") or not {"year", "month"} <= set(headings):
        return grid.columns[at]
    parts = (grid.columns[headings.index(name)] for name in ("year", "month", "day") if name in headings)
    return pc.binary_join_element_wise(*(part.cast(pa.string()) for part in parts), "-")


def _with_time(grid: CellGrid, layout: Layout, order: str | None, dates: Array, utc: Array | None) -> RowDates:
    """Give bare dates the time of day from another column: a clock, or a full timestamp."""
    clocks = layout.named("time")[:1] or _unheaded_clock(grid, layout)
    found, others = RowDates(dates, utc, layout.dates), [*layout.dates[1:], *clocks]
    if not others or not all_midnight(dates):
        return found
    for at in clocks:
        clock = read_clock(grid.columns[at])
        unread = np.isnat(clock) & ~np.isnat(dates)
        if not unread.any():
            return RowDates(dates + clock, None if utc is None else utc + clock, [*layout.dates, at])
        if not np.isnat(clock).all():
            raise not_a_date(layout.headings[at] or "The time", grid.columns[at], unread.argmax())
    for at in others:
        finer, finer_utc = read_dates(grid.columns[at], order)
        if (np.isnat(finer) == np.isnat(dates)).all() and len(pd.unique(finer)) > len(pd.unique(found.dates)):
            found = RowDates(finer, finer_utc, [*found.used, at])
    return found


def _unheaded_clock(grid: CellGrid, layout: Layout) -> list[int]:
    """The column after the date, if it holds times of day."""
    at = layout.dates[0] + 1
    if at == len(grid.columns) or layout.fields[at] or not is_text(grid.columns[at]):
        return []
    pattern = r"\d\d?:\d\d.*" if layout.headings[at] else r"\d\d?:\d\d.*|[0-2]\d[0-5]\d(00)?"
    cells = [str(cell).strip() for cell in grid.columns[at][:50].drop_null().to_pylist()]
    fits = cells and all(re.fullmatch(pattern, cell) for cell in cells[:-1] or cells)
    # Digits alone could be a price, unless the date repeats or they begin with a zero.
    repeats = len(grid.columns[at - 1][:50].unique()) < len(cells) / 2
    return [at] if fits and (":" in cells[0] or cells[0][0] == "0" or repeats) else []


def _unswapped(dates: Array) -> Array | None:
    """The dates put right, if a spreadsheet swapped day and month wherever it could. Only their order shows that."""
    if len(dates) > _SHEET_ROWS or not _turns(dates.view(np.int64)):
        return None
    days = dates.view(np.int64) // DAY_MICROS
    sample = dates[np.flatnonzero(np.append(days[1:] != days[:-1], True))[:2000]]  # one row for each day
    sample = sample[~np.isnat(sample)]
    swapped, could = _swap(sample)
    return _swap(dates)[0] if not could.all() and could.sum() > 2 and 4 * _turns(swapped) < _turns(sample) else None


def _turns(dates: Array) -> int:
    """How many steps go against the usual direction."""
    return int(min(np.count_nonzero(dates[1:] > dates[:-1]), np.count_nonzero(dates[1:] < dates[:-1])))


def _swap(dates: Array) -> tuple[Array, Array]:
    """Dates with day and month exchanged where the day is 12 at most, and which those are."""
    years, months, days = (dates.astype(f"datetime64[{unit}]") for unit in "YMD")
    day, month = (days - months).astype(int), (months - years).astype(int)
    other = (years + day.astype("timedelta64[M]")).astype("datetime64[D]") + month + (dates - days)
    return np.where(day < 12, other, dates), day < 12
