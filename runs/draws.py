"""Thousands of sampled portfolios, each traded on the ledger."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..portfolio.correlation import mean_correlation, unit_returns
from ..portfolio.history import History
from ..portfolio.plan import Holdings, Plan, weight_rows
from ..strategies.ledger import Curve, run_ledger
from ..strategies.market import Market, Targets
from ..strategies.settings import Account
from .journal import Journal, Record
from .metrics import METRIC_FORMATS, metrics, returns_of

_BATCH = 50  # draws in a task; fixed, so that no result can depend on the number of workers
_BATCH_STEPS = 2_000_000  # of equity in a task, which makes the batch smaller on very long histories
_FEWEST_RETURNS = 20  # that a correlation is measured on


@dataclass(frozen=True)
class Draws:
    """One method's portfolios. Each frame has a row for each draw.

    Attributes
    ----------
    metrics : DataFrame
        The six metrics, and `correlation`: the mean over pairs of holdings, while they were held.
    return_by_year, volatility_by_year, volatility_by_quarter : DataFrame
    """

    metrics: pd.DataFrame
    return_by_year: pd.DataFrame
    volatility_by_year: pd.DataFrame
    volatility_by_quarter: pd.DataFrame


def history_of(market: Market) -> History:
    """The market's closes."""
    return History(market.symbols, market.days, market.closes)


class Scorer:
    """Trades and scores draws of any plan that rebalances at `steps`."""

    def __init__(self, market: Market, account: Account, steps: Array, periods_per_year: float) -> None:
        self.history = history_of(market)
        self._market, self._account, self._steps, self._periods = market, account, steps, periods_per_year
        dates = pd.Series(market.dates[steps[0] + 1 :]).dt
        self._years = np.unique(dates.year, return_index=True)
        self._quarters = np.unique(dates.year + (dates.quarter - 1) / 4, return_index=True)
        self._spans = _holding_spans(self.history, steps)
        self.batch = max(min(_BATCH, _BATCH_STEPS // len(market.days)), 1)

    def curve(self, holdings: Holdings, draw: int) -> Curve:
        """One draw's account. The ledger is given only the symbols that it ever holds."""
        columns = np.unique(np.concatenate([picks[draw] for picks, _ in holdings]))
        targets = Targets(self._steps, weight_rows(holdings, draw, columns), equal_slices=False)
        return run_ledger(self._market.only(columns), targets, self._account)

    def score(self, plan: Plan, draws: Array) -> Record:
        """The numbered `draws` of `plan`: for each field of `Draws`, a row for each draw."""
        holdings = plan.draw(draws, self.history, self._account.max_exposure)
        curves = [self.curve(holdings, draw) for draw in range(len(draws))]
        curve = Curve(np.array([each.equity for each in curves]), np.array([each.traded for each in curves]))
        scores, returns = metrics(curve, self._periods, self._account.cash_rate), returns_of(curve.equity)
        return {
            "metrics": np.column_stack([*(scores[name] for name in METRIC_FORMATS), self._correlation(holdings)]),
            "return_by_year": np.multiply.reduceat(1 + returns, self._years[1], axis=1) - 1,
            "volatility_by_year": self._volatility(returns, self._years[1]),
            "volatility_by_quarter": self._volatility(returns, self._quarters[1]),
        }

    def join(self, batches: Sequence[Record]) -> Draws:
        """Draws from 1 on, from what `score` gave for each batch of them."""
        columns = [[*METRIC_FORMATS, "correlation"], self._years[0], self._years[0], self._quarters[0]]
        rows = [np.concatenate([batch[field.name] for batch in batches]) for field in fields(Draws)]
        index = pd.RangeIndex(1, len(rows[0]) + 1, name="draw")
        return Draws(*(pd.DataFrame(values, index, names) for values, names in zip(rows, columns)))

    def _volatility(self, returns: Array, starts: Array) -> Array:
        counts = np.diff(starts, append=returns.shape[1])
        means = np.add.reduceat(returns, starts, axis=1) / counts
        squares = np.add.reduceat((returns - means.repeat(counts, axis=1)) ** 2, starts, axis=1)
        return np.sqrt(squares / np.where(counts > 1, counts - 1, np.nan) * self._periods)

    def _correlation(self, holdings: Holdings) -> Array:
        means = np.array([mean_correlation(unit, holdings[row][0]) for row, unit in self._spans])
        lengths = np.array([len(unit) for _, unit in self._spans])[:, None] * np.isfinite(means)
        return np.nansum(means * lengths, axis=0) / np.where(lengths.any(axis=0), lengths.sum(axis=0), np.nan)


def _holding_spans(history: History, steps: Array) -> list[tuple[int, Array]]:
    """Rebalances, each with the unit returns that followed it. Those too close together share the first one's."""
    rows = [0]
    for row, step in enumerate(steps):
        if min(step - steps[rows[-1]], len(history.days) - 1 - step) >= _FEWEST_RETURNS:
            rows.append(row)
    spans = np.split(history.measure().returns, steps[rows] + 1)[1:]
    return [(row, np.asfortranarray(unit_returns(returns))) for row, returns in zip(rows, spans)]


def run_draws(
    scorer: Scorer, plans: Mapping[str, Plan], n_draws: int, journal: Journal, holds_gil: bool
) -> dict[str, Draws]:
    """Draws 1 to `n_draws` of each plan, on the current workers. Draw 0 is the headline, and is not among them."""
    batches = np.split(np.arange(1, n_draws + 1), range(scorer.batch, n_draws, scorer.batch))
    tasks = [(name, batch) for name in plans for batch in batches]
    parts = journal.run("draws", partial(_score, scorer, plans), tasks, "Drawing portfolios", holds_gil=holds_gil)
    return {name: scorer.join([part for (of, _), part in zip(tasks, parts) if of == name]) for name in plans}


def _score(scorer: Scorer, plans: Mapping[str, Plan], task: tuple[str, Array]) -> Record:
    return scorer.score(plans[task[0]], task[1])
