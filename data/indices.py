"""Today's members of the S&P 500 and the NIFTY 50, from Wikipedia's lists."""

import io
from http.client import HTTPException
from importlib.metadata import version
from typing import NamedTuple
from urllib.request import Request, urlopen

import pandas as pd

from ..base.errors import KbarsError
from . import downloads
from .cells import to_cells
from .dates import read_dates
from .download_settings import TIMEOUT_SECONDS
from .downloads import Download, Shelf
from .records import SYMBOL_HEADINGS, heading_key, read_records
from .symbols import INDEX_PREFIX, looks_like_ticker, standard_symbol


class IndexPage(NamedTuple):
    """Where an index's members are listed, about how many there are, and their suffix on Yahoo."""

    url: str
    size: int
    suffix: str = ""


INDICES = {
    "sp500": IndexPage("https://en.wikipedia.org/wiki/List_of_S%26P_500_companies", 500),
    "nifty50": IndexPage("https://en.wikipedia.org/wiki/NIFTY_50", 50, ".NS"),
}

_FIELDS = {"symbol": SYMBOL_HEADINGS, "start": ("dateadded", "datefirstadded")}
_MOST_BYTES = 20_000_000


def read_index(source: str) -> tuple[pd.DataFrame, list[str]]:
    """The `symbol` and `start` date of each member of `index:sp500` or `index:nifty50`, and any notes.

    The list is fetched at most once a day. If that fails, the last one fetched is used.
    """
    source = source.lower()
    name = source.removeprefix(INDEX_PREFIX)
    if name not in INDICES:
        raise KbarsError(f"There is no {source}. Choose {' or '.join(INDEX_PREFIX + each for each in INDICES)}.")
    shelf = Shelf("index", name)
    stored = shelf.read()
    if stored is not None and stored.current:
        return stored.table, []
    try:
        table = _members(_page(INDICES[name].url), INDICES[name])
    except KbarsError as error:
        if stored is None:
            raise KbarsError(f"{source}: {error} Give a file of its members instead.") from error
        return stored.table, [f"{source}: not updated; the list is as fetched on {stored.fetched:%Y-%m-%d}. {error}"]
    fetched = downloads.now()
    shelf.write(Download(table, fetched, fetched + pd.Timedelta(days=1)))
    return table, shelf.notes


def _page(url: str) -> str:
    request = Request(url, headers={"User-Agent": f"kbars/{version('kbars')}"})  # Wikipedia refuses Python's own
    try:
        with urlopen(request, timeout=TIMEOUT_SECONDS) as reply:
            return reply.read(_MOST_BYTES).decode(errors="replace")
    except (OSError, HTTPException) as error:
        raise KbarsError(f"Cannot fetch {url}: {getattr(error, 'reason', error)}.") from error


def _members(html: str, page: IndexPage) -> pd.DataFrame:
    """The one table that has a column of symbols and about the right length. The others list past changes."""
    try:
        tables = pd.read_html(io.StringIO(html), flavor="lxml", keep_default_na=False)
    except (ValueError, SyntaxError):  # no tables, and lxml's error for an empty page
        tables = []
    for table in tables:
        if abs(len(table) - page.size) <= page.size / 10 and set(map(heading_key, table)) & set(SYMBOL_HEADINGS):
            cells = read_records(table, _FIELDS).cells.reindex(columns=list(_FIELDS)).astype("str")
            cells = cells.replace(r"\s*(\[.*?\]|\(.*?\))", "", regex=True)  # footnotes
            symbols = cells["symbol"].str.removesuffix(page.suffix).map(standard_symbol) + page.suffix
            if symbols.map(looks_like_ticker).all():
                return pd.DataFrame({"symbol": symbols, "start": read_dates(to_cells(cells["start"]))[0]})
    raise KbarsError(f"{page.url} no longer has a table of about {page.size} symbols.")
