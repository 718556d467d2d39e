"""Turn the cells of a file or a frame into tables of numbers under standard names."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from ..base.arrays import Array
from ..base.errors import KbarsError
from .columns import KEYS, recognise_all
from .grid import Grid, NoTableError, is_text, text_of, to_arrow
from .layout import Layout, missing_close, read_layout, side_by_side
from .numbers import decimal_mark, matches, not_a_number, pc, read_numbers
from .prices import OHLC
from .stamps import read_stamps, unswap_days
from .table import Table, Trust
from .unnamed import name_by_values

_VALUES = (*OHLC, "volume", "adj_close", "adj_volume", "dividend", "split", "past_split")
_ADJUSTED = {f"adj_{name}": name for name in OHLC}


@dataclass
class Reading:
    """The user's answers to what a file leaves open, and the notes that reading makes on whole sources."""

    date_order: str | None = None
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def note(self, text: str, doubt: bool = False) -> None:
        """Add a note."""
        self.notes.append(text)
        if doubt:
            self.doubts.append(text)


def frame_grid(frame: pd.DataFrame) -> Grid:
    """A frame's cells, with its index as the first columns and a header row for each level of its column names."""
    index = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    index = [values for values in index if values.name is not None or not isinstance(values, pd.RangeIndex)]
    head = []
    for level in range(frame.columns.nlevels):
        names = frame.columns.get_level_values(level)
        corner = [names.name if frame.columns.nlevels > 1 else values.name for values in index]
        cells = ("" if name is None else str(name).strip() for name in [*corner, *names])
        head.append([re.sub(r"^Unnamed: \d+.*", "", cell) for cell in cells])
    return Grid(head, [*map(to_arrow, index), *(to_arrow(column) for _, column in frame.items())])


def read_tables(grid: Grid, name: str, reading: Reading, ours: bool = False) -> list[Table]:
    """The tables in a grid, under `name` unless the grid names its symbols.

    In a frame of `ours`, a column such as `vol` or `max` is a feature that the user added, not a heading to translate.
    """
    if not grid.columns or not len(grid.columns[0]):
        raise NoTableError("the table has no rows of prices.")
    layout = read_layout(grid)
    if blocks := side_by_side(grid, layout):
        tables = [table for title, block in blocks for table in read_tables(block, title or name, reading)]
        if len({table.symbols[0] for table in tables}) < len(tables):
            raise KbarsError("tables stand side by side under one name. Put each one's symbol in a row above it.")
        return tables

    def note(text: str, doubt: bool = False) -> None:
        reading.note(f"{name}: {text}", doubt)

    if ours:
        for at, heading in enumerate(layout.headings):
            if layout.fields[at][0] in (*OHLC, "volume") and layout.fields[at][0] != heading.lower():
                layout.fields[at] = ("", 0)
    stamps = read_stamps(grid, layout, reading.date_order)
    if (unswapped := unswap_days(stamps.dates)) is not None:
        stamps = stamps._replace(dates=unswapped, utc=None)
        note("day and month were swapped back in dates up to the 12th, since only that puts the rows in order.", True)
    groups = {symbol: [at for at in group if at not in stamps.used] for symbol, group in layout.groups.items()}
    key = _symbol_column(grid, layout, groups.get("", []), stamps.dates)
    groups = {symbol: [at for at in group if at != key] for symbol, group in groups.items()}
    cells = _Cells(grid, layout, ~np.isnat(stamps.dates), reading, [at for group in groups.values() for at in group])
    for ticker in layout.tickers:
        note(f"{ticker} was read as a ticker, like the headings beside it. If it is the close, head it close.", True)

    found: dict[str, dict[str, Array]] = {}
    for symbol, group in groups.items():
        if layout.named("close", group) or layout.named("adj_close", group):
            found[symbol or name] = cells.by_heading(group, note)
        elif not symbol:
            found |= cells.without_close(group, stamps.dates, name, key is not None, note)
    if not found:
        raise missing_close(layout.headings)
    kept = _sound_rows(grid, layout, stamps.dates, note)
    symbols, codes = (None, None) if key is None else _read_symbols(grid.columns[key], kept)
    trust = Trust.YAHOO if layout.from_yahoo else Trust.NONE
    tables = [Table(symbols or [symbol], stamps.dates, found[symbol], stamps.utc, codes, trust) for symbol in found]
    tables = tables if kept.all() else [table[kept] for table in tables]
    if symbols and len(symbols) < 20 and not layout.named("symbol"):
        fields = {field for field, _ in recognise_all(symbols)}
        if "close" in fields and len(fields - {""}) > 1:
            return read_tables(_field_by_field(tables[0]), name, reading)
    return tables


