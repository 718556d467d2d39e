"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 3.1M, 1.4% and n/a."""

import re
from collections.abc import Iterable
from typing import Any, SupportsInt

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from ..base.arrays import Array
from ..base.errors import KbarsError, require_choice
from .grid import is_text, text_of, to_arrow
from .settings import DECIMAL_MARKS

pc: Any = pyarrow.compute  # its functions are made at import, so type checkers see none

LETTERS = r"A-Za-z\x{c0}-\x{1fff}\x{3000}-\x{d7ff}"  # RE2 takes milliseconds to compile its own class of letters
BLANK = r"(?i)^\s*(|[-\x{2013}\x{2014}.?]+|n/?[adm]|n\.[ad]\.?|nan|nat|null|none|nil|<na>|#[^1-9]*)\s*$"
_USUAL_BLANKS = pa.array(["", "-", "null", "NA", "N/A", "#N/A"])
_CURRENCY = r"(?:[A-Z]{0,3}\p{Sc}|[A-Z]{3}|GBp|Rs\.?|Rp|kr\.?|Fr\.|zł|Kč|Ft|TL|元|円|원)"
_SCALES = {"%": 1e-2, "K": 1e3, "k": 1e3, "M": 1e6, "B": 1e9, "T": 1e12, "万": 1e4, "亿": 1e8}
_LIKE_A_NUMBER = rf"^[{LETTERS}]{{0,3}}[^{LETTERS}]*\d[^{LETTERS}]*[{LETTERS}]{{0,3}}$"
_SCALE = f"[{''.join(_SCALES)}]"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}(\{0}\d{{2,3}})*\{0}\d{{3}}(\{1}\d*)?$"  # with lakhs: 12,34,567
_32NDS = r"^\s*\d{1,3}'([0-2]\d|3[01])[0-8+]?\s*$"
_OTHER = {".": ",", ",": "."}
_FLOAT = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
# Spellings that only one decimal mark explains.
_PROOF = {
    mark: rf"^[^.,]*((\d\{other}\d+)+\{mark}\d|\d\{other}\d{{2,3}}\{other}\d{{3}}(\D|$)|"
    rf"(\{mark}(\d{{1,2}}|\d{{4,}})|(\d{{4}}|\d[^\d.,]\d{{3}}|(^|\D)0?)\{mark}\d+)([^\d.,][^.,]*)?$)"
    for mark, other in _OTHER.items()
}


def parse_numbers(series: pd.Series, decimal: str | None = None) -> pd.Series:
    """A column as floats. Blanks and marks such as n/a become NaN, 2.5% becomes 0.025, and 1.2B 1.2e9.

    `decimal` is "." or ",". Without it the mark is read from the column. Other text is refused.
    """
    column, name = to_arrow(series), str(series.name)
    values, unread = read_numbers(column, decimal_mark({name: column}, decimal))
    if unread.any():
        raise not_a_number(name, column, int(unread.argmax()))
    return pd.Series(values, series.index, name=series.name)


def not_a_number(name: str, column: Any, row: SupportsInt) -> KbarsError:
    """The error for a cell that `read_numbers` could not read."""
    return KbarsError(f"{point_to(name, column, row)}. Write a number, or leave it empty.")


def point_to(name: str, column: Any, row: SupportsInt) -> str:
    """What a cell holds and where it is, for a message."""
    return f"{name} is {text_of(column, row)} in data row {int(row) + 1:,}"


def decimal_mark(columns: dict[str, Any], given: str | None, continental: bool = False) -> str:
    """The decimal mark that these Arrow arrays share. 1,234 alone could mean either, and is refused.

    So is 1.234 alone, in a file that is `continental` in its other habits.
    """
    if given is not None:
        require_choice("decimal", given, DECIMAL_MARKS)
        return given
    texts = {name: column for name, column in columns.items() if is_text(column)}
    for name, column in texts.items():
        if len(column) and re.search(r"\d'\d", column[0].as_py() or "") and matches(column.drop_null(), _32NDS).all():
            raise KbarsError(
                f"{point_to(name, column, 0)}, which looks like 32nds. Convert those to decimals. "
                "If the mark is for thousands, give --decimal . (decimal= in Python)."
            )
    for rows in (20, None):  # the first few nearly always settle it
        for column in texts.values():
            cells = column.slice(0, rows)
            if rows is None:
                cells = cells.filter(pc.match_substring_regex(cells, _LIKE_A_NUMBER))
            if mark := next((mark for mark in DECIMAL_MARKS if _first(cells, _PROOF[mark]) >= 0), None):
                return mark
    for name, column in texts.items():
        row = _first(column, r"\d,\d")
        # Three decimals on every price are usual. Points among whole numbers, or in such a file, may be thousands.
        if row < 0 and (continental or _first(column, r"^\s*\d{3}\s*$") >= 0):
            row = _first(column, r"\d\.\d")
        if row >= 0:
            raise KbarsError(
                f"{point_to(name, column, row)}, where the mark could be for decimals or "
                "for thousands. Give the decimal mark: --decimal . or --decimal , (decimal= in Python)."
            )
    return "."


