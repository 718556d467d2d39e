"""The compiled loops of dynamic time warping: `LANES` series side by side against one query.

A batch is a row of (first, count, first query, last query + 1). Its series are `members[first:first + count]`.
"""

from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.compiler import compiled, inlined, subroutine
from .lanes import LANES, add, least, least_by_bits, load, repeat, squared_gap, store

NO_BAND = 2**30
_CACHE_LINE = 64  # bytes
_CACHE_BYTES = 27_000  # of a first-level cache, that one strip of columns may fill


class Series(NamedTuple):
    """Series of any lengths, padded to the longest."""

    values: Array  # (series, steps, channels)
    lengths: Array  # (series,)


class Room(NamedTuple):
    """One thread's scratch memory. The lane is the last axis, so that a cell of all lanes is one load."""

    block: Array  # (steps * channels, LANES) the batch's series
    costs: Array  # (steps + 1, LANES) one row of cumulative costs; or every row, to trace paths through
    edge: Array  # (query steps + 1, LANES) the last column of the strip before
    cells: Array  # (2, LANES) the row and column that each lane's path has been traced back to


def new_room(series: Series, queries: Series, paths: bool = False) -> Room:
    """Room to warp these series to these queries, and to trace the `paths` if asked. It starts on a cache line."""
    (_, steps, channels), rows = series.values.shape, queries.values.shape[1] + 1
    block, costs = steps * channels, (steps + 1) * (rows if paths else 1)
    spare = np.zeros((block + costs + rows + 1) * LANES, series.values.dtype)
    start = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    cells = spare[start : start - LANES].reshape(-1, LANES)
    return Room(cells[:block], cells[block:-rows], cells[-rows:], np.zeros((2, LANES), np.int64))


@compiled
def fill_batches(lengths: Array, asked: Array, band: int, batches: Array) -> int:
    """Put pairs, given by their series' length and their query, into `batches`, and return how many that took.

    A batch has one query. Under a band it has one length too, since the band's edges depend on that.
    """
    count = first = 0
    for end in range(1, len(asked) + 1):
        full = end == len(asked) or end - first == LANES
        if full or asked[end] != asked[first] or (band != NO_BAND and lengths[end] != lengths[first]):
            batch = batches[count]
            batch[0], batch[1], batch[2], batch[3] = first, end - first, asked[first], asked[first] + 1
            count, first = count + 1, end
    return count


@subroutine
def _gather(series: Series, members: Array, block: Array) -> int:
    """Lay the members side by side, and return the length of the longest."""
    longest, channels = 0, series.values.shape[2]
    for lane in range(len(members)):
        member = members[lane]
        longest, values = max(longest, series.lengths[member]), series.values[member].flat
        for place in range(series.lengths[member] * channels):
            block[np.uint64(place), np.uint64(lane)] = values[place]
    return int(longest)


@inlined
def _fill(costs: Array, above: int, here: int, cost: Any, left: Any, diagonal: Any) -> tuple[Any, Any]:
    """Fill one cell, and return the next one's neighbours to the left and on the diagonal."""
    up = load(costs, above)
    total = add(cost, least(least_by_bits(up, diagonal), left))
    store(costs, here, total)
    return total, up


@inlined
def _sweep(room: Room, point: Array, channels: int, span: tuple[int, int, int, int], left: Any, diagonal: Any) -> Any:
    """Fill part of one row, and return its last cell. The cells to the left and on the diagonal stay in registers."""
    block, costs, (above, here, first, last) = room.block, room.costs, span
    for column in range(first, last + 1):
        place = (column - 1) * channels
        cost = squared_gap(load(block, place), repeat(block, point[0]))
        for channel in range(1, channels):
            cost = add(cost, squared_gap(load(block, place + channel), repeat(block, point[np.uint64(channel)])))
        left, diagonal = _fill(costs, above + column, here + column, cost, left, diagonal)
    return left


@inlined
def _sweep_wide(room: Room, point: Array, span: tuple[int, int, int, int], left: Any, diagonal: Any) -> Any:
    """`_sweep` for many channels: two columns at a time share each channel of the point, and keep more sums going."""
    block, costs, (above, here, first, last), channels = room.block, room.costs, span, len(point)
    for column in range(first, last, 2):
        place, value = (column - 1) * channels, repeat(block, point[0])
        one, two = squared_gap(load(block, place), value), squared_gap(load(block, place + channels), value)
        for channel in range(1, channels):
            value = repeat(block, point[np.uint64(channel)])
            one = add(one, squared_gap(load(block, place + channel), value))
            two = add(two, squared_gap(load(block, place + channels + channel), value))
        left, diagonal = _fill(costs, above + column, here + column, one, left, diagonal)
        left, diagonal = _fill(costs, above + column + 1, here + column + 1, two, left, diagonal)
    return _sweep(room, point, channels, (above, here, last + (last - first) % 2, last), left, diagonal)


