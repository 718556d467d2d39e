"""`kbars clusters` and `kbars portfolio`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from .. import runs
from ..base.errors import KbarsError
from ..portfolio import settings
from ..portfolio.settings import ClusterSettings, FeatureSettings, PortfolioSettings
from ..strategies.settings import Account
from . import options
from .output import deliver

app = Typer()


def _option(panel: str, text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel=panel, **more)


def _one_of(choices: tuple[str, ...]) -> str:
    return f"One of {', '.join(choices)}."


Fundamentals = Annotated[
    list[str] | None, _option("Data", "A table of fundamentals, or a folder of dated ones.", metavar="PATH")
]
Membership = Annotated[str | None, _option("Data", "A table of who was in the index, and when.", metavar="PATH")]
Sectors = Annotated[str | None, _option("Data", "A table of sectors, to compare with picks by sector.", metavar="PATH")]

Features = Annotated[
    str, _option("Clusters", f"Any of {', '.join(settings.FEATURES)}, with commas between; or correlation.")
]
Scaling = Annotated[str, _option("Clusters", _one_of(settings.SCALINGS))]
Count = Annotated[
    str, _option("Clusters", "How many clusters: a number, elbow or silhouette.", "--n-clusters", "--clusters", "-k")
]
MaxClusters = Annotated[int, _option("Clusters", "The largest k that elbow and silhouette try.")]
Sigmas = Annotated[float, _option("Clusters", "How far from the mean of a feature an outlier lies. 0 finds none.")]
Bounds = Annotated[
    list[str] | None, _option("Clusters", "Keep only assets within this, such as 'pe<200'.", "--bound", metavar="RULE")
]
Exclude = Annotated[list[str] | None, _option("Clusters", "Symbols to set aside, with commas between.")]
MinHistory = Annotated[float, _option("Clusters", "An asset is included once it has this many years of bars.")]
Symbol = Annotated[str | None, _option("Output", "The asset whose outlying returns are charted. By default the first.")]

Names = Annotated[
    int | None,
    _option(
        "Portfolio", f"How many to hold: {settings.NAMES}, or half of a small universe.", "--n-names", "--names", "-n"
    ),
]
Allocation = Annotated[str, _option("Portfolio", "Each cluster's quota: proportional to its size, or equal.")]
Pick = Annotated[
    str, _option("Portfolio", "Within a cluster: random, centroid, or by a feature, as in return or -volatility.")
]
Weighting = Annotated[str, _option("Portfolio", _one_of(settings.WEIGHTINGS))]
MaxWeight = Annotated[float | None, _option("Portfolio", "A cap on each name: 0.1 is 10%.")]
Rebalance = Annotated[str, _option("Portfolio", f"{_one_of(settings.SCHEDULES)} Or a number of bars.")]
Lookback = Annotated[float, _option("Portfolio", "How far back the features reach.")]
Keep = Annotated[bool, _option("Portfolio", "Keep a holding that still fits its cluster's quota.")]
Draws = Annotated[int, _option("Portfolio", "How many portfolios to draw for each method.")]


@app.command()
def clusters(
    sources: options.Sources = None,
    start: options.Start = None,
    end: options.End = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    adjusted: options.Adjusted = False,
    fundamentals: Fundamentals = None,
    membership: Membership = None,
    seed: options.Seed = ClusterSettings.seed,
    features: Features = str(FeatureSettings.features),
    scaling: Scaling = ClusterSettings.scaling,
    n_clusters: Count = str(ClusterSettings.n_clusters),
    max_clusters: MaxClusters = ClusterSettings.max_clusters,
    outlier_sigmas: Sigmas = ClusterSettings.outlier_sigmas or 0.0,
    bounds: Bounds = None,
    exclude: Exclude = None,
    min_history_years: MinHistory = FeatureSettings.min_history_years,
    symbol: Symbol = None,
    out: options.Out = Path("results/clusters"),
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Cluster stocks by return, volatility, fundamentals or correlation (default: sample:stocks)."""
    given = dict(locals())
    from ..runs.asset_clusters import cluster_study

    deliver(cluster_study(**_arguments(given)), out, no_report, as_json)


@app.command()
def portfolio(
    sources: options.Sources = None,
    start: options.Start = None,
    end: options.End = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    adjusted: options.Adjusted = False,
    fundamentals: Fundamentals = None,
    membership: Membership = None,
    sectors: Sectors = None,
    seed: options.Seed = PortfolioSettings.seed,
    features: Features = str(PortfolioSettings.features),
    scaling: Scaling = PortfolioSettings.scaling,
    n_clusters: Count = str(PortfolioSettings.n_clusters),
    max_clusters: MaxClusters = PortfolioSettings.max_clusters,
    outlier_sigmas: Sigmas = PortfolioSettings.outlier_sigmas or 0.0,
    bounds: Bounds = None,
    exclude: Exclude = None,
    min_history_years: MinHistory = PortfolioSettings.min_history_years,
    n_names: Names = PortfolioSettings.n_names,
    allocation: Allocation = PortfolioSettings.allocation,
    pick: Pick = PortfolioSettings.pick,
    weighting: Weighting = PortfolioSettings.weighting,
    max_weight: MaxWeight = PortfolioSettings.max_weight,
    rebalance: Rebalance = str(PortfolioSettings.rebalance),
    lookback_years: Lookback = PortfolioSettings.lookback_years,
    keep_holdings: Keep = PortfolioSettings.keep_holdings,
    draws: Draws = settings.DRAWS,
    cash: options.Cash = Account.cash,
    cost_bps: options.CostBps = Account.cost_bps,
    slippage_bps: options.SlippageBps = Account.slippage_bps,
    cash_rate: options.CashRate = Account.cash_rate,
    max_exposure: options.MaxExposure = Account.max_exposure,
    whole_shares: options.WholeShares = Account.whole_shares,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    out: options.Out = Path("results/portfolio"),
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Backtest portfolios drawn from clusters, and say whether they beat random picks (default: sample:stocks)."""
    given = dict(locals())
    from ..base.parallel import workers

    with workers(jobs, scheduler):
        result = runs.portfolio_study(**_arguments(given))
    deliver(result, out, no_report, as_json)


def _arguments(given: dict[str, Any]) -> dict[str, Any]:
    counts = {name: int(given[name]) for name in ("n_clusters", "rebalance") if given.get(name, "").isdecimal()}
    parsed = {
        "bounds": _parse_bounds(given["bounds"] or []) or None,
        "exclude": [name.strip() for names in given["exclude"] or [] for name in names.split(",") if name.strip()],
        "outlier_sigmas": given["outlier_sigmas"] or None,
    }
    return options.run_arguments(given, settings.DEFAULT_UNIVERSE) | counts | parsed


def _parse_bounds(rules: list[str]) -> dict[str, list[float | None]]:
    bounds: dict[str, list[float | None]] = {}
    for rule in (each for rules in rules for each in rules.split(",")):
        name, upper, number = rule.partition("<" if "<" in rule else ">")
        try:
            bounds.setdefault(name.strip().lower(), [None, None])[upper == "<"] = float(number.removeprefix("="))
        except ValueError as error:
            raise KbarsError(f"A bound reads like 'pe<200' or 'market_cap>1e10', not {rule!r}.") from error
    return bounds
