"""Cluster a universe once, and describe it: the job behind `kbars clusters`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..base.errors import KbarsError
from ..base.settings import split_settings
from ..clustering.outliers import rolling_outliers
from ..data.load import DateLike, Source, load_prices
from ..data.prices import Prices, name_symbols
from ..data.symbols import standard_symbol
from ..data.timing import format_date
from ..portfolio.clusters import OUTLIER, Clusters, cluster_assets
from ..portfolio.features import LABELS, asset_features
from ..portfolio.settings import DEFAULT_UNIVERSE, ClusterSettings, FeatureSettings
from .result import Result, Table, describe_data

FEATURE_FORMATS = {
    "return": ".1%",
    "volatility": ".1%",
    "pe": ",.1f",
    "dividend_yield": ".2%",
    "dividend_rate": ",.2f",
    "price_to_book": ",.1f",
    "market_cap": ",.0f",
}


def feature_table(title: str, frame: pd.DataFrame) -> Table:
    """A table of assets or clusters, with each feature under its usual name and in its usual form."""
    formats = {LABELS[name]: form for name, form in FEATURE_FORMATS.items()}
    return Table(title, frame.rename(columns=LABELS), {**formats, "cluster": "d", "size": ",d", "distance": ".2f"})


@dataclass(frozen=True, repr=False, eq=False)
class AssetClusters(Result):
    """What `cluster_study` found. It describes the past, and is no backtest.

    Attributes
    ----------
    clusters : Clusters
        Which `sample_universe` takes.
    left_out : dict
        The reason for each symbol that could not be measured.
    symbol : str
        The asset whose `return_outliers` are marked, by the rolling three-sigma rule.
    """

    clusters: Clusters
    left_out: dict[str, str]
    symbol: str
    return_outliers: pd.DataFrame
    prices: Prices
    settings: dict[str, Any]
    notes: list[str]

    @property
    def span(self) -> tuple[Any, Any]:
        """The first and last dates."""
        return min(bars.index[0] for bars in self.prices.values()), max(bars.index[-1] for bars in self.prices.values())

    @property
    def title(self) -> str:
        return f"Clusters of {len(self.clusters.assets):,} assets, {' to '.join(map(format_date, self.span))}"

    @property
    def tables(self) -> list[Table]:
        clusters = self.clusters
        shown = [name for name in FEATURE_FORMATS if name in clusters.features] or ["return", "volatility"]
        outliers = clusters.assets.loc[list(clusters.outliers), shown].assign(reason=list(clusters.outliers.values()))
        described = clusters.describe().loc[:, ["name", "size", *shown, "typical"]]
        tables = [feature_table("Clusters, by their medians", described)]
        if len(outliers):
            tables.append(feature_table("Outliers", outliers.rename_axis("outlier")))
        return tables

    def _facts(self) -> dict[str, Any]:
        clusters, marked = self.clusters, self.return_outliers
        assets = clusters.assets.to_dict("index")
        for symbol, row in assets.items():
            row["outlier"] = clusters.outliers.get(symbol)
            if row["cluster"] == OUTLIER:
                row["cluster"] = None
        described = clusters.describe().assign(centroid=clusters.centroids.to_dict("records"))
        return {
            "start": self.span[0],
            "end": self.span[1],
            "features": clusters.features,
            "n_clusters": clusters.n_clusters,
            "inertia": clusters.inertia,
            "curve": clusters.curve.reset_index().to_dict("records"),
            "clusters": described.reset_index().to_dict("records"),
            "outliers": list(clusters.outliers),
            "left_out": self.left_out,
            "assets": assets,
            "return_outliers": {"symbol": self.symbol, "dates": list(marked.index[marked["outlier"]])},
            "settings": self.settings,
            "data": describe_data(self.prices),
        }


def cluster_study(
    source: Source = DEFAULT_UNIVERSE,
    *,
    start: DateLike = None,
    end: DateLike = None,
    fundamentals: Any = None,
    membership: Any = None,
    symbol: str | None = None,
    **settings: Any,
) -> AssetClusters:
    """Run `asset_features` and `cluster_assets`, for a summary or a report.

    Parameters
    ----------
    source, start, end, fundamentals, membership
        As for `asset_features`.
    symbol : str, optional
        The asset whose outlying returns are charted. By default the first.
    **settings
        Any field of `FeatureSettings` or `ClusterSettings`, such as `features`, `n_clusters` or `scaling`.
    """
    measured, chosen = split_settings(settings, FeatureSettings, ClusterSettings)
    prices = load_prices(source, start, end)
    if len(prices) < 2:
        raise KbarsError(f"Clusters need several symbols, and there is only {name_symbols(prices)}.")
    table = asset_features(prices, fundamentals=fundamentals, membership=membership, **vars(measured))
    spellings = {standard_symbol(name): name for name in prices}
    if symbol is not None and standard_symbol(symbol) not in spellings:
        raise KbarsError(f"There is no {symbol} to chart. The symbols are {name_symbols(prices)}.")
    charted = str(table.index[0]) if symbol is None else spellings[standard_symbol(symbol)]
    clusters = cluster_assets(table, **vars(chosen))
    return AssetClusters(
        clusters=clusters,
        left_out=table.attrs["left_out"],
        symbol=charted,
        return_outliers=rolling_outliers(prices[charted].loc[:, "close"].pct_change().iloc[1:]),
        prices=prices,
        settings={**vars(measured), **vars(chosen)},
        notes=[*clusters.notes, *prices.notes],
    )
