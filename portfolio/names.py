"""Names for clusters that say what their members have in common."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..base.arrays import Array
from .features import LABELS
from .grouping import Grouping, are_factors
from .scaling import Scale

_NOTABLE, _EXTREME = 0.45, 1.5  # robust deviations of a cluster's median from that of all assets
_MOSTLY = 0.5  # of a cluster, in one sector


def name_clusters(table: pd.DataFrame, features: Sequence[str], grouping: Grouping) -> list[str]:
    """A different name for each cluster. `table` has a row for each clustered asset."""
    members = [np.flatnonzero(grouping.labels == label) for label in range(len(grouping.centroids))]
    central = [table.index[rows[grouping.distances[rows].round(9).argsort(kind="stable")]] for rows in members]
    if are_factors(features):
        return [_by_company(table, symbols) for symbols in central]
    values = table[list(features)].to_numpy(float)
    scores = Scale.fit(values, features, "robust").apply(values)
    levels = [np.median(scores[rows], axis=0) for rows in members]
    names = [_by_level(features, level, np.inf) for level in levels]
    names = _unless_repeated(names, [_by_level(features, level, _EXTREME) for level in levels])
    return _unless_repeated(names, [f"{name}, like {symbols[0]}" for name, symbols in zip(names, central)])


def _unless_repeated(names: list[str], longer: list[str]) -> list[str]:
    counts = Counter(names)
    return [name if counts[name] == 1 else other for name, other in zip(names, longer)]


def _by_company(table: pd.DataFrame, symbols: pd.Index) -> str:
    name = f"moves with {', '.join(map(str, symbols[:3]))}"
    sectors = table.loc[symbols, "sector"].value_counts() if "sector" in table.columns else pd.Series()
    return f"{sectors.index[0]}: {name}" if len(sectors) and sectors.iloc[0] > _MOSTLY * len(symbols) else name


def _by_level(features: Sequence[str], levels: Array, extreme: float) -> str:
    words = [f"{_level_word(level, extreme)} {LABELS.get(name, name)}" for name, level in zip(features, levels)]
    if len(words) > 2:
        words = [word for word in words if not word.startswith("mid ")] or ["near the median"]
    return _style(dict(zip(features, levels))) + ", ".join(words)


def _level_word(level: float, extreme: float) -> str:
    if abs(level) <= _NOTABLE:
        return "mid"
    word = "high" if level > 0 else "low"
    return f"very {word}" if abs(level) > extreme else word


def _style(levels: dict[str, float]) -> str:
    """Value is cheap and pays no less than most. Growth is dear and pays no more."""
    prices = [levels[name] for name in ("pe", "price_to_book") if name in levels]
    if not prices:
        return ""
    dear, pays = np.mean(prices), levels.get("dividend_yield", levels.get("dividend_rate", 0.0))
    if dear < 0 and pays >= -_NOTABLE and pays - dear > _NOTABLE:
        return "value: "
    if dear > _NOTABLE and pays <= _NOTABLE and dear - pays > _NOTABLE:
        return "growth: "
    return ""
