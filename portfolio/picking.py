"""Which names to hold: each cluster's quota, and who fills it. One draw and a thousand run the same loop."""

from typing import Any

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.compiler import compiled, subroutine
from ..base.errors import KbarsError
from ..clustering.challenger import scramble
from .settings import NAMES, SampleSettings


def count_names(n_assets: int, settings: SampleSettings) -> int:
    """How many to hold of `n_assets`."""
    return min(settings.n_names or max(min(NAMES, n_assets // 2), 1), n_assets)


def quotas(sizes: Array, n_names: int, allocation: str) -> Array:
    """Share `n_names` among clusters of these `sizes`. None gets more than it has, and ties go to the larger."""
    if allocation == "proportional":  # by largest remainder
        counts, claims = np.divmod(sizes * n_names, sizes.sum())
    else:
        level = max(level for level in range(n_names + 1) if np.minimum(sizes, level).sum() <= n_names)
        counts, claims = np.minimum(sizes, level), (sizes > level).astype(int)
    counts[np.lexsort((-sizes, -claims))[: n_names - counts.sum()]] += 1
    return counts


def preference(table: pd.DataFrame, distances: Array, pick: Any) -> Array:
    """Each asset's rank under `pick`, the lowest first. Equal ranks are drawn by lot, and no score comes last."""
    if pick == "random":
        return np.zeros(len(table))
    if pick == "centroid":
        scores = -distances.round(9)  # the two members of a pair are equally near, whatever the rounding
    elif callable(pick):
        given: Any = pick(table.copy())
        scores = given.reindex(table.index) if isinstance(given, pd.Series) else given
    elif (name := str(pick).removeprefix("-")) in table.columns:
        scores = table[name] if name == pick else -table[name]
    else:
        raise KbarsError(f"pick must be random, centroid, a function or one of {', '.join(table)}, not {pick!r}.")
    try:
        ranks = pd.Series(np.asarray(scores, float).reshape(len(table))).rank(method="dense", ascending=False)
    except (TypeError, ValueError) as error:
        raise KbarsError("pick must give one number for each symbol, as a Series by symbol or an array.") from error
    if ranks.isna().all():
        raise KbarsError("pick gave no score for any symbol. Return a Series on the table's own index.")
    return ranks.fillna(len(table) + 1).to_numpy()


def pick_names(
    labels: Array,
    ranks: Array,
    held: Array,
    settings: SampleSettings,
    key: int,
    draws: Array,
    newcomers: Array | None = None,
) -> Array:
    """The rows that each draw holds, of shape (draws, names), ascending.

    Parameters
    ----------
    labels, ranks : ndarray of shape (assets,)
        Each asset's cluster, and what `preference` gave.
    held : ndarray of shape (draws, any)
        The rows that each draw already holds, or -1. They come first in their cluster.
    key, draws
        A draw's lots depend on `key` and on its own number in `draws`, and on nothing else.
    newcomers : ndarray, optional
        Rows that were not eligible when `held` was picked. Each gets a seat just if a fresh pick would give it
        one. Otherwise a draw that is never forced to trade would hold its first names for ever, and be a sample
        of the oldest assets, which are calmer than the rest.
    """
    sizes = np.bincount(labels)
    counts = quotas(sizes, count_names(len(labels), settings), settings.allocation)
    picks = np.empty((len(draws), counts.sum()), np.int64)
    _fill_quotas(
        np.array(labels, np.int64),
        np.array(ranks, float),
        np.r_[0, counts.cumsum()].astype(np.int64),
        np.array(held, np.int64, order="C"),
        np.array([] if newcomers is None else newcomers, np.int64),
        np.array(draws, np.int64),
        key,
        np.empty(len(labels)),
        np.empty(counts.sum()),
        picks,
    )
    return np.sort(picks, axis=1)


@compiled
def _fill_quotas(
    labels: Array,
    ranks: Array,
    ends: Array,
    held: Array,
    newcomers: Array,
    draws: Array,
    key: int,
    places: Array,
    seated: Array,
    picks: Array,
) -> None:
    """Queue each draw's assets by rank and then by lot. Move newcomers and holdings up or down, and seat them."""
    lead = len(labels) + 2  # more than any rank and lot
    for row in range(len(draws)):
        lots = scramble(key, draws[row])
        for asset in range(len(labels)):
            places[asset] = ranks[asset] + scramble(lots, asset) / 2.0**64
        if len(newcomers):
            _seat(labels, places, ends, seated, picks[row])
        for asset in newcomers:
            first, last = ends[labels[asset]], ends[labels[asset] + 1] - 1
            places[asset] += -2 * lead if last >= first and places[asset] <= seated[last] else lead
        for index in range(held.shape[1]):
            if held[row, index] >= 0:
                places[held[row, index]] -= lead
        _seat(labels, places, ends, seated, picks[row])


@subroutine
def _seat(labels: Array, places: Array, ends: Array, seated: Array, picks: Array) -> None:
    """A cluster's seats are `ends[cluster]` to `ends[cluster + 1]`, kept in order of their holders' places."""
    for seat in range(len(seated)):
        seated[seat] = np.inf
    for asset in range(len(labels)):
        first, seat = ends[labels[asset]], ends[labels[asset] + 1] - 1
        if seat >= first and places[asset] < seated[seat]:
            while seat > first and places[asset] < seated[seat - 1]:
                seated[seat], picks[seat] = seated[seat - 1], picks[seat - 1]
                seat -= 1
            seated[seat], picks[seat] = places[asset], asset
