"""Resolve what a user names, from files and frames to samples and tickers, into tables."""

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from ..base.errors import KbarsError
from ..base.files import PathLike
from ..base.progress import track
from .grid import PACKED, PARQUET, TEXTS, WORKBOOKS, NoTableError, read_grids, read_parquet
from .layout import locate_prices
from .prices import Prices, symbol_of
from .samples import PREFIX, read_sample
from .symbols import looks_like_ticker, missing_file, standard_symbol
from .table import Table, Trust
from .tables import Reading, frame_grid, read_tables

Source: TypeAlias = "PathLike | pd.DataFrame | pd.Series | Mapping[str, pd.DataFrame] | Sequence[Source]"

_SUFFIXES = (*TEXTS, *PARQUET, *WORKBOOKS, *PACKED)


class Gathering:
    """Collects sources as tables to clean, bars that are clean already, and tickers to fetch in one call."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.tables: list[Table] = []
        self.clean: list[Prices] = []
        self.tickers: list[str] = []
        self._files: set[Path] = set()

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
        self.tables += tables

    def _add_name(self, name: PathLike) -> None:
        text = os.fspath(name)
        path = Path(os.path.expanduser(text))  # noqa: PTH111, as Path.expanduser raises for an unknown user
        if os.path.isdir(path) and text:  # noqa: PTH112, as Path.is_dir raises for a name that is too long
            self._add_files(_price_files(path), text)
        elif os.path.exists(path) and text:  # noqa: PTH110
            self._add_file(path)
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
        skipped = []
        for file in track(files, "Reading files") if len(files) > 50 else files:
            try:
                self._add_file(file)
            except NoTableError as error:
                skipped.append(error)
                self.reading.note(f"{_stem(file)}: left out. {error}", True)
        if len(skipped) == len(files):
            raise skipped[0]

    def _add_file(self, path: Path) -> None:
        if path.resolve() in self._files:
            return
        self._files.add(path.resolve())
        parquet = path.suffix.lower() in PARQUET
        grids = [frame_grid(read_parquet(path))] if parquet else read_grids(path, locate_prices)
        for grid in grids:
            with _blaming(f"{path}, sheet {grid.sheet}" if len(grids) > 1 else str(path)):
                tables = read_tables(grid, _spelling(grid.sheet if len(grids) > 1 else _stem(path)), self.reading)
            for table in tables:
                table.symbols = list(map(_spelling, table.symbols))
            self.tables += tables


def _price_files(folder: Path) -> list[Path]:
    """The tables in a folder and below it, without hidden files and spreadsheets' lock files."""
    files = (file for file in sorted(folder.rglob("*")) if file.suffix.lower() in _SUFFIXES and file.is_file())
    return [file for file in files if not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)]


def _stem(path: Path) -> str:
    """The symbol that a file's name implies, or that of its folder in a data set partitioned as `symbol=AAPL/`."""
    for folder in path.parent.parts:
        key, _, symbol = folder.partition("=")
        if symbol and key.lower() in ("symbol", "ticker"):
            return symbol
    while path.suffix.lower() in _SUFFIXES:
        path = path.with_suffix("")
    return path.name


def _spelling(name: str) -> str:
    """The standard spelling of what could be a ticker. Other names stay as they are."""
    return standard_symbol(name) if looks_like_ticker(name.upper()) else name


@contextmanager
def _blaming(source: str) -> Iterator[None]:
    try:
        yield
    except KbarsError as error:
        raise type(error)(" ".join(f"{source}: {error}".splitlines())) from error
