"""The rolling candle model on arrays and frames, with no backtrader in it."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..base.files import PathLike, load_arrays, restore_arrays, save_arrays, stored_settings
from ..clustering.sliding import live_centroids
from ..data.prices import symbol_of
from ..data.timing import bar_days, dates_of, format_date
from .matrix import follow_probability
from .names import candle_names, feature_names
from .rows import bar_rows, fault_error
from .settings import CandleSettings
from .step import NO_TABLES, OUTPUTS, lasting_candle_arrays, new_candle_state, take_bars

_KIND, _VERSION = "candle model", 1

# What a resumed model accepts as the bars that follow its own.
_SAME_CANDLE = 1e-3  # in close over open; adjusted prices are rounded
_LONGEST_PAUSE = 5.0  # days
_LARGEST_GAP = 1.2


class Forecast(NamedTuple):
    """What the model says at one close. Returns and volatilities are fractions for one bar.

    Attributes
    ----------
    label : float
        The cluster of the bar that has just closed.
    expected_return, volatility : float
        Of a position held from the next fill to the one after it.
    significance : float
        How many standard errors `expected_return` lies from the window's mean.
    window_volatility, recent_volatility : float
        From close to close: over the window, and as a running average of the last few weeks' bars.
    """

    label: float
    expected_return: float
    volatility: float
    significance: float
    window_volatility: float
    recent_volatility: float


class CandleModel:
    """Label candles and forecast the next, from a sliding window. `CandleSettings` describes the parameters.

    Bars fed one at a time, all at once, or across a `save` and `load` give the same result.
    """

    def __init__(
        self,
        n_clusters: int = CandleSettings.n_clusters,
        window: int = CandleSettings.window,
        features: str | Sequence[str] = CandleSettings.features,
        seed: int = CandleSettings.seed,
    ) -> None:
        self.settings = CandleSettings(n_clusters=n_clusters, window=window, features=features, seed=seed)
        self._state = new_candle_state(self.settings)
        self._resuming = False

    def update(self, bars: pd.DataFrame) -> pd.DataFrame:
        """Take one symbol's next bars, and return what `label_bars` does for them."""
        outputs = self.take(bar_rows(bars, self.settings), symbol_of(bars))
        return pd.DataFrame(outputs, bars.index, list(OUTPUTS), copy=False)

    def take(self, rows: Array, symbol: str, tables: Array = NO_TABLES) -> Array:
        """`update` on arrays: from `bar_rows` to one row of `OUTPUTS` for each.

        `tables`, of shape (bars, k, 3), receives the forecast that each label would have had.
        """
        fresh = outputs = np.empty((len(rows), len(OUTPUTS)))
        if self._resuming:
            known = self._skip_known(rows, symbol)
            outputs[:known] = np.nan
            rows, fresh, tables = rows[known:], outputs[known:], tables[known:]
        fault = take_bars(self._state, rows, fresh, tables)
        if fault >= 0:
            raise fault_error(rows, fault, symbol, self.settings.columns)
        return outputs

    def _skip_known(self, rows: Array, symbol: str) -> int:
        """Count the rows that a loaded model saw before it was saved, and check that the rest follow on."""
        watch, running = self._state.watch[0], self._state.running[0]
        known = int(np.logical_and.accumulate(rows[:, 0] <= watch["day"]).sum())
        saved = f"the last bar of the saved state, {format_date(dates_of(np.array([watch['day']]))[0])}"
        if known and rows[known - 1, 0] == watch["day"]:
            _, open_, _, _, close = rows[known - 1, :5]
            if not abs(close / open_ - running["body"]) < _SAME_CANDLE:
                raise KbarsError(f"{symbol}: its candle differs from {saved}. Was that saved from other data?")
            running["fill"] *= close / watch["close"]  # prices may have been adjusted since
            watch["close"], self._resuming = close, False
        elif known < len(rows):
            day, open_ = rows[known, :2]
            late = day - watch["day"] > max(_LONGEST_PAUSE, 1.5 * self.bar_days)
            if watch["day"] and (late or not 1 / _LARGEST_GAP < open_ / watch["close"] < _LARGEST_GAP):
                raise KbarsError(f"{symbol}: its dates or prices jump from {saved}. Start the bars with that one.")
            if watch["day"] and self._may_have_missed(watch["day"], day):
                warnings.warn(f"{symbol}: bars may be missing after {saved}. Start with that one.", stacklevel=1)
            self._resuming = False
        return known

    def _may_have_missed(self, last_day: float, day: float) -> bool:
        """Whether more than a night or a weekend lies between two bars. A holiday looks the same as a missed day."""
        last, date = dates_of(np.array([last_day, day])).to_numpy("datetime64[D]")
        return day - last_day > 1.5 * self.bar_days and (last == date or np.busday_count(last + 1, date) > 0)

    @property
    def bars_missing(self) -> int:
        """How many more bars the first label needs."""
        return max(0, self.settings.window - int(self._state.kmeans.progress["seen"][0]))

    @property
    def last_day(self) -> float:
        """The day number of the last bar taken; 0 before the first."""
        return float(self._state.watch["day"][0])

    @property
    def bar_days(self) -> float:
        """The length of a bar in days, read from the first window."""
        return bar_days(self._state.first_days[: self.settings.window - self.bars_missing])

    @property
    def centroids(self) -> Array:
        """Shape (k, features). NaN for an empty cluster, and for all during warm-up."""
        return live_centroids(self._state.kmeans, len(self._state.point))

    @property
    def sizes(self) -> Array:
        """How many of the window's bars each cluster holds."""
        return self._state.kmeans.holder.sizes * (not self.bars_missing)

    @property
    def counts(self) -> Array:
        """Shape (k, k): how often the row's label was followed by the column's, by today's centroids."""
        return self._state.transitions.counts.astype(int) * (not self.bars_missing)

    @property
    def matrix(self) -> Array:
        """Shape (k, k): the odds of the column's label after the row's. NaN during warm-up."""
        frequencies = np.nan if self.bars_missing else self.sizes / self.settings.window
        counts = self.counts
        return follow_probability(counts, counts.sum(axis=1, keepdims=True), frequencies, self.settings.prior_strength)

    @property
    def shapes(self) -> Array:
        """The centroids of a built-in feature set as (high, low, close), with the open at 0."""
        return self.centroids - (self.settings.features == "ratios")

    @property
    def names(self) -> list[str]:
        """A name for each cluster from today's centroid, such as "wide down" or "quiet up"."""
        if columns := self.settings.columns:
            return feature_names(self.centroids, self._state.kmeans.window.points[: len(columns)].T, columns)
        return candle_names(self.shapes, self.sizes)

    def copy_from(self, other: Self) -> None:
        """Take on the state of a model with the same settings."""
        for mine, theirs in zip(*(lasting_candle_arrays(model._state).values() for model in (self, other))):
            mine[...] = theirs
        self._resuming = other._resuming

    def save(self, path: PathLike) -> None:
        """Write the whole state to a file."""
        save_arrays(path, _KIND, _VERSION, asdict(self.settings), lasting_candle_arrays(self._state))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Resume from a file that `save` wrote. Bars up to the last one saved are passed over."""
        settings, arrays = load_arrays(path, _KIND, _VERSION)
        with stored_settings(path):
            model = cls(**settings)
        restore_arrays(path, arrays, lasting_candle_arrays(model._state))
        model._resuming = True
        return model

    def __repr__(self) -> str:
        return f"CandleModel({', '.join(f'{name}={value!r}' for name, value in asdict(self.settings).items())})"


def label_bars(
    bars: pd.DataFrame,
    n_clusters: int = CandleSettings.n_clusters,
    window: int = CandleSettings.window,
    features: str | Sequence[str] = CandleSettings.features,
    seed: int = CandleSettings.seed,
) -> pd.DataFrame:
    """Label each bar, and forecast the next, from that bar and the ones before it.

    `CandleSettings` describes the parameters.

    Returns
    -------
    DataFrame
        On the bars' index, NaN during warm-up: the fields of `Forecast`, the `inertia` of the bar's
        window, and `adopted`, which is 1 where a fresh clustering replaced the running one.
    """
    return CandleModel(n_clusters, window, features, seed).update(bars)
