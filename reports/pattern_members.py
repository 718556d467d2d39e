"""The members of a study's clusters: their windows, and their candles as they traded."""

from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from ..base.arrays import Array
from ..data.prices import OHLC
from ..data.timing import format_date
from ..indicators.windows import candles_of, cut_windows
from ..runs.patterns import PatternStudy
from .page import Section
from .patterns import axis_number
from .style import INK, new_figure, plain

_CHARTS = 4  # of one cluster's members, side by side
_MOST_CHARTED_BARS = 100_000  # over all clusters, which keeps the page light


class Member(NamedTuple):
    """A window: its symbol and last date in words, its standardised channels, and its `candles` with what followed."""

    name: str
    window: Array
    candles: Array


def read_members(study: PatternStudy) -> list[list[Member]]:
    """For each cluster, the members that the study drew."""
    settings, members = study.model.settings, [[] for _ in study.clusters.index]
    for cluster, symbol, row, date in study.members[["symbol", "row", "date"]].itertuples():
        bars = study.prices[symbol].iloc[row - settings.length + 1 : row + settings.horizons[-1] + 1]
        candles = candles_of(bars, symbol, settings).to_numpy(float)
        (window,) = cut_windows(candles, np.array([settings.length - 1]), settings)
        members[cluster].append(Member(f"{symbol} {format_date(date)}", window, candles))
    return members


def charts_section(study: PatternStudy, members: list[list[Member]]) -> Section:
    """Candle charts of a few members, with a menu of clusters that starts at the commonest."""
    length, after = study.model.settings.length, study.model.settings.horizons[-1]
    room = max(_MOST_CHARTED_BARS // (_CHARTS * (length + after)), 1)
    commonest = study.clusters.sort_values(["test", "train"], ascending=False, kind="stable").index[:room]
    views = {cluster: _view(members[cluster][:_CHARTS], length) for cluster in sorted(commonest)}
    buttons = [
        {
            "label": f"{cluster}: {study.clusters['pattern'][cluster]}",
            "method": "update",
            "args": [prices, {f"annotations[{chart}].text": name for chart, name in enumerate(names)}],
        }
        for cluster, (prices, names) in views.items()
    ]
    menu = {"buttons": buttons, "active": list(views).index(commonest[0]), "x": 0, "xanchor": "left", "y": 1.13}
    figure = new_figure(520, showlegend=False, updatemenus=[menu], margin={"t": 70})
    prices, names = views[commonest[0]]
    for chart, name in enumerate(names):
        _add_chart(figure, chart, name, {field: prices[field][chart] for field in OHLC}, range(1 - length, after + 1))
    text = "Random members as they traded, with the window's last close at 100. The shaded bars are what followed."
    if room < len(study.clusters):
        text += f" The menu has the {room} commonest patterns."
    return Section("Member charts", text, {"members": figure})


def _view(members: list[Member], length: int) -> tuple[dict[str, Any], list[str]]:
    """Each price for each chart, and each chart's name. Charts that no member fills are blank."""
    blanks = _CHARTS - len(members)
    scaled = [(100 * member.candles / member.candles[length - 1, 3]).round(3) for member in members]
    prices = {name: [each[:, column].tolist() for each in scaled] + [[]] * blanks for column, name in enumerate(OHLC)}
    return prices, [plain(member.name) for member in members] + [" "] * blanks


def _add_chart(figure: go.Figure, place: int, name: str, prices: dict[str, Any], bars: range) -> None:
    number, left, bottom = axis_number(place), place % 2 * 0.52, (1 - place // 2) * 0.56
    x, y, first, last = f"x{number}", f"y{number}", bars[0] - 0.8, bars[-1] + 0.8
    across = {"domain": [left, left + 0.48], "anchor": y, "rangeslider": {"visible": False}, "range": [first, last]}
    figure.update_layout({f"xaxis{number}": across, f"yaxis{number}": {"domain": [bottom, bottom + 0.42], "anchor": x}})
    line = {"color": INK, "width": 1}
    look = {"increasing": {"line": line, "fillcolor": "white"}, "decreasing": {"line": line, "fillcolor": INK}}
    figure.add_candlestick(x=list(bars), xaxis=x, yaxis=y, name="", **prices, **look)
    within = {"yref": f"{y} domain", "xref": x}
    figure.add_shape(x0=0.5, x1=last, y0=0, y1=1, fillcolor="#e9f0fb", line_width=0, layer="below", **within)
    figure.add_annotation(text=name, x=last, y=1, xanchor="right", yanchor="bottom", showarrow=False, **within)
