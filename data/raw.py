"""Bars that have been read, but not yet cleaned."""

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
class RawBars:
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

    def __getitem__(self, rows: Array | slice) -> "RawBars":
        columns = {name: values[rows] for name, values in self.columns.items()}
        utc, codes = (None if values is None else values[rows] for values in (self.utc, self.codes))
        return RawBars(self.symbols, self.dates[rows], columns, utc, codes, self.trust)

    def __len__(self) -> int:
        return len(self.dates)


def by_symbol(parts: Iterable[RawBars]) -> dict[str, list[RawBars]]:
    """Each symbol's parts. Those of long tables are stacked first, since a file a day would make millions of parts."""
    stacks: dict[object, list[RawBars]] = {}
    for number, raw in enumerate(parts):
        stacks.setdefault(number if raw.codes is None else (*raw.columns, raw.trust), []).append(raw)
    found: dict[str, list[RawBars]] = {}
    for stack in stacks.values():
        for part in _split(join(stack)):
            found.setdefault(part.symbols[0], []).append(part)
    return found


def join(parts: list[RawBars]) -> RawBars:
    """One from several with the same price columns. Features that a part lacks are missing there."""
    if len(parts) == 1:
        return parts[0]
    if len({("adj_close" in raw.columns, "split" in raw.columns) for raw in parts}) > 1:
        raise KbarsError(f"{parts[0].symbols[0]} comes from two sources that are adjusted differently. Give one.")
    names = dict.fromkeys(name for raw in parts for name in raw.columns)
    columns = {
        name: np.concatenate([raw.columns.get(name, np.full(len(raw), np.nan)) for raw in parts]) for name in names
    }
    zoned = [raw.utc for raw in parts if raw.utc is not None]
    starts = np.cumsum([0, *(len(raw.symbols) for raw in parts)])
    codes = [raw.codes + start for raw, start in zip(parts, starts) if raw.codes is not None]
    return RawBars(
        [symbol for raw in parts for symbol in raw.symbols] if codes else parts[0].symbols,
        np.concatenate([raw.dates for raw in parts]),
        columns,
        np.concatenate(zoned) if len(zoned) == len(parts) else None,
        np.concatenate(codes) if codes else None,
        min(raw.trust for raw in parts),
    )


def _split(raw: RawBars) -> Iterator[RawBars]:
    if raw.codes is None:
        yield raw
        return
    places = {symbol: place for place, symbol in enumerate(dict.fromkeys(raw.symbols))}
    codes = np.array([places[symbol] for symbol in raw.symbols], np.min_scalar_type(len(places)))[raw.codes]
    order = None if (codes[1:] >= codes[:-1]).all() else np.argsort(codes, kind="stable")
    ends = np.cumsum(np.bincount(codes, minlength=len(places)))
    raw = replace(raw, codes=None)
    for symbol, start, end in zip(places, [0, *ends], ends):
        if end > start:
            yield replace(raw[slice(start, end) if order is None else order[start:end]], symbols=[symbol])
