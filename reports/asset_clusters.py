"""The page of `kbars clusters`."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..portfolio.clusters import OUTLIER, Clusters
from ..portfolio.features import LABELS, POSITIVE
from ..portfolio.grouping import are_factors
from ..runs.asset_clusters import FEATURE_FORMATS, AssetClusters, feature_table
from .page import Page, Section
from .style import INK, MUTED, RUN_COLOURS, cluster_colour, new_figure, plain, thin

_LABELLED = 30  # assets, up to which every ticker is printed and not only shown on hover
_WIDE_RANGE = 30  # from the least of a feature to the greatest, over which its axis is logarithmic
_MOST_MARKS = 3000
_OUTLIER_COLOUR = "#c0392b"


def build_page(result: AssetClusters) -> Page:
    """Lay out the result."""
    clusters, settings = result.clusters, result.clusters.settings
    by_correlation, (described, *outliers) = are_factors(clusters.features), result.tables
    flat, solid = _axes(clusters, 2), _axes(clusters, 3)
    features = f"{', '.join(map(_label, clusters.features))} · scaling: {settings.scaling}"
    if by_correlation:
        features = "correlation of returns"
    how = f"by {settings.n_clusters}" if isinstance(settings.n_clusters, str) else "as given"
    shown = {"return", "volatility", "sector", "distance", *([] if by_correlation else clusters.features)}
    members = clusters.assets.loc[:, ["cluster", "name", *(name for name in clusters.assets if name in shown)]]
    sections = [
        Section(
            "The clusters",
            "Hover for tickers. A black cross is a centroid; a red ring is an outlier, which took no part in the fit. "
            + ("Each factor is the correlation with a principal component of all returns. " if by_correlation else "")
            + "This describes the past: kbars portfolio tests whether it is of use.",
            {"clusters": scatter_figure(clusters, flat)},
            [described],
        ),
        Section(
            "How many clusters",
            "Inertia always falls as k grows, and the elbow is where it stops falling fast. "
            "Clusters that stand apart have a silhouette over 0.5; slices of one cloud score less.",
            {"elbow": elbow_figure(clusters.curve, clusters.n_clusters)},
            half=True,
        ),
        Section(
            "Centroids before and after fitting",
            "Each circle is where k-means++ put a centroid, in the best of the starts. The cross is where it ended.",
            {"centroids": movement_figure(clusters, flat)},
            half=True,
        ),
    ]
    if len(solid) == 3:
        text = "Drag to turn it. Black diamonds are centroids."
        if unused := [_label(name) for name in solid if name not in clusters.features]:
            text += f" The clusters did not use {' or '.join(unused)}."
        sections.append(Section("In three dimensions", text, {"clusters 3-D": scatter_figure(clusters, solid)}))
    if outliers:
        text = "Set aside before clustering. Those beyond the sigma limit can still be sampled into a portfolio."
        sections.append(Section("Outliers", text, tables=outliers))
    marked = result.return_outliers
    sections += [
        Section(
            f"{result.symbol}: outlying returns",
            f"{marked['outlier'].sum():,} of {len(marked):,} returns lie over three deviations from the mean of the "
            "last 21. Each widens the band, so a second one soon after may pass unmarked.",
            {"return outliers": return_outlier_figure(marked)},
        ),
        Section(
            "Members",
            "Click a heading to sort. Distance is from the centroid, after scaling. Cluster -1 is the outliers. "
            "members.csv has every feature.",
            tables=[feature_table("Members", members)],
        ),
    ]
    return Page(
        subtitle=(
            f"{len(clusters.members):,} assets in {clusters.n_clusters} clusters, k {how} · {features} · "
            f"{len(clusters.outliers):,} outliers · {len(result.left_out):,} left out"
        ),
        sections=sections,
        files={"members.csv": clusters.assets, "clusters.csv": clusters.describe()},
    )


def _label(name: str) -> str:
    return LABELS.get(name, name.replace("_", " "))


def _axes(clusters: Clusters, count: int) -> list[str]:
    """The features to draw: those that were clustered, then any others that there are."""
    others = clusters.assets.select_dtypes("number").columns.drop("cluster")
    return list(dict.fromkeys([*clusters.features, *others]))[:count]


def _axis(clusters: Clusters, name: str) -> dict[str, Any]:
    values, label = clusters.assets[name].dropna(), _label(name)
    logged = name in POSITIVE and values.max() > _WIDE_RANGE * values.min() > 0
    ticks = "~%" if FEATURE_FORMATS.get(name, "").endswith("%") else "~s" if name == "market_cap" else "~g"
    title = {"distance": "Distance from the centroid"}.get(name, label[0].upper() + label[1:])
    return {"title": title, "tickformat": ticks, **({"type": "log", "dtick": "D2"} if logged else {})}


def _centres(clusters: Clusters, centroids: pd.DataFrame, axes: list[str]) -> pd.DataFrame:
    """On an axis that was not clustered, a centroid is drawn at its members' mean."""
    return pd.DataFrame(clusters.members.groupby("cluster")[axes].mean()).assign(**centroids.filter(axes))


