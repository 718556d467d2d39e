"""The page of a watchlist's signals."""

import pandas as pd

from ..runs.signals import SignalResult
from .page import Page, Section


def build_page(result: SignalResult) -> Page:
    """Lay out the result."""
    text = (
        "Each symbol's latest candle, the odds of the next, and the share of one account that the rule would hold "
        "from the next fill. A backtest says whether such signals have earned anything."
    )
    odds = [(symbol, name, share) for symbol, shares in result.odds.items() for name, share in shares.items()]
    return Page(
        subtitle=f"{result.settings['n_clusters']} clusters · window of {result.settings['window']:,} bars",
        sections=[Section("Signals", text, tables=result.tables)],
        files={
            "signals.csv": result.signals,
            "odds.csv": pd.DataFrame(odds, columns=["symbol", "next_candle", "probability"]).set_index("symbol"),
        },
    )
