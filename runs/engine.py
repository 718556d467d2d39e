"""Run a kbars strategy in backtrader, and collect what happened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd

from ..base.parallel import within_task
from ..base.progress import track
from ..data.feed import BarFeed
from ..data.prices import OHLC
from ..data.timing import format_date
from ..strategies.broker import CashBroker
from ..strategies.execution import Fill, OrderCounts
from ..strategies.ledger import Curve
from ..strategies.market import Market, Targets
from ..strategies.settings import Account
from ..strategies.weights import ScheduledStrategy, WeightStrategy
from .metrics import metrics, returns_of

_STEPS_PER_TICK = 100  # of the progress bar


@dataclass(frozen=True)
class Run:
    """One account as backtrader kept it, from the close of the first decision on.

    Attributes
    ----------
    equity : Series
        At each close.
    fills : DataFrame
        One row for each filled order.
    metrics : dict
        See `metrics.py`.
    """

    equity: pd.Series = field(repr=False)
    fills: pd.DataFrame = field(repr=False)
    orders: OrderCounts
    metrics: dict[str, float]

    @property
    def returns(self) -> pd.Series:
        """From each close to the next."""
        return pd.Series(returns_of(self.equity.to_numpy()), self.equity.index[1:])

    def notes(self, name: str) -> list[str]:
        """What a reader of this account's figures must know."""
        notes = [
            f"{row['symbol']}: no bars for over two weeks, so on {format_date(date)} {name} settled its holding at the "
            "last close. If bars came again, the account took the difference."
            for date, row in self.fills[self.fills["kind"] == "write-off"].iterrows()
        ]
        if len(ruin := self.equity.index[self.equity <= 0]):
            notes.insert(0, f"Ruin: {name} lost everything on {format_date(ruin[0])}, and stopped trading.")
        return notes


@dataclass(frozen=True)
class Engine:
    """Prices and an account, on which strategies are run and scored from step `first` of the market on."""

    prices: Mapping[str, pd.DataFrame]
    market: Market
    account: Account
    first: int
    periods_per_year: float

    def run(self, name: str, strategy: type[WeightStrategy], columns: Sequence[str] = (), **params: Any) -> Run:
        """Run `strategy` with its `params`. The feeds carry prices, and any other `columns` it needs."""
        cerebro = bt.Cerebro(stdstats=False)
        cerebro.broker = CashBroker(account=self.account, since=self.market.days[self.first])  # pyright: ignore
        for symbol, bars in self.prices.items():
            cerebro.adddata(BarFeed(dataname=bars.filter({*OHLC, *columns})), symbol)  # pyright: ignore
        cerebro.addstrategy(
            strategy, max_exposure=self.account.max_exposure, whole_shares=self.account.whole_shares, **params
        )
        cerebro.addanalyzer(_Equity, name=name, steps=len(self.market.days))
        (done,) = cerebro.run()

        equity = pd.Series(done.analyzers[0].values, self.market.dates, name="equity").iloc[self.first :]
        fills = pd.DataFrame(done.execution.fills, columns=Fill._fields).astype(
            {"feed": int, "shares": float, "price": float}
        )
        steps = self.market.days.searchsorted(fills.pop("day").to_numpy(float))
        fills.insert(0, "symbol", np.array(self.market.symbols, object)[fills.pop("feed")])
        traded = np.bincount(steps, (fills["shares"] * fills["price"]).abs(), len(self.market.days))
        scores = metrics(Curve(equity.to_numpy(), traded[self.first :]), self.periods_per_year, self.account.cash_rate)
        return Run(
            equity, fills.set_index(self.market.dates[steps]), done.orders, {key: float(scores[key]) for key in scores}
        )

    def follow(self, name: str, targets: Targets) -> Run:
        """Run targets that were worked out beforehand.

        backtrader's time goes on feeds, so a portfolio gets only those that it holds, and any more that it takes to
        have a bar on every date.
        """
        if targets.equal_slices:
            return self.run(name, ScheduledStrategy, targets=targets)
        columns, has_bar = np.flatnonzero((np.abs(targets.weights) > 0).any(axis=0)), ~np.isnan(self.market.closes)
        while (missing := ~has_bar[:, columns].any(axis=1)).any():
            columns = np.union1d(columns, has_bar[missing].sum(axis=0).argmax())
        market = self.market.only(columns)
        narrow = replace(self, prices={symbol: self.prices[symbol] for symbol in market.symbols}, market=market)
        return narrow.run(name, ScheduledStrategy, targets=replace(targets, weights=targets.weights[:, columns]))


class _Equity(bt.Analyzer):
    """Keeps the account's value at each step, and moves the progress bar."""

    params = {"name": "", "steps": 0}

    def start(self) -> None:
        self.values: list[float] = []
        ticks = range(0, self.p.steps, _STEPS_PER_TICK)
        self._ticks = iter(()) if within_task() else track(ticks, f"Trading {self.p.name}")

    def next(self) -> None:
        if len(self.values) % _STEPS_PER_TICK == 0:
            next(self._ticks, None)
            _forget_finished_orders(self.strategy)
        self.values.append(self.strategy.broker.getvalue())

    def stop(self) -> None:
        next(self._ticks, None)


def _forget_finished_orders(strategy: Any) -> None:
    """backtrader keeps some 6 kB for every order, which on a whole index is most of the memory. Nothing reads it."""
    broker = strategy.broker
    broker.orders[:] = [order for order in broker.orders if order.alive()]
    for ref in [ref for ref, family in broker._pchildren.items() if not family]:
        del broker._pchildren[ref]
    strategy._orders.clear()
    for by_id in strategy._trades.values():
        for trades in by_id.values():
            del trades[:-1]
