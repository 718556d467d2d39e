"""From bars to standardised pattern windows, and to what followed them."""

import math

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.compiler import compiled, inlined
from ..base.errors import KbarsError
from ..base.settings import split_settings
from ..clustering.barycentres import as_series, nearest_centroids
from ..clustering.batches import band_width
from ..data.prices import OHLC, lower_columns, require_columns, symbol_of
from .pattern_settings import WindowSettings
from .rows import bar_rows, fault_error, first_fault
from .settings import CandleSettings

_FLAT = 1e-10  # a channel whose deviation is below this share of the price is rounding error
_CHUNK = 20_000  # windows that are held at a time while labelling
_MOVE = 0.6  # standard deviations in a third of a centroid, that count as a rise or a fall


def candles_of(bars: pd.DataFrame, symbol: str, settings: WindowSettings) -> pd.DataFrame:
    """Open, high, low and close. Where the close is the only channel, it may stand in for the others."""
    require_columns(bars, ["close"], symbol)
    if set(OHLC) <= set(bars.columns):
        return bars.loc[:, OHLC]
    if settings.n_channels > 1:
        missing = ", ".join(name for name in OHLC if name not in bars.columns)
        raise KbarsError(f"{symbol}: missing columns {missing}. To use closes alone, set the channel weights to 1,0,0.")
    return pd.DataFrame({name: bars.get(name, bars["close"]) for name in OHLC})


@inlined
def _channel(candles: Array, bar: int, channel: int, last_close: float) -> float:
    if channel == 0:
        return candles[bar, 3] / last_close
    gap = candles[bar, 1] - candles[bar, 2] if channel == 1 else candles[bar, 3] - candles[bar, 0]
    return gap / candles[bar, 0]


@compiled
def _standardise(candles: Array, ends: Array, weights: Array, scratch: Array, out: Array) -> None:
    length = len(scratch)
    for window in range(len(ends)):
        first, last_close, place = ends[window] - length + 1, candles[ends[window], 3], 0
        for channel in range(len(weights)):
            if weights[channel] == 0:
                continue
            mean = variance = 0.0
            for step in range(length):
                scratch[step] = _channel(candles, first + step, channel, last_close)
                mean += scratch[step]
            mean /= length
            for step in range(length):
                variance += (scratch[step] - mean) ** 2
            deviation = math.sqrt(variance / length)
            factor = weights[channel] / deviation if deviation > _FLAT else 0.0
            for step in range(length):
                out[window, step, place] = (scratch[step] - mean) * factor
            place += 1


def cut_windows(candles: Array, ends: Array, settings: WindowSettings, out: Array | None = None) -> Array:
    """The windows that end at these rows of `candles`, of shape (windows, length, channels), in float32."""
    candles, ends = np.require(candles, float, ["C", "W"]), np.require(ends, np.int64, ["C", "W"])
    if len(ends) and not settings.length - 1 <= ends.min() <= ends.max() < len(candles):
        raise KbarsError(f"A window needs {settings.length} bars up to its end.")
    out = np.empty((len(ends), settings.length, settings.n_channels), np.float32) if out is None else out
    _standardise(candles, ends, np.array(settings.channel_weights), np.empty(settings.length), out)
    return out


def pattern_windows(bars: pd.DataFrame, **settings: object) -> Array:
    """Every `step`-th window of one symbol, ready for `SeriesKMeans`. `WindowSettings` describes the settings.

    Window `n` ends at row `length - 1 + n * step`.
    """
    (chosen,), bars = split_settings(settings, WindowSettings), lower_columns(bars)
    rows = bar_rows(candles_of(bars, symbol_of(bars), chosen), CandleSettings())
    if (fault := first_fault(rows, 0.0, True)) >= 0:
        raise fault_error(rows, fault, symbol_of(bars))
    return cut_windows(rows[:, 1:], np.arange(chosen.length - 1, len(bars), chosen.step), chosen)


def label_windows(candles: Array, ends: Array, centroids: Array, settings: WindowSettings) -> tuple[Array, Array]:
    """The nearest centroid to the window at each of `ends`, and the distance to it. It uses one thread."""
    labels, distances = np.empty(len(ends), np.int64), np.empty(len(ends))
    for start in range(0, len(ends), _CHUNK):
        part = slice(start, start + _CHUNK)
        windows = as_series(cut_windows(candles, ends[part], settings))
        labels[part], distances[part] = nearest_centroids(windows, centroids, band_width(settings.band), jobs=1)
    return labels, distances


def forward_returns(fills: Array, ends: Array, horizon: int) -> Array:
    """The return from the first fill after each of `ends` to the one `horizon` bars later; NaN if unfinished."""
    known, returns = ends + 1 + horizon < len(fills), np.full(len(ends), np.nan)
    returns[known] = fills[ends[known] + 1 + horizon] / fills[ends[known] + 1] - 1
    return returns


@compiled
def _separate(ends: Array, labels: Array, horizon: int, free_from: Array, kept: Array) -> None:
    for window in range(len(ends)):
        kept[window] = ends[window] >= free_from[labels[window]]
        if kept[window]:
            free_from[labels[window]] = ends[window] + horizon


def separate_occurrences(ends: Array, labels: Array, horizon: int) -> Array:
    """Which of one symbol's windows to count: each that comes once its cluster's last outcome has run its course."""
    kept = np.empty(len(ends), bool)
    ends, labels = (np.require(each, np.int64, ["C", "W"]) for each in (ends, labels))
    _separate(ends, labels, horizon, np.zeros(labels.max(initial=0) + 1, np.int64), kept)
    return kept


def pattern_names(centroids: Array, settings: WindowSettings) -> list[str]:
    """What each centroid's close does in each third, such as "up, up, flat"."""
    closes = centroids[:, :, 0] / settings.channel_weights[0]
    marks = np.linspace(0, settings.length - 1, 4).round().astype(int)
    reach = settings.length // 20
    moves = np.diff([closes[:, max(mark - reach, 0) : mark + reach + 1].mean(axis=1) for mark in marks], axis=0).T
    return [", ".join(row) for row in np.select([moves > _MOVE, moves < -_MOVE], ["up", "down"], "flat").tolist()]
