"""One look for every figure, and the care that each needs with long series and users' text."""

import html
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

INK, MUTED, GRID = "#1b2430", "#66707d", "#e8ebef"
RUN_COLOURS = ("#1f5fbf", "#7d8794", "#e09a2b", "#2a9d74")
_CLUSTER_COLOURS = (
    "#1f5fbf",
    "#d1495b",
    "#2a9d74",
    "#e09a2b",
    "#7b5ea7",
    "#2aa5c4",
    "#8c6446",
    "#d577b5",
    "#77863a",
    "#56606c",
)

_AXIS = {
    "gridcolor": GRID,
    "zerolinecolor": "#c5cbd3",
    "linecolor": GRID,
    "automargin": True,
    "title": {"standoff": 8},
}
_TEMPLATE = go.layout.Template(
    layout={
        "font": {"family": "system-ui, -apple-system, 'Segoe UI', sans-serif", "size": 12, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "colorway": _CLUSTER_COLOURS,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
        "hoverlabel": {"namelength": -1},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
)


def new_figure(height: int = 360, **layout: Any) -> go.Figure:
    """An empty figure in the house style."""
    return go.Figure(layout={"template": _TEMPLATE, "height": height, **layout})


def cluster_colour(label: int) -> str:
    """The colour of a cluster, the same in every figure."""
    return _CLUSTER_COLOURS[label % len(_CLUSTER_COLOURS)]


def plain(text: object) -> str:
    """Text for a figure. plotly renders some HTML tags, so users' text must pass through here."""
    return html.escape(str(text), quote=False)


def thin(series: pd.Series, most: int = 6000) -> pd.Series:
    """At most about `most` points that keep the ends, peaks and troughs of a long series."""
    if len(series) <= most:
        return series
    groups = series.reset_index(drop=True).groupby(np.arange(len(series)) * (most // 2) // len(series))
    return series.iloc[np.unique(np.r_[0, groups.idxmin(), groups.idxmax(), len(series) - 1])]
