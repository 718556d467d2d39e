"""The page of `kbars portfolio`."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..data.timing import format_date
from ..runs.portfolio_result import RUN_NAMES, PortfolioStudy
from ..runs.result import Table
from .page import Page, Section, Tearsheet
from .performance import equity_figure, yearly_figure
from .style import INK, RUN_COLOURS, new_figure, plain

_COLOURS = {
    "random": RUN_COLOURS[1],
    "return-volatility": RUN_COLOURS[0],
    "correlation": RUN_COLOURS[3],
    "sector": RUN_COLOURS[2],
}
_OWN_COLOUR = "#7b5ea7"  # for a headline on other features
_DISTRIBUTIONS = {
    "volatility": ("Volatility", ".1%", "Yearly, after costs. Further left is better diversified."),
    "correlation": ("Mean pairwise correlation", ".3f", "Among the holdings, while they were held: out of sample."),
    "max_drawdown": ("Worst drawdown", ".0%", "From a peak to the trough after it. Further right is shallower."),
    "sharpe": ("Sharpe ratio", ".2f", "Each shape's width is the luck of the draw."),
}
_MOST_DRAWS, _MOST_NAMES, _MOST_DATES = 2000, 80, 400  # that a figure shows


def build_page(result: PortfolioStudy) -> Page:
    """Lay out the result."""
    settings, returns, (accounts, medians, today) = result.settings, result.returns, result.tables
    if not isinstance(schedule := settings["rebalance"], str):
        schedule = f"every {schedule} bars"
    scores = pd.concat({name: each.metrics for name, each in result.draws.items()}, names=["method"])
    return Page(
        subtitle=(
            f"{result.holdings.groupby('date').size().iloc[-1]} names by {result.method} · {settings['allocation']} "
            f"quotas · {settings['weighting']} weights · rebalanced {schedule} on {settings['lookback_years']:g} years "
            f"· {settings['cost_bps']:g} bp a side{' · survivors only' if result.survivors_only else ''}"
        ),
        sections=[
            Section(
                f"{settings['draws']:,} draws of each method",
                "All have the same universe, size, weights, turnover rule and costs, and differ only in how the "
                "assets are grouped. Below, each box holds the middle half of a method's draws.",
                tables=[medians],
            ),
            *(
                Section(title, text, {name: distribution_figure(result, name, ticks)}, half=True)
                for name, (title, ticks, text) in _DISTRIBUTIONS.items()
            ),
            _headline(result, accounts),
            *_years(result),
            _stability(result),
            _coverage(result),
            _holdings(result),
            Section(
                "Today's holdings",
                "The last rebalance's targets, and what they have drifted to. A target with no shares is still to "
                "be bought. holdings.csv has this table.",
                tables=[today],
            ),
        ],
        files={
            "holdings.csv": result.today,
            "rebalances.csv": result.holdings,
            "draws.csv": scores,
            "coverage.csv": result.coverage,
            "fills.csv": result.run.fills,
            "equity.csv": result.equity,
        },
        tearsheet=Tearsheet(
            returns.loc[:, "portfolio"],
            returns.loc[:, "equal_weight"],
            RUN_NAMES["equal_weight"],
            result.periods_per_year,
            settings["cash_rate"],
        ),
    )


def _colour(method: Any) -> str:
    return _COLOURS.get(method, _OWN_COLOUR)


def distribution_figure(result: PortfolioStudy, metric: str, ticks: str) -> go.Figure:
    """Each method's draws of one metric, with the median of the random ones and the headline marked."""
    figure = new_figure(300, xaxis={"tickformat": ticks}, yaxis={"autorange": "reversed"}, showlegend=False)
    for method, draws in result.draws.items():
        figure.add_violin(
            x=draws.metrics[metric].dropna().to_numpy("float32")[:_MOST_DRAWS],
            name=method,
            line={"color": _colour(method), "width": 1},
            box={"visible": True, "fillcolor": "white"},
            points=False,
            spanmode="hard",
            hoveron="violins",
        )
    if np.isfinite(chance := float(result.draws["random"].metrics[metric].median())):
        label = {"annotation_text": "chance", "annotation_position": "bottom right"}
        figure.add_vline(chance, line={"color": INK, "width": 1, "dash": "dot"}, **label)
    if metric in result.run.metrics:
        marker = {"color": INK, "symbol": "diamond", "size": 9}
        style = {"mode": "markers+text", "text": "headline", "textposition": "top right", "cliponaxis": False}
        figure.add_scatter(x=[result.run.metrics[metric]], y=[result.method], marker=marker, name="Headline", **style)
    return figure


def _headline(result: PortfolioStudy, accounts: Table) -> Section:
    orders = result.run.orders
    text = (
        f"One {result.method} draw, fixed by the seed and never picked for its result, as backtrader traded it: "
        f"{orders.filled:,} orders filled and {orders.refused:,} refused. The equal-weighted universe holds every "
        "eligible asset, on the same days and costs."
    )
    figure = equity_figure(result.equity.rename(columns=RUN_NAMES), result.returns.rename(columns=RUN_NAMES))
    return Section("The headline portfolio", text, {"equity": figure}, [accounts])


