"""`kbars fetch` and `kbars check`. They write a report only with `--out`."""

from dataclasses import replace
from typing import Any

from typer import Typer

from .. import runs
from ..data.download_settings import DOWNLOAD_THREADS
from . import options
from .command import DATES, READING, Option, Request, command

app = Typer()

_SEED = replace(options.SEED, help="Taken as by every command, though nothing here is random.")
_FETCH = {
    "Options": [
        Option("fundamentals", bool, "Also keep today's P/E, yield and so on."),
        Option("refresh", bool, "Fetch what is up to date, too."),
        Option("jobs", int, "How many requests to have under way at once.", DOWNLOAD_THREADS),
        _SEED,
    ],
    "Data": DATES,
}


@command(app, None, _FETCH, sources="Tickers, files that list them, index:sp500 or index:nifty50.")
def fetch(request: Request, seed: int, **settings: Any) -> None:
    """Download daily prices from Yahoo into the cache, so that tickers then work offline."""
    request.deliver(runs.fetch(request.sources, **request.reading, **settings))


@command(app, None, {"Options": [_SEED], "Data": READING}, sources="Files, folders, globs, tickers or samples.")
def check(request: Request, seed: int) -> None:
    """Read prices, and list each symbol's rows and dates and all that was dropped, repaired or doubted."""
    request.deliver(runs.check_prices(request.sources, **request.reading))
