"""Figures of pattern shapes, which the study, the scan and the backtest share."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from ..base.arrays import Array
from ..clustering.dtw import dtw_path
from ..indicators.pattern_settings import WindowSettings
from ..indicators.windows import pattern_names
from .style import GRID, INK, MUTED, RUN_COLOURS, new_figure, plain

BLUE, GREY, AMBER, GREEN = RUN_COLOURS
FAINT = "rgba(125,135,148,0.38)"
_COLUMNS = 5
_PANEL_PIXELS = 150
_PANEL_DEVIATIONS = 8.4  # the height of a panel with its caption
_MOST_POINTS = 100  # on one line


class Layer(NamedTuple):
    """Lines for a gallery: for each panel an array of (lines, length, channels), and their look."""

    name: str
    windows: Sequence[Array]
    line: Mapping[str, object]


def axis_number(place: int) -> str:
    """What follows "x" or "y" in the name of a subplot's axis: nothing for the first, then 2, 3 and so on."""
    return str(place + 1) if place else ""


def closes_of(windows: Array, settings: WindowSettings) -> Array:
    """The standardised close of each window, without its weight."""
    return windows[..., 0] / settings.channel_weights[0]


def panel_figure(headings: Sequence[str], layers: Sequence[Layer], settings: WindowSettings) -> go.Figure:
    """Small charts in a grid. They share one pair of axes, so that hundreds draw at once. Headings are HTML."""
    rows, hidden = -(-len(headings) // _COLUMNS), {"visible": False, "fixedrange": True}
    down, across = np.divmod(np.arange(len(headings)), _COLUMNS)
    middles, steps = -down * _PANEL_DEVIATIONS, np.unique(np.linspace(0, settings.length - 1, _MOST_POINTS).astype(int))
    frames, titles = [], []
    for heading, left, middle in zip(headings, across.tolist(), middles.tolist()):
        box = {"x0": left, "x1": left + 0.96, "y0": middle - 3.1, "y1": middle + 3.1}
        frames.append({"type": "rect", "layer": "below", "line": {"color": GRID, "width": 1}, **box})
        place = {"x": left, "y": middle + 3.1, "xanchor": "left", "yanchor": "bottom", "align": "left"}
        titles.append({"text": heading, "showarrow": False, "borderpad": 0, "font": {"size": 11}, **place})
    figure = new_figure(
        rows * _PANEL_PIXELS + 45,
        xaxis={**hidden, "range": [-0.01, _COLUMNS]},
        yaxis={**hidden, "range": [middles[-1] - 3.2, _PANEL_DEVIATIONS - 3.2]},
        shapes=frames,
        annotations=titles,
        showlegend=len(layers) > 1,
        legend={"y": 1},
    )
    along = np.r_[0.02 + 0.92 * steps / steps[-1], np.nan]
    for name, windows, line in layers:
        panels = np.repeat(np.arange(len(windows)), [len(each) for each in windows])
        closes = np.clip(closes_of(np.concatenate(windows), settings)[:, steps], -3.1, 3.1)
        x, y = across[panels, None] + along, middles[panels, None] + np.pad(closes, ((0, 0), (0, 1)))
        figure.add_scatter(
            x=x.ravel().astype("f4"), y=y.ravel().astype("f4"), mode="lines", name=name, line=line, hoverinfo="skip"
        )
    return figure


def gallery_figure(
    centroids: Array, settings: WindowSettings, captions: Sequence[str], behind: Sequence[Layer] = ()
) -> go.Figure:
    """Each centroid's close under its number, name and caption, over any other lines."""
    headings = [
        heading(f"{label}", name, caption)
        for label, (name, caption) in enumerate(zip(pattern_names(centroids, settings), captions))
    ]
    return panel_figure(headings, [*behind, Layer("Centroid", list(centroids[:, None]), {"color": BLUE})], settings)


def heading(bold: str, rest: str, caption: str) -> str:
    """Two lines above a panel. The first two parts may be users' text; the caption is HTML."""
    return f"<b>{plain(bold)}</b> {plain(rest)}<br><span style='color:{MUTED}'>{caption}</span>"


def alignment_figure(window: Array, other: Array, settings: WindowSettings, names: tuple[str, str]) -> go.Figure:
    """The closes of two windows, one above the other, joined where DTW pairs their bars."""
    path, upper, lower = dtw_path(window, other, settings.band), closes_of(window, settings), closes_of(other, settings)
    upper = upper + (lower[path[:, 1]] - upper[path[:, 0]]).max() + 1
    figure = new_figure(340, xaxis={"title": "Bar", "showgrid": False, "zeroline": False}, yaxis={"visible": False})
    gaps = np.full(len(path), np.nan)
    figure.add_scatter(
        x=np.column_stack([path + 1, gaps]).ravel(),
        y=np.column_stack([upper[path[:, 0]], lower[path[:, 1]], gaps]).ravel(),
        mode="lines",
        line={"color": FAINT, "width": 1},
        showlegend=False,
        hoverinfo="skip",
    )
    for closes, name, colour in zip((upper, lower), names, (INK, BLUE)):
        figure.add_scatter(x0=1, y=closes, mode="lines", name=plain(name), line={"color": colour}, hoverinfo="x+name")
    return figure
