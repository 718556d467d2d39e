"""Figures of how accounts did."""

import pandas as pd
import plotly.graph_objects as go

from ..base.arrays import Array
from ..runs.metrics import drawdown
from .style import INK, RUN_COLOURS, new_figure, thin


def equity_figure(equity: pd.DataFrame, returns: pd.DataFrame) -> go.Figure:
    """Growth of 1 above, and drawdown below, for each column."""
    lowest = equity.min().min()
    spread = equity.max().max() / lowest if lowest > 0 else 0
    figure = new_figure(
        500,
        hovermode="x unified",
        xaxis={"anchor": "y2"},
        yaxis={
            "domain": [0.32, 1],
            "title": "Growth of 1",
            "type": "log" if spread else "linear",
            "tickformat": ".3~g",
            "dtick": "D2" if 10 < spread < 1e4 else None,  # at 1, 2 and 5, where every digit would overlap
        },
        yaxis2={"domain": [0, 0.26], "title": "Drawdown", "tickformat": ".0%"},
    )
    for rank, (name, colour) in reversed(list(enumerate(zip(equity, RUN_COLOURS)))):
        growth = thin(equity.loc[:, name] / equity[name].iloc[0])
        depth = thin(pd.Series(drawdown(returns[name].to_numpy()), returns.index))
        style = {
            "name": name,
            "legendgroup": name,
            "legendrank": rank,
            "mode": "lines",
            "line": {"color": colour, "width": 1.1 if rank else 1.7},
        }
        figure.add_scatter(x=growth.index, y=growth.to_numpy("float32"), hovertemplate="%{y:.3f}", **style)
        figure.add_scatter(
            x=depth.index,
            y=depth.to_numpy("float32"),
            yaxis="y2",
            showlegend=False,
            hovertemplate="%{y:.1%}",
            **style,
        )
    return figure


def yearly_figure(by_year: pd.DataFrame) -> go.Figure:
    """Each column's return in each year, side by side."""
    figure = new_figure(
        320, yaxis={"tickformat": ".0%", "title": "Return"}, xaxis={"type": "category"}, hovermode="x unified"
    )
    for name, colour in zip(by_year, RUN_COLOURS):
        figure.add_bar(x=by_year.index, y=by_year[name], name=name, marker_color=colour, hovertemplate="%{y:.1%}")
    return figure


def cost_figure(by_cost: pd.DataFrame, cost_bps: float) -> go.Figure:
    """Each column's Sharpe ratio against commission, with the one that was paid marked."""
    figure = new_figure(
        320, xaxis={"title": "Commission, bp a side"}, yaxis={"title": "Sharpe ratio"}, hovermode="x unified"
    )
    for name, colour in zip(by_cost, RUN_COLOURS):
        figure.add_scatter(x=by_cost.index, y=by_cost[name], name=name, line_color=colour, hovertemplate="%{y:.2f}")
    return figure.add_vline(cost_bps, line={"color": INK, "width": 1, "dash": "dot"}, annotation_text="paid")


def placebo_figure(placebos: Array, real: float) -> go.Figure:
    """Where the real Sharpe ratio falls among the placebos'."""
    figure = new_figure(
        320,
        xaxis={"title": "Sharpe ratio after costs"},
        yaxis={"title": "Placebos"},
        bargap=0.05,
        showlegend=False,
    )
    figure.add_histogram(x=placebos, marker_color="#b4bcc7", nbinsx=40, name="Placebos")
    figure.add_scatter(x=[real], y=[0], mode="markers", marker={"color": RUN_COLOURS[0], "size": 9}, name="Strategy")
    return figure.add_vline(real, line={"color": RUN_COLOURS[0], "width": 2}, annotation_text=f"Strategy {real:.2f}")
