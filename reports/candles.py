"""Figures of candles and their clusters, for every page that shows them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..base.arrays import Array
from ..data.prices import OHLC
from ..data.timing import format_date
from ..indicators.model import CandleModel
from .page import Section
from .style import INK, cluster_colour, new_figure, plain

SHADES = [[0, "#c8553d"], [0.5, "#ffffff"], [1, "#3f7fd6"]]
MOST_SYMBOLS_DRAWN = 3
_MOST_NUMBERED = 12  # clusters, for which a heat map's cells have room for numbers


def _add_candles(figure: go.Figure, x: Sequence[object], ohlc: Array, label: int, name: str, **options: object) -> None:
    """Rising candles are hollow and falling ones solid, since colour is taken by the cluster."""
    colour = cluster_colour(label)
    line = {"color": colour, "width": 1.3}
    rising, falling = {"line": line, "fillcolor": "white"}, {"line": line, "fillcolor": colour}
    figure.add_candlestick(
        x=list(x),
        **dict(zip(OHLC, ohlc.T)),
        name=plain(name),
        increasing=rising,
        decreasing=falling,
        **options,
    )


def candle_figure(bars: pd.DataFrame, labels: Array, names: Sequence[str], adopted: Array | None = None) -> go.Figure:
    """Bars coloured by cluster, with no gaps for closed markets, and a mark where a challenger was adopted."""
    dates = np.array([format_date(date) for date in bars.index])
    axis = {
        "type": "category",
        "categoryarray": dates,
        "nticks": 8,
        "rangeslider": {"visible": False},
        "showgrid": False,
    }
    figure = new_figure(420, xaxis=axis, yaxis={"title": "Price"})
    for label, name in enumerate(names):
        _add_candles(figure, dates[labels == label].tolist(), bars[OHLC].to_numpy()[labels == label], label, name)
    if adopted is not None and adopted.any():
        marker = {"symbol": "triangle-up", "color": INK, "size": 7}
        floor = np.full(adopted.sum(), bars["low"].min())
        figure.add_scatter(
            x=dates[adopted],
            y=floor,
            mode="markers",
            marker=marker,
            name="clusters redrawn",
            hoverinfo="x+name",
        )
    return figure


def centroid_figure(shapes: Array, sizes: Array, names: Sequence[str], unit: str, tick_format: str = "") -> go.Figure:
    """Each centroid of (high, low, close) drawn as a candle that opens at 0, with its share of the bars."""
    axis = {
        "type": "category",
        "rangeslider": {"visible": False},
        "showgrid": False,
        "tickangle": 0 if len(names) < 7 else None,
    }
    figure = new_figure(360, xaxis=axis, yaxis={"title": unit, "tickformat": tick_format}, showlegend=False)
    for label in _by_direction(shapes[:, 2], sizes):
        tick = f"{_wrapped(names[label])}<br>{sizes[label] / sizes.sum():.0%}"
        _add_candles(figure, [tick], np.r_[0, shapes[label]][None], label, names[label])
    return figure


def heat_figure(
    shade: Array, text: Sequence[Sequence[str]], rows: Sequence[str], columns: Sequence[str], **titles: str
) -> go.Figure:
    """A table of `text`, blue where `shade` is positive and red where negative, at full depth from 1 on."""
    figure = new_figure(min(max(360, 160 + 36 * len(rows)), 720)).update_layout(titles)
    figure.add_heatmap(
        z=shade,
        x=[plain(name).replace(" ", "<br>", 1).replace(", ", ",<br>") for name in columns],
        y=[_wrapped(name) for name in rows],
        text=text,
        texttemplate="%{text}" if len(rows) <= _MOST_NUMBERED else "",
        textfont={"color": INK},
        hovertemplate="%{y}, %{x}: %{text}<extra></extra>",
        colorscale=SHADES,
        zmin=-1,
        zmax=1,
        showscale=False,
        xgap=2,
        ygap=2,
    )
    figure.update_xaxes(showgrid=False, type="category", tickangle=0 if len(columns) < 7 else None)
    return figure.update_yaxes(autorange="reversed", showgrid=False, type="category")


def model_sections(model: CandleModel, symbol: str, several: bool) -> list[Section]:
    """A model's centroids and its matrix, side by side. Among `several`, the figures' names end in the symbol."""
    (centroids, matrix), suffix = _model_figures(model), f" {symbol}" if several else ""
    return [
        Section(
            f"{symbol}: the clusters",
            "Each centroid at the last bar, and its share of the window.",
            {f"centroids{suffix}": centroids},
            half=True,
        ),
        Section(
            f"{symbol}: follow-on matrix",
            "The odds of the next candle. Blue is likelier than usual and red less so; a pale row tells little.",
            {f"matrix{suffix}": matrix},
            half=True,
        ),
    ]


def _model_figures(model: CandleModel) -> tuple[go.Figure, go.Figure]:
    """A model's centroids, and its follow-on matrix shaded by lift over the label frequencies."""
    sizes, names, columns = model.sizes, model.names, model.settings.columns
    order = _by_direction(model.centroids[:, -1], sizes)
    ordered = [names[label] for label in order]
    if columns:
        values = model.centroids[order]
        shade = (values - values.mean(axis=0)) / np.maximum(2 * values.std(axis=0), 1e-300)
        centroids = heat_figure(shade, [[f"{value:.3g}" for value in row] for row in values], ordered, columns)
    elif model.settings.features == "ratios":
        centroids = centroid_figure(model.shapes, sizes, names, "From the open", ".1%")
    else:
        centroids = centroid_figure(model.shapes, sizes, names, "Normal ranges from the open")
    odds = model.matrix[np.ix_(order, order)]
    lift = odds / (sizes[order] / sizes.sum())
    text = [[f"{share:.0%}" for share in row] for row in odds]
    return centroids, heat_figure(
        np.log2(lift), text, ordered, ordered, xaxis_title="Next candle", yaxis_title="This candle"
    )


def _by_direction(closes: Array, sizes: Array) -> list[int]:
    """The labels that have members, from the most falling to the most rising."""
    return [int(label) for label in np.argsort(closes) if sizes[label]]


def _wrapped(name: str) -> str:
    return plain(name).replace(", ", ",<br>")
