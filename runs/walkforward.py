"""Tune a strategy on the past alone, trade each choice on the span that follows, and judge the whole search."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..base.limits import MAX_SEED
from ..base.parallel import workers
from ..base.settings import split_settings
from ..data.load import DateLike, Source, load_prices
from ..data.prices import Prices, name_symbols
from ..data.timing import format_date, scored_periods
from ..strategies.ledger import run_ledger
from ..strategies.market import Market
from ..strategies.settings import Account
from .engine import Engine
from .evidence import LEAST_SHIFT, draw_shifts, rank_p_value
from .folds import plan_folds
from .grid import Grid
from .journal import Journal, Record, journal_key
from .metrics import interest_rates, metrics, returns_of
from .overfitting import active_returns, deflated_sharpe, lead_p_value, overfitting_probability, spa_p_value
from .pooling import Pool
from .search import Basket, Family, find_family
from .settings import STRATEGY, WalkSettings
from .tuning import RUNS, SearchPlan, tune, warm_step
from .walk_result import SearchEvidence, WalkForwardResult

_COSTS_BPS = (0.0, 2.0, 5.0, 10.0, 20.0)
_MANY_CALLS = 50_000  # of the ledger, whose Python part then costs threads more than processes take to start
_WHOLE = "all"  # the name of the one basket of a family that does not search by symbol


def walk_forward(
    source: "Source | None" = None,
    *,
    strategy: str | Family = STRATEGY,
    grid: Mapping[str, Iterable[Any]] | None = None,
    start: DateLike = None,
    end: DateLike = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> WalkForwardResult:
    """Choose a setting on each training span, trade it on the next span, and say whether any edge survived.

    A run that is stopped resumes when it is called again with the same bars and arguments.

    Parameters
    ----------
    source, start, end
        As for `load_prices`. By default, the strategy's usual sample.
    strategy : "follow-on", "portfolio", "patterns" or a `Family`
    grid : mapping, optional
        The values to try for each setting, such as `{"n_clusters": [3, 5], "window": [250, 500]}`. By
        default, the strategy's own grid, less any axis that `settings` fixes.
    jobs, scheduler
        As for `workers`. They never change the result.
    **settings
        Any field of `WalkSettings` or `Account`; the strategy's own settings, which are then fixed; and
        its inputs, such as a portfolio's `membership`.
    """
    family = find_family(strategy)
    shared = {field.name for kind in (WalkSettings, Account) for field in fields(kind)}
    given = {name: value for name in family.inputs if (value := settings.pop(name, None)) is not None}
    # A misspelt name goes to the side that can say what was meant.
    own = family.complete({})
    ours = [name for name in settings if name not in own and get_close_matches(name, shared, cutoff=0.8)]
    walk, account = split_settings({name: settings.pop(name) for name in ours}, WalkSettings, Account)
    if stuck := sorted(shared & set(grid if isinstance(grid, Mapping) else ())):
        raise KbarsError(f"{stuck[0]} is not the strategy's to choose, so it cannot be in the grid. Give it one value.")
    tried = Grid.of(family, grid, settings)
    with workers(jobs, scheduler):
        prices = load_prices(family.default_source if source is None else source, start, end)
        job = _Job(family, tried, walk, account, family.load_inputs(given))
        with Journal(job.key(prices) if isinstance(strategy, str) else None) as journal:
            search = _search_symbols if family.per_symbol else _search_together
            pool, basket, notes = search(job, prices, journal)
            return _conclude(job, pool, basket, notes)


@dataclass(frozen=True)
class _Job:
    """What the user asked for, apart from the bars."""

    family: Family
    grid: Grid
    walk: WalkSettings
    account: Account
    inputs: Mapping[str, Any]

    def key(self, prices: Prices) -> str | None:
        asked = [self.family.name, self.grid.settings, self.grid.untuned, asdict(self.walk), asdict(self.account)]
        return journal_key(asked, prices, self.inputs)

    def basket(self, prices: Prices) -> Basket:
        return Basket(prices, Market.from_prices(prices), self.account, self.inputs)

    def plan(self, dates: pd.DatetimeIndex, first: int) -> SearchPlan:
        folds, seed = plan_folds(dates, first, self.walk), self.grid.settings[0]["seed"]
        if self.family.shifts_labels:
            offsets = (draw_shifts([len(dates) - first], self.walk.placebos, seed)[:, 0] - LEAST_SHIFT).tolist()
        else:
            offsets = list(range(self.walk.placebos))
        seeds = [(seed + more) % (MAX_SEED + 1) for more in range(1, self.walk.seeds)]
        costs_bps = [cost for cost in _COSTS_BPS if cost != self.account.cost_bps]
        return SearchPlan(self.family, self.grid, dates, folds, offsets, seeds, costs_bps)


def _search_together(job: _Job, prices: Prices, journal: Journal) -> tuple[Pool, Basket, list[str]]:
    """One search, whose repeats are the tasks."""
    basket = job.basket(prices)
    dates, first = basket.market.dates, warm_step(job.family, job.grid, basket)
    plan, name = job.plan(dates, first), next(iter(prices)) if len(prices) == 1 else _WHOLE
    return Pool(plan, {name: tune(plan, basket, first, journal)}, {name: dates}), basket, []


def _search_symbols(job: _Job, prices: Prices, journal: Journal) -> tuple[Pool, Basket, list[str]]:
    """A search for each symbol, on folds that all share. The symbols are the tasks, and a bad one is set aside."""
    if len(prices) == 1:
        return _search_together(job, prices, journal)
    alone, firsts, faults = {symbol: Prices({symbol: bars}) for symbol, bars in prices.items()}, {}, {}
    for symbol, own in alone.items():
        try:
            firsts[symbol] = warm_step(job.family, job.grid, job.basket(own))
        except KbarsError as error:
            faults[symbol] = str(error)
    if not firsts:
        raise _none_left(faults)
    dates = pd.DatetimeIndex(np.unique(np.concatenate([prices[symbol].index.to_numpy() for symbol in firsts])))
    warm = [prices[symbol].index[first] for symbol, first in firsts.items() if first < len(prices[symbol])]
    plan = job.plan(dates, int(dates.searchsorted(min(warm))) if warm else len(dates))
    tasks = [(alone[symbol], first) for symbol, first in firsts.items()]
    many = len(tasks) * len(job.grid.settings) * len(plan.offsets) > _MANY_CALLS
    how = {"holds_gil": many or plan.calls_python, "long": many}
    found = journal.run("symbol", partial(_search_symbol, job, plan), tasks, "Searching symbols", **how)
    records = {symbol: record for symbol, record in zip(firsts, found) if "fault" not in record}
    faults |= {symbol: str(record["fault"]) for symbol, record in zip(firsts, found) if "fault" in record}
    if not records:
        raise _none_left(faults)
    own_dates = {symbol: pd.DatetimeIndex(prices[symbol].index) for symbol in records}
    notes = [f"{symbol}: left out: {fault.removeprefix(f'{symbol}: ')}" for symbol, fault in faults.items()]
    return Pool(plan, records, own_dates), job.basket(prices.only(records)), notes


def _search_symbol(job: _Job, plan: SearchPlan, task: tuple[Prices, int]) -> Record:
    try:
        return tune(plan, job.basket(task[0]), task[1], Journal())
    except (KbarsError, ArithmeticError) as error:  # the second from a user's rule
        return {"fault": np.array(str(error) if isinstance(error, KbarsError) else f"{error!r} was raised.")}


def _none_left(faults: Mapping[str, str]) -> KbarsError:
    return KbarsError(f"None of {name_symbols(faults)} can be used. {next(iter(faults.values()))}")


def _conclude(job: _Job, pool: Pool, basket: Basket, left_out: list[str]) -> WalkForwardResult:
    """Trade the joined choices in backtrader, put the yardsticks through the ledger, and weigh the search."""
    market, account = basket.market, job.account
    joined = pool.targets("strategy", market)
    first = int(joined.steps[0])
    if len(market.days) - first < 3:
        raise KbarsError(f"Too few bars follow the first choice, on {format_date(market.dates[first])}. Shorten train.")
    periods = scored_periods(market.dates, first)
    run = Engine(basket.prices, market, account, first, periods).follow("the test spans", joined)
    curves = {name: run_ledger(market, pool.targets(name, market), account) for name in RUNS[1:]}
    scores = {name: metrics(curve, periods, account.cash_rate) for name, curve in curves.items()}
    equity = pd.DataFrame({"strategy": run.equity, **{name: curve.equity for name, curve in curves.items()}})
    returns = pd.DataFrame(returns_of(equity.to_numpy().T).T, equity.index[1:], equity.columns)
    over_cash = returns.sub(interest_rates(market.days, account)[first:], axis=0)
    excess, choices = pool.excess_returns(market.dates)[first + 1 :], pool.choices()
    p_values = [rank_p_value(float(record["score"]), record["placebos"]) for record in pool.records.values()]
    family_notes = [note for record in pool.records.values() for note in record["notes"].tolist()]
    idle = ["The strategy never traded."] * (not run.orders.filled)
    notes = [*left_out, *idle, *family_notes, *run.notes("the strategy"), *basket.prices.notes]
    return WalkForwardResult(
        family=job.family,
        grid=job.grid,
        run=run,
        metrics=pd.DataFrame({"strategy": run.metrics, **scores}, dtype=float).T,
        equity=equity,
        returns=returns,
        folds=pool.folds(choices),
        choices=choices,
        by_setting=pool.by_setting(choices, excess, periods),
        by_symbol=pool.by_symbol(p_values),
        evidence=_weigh(job, pool, excess, over_cash),
        prices=basket.prices,
        periods_per_year=periods,
        settings={"strategy": job.family.name, **asdict(job.walk), **job.grid.fixed, **asdict(account)},
        notes=list(dict.fromkeys(notes)),
    )


def _weigh(job: _Job, pool: Pool, excess: Array, runs: pd.DataFrame) -> SearchEvidence:
    """`excess` and `runs` are the returns over cash of each setting and of each of `RUNS`."""
    seed, plan = job.grid.settings[0]["seed"], pool.plan
    real, placebos = float(pool.average("score")), pool.average("placebos")
    active = active_returns(excess[:, :-1], excess[:, -1])
    costs = pd.Series([real, *pool.average("costs")], [job.account.cost_bps, *plan.costs_bps], name="sharpe")
    return SearchEvidence(
        sharpe=real,
        benchmark_sharpe=float(pool.average("benchmark_score")),
        p_value=rank_p_value(real, placebos),
        deflated_sharpe=deflated_sharpe(active),
        pbo=overfitting_probability(excess[:, :-1]),
        spa_p_value=spa_p_value(active, seed),
        tuning_p_value=lead_p_value(runs["strategy"].to_numpy(), runs["untuned"].to_numpy()),
        placebo_sharpes=placebos,
        by_seed=pd.Series([real, *pool.average("seeds")], [seed, *plan.seeds], name="sharpe").rename_axis("seed"),
        by_cost=costs.sort_index().rename_axis("cost_bps"),
    )
