"""The page of what a fetch left in the cache."""

import pandas as pd

from ..runs.fetches import FetchResult
from ..runs.result import Table
from .page import Page, Section


def build_page(result: FetchResult) -> Page:
    """Lay out the result."""
    text = "Finished daily bars, adjusted by Yahoo for splits and dividends. kbars check says what cleaning they need."
    sections = [Section("In the cache", text, tables=result.tables)]
    files = {"symbols.csv": result.symbols}
    if result.failed:
        files["failed.csv"] = failed = pd.Series(result.failed).rename_axis("symbol").to_frame("reason")
        text = "Those that were fetched before keep their older bars."
        sections.insert(0, Section("Not fetched", text, tables=[Table("Failures", failed)]))
    return Page(f"{len(result.symbols):,} symbols · {result.symbols['rows'].sum():,} bars", sections, files)
