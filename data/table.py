"""Numbers and dates that have been read but not yet cleaned."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from ..base.arrays import Array
from ..base.errors import KbarsError


class Trust(IntEnum):
    """How far a source's prices are taken at their word."""

    NONE = 0  # splits are looked for
    YAHOO = 1  # adjusted by Yahoo: a strange jump is named, and left alone
    FETCHED = 2  # the same, and fetched by kbars, which knew when the exchange had closed
    FULL = 3  # a sample, or bars that kbars made


@dataclass
class Table:
    """Float columns under standard names, for one symbol or several.

    Attributes
    ----------
    symbols : list of str
    codes : ndarray of int, or None
        Each row's place in `symbols`, if there are several.
    dates : ndarray of datetime64[us]
        On the source's own clock.
    utc : ndarray of datetime64[us], or None
        The same instants in UTC, if the source says what they are.
    """

    symbols: list[str]
    dates: Array
    columns: dict[str, Array]
    utc: Array | None = None
    codes: Array | None = None
    trust: Trust = Trust.NONE

    def __getitem__(self, rows: Array | slice) -> "Table":
        columns = {name: values[rows] for name, values in self.columns.items()}
        utc, codes = (None if values is None else values[rows] for values in (self.utc, self.codes))
        return Table(self.symbols, self.dates[rows], columns, utc, codes, self.trust)

    def __len__(self) -> int:
        return len(self.dates)


def by_symbol(tables: Iterable[Table]) -> dict[str, list[Table]]:
    """Each symbol's parts. Long tables are stacked first, since a file a day would make millions of parts."""
    stacks: dict[object, list[Table]] = {}
    for number, table in enumerate(tables):
        stacks.setdefault(number if table.codes is None else (*table.columns, table.trust), []).append(table)
    parts: dict[str, list[Table]] = {}
    for stack in stacks.values():
        for part in _split(join(stack)):
            parts.setdefault(part.symbols[0], []).append(part)
    return parts


def join(tables: list[Table]) -> Table:
    """One table from several with the same price columns. Features that a part lacks are missing there."""
    if len(tables) == 1:
        return tables[0]
    if len({("adj_close" in table.columns, "split" in table.columns) for table in tables}) > 1:
        raise KbarsError(f"{tables[0].symbols[0]} comes from two sources that are adjusted differently. Give one.")
    names = dict.fromkeys(name for table in tables for name in table.columns)
    columns = {name: np.concatenate([t.columns.get(name, np.full(len(t), np.nan)) for t in tables]) for name in names}
    zoned = [table.utc for table in tables if table.utc is not None]
    starts = np.cumsum([0, *(len(table.symbols) for table in tables)])
    codes = [table.codes + start for table, start in zip(tables, starts) if table.codes is not None]
    return Table(
        [symbol for table in tables for symbol in table.symbols] if codes else tables[0].symbols,
        np.concatenate([table.dates for table in tables]),
        columns,
        np.concatenate(zoned) if len(zoned) == len(tables) else None,
        np.concatenate(codes) if codes else None,
        min(table.trust for table in tables),
    )


def _split(table: Table) -> Iterator[Table]:
    if table.codes is None:
        yield table
        return
    places = {symbol: place for place, symbol in enumerate(dict.fromkeys(table.symbols))}
    codes = np.array([places[symbol] for symbol in table.symbols], np.min_scalar_type(len(places)))[table.codes]
    order = None if (codes[1:] >= codes[:-1]).all() else np.argsort(codes, kind="stable")
    ends = np.cumsum(np.bincount(codes, minlength=len(places)))
    table = replace(table, codes=None)
    for symbol, start, end in zip(places, [0, *ends], ends):
        if end > start:
            yield replace(table[slice(start, end) if order is None else order[start:end]], symbols=[symbol])