def _field_by_field(table: Table) -> Grid:
    """A column for each field, from a table with a row for each date and field."""
    values = pd.Series(table.columns["close"], [table.dates, np.array(table.symbols)[table.codes]])
    if values.index.has_duplicates:
        raise KbarsError("a field is given twice for one date. Keep one row for each.")
    return frame_grid(values.unstack().rename_axis("date"))


class _Cells:
    """Reads a grid's columns as numbers, with one decimal mark for all. Only rows with a date can be at fault."""

    def __init__(self, grid: Grid, layout: Layout, dated: Array, reading: Reading, used: list[int]) -> None:
        self.columns, self.layout, self.dated = grid.columns, layout, dated
        prices = [at for at in used if layout.fields[at][0] in _VALUES]
        ranked = [*prices, *(at for at in used if layout.fields[at][0] not in _VALUES)]
        dotted = re.match(r"\d\d?\.\d\d?\.\d\d", str(grid.columns[layout.dates[0]][0]))
        continental = grid.separator == ";" or bool(dotted)
        self.mark = decimal_mark({self._name(at): grid.columns[at] for at in ranked}, reading.decimal, continental)

    def _name(self, at: int) -> str:
        return self.layout.headings[at] or f"column {at + 1}"

    def _read(self, at: int) -> tuple[Array, Array]:
        column = self.columns[at]
        if self.layout.fields[at][0].endswith("split") and is_text(column):
            column = pc.replace_substring_regex(column, r"(?i)[- ]*for[- ]*", ":")
            after, before = (pc.replace_substring_regex(column, cut, "") for cut in (r" *[:/].*", r"^[^:/]*[:/]?"))
            values, unread = read_numbers(after, self.mark)
            return values / np.nan_to_num(read_numbers(before, self.mark)[0], nan=1), unread & self.dated
        values, unread = read_numbers(column, self.mark)
        return values, unread & self.dated

    def _is_words(self, at: int) -> bool:
        """Whether a column opens with words alone, which spares reading the rest of it."""
        cells = self.columns[at].slice(0, 20).to_pylist()
        return all(isinstance(cell, str) and re.fullmatch(r"(?![Nn#])[^\W\d]\D*|[^\W\d]{5}.*", cell) for cell in cells)

    def by_heading(self, group: list[int], note: Callable[..., None]) -> dict[str, Array]:
        """One symbol's columns: those with known headings under standard names, and other numbers as features."""
        chosen = {name: found for name in (*_VALUES, *_ADJUSTED) if (found := self.layout.named(name, group))}
        for first, *others in chosen.values():
            if others and self._name(first) == self._name(others[0]) and self.columns[first] != self.columns[others[0]]:
                raise KbarsError(f"two columns are headed {self._name(first)}. Remove one, or name their symbols.")
        mixed = "close" not in chosen and "open" in chosen and "adj_open" not in chosen
        if "close" not in chosen:
            chosen |= {name: chosen[adjusted] for adjusted, name in _ADJUSTED.items() if adjusted in chosen}
        if len(volumes := chosen.get("volume", [])) > 1:  # brokers without real volume write zeros, and count ticks
            volumes.sort(key=lambda at: not (self._read(at)[0] > 0).any())
        places = {name: chosen[name][0] for name in _VALUES if chosen.get(name)}
        read = {name: self._read(at) for name, at in places.items()}
        priced = read["close"][1] | ~np.isnan(read["close"][0])
        for name, (_, unread) in read.items():
            if unread.any() and (unread & priced).any():
                raise not_a_number(self._name(places[name]), self.columns[places[name]], (unread & priced).argmax())
        columns = {name: values for name, (values, _) in read.items()}
        if self._name(places["close"]).lower() == "prc" and (quoted := columns["close"] < 0).any():
            columns["close"] = np.abs(columns["close"])
            note(f"negative PRC read as CRSP's mark for the middle of bid and ask: {quoted.sum():,} rows.")
        if mixed and not (np.nan_to_num(columns["close"] / columns.get("low", np.inf), nan=1) > 0.9999).mean() > 0.98:
            raise KbarsError("the close is adjusted, and the open, high and low are not. Add the traded close.")
        for at in group:
            name, kind = self.layout.headings[at].lower(), self.layout.fields[at][0]
            spent = at in places.values() or kind in (*_ADJUSTED, "capital_gains") or name in (*_VALUES, *columns)
            if name and not spent and not self._is_words(at):
                values, unread = self._read(at)
                if not unread.any() and not np.isnan(values).all():
                    columns[name] = values
                elif unread.sum() < np.isfinite(values).sum():
                    note(f"column {name} left out, since it holds {text_of(self.columns[at], unread.argmax())}.")
        return columns

    def without_close(
        self, group: list[int], dates: Array, name: str, long: bool, note: Callable[..., None]
    ) -> dict[str, dict[str, Array]]:
        """Columns by symbol where none is headed as the close: bars with no known header, or a close a column."""
        headings = self.layout.headings
        headed = any(headings[at] for at in group)
        read = {at: self._read(at) for at in group if headings[at] or not headed}
        read = {
            at: (values, unread) for at, (values, unread) in read.items() if np.isfinite(values).sum() >= unread.sum()
        }
        for at, (_, unread) in read.items():
            if unread.any():
                raise not_a_number(self._name(at), self.columns[at], unread.argmax())
        numbers = {at: values for at, (values, _) in read.items() if headed or not np.isnan(values).all()}
        known = sum(self.layout.fields[at][0] in _VALUES for at in numbers)
        if known == len(numbers) or (known > 1 and 3 * known > len(numbers)):
            raise missing_close(headings)
        tickers = all(re.fullmatch(r"[A-Z\d^][A-Z\d.=&^ /:_-]*", headings[at]) for at in numbers)
        if (
            names := []
            if tickers or (headed and len(numbers) > 8)
            else name_by_values(dates, list(numbers.values()), headed)
        ):
            taken = ", ".join(f"{self._name(at)} as {field}" for at, field in zip(numbers, names))
            note(f"no known header, so going by their values, read {taken}.", headed)
            return {name: dict(zip(names, numbers.values()))}
        if np.mean([(values < 0).mean() for values in numbers.values()]) > 0.2:
            raise KbarsError("many values are negative, as returns are. Give prices.")
        if len(numbers) == 1 and (long or not tickers):
            return {name: {"close": next(iter(numbers.values()))}}
        if long or not headed:
            raise missing_close(headings)
        if len({headings[at] for at in numbers}) < len(numbers):
            raise KbarsError("two columns have the same symbol. Remove or rename one.")
        if not tickers:
            note("no column is headed close, so each column was read as one symbol's closes.")
        return {headings[at]: {"close": values} for at, values in numbers.items()}


