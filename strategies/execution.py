"""The one place where a kbars strategy meets a backtrader broker."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import backtrader as bt
import numpy as np

from ..base.arrays import Array
from ..base.compiler import compiled
from ..base.errors import KbarsError
from ..data.faults import bad_value
from ..data.fills import OPEN_WATCH, watch_open
from ..data.timing import dates_of, format_date
from .orders import fell_short, new_book, observe, plan_orders

_FIRST_HEADROOM = 0.01  # of cash, left unspent when a refused order is sent again; doubled on each refusal
_MOST_HEADROOM = 0.5


@dataclass
class OrderCounts:
    """What became of a strategy's orders.

    Attributes
    ----------
    filled : int
        In whole or in part.
    refused : int
        By the broker. Each was resized and sent again at the next close.
    cut : int
        To the cash that an opening gap left.
    unfilled : int
        Cancelled because the feed ended, or still waiting when the run did.
    written_off : int
        Holdings settled at their last close because the feed ended or was halted.
    """

    filled: int = 0
    refused: int = 0
    cut: int = 0
    unfilled: int = 0
    written_off: int = 0


class Fill(NamedTuple):
    """One filled order. `kind` is "open", "close" or "write-off"; `feed` counts the strategy's feeds."""

    day: float
    feed: int
    shares: float
    price: float
    commission: float
    kind: str


