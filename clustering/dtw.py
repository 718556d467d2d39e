"""Dynamic time warping distances, fast and to a known precision."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.compiler import compiled
from ..base.errors import KbarsError
from .batches import ONE_THREAD, band_width, checked_series, measure_all, measure_pairs, pair_cells, select, threads
from .lanes import LANES
from .warping import Series, align, new_room, step_back

MAX_PAIRS = 2**31  # their distances take 17 GB
_INPUT_ERROR = 4e-6  # relative: the most that rounding the input to float32 may move a distance
_LONGEST_PATH = 1200  # steps of both series together, beyond which float32 sums would drift too far
_SMALLEST = 1e-12  # of the data's range: the square of less would underflow in float32
_TASK_CELLS = 150_000_000
_TASK_QUERIES = 256
_TASK_VALUES = 200_000  # so that a task's copies of its series stay in the second-level cache


class Rounded(NamedTuple):
    """Series as `given`, their `centred` copy for the compiled loops, and a bound on each one's largest point."""

    given: Series
    centred: Series
    peaks: Array


def dtw_distances(a: Any, b: Any, band: int | None = None, *, jobs: int | None = None) -> Array:
    """The DTW distance from each series of `a` to each of `b`: the root of the least sum of squared gaps.

    Pairs are measured in float32, and again in float64 wherever rounding could matter, as it does between
    raw prices that lie close together. The relative error is below 1e-5.

    Parameters
    ----------
    a, b : arrays of shape (series, length, channels), or (series, length) for one channel
        Lengths may differ between the two, and within each: pad the ends with NaN, or give a list.
    band : int, optional
        The Sakoe-Chiba radius: how many steps the warping may stray from the diagonal. It is widened
        by any difference in length.
    jobs : int, optional
        Threads. By default, one for each core. The result does not depend on it.

    Returns
    -------
    ndarray of shape (len(a), len(b))
    """
    first, second, width = checked_series(a, "a"), checked_series(b, "b"), band_width(band)
    if first.values.shape[2] != second.values.shape[2]:
        raise KbarsError(f"a has {first.values.shape[2]} channels and b has {second.values.shape[2]}. They must agree.")
    if len(first.values) * len(second.values) > MAX_PAIRS:
        raise KbarsError(f"That is over {MAX_PAIRS:,} pairs, too many to hold. Measure a part of a at a time.")
    return distances_between(first, second, width, jobs)


def distances_between(a: Series, b: Series, band: int, jobs: int | None) -> Array:
    """`dtw_distances` of checked series. A value does not depend on which other series are in `a`."""
    out, unit = np.empty((len(a.values), len(b.values))), unit_of(a.values, b.values)
    centre = centre_of(b, unit)
    series, queries, table = (a, b, out) if len(a.values) >= len(b.values) else (b, a, out.T)  # the many fill lanes
    height, width = _tile_shape(series, queries)
    columns = [slice(start, start + width) for start in range(0, len(queries.values), width)]
    asked = [round_series(select(queries, part), centre, unit) for part in columns]
    by_length = series.lengths.argsort(kind="stable")

    def fill(start: int) -> None:
        rows = by_length[start : start + height]
        some = round_series(select(series, rows), centre, unit)
        for part, others in zip(columns, asked):
            table[rows, part] = _measure_tile(some, others, unit, band) * unit

    starts = range(0, len(by_length), height)
    with threads(jobs) as team:
        list((team.map if len(starts) > 1 else map)(fill, starts))
    return out


def _tile_shape(series: Series, queries: Series) -> tuple[int, int]:
    """How many series, in whole batches, are measured against how many queries at a time."""
    pairs = _TASK_CELLS // pair_cells(series, queries)
    width = min(len(queries.values), max(pairs // LANES, 1), _TASK_QUERIES)
    height = min(pairs // width, _TASK_VALUES // series.values[0].size)
    return max(height // LANES, 1) * LANES, width


def _measure_tile(series: Rounded, queries: Rounded, unit: float, band: int) -> Array:
    """Distances in `unit`s: from the rounded series, and from the given ones wherever rounding could matter."""
    steps = series.given.values.shape[1] + queries.given.values.shape[1]
    if steps > _LONGEST_PATH:
        return measure_all(_exact(series.given, unit), _exact(queries.given, unit), band, ONE_THREAD) ** 0.5
    found = np.sqrt(measure_all(series.centred, queries.centred, band, ONE_THREAD), dtype=float)
    # Rounding moves each point by at most 2**-24 of its size, and a path has at most `steps` cells.
    trusted = (queries.peaks[:, None] + series.peaks) * (2.0**-24 * steps**0.5 / _INPUT_ERROR) + _SMALLEST
    columns, rows = (trusted > found.T).nonzero()
    if len(rows):
        exact = _exact(series.given, unit), _exact(queries.given, unit)
        found[rows, columns] = measure_pairs(*exact, rows, columns, band, ONE_THREAD) ** 0.5
    return found


def unit_of(*arrays: Array) -> float:
    """A power of two near the largest value. Dividing by it rounds nothing, and keeps squares in range."""
    largest = max(max(-float(values.min()), float(values.max())) for values in arrays)
    return 2.0 ** max(math.frexp(largest)[1] - 1, -1000)


def centre_of(series: Series, unit: float) -> Array:
    """The mean first point, in `unit`s. Prices keep more of their digits when they are measured from it."""
    return (series.values[:, 0] / unit).sum(axis=0, dtype=float) / len(series.values)


def round_series(series: Series, centre: Array, unit: float, precision: type = np.float32) -> Rounded:
    """The series in `unit`s about `centre`, at this precision."""
    centred, peaks = np.empty(series.values.shape, precision), np.empty(len(series.values))
    _centre_points(series.values, centre, 1 / unit, centred, peaks)
    return Rounded(series, Series(centred, series.lengths), peaks)


@compiled
def _centre_points(values: Array, centre: Array, factor: float, centred: Array, peaks: Array) -> None:
    count, steps, channels = values.shape
    for each in range(count):
        peak = 0.0
        for channel in range(channels):
            for step in range(steps):
                centred[each, step, channel] = values[each, step, channel] * factor - centre[channel]
                peak = max(peak, abs(centred[each, step, channel]))
        peaks[each] = peak * math.sqrt(channels)


def _exact(series: Series, unit: float) -> Series:
    return Series(np.divide(series.values, unit, dtype=float), series.lengths)


def dtw_path(first: Array, second: Array, band: int | None = None) -> Array:
    """The best alignment of two series of shape (length, channels), as rows of (step in one, step in the other)."""
    query, series = (_exact(checked_series([each], "The series"), 1.0) for each in (first, second))
    sums = np.zeros((1, len(first), series.values.shape[2] + 1))
    room = new_room(series, query, paths=True)
    align(series, np.zeros(1, np.int64), query, np.array([[0, 1, 0, 1]]), band_width(band), room, sums)
    path, cell = [], (len(first), len(second))
    while min(cell):
        path.append(cell)
        cell = step_back(room.costs, len(second) + 1, 0, *cell)
    return np.array(path[::-1]) - 1
