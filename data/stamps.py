"""Each row's time, from one column or several, on a clock that all symbols share."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..base.arrays import Array
from ..base.errors import KbarsError
from .dates import not_a_date, read_clock, read_dates, unread_rows
from .grid import Grid, is_text
from .layout import Layout
from .notes import Log, spell
from .numbers import LETTERS, matches, pc
from .table import Table

DAY = np.timedelta64(1, "D")
_MICROS = 86_400_000_000  # in a day
_HOUR = np.timedelta64(1, "h")
_HOLE_DAYS = 45


class Stamps(NamedTuple):
    """Each row's time on its own clock (NaT in rows that are no bars), the same in UTC, and the columns read."""

    dates: Array
    utc: Array | None
    used: list[int]


def read_stamps(grid: Grid, layout: Layout, order: str | None) -> Stamps:
    """Read the date, and add the time of day where that has a column of its own."""
    used = list(layout.dates)
    dates, utc = _read_column(grid, layout, used[0], order)
    clocks = layout.named("time")[:1] or _unheaded_clock(grid, layout)
    finer = used[1:]
    if clocks and _all_midnight(dates):
        clock = read_clock(grid.columns[clocks[0]])
        unread = np.isnat(clock) & ~np.isnat(dates)
        if not unread.any():
            return Stamps(dates + clock, None if utc is None else utc + clock, [*used, *clocks])
        if not np.isnat(clock).all():
            raise not_a_date(layout.headings[clocks[0]] or "The time", grid.columns[clocks[0]], int(unread.argmax()))
        finer += clocks
    for at in finer if finer and _all_midnight(dates) else []:  # a date beside a full timestamp
        other, other_utc = read_dates(grid.columns[at], order)
        if (np.isnat(other) == np.isnat(dates)).all() and len(pd.unique(other)) > len(pd.unique(dates)):
            dates, utc, used = other, other_utc, [*used, at]
    return Stamps(dates, utc, used)


def _read_column(grid: Grid, layout: Layout, at: int, order: str | None) -> tuple[Array, Array | None]:
    column = _year_month_day(grid, layout, at)
    if grid.sheet and column.null_count >= len(column) / 2:  # merged cells give a date once for all its symbols
        column = pc.fill_null_forward(column)
    dates, utc = read_dates(column, order)
    if len(unread := unread_rows(column, dates)):
        # A remark or a repeated header has no numbers beside it. A total has a word for its date.
        others = [each.take(unread).cast(pa.string()) for place, each in enumerate(grid.columns) if place != at]
        faulty = np.any([matches(cells, rf"^[^{LETTERS}]*\d[^{LETTERS}]*$") for cells in others], axis=0)
        faulty &= matches(column.take(unread).cast(pa.string()), r"\d")
        faulty &= ~np.any([matches(cells, r"(?i)^\W*(total|sum|average)") for cells in others], axis=0)
        if faulty.any() or np.isnat(dates).all():
            raise not_a_date(layout.headings[at] or "The date", column, int(unread[faulty.argmax()]))
    if np.isnat(dates).all():
        raise KbarsError(f"no row has a date under {layout.headings[at]}.")
    return dates, utc


def unswap_days(dates: Array) -> Array | None:
    """The dates put right, if a spreadsheet swapped day and month wherever it could. Only their order shows that."""
    if not _turns(dates.view(np.int64)):
        return None
    days = dates.view(np.int64) // _MICROS
    firsts = dates[np.flatnonzero(days[1:] != days[:-1])[:2000]]
    firsts = np.append(firsts, dates[-1:] if len(firsts) < 2000 else dates[:0])
    firsts = firsts[~np.isnat(firsts)]
    if not (turns := _turns(firsts)):
        return None
    swapped, could = _swap(firsts)
    return _swap(dates)[0] if not could.all() and could.sum() > 2 and 4 * _turns(swapped) < turns else None


def _turns(dates: Array) -> int:
    return int(min(np.count_nonzero(dates[1:] > dates[:-1]), np.count_nonzero(dates[1:] < dates[:-1])))


def _swap(dates: Array) -> tuple[Array, Array]:
    """Dates with day and month exchanged where the day is 12 at most, and which those are."""
    years, months, days = (dates.astype(f"datetime64[{unit}]") for unit in "YMD")
    day, month = (days - months).astype(int), (months - years).astype(int)
    other = (years + day.astype("timedelta64[M]")).astype("datetime64[D]") + month + (dates - days)
    return np.where(day < 12, other, dates), day < 12


def _year_month_day(grid: Grid, layout: Layout, at: int) -> Any:
    """The date column or, where it is only the day or the month, the parts joined."""
    headings = [heading.lower() for heading in layout.headings]
    if headings[at] not in ("day", "month") or not {"year", "month"} <= set(headings):
        return grid.columns[at]
    parts = [
        grid.columns[headings.index(name)].cast(pa.string()) for name in ("year", "month", "day") if name in headings
    ]
    return pc.binary_join_element_wise(*parts, "-")


def _unheaded_clock(grid: Grid, layout: Layout) -> list[int]:
    at = layout.dates[0] + 1
    if at == len(grid.columns) or layout.fields[at][0] or not is_text(grid.columns[at]):
        return []
    pattern = r"\d\d?:\d\d.*" if layout.headings[at] else r"\d\d?:\d\d.*|[0-2]\d[0-5]\d(00)?"
    cells = [str(cell).strip() for cell in grid.columns[at].slice(0, 50).drop_null().to_pylist()]
    fits = cells and all(re.fullmatch(pattern, cell) for cell in cells[:-1] or cells)
    # Digits alone could be a price, unless the date repeats or they begin with a zero.
    repeats = len(grid.columns[at - 1].slice(0, 50).unique()) < len(cells) / 2
    return [at] if fits and (":" in cells[0] or cells[0][0] == "0" or repeats) else []


