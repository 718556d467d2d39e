"""From prices and fundamentals to a table with a row of features for each asset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..data.load import DateLike, Source, load_prices
from ..data.prices import name_symbols
from ..data.timing import dates_of, format_date
from .correlation import FACTOR_PREFIX, factor_correlations
from .facts import Facts
from .history import History, Measures
from .settings import DEFAULT_UNIVERSE, FUNDAMENTALS, PRICE_FEATURES, UNCLUSTERED, FeatureSettings

LABELS = {
    "return": "return",
    "volatility": "volatility",
    "pe": "P/E",
    "dividend_yield": "dividend yield",
    "dividend_rate": "dividend rate",
    "price_to_book": "price to book",
    "market_cap": "market cap",
}
POSITIVE = ("volatility", "pe", "price_to_book", "market_cap")  # these mean nothing at or below zero
_STILL = 1e-9  # yearly volatility that is only rounding


def asset_features(
    source: Source = DEFAULT_UNIVERSE,
    features: str | Sequence[str] = FeatureSettings.features,
    *,
    fundamentals: Any = None,
    membership: Any = None,
    start: DateLike = None,
    end: DateLike = None,
    min_history_years: float = FeatureSettings.min_history_years,
) -> pd.DataFrame:
    """Measure each asset over all its bars.

    Parameters
    ----------
    source, start, end
        As for `load_prices`. Closes are enough.
    features, min_history_years
        See `FeatureSettings`.
    fundamentals, membership : optional
        Anything that `load_fundamentals` and `load_membership` take, read as of the last bar. This is no
        backtest, so fundamentals that are undated or later are used where there are no others, with a note.

    Returns
    -------
    DataFrame
        By symbol, unscaled: yearly `return` and `volatility` as fractions, any fundamentals, and for
        `correlation` the correlations with the principal components, `factor_1` and on. Its `attrs` hold
        `features`, the columns to cluster on; `left_out`, a reason for each symbol that has no row; `ended`, the
        symbols whose prices stop early; and `notes`.
    """
    settings = FeatureSettings(features=features, min_history_years=min_history_years)
    if settings.method in UNCLUSTERED:
        raise KbarsError(f"{settings.method} is a way to group a portfolio, not a feature to cluster on.")
    history = History.from_prices(load_prices(source, start, end))
    facts = Facts(history.symbols, fundamentals, membership, settings.features)
    date, measures = dates_of(history.days[-1:])[0], history.measure()
    known, notes = facts.best_known(date)
    table = measured_table(history, measures, known)
    reasons = reasons_to_leave_out(table, measures, settings.features, min_history_years)
    reasons[~facts.members(date)[0]] = "it was not in the index on the last day"
    symbols, kept = table.index, reasons == ""
    if not kept.any():
        raise KbarsError(f"No asset can be clustered. {symbols[0]}, for one: {reasons[0]}.")
    table, columns = table.loc[kept], list(settings.features)
    if settings.method == "correlation":
        factors = factor_correlations(measures.returns[:, kept])
        columns = [f"{FACTOR_PREFIX}{number + 1}" for number in range(factors.shape[1])]
        table = table.assign(**dict(zip(columns, factors.T)))
    table = table.dropna(axis=1, how="all").sort_index()
    if ended := list(symbols[kept & ~measures.priced(history.days[-1])]):
        notes.append(
            f"The prices of {name_symbols(ended)} stop before {format_date(date)}. They are measured on the bars "
            "they have, and are never sampled."
        )
    left_out = dict(zip(symbols[~kept], reasons[~kept]))
    table.attrs = {"features": columns, "left_out": left_out, "ended": ended, "notes": [*notes, *facts.notes]}
    return table


def measured_table(history: History, measures: Measures, known: pd.DataFrame) -> pd.DataFrame:
    """Return and volatility beside the `known` fundamentals, which have a row for each of the history's symbols."""
    columns = dict(zip(PRICE_FEATURES, (measures.yearly_return, measures.volatility)))
    columns |= {str(name): values.to_numpy() for name, values in known.items()}
    return pd.DataFrame(columns, pd.Index(history.symbols, name="symbol"))


def reasons_to_leave_out(
    table: pd.DataFrame, measures: Measures, features: Sequence[str], min_history_years: float
) -> Array:
    """For each symbol, why it cannot be clustered on `features`; empty text if it can."""
    reasons = np.full(len(table), "", object)
    for name in (name for name in features if name in FUNDAMENTALS):
        values = table[name].to_numpy(float)
        reasons[~np.isfinite(values)] = f"its {LABELS[name]} is not known"
        reasons[(values <= 0) & (name in POSITIVE)] = f"its {LABELS[name]} is not positive"
    reasons[measures.volatility < _STILL] = "its price never moved"
    needed = np.maximum(np.round(min_history_years * measures.bars_a_year), 3)
    for row in np.flatnonzero(measures.bars < needed):
        reasons[row] = f"it has {measures.bars[row]:,.0f} bars and needs {needed[row]:,.0f}"
    return reasons
