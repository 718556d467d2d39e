"""How much of each picked name to hold."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..data.prices import name_symbols
from ..data.timing import dates_of, format_date
from .history import History
from .settings import SampleSettings


def weigh(
    picks: Array, labels: Array, volatility: Array, settings: SampleSettings, history_of: Callable[[Array], History]
) -> Array:
    """Weights of shape (draws, names) for `picks`, which are rows of `labels` and `volatility`.

    `history_of` gives the closes of one draw's rows. Only an optimiser asks for them.
    """
    if settings.optimised:
        distinct, places = np.unique(picks, axis=0, return_inverse=True)
        weights = np.array([_optimise(history_of(rows), settings.weighting) for rows in distinct])[places]
    else:
        weights = 1 / volatility[picks] if settings.weighting == "inverse-volatility" else np.ones(picks.shape)
        if settings.weighting == "equal-per-cluster":
            cells = labels[picks] + (labels.max() + 1) * np.arange(len(picks))[:, None]
            weights /= np.bincount(cells.ravel())[cells]
        weights /= weights.sum(axis=1, keepdims=True)
    return weights if settings.max_weight is None else cap_weights(weights, settings.max_weight)


def cap_weights(weights: Array, cap: float) -> Array:
    """Hold each of (draws, names) to `cap` in size. The excess goes to the others in proportion, then to cash."""
    sizes = np.abs(weights)
    total, capped = sizes.sum(axis=1, keepdims=True), np.zeros(sizes.shape, bool)
    while True:
        free = np.where(capped, 0.0, sizes)
        room, claimed = total - cap * capped.sum(axis=1, keepdims=True), free.sum(axis=1, keepdims=True)
        result = np.where(capped, cap, free * room / np.where(claimed > 0, claimed, np.inf))
        if not (over := result > cap).any():
            return np.sign(weights) * result
        capped |= over


def _optimise(history: History, weighting: Any) -> Array:
    """Fit the optimiser to the returns between the dates on which all of the names have a close."""
    from sklearn.base import clone

    if len(history.symbols) == 1:
        return np.ones(1)
    returns = pd.DataFrame(history.closes, dates_of(history.days), history.symbols).dropna().pct_change().iloc[1:]
    optimiser = _named(weighting) if isinstance(weighting, str) else clone(weighting)
    try:
        weights = np.asarray(optimiser.fit(returns).weights_, float).reshape(len(history.symbols))  # pyright: ignore
        if not np.isfinite(weights).all():
            raise ValueError("its weights are not all numbers")
    except Exception as error:  # solvers raise errors of their own kinds
        raise KbarsError(
            f"{format_date(dates_of(history.days[-1:])[0])}: {type(optimiser).__name__} could not weigh "
            f"{name_symbols(history.symbols)} on {len(returns):,} shared returns ({' '.join(str(error).split())}). "
            "Loosen its constraints, or use another weighting."
        ) from error
    return np.where(np.abs(weights) < 1e-6, 0.0, weights)  # a solver's dust is not worth an order


def _named(name: str) -> Any:
    from skfolio import optimization

    return {
        "hrp": optimization.HierarchicalRiskParity,
        "min-variance": optimization.MeanRisk,
        "risk-parity": optimization.RiskBudgeting,
        "max-diversification": optimization.MaximumDiversification,
    }[name]()
