"""The main job: trade a strategy in backtrader, and say whether the clusters earned anything."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import require_choice, require_whole
from ..base.parallel import workers
from ..base.settings import split_settings
from ..data.load import DateLike, Source, load_prices
from ..data.prices import Prices, name_symbols
from ..data.settings import DEFAULT_SAMPLE
from ..data.timing import format_date, scored_periods
from ..indicators.settings import CandleSettings
from ..strategies.followon import FollowOnStrategy
from ..strategies.forecasts import Forecasts
from ..strategies.market import Market, Slices, Targets
from ..strategies.settings import Account, RuleSettings
from ..strategies.weights import WeightStrategy
from .engine import Engine, Run
from .evidence import Evidence, draw_shifts, ledger_sharpe, weigh_evidence
from .journal import Journal, journal_key
from .labelling import forecast_symbols
from .metrics import METRIC_FORMATS, returns_by_year
from .result import Result, Table, Verdict, describe_data
from .settings import MAX_PLACEBOS, PLACEBOS, STRATEGY
from .verdicts import against_buy_and_hold, against_luck

RUN_NAMES = {"strategy": "Strategy", "buy_and_hold": "Buy and hold", "no_clusters": "No clusters"}
_COSTS_BPS = (0.0, 1.0, 2.0, 5.0, 10.0, 20.0)
_RARELY = 0.05  # of bars
_HEAVY_COSTS = 0.05  # of equity a year
_THRESHOLD_RULES = ("long-flat", "long-short")
_FLAGS = ("adopted", "refitted")


class _Method(NamedTuple):
    """All that differs between the strategies: their settings, their class, and how symbols get forecasts."""

    name: str
    settings: Any
    strategy: type[WeightStrategy]
    forecast: Callable[..., tuple[dict[str, Forecasts], list[str]]]


def _find_method(strategy: str) -> _Method:
    require_choice("strategy", strategy, ("follow-on", "patterns"))
    if strategy == "follow-on":
        return _Method(strategy, CandleSettings, FollowOnStrategy, forecast_symbols)
    from ..indicators.pattern_settings import PatternSettings
    from ..strategies.patterns import PatternStrategy
    from .pattern_labelling import forecast_patterns

    return _Method(strategy, PatternSettings, PatternStrategy, forecast_patterns)


@dataclass(frozen=True, repr=False, eq=False)
class BacktestResult(Result):
    """What `backtest` found. Every figure starts at the first decision, so warm-up is in none.

    Attributes
    ----------
    runs : dict
        A `Run` under `strategy`, `buy_and_hold` and `no_clusters`, the same rule with one cluster.
    decisions : DataFrame
        For each bar and symbol: the label, the fields of its `Forecast`, the model's other outputs, and the
        rule's `weight`.
    by_cost : DataFrame
        Each run's Sharpe ratio at other commissions, for the same decisions.
    models : dict
        Each symbol's `CandleModel`, or `RollingPatterns`, at its last bar.
    """

    runs: dict[str, Run]
    evidence: Evidence
    decisions: pd.DataFrame
    by_cost: pd.DataFrame
    models: dict[str, Any]
    prices: Prices
    periods_per_year: float
    settings: dict[str, Any]
    notes: list[str]

    @property
    def metrics(self) -> pd.DataFrame:
        """The six metrics of each run."""
        return pd.DataFrame({name: run.metrics for name, run in self.runs.items()}).T

    @property
    def equity(self) -> pd.DataFrame:
        """Each run's equity at each close."""
        return pd.DataFrame({name: run.equity for name, run in self.runs.items()})

    @property
    def returns(self) -> pd.DataFrame:
        """Each run's net return from each close to the next."""
        return pd.DataFrame({name: run.returns for name, run in self.runs.items()})

    @property
    def fills(self) -> pd.DataFrame:
        """The strategy's filled orders."""
        return self.runs["strategy"].fills

    @property
    def by_year(self) -> pd.DataFrame:
        """Each run's return in each calendar year."""
        return returns_by_year(pd.DataFrame({name: run.returns for name, run in self.runs.items()}))

    @property
    def title(self) -> str:
        first, last = map(format_date, self.runs["strategy"].equity.index[[0, -1]])
        kind = "Pattern backtest" if self.settings["strategy"] == "patterns" else "Backtest"
        return f"{kind} of {name_symbols(self.prices)}, {first} to {last}"

    @property
    def verdicts(self) -> list[Verdict]:
        strategy, evidence = self.runs["strategy"], self.evidence
        return [
            against_buy_and_hold(strategy, self.runs["buy_and_hold"]),
            against_luck(strategy, self.runs["no_clusters"], evidence.p_value, len(evidence.placebo_sharpes)),
        ]

    @property
    def tables(self) -> list[Table]:
        return [Table("After costs", self.metrics.rename(RUN_NAMES), METRIC_FORMATS)]

    def _facts(self) -> dict[str, Any]:
        strategy, evidence = self.runs["strategy"], self.evidence
        return {
            "start": strategy.equity.index[0],
            "end": strategy.equity.index[-1],
            "periods_per_year": self.periods_per_year,
            **{name: run.metrics for name, run in self.runs.items()},
            "orders": strategy.orders,
            "evidence": {
                "p_value": evidence.p_value,
                "placebos": len(evidence.placebo_sharpes),
                "break_even_bps": evidence.break_even_bps,
            },
            "settings": self.settings,
            "data": describe_data(self.prices),
        }


