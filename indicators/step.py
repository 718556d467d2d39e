"""The one compiled step behind `label_bars` and the indicators: a bar in, a label and a forecast out."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, cast

import numba
import numpy as np

from ..base.arrays import Array
from ..base.compiler import compiled, subroutine
from ..clustering.lloyd import total
from ..clustering.step import SlidingState, lasting_arrays, new_state, slide
from ..data.fills import OPEN_WATCH, watch_open
from .features import DECAY, ratios, rescale
from .matrix import Transitions, count_bar, forecast_labels, new_transitions
from .rows import FIRST_FEATURE, first_fault
from .settings import CandleSettings

NO_TABLES = np.empty((0, 0, 0))
OUTPUTS = (
    "label",
    "expected_return",
    "volatility",
    "significance",
    "window_volatility",
    "recent_volatility",
    "inertia",
    "adopted",
)

_RUNNING = np.dtype(
    [
        ("scaled", np.bool_),
        ("prior_strength", np.float64),
        ("normal_range", np.float64),
        ("fill", np.float64),  # the last bar's fill price
        ("body", np.float64),  # its close over its open, by which it is known again
        ("recent_variance", np.float64),
    ],
    align=True,
)


class CandleState(NamedTuple):
    """All that the candle model knows, and its scratch room."""

    kmeans: SlidingState
    transitions: Transitions
    watch: Array  # one OPEN_WATCH record
    running: Array  # one record
    moves: Array  # (window,) squared returns from close to close
    first_days: Array  # (window,) the day numbers of the first window, which give the bar's length
    point: Array  # (features,)
    worth: Array  # (k, 3)
    table: Array  # (k, 3) the latest forecast after each label


def new_candle_state(settings: CandleSettings) -> CandleState:
    """The state before the first bar."""
    k, length, n_features = settings.n_clusters, settings.window, len(settings.columns) or 3
    return CandleState(
        kmeans=new_state(settings, n_features),
        transitions=new_transitions(k, length),
        watch=np.zeros(1, OPEN_WATCH),
        running=np.array([(settings.features == "scaled", settings.prior_strength, -1.0, 0.0, 0.0, 0.0)], _RUNNING),
        moves=np.zeros(length),
        first_days=np.zeros(length),
        point=np.zeros(n_features),
        worth=np.zeros((k, 3)),
        table=np.zeros((k, 3)),
    )


def lasting_candle_arrays(state: CandleState) -> dict[str, Array]:
    """The arrays that carry over from one bar to the next."""
    transitions = {f"transition_{name}": values for name, values in state.transitions._asdict().items()}
    own = {name: getattr(state, name) for name in ("watch", "running", "moves", "first_days")}
    return lasting_arrays(state.kmeans) | transitions | own


@subroutine
def _describe(bar: Array, running: Array, point: Array) -> bool:
    """Write the bar's features into `point`, and say whether all are there."""
    if len(bar) == FIRST_FEATURE:
        ratios(bar[1], bar[2], bar[3], bar[4], point)
        if running[0].scaled:
            running[0].normal_range = rescale(point, running[0].normal_range)
    for column in range(FIRST_FEATURE, len(bar)):
        point[column - FIRST_FEATURE] = bar[column]
    return not math.isnan(total(point))


@subroutine
def _measure(bar: Array, watches: Array, runnings: Array) -> tuple[float, float]:
    """Return the fill-to-fill return that this bar finishes, and its squared return from close to close."""
    watch, running = watches[0], runnings[0]
    fill = bar[4] if watch.at_close else bar[1]
    finished, move = (fill / running.fill - 1, (bar[4] / watch.close - 1) ** 2) if watch.day else (0.0, 0.0)
    running.fill, running.body = fill, bar[4] / bar[1]
    running.recent_variance = DECAY * running.recent_variance + (1 - DECAY) * move if running.recent_variance else move
    watch_open(watch, bar[0], bar[1], bar[4])
    return finished, move


@compiled
def _take_bars(state: CandleState, bars: Array, outputs: Array, tables: Array) -> int:
    kmeans, transitions, watch, running, moves, first_days, point, worth, table = state
    fault = first_fault(bars, watch[0].day, kmeans.progress[0].seen > 0)
    for bar in range(len(bars) if fault < 0 else 0):
        out = outputs[bar]
        for column in range(len(out)):
            out[column] = np.nan
        finished, move = _measure(bars[bar], watch, running)
        if not _describe(bars[bar], running, point):
            continue
        step = kmeans.progress[0].seen
        slot = step % len(moves)
        moves[slot] = move
        if step < len(moves):
            first_days[slot] = bars[bar, 0]
        label, inertia, adopted = slide(kmeans, point)
        count_bar(transitions, kmeans.holder.labels, slot, finished)
        if label < 0:
            continue
        forecast_labels(transitions, kmeans.holder.sizes, running[0].prior_strength, worth, table)
        out[0], out[1], out[2], out[3] = label, table[label, 0], table[label, 1], table[label, 2]
        out[4], out[5] = math.sqrt(total(moves) / len(moves)), math.sqrt(running[0].recent_variance)
        out[6], out[7] = inertia, adopted
        for other in range(len(table) if len(tables) else 0):
            for field in range(3):
                tables[bar, other, field] = table[other, field]
    return fault


def take_bars(state: CandleState, bars: Array, outputs: Array, tables: Array) -> int:
    """Take bars in order. Write `OUTPUTS` for each, NaN until warm, and its whole table if `tables` has room.

    Return -1, or change nothing and return the `first_fault`. `outputs` must be floats in C order.
    """
    take = _take_bars if len(tables) else _typed_take_bars()
    return take(state, np.ascontiguousarray(bars, float), outputs, tables)


@cache
def _typed_take_bars() -> Callable[..., int]:
    """The machine code itself. On each call numba would look up every array's type, which takes longer than a bar."""
    examples = new_candle_state(CandleSettings()), np.empty((0, 0)), np.empty((0, 0)), NO_TABLES
    return cast(Any, _take_bars).compile(tuple(map(numba.typeof, examples)))
