"""Where a price table starts, and what each of its columns holds."""

import re
from collections.abc import Iterable
from itertools import chain, pairwise
from typing import NamedTuple

import pyarrow as pa

from ..base.errors import KbarsError
from .cells import Cells, is_text
from .grid import CellGrid, NoTableError, Row
from .headings import KEYS, field_of, fields_of, rank_of, split_headings
from .prices import name_symbols
from .symbols import looks_like_ticker

_WORD = r"[^\W\d]{3,10}\.?"
_SPELLED_DATE = re.compile(
    rf"(?:{_WORD},?\s)?(?:\d{{1,4}}[-/.年년]\s?\d\d?[-/.月월]\s?\d{{1,4}}[.日일]?|\d{{4}}-\d\d|\d{{8}}(?=[ T;])|"
    r"[A-Z][a-z]{2}-\d\d|"
    rf"\d\d?\.?[-\s/]?{_WORD}[-\s/]?\d{{2,4}}|{_WORD}[-\s](?:\d\d?,?\s)?\d{{4}})(?:,?[\sT_;]+\d[\w:.+/\s-]*)?"
)
_NUMERIC_DATE = re.compile(r"\d{5}([.,]\d+)?|\d{6}|\d{8,19}(\.\d+)?")
_NUMBER = re.compile(r"[-+$€£ ]*\d[\d.,' \xa0]*(?:[eE][-+]?\d+)?[ €]*")
_CLOSES = {"close", "adj_close"}
_SIDES = ("mid", "bid", "ask")  # of a quote, the best first


class Layout(NamedTuple):
    """The columns by position.

    Attributes
    ----------
    fields : list of str
        What each heading names, or "".
    dates : list of int
        Those that may hold the date, the likeliest first.
    groups : dict
        For each symbol that the header names, or "" if it names none, the positions of the other columns.
    tickers : list of str
        Headings of a close, such as NAV, that were taken for tickers on slight evidence.
    """

    headings: list[str]
    fields: list[str]
    dates: list[int]
    groups: dict[str, list[int]]
    from_yahoo: bool
    tickers: list[str]

    def named(self, field: str, among: Iterable[int] | None = None) -> list[int]:
        """The columns headed as `field`, the most telling heading first."""
        columns = range(len(self.fields)) if among is None else among
        return sorted((at for at in columns if self.fields[at] == field), key=lambda at: rank_of(self.headings[at]))

    def without(self, used: list[int]) -> "Layout":
        """The layout with these columns taken out of its groups."""
        groups = {symbol: [at for at in group if at not in used] for symbol, group in self.groups.items()}
        return self._replace(groups=groups)


def locate_prices(rows: Iterable[Row]) -> int | None:
    """How many rows lie above the first bar: the first values under a known header, or else a run of dated rows."""
    headed, number = False, 0
    start, dated, bars = None, None, 0  # of a run of dated rows: its first row, its dates' column, and its length
    for number, row in enumerate(rows):
        if not any(row):
            continue
        spelled = any(map(_SPELLED_DATE.fullmatch, row))
        fields = set() if spelled else set(fields_of(row)) - {""}
        labelled = bool(fields & {"date", "symbol"})
        numbers = not labelled and any(map(_NUMBER.fullmatch, row))
        if headed and (spelled or numbers):
            return number
        if fields & _CLOSES and len(fields) > 1 and not numbers:
            headed = True
        elif (place := _date_place(row, numbers)) is not None:
            if place != dated and bars < 2:
                start, dated, bars = number, place, 0
            bars += any(_NUMBER.fullmatch(cell) for at, cell in enumerate(row) if at != place)
            if bars == 5:
                return start
        elif bars < 2 and any(row[1:]):  # a header: the dates above it were a title's
            dated, bars = None, 0
    return number + 1 if headed else start if bars or dated == 0 else None


def _date_place(row: Row, numbers_too: bool) -> int | None:
    spelled = (at for at, cell in enumerate(row) if _SPELLED_DATE.fullmatch(cell))
    numeric = (at for at, cell in enumerate(row[:2]) if numbers_too and _NUMERIC_DATE.fullmatch(cell))
    return next(chain(spelled, numeric), None) if len(row) > 1 else None


