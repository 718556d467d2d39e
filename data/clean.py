"""Turn one symbol's table into adjusted bars, noting every change."""

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from .prices import OHLC, require_columns
from .timing import format_date


def clean_bars(table: pd.DataFrame, symbol: str) -> tuple[pd.DataFrame, list[str]]:
    """Return bars that are sorted, positive, possible and adjusted, and the notes on what that took."""
    require_columns(table, ["close"], symbol)
    notes: list[str] = []

    def note(rows: Array, what: str) -> None:
        if rows.any():
            notes.append(f"{symbol}: {what}: {rows.sum():,}, the first on {format_date(table.index[rows][0])}.")

    prices = [name for name in [*OHLC, "adj_close"] if name in table.columns]
    table = table.sort_index(kind="stable").dropna(how="all", subset=prices)
    values = table[prices].to_numpy(float)
    usable = ((values > 0) & (values < np.inf)).all(axis=1)
    note(~usable, "rows dropped for a missing, zero or negative price")
    table = table.loc[usable]

    repeated = table.index.duplicated(keep="last")
    if repeated.any() and (table[prices].groupby(level=0).nunique() > 1).to_numpy().any():
        raise KbarsError(f"{symbol}: some dates come twice with different prices. Keep one row for each date.")
    note(repeated, "repeated rows dropped")
    table = table.loc[~repeated]

    if set(OHLC) <= set(prices):
        high, low = table[OHLC].max(axis=1), table[OHLC].min(axis=1)
        note(
            ((high > table["high"]) | (low < table["low"])).to_numpy(),
            "bars widened to hold their open and close",
        )
        table = table.assign(high=high, low=low)
    if "adj_close" in prices:
        factor = table["adj_close"] / table["close"]
        note((factor != 1).to_numpy(), "bars scaled to the adjusted close")
        table = table.assign(**{name: table[name] * factor for name in prices[:-1]}).drop(columns="adj_close")
    bars = table[[*(name for name in OHLC if name in prices), *table.columns.drop(OHLC, errors="ignore")]].astype(float)
    bars.attrs = {"symbol": symbol}
    return bars, notes
