"""A compiled account that gives backtrader's equity, for the thousands of runs that a null test needs."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.compiler import compiled, inlined
from ..base.errors import KbarsError
from .market import Market, Targets
from .orders import affordable, fell_short, interest, new_book, observe, plan_orders
from .settings import Account


@dataclass(frozen=True)
class Curve:
    """An account at each close from the first decision on: its equity, and the value traded on that bar."""

    equity: Array
    traded: Array


class _Costs(NamedTuple):
    """As fractions."""

    commission: float
    slippage: float
    cash_rate: float
    borrow_rate: float


def run_ledger(market: Market, targets: Targets, account: Account) -> Curve:
    """Trade `targets` exactly as `ScheduledStrategy` does on a `CashBroker`."""
    steps, weights = np.require(targets.steps, np.int64, ["C", "W"]), np.require(targets.weights, float, ["C", "W"])
    n_steps, n_symbols = market.closes.shape
    if weights.shape != (len(steps), n_symbols) or not len(steps) or steps[0] < 0 or steps[-1] >= n_steps:
        raise KbarsError("Targets need a row of weights for each step in the market, and a column for each symbol.")
    costs = _Costs(
        account.cost_bps / 1e4, account.slippage_bps / 1e4, float(account.cash_rate), float(account.borrow_rate)
    )
    reserve, cash = costs.commission + costs.slippage, float(account.cash)
    book, desk = new_book(n_symbols, reserve, account.max_exposure, account.whole_shares, targets.equal_slices)
    equity, traded = np.empty((2, n_steps))
    _run(market.days, market.closes, market.fills, steps, weights, book, desk, costs, cash, equity, traded)
    return Curve(equity[steps[0] :], traded[steps[0] :])


@inlined
def _fill_orders(book: Array, fills: Array, step: int, cash: float, costs: _Costs, whole: bool) -> tuple[float, float]:
    """Fill what can be filled at this step. Return the cash and the value traded.

    Only purchases that add to a holding depend on the cash, so they come last and the rest in any order.
    No branch asks for an order's side, which the processor cannot guess.
    """
    traded = 0.0
    for index in range(len(book)):
        holding = book[index]
        price = holding.written_at if holding.written_off else fills[step, index]
        if holding.waiting and not math.isnan(price):
            sold = max(-holding.closing, 0.0) + max(-holding.opening, 0.0)
            proceeds = sold * price * (1 - costs.slippage)
            outlay = max(holding.closing, 0.0) * price * (1 + costs.slippage)
            cash += proceeds * (1 - costs.commission) - outlay * (1 + costs.commission)
            traded += proceeds + outlay
            holding.shares = holding.shares + holding.closing + min(holding.opening, 0.0)
            holding.closing, holding.waiting = 0.0, not holding.written_off
    for index in range(len(book)):
        holding, price = book[index], fills[step, index] * (1 + costs.slippage)
        if holding.waiting and not math.isnan(price):
            wanted = max(holding.opening, 0.0)
            size = affordable(wanted, price, cash, costs.commission, whole)
            cash, traded = cash - size * price - size * costs.commission * price, traded + size * price
            holding.shares += size
            holding.due |= fell_short(size, wanted)
            holding.opening, holding.waiting = 0.0, False
    return cash, traded


@compiled
def _run(
    days: Array,
    closes: Array,
    fills: Array,
    steps: Array,
    weights: Array,
    book: Array,
    desks: Array,
    costs: _Costs,
    cash: float,
    equity: Array,
    traded: Array,
) -> None:
    desk, decision, short_value, waiting = desks[0], 0, 0.0, False
    for step in range(len(days)):
        if decision and (costs.cash_rate or costs.borrow_rate):
            cash += interest(cash, short_value, days[step] - days[step - 1], costs.cash_rate, costs.borrow_rate)
        cash, traded[step] = _fill_orders(book, fills, step, cash, costs, desk.whole_shares) if waiting else (cash, 0.0)

        deciding = decision < len(steps) and steps[decision] == step
        value, short_value, waiting = 0.0, 0.0, False
        for index in range(len(book)):
            holding, close = book[index], closes[step, index]
            day, close = (holding.day, holding.close) if math.isnan(close) else (days[step], close)
            cash += observe(holding, desk, days[step], day, close)
            value += holding.shares * close
            short_value -= holding.shares * close if holding.shares < 0 else 0.0
            waiting |= holding.waiting
            if deciding:
                desk.stale |= holding.weight != weights[decision, index]
                holding.weight = weights[decision, index]
                holding.due |= not desk.equal_slices
        decision += deciding
        equity[step] = cash + value
        waiting |= plan_orders(book, desk, cash + value)