def _symbol_column(grid: Grid, layout: Layout, group: list[int], dates: Array) -> int | None:
    """The column headed as the symbol or, where dates repeat, one that tells the rows apart."""
    for at in layout.named("symbol", group):
        if grid.columns[at].null_count < len(dates):
            return at
    keys = [at for key in KEYS for at in group if layout.headings[at].lower() == key]
    stacked = (at for at in list(keys) if _in_blocks(grid.columns[at]))
    texts = (at for at in group if not layout.fields[at][0] and is_text(grid.columns[at]))
    keys += [at for at in texts if re.fullmatch(r"[^\W\d_][^:]*", str(grid.columns[at][0].as_py() or ""))]
    if not keys or (stamps := pd.Index(dates.view(np.int64))).nunique() > 0.9 * len(dates):
        return next(stacked, None)
    return next(
        (
            at
            for at in keys
            if pd.MultiIndex.from_arrays([stamps, grid.columns[at].to_pandas()]).duplicated().mean() < 0.05
        ),
        None,
    )


def _in_blocks(column: Any) -> bool:
    """Whether a column holds a few values, each in one run of rows."""
    codes = column.drop_null().cast(pa.string()).dictionary_encode().indices.to_numpy()
    return len(codes) > 0 and 0 < codes[-1] < len(codes) / 5 and bool((np.diff(codes) >= 0).all())


def _read_symbols(column: Any, kept: Array) -> tuple[list[str], Array]:
    if column.null_count > len(column) / 2:  # merged cells name a symbol once
        column = pc.fill_null_forward(column)
    coded = column.cast(column.type if is_text(column) else pa.string()).fill_null("").dictionary_encode()
    symbols, codes = (
        [normalize("NFKC", symbol).strip() for symbol in coded.dictionary.to_pylist()],
        coded.indices.to_numpy(),
    )
    if "" in symbols and (blank := kept & (codes == symbols.index(""))).any():
        raise KbarsError(f"data row {blank.argmax() + 1:,} has no symbol. Fill it in, or remove the row.")
    return symbols, codes


def _sound_rows(grid: Grid, layout: Layout, dates: Array, note: Callable[..., None]) -> Array:
    """The rows that are bars: not totals, remarks or a last line that was cut off."""
    kept = ~np.isnat(dates)
    if not kept.all():
        rows = np.flatnonzero(~kept)
        filled = np.any([matches(column.take(rows).cast(pa.string()), r"\d") for column in grid.columns], axis=0)
        if len(rows := rows[filled]):
            first = text_of(grid.columns[layout.dates[0]].cast(pa.string()).fill_null(""), rows[0])
            inner = bool(kept[rows[0] :].any())  # below the table it is a total or a remark
            note(f"rows without a date skipped: {len(rows):,}, first data row {rows[0] + 1:,}, {first}.", inner)
    short = [row for row in grid.short_rows if kept[row]]
    if short == [len(kept) - 1]:
        note("the last row was dropped, since it is cut short.")
        kept[-1] = False
    elif short:
        note(f"rows with too few cells: {len(short):,}, first data row {short[0] + 1:,}.", True)
    return kept
