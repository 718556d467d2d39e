"""One symbol's patterns, refitted on a schedule from past bars, with no backtrader in it."""

from typing import Self

import numpy as np

from ..base.arrays import Array
from ..clustering.barycentres import as_series, fit_barycentres
from ..clustering.batches import band_width
from ..clustering.dtw import distances_between
from ..data.fills import fill_prices
from .model import CandleModel, Forecast
from .pattern_settings import PatternSettings
from .step import NO_TABLES
from .windows import cut_windows, forward_returns, label_windows, pattern_names, separate_occurrences

OUTPUTS = (*Forecast._fields, "distance", "refitted")
_LABEL, _FORECAST, _VOLATILITIES, _DISTANCE, _REFITTED = 0, slice(1, 4), slice(4, 6), 6, 7  # places in `OUTPUTS`
_PRIOR = 20.0  # occurrences' worth of the window's mean that each pattern's forecast starts from
_FILL_MEMORY = 300  # bars kept before the window, from which it is judged whether its opens could be traded


class RollingPatterns:
    """Label the window that ends at each bar, and forecast from what followed that pattern before.

    Bars fed one at a time or all at once give the same result.

    Attributes
    ----------
    centroids : ndarray of shape (k, length, channels)
        From the last fit; NaN during warm-up. Each takes the id of the most alike one of the fit before.
    table : ndarray of shape (k, 3)
        After each pattern: the expected return and volatility for one bar, and the significance.
    occurrences : ndarray of shape (k,)
        How many outcomes that do not overlap each forecast rests on.
    """

    def __init__(self, settings: PatternSettings) -> None:
        self.settings, k = settings, settings.n_clusters
        self.centroids = np.full((k, settings.length, settings.n_channels), np.nan)
        self.table, self.occurrences = np.full((k, 3), np.nan), np.zeros(k, np.int64)
        self._candles = CandleModel(1, settings.window)  # checks the bars, and measures their volatility
        self._history, self._memory, self._seen = np.empty((0, 5)), settings.window + _FILL_MEMORY, 0

    def take(self, rows: Array, symbol: str, tables: Array = NO_TABLES) -> Array:
        """From rows of day number, open, high, low and close to one row of `OUTPUTS` for each.

        `tables`, of shape (bars, k, 3), receives the forecast that each label would have had.
        """
        settings, outputs = self.settings, np.full((len(rows), len(OUTPUTS)), np.nan)
        outputs[:, _VOLATILITIES] = self._candles.take(rows, symbol)[:, _VOLATILITIES]
        held, bars = len(self._history), np.concatenate([self._history, rows])
        row = max(self.bars_missing - 1, 0)
        while row < len(rows):  # each turn labels the bars from here to the next fit
            age, last = (self._seen + row + 1 - settings.window) % settings.refit_every, held + row
            if not age:
                self._refit(bars[: last + 1][-self._memory :], self._seen + row)
            count = min(settings.refit_every - age, len(rows) - row)
            candles, out = bars[last + 1 - settings.length : last + count, 1:], outputs[row : row + count]
            ends = np.arange(settings.length - 1, len(candles))
            labels, out[:, _DISTANCE] = label_windows(candles, ends, self.centroids, settings)
            out[:, _LABEL], out[:, _FORECAST], out[:, _REFITTED] = labels, self.table[labels], 0
            out[0, _REFITTED] = not age
            if len(tables):
                tables[row : row + count] = self.table
            row += count
        self._history, self._seen = bars[-self._memory :].copy(), self._seen + len(rows)
        return outputs

    def _refit(self, bars: Array, bar_number: int) -> None:
        settings, band = self.settings, band_width(self.settings.band)
        ends = np.arange(len(bars) - settings.window + settings.length - 1, len(bars))
        windows = as_series(cut_windows(bars[:, 1:], ends[:: -settings.step], settings))
        random = np.random.default_rng([settings.seed, bar_number])
        centroids = fit_barycentres(windows, settings.n_clusters, band, random, jobs=1).centroids
        if settings.n_clusters > 1 and not np.isnan(self.centroids).any():
            from scipy.optimize import linear_sum_assignment

            moves = distances_between(as_series(self.centroids), as_series(centroids), band, jobs=1) ** 2
            centroids = centroids[linear_sum_assignment(moves)[1]]
        self.centroids = centroids
        ends = ends[: -settings.horizon - 1]  # the rest have outcomes that are not yet known
        returns = forward_returns(fill_prices(bars[:, 0], bars[:, 1], bars[:, 4]), ends, settings.horizon)
        self._learn(ends, label_windows(bars[:, 1:], ends, centroids, settings)[0], returns)

    def _learn(self, ends: Array, labels: Array, returns: Array) -> None:
        """Each pattern's mean outcome, drawn toward the mean of all by how few separate outcomes it has."""
        k, horizon = self.settings.n_clusters, self.settings.horizon
        self.occurrences = np.bincount(labels[separate_occurrences(ends, labels, horizon)], minlength=k)
        sizes, trust = np.maximum(np.bincount(labels, minlength=k), 1), self.occurrences / (self.occurrences + _PRIOR)
        gaps, variance = returns - returns.mean(), returns.var()
        excess, spread = np.bincount(labels, gaps, k) / sizes, np.bincount(labels, gaps**2, k) / sizes
        variances = variance + trust * (spread - variance)
        errors = np.sqrt(np.maximum(variances, 1e-24) / np.maximum(self.occurrences, 1))
        expected = (returns.mean() + trust * excess) / horizon
        self.table = np.column_stack([expected, np.sqrt(variances / horizon), excess / errors])

    @property
    def bars_missing(self) -> int:
        """How many more bars the first label needs."""
        return max(self.settings.window - self._seen, 0)

    @property
    def bar_days(self) -> float:
        """The length of a bar in days, read from the first window."""
        return self._candles.bar_days

    @property
    def names(self) -> list[str]:
        """A name for each cluster from its centroid, such as "up, up, flat"."""
        return pattern_names(self.centroids, self.settings)

    def copy_from(self, other: Self) -> None:
        """Take on the state of a model with the same settings. No array is ever changed in place."""
        self._candles.copy_from(other._candles)
        vars(self).update(vars(other), _candles=self._candles)
