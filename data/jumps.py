"""Tell splits and misprints from real moves, where the source does not say. All of this uses hindsight.

A split is an overnight gap by a whole ratio on an otherwise ordinary day. A crash draws many times the usual
money, and trades over a wide range. Whatever is not plainly a split or a misprint stays, and is named.
"""

from statistics import median
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from .adjust import carry_back, rescale
from .notes import Log
from .prices import OHLC
from .raw import RawBars, Trust
from .timing import DAY, is_intraday

_WHOLE = np.array([*range(2, 11), 12, 15, 16, 20, 25, 30, 32, 35, 40, 50, 60, 80, 100])
_SMALLEST = 1.22  # of the gaps that are looked at
_NEAR = 0.08  # how far from the ratio a gap may be
_USUAL = 20  # bars that set what is usual
_HEAVY = 4  # times the usual volume
_BUSY = 3  # times the usual turnover: more than a split draws
_WILD = 7  # times the usual range
_WIDEST = 0.3  # log range of any day that is called ordinary
_MISPRINT = 8  # times beyond both open and close
_MOST_NAMED = 10


class _Days(NamedTuple):
    """Daily bars, and the row at which each starts. Volume is NaN where there is none."""

    rows: Array
    dates: Array
    open: Array
    range: Array
    close: Array
    volume: Array


def repair_spikes(raw: RawBars, log: Log, stated: bool) -> None:
    """Undo a close that is out by a whole ratio for one bar, on ordinary volume. If `stated`, only name it."""
    columns, close = raw.columns, raw.columns["close"]
    moves = close[1:] / close[:-1]
    large = (moves > 1.8) | (moves < 1 / 1.8)
    rows = np.flatnonzero(large[:-1] & large[1:]) + 1
    if not len(rows) or "open" not in columns or "volume" not in columns:
        return
    mended = {name: columns[name].copy() for name in OHLC if name in columns}
    for row in rows.tolist():
        there, back = moves[row - 1], 1 / moves[row]
        ratio = _whole_ratio(there)
        alone = large[max(row - _USUAL, 0) : row + _USUAL].sum() == 2
        quiet = _times_usual(columns["volume"], row) < _HEAVY / 2
        if ratio and ratio == _whole_ratio(back) and alone and quiet and not _few_ticks(close[row - 1 : row + 1]):
            what = f"the close was {close[row]:.6g}, out by a whole ratio for one bar on ordinary volume"
            if stated:
                log.on(raw.dates[row], f"{what}. It was kept, but may be a misprint.", True)
                continue
            for values in mended.values():
                if abs(np.log(values[row] / close[row])) < abs(np.log(values[row] / close[row - 1])):
                    values[row] /= ratio
            log.on(raw.dates[row], f"{what}. It was set to {mended['close'][row]:.6g}.")
    columns.update(mended)


def review_wicks(raw: RawBars, log: Log) -> None:
    """Cut back a high or low that is out by a decimal place or more, and name one at twice or half its bar's body."""
    columns = raw.columns
    if not set(OHLC) <= set(columns) or not (columns["high"] > 2 * columns["low"]).any():
        return
    ends = columns["open"], columns["close"]
    for name, body in (("high", np.maximum(*ends)), ("low", np.minimum(*ends))):
        reach = np.maximum(columns[name] / body, body / columns[name])
        cut = (reach > _MISPRINT) & (raw.trust < Trust.YAHOO)
        columns[name] = np.where(cut, body, columns[name])
        log.count(raw.dates[cut], f"{name}s out by over {_MISPRINT} times, cut back to the open or close", True)
        log.count(raw.dates[(reach > 2) & ~cut], f"{name}s kept that are out by over 2 times, maybe misprints", True)


def review_jumps(raw: RawBars, log: Log, stated: bool) -> None:
    """Undo plain splits, and name other large gaps. If the source `stated` its splits, only name the plain ones."""
    close = raw.columns["close"]
    slow = len(close) > 2 and median((np.diff(raw.dates[:_USUAL]) / DAY).tolist()) > 4
    overnight = "open" in raw.columns and not slow  # a split falls inside a weekly bar
    gaps = (raw.columns["open"] if overnight else close)[1:] / close[:-1]
    if not len(gaps) or 1 / _SMALLEST <= gaps.min() <= gaps.max() <= _SMALLEST:
        return
    days, splits, doubted = _days(raw), np.ones(len(raw)), []
    gaps = gaps[days.rows[1:] - 1]
    for day in (np.flatnonzero((gaps > _SMALLEST) | (gaps < 1 / _SMALLEST)) + 1).tolist():
        gap, date, ratio = gaps[day - 1], days.dates[day], _whole_ratio(gaps[day - 1])
        if stated and not ratio:
            continue
        money = _times_usual(days.volume, day, days.close) if overnight else np.nan
        # Sources often give a reverse split's own day in old shares, which swells its turnover by the ratio.
        busy = _BUSY * max(ratio, 1) * (_BUSY if ratio >= 5 else 1)
        plain = bool(ratio) and money < busy and _otherwise_ordinary(days, day, ratio)
        if plain and not stated:
            splits[days.rows[day]] = 1 / ratio
            guess = "That is a guess: a spin-off, another ratio or a real move can look the same."
            log.on(date, f"a gap of {gap - 1:+.0%} was undone as a {_name(ratio)} split. {guess}", True)
        elif log.span.holds(date) and (plain or (not stated and _is_doubtful(gap, money, overnight))):
            doubted.append((date, gap, money))
    _name_jumps(doubted, log)
    if (splits != 1).any():
        factor = 1 / carry_back(splits)
        rescale(raw, factor, splits)
        log.count(raw.dates[factor != 1], "bars scaled for the guessed splits after them")


