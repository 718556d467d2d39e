"""Strategies that think in target weights, and leave the orders to `Execution`."""

from typing import Any

import backtrader as bt

from .execution import Execution
from .settings import Account


class WeightStrategy(bt.Strategy):
    """The base of every kbars strategy. A subclass implements `decide`.

    It runs from the first bar of any feed, so one late listing does not hold up the others. The
    parameters `max_exposure` and `whole_shares` are those of `Account`, and `orders` holds its `OrderCounts`.
    """

    params = {"max_exposure": Account.max_exposure, "whole_shares": Account.whole_shares}
    equal_slices = False  # see `Targets`

    def __init__(self) -> None:
        account = Account(max_exposure=self.p.max_exposure, whole_shares=self.p.whole_shares)
        self.execution = Execution(self, account.max_exposure, account.whole_shares, self.equal_slices)
        self.orders = self.execution.counts

    def decide(self) -> None:
        """Tell `self.execution` of any weights that change at this close."""
        raise NotImplementedError

    def _addnotification(self, order: Any, quicknotify: bool = False) -> None:
        self.execution.hear(order)  # here, since a subclass's `notify_order` may not call ours
        super()._addnotification(order, quicknotify)

    def prenext(self) -> None:
        self.next()

    def next(self) -> None:
        self.decide()
        self.execution.trade()

    def stop(self) -> None:
        self.execution.stop()


class ScheduledStrategy(WeightStrategy):
    """Trade `targets` that were worked out beforehand, for the `Market` of this Cerebro's feeds."""

    params = {"targets": None}

    def __init__(self) -> None:
        self.equal_slices = self.p.targets.equal_slices
        super().__init__()
        self._rows = {step: row for row, step in enumerate(self.p.targets.steps.tolist())}

    def decide(self) -> None:
        if (row := self._rows.get(len(self) - 1)) is not None:
            self.execution.set_weights(self.p.targets.weights[row])