def read_layout(grid: CellGrid) -> Layout:
    """Choose the header among the rows above the data, and find the dates and any symbols that it names."""
    headings, beside = _header(grid)
    fields = fields_of(headings)
    dates = _date_columns(grid, headings, fields)
    rest = [at for at in range(len(headings)) if at not in dates]
    symbols, from_yahoo, tickers = [""] * len(headings), False, []
    closes = [headings[at].lower() for at in rest if fields[at] in _CLOSES]
    if _are_tickers(grid, headings, fields, rest):
        if sum(not fields[at] for at in rest) < 10:
            tickers = [headings[at] for at in rest if fields[at] == "close"]
        fields = [""] * len(headings)
    elif closes:
        # Symbols stand in a row of their own, under the header or over it, labelled or plain from repeated closes.
        labelled = [row for row in beside if field_of(row[dates[0]]) == "symbol"]
        if len(closes) > len(set(closes)):
            rows = labelled or [row for row in beside if any(row[at] for at in rest)]
        else:
            rows = [row for row in labelled if all(row[at] for at in rest if headings[at])]
        if rows:
            rest = [at for at in rest if headings[at] or rows[0][at]]
            from_yahoo = bool(labelled) and headings[dates[0]] == "Price"
            symbols, headings = _fill_merged(rows[0], rest), _fill_merged(headings, rest)
            fields = list(map(field_of, headings))
    elif not {"open", "high", "low"} <= set(fields):
        pairs = split_headings(headings)
        if any(field_of(pairs[at][1]) in _CLOSES for at in rest):
            symbols, headings = [symbol for symbol, _ in pairs], [heading for _, heading in pairs]
            fields = list(map(field_of, headings))
    fields = ["date" if at in dates else field for at, field in enumerate(fields)]
    return Layout(headings, fields, dates, _groups(symbols, rest), from_yahoo, tickers)


def _header(grid: CellGrid) -> tuple[Row, list[Row]]:
    """The headings, blank if there are none, and the rows just under and over them."""
    width = len(grid.columns)
    head = [(row + [""] * width)[:width] for row in grid.head if any(row)]
    if not (fitting := [at for at, row in enumerate(head) if _could_head(row, grid)]):
        return [""] * width, []
    at = max(fitting, key=lambda at: (*_merit(head[at]), at))
    return _cover_all_columns(head[at], grid), [*head[at + 1 : at + 2], *head[max(at - 1, 0) : at]]


def _groups(symbols: Row, columns: list[int]) -> dict[str, list[int]]:
    """The columns by symbol. Those under no symbol go to the only one, and of a quote's sides the best is taken."""
    groups: dict[str, list[int]] = {}
    for at in columns:
        groups.setdefault(symbols[at], []).append(at)
    if named := [symbol for symbol in groups if symbol]:
        loose = groups.pop("", [])
        if all(symbol.lower() in _SIDES for symbol in named):
            return {"": groups[min(named, key=lambda side: _SIDES.index(side.lower()))] + loose}
        if len(named) == 1:
            groups[named[0]] += loose
    return groups


def _are_tickers(grid: CellGrid, headings: Row, fields: list[str], rest: list[int]) -> bool:
    """Whether short known headings, such as NAV, LOW or SYM, stand among tickers and so are tickers too."""
    known = [at for at in rest if fields[at]]
    others = [headings[at] for at in rest if headings[at] and not fields[at]]
    if not known or not others or ({"high", "low", "close"} <= {fields[at] for at in known} and len(others) < 30):
        return False
    labels = (grid.columns[at].drop_null().slice(0, 20) for at in known if fields[at] in ("symbol", "time"))
    return (
        all(re.fullmatch("[A-Z]{2,4}", headings[at]) for at in known)
        and all(looks_like_ticker(heading) and heading.lower() not in KEYS for heading in others)
        and all(any(re.fullmatch(r"\d+[.,]\d+", str(cell)) for cell in cells.to_pylist()) for cells in labels)
    )


