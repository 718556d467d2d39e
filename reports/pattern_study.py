"""The page of a pattern study."""

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..data.prices import OHLC
from ..data.timing import format_date
from ..indicators.windows import candles_of, cut_windows
from ..runs.evidence import SIGNIFICANCE
from ..runs.outcomes import FEWEST_OCCURRENCES, OUTCOME_FORMATS
from ..runs.pattern_fits import ELBOW_SAMPLE, NOISE_SHARE, NoiseControl
from ..runs.patterns import PatternStudy
from ..runs.result import Table
from .page import Page, Section
from .patterns import AMBER, BLUE, FAINT, GREEN, GREY, Layer, alignment_figure, gallery_figure
from .style import INK, new_figure, plain

_CHARTS = 4  # of one cluster's members, side by side
_MOST_CHARTED_BARS = 100_000  # over all clusters, which keeps the page light


def build_page(study: PatternStudy) -> Page:
    """Lay out the result."""
    settings, clusters = study.model.settings, study.clusters
    windows = [_member_windows(study, cluster) for cluster in clusters.index]
    weights = ", ".join(f"{weight:g}" for weight in settings.channel_weights)
    return Page(
        subtitle=(
            f"{len(clusters)} patterns of {settings.length} bars · close, range and body weighted {weights} · "
            f"{clusters['train'].sum():,} training windows · {clusters['test'].sum():,} test windows"
        ),
        sections=[
            _outcomes(study),
            _gallery(study, windows),
            _charts(study),
            _frequencies(study),
            *([_noise(study, study.noise)] if study.noise else []),
            _elbow(study),
            _alignment(study, windows),
            Section(
                "Every outcome",
                "Low and high bound the excess at 95% for one cluster alone. Joint bounds and p allow for all.",
                tables=[Table("Outcomes", study.ranked.drop(columns="unconditional"), OUTCOME_FORMATS)],
            ),
        ],
        files={"clusters.csv": clusters, "outcomes.csv": study.outcomes},
    )


def _members(study: PatternStudy, cluster: int) -> list[tuple[str, int]]:
    members = study.members[study.members.index == cluster]
    return list(zip(members["symbol"], members["row"]))


def _candles(study: PatternStudy, symbol: str, row: int, after: int = 0) -> Array:
    settings = study.model.settings
    bars = study.prices[symbol].iloc[row - settings.length + 1 : row + after + 1]
    return candles_of(bars, symbol, settings).to_numpy(float)


def _member_windows(study: PatternStudy, cluster: int) -> Array:
    settings = study.model.settings
    candles = [_candles(study, *member) for member in _members(study, cluster)]
    ends = np.arange(1, len(candles) + 1) * settings.length - 1
    return cut_windows(np.concatenate([np.empty((0, 4)), *candles]), ends, settings)


