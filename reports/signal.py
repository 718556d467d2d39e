"""The page of a watchlist's signals."""

import pandas as pd

from ..runs.signals import SignalResult
from .candles import MOST_SYMBOLS_DRAWN, model_sections
from .page import Page, Section, describe_strategy


def build_page(result: SignalResult) -> Page:
    """Lay out the result."""
    several = len(result.models) > 1
    drawn = list(result.models.items())[:MOST_SYMBOLS_DRAWN]
    text = (
        "Each symbol's latest candle, the likeliest to follow, and the share of one account that the rule would hold "
        "from the next fill. On a weak forecast a rule keeps what it held. A backtest says whether such signals have "
        "earned anything."
    )
    if len(drawn) < len(result.models):
        text += f" The clusters of the first {len(drawn)} of the {len(result.models):,} symbols are drawn below."
    odds = [(symbol, name, share) for symbol, shares in result.odds.items() for name, share in shares.items()]
    return Page(
        subtitle=describe_strategy(result.settings),
        sections=[
            Section("Signals", text, tables=result.tables),
            *(section for symbol, model in drawn for section in model_sections(model, symbol, several)),
        ],
        files={
            "signals.csv": result.signals,
            "odds.csv": pd.DataFrame(odds, columns=["symbol", "next_candle", "probability"]).set_index("symbol"),
        },
    )
