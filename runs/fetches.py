"""Fill the cache of downloads, and say what it now holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..base.errors import KbarsError
from ..base.files import PathLike
from ..data.batches import Batch
from ..data.download_settings import DOWNLOAD_THREADS
from ..data.downloads import download_folder
from ..data.prices import Prices, name_symbols
from ..data.quotes import fetch_quotes
from ..data.span import DateLike, parse_span
from ..data.watchlists import list_tickers
from ..data.yahoo import fetch_histories, finished_bars
from .result import Result, Table, Verdict


@dataclass(frozen=True, repr=False, eq=False)
class FetchResult(Result):
    """What the cache holds for each ticker that was asked for.

    Attributes
    ----------
    prices : Prices
        The bars as Yahoo adjusted them, before `load_prices` has cleaned them.
    symbols : DataFrame
        By symbol: `rows`, the `first` and `last` dates, and the `source`: "Yahoo", "cache" or "old cache".
    failed : dict
        Why, for each symbol whose prices could not be brought up to date.
    without_fundamentals : list of str
        The symbols for which today's fundamentals were asked for, and did not come.
    folder : Path
        The cache.
    """

    prices: Prices
    notes: list[str]
    symbols: pd.DataFrame
    failed: dict[str, str]
    without_fundamentals: list[str]
    folder: Path

    @property
    def title(self) -> str:
        return f"Yahoo prices of {name_symbols(self.symbols.index)}"

    @property
    def verdicts(self) -> list[Verdict]:
        fetched, cached = ((self.symbols["source"] == source).sum() for source in ("Yahoo", "cache"))
        reason = f"Fetched: {fetched:,}. Already cached: {cached:,}."
        if self.failed:
            reason += f" Failed: {name_symbols(self.failed)}. Running it again asks only for those."
        if self.without_fundamentals:
            reason += f" No fundamentals came for {name_symbols(self.without_fundamentals)}; an index has none."
        answer = "Yes" if not (self.failed or self.without_fundamentals) else "Partly" if fetched + cached else "No"
        return [Verdict("Is the cache up to date?", answer, f"{reason} The cache is in {self.folder}.")]

    @property
    def tables(self) -> list[Table]:
        return [Table("Symbols", self.symbols, {"rows": ",d"})]

    def _facts(self) -> dict[str, Any]:
        return {
            "symbols": self.symbols.to_dict("index"),
            "failed": self.failed,
            "without_fundamentals": self.without_fundamentals,
            "cache": str(self.folder),
        }


def fetch(
    tickers: PathLike | Iterable[PathLike],
    start: DateLike = None,
    end: DateLike = None,
    *,
    fundamentals: bool = False,
    refresh: bool = False,
    jobs: int = DOWNLOAD_THREADS,
) -> FetchResult:
    """Download tickers' whole histories into the cache, from which `load_prices` then reads them, offline too.

    Parameters
    ----------
    tickers : tickers, files that list them, "index:sp500" or "index:nifty50"
    start, end : str or date, optional
        The bars to count. A cached history that reaches `end` is not fetched again.
    fundamentals : bool
        Also add today's fundamentals to the cache.
    refresh : bool
        Fetch what is already up to date, too.
    jobs : int
        How many requests to have under way at once.
    """
    span = parse_span(start, end)
    batch = fetch_histories(list_tickers(tickers), span, refresh, jobs)
    _require_stored(batch)
    prices = finished_bars(batch, span)
    symbols = pd.DataFrame(
        [(name, len(bars), bars.index.min(), bars.index.max(), batch.origins[name]) for name, bars in prices.items()],
        columns=["symbol", "rows", "first", "last", "source"],
    ).set_index("symbol")
    notes, lacking = prices.notes, []
    if fundamentals:
        symbols["fundamentals"], lacking, more = _fetch_fundamentals(list(prices), refresh, jobs)
        notes += [f"{note} (fundamentals)" for note in more]
    symbols = symbols.astype(object).where(symbols.notna(), None)
    return FetchResult(Prices(prices, notes), notes, symbols, batch.failures, lacking, download_folder())


def _fetch_fundamentals(tickers: list[str], refresh: bool, jobs: int) -> tuple[pd.Series, list[str], list[str]]:
    """Each symbol's latest day of fundamentals, the symbols that lack today's, and the notes."""
    try:
        batch = fetch_quotes(tickers, refresh, jobs)
    except KbarsError as error:
        return pd.Series(dtype="datetime64[us]"), tickers, [str(error)]
    _require_stored(batch)
    latest = pd.Series({name: each.table["date"].max() for name, each in batch.downloads.items()})
    return latest, list(batch.failures), batch.log.notes


def _require_stored(batch: Batch) -> None:
    """Reading can do without the cache. Filling it cannot."""
    if batch.unstored:
        raise KbarsError(batch.unstored[0])
