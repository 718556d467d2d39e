"""Slow, obvious twins of the compiled loops."""

import numpy as np
import pandas as pd


def scaled_features(bars):
    logs = np.log(bars[["high", "low", "close"]].div(bars["open"], axis=0))
    spread = logs["high"] - logs["low"]
    normal = spread.ewm(alpha=0.06, adjust=False).mean().shift().bfill().clip(lower=1e-6)
    return logs.div(normal, axis=0).div((spread / normal / 3).clip(lower=1), axis=0).to_numpy()


def nearest(points, centroids):
    squared = ((points[:, None] - centroids) ** 2).sum(axis=2)
    return np.nanargmin(squared, axis=1), np.nanmin(squared, axis=1).sum()


def lloyd(points, centroids):
    while True:
        labels, _ = nearest(points, centroids)
        moved = np.array([points[labels == label].mean(axis=0) for label in range(len(centroids))])
        if np.array_equal(moved, centroids):
            return centroids
        centroids = moved


def dtw(a, b, band=None):
    costs = np.full((len(a) + 1, len(b) + 1), np.inf)
    costs[0, 0] = 0
    gaps = ((a[:, None] - b[None]) ** 2).sum(axis=2)
    for i, j in np.ndindex(len(a), len(b)):
        if band is None or -band - max(len(a) - len(b), 0) <= j - i <= band + max(len(b) - len(a), 0):
            costs[i + 1, j + 1] = gaps[i, j] + min(costs[i, j], costs[i, j + 1], costs[i + 1, j])
    return costs[-1, -1] ** 0.5


def at_close(bars):
    """After each bar of weekday data, whether an order fills at the next close."""

    def running(values, memory):
        return pd.Series(np.r_[0.0, values]).ewm(alpha=1 - memory, adjust=False, ignore_na=True).mean().to_numpy()

    gaps = (bars["open"] / bars["close"].shift() - 1).abs().to_numpy()[1:]
    usual = running(bars["close"].pct_change().abs()[1:], 0.95)[:-1]
    weekend = np.isin(bars.index.to_series().diff().dt.days[1:], [2, 3, 4])
    near = np.where(weekend, gaps <= 0.1 * usual, np.nan)
    return (running(gaps <= 1e-6, 0.95) > 0.5) | (running(near, 0.9) > 0.75)


def fill_prices(bars):
    return np.where(np.r_[False, at_close(bars)[:-1]], bars["close"], bars["open"])


def forecast(labels, fills, k, prior):
    """The counts, the matrix, and the expected return, volatility and significance after the last label."""
    counts = np.zeros((k, k))
    for today, tomorrow in zip(labels, labels[1:], strict=False):  # noqa: RUF007
        counts[today, tomorrow] += 1
    frequency = np.bincount(labels, minlength=k) / len(labels)
    matrix = (counts + prior * frequency) / (counts.sum(axis=1, keepdims=True) + prior)
    returns = fills[1:] / fills[:-1] - 1
    groups = [returns[labels[:-1] == label] if label in labels[:-1] else returns for label in range(k)]
    mean, square = np.array([(group.mean(), (group**2).mean()) for group in groups]).T
    expected = matrix[labels[-1]] @ mean
    followers, centred = counts[labels[-1]], mean - frequency @ mean
    variance = frequency @ centred**2 * followers.sum() * (1 - followers.sum() / len(returns))
    significance = followers @ centred / np.sqrt(variance) if variance > 1e-24 else 0.0
    return counts, matrix, (expected, np.sqrt(matrix[labels[-1]] @ square - expected**2), significance)


def account(opens, closes, weights, cash, cost):
    """One symbol, rebalanced at every close to a weight small enough that neither cash nor the cap binds."""
    shares, order, equity = 0.0, 0.0, []
    for open_, close, weight in zip(opens, closes, weights, strict=True):
        cash -= order * open_ + abs(order) * open_ * cost
        shares += order
        equity.append(cash + shares * close)
        order = weight * equity[-1] / close - shares
    return np.array(equity)