def _outcomes(study: PatternStudy) -> Section:
    horizons = study.model.settings.horizons
    axis = {"title": "Cluster, from the most falling to the most rising", "showgrid": False, "zeroline": False}
    figure = new_figure(190 * len(horizons) + 70, xaxis={**axis, "anchor": f"y{len(horizons)}", **_by_cluster(study)})
    for place, horizon in enumerate(horizons):
        table, number = study.outcomes.loc[horizon], f"{place + 1}" * (place > 0)
        tested, proven = table["p_value"].notna(), table["p_value"] <= SIGNIFICANCE
        reach = 1.6 * np.nanquantile(np.r_[table[["low", "high", "excess"]].abs().max(axis=1), 1e-4], 0.9)
        reach = np.fmax(reach, 1.1 * table.loc[tested, "excess"].abs().max())
        top = 1 - place / len(horizons)
        layout = {"title": f"{horizon} bars", "tickformat": "+.2~%", "domain": [top - 0.9 / len(horizons), top]}
        figure.update_layout({f"yaxis{number}": {**layout, "range": [-reach, reach], "zerolinecolor": INK}})
        shared = {"yaxis": f"y{number}", "showlegend": not place}
        for prefix, name, width in (("joint_", "95% for all clusters at once", 1), ("", "95% for one alone", 4)):
            low, high = table[f"{prefix}low"].fillna(-2 * reach), table[f"{prefix}high"].fillna(2 * reach)
            ends = np.column_stack([low, high, np.full(len(table), np.nan)])[tested]
            line = {"line": {"color": "#b4bdc9", "width": width}, "mode": "lines", "hoverinfo": "skip"}
            figure.add_scatter(x=table.index[tested].repeat(3), y=ends.ravel(), name=name, **line, **shared)
        for chosen, name, marker in (
            (tested & ~proven, "Within luck", {"color": BLUE}),
            (proven, "Stands out", {"color": GREEN, "size": 10}),
            (~tested, "Too few to test", {"color": GREY, "symbol": "circle-open"}),
        ):
            rows = table[chosen]
            text = [
                f"{study.clusters['pattern'][label]}, {count:,} times" for label, count in rows["occurrences"].items()
            ]
            look = {"mode": "markers", "marker": marker, "hovertemplate": "%{x} (%{text}): %{y:+.2%}<extra></extra>"}
            figure.add_scatter(x=rows.index, y=rows["excess"], text=text, name=name, legendgroup=name, **look, **shared)
    usual = study.outcomes["unconditional"].groupby("horizon").first().dropna()
    text = (
        "Each pattern's mean return in the test period, from the next fill and before costs, less that of all windows"
        f" ({', '.join(f'{value:+.2%} over {horizon} bars' for horizon, value in usual.items()) or 'unknown'}). "
        "Outcomes that overlap count once, and stocks that move together count as one. "
        f"A test needs {FEWEST_OCCURRENCES} occurrences. A pattern stands out only if its thin line misses zero."
    )
    return Section("What followed, out of sample", text, {"outcomes": figure}, study.tables)


