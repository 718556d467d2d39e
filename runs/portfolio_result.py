"""What a portfolio study found."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..data.prices import Prices
from ..data.timing import format_date
from .diversification import Comparison, diversification_verdict, earnings_verdict, sharpe_rank
from .draws import Draws
from .engine import Run
from .metrics import METRIC_FORMATS, returns_by_year
from .result import Result, Table, Verdict, describe_data

RUN_NAMES = {"portfolio": "Portfolio", "equal_weight": "Equal-weighted universe"}
_QUANTILES = {"p5": 0.05, "median": 0.5, "p95": 0.95}


@dataclass(frozen=True, repr=False, eq=False)
class PortfolioStudy(Result):
    """What `portfolio_study` found. Every figure starts at the first rebalance.

    Attributes
    ----------
    run : Run
        The headline portfolio in backtrader: draw 0 of `method`.
    equity, metrics : DataFrame
        Of `portfolio`, and of `equal_weight`, which holds all of each universe and is kept on the ledger.
    draws, comparisons : dict
        By method: its `Draws`, and how they compare with the `random` ones.
    holdings : DataFrame
        By date of rebalance, a row for each name chosen: `symbol`, `weight` and the `cluster`'s name.
    today : DataFrame
        By symbol, at the last bar: `cluster`, `target_weight`, the `weight` it has drifted to, `shares`,
        `close`, and `since` when it has been held.
    stability : DataFrame
        By date and method, the adjusted Rand index against the rebalance before.
    coverage : DataFrame
        By date: the index's `members`, how many were `priced`, that `share`, and how many were `eligible`.
    """

    method: str
    run: Run
    equity: pd.DataFrame
    metrics: pd.DataFrame
    draws: dict[str, Draws]
    comparisons: dict[str, Comparison]
    holdings: pd.DataFrame
    today: pd.DataFrame
    stability: pd.DataFrame
    coverage: pd.DataFrame
    survivors_only: bool
    prices: Prices
    periods_per_year: float
    settings: dict[str, Any]
    notes: list[str]

    @property
    def returns(self) -> pd.DataFrame:
        """Net returns from each close to the next."""
        return self.equity.pct_change().iloc[1:]

    @property
    def by_year(self) -> pd.DataFrame:
        """The return in each calendar year of both accounts, and of each method's median draw."""
        medians = {name: each.return_by_year.median() for name, each in self.draws.items()}
        return returns_by_year(self.returns).assign(**medians)

    @property
    def title(self) -> str:
        first, last = map(format_date, self.equity.index[[0, -1]])
        return f"Cluster portfolios from {len(self.prices):,} assets, {first} to {last}"

    @property
    def verdicts(self) -> list[Verdict]:
        method = self.method if self.method in self.comparisons else next(iter(self.comparisons))
        benchmark = self.metrics.loc["equal_weight"].to_dict()
        return [
            diversification_verdict(method, self.draws, self.comparisons),
            earnings_verdict(self.run.metrics, benchmark, self.draws["random"], self.survivors_only),
        ]

    @property
    def tables(self) -> list[Table]:
        medians = pd.DataFrame({name: each.metrics.median() for name, each in self.draws.items()}).T
        formats = {"target_weight": ".1%", "weight": ".1%", "shares": ",.2f", "close": ",.2f"}
        return [
            Table("After costs", self.metrics.rename(RUN_NAMES), METRIC_FORMATS),
            Table("The median draw", medians.rename_axis("median_draw"), {**METRIC_FORMATS, "correlation": ".3f"}),
            Table("Today's holdings", self.today, formats),
        ]

    def _facts(self) -> dict[str, Any]:
        def spread_of(scores: pd.DataFrame) -> dict[Any, Any]:
            return scores.quantile(list(_QUANTILES.values())).set_axis(list(_QUANTILES)).to_dict()

        return {
            "start": self.equity.index[0],
            "end": self.equity.index[-1],
            "periods_per_year": self.periods_per_year,
            "method": self.method,
            **self.metrics.to_dict("index"),
            "orders": self.run.orders,
            "draws": {name: spread_of(each.metrics) for name, each in self.draws.items()},
            "evidence": {
                "draws": len(self.draws["random"].metrics),
                "p_value": sharpe_rank(self.run.metrics["sharpe"], self.draws["random"]),
                "diversification": self.comparisons,
            },
            "stability": self.stability.median().to_dict(),
            "holdings": self.today.to_dict("index"),
            "survivors_only": self.survivors_only,
            "coverage": self.coverage.reset_index().to_dict("records"),
            "settings": self.settings,
            "data": describe_data(self.prices),
        }
