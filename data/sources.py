"""Resolve what a user names, from files and frames to samples and tickers, into tables."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..base.errors import KbarsError
from ..base.files import PathLike
from ..base.progress import track
from .grid import PACKED, PARQUET, TEXTS, WORKBOOKS, NoTableError, read_grids, read_parquet
from .layout import locate_prices
from .prices import Prices, symbol_of
from .samples import PREFIX, read_sample
from .settings import MAX_ROWS, MAX_SYMBOLS
from .symbols import looks_like_ticker, missing_file, standard_symbol
from .table import Table, Trust
from .tables import Reading, frame_grid, read_tables

Source: TypeAlias = "PathLike | pd.DataFrame | pd.Series | Mapping[str, pd.DataFrame] | Sequence[Source]"

_SUFFIXES = (*TEXTS, *PARQUET, *WORKBOOKS, *PACKED)
_NO_SYMBOL = re.compile(
    r"(?i)(daily|weekly|monthly|hourly|prices?|data|history|historical|bars|ohlcv?|quotes|1d|[-_ ])+"
)


class Gathering:
    """Collects sources as tables to clean, bars that are clean already, and tickers to fetch in one call."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.tables: list[Table] = []
        self.clean: list[Prices] = []
        self.tickers: list[str] = []
        self._files: set[Path] = set()
        self._symbols: set[str] = set()
        self._rows = 0

    def add(self, source: Source) -> None:
        """Read one source, or each of a list."""
        if isinstance(source, Prices):
            self.clean.append(source)
        elif isinstance(source, pd.DataFrame | pd.Series):
            self.add_frame(source)
        elif isinstance(source, Mapping):
            for symbol, frame in source.items():
                self.add_frame(frame, str(symbol))
        elif isinstance(source, str) and source.lower().startswith(PREFIX):
            for symbol, frame in read_sample(source).items():
                self.add_frame(frame, symbol, Trust.FULL)
        elif isinstance(source, str | os.PathLike):
            self._add_name(source)
        elif isinstance(source, Sequence | pd.Index | set) and not isinstance(source, bytes):
            for each in sorted(source) if isinstance(source, set) else source:
                self.add(each)
        else:
            raise KbarsError(
                f"Cannot read prices from a {type(source).__name__}. Give a path, a ticker or a DataFrame."
            )

    def add_frame(self, frame: pd.DataFrame | pd.Series, symbol: str | None = None, trust: Trust = Trust.NONE) -> None:
        """Read a frame. One that kbars made is trusted, and brings the notes that it was loaded with."""
        if isinstance(frame, pd.Series):
            frame = frame.to_frame("close" if frame.name is None else frame.name)
        if not isinstance(frame, pd.DataFrame):
            raise KbarsError(f"{symbol} must be a DataFrame, not a {type(frame).__name__}.")
        name, ours = symbol or symbol_of(frame), "symbol" in frame.attrs
        with _blaming(name):
            tables = read_tables(frame_grid(frame), name, self.reading, ours and "close" in frame.columns)
        if ours and not trust:
            trust = Trust.FULL
            for note in frame.attrs.get("notes", ()):
                self.reading.note(note, note in frame.attrs.get("doubts", ()))
        for table in tables:
            table.trust = max(table.trust, trust)
            table.symbols = [symbol] if symbol and len(tables) == len(table.symbols) == 1 else table.symbols
            table.symbols = [
                each if standard_symbol(each) == each.upper() else _spelling(each) for each in table.symbols
            ]
        self._keep(tables)

    def _keep(self, tables: list[Table]) -> None:
        self.tables += tables
        self._rows += sum(map(len, tables))
        self._symbols.update(symbol for table in tables for symbol in table.symbols)
        for count, limit, what in ((self._rows, MAX_ROWS, "rows"), (len(self._symbols), MAX_SYMBOLS, "symbols")):
            if count > limit:
                raise KbarsError(f"The sources hold more than the limit of {limit:,} {what}. Load fewer at a time.")

    def _add_name(self, name: PathLike) -> None:
        text = os.fspath(name)
        path = Path(os.path.expanduser(text))  # noqa: PTH111, as Path.expanduser raises for an unknown user
        if os.path.isdir(path) and text:  # noqa: PTH112, as Path.is_dir raises for a name that is too long
            self._add_files(_price_files(path), text)
        elif os.path.exists(path) and text:  # noqa: PTH110
            self._keep(self._read_file(path, _stem(path, path.parent.name.isupper())))
        elif any(mark in text for mark in "*?["):
            found = map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
            self._add_files([file for file in found if file.is_file()], text)
        elif isinstance(name, str) and looks_like_ticker(name):
            self.tickers.append(name)
        else:
            raise missing_file(name)

    def _add_files(self, files: list[Path], source: str) -> None:
        if not files:
            raise KbarsError(f"There is no file of prices in {source}. kbars reads CSV, TSV, text, xlsx and Parquet.")
        skipped, namesakes = [], Counter(file.name for file in files)
        for file in track(files, "Reading files") if len(files) > 50 else files:
            name = _stem(file, namesakes[file.name] > 1 or file.parent.name.isupper())
            try:
                tables = self._read_file(file, name)
            except KbarsError as error:
                skipped.append(error)
                self.reading.note(f"{name}: left out. {error}", True)
            else:
                self._keep(tables)
        faults = [error for error in skipped if not isinstance(error, NoTableError)]
        if len(faults) > len(files) - len(skipped) or len(skipped) == len(files):
            raise (faults or skipped)[0]

    def _read_file(self, path: Path, name: str) -> list[Table]:
        if path.resolve() in self._files:
            return []
        self._files.add(path.resolve())
        parquet = path.suffix.lower() in PARQUET
        grids = [frame_grid(read_parquet(path))] if parquet else read_grids(path, locate_prices)
        tables, name = [], _spelling(name)
        for grid in grids:
            with _blaming(f"{path}, sheet {grid.sheet}" if len(grids) > 1 else str(path)):
                tables += read_tables(grid, _spelling(grid.sheet) if len(grids) > 1 else name, self.reading)
        for table in tables:
            symbols = [_without_year(name, table)] if table.symbols == [name] else table.symbols
            table.symbols = list(map(_spelling, symbols))
        return tables


