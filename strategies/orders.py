"""From target weights to order sizes. backtrader runs and the ledger both call these steps.

Orders are sized at the close, as a trader must. A holding is traded when its target changes, and is
otherwise left to drift. A change of side is two orders, so that closing never waits on opening.
"""

import math
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.compiler import inlined

SLACK = 0.1  # how far exposure may drift over its cap, or an order fall short, before it is put right
SILENT_DAYS = 14.0  # without a bar, and at least three of the feed's last intervals, before it counts as ended
_DUST = 1e-7  # of equity; a smaller adjustment is not worth an order

HOLDING = np.dtype(
    [
        ("weight", np.float64),  # as the strategy asked; NaN while it has no view
        ("target", np.float64),  # the share of equity that this comes to
        ("shares", np.float64),
        ("closing", np.float64),  # signed size of the waiting order that reduces the holding
        ("opening", np.float64),  # and of the one that adds to it
        ("close", np.float64),
        ("day", np.float64),  # of the last bar; 0 before the first
        ("interval", np.float64),  # days between the last two bars
        ("written_off", np.float64),  # shares settled while the feed was silent
        ("written_at", np.float64),  # and their price
        ("silent", np.bool_),
        ("due", np.bool_),  # still to be brought to its target
        ("waiting", np.bool_),  # has orders at the broker
        ("send", np.bool_),  # has orders from this close
    ],
    align=True,
)

DESK = np.dtype(
    [
        ("reserve", np.float64),  # the share of an order's value that is set aside for its costs
        ("cap", np.float64),
        ("whole_shares", np.bool_),
        ("equal_slices", np.bool_),  # each weight applies to an equal slice of the account
        ("stale", np.bool_),  # targets must be worked out again
        ("ruined", np.bool_),
    ],
    align=True,
)


def new_book(n_feeds: int, reserve: float, cap: float, whole_shares: bool, equal_slices: bool) -> tuple[Array, Array]:
    """An empty `HOLDING` for each feed, and the one `DESK` record that they share."""
    book = np.zeros(n_feeds, HOLDING)
    book["weight"] = np.nan
    return book, np.array([(reserve, cap, whole_shares, equal_slices, False, False)], DESK)


@inlined
def observe(holding: Any, desk: Any, now: float, day: float, close: float) -> float:
    """Note a feed's latest bar, and return any cash that the account is owed.

    A holding in a feed that has gone silent is settled at its last close. Nobody could trade there, so if
    the feed was only halted, the account takes the difference to the close at which it comes back.
    """
    if day > holding.day:
        holding.interval, holding.day = day - holding.day if holding.day else 0.0, day
    holding.close = close
    silent = now - day > SILENT_DAYS and now - day > 3 * holding.interval
    if silent == holding.silent:
        return 0.0
    holding.silent, desk.stale = silent, True
    owed, holding.written_off = holding.written_off * (close - holding.written_at), 0.0
    return owed


@inlined
def _has_view(holding: Any) -> bool:
    return not (holding.silent or math.isnan(holding.weight) or holding.day == 0)


@inlined
def _retarget(book: Array, desk: Any) -> None:
    """Turn weights into shares of equity within the cap, and mark the holdings whose share changed."""
    views, gross = 0, 0.0
    for index in range(len(book)):
        if _has_view(book[index]):
            views, gross = views + 1, gross + abs(book[index].weight)
    limit = desk.cap if desk.equal_slices else np.inf
    scale = 1 / max(views, 1) if desk.equal_slices else desk.cap / gross if gross > desk.cap * (1 + 1e-12) else 1.0
    for index in range(len(book)):
        holding, target = book[index], 0.0
        if _has_view(holding) and not desk.ruined:
            weight = holding.weight
            target = scale * (limit if weight > limit else -limit if weight < -limit else weight)
        holding.due |= target != holding.target
        holding.target = target
    desk.stale = False


