"""The broker of kbars' own runs."""

from collections import deque
from typing import Any

import backtrader as bt

from .orders import affordable, interest
from .settings import Account


class CashBroker(bt.brokers.BackBroker):
    """backtrader's broker, set up from an `Account`, that cuts a buy to the cash at hand where it would refuse it.

    Sales fill before purchases, and slippage applies to every fill. Interest runs from the day number
    `since`. Use it in your own Cerebro with `cerebro.broker = CashBroker(account=Account(cost_bps=5))`.
    """

    params = {"account": Account(), "since": 0.0, "checksubmit": False}

    def __init__(self) -> None:
        self.p.cash, self.p.slip_perc = self.p.account.cash, self.p.account.slippage_bps / 1e4
        super().__init__()
        self.setcommission(commission=self.p.account.cost_bps / 1e4)

    def start(self) -> None:
        super().start()
        self._day = 0.0

    def next(self) -> None:
        account = self.p.account
        if account.cash_rate or account.borrow_rate:
            day = max((feed.datetime[0] for feed in self.cerebro.datas if len(feed)), default=0.0)
            if self._day and self._day >= self.p.since:
                shorts = -sum(held.size * held.adjbase for held in self.positions.values() if held.size < 0)
                self.cash += interest(self.cash, shorts, day - self._day, account.cash_rate, account.borrow_rate)
            self._day = day
        if len(self.pending) > 1:
            self.pending = deque(sorted(self.pending, key=lambda order: (order.isbuy(), *order.info.get("turn", ()))))
        super().next()

    def _execute(self, order: Any, ago: Any = None, price: Any = None, **trial: Any) -> Any:
        if ago is None or price is None:
            return super()._execute(order, ago, price, **trial)
        price *= 1 + (self.p.slip_perc if order.isbuy() else -self.p.slip_perc)
        if order.isbuy() and self.positions[order.data].size >= 0:
            account = self.p.account
            whole = order.info.get("whole_shares", account.whole_shares)
            order.executed.remsize = affordable(order.executed.remsize, price, self.cash, account.cost_bps / 1e4, whole)
            if not order.executed.remsize:
                order.cancel()
                return self.notify(order)
        # Covering a short can overdraw the account. That must not stop a sale, which brings cash in.
        overdraft = min(self.cash, 0.0)
        self.cash -= overdraft
        super()._execute(order, ago, price, **trial)
        self.cash += overdraft
        return None