def _price_files(folder: Path) -> list[Path]:
    """The tables in a folder and below it, without hidden files and spreadsheets' lock files."""
    files = (file for file in sorted(folder.rglob("*")) if file.suffix.lower() in _SUFFIXES and file.is_file())
    return [file for file in files if not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)]


def _stem(path: Path, by_folder: bool) -> str:
    """The symbol that a file's name implies; or its folder's, in `symbol=AAPL/` or, `by_folder`, `AAPL/daily.csv`."""
    for folder in path.parent.parts:
        key, _, symbol = folder.partition("=")
        if symbol and key.lower() in ("symbol", "ticker"):
            return symbol
    while path.suffix.lower() in _SUFFIXES:
        path = path.with_suffix("")
    by_folder = by_folder and any(map(str.isalpha, path.parent.name))
    return path.parent.name if by_folder and _NO_SYMBOL.fullmatch(path.name) else path.name


def _without_year(name: str, table: Table) -> str:
    """AAPL for AAPL_2020 or AAPL-2020-03, if all its bars are of that year. A futures contract's seldom are."""
    dated = re.fullmatch(r"(.*[^\W\d_].*?)[-_ ]((?:19|20)\d\d)(?:[-_]?[01]\d)?", name)
    return dated[1] if dated and (table.dates.astype("datetime64[Y]") == np.datetime64(dated[2])).all() else name


def _spelling(name: str) -> str:
    """The standard spelling of what could be a ticker. Other names stay as they are."""
    return standard_symbol(name) if looks_like_ticker(name.upper()) else name


@contextmanager
def _blaming(source: str) -> Iterator[None]:
    try:
        yield
    except KbarsError as error:
        raise type(error)(" ".join(f"{source}: {error}".splitlines())) from error
