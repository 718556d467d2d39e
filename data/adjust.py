"""Adjust prices once, from what the source states: an adjusted close, or splits and dividends.

Either becomes a step at each bar: the factor by which all earlier prices are multiplied.
"""

import numpy as np
import pandas as pd

from ..base.arrays import Array
from .notes import Log
from .prices import OHLC
from .raw import RawBars, Trust
from .timing import DAY

_LARGE = np.log(1.2)  # a step that traded prices cannot fail to show
_RICHEST = 0.12  # yearly yield, of dividends that come with every bar


def adjust(raw: RawBars, log: Log, already: bool) -> bool:
    """Apply and remove the adjustment columns, and say whether they account for splits.

    With `already`, splits and dividends are taken to be in the prices; an adjusted close is still followed.
    """
    columns = raw.columns
    target, volume, dividends = (columns.pop(name, None) for name in ("adj_close", "adj_volume", "dividend"))
    listed_only = "past_split" in columns
    splits = columns.pop("split", columns.pop("past_split", None))
    if volume is not None:
        columns["volume"] = volume
    if target is not None and (known := (target > 0) & (target < np.inf)).any():
        factor = target / columns["close"]
        if not known.all():
            factor = pd.Series(np.where(known, factor, np.nan)).ffill().bfill().to_numpy()
            log.count(raw.dates[~known], "bars with no adjusted close, scaled like the bar before", True)
        shares = None if splits is None or volume is not None else _stated_splits(raw, splits)[0]
        if raw.trust < Trust.FULL:
            factor = _without_false_steps(raw, factor, log)
        rescale(raw, factor, shares)
        log.count(raw.dates[np.abs(factor - 1) > 1e-9], "bars scaled to the adjusted close")
        return True
    if not already and (splits is not None or dividends is not None):
        _apply_events(raw, splits, dividends, listed_only, volume is None, log)
    return splits is not None


def keep_events(raw: RawBars, priced: Array) -> RawBars:
    """The `priced` rows, with each split or dividend that has a row of its own moved to that day's bar, or the next."""
    kept = raw[priced]
    for name in {"split", "past_split", "dividend"} & set(raw.columns):
        values, none = raw.columns[name], 0 if name == "dividend" else 1
        order = np.argsort(kept.dates, kind="stable")
        rows = np.flatnonzero(~priced & (values > 0) & (values != none) & (raw.dates <= kept.dates.max()))
        kept.columns[name][order[np.searchsorted(kept.dates[order], raw.dates[rows])]] = values[rows]
    return kept


def rescale(raw: RawBars, factor: Array, splits: Array | None) -> None:
    """Multiply the prices by `factor`, and restate the volume before each of `splits` in today's shares."""
    for name in OHLC:
        if name in raw.columns:
            raw.columns[name] = raw.columns[name] * factor
    if splits is not None and "volume" in raw.columns and (splits != 1).any():
        raw.columns["volume"] = raw.columns["volume"] * carry_back(splits)


def carry_back(steps: Array) -> Array:
    """For each bar, the product of the steps on all later bars."""
    return np.append(np.cumprod(steps[:0:-1])[::-1], 1.0)


def _gaps(raw: RawBars, rows: Array) -> Array:
    """The log move from the close before each of `rows` to its first price."""
    close = raw.columns["close"]
    return np.log(raw.columns.get("open", close)[rows] / close[rows - 1])


def _stated_splits(raw: RawBars, stated: Array) -> tuple[Array, Array, Array]:
    """New shares per old at each bar, the rows of splits that the prices show, and of those that they do not.

    Sources write a two-for-one as 2 or as 0.5, as a running product or a bar out, and list splits beside prices that
    already allow for them.
    """
    splits = np.ones(len(raw))
    rows = np.flatnonzero((stated[1:] > 0) & (stated[1:] < np.inf) & (stated[1:] != 1)) + 1
    if not len(rows):
        return splits, rows, rows
    sizes = np.log(stated[rows])
    if (stated[rows] == stated[rows - 1]).sum() > max(len(rows) / 2, 1):  # a running product
        steps = np.diff(np.log(pd.Series(np.where(stated > 0, stated, np.nan)).ffill().to_numpy()))
        rows = np.flatnonzero(np.isfinite(steps) & (steps != 0)) + 1
        sizes = steps[rows - 1] * (1 if stated[0] == 1 else -1)
    large = np.abs(sizes) > _LARGE
    for at in np.flatnonzero(large & (np.abs(_gaps(raw, rows)) < np.abs(sizes) / 4)):  # perhaps a bar out
        beside = np.setdiff1d(np.clip(rows[at] + [-1, 1], 1, len(raw) - 1), rows)
        fits = np.abs(np.abs(_gaps(raw, beside) / sizes[at]) - 1) < 0.25
        rows[at] = beside[fits][0] if fits.sum() == 1 else rows[at]
    gaps = _gaps(raw, rows)
    if (sizes * gaps)[large].sum() > 0.5 * (sizes[large] ** 2).sum():  # written as old shares per new
        sizes = -sizes
    shown = np.abs(gaps + sizes) < np.abs(gaps)
    if large.any():  # a small split is lost in the day's move, so it goes the way of the large ones
        shown[~large] = shown[large].any()
    elif len(rows):
        shown[:] = ((gaps + sizes) ** 2).sum() < (gaps**2).sum() + 0.1**2
    splits[rows[shown]] = np.exp(sizes[shown])
    return splits, rows[shown], rows[~shown]