def read_numbers(column: Any, mark: str) -> tuple[Array, Array]:
    """An Arrow array as floats, and which of its cells held something other than a number or a blank."""
    if pa.types.is_temporal(column.type):
        return np.full(len(column), np.nan), np.ones(len(column), bool)
    if not is_text(column):
        return _floats(column), np.zeros(len(column), bool)
    if (values := _read_plain(column, mark)) is not None:
        return values, np.zeros(len(column), bool)
    column = pc.utf8_trim(column, " \t$€£")
    column = pc.if_else(pc.is_in(column, _USUAL_BLANKS), None, column)
    if (values := _read_plain(column, mark)) is not None:
        return values, np.zeros(len(column), bool)
    values = np.full(len(column), np.nan)
    rest = np.flatnonzero(column.is_valid().to_numpy(zero_copy_only=False))
    for read in (_read_simple, _read_dressed):
        if len(rest):
            values[rest] = read(column.take(rest), mark)
            rest = rest[np.isnan(values[rest])]
    unread = np.zeros(len(column), bool)
    if len(rest):
        unread[rest] = ~matches(column.take(rest), BLANK)
    return values, unread


def matches(column: Any, pattern: str) -> Array:
    """Which cells of an Arrow array of text hold `pattern`."""
    return pc.match_substring_regex(column, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def _first(column: Any, pattern: str) -> int:
    found = matches(column, pattern)
    return int(found.argmax()) if found.any() else -1


def _floats(column: Any) -> Array:
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _read_plain(cells: Any, mark: str) -> Array | None:
    """Every cell by Arrow's own parser, or None if one is beyond it."""
    if mark == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "!"), ",", ".")
    try:
        _floats(cells.slice(0, 5))  # a cast that fails is slow, so fail early
        return _floats(cells)
    except pa.ArrowInvalid:
        return None


def _read_simple(cells: Any, mark: str) -> Array:
    """Digits and marks. Anything else, or a misplaced mark, is NaN."""
    other = _OTHER[mark]
    if pc.any(marked := pc.match_substring(cells, other)).as_py():
        sound = pc.or_(pc.invert(marked), pc.match_substring_regex(cells, _GROUPED.format(other, mark)))
        cells = pc.if_else(sound, pc.replace_substring(cells, other, ""), None)
    if mark == ",":
        cells = pc.replace_substring(cells, ",", ".")
    return _floats(pc.if_else(pc.match_substring_regex(cells, _FLOAT), cells, None))


def _read_dressed(cells: Any, mark: str) -> Array:
    """Numbers with currencies, scales, a minus as brackets or last, or spaces and apostrophes between thousands."""
    cells = _rewrite(
        pc.utf8_normalize(cells, "NFKC"),
        [
            (r'^[\s="\']+|[\s"]+$', ""),
            (r"(\d)[ps]$", r"\1"),  # pence, or a settlement
            (r"[\x{2212}\x{2013}]", "-"),
            (r"^(.*\d)-$", r"-\1"),
            (r"^(\D*)\((.*)\)$", r"-\1\2"),
            (rf"^([-+]?){_CURRENCY} ?| ?{_CURRENCY}$", r"\1"),
            (r"[ '\x{2019}](\d{3})", r"\1"),
        ],
    )
    scales = np.ones(len(cells))
    scaled = matches(cells, rf"\d ?{_SCALE}$")
    scales[scaled] = [_SCALES[last] for last in pc.utf8_slice_codeunits(cells.filter(scaled), -1).to_pylist()]
    return _read_simple(_rewrite(cells, [(rf"(\d) ?{_SCALE}$", r"\1")]), mark) * scales


def _rewrite(cells: Any, rules: Iterable[tuple[str, str]]) -> Any:
    for pattern, replacement in rules:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells
