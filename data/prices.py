"""Clean bars by symbol, with a note of all that was done to them."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from ..base.errors import KbarsError
from .notes import Log, subject_of
from .span import Span
from .symbols import standard_symbol

OHLC = ["open", "high", "low", "close"]


class Prices(Mapping[str, pd.DataFrame]):
    """A mapping from symbol to adjusted bars on an ascending, naive index. `brk.b` finds `BRK-B`.

    Attributes
    ----------
    notes : list of str
        All that was dropped, repaired or doubted. Each note starts with its symbol.
    doubts : list of str
        Those of the notes that may mean a wrong result. Reports put them first.
    """

    def __init__(self, bars: Mapping[str, pd.DataFrame], notes: Iterable[str] = (), doubts: Iterable[str] = ()) -> None:
        self._bars = dict(bars)
        self.notes, self.doubts = list(notes), list(doubts)

    def only(self, symbols: Iterable[str]) -> "Prices":
        """These symbols' bars, without the notes on the others. Notes on what was never loaded stay."""
        bars = {symbol: self[symbol] for symbol in symbols}
        others = set(self) - {symbol if symbol in self._bars else standard_symbol(symbol) for symbol in bars}
        notes, doubts = ([n for n in each if subject_of(n) not in others] for each in (self.notes, self.doubts))
        return Prices(bars, notes, doubts)

    def within(self, span: Span) -> "Prices":
        """The bars in `span`, without the notes on other dates. A symbol with no bars there is left out, and noted."""
        cut = {symbol: _within(bars, span) for symbol, bars in self.items()}
        kept, log = self.only(symbol for symbol, bars in cut.items() if len(bars)), Log(span=span)
        log.extend(kept.notes, kept.doubts)
        for symbol in (symbol for symbol, bars in cut.items() if not len(bars)):
            log.about(symbol).add("left out, with no bars in the dates asked for.")
        return Prices({symbol: cut[symbol] for symbol in kept}, log.notes, log.doubts)

    def __getitem__(self, symbol: str) -> pd.DataFrame:
        return self._bars[symbol if symbol in self._bars else standard_symbol(symbol)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._bars)

    def __len__(self) -> int:
        return len(self._bars)

    def __repr__(self) -> str:
        rows = sum(map(len, self.values()))
        return f"Prices({name_symbols(self)}: {rows:,} bars, {len(self.notes)} notes)"


def _within(bars: pd.DataFrame, span: Span) -> pd.DataFrame:
    bars = span.cut(bars)
    if "notes" in bars.attrs:
        log = Log(symbol_of(bars), span)
        log.extend(bars.attrs["notes"], bars.attrs.get("doubts", ()))
        bars.attrs = log.attrs()
    return bars


def name_symbols(symbols: Iterable[str], most: int = 4) -> str:
    """The first few symbols, and a count of the rest."""
    symbols = list(symbols)
    rest = f" and {len(symbols) - most:,} more" if len(symbols) > most else ""
    return ", ".join(symbols[:most]) + rest


def symbol_of(bars: pd.DataFrame) -> str:
    """The symbol that a frame was loaded under, for messages."""
    return str(bars.attrs.get("symbol", "DATA"))


def require_columns(bars: pd.DataFrame, columns: Iterable[str], symbol: str) -> None:
    """Refuse bars that lack any of `columns`."""
    if missing := [name for name in columns if name not in bars.columns]:
        found = ", ".join(map(str, bars.columns))
        raise KbarsError(f"{symbol}: missing columns {', '.join(missing)}. The columns are: {found}.")


def lower_columns(bars: pd.DataFrame) -> pd.DataFrame:
    """One symbol's frame with its column names in lower case, checked to be on an index of dates."""
    if not isinstance(bars, pd.DataFrame):
        raise KbarsError(f"Expected one symbol's DataFrame, as in load_prices(...)[symbol], not {type(bars).__name__}.")
    if not isinstance(bars.index, pd.DatetimeIndex) or isinstance(bars.columns, pd.MultiIndex):
        raise KbarsError("Bars need dates as their index and one row of column names. Read them with load_prices.")
    return bars.rename(columns=lambda name: str(name).lower())