def _points(figure: go.Figure, table: pd.DataFrame, axes: list[str], text: Any, **style: Any) -> None:
    lines = [f"{_label(name)} %{{{at}:{FEATURE_FORMATS.get(name, '.2f')}}}" for at, name in zip("xyz", axes)]
    add = figure.add_scatter3d if len(axes) == 3 else figure.add_scatter
    add(
        **{at: table[name].to_numpy() for at, name in zip("xyz", axes)},
        text=[plain(each) for each in text],
        hovertemplate="<br>".join(["<b>%{text}</b>", *lines]),
        **{"mode": "markers", "textposition": "top center", "textfont": {"size": 10, "color": MUTED}, **style},
    )


def scatter_figure(clusters: Clusters, axes: list[str]) -> go.Figure:
    """The assets on two or three `axes`, by cluster, with centroids and outliers marked."""
    solid, few = len(axes) == 3, len(clusters.assets) <= _LABELLED
    scales = {f"{at}axis": _axis(clusters, name) for at, name in zip("xyz", axes)}
    figure = new_figure(640, scene={**scales, "aspectmode": "cube"}) if solid else new_figure(560, **scales)
    figure.update_layout(legend_itemsizing="constant")
    size = (9 if few else 6) * (0.55 if solid else 1)
    for label, rows in clusters.members.groupby("cluster"):
        number = int(label)  # pyright: ignore
        marker = {"color": cluster_colour(number), "size": size, "opacity": 0.85}
        mode = "markers+text" if few and not solid else "markers"
        _points(figure, rows, axes, rows.index, name=plain(clusters.names[number]), marker=marker, mode=mode)
    if len(outliers := clusters.assets.loc[clusters.labels == OUTLIER]):
        marker = {"color": _OUTLIER_COLOUR, "size": size + 2, "symbol": "circle-open", "line": {"width": 1.5}}
        mode = "markers+text" if len(outliers) <= _LABELLED and not solid else "markers"
        _points(figure, outliers, axes, outliers.index, name="outliers", marker=marker, mode=mode)
    marker = {"color": INK, "size": 6 if solid else 12, "symbol": "diamond" if solid else "x"}
    _points(figure, _centres(clusters, clusters.centroids, axes), axes, clusters.names, name="centroids", marker=marker)
    return figure


def movement_figure(clusters: Clusters, axes: list[str]) -> go.Figure:
    """Where each centroid started and where it ended, over the assets."""
    figure = new_figure(380, **{f"{at}axis": _axis(clusters, name) for at, name in zip("xy", axes)})
    members, colours = clusters.members, [cluster_colour(label) for label in range(clusters.n_clusters)]
    marker = {"color": np.array(colours)[members["cluster"]], "size": 5, "opacity": 0.3}
    _points(figure, members, axes, members.index, name="assets", marker=marker, showlegend=False)
    before, after = _centres(clusters, clusters.starts, axes), _centres(clusters, clusters.centroids, axes)
    paths = np.stack([before, after, np.full(before.shape, np.nan)], axis=1).reshape(-1, 2)
    figure.add_scatter(x=paths[:, 0], y=paths[:, 1], line={"color": INK, "width": 1}, mode="lines", showlegend=False)
    for name, places, symbol in (("before", before, "circle"), ("after", after, "x")):
        marker = {"color": colours, "size": 12, "symbol": symbol, "line": {"color": INK, "width": 1}}
        _points(figure, places, axes, clusters.names, name=name, marker=marker)
    return figure


def elbow_figure(curve: pd.DataFrame, chosen: int) -> go.Figure:
    """Inertia and silhouette by k, with the chosen k marked."""
    figure = new_figure(
        380,
        hovermode="x unified",
        xaxis={"title": "k", "tickformat": "d", "dtick": max(int(curve.index.to_numpy().max()) // 12, 1)},
        yaxis={"title": "Inertia", "rangemode": "tozero"},
        yaxis2={"title": "Silhouette", "overlaying": "y", "side": "right", "showgrid": False, "tickmode": "auto"},
    )
    for name, axis, colour in (("inertia", "y", RUN_COLOURS[0]), ("silhouette", "y2", RUN_COLOURS[2])):
        style = {"line_color": colour, "mode": "lines+markers", "hovertemplate": "%{y:.4g}"}
        figure.add_scatter(x=curve.index, y=curve[name], name=name.capitalize(), yaxis=axis, **style)
    return figure.add_vline(chosen, line={"color": INK, "width": 1, "dash": "dot"}, annotation_text=f"k = {chosen}")


def return_outlier_figure(marked: pd.DataFrame) -> go.Figure:
    """One asset's returns inside their rolling three-sigma band."""
    figure = new_figure(340, yaxis={"title": "Return", "tickformat": "~%", "hoverformat": ".2%"})
    for sign in (1, -1):
        edge = thin((marked["mean"] + sign * 3 * marked["deviation"]).dropna())
        style = {"fill": "tonexty" if sign < 0 else None, "fillcolor": "#e3e8ef", "line": {"width": 0}}
        figure.add_scatter(x=edge.index, y=edge, name="Three-sigma band", showlegend=sign < 0, mode="lines", **style)
    returns = thin(marked.loc[:, "return"])
    figure.add_scatter(x=returns.index, y=returns, name="Return", line={"color": RUN_COLOURS[0], "width": 0.6})
    marks = thin(marked.loc[marked["outlier"], "return"], _MOST_MARKS)
    return figure.add_scatter(x=marks.index, y=marks, name="Outlier", mode="markers", marker_color=_OUTLIER_COLOUR)
