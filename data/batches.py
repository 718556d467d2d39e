"""Bring many symbols' downloads up to date, in parallel, falling back on the cache."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field

from ..base.errors import KbarsError, require_whole
from ..base.progress import track
from .download_settings import DOWNLOAD_THREADS, MAX_DOWNLOAD_THREADS, MAX_TICKERS
from .downloads import Download, Shelf
from .indices import read_index
from .notes import Log
from .prices import name_symbols
from .symbols import INDEX_PREFIX, looks_like_ticker, standard_symbol
from .yahoo_client import Client, connect


@dataclass
class Batch:
    """What became of each symbol, in the order given.

    Attributes
    ----------
    downloads : dict
        For each symbol that has data.
    origins : dict
        For each of those: "Yahoo", "cache", or "old cache" where Yahoo failed.
    failures : dict
        Why, for each symbol that could not be brought up to date.
    unstored : list of str
        The notes that say why a download could not be kept in the cache.
    """

    downloads: dict[str, Download] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    unstored: list[str] = field(default_factory=list)
    log: Log = field(default_factory=Log)


def update(
    kind: str,
    tickers: Iterable[str],
    download: Callable[[Client, str, Download | None], Download],
    suffices: Callable[[Download], bool],
    threads: int = DOWNLOAD_THREADS,
) -> Batch:
    """`download` each symbol whose stored copy does not suffice, and store it at once, so that a rerun resumes.

    One symbol's failure is a note. If none has data, that is an error.
    """
    require_whole("jobs", threads, 1, MAX_DOWNLOAD_THREADS)
    batch = Batch()
    symbols = _symbols(tickers, batch.log)
    shelves = {symbol: Shelf(kind, symbol) for symbol in symbols if looks_like_ticker(symbol)}
    stored = {symbol: shelves[symbol].read() for symbol in track(shelves, "Reading the cache", len(shelves))}
    origins = dict.fromkeys(shelves, "cache")
    failures = {symbol: "It is not spelt as a Yahoo ticker." for symbol in symbols if symbol not in shelves}

    def renew(client: Client, symbol: str) -> None:
        shelf = shelves[symbol]
        with shelf.locked():
            stored[symbol] = old = shelf.read()  # another process may have been quicker
            if old is None or not suffices(old):
                try:
                    stored[symbol] = new = download(client, symbol, old)
                    origins[symbol] = "Yahoo"
                    if not shelf.write(new):
                        batch.unstored.append(shelf.notes[-1])
                except KbarsError as error:
                    origins[symbol], failures[symbol] = "old cache", str(error)

    if wanted := [symbol for symbol, old in stored.items() if old is None or not suffices(old)]:
        with connect() as client, ThreadPoolExecutor(threads) as pool:
            try:
                futures = [pool.submit(renew, client, symbol) for symbol in wanted]
                for future in track(as_completed(futures), f"Fetching {kind}", len(wanted)):
                    future.result()
            finally:  # so that Ctrl-C waits only for the requests that are under way
                client.stop()
                pool.shutdown(cancel_futures=True)

    batch.downloads = {symbol: found for symbol, found in stored.items() if found is not None}
    batch.origins = {symbol: origins[symbol] for symbol in batch.downloads}
    batch.failures = {symbol: failures[symbol] for symbol in symbols if symbol in failures}
    cache_notes = [note for shelf in shelves.values() for note in shelf.notes]
    if not batch.downloads:
        raise KbarsError(" ".join([*_by_reason(batch.failures), *cache_notes[:1]]))
    for symbol, reason in batch.failures.items():
        old = batch.downloads.get(symbol)
        outcome = "left out" if old is None else f"not updated; the {kind} are as fetched on {old.fetched:%Y-%m-%d}"
        batch.log.about(symbol).add(f"{outcome}. {reason}", True)
    batch.log.notes += cache_notes
    return batch


def _symbols(tickers: Iterable[str], log: Log) -> list[str]:
    """Each symbol once, in standard spelling, with an index's members in its place."""
    symbols: list[str] = []
    for symbol in map(standard_symbol, [tickers] if isinstance(tickers, str) else tickers):
        if symbol.lower().startswith(INDEX_PREFIX):
            members, notes = read_index(symbol)
            symbols += list(members["symbol"])
            log.about(symbol.lower()).add("these are today's members, whose past flatters the index.", True)
            log.extend(notes, notes)
        else:
            symbols.append(symbol[:40])  # far longer than any ticker
    symbols = list(dict.fromkeys(symbols))
    if not symbols:
        raise KbarsError("There are no tickers to fetch.")
    if len(symbols) > MAX_TICKERS:
        raise KbarsError(f"That is {len(symbols):,} tickers, and the limit is {MAX_TICKERS:,}. Split the list.")
    return symbols


def _by_reason(failures: dict[str, str]) -> list[str]:
    reasons = list(dict.fromkeys(failures.values()))
    return [f"{name_symbols(s for s in failures if failures[s] == reason)}: {reason}" for reason in reasons]
