"""The past windows that are nearest to a given one, and what followed them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..data.prices import Prices
from ..data.span import parse_span
from ..data.timing import format_date
from ..indicators.pattern_settings import PatternStudySettings
from ..indicators.windows import cut_windows
from .histories import Ends, SymbolBars, join_nearest, label_histories, list_windows, require_bar_length


@dataclass(frozen=True, eq=False)
class Likeness:
    """The windows most like that of `symbol` which ends on `date`, out of so many `searched`.

    Attributes
    ----------
    matches : DataFrame
        Nearest first, by symbol, which may repeat: the last `date`, the `distance`, and `return_N` for each horizon.
    after : DataFrame
        By horizon: the matches' mean and median return and hit rate, the `unconditional` mean of all windows
        searched, and the window's `own_return`, if the bars reach that far.
    window, windows : ndarray
        The standardised window, and those of the matches.
    paths : ndarray of shape (matches, longest horizon + 1)
        Each match's return from its next fill on.
    """

    symbol: str
    date: pd.Timestamp
    searched: int
    matches: pd.DataFrame
    after: pd.DataFrame
    window: Array
    windows: Array
    paths: Array


def find_alike(
    prices: Prices, histories: Mapping[str, SymbolBars], like: str, count: int, settings: PatternStudySettings
) -> Likeness:
    """Search all symbols' earlier windows. No two matches of one overlap: a near window's neighbours are near too."""
    symbol, end = _locate(prices, histories, like, settings.length)
    own, longest = histories[symbol], settings.horizons[-1]
    require_bar_length(histories, own.bar_days, symbol)
    window, ends = cut_windows(own.candles, np.array([end]), settings), _earlier_windows(histories, own, end, settings)
    if not ends:
        raise KbarsError(f"There is no earlier window to compare with {like}. Give a later date or more history.")
    distances = join_nearest(label_histories(histories, ends, window.astype(float), settings).values()).distances
    nearest = _nearest_apart(ends, distances, count, settings.length)

    fills = np.array([histories[name].fills[row + 1 : row + longest + 2] for name, row, _ in nearest])
    paths, horizons = fills / fills[:, :1] - 1, list(settings.horizons)
    matches = pd.DataFrame(
        [(name, histories[name].dates[row], distance) for name, row, distance in nearest],
        columns=["symbol", "date", "distance"],
    ).assign(**{f"return_{horizon}": paths[:, horizon] for horizon in horizons})
    after = {
        "matches": len(nearest),
        "mean_return": paths[:, horizons].mean(axis=0),
        "median_return": np.median(paths[:, horizons], axis=0),
        "hit_rate": (paths[:, horizons] > 0).mean(axis=0),
        "unconditional": [
            np.concatenate([histories[name].returns(rows, horizon) for name, rows in ends.items()]).mean()
            for horizon in horizons
        ],
        "own_return": [own.returns(np.array([end]), horizon)[0] for horizon in horizons],
    }
    return Likeness(
        symbol,
        own.dates[end],
        sum(map(len, ends.values())),
        matches.set_index("symbol"),
        pd.DataFrame(after, pd.Index(horizons, name="horizon")),
        window[0],
        np.concatenate([cut_windows(histories[name].candles, np.array([row]), settings) for name, row, _ in nearest]),
        paths,
    )


def _locate(prices: Prices, histories: Mapping[str, SymbolBars], like: str, length: int) -> tuple[str, int]:
    """The symbol that `like` names, and the row of its last bar up to the date. Either may hold colons."""
    named = [name for name in histories if f"{like}:".upper().startswith(f"{name}:".upper())]
    if not named:
        close = get_close_matches(like.split(":")[0].upper(), histories, 1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise KbarsError(
            f"like must be SYMBOL:DATE, for a symbol with {length} bars in the sources, not {like!r}.{hint}"
        )
    symbol = max(named, key=lambda name: (len(name), like.startswith(name)))
    date, history = like[len(symbol) + 1 :] or None, histories[symbol]
    rows = 0
    with suppress(KbarsError):  # not a date
        rows = len(parse_span(None, date).cut(prices[symbol]))
    if not rows:
        first = format_date(history.dates[length - 1])
        raise KbarsError(f"like needs a date from {first} on, as in {symbol}:{first}, not {date!r}.")
    if rows < length or not len(history.ends(length, rows - length, rows)):
        raise KbarsError(f"{symbol} has no {length} bars in a row that end on {format_date(history.dates[rows - 1])}.")
    return symbol, rows - 1


def _earlier_windows(
    histories: Mapping[str, SymbolBars], own: SymbolBars, end: int, settings: PatternStudySettings
) -> Ends:
    """Those that ended before the one at row `end` of `own` began, and whose outcomes were known when it ended."""
    ends, longest = {}, settings.horizons[-1]
    for symbol, history in histories.items():
        before = int(history.days.searchsorted(own.days[end - settings.length + 1]))
        rows = history.ends(settings.length, 0, min(before, history.rows_to(own.dates[end]) - longest - 1))
        if len(rows := rows[~np.isnan(history.returns(rows, longest))]):
            ends[symbol] = rows
    return ends


def _nearest_apart(ends: Ends, distances: Array, count: int, length: int) -> list[tuple[str, int, float]]:
    """The symbol, last row and distance of the nearest windows that do not overlap."""
    symbols, (owners, rows) = list(ends), list_windows(ends)
    enough = min(2 * length * count, len(rows))  # each choice rules out fewer than 2 * length others
    pool = np.sort(distances.argpartition(enough - 1)[:enough])
    pool, chosen = pool[distances[pool].argsort(kind="stable")], []
    while len(pool) and len(chosen) < count:
        best = pool[0]
        chosen.append((symbols[owners[best]], int(rows[best]), float(distances[best])))
        pool = pool[(owners[pool] != owners[best]) | (np.abs(rows[pool] - rows[best]) >= length)]
    return chosen
