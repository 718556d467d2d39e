"""Resolve what a user names, from files and frames to samples and tickers, into raw bars."""

import glob
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..base.errors import KbarsError
from ..base.files import PathLike
from ..base.progress import track
from .cells import Notation
from .extract import extract_bars
from .files import SUFFIXES, blaming, existing_path, table_files
from .grid import NoTableError, frame_grid, read_grids
from .layout import locate_prices
from .notes import Log
from .prices import Prices, symbol_of
from .raw import RawBars, Trust
from .samples import PREFIX, read_sample
from .settings import MAX_ROWS, MAX_SYMBOLS
from .symbols import looks_like_ticker, missing_file, standard_symbol

Source: TypeAlias = "PathLike | pd.DataFrame | pd.Series | Mapping[str, pd.DataFrame] | Sequence[Source]"

_NO_SYMBOL = re.compile(
    r"(?i)(daily|weekly|monthly|hourly|prices?|data|history|historical|bars|ohlcv?|quotes|1d|[-_ ])+"
)


class Gathering:
    """Collects sources under their latest symbols.

    Attributes
    ----------
    raw : list of RawBars
    clean : list of Prices
        What `load_prices` returned earlier.
    """

    def __init__(self, notation: Notation, new_names: Mapping[str, str], log: Log) -> None:
        self.raw: list[RawBars] = []
        self.clean: list[Prices] = []
        self._notation, self._new_names, self._log = notation, new_names, log
        self._tickers: list[str] = []
        self._files: set[Path] = set()
        self._symbols: set[str] = set()
        self._rows = 0

    def add(self, source: Source) -> None:
        """Read one source, or each of a list. Tickers wait for `fetch_tickers`."""
        if isinstance(source, Prices):
            self._add_prices(source)
        elif isinstance(source, pd.DataFrame | pd.Series):
            self._add_frame(source)
        elif isinstance(source, Mapping):
            for symbol, frame in source.items():
                self._add_frame(frame, str(symbol))
        elif isinstance(source, str) and source.lower().startswith(PREFIX):
            for symbol, frame in read_sample(source).items():
                self._add_frame(frame, symbol, Trust.FULL)
        elif isinstance(source, str | os.PathLike):
            self._add_name(source)
        elif isinstance(source, Sequence | pd.Index | set) and not isinstance(source, bytes):
            for each in sorted(source) if isinstance(source, set) else source:
                self.add(each)
        else:
            kind = type(source).__name__
            raise KbarsError(f"Cannot read prices from a {kind}. Give a path, a ticker or a DataFrame.")

    def fetch_tickers(self) -> None:
        """Read all tickers that were added, in one batch."""
        if not self._tickers:
            return
        from .yahoo import fetch_histories, finished_bars

        span, tickers = self._log.span, [self._renamed(standard_symbol(each)) for each in self._tickers]
        fetched = finished_bars(fetch_histories(tickers, span), span)
        self._log.extend(fetched.notes, fetched.doubts)
        for symbol, frame in fetched.items():
            if len(frame):
                self._add_frame(frame, symbol, Trust.FETCHED)
            else:
                self._log.about(symbol).add("left out, with no bars in the dates asked for.")

    def _renamed(self, symbol: str) -> str:
        if not self._new_names or (new := self._new_names.get(standard_symbol(symbol))) is None:
            return symbol
        self._log.about(new).add(f"renamed from {symbol}.")
        return new

    def _keep(self, found: list[RawBars]) -> None:
        for raw in found:
            raw.symbols = list(map(self._renamed, raw.symbols))
            self._symbols.update(raw.symbols)
            self._rows += len(raw)
        self.raw += found
        for count, limit, what in ((self._rows, MAX_ROWS, "rows"), (len(self._symbols), MAX_SYMBOLS, "symbols")):
            if count > limit:
                raise KbarsError(f"The sources hold more than the limit of {limit:,} {what}. Load fewer at a time.")

    def _add_prices(self, prices: Prices) -> None:
        """Take clean bars as they are, unless a rename may join two of their histories."""
        if self._new_names and any(standard_symbol(symbol) in self._new_names for symbol in prices):
            self.clean.append(Prices({}, prices.notes, prices.doubts))
            for symbol, bars in prices.items():
                self._add_frame(bars, symbol, Trust.FULL)
        else:
            self.clean.append(prices)

    def _add_frame(self, frame: pd.DataFrame | pd.Series, symbol: str = "", trust: Trust = Trust.NONE) -> None:
        """Read a frame. One that kbars made is trusted, and brings the notes that it was loaded with."""
        if isinstance(frame, pd.Series):
            frame = frame.to_frame("close" if frame.name is None else frame.name)
        if not isinstance(frame, pd.DataFrame):
            raise KbarsError(f"{symbol} must be a DataFrame, not a {type(frame).__name__}.")
        log, ours = self._log.about(symbol or symbol_of(frame)), "symbol" in frame.attrs
        with blaming(log.subject):
            found = extract_bars(frame_grid(frame), self._notation, log, ours and "close" in frame.columns)
        if ours:
            trust = Trust.FULL
            log.extend(frame.attrs.get("notes", ()), frame.attrs.get("doubts", ()))
        for raw in found:
            raw.trust = max(raw.trust, trust)
            names = [symbol] if symbol and len(found) == len(raw.symbols) == 1 else raw.symbols
            # Names in code keep their case, unlike those of files. Only a share class is respelt.
            raw.symbols = [name if standard_symbol(name) == name.upper() else _spelling(name) for name in names]
        self._keep(found)

    def _add_name(self, name: PathLike) -> None:
        text, path = os.fspath(name), existing_path(name)
        if path and path.is_dir():
            self._add_files(table_files(path, "**/*"), text)
        elif path:
            self._keep(self._read_file(path, _symbol_in_path(path)))
        elif any(mark in text for mark in "*?["):
            found = map(Path, sorted(glob.glob(os.path.expanduser(text), recursive=True)))  # noqa: PTH111, PTH207
            self._add_files([file for file in found if file.is_file()], text)
        elif isinstance(name, str) and looks_like_ticker(name):
            self._tickers.append(name)
        else:
            raise missing_file(name)

    def _add_files(self, files: list[Path], source: str) -> None:
        """Read many files. Those that fail are left out as doubts, unless the faulty outnumber the sound."""
        if not files:
            raise KbarsError(f"There is no file of prices in {source}. kbars reads CSV, TSV, text, xlsx and Parquet.")
        skipped, namesakes = [], Counter(file.name for file in files)
        for file in track(files, "Reading files") if len(files) > 50 else files:
            name = _symbol_in_path(file, namesakes[file.name] > 1)
            try:
                found = self._read_file(file, name)
            except KbarsError as error:
                skipped.append(error)
                self._log.about(name).add(f"left out. {error}", True)
            else:
                self._keep(found)
        faults = [error for error in skipped if not isinstance(error, NoTableError)]
        if len(faults) > len(files) - len(skipped) or len(skipped) == len(files):
            raise (faults or skipped)[0]

    def _read_file(self, path: Path, name: str) -> list[RawBars]:
        if path.resolve() in self._files:
            return []
        self._files.add(path.resolve())
        found, name, grids = [], _spelling(name), read_grids(path, locate_prices)
        for grid in grids:
            where, symbol = (f"{path}, sheet {grid.sheet}", _spelling(grid.sheet)) if len(grids) > 1 else (path, name)
            with blaming(where):
                found += extract_bars(grid, self._notation, self._log.about(symbol))
        for raw in found:
            names = [_without_year(name, raw)] if raw.symbols == [name] else raw.symbols
            raw.symbols = list(map(_spelling, names))
        return found


