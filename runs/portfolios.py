"""The portfolio study: one cluster portfolio in backtrader, among thousands of others on the ledger."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from .. import data
from ..base.errors import KbarsError, require_whole
from ..base.parallel import workers
from ..base.progress import announce
from ..base.settings import split_settings
from ..data.load import DateLike, Source, load_prices
from ..data.prices import Prices, name_symbols
from ..data.timing import format_date, scored_periods
from ..portfolio.coverage import coverage, survivorship_notes
from ..portfolio.facts import Facts
from ..portfolio.grouping import unknown_exclusions
from ..portfolio.history import History
from ..portfolio.picking import count_names
from ..portfolio.plan import Holdings, Plan, for_method, make_plans, weight_rows
from ..portfolio.rebalancing import Screen
from ..portfolio.settings import DEFAULT_UNIVERSE, DRAWS, MAX_DRAWS, UNCLUSTERED, PortfolioSettings
from ..strategies.ledger import run_ledger
from ..strategies.market import Market, Targets
from ..strategies.settings import Account
from .diversification import compare
from .draws import Scorer, history_of, run_draws
from .engine import Engine, Run
from .journal import Journal, journal_key
from .metrics import metrics
from .portfolio_result import PortfolioStudy


def portfolio_study(
    source: Source = DEFAULT_UNIVERSE,
    *,
    start: DateLike = None,
    end: DateLike = None,
    fundamentals: Any = None,
    membership: Any = None,
    sectors: Any = None,
    draws: int = DRAWS,
    jobs: int | None = None,
    scheduler: str | None = None,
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
        How many portfolios to draw for each method.
    jobs, scheduler
        As for `workers`. They never change the result.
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
    history = history_of(market)
    with workers(jobs, scheduler):
        plans, notes = _plan(history, chosen, inputs, sectors)
        plan = plans[chosen.method]
        if len(market.days) - plan.steps[0] < 3:
            raise KbarsError(f"The first rebalance, {format_date(plan.dates[0])}, is too near the last bar.")
        if chosen.optimised and draws > 100:
            fits = draws * len(plans) * len(plan.steps)
            announce(f"The optimiser is fitted up to {fits:,} times. Fewer draws is sooner.")
        periods = scored_periods(market.dates, int(plan.steps[0]))
        by_lot = plans | {chosen.method: plan.by_lot()}
        asked = ["portfolio", vars(chosen), asdict(account), draws]
        with Journal(journal_key(asked, prices, inputs | {"sectors": plans.get("sector")})) as journal:
            drawn = run_draws(Scorer(market, account, plan.steps, periods), by_lot, draws, journal, chosen.optimised)

    headline = plan.draw(np.zeros(1), history, account.max_exposure)
    targets = Targets(plan.steps, weight_rows(headline, 0, np.arange(len(prices))), equal_slices=False)
    run = Engine(prices, market, account, int(plan.steps[0]), periods).follow("the portfolio", targets)
    everything = Targets(plan.steps, plan.equal_weights(len(prices)), equal_slices=False)
    universe = run_ledger(market, everything, replace(account, whole_shares=False))
    scores = {"portfolio": run.metrics, "equal_weight": metrics(universe, periods, account.cash_rate)}
    holdings = _holdings_table(plan, headline)
    stability = {name: each.stability() for name, each in plans.items() if name not in UNCLUSTERED}
    survivors, bias = survivorship_notes(plan, history, inputs.get("membership"))
    weighting = chosen.weighting if isinstance(chosen.weighting, str) else type(chosen.weighting).__name__
    return PortfolioStudy(
        method=chosen.method,
        run=run,
        equity=pd.DataFrame({"portfolio": run.equity, "equal_weight": universe.equity}),
        metrics=pd.DataFrame(scores).T.astype(float),
        draws=drawn,
        comparisons={name: compare(each, drawn["random"]) for name, each in drawn.items() if name != "random"},
        holdings=holdings,
        today=_today(holdings, plan.dates, run, prices),
        stability=pd.DataFrame(stability, plan.dates),
        coverage=coverage(plan),
        survivors_only=survivors,
        prices=prices,
        periods_per_year=periods,
        settings={**vars(chosen), "weighting": weighting, "draws": draws, **asdict(account)},
        notes=[*bias, *_selection_notes(plan, chosen, run), *run.notes("the portfolio"), *notes, *prices.notes],
    )


def load_inputs(given: Mapping[str, Any]) -> dict[str, Any]:
    """Read whichever of `fundamentals` and `membership` are given."""
    return {name: getattr(data, f"load_{name}")(source) for name, source in given.items() if source is not None}


def _plan(
    history: History, settings: PortfolioSettings, inputs: Mapping[str, Any], sectors: Any
) -> tuple[dict[str, Plan], list[str]]:
    """A plan for the headline's method and for each that it is compared with, all on the same universes."""
    screen = Screen(history.symbols, settings, **inputs)
    lookup = None
    if settings.method != "sector" and (sectors is not None or screen.facts.has("sector")):
        lookup = screen.facts if sectors is None else Facts(history.symbols, sectors, None, ["sector"])
    methods = {settings.method: settings}
    for name in ("return-volatility", "correlation", "sector", "random"):
        if name not in methods and (name != "sector" or lookup is not None):
            methods[name] = for_method(settings, name)
    plans = make_plans(history, screen, methods, lookup)
    notes = [*unknown_exclusions(history.symbols, settings), *screen.facts.notes]
    if lookup is not None and (first := plans["sector"].rebalances[0]):
        known = lookup.known_then(plans["sector"].dates[0])["sector"].iloc[first.universe.columns]
        if hindsight := int(first.universe.table["sector"].count() - known.count()):
            notes.append(
                f"At the first rebalance the sectors of {hindsight:,} assets were undated, later or old, so the "
                "sector draws have a little hindsight. The headline portfolio does not use them."
            )
    return plans, notes


def _holdings_table(plan: Plan, headline: Holdings) -> pd.DataFrame:
    rows = []
    for date, rebalance, (picks, weights) in zip(plan.dates, plan.rebalances, headline):
        if rebalance:
            names, picked = rebalance.names, np.isin(rebalance.universe.columns, picks[0])
            symbols, labels = rebalance.universe.table.index[picked], rebalance.labels[picked]
            rows += [(date, symbol, weight, names[label]) for symbol, weight, label in zip(symbols, weights[0], labels)]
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
    if not run.orders.filled:
        notes.append("The portfolio never traded.")
    return notes