def current_targets(weights: Array, last_days: Array, cap: float) -> tuple[Array, Array]:
    """The equal-slice targets that `weights` come to now, and which feeds have gone silent.

    `last_days` has a row for each feed, with the day numbers of its last two bars.
    """
    book, desk = (records.view(np.recarray) for records in new_book(len(weights), 0.0, cap, False, True))
    book["weight"], book["day"] = weights, last_days[:, 0]
    for holding, day in zip(book, last_days[:, 1]):
        observe(holding, desk[0], last_days.max(), day, 0.0)
    _retarget(book, desk[0])
    return np.array(book["target"]), np.array(book["silent"])


@inlined
def _round_down(shares: float, whole: bool) -> float:
    return float(np.trunc(shares * (1 + 1e-12))) if whole else shares


@inlined
def _draft(book: Array, desk: Any, equity: float, trim: bool) -> tuple[float, float]:
    """Size the orders that are due. Return the exposure that stays, and the value of the orders that add.

    With `trim`, holdings that have outgrown their target are due too.
    """
    kept = added = 0.0
    for index in range(len(book)):
        holding = book[index]
        shares, close = holding.shares, holding.close
        holding.send = False
        if holding.silent and shares != 0:
            holding.closing, holding.opening, holding.send = -shares, 0.0, True
            holding.written_off, holding.written_at = shares, close
        elif holding.waiting and not holding.silent:
            kept += max(abs(shares), abs(shares + holding.closing + holding.opening)) * close
        elif holding.due or (trim and abs(shares) * close > abs(holding.target) * equity):
            wanted = _round_down(holding.target * equity / close, desk.whole_shares) if holding.target else 0.0
            if wanted and abs(wanted - shares) * close < _DUST * equity:
                wanted = shares
            stays = min(max(wanted, min(shares, 0.0)), max(shares, 0.0))
            holding.closing, holding.opening, holding.send = stays - shares, wanted - stays, True
            kept += (abs(stays) + abs(holding.closing) * desk.reserve) * close
            added += abs(holding.opening) * close
        else:
            kept += abs(shares) * close
    return kept, added


@inlined
def plan_orders(book: Array, desk: Any, equity: float) -> bool:
    """Set `closing` and `opening`, and mark `send`, on each holding to be traded. Say if there is any."""
    if equity <= 0 and not desk.ruined:
        desk.ruined = desk.stale = True
    if desk.stale:
        _retarget(book, desk)
    allowed, room, added = desk.cap * equity, 0.0, 0.0
    for attempt in range(2):
        kept, added = _draft(book, desk, equity, attempt == 1)
        room = allowed - kept
        if room >= (added * (1 - SLACK) if added else -SLACK * allowed):
            break
    needed = added * (1 + desk.reserve)
    scale = 1.0 if needed <= room else room / needed * (1 - 1e-13) if room > _DUST * abs(equity) else 0.0
    any_sent = False
    for index in range(len(book)):
        holding = book[index]
        if holding.send:
            holding.due = (holding.opening != 0) & (room < added * (1 - SLACK))
            holding.opening = _round_down(holding.opening * scale, desk.whole_shares)
            holding.waiting = (holding.closing != 0) | (holding.opening != 0)
            any_sent = True
    return any_sent


@inlined
def affordable(size: float, price: float, cash: float, cost: float, whole: bool) -> float:
    """As much of a purchase as leaves no debt, after a gap has moved the price it was sized at."""
    if cash - size * price - size * cost * price >= 0:
        return size
    most = cash / (price * (1 + cost)) * (1 - 1e-13) if cash > 0 else 0.0
    return float(np.floor(most)) if whole else most


@inlined
def fell_short(filled: float, size: float) -> bool:
    """Whether so little of an order filled that its holding is due again."""
    return abs(filled) < (1 - SLACK) * abs(size)


@inlined
def interest(cash: float, short_value: float, days: float, cash_rate: float, borrow_rate: float) -> float:
    """What free cash earns over `days`, less the fee for borrowed shares."""
    return days / 365 * (cash_rate * (cash - short_value) - borrow_rate * short_value)
