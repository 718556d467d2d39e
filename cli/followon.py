"""`kbars backtest` and `kbars signal`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from .. import runs
from ..data.settings import DEFAULT_SAMPLE
from ..indicators.settings import CandleSettings
from ..runs.settings import PLACEBOS
from ..strategies.settings import Account, RuleSettings
from . import options
from .output import deliver

app = Typer()

Placebos = Annotated[int, Option(help="How many runs with shifted labels the p-value rests on.")]


@app.command()
def backtest(
    sources: options.Sources = None,
    start: options.Start = None,
    end: options.End = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    adjusted: options.Adjusted = False,
    seed: options.Seed = CandleSettings.seed,
    placebos: Placebos = PLACEBOS,
    n_clusters: options.Clusters = CandleSettings.n_clusters,
    window: options.Window = CandleSettings.window,
    features: options.Features = str(CandleSettings.features),
    rule: options.Rule = str(RuleSettings.rule),
    threshold_bps: options.ThresholdBps = RuleSettings.threshold_bps,
    cash: options.Cash = Account.cash,
    cost_bps: options.CostBps = Account.cost_bps,
    slippage_bps: options.SlippageBps = Account.slippage_bps,
    borrow_rate: options.BorrowRate = Account.borrow_rate,
    cash_rate: options.CashRate = Account.cash_rate,
    max_exposure: options.MaxExposure = Account.max_exposure,
    whole_shares: options.WholeShares = Account.whole_shares,
    out: options.Out = Path("results/backtest"),
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Backtest the follow-on strategy, and say whether the clusters earned anything (default: sample:nasdaq)."""
    deliver(runs.backtest(**_arguments(locals())), out, no_report, as_json)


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