class Execution:
    """Keeps a strategy's account at its target weights.

    At each step the strategy calls `set_weight` or `set_weights` if its mind has changed, then `trade`.
    `orders.py` says how orders are sized, and `Targets` what `equal_slices` means.
    """

    def __init__(self, strategy: Any, max_exposure: float, whole_shares: bool, equal_slices: bool) -> None:
        self.counts, self.fills = OrderCounts(), list[Fill]()
        self._strategy, self._broker, self._feeds = strategy, strategy.broker, strategy.datas
        self._simulated = isinstance(self._broker, bt.brokers.BackBroker)
        self._book, self._desk = new_book(len(self._feeds), 0.0, max_exposure, whole_shares, equal_slices)
        self._watches = np.zeros(len(self._feeds), OPEN_WATCH)
        self._bars = np.zeros((len(self._feeds), 3))  # day, open and close of each feed's latest bar
        self._multipliers = [self._broker.getcommissioninfo(feed).p.mult for feed in self._feeds]
        self._lines = [(feed.lines.datetime, feed.lines.open, feed.lines.close) for feed in self._feeds]
        self._places = {id(feed): index for index, feed in enumerate(self._feeds)}
        self._days = [0.0] * len(self._feeds)
        self._live: dict[int, list[Any]] = {}
        self._cost = self._headroom = 0.0
        self._least_memory = len(self._feeds) > 1 and strategy.cerebro.p.exactbars > 0

    @property
    def weights(self) -> Array:
        """For each feed, the weight that the strategy last asked for; NaN while it has no view."""
        return self._book["weight"].copy()

    @property
    def targets(self) -> Array:
        """For each feed, the share of equity that its weight comes to."""
        return self._book["target"].copy()

    @property
    def ruined(self) -> bool:
        """Whether equity has fallen to nothing, after which all is closed and no order is sent."""
        return bool(self._desk["ruined"][0])

    def set_weight(self, feed: int, weight: float) -> None:
        """Ask for a new weight in one feed."""
        self._book["weight"][feed], self._desk["stale"] = weight, True

    def set_weights(self, weights: Array) -> None:
        """Ask for new weights in all feeds. Without `equal_slices`, this rebalances even if they are the same."""
        self._book["weight"], self._desk["stale"] = weights, True
        self._book["due"] |= ~self._desk["equal_slices"]

    def trade(self) -> None:
        """Hear what became of earlier orders, and send those that this close calls for."""
        now = self._strategy.lines.datetime[0]
        self._read_bars()
        if self._least_memory and len({days.lencount for days, _, _ in self._lines}) > 1:
            raise KbarsError("With exactbars=1 backtrader loses bars of feeds whose dates differ. Use exactbars=-1.")
        if self._live:
            self._settle(now)
        # A real broker deals with ended feeds itself, so for one no time passes and none goes silent.
        sending, owed = _review(
            self._book, self._desk, self._watches, self._bars, now * self._simulated, self._broker.getvalue()
        )
        if owed:
            self._broker.add_cash(owed)
            self._broker._get_value()  # or the cash would arrive a step late
        if sending:
            self._send()

    def hear(self, order: Any) -> None:
        """Count the fills of any order of this strategy. The broker's positions may be shared with others."""
        for fill in order.executed.iterpending():
            self._book["shares"][self._places[id(order.data)]] += fill.size

    def stop(self) -> None:
        """Cancel what is still waiting, in a simulation: it can never fill."""
        for feed in list(self._live) if self._simulated else ():
            self._cancel(feed)

    def _read_bars(self) -> None:
        for index, (days, opens, closes) in enumerate(self._lines):
            if days.lencount and (day := days.array[days._idx]) != self._days[index]:
                feed = self._feeds[index]
                open_, close = (
                    feed.tick_open if feed.replaying else opens.array[opens._idx],
                    closes.array[closes._idx],
                )
                if open_ <= 0 or not 0 < close < math.inf or (open_ != open_ and math.isnan(self._broker.getvalue())):
                    name, value = ("open", open_) if 0 < close < math.inf else ("close", close)
                    raise bad_value(feed._name or "DATA", dates_of(np.array([day]))[0], name, value)
                unit = self._multipliers[index]
                self._bars[index] = day, open_ * unit, close * unit
                if not self._days[index]:
                    self._enter(index, close)
                self._days[index] = day

    def _enter(self, index: int, close: float) -> None:
        """On a feed's first bar, learn what the account holds of it and what the broker charges."""
        feed = self._feeds[index]
        if not self._simulated:
            self._book["shares"][index] = self._broker.getposition(feed).size
        value = self._broker.getvalue()
        if value > 0:
            commission = self._broker.getcommissioninfo(feed).getcommission(value / self._bars[index, 2], close)
            self._cost = max(self._cost, commission / value + getattr(self._broker.p, "slip_perc", 0.0))
            self._desk["reserve"] = self._cost + self._headroom

    def _settle(self, now: float) -> None:
        refused, opened = self.counts.refused, False
        for index, orders in list(self._live.items()):
            holding, waiting = self._book[index], []
            for order in orders:
                if order.alive():
                    order.pannotated = None  # or an order for the next close would fill at the last one
                    waiting.append(order)
                    continue
                self._record(index, order, now)
                opening = order.info["turn"][0]
                opened |= opening
                holding["opening" if opening else "closing"] = 0.0
                holding["due"] |= fell_short(order.executed.size, order.created.size)
            holding["waiting"] = bool(waiting)
            self._live[index] = waiting
            if not waiting:
                del self._live[index]
        if self.counts.refused > refused:
            self._headroom = min(max(2 * self._headroom, _FIRST_HEADROOM), _MOST_HEADROOM)
        elif opened:
            self._headroom = 0.0
        self._desk["reserve"] = self._cost + self._headroom

    def _record(self, index: int, order: Any, now: float) -> None:
        done = order.executed
        if order.status in (order.Margin, order.Rejected):
            self.counts.refused += 1
        elif abs(done.size) < abs(order.created.size) * (1 - 1e-9):
            self.counts.cut += 1
        if not done.size:
            return
        market = "close" if getattr(order.data, "close_only", False) else "open"
        kind = {order.Market: market, order.Close: "close", order.Historical: "write-off"}[order.exectype]
        if self._simulated and kind != "write-off" and done.dt <= order.created.dt:
            raise KbarsError(
                f"{order.data._name or 'DATA'} {format_date(order.data.datetime.datetime())}: the broker filled an "
                "order on the bar that it was decided on. Turn cheat_on_open off."
            )
        self.counts.filled += 1
        self.counts.written_off += kind == "write-off"
        self.fills.append(Fill(now, index, done.size, done.price, done.comm, kind))

    def _cancel(self, index: int) -> None:
        for order in self._live.pop(index, ()):
            self._broker.cancel(order)
            self.counts.unfilled += 1

    def _send(self) -> None:
        orders = []
        for index in self._book["send"].nonzero()[0].tolist():
            self._cancel(index)
            sizes = float(self._book["closing"][index]), float(self._book["opening"][index])
            orders += [(size > 0, bool(opening), index, size) for opening, size in enumerate(sizes) if size]
        for buying, opening, index, size in sorted(orders):  # sales first, to pay for the purchases
            terms: dict[str, Any] = {
                "exectype": bt.Order.Close if self._watches["at_close"][index] else bt.Order.Market
            }
            if self._book["silent"][index]:
                terms = {"exectype": bt.Order.Historical, "price": self._feeds[index].close[0], "histnotify": True}
            if self._simulated:
                # backtrader's check on submission lets one refusal sink all later orders. It checks at the fill too.
                terms |= {"_checksubmit": False, "coc": False}
            order = (self._strategy.buy if buying else self._strategy.sell)(self._feeds[index], abs(size), **terms)
            order.addinfo(turn=(opening, index), whole_shares=bool(self._desk["whole_shares"][0]))
            order.dteos = order.created.dt  # the next close is the next bar's, not the session's
            self._live.setdefault(index, []).append(order)


@compiled
def _review(book: Array, desks: Array, watches: Array, bars: Array, now: float, equity: float) -> tuple[bool, float]:
    """Take in the latest bars and plan. Return whether there are orders, and any cash owed to the account."""
    owed = 0.0
    for index in range(len(book)):
        day, open_, close = bars[index, 0], bars[index, 1], bars[index, 2]
        if day > watches[index].day:
            watch_open(watches[index], day, open_, close)
        owed += observe(book[index], desks[0], now, day, close)
    return plan_orders(book, desks[0], equity + owed), owed
