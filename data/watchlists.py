"""Tickers as a user lists them: as words, or in a file."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ..base.errors import KbarsError
from ..base.files import PathLike
from .files import PARQUET, WORKBOOKS, existing_path, read_text
from .grid import NoTableError, read_grids
from .records import SYMBOL_HEADINGS, read_records
from .symbols import looks_like_ticker, missing_file

_FIELDS = {"symbol": [heading for heading in SYMBOL_HEADINGS if heading not in ("tic", "code")]}  # those are tickers


def list_tickers(sources: PathLike | Iterable[PathLike]) -> list[str]:
    """The tickers among `sources`, and those in the files that they name."""
    tickers = []
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        path = existing_path(source)
        if path and not path.is_dir():
            tickers += _read_list(path)
        elif isinstance(source, str) and looks_like_ticker(source):
            tickers.append(source)
        elif path:
            raise KbarsError(f"{source} is a folder. Give tickers, or a file that lists them.")
        else:
            raise missing_file(source)
    return tickers


def _read_list(path: Path) -> list[str]:
    """A table's column of symbols; or, with no such heading, a file of nothing but tickers and `#` comments."""
    try:
        return list(read_records(path, _FIELDS).cells["symbol"].drop_duplicates())
    except NoTableError:
        if path.suffix.lower() in PARQUET:
            raise
    if path.suffix.lower() in WORKBOOKS:
        words = [cell for cell in read_grids(path, lambda rows: 0)[0].columns[0].to_pylist() if cell]
    else:
        words = re.findall(r"""[^\s,;|"']+""", re.sub(r"#.*", "", read_text(path)))
    for word in words:
        if not looks_like_ticker(word.upper()) or not (word.isupper() or word.islower()):
            raise KbarsError(f"{path}: {word[:40]!r} is not a ticker. List only tickers, or name their column Symbol.")
    if not words:
        raise KbarsError(f"{path} lists no tickers.")
    return words
