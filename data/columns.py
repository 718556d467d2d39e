"""Read a grid's columns as numbers under standard names: by their headings or, failing that, by their values."""

import re
from typing import NamedTuple, TypeAlias

import numpy as np

from ..base.arrays import Array
from ..base.errors import KbarsError
from .cells import is_text, pc, quote
from .grid import CellGrid
from .layout import Layout, missing_close
from .notes import Log
from .numbers import decimal_mark, not_a_number, read_numbers
from .prices import OHLC

Columns: TypeAlias = dict[str, Array]

_VALUES = (*OHLC, "volume", "adj_close", "adj_volume", "dividend", "split", "past_split")
_ADJUSTED = {f"adj_{name}": name for name in OHLC}
_TICKER = re.compile(r"[A-Z\d^][A-Z\d.=&^ /:_-]*")
_WORDS = re.compile(r"(?![Nn#])[^\W\d]\D*|[^\W\d]{5}.*")  # but not n/a, NaN, null or a number with its currency


class _Numbers(NamedTuple):
    """A column's floats, and which of its dated rows hold other text."""

    values: Array
    unread: Array


class ColumnReader:
    """Reads the columns of a layout's groups, with one decimal mark for all."""

    def __init__(self, grid: CellGrid, layout: Layout, dates: Array, decimal: str | None, log: Log) -> None:
        self._columns, self._layout, self._dates, self._log = grid.columns, layout, dates, log
        self._dated = ~np.isnat(dates)
        used = [at for group in layout.groups.values() for at in group]
        prices_first = sorted(used, key=lambda at: layout.fields[at] not in _VALUES)
        dotted_dates = re.match(r"\d\d?\.\d\d?\.\d\d", str(grid.columns[layout.dates[0]][0]))
        continental = grid.separator == ";" or bool(dotted_dates)
        self._mark = decimal or decimal_mark({self._name(at): grid.columns[at] for at in prices_first}, continental)

    def by_symbol(self, long: bool) -> dict[str, Columns]:
        """Each group's columns. The table is `long` if another column names each row's symbol."""
        found: dict[str, Columns] = {}
        for symbol, group in self._layout.groups.items():
            if self._layout.named("close", group) or self._layout.named("adj_close", group):
                places = self._places(group)
                columns = self._prices(places)
                self._add_features(columns, [at for at in group if at not in places.values()])
                found[symbol or self._log.subject] = columns
            elif not symbol:
                found |= self._without_close(group, long)
        return found

    def _name(self, at: int) -> str:
        return self._layout.headings[at] or f"column {at + 1}"

    def _read(self, at: int) -> _Numbers:
        cells = self._columns[at]
        if self._layout.fields[at].endswith("split") and is_text(cells):  # 2:1, 2/1 or 2-for-1
            cells = pc.replace_substring_regex(cells, r"(?i)[- ]*for[- ]*", ":")
            new, old = (pc.replace_substring_regex(cells, cut, "") for cut in (r" *[:/].*", r"^[^:/]*[:/]?"))
            values, unread = read_numbers(new, self._mark)
            values = values / np.nan_to_num(read_numbers(old, self._mark)[0], nan=1)
        else:
            values, unread = read_numbers(cells, self._mark)
        return _Numbers(values, unread & self._dated)

    def _refuse_text(self, at: int, unread: Array) -> None:
        if unread.any():
            raise not_a_number(self._name(at), self._columns[at], unread.argmax())

    def _places(self, group: list[int]) -> dict[str, int]:
        """The best column for each standard name."""
        fitting = {name: found for name in (*_VALUES, *_ADJUSTED) if (found := self._layout.named(name, group))}
        for best, second, *_ in (found for found in fitting.values() if len(found) > 1):
            if self._name(best) == self._name(second) and self._columns[best] != self._columns[second]:
                raise KbarsError(f"two columns are headed {self._name(best)}. Remove one, or name their symbols.")
        if "close" not in fitting:
            fitting |= {name: fitting[adjusted] for adjusted, name in _ADJUSTED.items() if adjusted in fitting}
        if len(volumes := fitting.get("volume", [])) > 1:  # brokers without real volume write zeros, and count ticks
            volumes.sort(key=lambda at: not (self._read(at).values > 0).any())
        return {name: fitting[name][0] for name in _VALUES if name in fitting}

    def _prices(self, places: dict[str, int]) -> Columns:
        read = {name: self._read(at) for name, at in places.items()}
        priced = read["close"].unread | ~np.isnan(read["close"].values)
        for name, at in places.items():
            self._refuse_text(at, read[name].unread & priced)
        columns = {name: numbers.values for name, numbers in read.items()}
        if self._name(places["close"]).lower() == "prc" and (quoted := columns["close"] < 0).any():
            columns["close"] = np.abs(columns["close"])
            self._log.add(f"negative PRC read as CRSP's mark for the middle of bid and ask: {quoted.sum():,} rows.")
        fields = {self._layout.fields[at] for at in places.values()}
        if "open" in fields and "close" not in fields:  # an adjusted close stands in, which must fit the other prices
            over_low = np.nan_to_num(columns["close"] / columns.get("low", np.inf), nan=1) > 0.9999
            if over_low.mean() <= 0.98:
                raise KbarsError("the close is adjusted, and the open, high and low are not. Add the traded close.")
        return columns

    def _add_features(self, columns: Columns, others: list[int]) -> None:
        """Keep the other columns of numbers, under their headings in lower case."""
        for at in others:
            name = self._layout.headings[at].lower()
            if not name or name in (*_VALUES, *columns) or self._layout.fields[at] in (*_ADJUSTED, "capital_gains"):
                continue
            if all(isinstance(cell, str) and _WORDS.fullmatch(cell) for cell in self._columns[at][:20].to_pylist()):
                continue  # which spares reading the rest of it
            values, unread = self._read(at)
            if not unread.any() and not np.isnan(values).all():
                columns[name] = values
            elif unread.sum() < np.isfinite(values).sum():
                self._log.add(f"column {name} left out, since it holds {quote(self._columns[at], unread.argmax())}.")

    def _without_close(self, group: list[int], long: bool) -> dict[str, Columns]:
        """Columns by symbol where none is headed as the close: bars with no known header, or a close a column."""
        headings, log = self._layout.headings, self._log
        headed = any(headings[at] for at in group)
        numbers: dict[int, Array] = {}
        for at in (at for at in group if headings[at] or not headed):
            values, unread = self._read(at)
            if np.isfinite(values).sum() >= unread.sum() and (headed or not np.isnan(values).all()):
                self._refuse_text(at, unread)
                numbers[at] = values
        known = sum(self._layout.fields[at] in _VALUES for at in numbers)
        if known == len(numbers) or (known > 1 and 3 * known > len(numbers)):
            raise missing_close(headings)
        tickers = all(_TICKER.fullmatch(headings[at]) for at in numbers)
        wide = tickers or (headed and len(numbers) > 8)
        if not wide and (names := _name_by_values(self._dates, list(numbers.values()), headed)):
            taken = ", ".join(f"{self._name(at)} as {field}" for at, field in zip(numbers, names))
            log.add(f"no known header, so going by their values, read {taken}.", headed)
            return {log.subject: dict(zip(names, numbers.values()))}
        if np.mean([(values < 0).mean() for values in numbers.values()]) > 0.2:
            raise KbarsError("many values are negative, as returns are. Give prices.")
        if len(numbers) == 1 and (long or not tickers):
            return {log.subject: {"close": next(iter(numbers.values()))}}
        if long or not headed:
            raise missing_close(headings)
        if len({headings[at] for at in numbers}) < len(numbers):
            raise KbarsError("two columns have the same symbol. Remove or rename one.")
        if not tickers:
            log.add("no column is headed close, so each column was read as one symbol's closes.")
        return {headings[at]: {"close": values} for at, values in numbers.items()}


