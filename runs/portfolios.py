"""The portfolio study: one cluster portfolio in backtrader, among thousands of others on the ledger."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .. import data
from ..base.errors import KbarsError, require_whole
from ..base.progress import announce
from ..base.settings import split_settings
from ..data.load import DateLike, Source, load_prices
from ..data.prices import Prices, name_symbols
from ..data.timing import format_date, periods_per_year
from ..portfolio.facts import Facts
from ..portfolio.grouping import unknown_exclusions
from ..portfolio.history import History
from ..portfolio.picking import count_names
from ..portfolio.plan import Plan, coverage, for_method, make_plans, survivorship_notes
from ..portfolio.rebalancing import Screen
from ..portfolio.settings import DEFAULT_UNIVERSE, DRAWS, MAX_DRAWS, PortfolioSettings
from ..strategies.ledger import run_ledger
from ..strategies.market import Market, Targets
from ..strategies.portfolio import ClusterPortfolioStrategy
from ..strategies.settings import Account
from .diversification import Comparison, compare, diversification_verdict, earnings_verdict, sharpe_rank
from .draws import Draws, Scorer, run_draws
from .engine import Engine, Run
from .metrics import METRIC_FORMATS, metrics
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
        returns = self.returns
        years = pd.DataFrame((1 + returns).groupby(pd.Series(returns.index).dt.year.to_numpy()).prod() - 1)
        medians = {name: each.return_by_year.median() for name, each in self.draws.items()}
        return years.assign(**medians).rename_axis("year")

    @property
    def title(self) -> str:
        first, last = map(format_date, self.equity.index[[0, -1]])
        return f"Cluster portfolios from {len(self.prices):,} assets, {first} to {last}"

    @property
    def verdicts(self) -> list[Verdict]:
        method = self.method if self.method in self.comparisons else next(iter(self.comparisons))
        return [
            diversification_verdict(method, self.draws, self.comparisons),
            earnings_verdict(self.run.metrics, self.metrics.loc["equal_weight"].to_dict(), self.draws["random"]),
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


def portfolio_study(
    source: Source = DEFAULT_UNIVERSE,
    *,
    start: DateLike = None,
    end: DateLike = None,
    fundamentals: Any = None,
    membership: Any = None,
    sectors: Any = None,
    draws: int = DRAWS,
    **settings: Any,
) -> PortfolioStudy:
    """Backtest a cluster portfolio, and say whether clustering diversifies better than picking at random.

    Parameters
    ----------
    source, start, end
        As for `load_prices`. Closes are enough. The look-back begins at `start`.
    fundamentals, membership : optional
        Anything that `load_fundamentals` and `load_membership` take. Both are read as of each rebalance.
    sectors : optional
        A mapping from symbol to sector, or a table as for `fundamentals`, whose own sectors are the default.
    draws : int
        How many portfolios to draw for each method. They run on the current `workers`.
    **settings
        Any field of `PortfolioSettings` or `Account`, such as `features`, `n_names` or `cost_bps`.
    """
    chosen, account = split_settings(settings, PortfolioSettings, Account)
    require_whole("draws", draws, 1, MAX_DRAWS)
    prices = load_prices(source, start, end)
    if len(prices) < 2:
        raise KbarsError(f"A portfolio needs several symbols, and there is only {name_symbols(prices)}.")
    if isinstance(sectors, Mapping | pd.Series):
        sectors = pd.DataFrame(list(sectors.items()), columns=["symbol", "sector"])
    if chosen.method == "sector" and sectors is not None:
        if fundamentals is not None:
            raise KbarsError("A portfolio by sector reads one table. Put the sectors in the fundamentals, or give one.")
        fundamentals = sectors
    inputs = load_inputs({"fundamentals": fundamentals, "membership": membership})
    market = Market.from_prices(prices)
    history = History(market.symbols, market.days, market.closes)
    plans, notes = _plan(history, chosen, inputs, sectors)
    plan = plans[chosen.method]
    if len(market.days) - plan.steps[0] < 3:
        raise KbarsError(f"The first rebalance, {format_date(market.dates[plan.steps[0]])}, is too near the last bar.")

    engine = Engine(prices, market, account, int(plan.steps[0]), periods_per_year(market.dates))
    if chosen.optimised and draws > 100:
        announce(
            f"The optimiser is fitted up to {draws * len(plans) * len(plan.steps):,} times. Fewer draws is sooner."
        )
    by_lot = plans | {chosen.method: plan.by_lot()}
    drawn = run_draws(Scorer(market, account, plan.steps, engine.periods_per_year), by_lot, draws, chosen.optimised)
    run = engine.run("the portfolio", ClusterPortfolioStrategy, **vars(chosen), **inputs)
    everything = Targets(plan.steps, plan.equal_weights(len(prices)), equal_slices=False)
    universe = run_ledger(market, everything, replace(account, whole_shares=False))
    scores = {"portfolio": run.metrics, "equal_weight": metrics(universe, engine.periods_per_year, account.cash_rate)}
    holdings = _holdings(plan, history, account)
    survivors, bias = survivorship_notes(plan, history, inputs.get("membership"))
    return PortfolioStudy(
        method=chosen.method,
        run=run,
        equity=pd.DataFrame({"portfolio": run.equity, "equal_weight": universe.equity}),
        metrics=pd.DataFrame(scores).T.astype(float),
        draws=drawn,
        comparisons={name: compare(each, drawn["random"]) for name, each in drawn.items() if name != "random"},
        holdings=holdings,
        today=_today(holdings, market.dates[plan.steps], run, prices),
        stability=pd.DataFrame(
            {name: each.stability() for name, each in plans.items() if name not in ("random", "sector")},
            market.dates[plan.steps],
        ),
        coverage=coverage(plan, history),
        survivors_only=survivors,
        prices=prices,
        periods_per_year=engine.periods_per_year,
        settings={**vars(chosen), **_printable(chosen), "draws": draws, **asdict(account)},
        notes=[*bias, *_selection_notes(plan, chosen, run), *run.notes("the portfolio"), *notes, *prices.notes],
    )


def load_inputs(given: Mapping[str, Any]) -> dict[str, Any]:
    """Read whichever of `fundamentals` and `membership` are given."""
    return {name: getattr(data, f"load_{name}")(source) for name, source in given.items() if source is not None}


def _printable(settings: PortfolioSettings) -> dict[str, str]:
    return {} if isinstance(settings.weighting, str) else {"weighting": type(settings.weighting).__name__}


def _plan(
    history: History, settings: PortfolioSettings, inputs: Mapping[str, Any], sectors: Any
) -> tuple[dict[str, Plan], list[str]]:
    """A plan for the headline's method and for each that it is compared with, all on the same universes."""
    screen = Screen(history.symbols, settings, **inputs)
    lookup = None
    if settings.method != "sector" and (sectors is not None or screen.facts.has("sector")):
        lookup = screen.facts if sectors is None else Facts(history.symbols, sectors, None, ["sector"])
    others = ["return-volatility", "correlation", *["sector"] * (lookup is not None), "random"]
    methods = {settings.method: settings} | {
        name: for_method(settings, name) for name in others if name != settings.method
    }
    plans = make_plans(history, screen, methods, lookup)
    notes = [*unknown_exclusions(history.symbols, settings), *screen.facts.notes]
    if lookup is not None and (first := plans["sector"].rebalances[0]):
        known = lookup.known_then(coverage(plans["sector"], history).index[0])["sector"].iloc[first.universe.columns]
        if hindsight := int(first.universe.table["sector"].count() - known.count()):
            notes.append(
                f"At the first rebalance the sectors of {hindsight:,} assets were undated, later or old, so the "
                "sector draws have a little hindsight. The headline portfolio does not use them."
            )
    return plans, notes