def _years(result: PortfolioStudy) -> list[Section]:
    by_year = result.by_year.rename(columns=RUN_NAMES)
    levels = pd.DataFrame({name: each.volatility_by_year.median() for name, each in result.draws.items()})
    figure = new_figure(
        320,
        yaxis={"tickformat": "+.1~%", "title": "Volatility against random picks"},
        xaxis={"type": "category"},
        hovermode="x unified",
    )
    for method in result.comparisons:
        gaps = levels[method] / levels["random"] - 1
        figure.add_bar(x=levels.index, y=gaps, name=method, marker_color=_colour(method), hovertemplate="%{y:+.1%}")
    return [
        Section(
            "Volatility by year",
            "Each method's median draw against the median random one. Below zero, it diversified better that year.",
            {"volatility by year": figure},
        ),
        Section(
            "Return by year",
            "The two accounts, and in the table each method's median draw. The first and last may be part years.",
            {"years": yearly_figure(by_year.loc[:, list(RUN_NAMES.values())])},
            [Table("Return by year", by_year, dict.fromkeys(by_year, ",.1%"))],
        ),
    ]


def _stability(result: PortfolioStudy) -> Section:
    figure = new_figure(300, yaxis={"title": "Adjusted Rand index", "range": [-0.1, 1.05]}, hovermode="x unified")
    for method, scores in result.stability.items():
        style = {"line": {"color": _colour(method), "width": 1.5}, "hovertemplate": "%{y:.2f}"}
        figure.add_scatter(x=scores.index, y=scores, name=method, **style)
    text = (
        "How alike each rebalance's clusters are to the last's: 1 is the same, and 0 is unrelated. The look-backs "
        "overlap, so even clusters of noise score above 0."
    )
    return Section("How stable the clusters were", text, {"stability": figure}, half=True)


def _coverage(result: PortfolioStudy) -> Section:
    table = result.coverage
    figure = new_figure(300, yaxis={"title": "Assets", "rangemode": "tozero"}, hovermode="x unified")
    lines = {"members": "In the index", "priced": "With prices", "eligible": "Eligible"}
    text = "No index membership was given, so every symbol with enough history was eligible."
    if known := table["members"].notna().any():
        text = (
            f"From {table['share'].min():.0%} to {table['share'].max():.0%} of the index's members had prices. "
            "coverage.csv gives the share at each rebalance."
        )
    for (column, name), colour in zip(lines.items(), (RUN_COLOURS[1], RUN_COLOURS[2], RUN_COLOURS[0])):
        if known or column == "eligible":
            hover = "%{y:,} (%{customdata:.0%})" if column == "priced" else "%{y:,}"
            style = {"line": {"color": colour, "shape": "hv"}, "mode": "lines", "hovertemplate": hover}
            figure.add_scatter(x=table.index, y=table[column], customdata=table["share"], name=name, **style)
    if result.survivors_only:
        text += " The universe holds survivors only, which flatters every return on this page."
    return Section("Who could be held", text, {"coverage": figure}, half=True)


def _holdings(result: PortfolioStudy) -> Section:
    weights = result.holdings.pivot(columns="symbol", values="weight").reindex(result.coverage.index)
    names = weights.abs().sum().nlargest(_MOST_NAMES).index
    shown = weights.loc[:, weights[names].notna().idxmax().sort_values(kind="stable").index]
    shown = shown.iloc[:: -(-len(shown) // _MOST_DATES)]
    figure = new_figure(
        90 + 14 * len(names),
        xaxis={"showgrid": False},
        yaxis={"type": "category", "autorange": "reversed", "dtick": 1, "tickfont": {"size": 10}, "showgrid": False},
    )
    figure.add_heatmap(
        x=shown.index.append(result.equity.index[-1:]),  # edges, so that a cell starts on the day it was chosen
        y=[plain(symbol) for symbol in shown],
        z=shown.to_numpy("float32").T,
        zmin=0,
        ygap=2,
        colorscale=[[0, "#dce7f7"], [1, "#123a78"]],
        colorbar={"tickformat": "~%", "thickness": 10, "lenmode": "pixels", "len": 160, "y": 1, "yanchor": "top"},
        hoverongaps=False,
        text=[list(map(format_date, shown.index))] * len(names),
        hovertemplate="%{y} %{z:.1%}<br>from %{text}<extra></extra>",
    )
    text = f"The headline portfolio's weight in each name, by rebalance. It held {weights.shape[1]:,} names in all"
    if weights.shape[1] > _MOST_NAMES:
        text += f", of which the {_MOST_NAMES} largest are drawn"
    return Section("Holdings over time", f"{text}. rebalances.csv has every weight.", {"holdings": figure})