def side_by_side(grid: CellGrid, layout: Layout) -> list[tuple[str, CellGrid]]:
    """Tables that stand side by side, each with its own dates, and the title over each. Empty for one table."""
    if not any(layout.headings) or layout.fields.count("close") == 1:
        return []
    starts = [at for at, column in enumerate(grid.columns) if at in layout.dates or _holds_dates(column, False)]
    spans = [slice(*ends) for ends in pairwise([*starts, len(grid.columns)])]
    closes = {frozenset(name for name in layout.headings[span] if field_of(name) == "close") for span in spans}
    if len(spans) < 2 or len(closes) > 1 or any(span.stop - span.start < 2 for span in spans):
        return []
    blocks = [grid._replace(head=[row[span] for row in grid.head], columns=grid.columns[span]) for span in spans]
    titles = ([cell for row in block.head[:-1] for cell in row if cell] for block in blocks)
    return [(title[0] if title else "", block._replace(short_rows=())) for title, block in zip(titles, blocks)]


def _could_head(row: Row, grid: CellGrid) -> bool:
    """Titles and export details are narrow, or hold dates or decimals."""
    if len(grid.head) == 1 and not grid.separator:
        return True
    used = sum(column.null_count < len(column) for column in grid.columns)
    values = (_SPELLED_DATE.fullmatch(cell) or re.fullmatch(r"\d+[.,]\d+", cell) for cell in row)
    return any(row[1:]) and (2 * sum(map(bool, row)) >= used or _merit(row)[0]) and not any(values)


def _merit(row: Row) -> tuple[bool, int, int]:
    """What makes a row the header, the weightiest first: a close, other known fields, and filled cells."""
    fields = set(fields_of(row)) - {""}
    priced = bool(fields & _CLOSES)
    return priced, len(fields) if priced else "date" in fields, sum(map(bool, row[1:]))


def _cover_all_columns(headings: Row, grid: CellGrid) -> Row:
    """Refuse values beyond the header's end, unless it is R's, which has no heading over the row names."""
    written = max(map(len, grid.head))
    if all(column.null_count == len(column) for column in grid.columns[written:]):
        return headings
    first = field_of(headings[0])
    if written == len(headings) - 1 and first not in ("date", "time") and _holds_dates(grid.columns[0], False):
        return ["", *headings[:-1]]
    raise KbarsError("the rows have more cells than the header. Put quotes round numbers that hold the separator.")


def _fill_merged(row: Row, columns: list[int]) -> Row:
    filled = list(row)
    for before, column in pairwise(columns):
        filled[column] = row[column] or filled[before]
    return filled


def _date_columns(grid: CellGrid, headings: Row, fields: list[str]) -> list[int]:
    """Those headed as dates that hold dates, or else the one column that is likeliest."""
    named = sorted((at for at, field in enumerate(fields) if field == "date"), key=lambda at: rank_of(headings[at]))
    if dated := [at for at in named if _holds_dates(grid.columns[at], True)]:
        return dated
    columns = list(enumerate(grid.columns))
    if any(field_of(row[0]) == "date" for row in grid.head if row):  # in a header row of its own
        named.append(0)
    spelled = (at for at, column in columns if _holds_dates(column, False))
    unheaded = (at for at, column in columns if fields[at] == "time" or (at < 2 and not headings[at]))
    for at in chain(spelled, named, (at for at in unheaded if _holds_dates(grid.columns[at], True))):
        return [at]
    raise NoTableError(f"missing column date. The columns are: {name_symbols(filter(None, headings), 20)}.")


def _holds_dates(column: Cells, numbers_too: bool) -> bool:
    if pa.types.is_timestamp(column.type):
        return True
    if not (numbers_too or is_text(column)):
        return False
    cells = (str(cell).strip() for cell in column.slice(0, 5).to_pylist())
    return any(_SPELLED_DATE.fullmatch(cell) or (numbers_too and _NUMERIC_DATE.fullmatch(cell)) for cell in cells)


def missing_close(headings: Iterable[str]) -> KbarsError:
    """The error for a table in which no column can be taken for the close."""
    found = name_symbols(filter(None, headings), 20)
    advice = f"The columns are: {found}." if found else "Add a header row, such as date,open,high,low,close,volume."
    return NoTableError(f"missing column close. {advice}")