def _name_jumps(jumps: list[tuple[np.datetime64, float, float]], log: Log) -> None:
    """Doubt jumps that were kept, each given as its date, its gap, and its turnover over the usual."""
    for date, gap, money in jumps[:_MOST_NAMED]:
        like = _whole_ratio(gap) or next((r for r in (2 / 3, 3 / 2, 3 / 4, 4 / 5) if abs(gap / r - 1) < 0.04), 0)
        volume = "" if np.isnan(money) else f" on {money:.1f} times the usual turnover"
        kind = f"{_name(like)} split" if like else "split, a spin-off or a misprint"
        log.on(date, f"the price jumped {gap - 1:+.0%}{volume}. It was kept, but may be a {kind}.", True)
    log.count(np.array([date for date, _, _ in jumps[_MOST_NAMED:]]), "more such jumps", True)


def _is_doubtful(gap: float, money: float, overnight: bool) -> bool:
    """Whether a gap is huge, or is near a small split's ratio without the turnover of real news."""
    size = max(gap, 1 / gap)
    if size > 1.7:
        return True
    if not overnight:
        return abs(gap * 1.5 - 1) < 0.04
    if size > 1.4:
        return not money >= _HEAVY
    return money < _HEAVY / 2 and any(abs(gap * ratio - 1) < 0.015 for ratio in (5 / 4, 4 / 3))


def _otherwise_ordinary(days: _Days, day: int, ratio: float) -> bool:
    """Whether all else about a gap says split: a calm day that follows the last, and a price and trade that last."""
    after = slice(day, day + _USUAL)
    before = slice(max(day - _USUAL, 0), day)
    money = [np.median(np.nan_to_num(days.volume[span] * days.close[span])) for span in (before, after)]
    held = np.abs(np.log(days.close[day : day + 2] / days.close[day - 1] / ratio)).max()
    shift = np.log(np.median(days.close[after]) / np.median(days.close[before])) / np.log(ratio)
    return bool(
        day >= 3
        and days.dates[day] - days.dates[day - 1] <= 10 * DAY
        and days.range[day] < _WIDEST
        and not _times_usual(days.range, day) > _WILD
        and held < _WIDEST
        and shift > 0.25
        and money[1] > money[0] / 5
        and _shares_follow(days.volume, day, ratio)
        and not _few_ticks(days.close[day - 1 : day + 1])
    )


def _shares_follow(volume: Array, day: int, ratio: float) -> bool:
    """Whether the shares traded move against the price, for a month or a quarter. After a real move they need not.

    Trade is brisk before a split, so the volume of true ones often shifts by far less than their ratio.
    """
    size, spans = max(ratio, 1 / ratio), (_USUAL, 3 * _USUAL)
    shifts = np.array([np.median(volume[day : day + n]) / np.median(volume[max(day - n, 0) : day]) for n in spans])
    return bool(((shifts if ratio < 1 else 1 / shifts) > max(size**0.1, size / 3)).any())


def _days(raw: RawBars) -> _Days:
    columns, rows = raw.columns, np.arange(len(raw))
    close = columns["close"]
    open_, volume = columns.get("open", close), columns.get("volume", np.full(len(close), np.nan))
    high, low = columns.get("high", np.maximum(open_, close)), columns.get("low", np.minimum(open_, close))
    if is_intraday(raw.dates):
        dates = raw.dates.astype("datetime64[D]")
        rows = np.flatnonzero(np.append(True, dates[1:] != dates[:-1]))
        high, low = np.maximum.reduceat(high, rows), np.minimum.reduceat(low, rows)
        open_, close, volume = open_[rows], close[np.append(rows[1:], 0) - 1], np.add.reduceat(volume, rows)
    return _Days(rows, raw.dates[rows], open_, np.log(high / low), close, volume)


def _times_usual(values: Array, row: int, prices: Array | None = None) -> float:
    """A bar's value, times its price if given, over the median of the bars before. NaN if either is unknown."""
    span = slice(max(row - _USUAL, 0), row + 1)
    recent = np.fmax(values[span] if prices is None else values[span] * prices[span], 0)
    usual = median(recent[:-1].tolist())
    return float(recent[-1] / usual) if usual > 0 and recent[-1] > 0 else np.nan


def _whole_ratio(move: float) -> float:
    """The whole number, or one over it, that a move is near; or 0."""
    errors = np.abs(max(move, 1 / move) / _WHOLE - 1)
    whole = float(_WHOLE[errors.argmin()])
    return 0.0 if not errors.min() < _NEAR else whole if move > 1 else 1 / whole


def _few_ticks(prices: Array) -> bool:
    """Whether prices are so coarse that one tick is a whole ratio, as from 0.02 to 0.01."""
    return all(price < 0.1 and float(f"{price:.0e}") == price for price in prices)


def _name(ratio: float) -> str:
    """New shares for old, from the ratio of new price to old."""
    old = next(shares for shares in range(1, 101) if abs(shares / ratio - round(shares / ratio)) < 1e-6)
    return f"{round(old / ratio)}:{old}"
