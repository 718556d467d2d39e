"""`kbars fetch`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ..data.download_settings import DOWNLOAD_THREADS
from . import options
from .output import deliver

app = Typer()


@app.command()
def fetch(
    sources: Annotated[
        list[str], Argument(help="Tickers, files that list them, index:sp500 or index:nifty50.", show_default=False)
    ],
    start: options.Start = None,
    end: options.End = None,
    fundamentals: Annotated[bool, Option("--fundamentals", help="Also keep today's P/E, yield and so on.")] = False,
    refresh: Annotated[bool, Option("--refresh", help="Fetch what is up to date, too.")] = False,
    jobs: Annotated[int, Option(help="How many requests to have under way at once.")] = DOWNLOAD_THREADS,
    seed: Annotated[int, Option(hidden=True)] = 0,  # every command takes one
    out: Annotated[Path | None, Option(help="Write a report to this folder.", metavar="DIR")] = None,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Download daily prices from Yahoo into the cache, so that tickers then work offline."""
    from ..runs import fetches

    result = fetches.fetch(sources, start, end, fundamentals=fundamentals, refresh=refresh, jobs=jobs)
    deliver(result, out or Path(), no_report or out is None, as_json)