def _symbol_in_path(path: Path, has_namesake: bool = False) -> str:
    """The symbol that a file's name implies; or its folder's, as in `symbol=AAPL/` and `AAPL/daily.csv`."""
    for part in path.parent.parts:
        key, _, symbol = part.partition("=")
        if symbol and key.lower() in ("symbol", "ticker"):
            return symbol
    while path.suffix.lower() in SUFFIXES:
        path = path.with_suffix("")
    folder = path.parent.name
    by_folder = folder.isupper() or (has_namesake and any(map(str.isalpha, folder)))
    return folder if by_folder and _NO_SYMBOL.fullmatch(path.name) else path.name


def _without_year(name: str, raw: RawBars) -> str:
    """AAPL for AAPL_2020 or AAPL-2020-03, if all its bars are of that year. A futures contract's seldom are."""
    dated = re.fullmatch(r"(.*[^\W\d_].*?)[-_ ]((?:19|20)\d\d)(?:[-_]?[01]\d)?", name)
    return dated[1] if dated and (raw.dates.astype("datetime64[Y]") == np.datetime64(dated[2])).all() else name


def _spelling(name: str) -> str:
    """The standard spelling of what could be a ticker. Other names stay as they are."""
    return standard_symbol(name) if looks_like_ticker(name.upper()) else name
