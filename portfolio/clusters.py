"""Cluster assets once, and describe the result."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..base.errors import KbarsError
from ..base.settings import split_settings
from ..clustering.outliers import z_scores
from ..data.prices import name_symbols
from .features import LABELS, asset_features
from .grouping import are_factors, group_assets, reasons_to_set_aside, scale_for, unknown_exclusions
from .names import name_clusters
from .settings import ClusterSettings, FeatureSettings

OUTLIER = -1  # in place of a cluster


@dataclass(frozen=True, eq=False, repr=False)
class Clusters:
    """What `cluster_assets` found. Clusters are numbered from 0, the largest first.

    Attributes
    ----------
    assets : DataFrame
        The unscaled features that were given, with each asset's `cluster` (-1 for an outlier), that
        cluster's `name`, and the asset's `distance` from its centroid after scaling.
    features : list of str
        The columns that were clustered on.
    outliers : dict
        The reason for each symbol that was set aside.
    ended : list of str
        Symbols whose prices stop early. They are clustered, but cannot be bought.
    centroids, starts : DataFrame
        In the features' own units: after fitting, and where k-means++ first put them.
    curve : DataFrame
        Inertia and silhouette by k.
    inertia : float
        After scaling.
    """

    assets: pd.DataFrame
    features: list[str]
    names: list[str]
    outliers: dict[str, str]
    ended: list[str]
    centroids: pd.DataFrame
    starts: pd.DataFrame
    curve: pd.DataFrame
    inertia: float
    settings: ClusterSettings
    notes: list[str]

    @property
    def n_clusters(self) -> int:
        """How many clusters there are."""
        return len(self.names)

    @property
    def labels(self) -> pd.Series:
        """Each symbol's cluster; -1 for an outlier."""
        return self.assets.loc[:, "cluster"]

    @property
    def members(self) -> pd.DataFrame:
        """`assets` without the outliers."""
        return self.assets.loc[self.labels != OUTLIER]

    @property
    def eligible(self) -> pd.DataFrame:
        """All that may be sampled: `members` and, in the nearest cluster, outliers by sigma; none that `ended`."""
        values = self.assets[self.features].to_numpy(float)
        allowed = (reasons_to_set_aside(self.assets, self.settings) == "") & np.isfinite(values).all(axis=1)
        allowed &= ~self.assets.index.isin(self.ended)
        table, strays = self.assets.loc[allowed].copy(), (self.labels == OUTLIER).to_numpy()[allowed]
        scale = scale_for(self.members[self.features].to_numpy(float), self.features, self.settings)
        offsets = scale.apply(values[allowed][strays])[:, None] - scale.apply(self.centroids.to_numpy())
        distances = np.linalg.norm(offsets, axis=2)
        table.loc[strays, "cluster"], table.loc[strays, "distance"] = distances.argmin(axis=1), distances.min(axis=1)
        return table.assign(name=np.array(self.names)[table["cluster"]])

    def describe(self) -> pd.DataFrame:
        """Each cluster's name and size, its members' median features, and those nearest its centroid."""
        groups = self.members.sort_values("distance", kind="stable").groupby("cluster")
        numbers = self.assets.select_dtypes("number").columns.drop(["cluster", "distance"])
        table = pd.DataFrame(groups[[name for name in numbers if not are_factors([name])]].median())
        table.insert(0, "size", groups.size())
        table.insert(0, "name", self.names)
        return table.assign(typical=[", ".join(map(str, rows.index[:4])) for _, rows in groups])

    def __repr__(self) -> str:
        return f"{self.describe().to_string(float_format='{:.3g}'.format)}\n{self._outlier_line()}"

    def _repr_html_(self) -> str:
        return f"{self.describe().to_html(float_format='{:.3g}'.format)}<p>{html.escape(self._outlier_line())}</p>"

    def _outlier_line(self) -> str:
        return f"Outliers: {name_symbols(map(str, self.outliers), 20) or 'none'}"