def _name_by_values(dates: Array, columns: list[Array], headed: bool) -> list[str]:
    """Names for the first four to six columns, or none if the first four do not behave as a bar's prices.

    If they are `headed`, they may be four stocks that keep their order, so bars must both rise and fall too.
    """
    if len(columns) < 4:
        return []
    rows = np.argsort(dates, kind="stable")
    rows = rows[~np.isnat(dates[rows])]
    rows = rows[np.all([column[rows] > 0 for column in columns[:4]], axis=0)]
    prices = np.array([column[rows] for column in columns[:4]])
    if not len(rows) or np.median(prices.max(axis=0) / prices.min(axis=0)) > 1.5:
        return []
    tops, bottoms = (prices == prices.max(axis=0)).mean(axis=1), (prices == prices.min(axis=0)).mean(axis=1)
    high = max((1, 2, 0, 3), key=lambda at: tops[at])  # ties go to the usual order
    low = max((at for at in (2, 3, 1, 0) if at != high), key=lambda at: bottoms[at])
    if min(tops[high], bottoms[low]) < 0.8:
        return []
    first, second = (at for at in range(4) if at not in (high, low))
    if headed and min((prices[first] > prices[second]).mean(), (prices[first] < prices[second]).mean()) < 0.15:
        return []
    # An open lies nearer the close before it than a close does to the open before it.
    gaps = [np.abs(prices[a, 1:] - prices[b, :-1]).sum() for a, b in ((first, second), (second, first))]
    if len(rows) > 10 and gaps[1] < gaps[0] * (0.5 if (high, low) == (1, 2) else 1):
        first, second = second, first
    names = [{high: "high", low: "low", first: "open", second: "close"}[at] for at in range(4)]
    if len(columns) > 4 and len(rows) > 2 and (columns[4][rows] > 0).all():
        drift, moves = np.median(np.abs(np.diff(np.log([columns[4][rows] / prices[second], prices[second]]))), axis=1)
        names += ["adj_close"] * bool(drift < moves / 4)
    return [*names, "volume"][: len(columns)]
