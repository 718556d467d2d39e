"""Figures of a search: its folds, its choices, and how training compared with what followed."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..data.timing import format_date
from ..runs.grid import Grid
from .style import INK, MUTED, RUN_COLOURS, new_figure, plain

MOST_FOLDS = 150
MOST_SETTINGS = 48
_MOST_POINTS = 3000
_MOST_LABELLED_CELLS = 200
_GOOD_AND_BAD = [[0, "#d1495b"], [0.5, "#f7f7f7"], [1, "#4d86d6"]]


def timeline_figure(folds: pd.DataFrame, grid: Grid) -> go.Figure:
    """Each fold's training and test span as a row of two bars."""
    figure = new_figure(
        min(max(130 + 11 * len(folds), 220), 560),
        barmode="overlay",
        bargap=0.25,
        xaxis={"type": "date"},
        yaxis={"title": "Fold", "autorange": "reversed", "showgrid": False, "zeroline": False, "tickformat": "d"},
    )
    names = [plain(grid.label(place)) for place in folds["setting"]]
    for span, name, colour in (("train", "Training", "#c3cbd6"), ("test", "Test", RUN_COLOURS[0])):
        starts, ends = folds[f"{span}_start"], folds[f"{span}_end"]
        hover = [
            f"{format_date(start)} to {format_date(end)}<br>{setting}<br>Sharpe ratio {sharpe:.2f}"
            for start, end, setting, sharpe in zip(starts, ends, names, folds[f"{span}_sharpe"])
        ]
        figure.add_bar(
            base=[format_date(start) for start in starts],
            x=(ends - starts).dt.total_seconds() * 1000,
            y=folds.index,
            orientation="h",
            name=name,
            marker={"color": colour, "line_width": 0},
            hovertext=hover,
            hoverinfo="text",
        )
    return figure


def choices_figure(choices: pd.DataFrame, folds: pd.DataFrame, grid: Grid) -> go.Figure:
    """For each value on each axis, the share of each fold's choices that had it."""
    choices, rows = choices[choices.index.isin(folds.index)], {}
    for axis in grid.axes:
        words = np.array([grid.label(place, [axis]) for place in range(len(grid.settings))])
        chosen = pd.Series(words[choices["setting"]], choices.index)
        rows |= {(axis, value): (chosen == value).groupby("fold").mean() for value in dict.fromkeys(words)}
    shares = pd.DataFrame(rows).T.iloc[:MOST_SETTINGS]
    places = list(range(len(shares)))
    figure = new_figure(
        100 + 24 * len(shares),
        xaxis={"type": "date", "title": "Start of the test span", "showgrid": False},
        yaxis={
            "tickvals": places,
            "ticktext": [plain(value) for _, value in shares.index],
            "autorange": "reversed",
            "showgrid": False,
            "zeroline": False,
        },
    )
    figure.add_heatmap(
        x=[*folds["test_start"], folds["test_end"].iloc[-1]],
        y=places,
        z=shares.to_numpy("float32"),
        zmin=0,
        zmax=1,
        colorscale=[[0, "#f3f5f8"], [1, RUN_COLOURS[0]]],
        showscale=choices["symbol"].nunique() > 1,
        colorbar={"tickformat": ".0%", "thickness": 12, "outlinewidth": 0},
        xgap=1,
        ygap=2,
        hovertemplate="%{y}: %{z:.0%} of choices<extra></extra>",
    )
    axes = shares.index.get_level_values(0)
    for place in np.flatnonzero(axes[1:] != axes[:-1]):
        figure.add_hline(place + 0.5, line={"color": MUTED, "width": 1})
    return figure