def cluster_assets(
    table: Any, n_clusters: int | str = ClusterSettings.n_clusters, *, features: Any = None, **settings: Any
) -> Clusters:
    """Cluster assets by k-means++ with restarts, after setting the outliers aside.

    Parameters
    ----------
    table : DataFrame by symbol, or prices
        What `asset_features` gives, or features of your own. Prices go through `asset_features` first.
    n_clusters : int, "elbow" or "silhouette"
    features : list of str, optional
        The columns to cluster on. By default those that `asset_features` was asked for, or all numeric ones.
    **settings
        Any other field of `ClusterSettings`: `scaling`, `outlier_sigmas`, `bounds`, `exclude`, `seed`.
    """
    (chosen,) = split_settings({"n_clusters": n_clusters, **settings}, ClusterSettings)
    if not _is_by_symbol(table):
        table, features = asset_features(table, features or FeatureSettings.features), None
    columns, left_out = _columns(table, features), table.attrs.get("left_out", {})
    ended = table.attrs.get("ended", [])
    notes = [
        *[f"{len(left_out):,} of the assets could not be measured: {name_symbols(left_out)}."] * bool(left_out),
        *table.attrs.get("notes", []),
        *unknown_exclusions([*table.index, *left_out], chosen),
        *(f"{symbol}: left out, since {reason}." for symbol, reason in left_out.items()),
    ]
    table = pd.DataFrame(dict(table.items())).sort_index()  # without attrs, which pandas copies at every step
    values = table[columns].to_numpy(float)
    reasons = _outlier_reasons(table, columns, chosen)
    kept = reasons == ""
    if kept.sum() < (1 if isinstance(n_clusters, str) else n_clusters):
        raise KbarsError(
            f"Only {kept.sum():,} assets are left to cluster, after {(~kept).sum():,} outliers. "
            "Give more assets, fewer clusters or wider bounds, in which 0.02 is 2%."
        )
    grouping = group_assets(values[kept], columns, chosen, thorough=True)
    names = name_clusters(table.loc[kept], columns, grouping)
    if not isinstance(n_clusters, str) and len(names) < n_clusters:
        notes.insert(0, f"There are only {len(names)} distinct assets, and so only that many clusters.")
    labels, distances = np.full(len(table), OUTLIER), np.full(len(table), np.nan)
    labels[kept], distances[kept] = grouping.labels, grouping.distances
    clusters = pd.RangeIndex(len(names), name="cluster")
    return Clusters(
        assets=table.assign(cluster=labels, name=np.array([*names, "outlier"])[labels], distance=distances),
        features=columns,
        names=names,
        outliers=dict(zip(table.index[~kept], reasons[~kept])),
        ended=ended,
        centroids=pd.DataFrame(grouping.centroids, clusters, columns),
        starts=pd.DataFrame(grouping.starts, clusters, columns),
        curve=pd.DataFrame(grouping.curve),
        inertia=grouping.inertia,
        settings=chosen,
        notes=notes,
    )


def _is_by_symbol(table: Any) -> bool:
    """Whether `table` holds features, and not prices in wide or long form."""
    if not isinstance(table, pd.DataFrame) or isinstance(table.index, pd.DatetimeIndex | pd.MultiIndex):
        return False
    return not {"date", "close"} <= {str(name).lower() for name in table.columns}


def _columns(table: pd.DataFrame, features: str | Sequence[str] | None) -> list[str]:
    numeric = list(table.select_dtypes("number").columns)
    if features is None:
        columns = [name for name in table.attrs.get("features", ()) if name in numeric] or numeric
    elif isinstance(features, str):
        columns = [features] if features in numeric else list(FeatureSettings(features=features).features)
    else:
        columns = list(features)
    if not columns or not set(columns) <= set(numeric):
        raise KbarsError(f"Cannot cluster on {columns}. The numeric columns are {numeric}.")
    if table.index.has_duplicates:
        raise KbarsError(f"{table.index[table.index.duplicated()][0]} has two rows of features. Keep one.")
    if taken := {"cluster", "distance"} & set(columns):
        raise KbarsError(f"{min(taken)} is a column of the result. Rename it, or leave it out of features.")
    return columns


def _outlier_reasons(table: pd.DataFrame, columns: list[str], settings: ClusterSettings) -> Any:
    """Names, bounds and gaps come first, so that what they remove does not widen the deviations."""
    values, reasons = table[columns].to_numpy(float), reasons_to_set_aside(table, settings)
    labels = [LABELS.get(name, name) for name in columns]
    for row, column in np.argwhere(~np.isfinite(values)):
        reasons[row] = reasons[row] or f"{labels[column]} is not known"
    rows = np.flatnonzero(reasons == "")
    if settings.outlier_sigmas and len(rows) and not are_factors(columns):
        for row, scores in zip(rows, z_scores(values[rows])):
            reasons[row] = "; ".join(
                f"{label} is {abs(score):.1f} sigma {'above' if score > 0 else 'below'} the mean"
                for label, score in zip(labels, scores)
                if abs(score) > settings.outlier_sigmas
            )
    return reasons