def _by_cluster(study: PatternStudy) -> dict[str, object]:
    return {"range": [-0.7, len(study.clusters) - 0.3], "dtick": 1 + len(study.clusters) // 30}


def _gallery(study: PatternStudy, windows: list[Array]) -> Section:
    captions = [
        f"train {row['train_share']:.1%} · test {row['test_share']:.1%}{' · like noise' * bool(row.get('like_noise'))}"
        for _, row in study.clusters.iterrows()
    ]
    layers = [Layer("Random members", windows, {"color": FAINT, "width": 1})]
    if study.noise:
        layers.append(
            Layer("Nearest centroid of noise", list(study.noise.twins[:, None]), {"color": AMBER, "width": 1.3})
        )
    text = "The standardised close of each centroid, over members from the test period where it has any."
    figure = gallery_figure(study.model.centroids, study.model.settings, captions, layers)
    return Section("The patterns", text, {"gallery": figure})


def _charts(study: PatternStudy) -> Section:
    settings, after = study.model.settings, study.model.settings.horizons[-1]
    room = max(_MOST_CHARTED_BARS // (_CHARTS * (settings.length + after)), 1)
    order = study.clusters.sort_values(["test", "train"], ascending=False, kind="stable").index[:room]
    views = {}
    for cluster in order:
        members = _members(study, cluster)[:_CHARTS]
        candles = [_candles(study, *member, after) for member in members]
        prices = [(100 * each / each[settings.length - 1, 3]).round(3) for each in candles]
        prices += [np.empty((0, 4))] * (_CHARTS - len(members))
        names = [plain(f"{symbol} {format_date(study.prices[symbol].index[row])}") for symbol, row in members]
        data = {name: [each[:, column].tolist() for each in prices] for column, name in enumerate(OHLC)}
        views[cluster] = data, [*names, *[" "] * (_CHARTS - len(members))]
    buttons = [
        {
            "label": f"{cluster}: {study.clusters['pattern'][cluster]}",
            "method": "update",
            "args": [data, {f"annotations[{chart}].text": name for chart, name in enumerate(names)}],
        }
        for cluster, (data, names) in sorted(views.items())
    ]
    menu = {"buttons": buttons, "active": sorted(views).index(order[0]), "x": 0, "xanchor": "left", "y": 1.13}
    figure, (data, names) = new_figure(520, showlegend=False, updatemenus=[menu], margin={"t": 70}), views[order[0]]
    for chart, name in enumerate(names):
        number, left, bottom = f"{chart + 1}" * (chart > 0), chart % 2 * 0.52, (1 - chart // 2) * 0.56
        x, y, span = f"x{number}", f"y{number}", [0.2 - settings.length, after + 0.8]
        across = {"domain": [left, left + 0.48], "anchor": y, "rangeslider": {"visible": False}, "range": span}
        figure.update_layout(
            {f"xaxis{number}": across, f"yaxis{number}": {"domain": [bottom, bottom + 0.42], "anchor": x}}
        )
        line = {"color": INK, "width": 1}
        figure.add_candlestick(
            x=np.arange(1 - settings.length, after + 1),
            **{field: values[chart] for field, values in data.items()},
            increasing={"line": line, "fillcolor": "white"},
            decreasing={"line": line, "fillcolor": INK},
            xaxis=x,
            yaxis=y,
            name="",
        )
        within = {"yref": f"{y} domain", "xref": x}
        figure.add_shape(x0=0.5, x1=span[1], y0=0, y1=1, fillcolor="#e9f0fb", line_width=0, layer="below", **within)
        figure.add_annotation(text=name, x=span[1], y=1, xanchor="right", yanchor="bottom", showarrow=False, **within)
    text = (
        "Random members as they traded, with the window's last close at 100. The shaded bars are what followed."
        + f" The menu has the {room} commonest patterns." * (room < len(study.clusters))
    )
    return Section("Member charts", text, {"members": figure})


def _frequencies(study: PatternStudy) -> Section:
    figure = new_figure(300, xaxis={"title": "Cluster", **_by_cluster(study)}, yaxis={"tickformat": ".1~%"})
    for period, name, colour in (("train", "Training", GREY), ("test", "Test", BLUE)):
        figure.add_bar(x=study.clusters.index, y=study.clusters[f"{period}_share"], name=name, marker_color=colour)
    text = f"Each pattern's share of the windows up to {format_date(study.model.train_end)}, and of those after."
    return Section("How often", text, {"frequencies": figure})


def _noise(study: PatternStudy, noise: NoiseControl) -> Section:
    figure = new_figure(300, xaxis={"title": "Cluster", **_by_cluster(study)}, yaxis={"title": "DTW distance"})
    distances = pd.Series(noise.distances)
    for alike, name, colour in ((True, "What noise looks like", AMBER), (False, "A shape of its own", BLUE)):
        chosen = distances[study.clusters["like_noise"] == alike]
        figure.add_bar(x=chosen.index, y=chosen, width=0.8, name=name, marker_color=colour)
    figure.add_hline(noise.limit, line={"color": INK, "dash": "dash", "width": 1}).update_layout(barmode="overlay")
    text = (
        "The same fit on the training bars with each one's direction drawn by a coin, which keeps their volatility. "
        f"Bars show how far each centroid is from the nearest of those. {NOISE_SHARE:.0%} of the centroids of a second "
        "such fit lie under the dashed line, so a pattern under it is no more than noise would give."
    )
    return Section("Against noise", text, {"noise": figure})


def _elbow(study: PatternStudy) -> Section:
    figure = new_figure(340, xaxis={"title": "Clusters"}, yaxis={"title": "Mean squared distance"}, showlegend=False)
    figure.add_scatter(x=study.curve.index, y=study.curve, mode="lines+markers", name="Inertia", line={"color": BLUE})
    ring = {"symbol": "circle-open", "size": 16, "color": AMBER, "line": {"width": 2}}
    figure.add_scatter(x=[study.elbow], y=[study.curve[study.elbow]], mode="markers", marker=ring, name="Elbow")
    text = (
        f"On up to {ELBOW_SAMPLE:,} training windows, the curve bends most at {study.elbow} clusters. "
        f"This model has {len(study.clusters)}."
    )
    return Section("The elbow", text, {"elbow": figure}, half=True)


def _alignment(study: PatternStudy, windows: list[Array]) -> Section:
    cluster = int(study.clusters["test"].idxmax())
    symbol, row = _members(study, cluster)[0]
    names = f"{symbol} {format_date(study.prices[symbol].index[row])}", f"Centroid {cluster}"
    figure = alignment_figure(windows[cluster][0], study.model.centroids[cluster], study.model.settings, names)
    text = "A member of the commonest pattern. Each line joins two bars that DTW compares, on all channels."
    return Section("One alignment", text, {"alignment": figure}, half=True)
