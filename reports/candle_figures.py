"""The figures that only the candle study draws."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..base.arrays import Array
from ..data.timing import format_date
from .candles import SHADES
from .style import INK, MUTED, RUN_COLOURS, cluster_colour, new_figure, plain

_MOST_POINTS = 6000
_MOST_ORDERED = 800
_MOST_CLUSTERS_WITH_ALL_CELLS = 6


def scatter_figure(candles: pd.DataFrame, names: Sequence[str], titles: Sequence[str]) -> go.Figure:
    """The first three features of evenly spaced candles, coloured by `label`. A missing axis is left flat."""
    shown = _spaced(candles, _MOST_POINTS)
    scene = {f"{axis}axis": {"title": plain(title), "nticks": 6} for axis, title in zip("xyz", [*titles, "", ""])}
    camera = {"eye": {"x": -1.0, "y": -1.95, "z": 0.5}, "center": {"z": -0.15}}
    figure = new_figure(440, scene={**scene, "aspectmode": "cube", "camera": camera}, legend={"itemsizing": "constant"})
    for label, name in enumerate(names):
        members = shown[shown["label"] == label].drop(columns="label")
        figure.add_scatter3d(
            **dict(zip("xyz", np.pad(members.to_numpy(), ((0, 0), (0, 2))).T)),
            text=[format_date(date) for date in members.index],
            name=plain(name),
            mode="markers",
            marker={"size": 2.5, "color": cluster_colour(label), "opacity": 0.85},
        )
    return figure


def ordered_figure(bars: pd.DataFrame, labels: Array, names: Sequence[str]) -> go.Figure:
    """Evenly spaced candles, sorted by cluster and measured from their opens, with a line between clusters."""
    moves = bars[["high", "low", "close"]].div(bars["open"], axis=0) - 1
    shown = _spaced(moves.assign(label=labels), _MOST_ORDERED).sort_values("label", kind="stable")
    axis = {"showticklabels": False, "showgrid": False, "zeroline": False, "range": [-1, len(shown)]}
    figure = new_figure(360, xaxis=axis, yaxis={"title": "From the open", "tickformat": ".1%"}, barmode="overlay")
    for label, name in enumerate(names):
        places = np.flatnonzero(shown["label"] == label)
        high, low, close = shown.iloc[places, :3].to_numpy().T
        style = {"x": places, "name": plain(name), "legendgroup": str(label), "width": 1}
        marker = {"color": cluster_colour(label), "line": {"width": 0}}
        figure.add_bar(y=high - low, base=low, marker=marker, opacity=0.3, showlegend=False, hoverinfo="skip", **style)
        dates = [format_date(date) for date in shown.index[places]]
        figure.add_bar(y=close, marker=marker, customdata=dates, hovertemplate="%{customdata}: %{y:.2%}", **style)
        if len(places) and places[0]:
            figure.add_vline(places[0] - 0.5, line={"color": MUTED, "width": 1, "dash": "dot"})
    return figure


def curves_figure(
    curves: pd.DataFrame, x_title: str, y_title: str, tick_format: str = "", chosen: int | None = None
) -> go.Figure:
    """A line for each column, with a ring on the first at `chosen`."""
    figure = new_figure(
        280,
        xaxis={"title": x_title, "tickvals": list(curves.index), "zeroline": False},
        yaxis={"title": y_title, "tickformat": tick_format},
        showlegend=curves.shape[1] > 1,
    )
    for (name, values), colour in zip(curves.items(), RUN_COLOURS):
        figure.add_scatter(x=values.index, y=values, name=name, mode="lines+markers", line={"color": colour})
    if chosen in curves.index:
        ring = {"symbol": "circle-open", "size": 16, "color": INK, "line": {"width": 1.5}}
        figure.add_scatter(x=[chosen], y=[curves.loc[chosen].iloc[0]], marker=ring, showlegend=False, hoverinfo="skip")
    return figure


def path_figure(dates: pd.Index, values: Array, names: Sequence[str], title: str, tick_format: str) -> go.Figure:
    """One measure of each cluster through time, from `values` of shape (dates, clusters)."""
    figure = new_figure(320, yaxis={"title": plain(title), "tickformat": tick_format})
    for label, name in enumerate(names):
        line = {"color": cluster_colour(label), "width": 1.6}
        figure.add_scatter(x=dates, y=values[:, label], name=plain(name), mode="lines", line=line)
    return figure


def lift_history_figure(dates: pd.Index, lifts: Array, names: Sequence[str]) -> go.Figure:
    """Each cell's lift through time, from `lifts` of shape (dates, k, k). With many clusters, the diagonal's."""
    k = len(names)
    cells = [(row, column) for row in range(k) for column in range(k)]
    cells = [(row, column) for row, column in cells if row == column or k <= _MOST_CLUSTERS_WITH_ALL_CELLS]
    values = np.array([lifts[:, row, column] for row, column in cells])
    axis = {"autorange": "reversed", "type": "category", "showgrid": False, "dtick": 1}
    return new_figure(70 + 17 * len(cells), yaxis=axis, xaxis={"showgrid": False}).add_heatmap(
        x=dates,
        y=[plain(f"{names[row]} → {names[column]}") for row, column in cells],
        z=np.log2(values).round(3),
        customdata=values.round(2),
        hovertemplate="%{x}, %{y}: lift %{customdata}<extra></extra>",
        colorscale=SHADES,
        zmin=-1,
        zmax=1,
        colorbar={"tickvals": [-1, 0, 1], "ticktext": ["0.5", "1", "2"], "thickness": 10, "title": "Lift"},
        ygap=1,
    )


def _spaced(frame: pd.DataFrame, most: int) -> pd.DataFrame:
    return frame.iloc[np.linspace(0, len(frame) - 1, min(most, len(frame))).round().astype(int)]
