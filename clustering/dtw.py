"""Dynamic time warping distances, fast and to a known precision."""

from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import KbarsError
from .batches import ONE_THREAD, band_width, checked_series, measure_all, measure_pairs, pair_cells, select, threads
from .lanes import LANES
from .warping import Series, align, new_room, step_back

MAX_PAIRS = 2**31  # their distances take 17 GB
_INPUT_ERROR = 4e-6  # relative: the most that rounding the input to float32 may move a distance
_LONGEST_PATH = 1200  # steps of both series together, beyond which float32 sums would drift too far
_SMALLEST = 1e-12  # of the data's range: the square of less would underflow in float32
_TASK_CELLS = 150_000_000
_TASK_VALUES = 200_000  # so that a task's copies of its series stay in the second-level cache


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
    centre = (b.values[:, 0] / unit).mean(axis=0, dtype=float)
    series, queries, table = (a, b, out) if len(a.values) >= len(b.values) else (b, a, out.T)
    asked = min(len(queries.values), max(_TASK_CELLS // (LANES * pair_cells(a, b)), 1), 256)
    rows = min(_TASK_CELLS // (asked * pair_cells(a, b)), _TASK_VALUES // series.values[0].size)
    rows = max(rows // LANES, 1) * LANES
    parts = [slice(start, start + asked) for start in range(0, len(queries.values), asked)]
    rounded = [_rounded(select(queries, part), centre, unit) for part in parts]
    by_length = series.lengths.argsort(kind="stable")

    def fill(start: int) -> None:
        members = by_length[start : start + rows]
        some = select(series, members)
        coarse, peaks = _rounded(some, centre, unit)
        for part, (coarse_queries, query_peaks) in zip(parts, rounded):
            steps = some.values.shape[1] + queries.values.shape[1]
            if steps > _LONGEST_PATH:
                found = measure_all(_exact(some, unit), _exact(select(queries, part), unit), band, ONE_THREAD) ** 0.5
            else:
                found = np.sqrt(measure_all(coarse, coarse_queries, band, ONE_THREAD), dtype=float)
                # Rounding moves each point by at most 2**-24 of its size, and a path has at most `steps` cells.
                trusted = (query_peaks[:, None] + peaks) * (2.0**-24 * steps**0.5 / _INPUT_ERROR) + _SMALLEST
                columns, doubted = np.nonzero(trusted > found.T)
                if len(doubted):
                    exact = _exact(some, unit), _exact(select(queries, part), unit)
                    found[doubted, columns] = measure_pairs(*exact, doubted, columns, band, ONE_THREAD) ** 0.5
            table[members, part] = found * unit

    starts = range(0, len(by_length), rows)
    with threads(jobs) as team:
        list((team.map if len(starts) > 1 else map)(fill, starts))
    return out


def unit_of(*arrays: Array) -> float:
    """A power of two near the largest value. Dividing by it rounds nothing, and keeps squares in range."""
    largest = max(max(-float(values.min()), float(values.max())) for values in arrays)
    return 2.0 ** max(int(np.frexp(largest)[1]) - 1, -1000)


def _exact(series: Series, unit: float) -> Series:
    return Series(np.divide(series.values, unit, dtype=float), series.lengths)


def _rounded(series: Series, centre: Array, unit: float) -> tuple[Series, Array]:
    """The series about `centre` in float32, and a bound on the size of each one's largest point."""
    count, steps, channels = series.values.shape
    flat = (_exact(series, unit).values.reshape(count, -1) - np.tile(centre, steps)).astype(np.float32)
    peaks = np.abs(flat).max(axis=1) * np.float64(channels**0.5)
    return Series(flat.reshape(count, steps, channels), series.lengths), peaks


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