def _apply_events(
    raw: RawBars, stated: Array | None, dividends: Array | None, listed_only: bool, with_volume: bool, log: Log
) -> None:
    """Apply splits and dividends. If `listed_only`, that takes a large split to show that nobody has yet."""
    dates, close = raw.dates, raw.columns["close"]
    splits, shown, hidden = _stated_splits(raw, np.ones(len(raw)) if stated is None else stated)
    paid = np.zeros(0, int) if dividends is None else np.flatnonzero(dividends[1:] > 0) + 1
    if listed_only and not (np.abs(np.log(splits)) > _LARGE).any():
        if len(paid) or len(shown) or len(hidden):
            log.add("its splits and dividends are listed as yfinance lists them, so the prices were taken as adjusted.")
        return
    log.count(dates[hidden], "listed splits not applied, since the prices show no such jump")
    traded = np.isclose(close[paid - 1], close[paid - 1].round(4), 1e-9, 0).sum() > len(paid) / 2  # on a grid of ticks
    split_already = bool(len(hidden) and not len(shown))
    if split_already and not traded:
        what = "dividends not applied, since the prices are adjusted for splits and may be for these"
        log.count(dates[paid], what, True)
        return
    steps = 1 / splits
    if dividends is not None and not _is_yearly_rate(raw, dividends, paid, log):
        left = 1 - dividends[paid] * splits[paid] / close[paid - 1]
        # A dividend in cents or pence, beside prices in dollars or pounds, shows no fall to match.
        false = (left <= 0) | ((left < 0.8) & (np.exp(_gaps(raw, paid)) * splits[paid] > (1 + left) / 2))
        steps[paid[~false]] *= left[~false]
        log.count(dates[paid[false]], "dividends not applied, since they are far more than the price fell", True)
        log.count(dates[paid[~false]], "dividends applied to earlier prices", split_already)
    log.count(dates[shown], "splits applied to earlier prices")
    rescale(raw, carry_back(steps), splits if with_volume else None)


def _is_yearly_rate(raw: RawBars, dividends: Array, paid: Array, log: Log) -> bool:
    """Whether dividends come with most bars, and add up to more than any fund pays."""
    if len(paid) <= max(len(raw) / 2, 5):
        return False
    years = (raw.dates[-1] - raw.dates[0]) / DAY / 365
    if (dividends[paid] / raw.columns["close"][paid]).sum() > _RICHEST * years:
        log.count(raw.dates[paid], "dividends not applied, since one on most bars looks like a yearly rate", True)
        return True
    log.add("most bars have a dividend. If that is a yearly rate, remove the column.", True)
    return False


def _without_false_steps(raw: RawBars, factor: Array, log: Log) -> Array:
    """Mend an adjusted close that jumps where the traded price does not: the step is a bar out, or never happened."""
    ratios = factor[1:] / factor[:-1]
    rows = np.flatnonzero((ratios > np.exp(_LARGE)) | (ratios < np.exp(-_LARGE))) + 1
    for row, gap in zip(rows, _gaps(raw, rows)):
        size = np.log(ratios[row - 1])
        if abs(gap + size) < max(_LARGE, abs(gap)) or raw.trust >= Trust.YAHOO:
            continue
        jump = (
            f"the adjusted close moves {np.expm1(gap + size):+.0%} overnight and the traded price {np.expm1(gap):+.0%}"
        )
        if abs(gap) > abs(size) / 4:
            log.on(raw.dates[row], f"{jump}. The adjusted close was followed; check it.", True)
            continue
        beside = np.array([other for other in (row - 1, row + 1) if 0 < other < len(raw) and other not in rows], int)
        meant = beside[np.abs(_gaps(raw, beside) + size) < abs(size) / 4]
        factor = factor.copy()
        factor[:row] *= np.exp(size)
        if len(meant):
            factor[: meant[0]] /= np.exp(size)
        log.on(raw.dates[row], f"{jump}. That adjustment was {'moved a bar' if len(meant) else 'left out'}.", True)
    return factor