def decay_figure(choices: pd.DataFrame, grid: Grid) -> go.Figure:
    """Each choice's Sharpe ratio in training against that in the span that followed."""
    points = choices.dropna()
    mean = points[["train_sharpe", "test_sharpe"]].mean()
    points = points.iloc[:: len(points) // _MOST_POINTS + 1]
    figure = new_figure(340, xaxis={"title": "Sharpe ratio in training"}, yaxis={"title": "Sharpe ratio in test"})
    ends = [points["train_sharpe"].min(), points["train_sharpe"].max()]
    line = {"color": MUTED, "width": 1, "dash": "dot"}
    figure.add_scatter(x=ends, y=ends, mode="lines", line=line, name="No decay", hoverinfo="skip")
    many = len(points) > 300
    figure.add_scatter(
        x=points["train_sharpe"],
        y=points["test_sharpe"],
        mode="markers",
        name="Choices",
        marker={"color": RUN_COLOURS[0], "size": 4 if many else 8, "opacity": 0.3 if many else 0.7},
        hovertext=[
            plain(f"{symbol}, fold {fold}: {grid.label(place)}")
            for fold, symbol, place in zip(points.index, points["symbol"], points["setting"])
        ],
        hovertemplate="%{hovertext}<br>%{x:.2f} then %{y:.2f}<extra></extra>",
    )
    marker = {"color": RUN_COLOURS[2], "size": 13, "symbol": "diamond", "line": {"color": INK, "width": 1}}
    return figure.add_scatter(x=[mean.iloc[0]], y=[mean.iloc[1]], mode="markers", name="Mean", marker=marker)


def grid_figure(by_setting: pd.DataFrame, grid: Grid, benchmark_sharpe: float) -> go.Figure:
    """Each setting's Sharpe ratio over all test spans, with half of the axes down and half across."""
    names = [name for name, values in grid.axes.items() if len(values) > 1]
    down, across = names[: (len(names) + 1) // 2], names[(len(names) + 1) // 2 :]
    cells = by_setting.assign(
        row=[plain(grid.label(place, down)) for place in by_setting.index],
        column=[plain(grid.label(place, across)) if across else "" for place in by_setting.index],
    )
    order = {"index": cells["row"].unique(), "columns": cells["column"].unique()}
    sharpes, chosen = (
        cells.pivot_table(name, "row", "column").reindex(**order).to_numpy() for name in ("sharpe", "chosen")
    )
    reach = max(float(np.nanmax(np.abs(sharpes - benchmark_sharpe))), 0.25)
    figure = new_figure(
        min(90 + 44 * len(sharpes), 900),
        xaxis={"type": "category", "side": "top", "showgrid": False},
        yaxis={"type": "category", "autorange": "reversed", "showgrid": False},
    )
    return figure.add_heatmap(
        x=order["columns"],
        y=order["index"],
        z=sharpes,
        text=[[f"{share:.0%}" for share in row] for row in chosen],
        texttemplate="<b>%{z:.2f}</b>  (%{text})" if sharpes.size <= _MOST_LABELLED_CELLS else "",
        textfont={"color": INK, "size": 13},
        hovertemplate="%{y} %{x}<br>Sharpe ratio %{z:.2f}<br>%{text} of choices<extra></extra>",
        zmin=benchmark_sharpe - reach,
        zmax=benchmark_sharpe + reach,
        colorscale=_GOOD_AND_BAD,
        colorbar={"thickness": 12, "outlinewidth": 0},
        xgap=2,
        ygap=2,
    )


def seeds_figure(by_seed: pd.Series, benchmark_sharpe: float, benchmark_name: str) -> go.Figure:
    """The Sharpe ratio of the whole search under each seed. The first is the one reported."""
    figure = new_figure(
        320, xaxis={"type": "category", "title": "Seed"}, yaxis={"title": "Sharpe ratio"}, showlegend=False, bargap=0.45
    )
    colours = [RUN_COLOURS[0], *["#b4bcc7"] * (len(by_seed) - 1)]
    figure.add_bar(x=by_seed.index, y=by_seed, marker_color=colours, hovertemplate="%{y:.2f}<extra></extra>")
    line = {"color": INK, "width": 1, "dash": "dot"}
    return figure.add_hline(benchmark_sharpe, line=line, annotation_text=benchmark_name)


def symbols_figure(by_symbol: pd.DataFrame, benchmark_name: str) -> go.Figure:
    """Each symbol's tuned Sharpe ratio against its benchmark's."""
    figure = new_figure(
        420, xaxis={"title": f"Sharpe ratio, {benchmark_name.lower()}"}, yaxis={"title": "Sharpe ratio, tuned"}
    )
    ends = [by_symbol["buy_and_hold"].min(), by_symbol["buy_and_hold"].max()]
    line = {"color": MUTED, "width": 1, "dash": "dot"}
    figure.add_scatter(x=ends, y=ends, mode="lines", line=line, name="Equal", hoverinfo="skip")
    return figure.add_scatter(
        x=by_symbol["buy_and_hold"],
        y=by_symbol["sharpe"],
        mode="markers",
        name="Symbols",
        marker={"color": RUN_COLOURS[0], "size": 7, "opacity": 0.65},
        hovertext=[plain(symbol) for symbol in by_symbol.index],
        hovertemplate="%{hovertext}: %{y:.2f} against %{x:.2f}<extra></extra>",
    )