@inlined
def _sweep_unrolled(room: Room, point: Array, span: tuple[int, int, int, int], left: Any, diagonal: Any) -> Any:
    """`_sweep`, with the usual channel counts as constants, for which the compiler removes the inner loop."""
    if len(point) == 1:
        return _sweep(room, point, 1, span, left, diagonal)
    if len(point) == 2:
        return _sweep(room, point, 2, span, left, diagonal)
    if len(point) == 3:
        return _sweep(room, point, 3, span, left, diagonal)
    if len(point) == 4:
        return _sweep(room, point, 4, span, left, diagonal)
    return _sweep_wide(room, point, span, left, diagonal)


@subroutine
def _warp(room: Room, columns: int, query: Array, band: int, stride: int) -> None:
    """Cumulative costs of the block against `query`. Row i is at `i * stride`, so 0 keeps only the last.

    Long series are done in strips of columns that stay in the first-level cache.
    """
    block, costs, edge, _ = room
    rows, channels = query.shape
    behind, ahead = band + max(rows - columns, 0), band + max(columns - rows, 0)
    width = max(_CACHE_BYTES // ((channels + 1) * LANES * block.itemsize), 4)
    width = columns if stride or behind + ahead < width else width
    far, zero = repeat(costs, np.inf), repeat(costs, 0.0)
    for column in range(columns + 1):
        store(costs, column, far)
    for start in range(1, columns + 1, width):
        end, top = min(start + width - 1, columns), max(start - ahead, 1)
        corner = zero if start == 1 else load(edge, top - 1) if top > 1 else far
        for row in range(top, min(end + behind, rows) + 1):
            first, last = max(row - behind, start), min(row + ahead, end)
            above, here = (row - 1) * stride, row * stride
            diagonal = corner if first == start else load(costs, above + first - 1)
            corner = load(edge, row) if start > 1 and row - behind < start else far
            if stride:  # a path must not stray over either side of the band
                store(costs, here + first - 1, far)
                store(costs, here + min(last + 1, columns), far)
            cost = _sweep_unrolled(room, query[row - 1], (above, here, first, last), corner, diagonal)
            store(edge, row, cost if last == end else far)


@compiled
def measure(series: Series, members: Array, queries: Series, batches: Array, band: int, room: Room, out: Array) -> None:
    """Write squared distances to `out`, of shape (members, queries in a batch)."""
    for batch in range(len(batches)):
        first, count, first_query = batches[batch, 0], batches[batch, 1], batches[batch, 2]
        columns = _gather(series, members[first : first + count], room.block)
        for query in range(first_query, batches[batch, 3]):
            _warp(room, columns, queries.values[query, : queries.lengths[query]], band, 0)
            for lane in range(count):
                out[first + lane, query - first_query] = room.costs[series.lengths[members[first + lane]], lane]


@inlined
def step_back(costs: Array, stride: int, lane: int, row: int, column: int) -> tuple[int, int]:
    """The cell that a path came from. Ties go to the diagonal. No branch depends on the costs."""
    place = (row - 1) * stride + column - 1
    diagonal, up = costs[np.uint64(place), np.uint64(lane)], costs[np.uint64(place + 1), np.uint64(lane)]
    left = costs[np.uint64(place + stride), np.uint64(lane)]
    sideways, upward = (left < diagonal) & (left < up), (up < diagonal) & (up <= left)
    return row - 1 + sideways, column - 1 + upward


@compiled
def align(series: Series, members: Array, queries: Series, batches: Array, band: int, room: Room, sums: Array) -> None:
    """For each batch and each step of its query, add up the points that warp to it, and count them.

    `sums` has the shape (batches, query steps, channels + 1), with the count last. All lanes take one step
    back in turn, so that the processor works on many paths at once.
    """
    block, costs, _, cells = room
    channels = series.values.shape[2]
    for batch in range(len(batches)):
        first, count, query = batches[batch, 0], batches[batch, 1], batches[batch, 2]
        columns, rows = _gather(series, members[first : first + count], block), queries.lengths[query]
        _warp(room, columns, queries.values[query, :rows], band, columns + 1)
        store(costs, 0, repeat(costs, 0.0))
        for lane in range(count):
            cells[0, lane], cells[1, lane] = rows, series.lengths[members[first + lane]]
        totals, tracing = sums[batch], True
        while tracing:
            tracing = False
            for lane in range(count):
                row, column = cells[0, lane], cells[1, lane]
                if row > 0 and column > 0:
                    tracing, step = True, np.uint64(row - 1)
                    for channel in range(channels):
                        place = np.uint64((column - 1) * channels + channel)
                        totals[step, np.uint64(channel)] += block[place, np.uint64(lane)]
                    totals[step, np.uint64(channels)] += 1
                    cells[0, lane], cells[1, lane] = step_back(costs, columns + 1, lane, row, column)