def _all_midnight(dates: Array) -> bool:
    ticks = dates.view(np.int64)
    timed = ticks // _MICROS * _MICROS != ticks  # several times faster than %
    return not timed.any() or bool(np.isnat(dates[timed]).all())


def is_intraday(dates: Array) -> bool:
    """Whether bars come more often than daily."""
    if _all_midnight(dates[:50]) and _all_midnight(dates):
        return False
    steps = np.diff(np.sort(dates))
    steps = steps[steps > np.timedelta64(0)]
    return not len(steps) or bool((steps < 16 * _HOUR).mean() > 0.05)


def share_a_clock(tables: dict[str, Table], logs: dict[str, Log]) -> None:
    """Move intraday bars to UTC if their own clocks repeat an hour or differ between symbols."""
    zoned = {symbol: (t.dates, t.utc) for symbol, t in tables.items() if t.utc is not None and is_intraday(t.dates)}
    offsets, clash = [], False
    for dates, utc in zoned.values():
        ordered = dates[order := np.argsort(utc, kind="stable")]
        clash |= bool(((ordered[1:] <= ordered[:-1]) & (np.diff(utc[order]) > np.timedelta64(0))).any())
        days, firsts = np.unique(ordered.astype("datetime64[D]"), return_index=True)
        offsets.append(pd.Series((dates - utc)[order[firsts]], days))
        differences = (offsets[-1] - offsets[0]).dropna()
        clash |= bool((differences != pd.Timedelta(0)).mean() > 0.05)
    for symbol, (dates, utc) in zoned.items():
        if clash and (dates != utc).any():
            tables[symbol].dates = utc
            logs[symbol].add("times are in UTC, since local clocks repeat an hour or differ between symbols.")


def whole_days(table: Table, log: Log) -> Array:
    """Daily and slower bars without a time of day, so that all symbols' bars line up.

    A local midnight east of Greenwich is the evening before in UTC. That shows as bars on Sundays but not Fridays.
    """
    dates = table.dates
    if _all_midnight(dates) or is_intraday(dates):
        return dates
    days = dates.astype("datetime64[D]")
    late = dates - days >= 11 * _HOUR
    weekdays = np.bincount((days[late].view(np.int64) + 3) % 7, minlength=7)
    collide = len(np.unique(days)) < len(np.unique(days + late))
    if collide or (weekdays[6] and not weekdays[4:6].any()):
        log.add("daily bars were stamped on the evening before their day, and were moved to that day.")
        return (days + late).astype("datetime64[us]")
    on_the_hour = not ((dates - days) % np.timedelta64(30, "m")).any()
    if weekdays.all() and on_the_hour and table.utc is not None and (table.utc == dates).all():
        log.add(
            f"bars of all seven days, stamped like {spell(dates[late][0])} UTC, were put on that date. If that is "
            "midnight further east, each is a day early: convert the times to that zone.",
            True,
        )
    else:
        log.add("the time of day was dropped, since there is one bar a day at most.")
    return days.astype("datetime64[us]")


def without_filled_weekends(table: Table, log: Log) -> Table:
    """Drop the one or two days of the week on which daily closes only ever repeat the day before."""
    close = table.columns["close"]
    repeats = close[1:] == close[:-1]
    if np.count_nonzero(repeats) < max(len(close) / 8, 6) or not _all_midnight(table.dates):
        return table
    weekdays = table.dates.view(np.int64) // _MICROS % 7
    bars, moves = (np.bincount(days, minlength=7) for days in (weekdays[1:], weekdays[1:][~repeats]))
    shut = (moves == 0) & (bars >= 3)
    if not 0 < shut.sum() <= 2 or not (moves > bars / 2)[~shut].all():
        return table
    log.count(table.dates[shut[weekdays]], "weekend rows dropped, since they only repeat the close before")
    return table[~shut[weekdays]]


def note_holes(dates: Array, log: Log) -> None:
    """Doubt ascending dates that stop for months."""
    steps = np.diff(dates.view(np.int64))
    if len(steps) and steps.max() > _HOLE_DAYS * _MICROS:
        holes = (steps > max(_HOLE_DAYS * _MICROS, 2.5 * np.median(steps))) & (dates[1:] <= log.last)
        what = f"holes of over {_HOLE_DAYS} days, which distort yearly figures, since those count bars"
        log.count(dates[:-1][holes], what, True)


def without_unfinished(table: Table, log: Log) -> Table:
    """Drop a last bar whose period is still running, unless the dates asked for end on its very day."""
    last, now = table.dates[-1], _now(table)
    if len(table) < 2 or now - last > 32 * DAY or table.dates[-2] > now:
        return table
    step, day = np.median(np.diff(table.dates[-20:])), last.astype("datetime64[D]")
    if step > 27 * DAY:
        end = last.astype("datetime64[M]") + 1
    elif step > 5 * DAY:
        end = np.busday_offset(day, 0, "forward", weekmask="Fri") + 1
    else:
        end = last + min(step, DAY)
    if end <= now or log.last.astype("datetime64[D]") == day:
        return table
    log.on(last, f"the last bar may be unfinished, and was dropped. If it is whole, give --end {spell(day)}.")
    return table[:-1]


def _now(table: Table) -> np.datetime64:
    """The time on the table's clock if its zone is known, or else on this machine's."""
    if table.utc is None:
        return pd.Timestamp.now().to_datetime64()
    return pd.Timestamp.now("UTC").to_datetime64() + (table.dates[-1] - table.utc[-1])
