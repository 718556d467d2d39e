"""`kbars clusters` and `kbars portfolio`."""

from dataclasses import replace
from typing import Any

from typer import Typer

from .. import runs
from ..base.errors import KbarsError
from ..portfolio import settings as known
from ..portfolio.settings import DEFAULT_UNIVERSE, ClusterSettings, FeatureSettings, PortfolioSettings
from . import options
from .command import READING, Option, Request, command
from .options import number_or_word, one_of

app = Typer()


def _split(texts: list[str]) -> list[str]:
    return [part.strip() for text in texts for part in text.split(",") if part.strip()]


def _parse_bounds(rules: list[str]) -> dict[str, list[float | None]]:
    bounds: dict[str, list[float | None]] = {}
    for rule in _split(rules):
        name, upper, number = rule.partition("<" if "<" in rule else ">")
        try:
            limit = float(number.removeprefix("="))
        except ValueError as error:
            raise KbarsError(f"A bound reads like 'pe<200' or 'dividend_yield>0.02', not {rule!r}.") from error
        ends = bounds.setdefault(name.strip().lower(), [None, None])
        if ends[upper == "<"] is not None:
            raise KbarsError(f"{name.strip()}{upper} is given twice. Give each bound once.")
        ends[upper == "<"] = limit
    return bounds


def _with_defaults(panel: list[Option], *kinds: type) -> list[Option]:
    """Each option with the default that one of these settings classes gives it."""
    defaults = {each.name: getattr(kind, each.name) for kind in kinds for each in panel if hasattr(kind, each.name)}
    return [replace(each, default=defaults[each.name] or None) for each in panel]


_DATA = [*READING, options.FUNDAMENTALS, options.MEMBERSHIP]
_CLUSTERING = [
    Option("features", str, f"Any of {', '.join(known.FEATURES)}, with commas between; or correlation."),
    Option("scaling", str, one_of(known.SCALINGS)),
    replace(options.N_CLUSTERS, kind=str, help="A number of clusters, elbow or silhouette.", parse=number_or_word),
    Option("max_clusters", int, "The largest k that elbow and silhouette try."),
    Option(
        "outlier_sigmas",
        float,
        "How far from the mean of a feature an outlier lies. 0 finds none.",
        parse=lambda sigmas: sigmas or None,
    ),
    Option(
        "bounds",
        list[str],
        "Keep only assets within this, such as 'pe<200'.",
        flags=("--bound",),
        metavar="RULE",
        parse=_parse_bounds,
    ),
    Option("exclude", list[str], "Symbols to set aside, with commas between.", parse=_split),
    Option("min_history_years", float, "An asset is included once it has this many years of bars."),
]
_CLUSTERS = {
    "Options": [options.SEED],
    "Data": _DATA,
    "Clusters": _with_defaults(_CLUSTERING, FeatureSettings, ClusterSettings),
    "Output": [Option("symbol", str, "The asset whose outlying returns are charted. By default the first.")],
}


@command(app, "results/clusters", _CLUSTERS)
def clusters(request: Request, **settings: Any) -> None:
    """Cluster stocks by return, volatility, fundamentals or correlation (default: sample:stocks)."""
    request.deliver(runs.cluster_study(request.prices(DEFAULT_UNIVERSE), **settings))


_HOLDING = [
    Option(
        "n_names",
        int,
        f"How many to hold: {known.NAMES}, or half of a small universe.",
        flags=("--n-names", "--names", "-n"),
    ),
    Option("allocation", str, "Each cluster's quota: proportional to its size, or equal."),
    Option("pick", str, "Within a cluster: random, centroid, or by a feature, as in return or -volatility."),
    Option("weighting", str, one_of(known.WEIGHTINGS)),
    Option("max_weight", float, "A cap on each name: 0.1 is 10%."),
    Option("rebalance", str, f"{one_of(known.SCHEDULES)} Or a number of bars.", parse=number_or_word),
    Option("lookback_years", float, "How far back the features reach."),
    Option("keep_holdings", bool, "Keep a holding that still fits its cluster's quota."),
]
_PORTFOLIO = {
    "Options": [Option("draws", int, "How many portfolios to draw for each method.", known.DRAWS), options.SEED],
    "Data": [*_DATA, Option("sectors", str, "A table of sectors, to compare with picks by sector.", metavar="PATH")],
    "Clusters": _with_defaults(_CLUSTERING, PortfolioSettings),
    "Portfolio": _with_defaults(_HOLDING, PortfolioSettings),
    "Account": options.LONG_ACCOUNT,
    "Workers": options.WORKERS,
}


@command(app, "results/portfolio", _PORTFOLIO)
def portfolio(request: Request, **settings: Any) -> None:
    """Backtest portfolios drawn from clusters, and say whether they beat random picks (default: sample:stocks)."""
    request.deliver(runs.portfolio_study(request.prices(DEFAULT_UNIVERSE), **settings))
