"""One spelling for each symbol, Yahoo's, and the user's table of symbols that changed."""

import re
import unicodedata
from collections.abc import Mapping
from typing import TypeAlias

from ..base.errors import KbarsError
from ..base.files import PathLike
from .records import read_records

Renames: TypeAlias = Mapping[str, str] | PathLike | None

INDEX_PREFIX = "index:"

_RENAME_FIELDS = {
    field: [word + noun for word in words for noun in ("", "symbol", "ticker")]
    for field, words in {"old": ("old", "from", "previous", "former"), "new": ("new", "to", "current")}.items()
}
# Yahoo's suffixes for exchanges. Any other ending is taken for a file's, however it is mistyped.
_EXCHANGES = (
    "AE|AQ|AS|AT|AX|BA|BD|BE|BK|BO|BR|CA|CBT|CL|CME|CMX|CN|CO|CR|DE|DU|F|FGI|HA|HE|HK|HM|IC|IL|IR|IS|JK|JO|KL|KQ|KS|KW|"
    "L|LS|MC|ME|MI|MU|MX|NE|NS|NX|NYB|NYM|NZ|OL|PA|PR|PS|QA|RG|RO|SA|SAU|SG|SI|SN|SR|SS|ST|SW|SZ|T|TA|TI|TL|TO|TW|TWO|"
    "V|VI|VN|VS|WA|XC|XD"
)
_SHARE_CLASS = re.compile(rf"([A-Z]{{1,6}})[./ ]([ABC](?:\.(?:{_EXCHANGES}))?)")
_TICKER = re.compile(rf"\^?[A-Z0-9][A-Z0-9&-]{{0,19}}(?:\.(?:{_EXCHANGES})|=[XF])?")


def standard_symbol(text: object) -> str:
    """The symbol in capitals, with a hyphen before a share class: `brk.b` is `BRK-B`, and `VOD.L` stays."""
    symbol = unicodedata.normalize("NFKC", str(text)).strip().upper()
    share_class = _SHARE_CLASS.fullmatch(symbol)
    return "-".join(share_class.groups()) if share_class else symbol


def looks_like_ticker(text: str) -> bool:
    """Whether `text`, which names no file, may be looked up: a ticker, or an `index:` that stands for its members'.

    A plain word must be in capitals, since `gold` is as likely a folder that is not there as the ticker `GOLD`.
    """
    if text.lower().startswith(INDEX_PREFIX):
        return True
    symbol = standard_symbol(text)
    if "/" in text and not text.isupper():
        return False
    marked = any(mark in symbol for mark in "^=.") or symbol.endswith("-USD") or symbol != text.strip().upper()
    return bool(_TICKER.fullmatch(symbol)) and (marked or text.isupper())


def missing_file(text: PathLike) -> KbarsError:
    """The error for a source that is neither a file nor a ticker."""
    name = str(text)
    hint = f" For the ticker, write {name.upper()}." if len(name) <= 5 and looks_like_ticker(name.upper()) else ""
    return KbarsError(f"There is no file {name}.{hint}")


def load_renames(source: Renames) -> dict[str, str]:
    """Read a table of symbols that changed.

    Parameters
    ----------
    source : mapping from old to new symbol, path, or None
        A file has the columns `old` and `new`.

    Returns
    -------
    dict
        The latest symbol for each old one, in standard spelling: A to B and B to C give C for both.
    """
    pairs = () if source is None else source.items() if isinstance(source, Mapping) else _read_pairs(source)
    steps: dict[str, str] = {}
    for old, new in ((standard_symbol(old), standard_symbol(new)) for old, new in pairs):
        if old != new and steps.setdefault(old, new) != new:
            raise KbarsError(f"{old} is renamed to both {steps[old]} and {new}. Keep one.")
    return {old: _latest(old, steps) for old in steps}


def _latest(symbol: str, steps: Mapping[str, str]) -> str:
    seen = {symbol}
    while symbol in steps:
        symbol = steps[symbol]
        if symbol in seen:
            raise KbarsError(f"The renames lead from {symbol} back to {symbol}. Keep only those to today's symbol.")
        seen.add(symbol)
    return symbol


def _read_pairs(path: PathLike) -> list[tuple[str, str]]:
    records = read_records(path, _RENAME_FIELDS)
    if "new" not in records.cells:
        raise KbarsError(f"{path} needs the columns old and new.")
    for old in records.cells["old"][records.cells["new"].isna()]:
        raise KbarsError(f"{path} gives no new symbol for {old}. Add one, or remove the row.")
    return list(zip(records.cells["old"], records.cells["new"]))
