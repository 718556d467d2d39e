"""`kbars backtest` and `kbars signal`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from .. import runs
from ..base.errors import KbarsError
from ..data.settings import DEFAULT_SAMPLE
from ..indicators.pattern_settings import PatternSettings
from ..indicators.settings import CandleSettings
from ..runs.settings import PLACEBOS, STRATEGY
from ..strategies.settings import Account, RuleSettings
from . import options, pattern_options
from .output import deliver

app = Typer()

_PATTERNS_ONLY = ("length", "step", "channel_weights", "band", "horizon", "refit_every")

Placebos = Annotated[int, Option(help="How many runs with shifted labels the p-value rests on.")]


def _by_strategy(name: str, text: str, *flags: str) -> Any:
    defaults = f"{getattr(CandleSettings, name)}; for patterns, {getattr(PatternSettings, name)}"
    return Option(*flags, help=text, show_default=defaults, rich_help_panel="Model")


Clusters = Annotated[int | None, _by_strategy("n_clusters", "How many clusters.", "--n-clusters", "--clusters", "-k")]
Window = Annotated[int | None, _by_strategy("window", "How many of the latest bars are clustered.")]


@app.command()
def backtest(
    sources: options.Sources = None,
    strategy: Annotated[str, Option(help="follow-on or patterns.")] = STRATEGY,
    start: options.Start = None,
    end: options.End = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    adjusted: options.Adjusted = False,
    seed: options.Seed = CandleSettings.seed,
    placebos: Placebos = PLACEBOS,
    n_clusters: Clusters = None,
    window: Window = None,
    features: options.Features = str(CandleSettings.features),
    length: pattern_options.Length = None,
    step: pattern_options.Step = None,
    channel_weights: pattern_options.ChannelWeights = None,
    band: pattern_options.Band = None,
    horizon: pattern_options.Horizon = None,
    refit_every: pattern_options.RefitEvery = None,
    rule: options.Rule = str(RuleSettings.rule),
    threshold_bps: options.ThresholdBps = RuleSettings.threshold_bps,
    cash: options.Cash = Account.cash,
    cost_bps: options.CostBps = Account.cost_bps,
    slippage_bps: options.SlippageBps = Account.slippage_bps,
    borrow_rate: options.BorrowRate = Account.borrow_rate,
    cash_rate: options.CashRate = Account.cash_rate,
    max_exposure: options.MaxExposure = Account.max_exposure,
    whole_shares: options.WholeShares = Account.whole_shares,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    out: options.Out = Path("results/backtest"),
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Backtest a strategy, and say whether the clusters earned anything (default: sample:nasdaq)."""
    given = dict(locals())
    if strategy == STRATEGY and (wrong := [name for name in _PATTERNS_ONLY if given[name] is not None]):
        raise KbarsError(f"--{wrong[0].replace('_', '-')} is for patterns. Add --strategy patterns.")
    arguments = pattern_options.stated(_arguments(given))
    if features == CandleSettings.features:  # the default, which patterns have no use for
        del arguments["features"]
    deliver(runs.backtest(**arguments, jobs=jobs, scheduler=scheduler), out, no_report, as_json)


@app.command()
def signal(
    sources: options.Sources = None,
    start: options.Start = None,
    end: options.End = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    adjusted: options.Adjusted = False,
    seed: options.Seed = CandleSettings.seed,
    n_clusters: options.Clusters = CandleSettings.n_clusters,
    window: options.Window = CandleSettings.window,
    features: options.Features = str(CandleSettings.features),
    rule: options.Rule = str(RuleSettings.rule),
    threshold_bps: options.ThresholdBps = RuleSettings.threshold_bps,
    max_exposure: options.MaxExposure = Account.max_exposure,
    out: options.Out = Path("results/signal"),
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Give each symbol's latest candle type, the odds of the next, and the weight to hold."""
    deliver(runs.signal(**_arguments(locals())), out, no_report, as_json)


def _arguments(given: dict[str, Any]) -> dict[str, Any]:
    return options.run_arguments(given, DEFAULT_SAMPLE) | {"features": options.parse_features(given["features"])}
