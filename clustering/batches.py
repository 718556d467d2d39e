"""Check series, cut them into batches for the compiled loops, and share the batches among threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

import numpy as np
from numba.core import config

from ..base.arrays import Array
from ..base.errors import KbarsError, require_whole
from ..base.limits import MAX_FEATURES, MAX_WINDOW
from ..base.parallel import MAX_JOBS, within_task
from .warping import NO_BAND, Series, fill_batches, measure, new_room

_LEAST_CELLS = 1_200_000  # in a thread's task: fewer take less time than it takes to wake the thread
_MOST_CELLS = 400_000_000  # more would leave the load uneven, and Ctrl-C waiting


class Threads(NamedTuple):
    """How many threads there are, and a `map` that uses them and keeps the order."""

    size: int
    map: Callable[..., Iterator[Any]]

    def share(self, work: Callable[[slice], object], items: int, cells: int) -> None:
        """Call `work` on slices that cover `items`, which take this many `cells` of warping in all."""
        parts = max(min(items, cells // _LEAST_CELLS, max(self.size, cells // _MOST_CELLS)), 1)
        slices = [slice(items * part // parts, items * (part + 1) // parts) for part in range(parts)]
        if parts == 1:
            work(slices[0])
        elif parts <= self.size:  # short work: this thread is awake already, so it takes a part
            others = self.map(work, slices[1:])
            work(slices[0])
            list(others)
        else:
            list(self.map(work, slices))


ONE_THREAD = Threads(1, map)


@contextmanager
def threads(jobs: int | None) -> Iterator[Threads]:
    """`jobs` threads; with None or -1, one for each core, or as many as `NUMBA_NUM_THREADS` says."""
    cores = 1 if within_task() else cast(Any, config).NUMBA_NUM_THREADS  # a task has one core to itself
    size = cores if jobs is None or jobs == -1 else jobs
    require_whole("jobs", size, 1, MAX_JOBS)
    if size == 1:
        yield ONE_THREAD
        return
    pool = ThreadPoolExecutor(size)
    try:
        yield Threads(size, pool.map)
    finally:
        pool.shutdown(cancel_futures=True)


def band_width(band: int | None) -> int:
    """A user's band as the compiled loops take it."""
    if band is None:
        return NO_BAND
    require_whole("band", band, 0, NO_BAND)
    return int(band)


def checked_series(given: Any, name: str) -> Series:
    """Series from an array, where trailing NaN ends a series early, or from a list of any lengths.

    Short series are padded with their last point. An array of floats without padding is not copied.
    """
    try:
        values = _stacked(given)
    except (TypeError, ValueError) as error:
        raise KbarsError(f"{name} must hold series of numbers, all with the same channels: {error}") from error
    values = values.reshape(1, -1, 1) if values.ndim == 1 else values[:, :, None] if values.ndim == 2 else values
    if values.ndim != 3 or not values.size:
        raise KbarsError(f"{name} must have the shape (series, length, channels), none of them 0, not {values.shape}.")
    require_whole(f"The length of the series in {name}", values.shape[1], 1, MAX_WINDOW)
    require_whole(f"The number of channels in {name}", values.shape[2], 1, MAX_FEATURES)
    count, steps, _ = values.shape
    lengths = np.full(count, steps)
    if not (np.isfinite(values.min()) and np.isfinite(values.max())):
        lengths -= np.argmin(np.isnan(values[:, ::-1]).all(axis=2), axis=1)
        values = values[np.arange(count)[:, None], np.minimum(np.arange(steps), lengths[:, None] - 1)]
        if len(bad := np.flatnonzero(~np.isfinite(values).all(axis=(1, 2)))):
            raise KbarsError(f"Series {bad[0]} of {name} has a missing or infinite value. NaN may only pad its end.")
    return Series(np.require(values, requirements=["C", "W"]), lengths)


def _stacked(given: Any) -> Array:
    if isinstance(given, Sequence) and len({np.shape(each) for each in given}) > 1:
        ragged = [np.asarray(each, float).reshape(len(each), -1) for each in given]
        longest = max(map(len, ragged))
        return np.stack([np.pad(each, ((0, longest - len(each)), (0, 0)), constant_values=np.nan) for each in ragged])
    values = np.asarray(given)
    return values if values.dtype == np.float32 else values.astype(float, casting="same_kind", copy=False)


def cut_batches(series: Series, members: Array, asked: Array, band: int) -> tuple[Array, Array]:
    """Batches for the pairs of `members` and the queries `asked`, which ascend, and the order of pairs they use.

    Series of like lengths go together.
    """
    lengths, batches = series.lengths[members], np.empty((len(members), 4), np.int64)
    order = np.lexsort((lengths, asked)) if (lengths != lengths[0]).any() else np.arange(len(members))
    return batches[: fill_batches(lengths[order], asked[order], band, batches)], order


def measure_pairs(series: Series, queries: Series, members: Array, asked: Array, band: int, team: Threads) -> Array:
    """The squared distance of each of `members` to the query beside it in `asked`, which ascends."""
    batches, order = cut_batches(series, members, asked, band)
    return _measure_batches(series, queries, members, batches, order, band, team)[:, 0]


def measure_all(series: Series, queries: Series, band: int, team: Threads) -> Array:
    """Squared distances of shape (series, queries)."""
    members = np.arange(len(series.values))
    batches, order = cut_batches(series, members, np.zeros(len(members), np.int64), band)
    batches[:, 3] = len(queries.values)
    return _measure_batches(series, queries, members, batches, order, band, team)


def _measure_batches(
    series: Series, queries: Series, members: Array, batches: Array, order: Array, band: int, team: Threads
) -> Array:
    """Squared distances of shape (members, queries in a batch), in the members' own order."""
    members, out = members[order], np.empty((len(members), batches[0, 3] - batches[0, 2]), series.values.dtype)
    team.share(
        lambda part: measure(series, members, queries, batches[part], band, new_room(series, queries), out),
        len(batches),
        out.size * pair_cells(series, queries),
    )
    return out if (order[1:] > order[:-1]).all() else out[order.argsort()]


def pair_cells(series: Series, queries: Series) -> int:
    """The work in one pair."""
    return series.values.shape[1] * queries.values.shape[1]


def select(series: Series, rows: Array | slice) -> Series:
    """Some of the series."""
    return Series(series.values[rows], series.lengths[rows])