def _holdings(plan: Plan, history: History, account: Account) -> pd.DataFrame:
    dates, rows = coverage(plan, history).index, []
    for date, each, (picks, weights) in zip(
        dates, plan.rebalances, plan.draw(np.zeros(1), history, account.max_exposure)
    ):
        if each:
            names, labels = each.names, dict(zip(each.universe.columns.tolist(), each.labels))
            rows += [(date, history.symbols[n], weight, names[labels[n]]) for n, weight in zip(picks[0], weights[0])]
    return pd.DataFrame(rows, columns=["date", "symbol", "weight", "cluster"]).set_index("date")


def _today(holdings: pd.DataFrame, dates: pd.Index, run: Run, prices: Prices) -> pd.DataFrame:
    """The last rebalance's names, and any others whose sale has not filled yet."""
    latest = holdings.loc[holdings.index == dates[-1]].set_index("symbol").rename(columns={"weight": "target_weight"})
    sizes = run.fills.groupby("symbol")["shares"]
    shares = sizes.sum()[lambda held: held.abs() > 1e-9 * sizes.max().abs()]
    today = latest[["cluster", "target_weight"]].join(shares, how="outer").fillna({"target_weight": 0.0, "shares": 0.0})
    today["close"] = [prices[symbol]["close"].iloc[-1] for symbol in today.index]
    today.insert(2, "weight", today["shares"] * today["close"] / run.equity.iloc[-1])
    chosen = [dates.isin(holdings.index[holdings["symbol"] == symbol]) for symbol in today.index]
    today["since"] = [dates[np.flatnonzero(np.diff(held, prepend=False) & held)[-1]] for held in chosen]
    return today.sort_values("target_weight", ascending=False, kind="stable")


def _selection_notes(plan: Plan, settings: PortfolioSettings, run: Run) -> list[str]:
    sizes, notes = np.array([len(each.labels) for each in plan.rebalances if each]), []
    if settings.n_names and (whole := int((sizes <= settings.n_names).sum())):
        notes.append(
            f"At {whole:,} of {len(sizes):,} rebalances no more than {settings.n_names:,} assets were eligible, so "
            "every method held them all."
        )
    if settings.max_weight and settings.max_weight * (most := count_names(sizes.max(), settings)) < 1 - 1e-9:
        notes.append(f"{most:,} names capped at {settings.max_weight:.1%} cannot fill the account: the rest is cash.")
    if settings.pick != "random":
        notes.append(
            "Only the headline portfolio uses the pick that was asked for. Every method's draws pick by lot, so that "
            "their differences come from the grouping alone."
        )
    return notes + ["The portfolio never traded."] * (not run.orders.filled)
