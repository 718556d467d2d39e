"""Tell open, high, low and close apart by their values, where no heading says which is which."""

import numpy as np

from ..base.arrays import Array


def name_by_values(dates: Array, columns: list[Array], headed: bool) -> list[str]:
    """Names for the first four to six columns, or none if the first four do not behave as a bar's prices.

    If they are `headed`, they may be four stocks that keep their order, so bars must both rise and fall too.
    """
    if len(columns) < 4:
        return []
    rows = np.argsort(dates, kind="stable")
    rows = rows[~np.isnat(dates[rows])]
    rows = rows[np.all([column[rows] > 0 for column in columns[:4]], axis=0)]
    prices = np.array([column[rows] for column in columns[:4]])
    if not len(rows) or np.median(prices.max(axis=0) / prices.min(axis=0)) > 1.5:
        return []
    tops, bottoms = (prices == prices.max(axis=0)).mean(axis=1), (prices == prices.min(axis=0)).mean(axis=1)
    high = max((1, 2, 0, 3), key=lambda at: tops[at])  # ties go to the usual order
    low = max((at for at in (2, 3, 1, 0) if at != high), key=lambda at: bottoms[at])
    if min(tops[high], bottoms[low]) < 0.8:
        return []
    first, second = (at for at in range(4) if at not in (high, low))
    if headed and min((prices[first] > prices[second]).mean(), (prices[first] < prices[second]).mean()) < 0.15:
        return []
    # An open lies nearer the close before it than a close does to the open before it.
    gaps = [np.abs(prices[a, 1:] - prices[b, :-1]).sum() for a, b in ((first, second), (second, first))]
    if len(rows) > 10 and gaps[1] < gaps[0] * (0.5 if (high, low) == (1, 2) else 1):
        first, second = second, first
    names = [{high: "high", low: "low", first: "open", second: "close"}[at] for at in range(4)]
    if len(columns) > 4 and len(rows) > 2 and (columns[4][rows] > 0).all():
        drift, moves = np.median(np.abs(np.diff(np.log([columns[4][rows] / prices[second], prices[second]]))), axis=1)
        names += ["adj_close"] * bool(drift < moves / 4)
    return [*names, "volume"][: len(columns)]
