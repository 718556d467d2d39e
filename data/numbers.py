"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 3.1M, 1.4% and n/a."""

import re
from typing import SupportsInt

import numpy as np
import pyarrow as pa

from ..base.arrays import Array
from ..base.errors import KbarsError
from .cells import BLANK, LETTERS, Cells, cast_all, is_text, matches, pc, point_to, to_floats
from .settings import DECIMAL_MARKS

_USUAL_BLANKS = pa.array(["", "-", "null", "NA", "N/A", "#N/A"])
_CURRENCY = r"(?:[A-Z]{0,3}\p{Sc}|[A-Z]{3}|GBp|Rs\.?|Rp|kr\.?|Fr\.|zł|Kč|Ft|TL|元|円|원)"
_SCALES = {"%": 1e-2, "K": 1e3, "k": 1e3, "M": 1e6, "B": 1e9, "T": 1e12, "万": 1e4, "亿": 1e8}
_LIKE_A_NUMBER = rf"^[{LETTERS}]{{0,3}}[^{LETTERS}]*\d[^{LETTERS}]*[{LETTERS}]{{0,3}}$"
_SCALE = f"[{''.join(_SCALES)}]"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}(\{0}\d{{2,3}})*\{0}\d{{3}}(\{1}\d*)?$"  # with lakhs: 12,34,567
_32NDS = r"^\s*\d{1,3}'([0-2]\d|3[01])[0-8+]?\s*$"
_OTHER = {".": ",", ",": "."}
_FLOAT = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_UNDRESSING = [
    (r'^[\s="\']+|[\s"]+$', ""),
    (r"(\d)[ps]$", r"\1"),  # pence, or a settlement
    (r"[\x{2212}\x{2013}]", "-"),
    (r"^(.*\d)-$", r"-\1"),
    (r"^(\D*)\((.*)\)$", r"-\1\2"),
    (rf"^([-+]?){_CURRENCY} ?| ?{_CURRENCY}$", r"\1"),
    (r"[ '\x{2019}](\d{3})", r"\1"),
]
# Spellings that only one decimal mark explains.
_PROOF = {
    mark: rf"^[^.,]*((\d\{other}\d+)+\{mark}\d|\d\{other}\d{{2,3}}\{other}\d{{3}}(\D|$)|"
    rf"(\{mark}(\d{{1,2}}|\d{{4,}})|(\d{{4}}|\d[^\d.,]\d{{3}}|(^|\D)0?)\{mark}\d+)([^\d.,][^.,]*)?$)"
    for mark, other in _OTHER.items()
}


def not_a_number(name: str, column: Cells, row: SupportsInt) -> KbarsError:
    """The error for a cell that `read_numbers` could not read."""
    return KbarsError(f"{point_to(name, column, row)}. Write a number, or leave it empty.")


def decimal_mark(columns: dict[str, Cells], continental: bool = False) -> str:
    """The decimal mark that these columns share. 1,234 alone could mean either, and is refused.

    So is 1.234 alone, in a file that is `continental` in its other habits.
    """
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


def read_numbers(column: Cells, mark: str) -> tuple[Array, Array]:
    """A column as floats, and which of its cells held something other than a number or a blank."""
    if pa.types.is_temporal(column.type):
        return np.full(len(column), np.nan), np.ones(len(column), bool)
    if not is_text(column):
        return to_floats(column), np.zeros(len(column), bool)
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


def _first(column: Cells, pattern: str) -> int:
    found = matches(column, pattern)
    return int(found.argmax()) if found.any() else -1


def _read_plain(cells: Cells, mark: str) -> Array | None:
    """Every cell by Arrow's own parser, or None if one is beyond it."""
    if mark == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "!"), ",", ".")
    try:
        return to_floats(cast_all(cells, pa.float64()))
    except pa.ArrowInvalid:
        return None


def _read_simple(cells: Cells, mark: str) -> Array:
    """Digits and marks. Anything else, or a misplaced mark, is NaN."""
    other = _OTHER[mark]
    if pc.any(marked := pc.match_substring(cells, other)).as_py():
        sound = pc.or_(pc.invert(marked), pc.match_substring_regex(cells, _GROUPED.format(other, mark)))
        cells = pc.if_else(sound, pc.replace_substring(cells, other, ""), None)
    if mark == ",":
        cells = pc.replace_substring(cells, ",", ".")
    return to_floats(pc.if_else(pc.match_substring_regex(cells, _FLOAT), cells, None))


def _read_dressed(cells: Cells, mark: str) -> Array:
    """Numbers with currencies, scales, a minus as brackets or last, or spaces and apostrophes between thousands."""
    cells = pc.utf8_normalize(cells, "NFKC")
    for pattern, replacement in _UNDRESSING:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    scales = np.ones(len(cells))
    scaled = matches(cells, rf"\d ?{_SCALE}$")
    scales[scaled] = [_SCALES[last] for last in pc.utf8_slice_codeunits(cells.filter(scaled), -1).to_pylist()]
    return _read_simple(pc.replace_substring_regex(cells, rf"(\d) ?{_SCALE}$", r"\1"), mark) * scales