def backtest(
    source: Source = DEFAULT_SAMPLE,
    *,
    strategy: str = STRATEGY,
    start: DateLike = None,
    end: DateLike = None,
    placebos: int = PLACEBOS,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> BacktestResult:
    """Backtest a strategy beside buy-and-hold and a control without clusters.

    Parameters
    ----------
    source, start, end
        As for `load_prices`. Warm-up begins at `start`. Several symbols share one account.
    strategy : "follow-on" or "patterns"
    placebos : int
        How many runs with shifted labels the p-value rests on.
    jobs, scheduler
        As for `workers`: where symbols are labelled and placebos are run.
    **settings
        Any field of `CandleSettings` (for patterns, `PatternSettings`), `RuleSettings` or `Account`, such as
        `n_clusters`, `rule` or `cost_bps`.
    """
    method = _find_method(strategy)
    model, rule, account = split_settings(settings, method.settings, RuleSettings, Account)
    require_whole("placebos", placebos, 0, MAX_PLACEBOS)
    with workers(jobs, scheduler):
        return _backtest(load_prices(source, start, end), method, model, rule, account, placebos)


def _backtest(
    loaded: Prices, method: _Method, model: Any, rule: RuleSettings, account: Account, placebos: int
) -> BacktestResult:
    forecasts, left_out = method.forecast(loaded, model, spare_bars=2)
    prices = loaded.only(forecasts)
    market = Market.from_prices(prices)
    slices = Slices(market, [each.frame.index for each in forecasts.values()])

    def shifted(shifts: Array) -> Targets:
        return slices.targets([each.weights(rule, shift) for each, shift in zip(forecasts.values(), shifts)])

    weights = {symbol: each.weights(rule) for symbol, each in forecasts.items()}
    controls, _ = method.forecast(prices, replace(model, n_clusters=1))
    targets = {
        "strategy": slices.targets(list(weights.values())),
        "buy_and_hold": slices.targets([np.ones(len(each)) for each in weights.values()]),
        "no_clusters": slices.targets([each.weights(rule) for each in controls.values()]),
    }
    first = int(targets["strategy"].steps[0])
    engine = Engine(prices, market, account, first, scored_periods(market.dates, first))
    columns = getattr(model, "columns", ())
    runs = {
        "strategy": engine.run("the strategy", method.strategy, columns, **asdict(model), **vars(rule)),
        "buy_and_hold": engine.follow("buy-and-hold", targets["buy_and_hold"]),
        "no_clusters": engine.follow("the control", targets["no_clusters"]),
    }
    shifts = draw_shifts([len(each) for each in weights.values()], placebos, model.seed)
    settings = {"strategy": method.name, **asdict(model), **vars(rule), **asdict(account)}
    with Journal(journal_key(["backtest", settings, placebos], prices)) as journal:
        evidence = weigh_evidence(engine, shifted, shifts, targets["buy_and_hold"], journal)
    return BacktestResult(
        runs=runs,
        evidence=evidence,
        decisions=_decisions(forecasts, weights),
        by_cost=_sharpe_by_cost(engine, targets),
        models={symbol: each.model for symbol, each in forecasts.items()},
        prices=prices,
        periods_per_year=engine.periods_per_year,
        settings=settings,
        notes=[*_trading_notes(engine, runs, forecasts, rule), *left_out, *prices.notes],
    )


def _decisions(forecasts: Mapping[str, Forecasts], weights: Mapping[str, Array]) -> pd.DataFrame:
    frames = {symbol: each.frame.assign(weight=weights[symbol]) for symbol, each in forecasts.items()}
    decisions = pd.concat(frames, names=["symbol"]).reset_index("symbol").sort_index(kind="stable")
    return decisions.astype({"label": int} | {flag: bool for flag in _FLAGS if flag in decisions})


def _sharpe_by_cost(engine: Engine, targets: Mapping[str, Targets]) -> pd.DataFrame:
    costs = pd.Index(sorted({*_COSTS_BPS, engine.account.cost_bps}), name="cost_bps")
    return pd.DataFrame(
        {name: [ledger_sharpe(engine, each, cost) for cost in costs] for name, each in targets.items()}, costs
    )


def _cost_notes(account: Account, turnover: float, rule: RuleSettings) -> list[str]:
    """Why an account that trades very often, as on minute bars, loses even where its forecasts are no worse."""
    bps = account.cost_bps + account.slippage_bps
    if (share := turnover * bps / 1e4) < _HEAVY_COSTS:
        return []
    remedy = "A higher threshold_bps trades" if rule.rule in _THRESHOLD_RULES else "Longer bars trade"
    return [
        f"Costs ran at {share:,.0%} of equity a year: the strategy traded {turnover:,.0f} times its equity a year, "
        f"at {bps:g} bps. {remedy} less."
    ]


def _trading_notes(
    engine: Engine, runs: Mapping[str, Run], forecasts: Mapping[str, Forecasts], rule: RuleSettings
) -> list[str]:
    strategy = runs["strategy"]
    notes = strategy.notes("the strategy")
    if not strategy.orders.filled:
        notes.append("The strategy never traded.")
    notes += _cost_notes(engine.account, strategy.metrics["turnover"], rule)
    if rule.rule in _THRESHOLD_RULES:
        passed = [each.frame["expected_return"].abs() > rule.threshold(each.bar_days) for each in forecasts.values()]
        if (share := np.concatenate(passed).mean()) < _RARELY:
            notes.append(
                f"The forecast passed the threshold on only {share:.1%} of bars. A lower threshold_bps trades more."
            )
    for symbol, dates in strategy.fills[strategy.fills["kind"] == "close"].groupby("symbol").groups.items():
        stale = "the opens then repeated the last close and could not be traded"
        notes.append(
            f"{symbol}: {len(dates):,} orders from {format_date(dates[0])} to {format_date(dates[-1])} filled at "
            f"the next close, since {stale if 'open' in engine.prices[str(symbol)] else 'there are no opens'}."
        )
    dearest = np.nanmax(engine.market.closes)
    if engine.account.whole_shares and dearest > 0.1 * engine.account.cash / len(forecasts):
        notes.append(f"Shares cost up to {dearest:,.2f}, so whole shares may leave a holding far short of its target.")
    return notes
