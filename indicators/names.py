"""Words for a cluster of candles, read from its centroid."""

from collections.abc import Sequence

import numpy as np

from ..base.arrays import Array

EMPTY = "empty"


def candle_names(shapes: Array, sizes: Array) -> list[str]:
    """Names such as "wide down" for centroids of (high, low, close) measured from the open."""
    high, low, close = shapes.T
    ranges = high - low
    usual = np.nansum(ranges * sizes) / max(sizes.sum(), 1)
    names, wicks = [], []
    for width, top, body in zip(ranges, high, close):
        size = "wide" if width > 1.3 * usual else "quiet" if width <= 0.85 * usual else "medium"
        side = "up" if body > 0.25 * width else "down" if body < -0.25 * width else "flat"
        names.append(f"{size} {side}" if np.isfinite(width) else EMPTY)
        upper, lower = top - max(body, 0), width - top + min(body, 0)
        wicks.append("" if abs(upper - lower) <= 0.2 * width else ", upper wick" if upper > lower else ", lower wick")
    names = [name + wick if names.count(name) > 1 and name != EMPTY else name for name, wick in zip(names, wicks)]
    return _numbered(names, ranges)


def feature_names(centroids: Array, points: Array, columns: Sequence[str]) -> list[str]:
    """Names such as "high rsi, low volume", from the two features furthest from the window's mean."""
    spread = points.std(axis=0)
    scores = (centroids - points.mean(axis=0)) / np.where(spread > 0, spread, np.inf)
    names = []
    for score in scores:
        strongest = [index for index in np.argsort(-np.abs(score))[:2] if abs(score[index]) > 0.4]
        words = [f"{'high' if score[index] > 0 else 'low'} {columns[index]}" for index in strongest]
        names.append(", ".join(words) or ("typical" if np.isfinite(score).all() else EMPTY))
    return _numbered(names, np.linalg.norm(scores, axis=1))


def _numbered(names: list[str], extent: Array) -> list[str]:
    """Tell equal names apart by a number that grows with `extent`."""
    unique = list(names)
    for name in set(names) - {EMPTY}:
        alike = sorted((index for index, other in enumerate(names) if other == name), key=lambda index: extent[index])
        for rank, index in enumerate(alike if len(alike) > 1 else [], start=1):
            unique[index] = f"{name} {rank}"
    return unique
