"""The page of a pattern study."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..data.timing import format_date
from ..runs.evidence import SIGNIFICANCE
from ..runs.outcomes import FEWEST_OCCURRENCES, OUTCOME_FORMATS
from ..runs.pattern_fits import ELBOW_SAMPLE, NOISE_SHARE, NoiseControl
from ..runs.patterns import PatternStudy
from ..runs.result import Table
from .page import Page, Section
from .pattern_members import Member, charts_section, read_members
from .patterns import AMBER, BLUE, FAINT, GREEN, GREY, Layer, alignment_figure, axis_number, gallery_figure
from .style import INK, new_figure


def build_page(study: PatternStudy) -> Page:
    """Lay out the result."""
    settings, clusters, members = study.model.settings, study.clusters, read_members(study)
    weights = ", ".join(f"{weight:g}" for weight in settings.channel_weights)
    return Page(
        subtitle=(
            f"{len(clusters)} patterns of {settings.length} bars · close, range and body weighted {weights} · "
            f"{clusters['train'].sum():,} training windows · {clusters['test'].sum():,} test windows"
        ),
        sections=[
            _outcomes(study),
            _gallery(study, members),
            charts_section(study, members),
            _frequencies(study),
            *([_noise(study, study.noise)] if study.noise else []),
            _elbow(study),
            _alignment(study, members),
            Section(
                "Every outcome",
                "Low and high bound the excess at 95% for one cluster alone. Joint bounds and p allow for all.",
                tables=[Table("Outcomes", study.ranked.drop(columns="unconditional"), OUTCOME_FORMATS)],
            ),
        ],
        files={"clusters.csv": clusters, "outcomes.csv": study.outcomes},
    )


def _outcomes(study: PatternStudy) -> Section:
    horizons = study.model.settings.horizons
    axis = {"title": "Cluster, from the most falling to the most rising", "showgrid": False, "zeroline": False}
    figure = new_figure(190 * len(horizons) + 70, xaxis={**axis, "anchor": f"y{len(horizons)}", **_by_cluster(study)})
    for place in range(len(horizons)):
        _add_horizon(figure, study, place)
    usual = study.outcomes["unconditional"].groupby("horizon").first().dropna()
    text = (
        "Each pattern's mean return in the test period, from the next fill and before costs, less that of all windows"
        f" ({', '.join(f'{value:+.2%} over {horizon} bars' for horizon, value in usual.items()) or 'unknown'}). "
        "Outcomes that overlap count once, and stocks that move together count as one. "
        f"A test needs {FEWEST_OCCURRENCES} occurrences. A pattern stands out only if its thin line misses zero."
    )
    return Section("What followed, out of sample", text, {"outcomes": figure}, study.tables)


def _add_horizon(figure: go.Figure, study: PatternStudy, place: int) -> None:
    """One row of the figure: each cluster's excess over its two intervals. An unbounded one runs off the chart."""
    horizons, number = study.model.settings.horizons, axis_number(place)
    table = study.outcomes.loc[horizons[place]].join(study.clusters["pattern"])
    tested, proven = table["p_value"].notna(), table["p_value"] <= SIGNIFICANCE
    reach = 1.6 * np.nanquantile(np.r_[table[["low", "high", "excess"]].abs().max(axis=1), 1e-4], 0.9)
    reach, top = np.fmax(reach, 1.1 * table.loc[tested, "excess"].abs().max()), 1 - place / len(horizons)
    axis = {"title": f"{horizons[place]} bars", "tickformat": "+.2~%", "domain": [top - 0.9 / len(horizons), top]}
    figure.update_layout({f"yaxis{number}": {**axis, "range": [-reach, reach], "zerolinecolor": INK}})
    shared = {"yaxis": f"y{number}", "showlegend": not place}
    for prefix, name, width in (("joint_", "95% for all clusters at once", 1), ("", "95% for one alone", 4)):
        low, high = table[f"{prefix}low"].fillna(-2 * reach), table[f"{prefix}high"].fillna(2 * reach)
        ends = np.column_stack([low, high, np.full(len(table), np.nan)])[tested]
        line = {"line": {"color": "#b4bdc9", "width": width}, "mode": "lines", "hoverinfo": "skip"}
        figure.add_scatter(x=table.index[tested].repeat(3), y=ends.ravel(), name=name, **line, **shared)
    for rows, name, marker in (
        (table[tested & ~proven], "Within luck", {"color": BLUE}),
        (table[proven], "Stands out", {"color": GREEN, "size": 10}),
        (table[~tested], "Too few to test", {"color": GREY, "symbol": "circle-open"}),
    ):
        text = [f"{pattern}, {count:,} times" for pattern, count in zip(rows["pattern"], rows["occurrences"])]
        look = {"mode": "markers", "marker": marker, "hovertemplate": "%{x} (%{text}): %{y:+.2%}<extra></extra>"}
        figure.add_scatter(x=rows.index, y=rows["excess"], text=text, name=name, legendgroup=name, **look, **shared)


def _by_cluster(study: PatternStudy) -> dict[str, object]:
    return {"range": [-0.7, len(study.clusters) - 0.3], "dtick": 1 + len(study.clusters) // 30}


def _gallery(study: PatternStudy, members: list[list[Member]]) -> Section:
    captions = [
        f"train {row['train_share']:.1%} · test {row['test_share']:.1%}{' · like noise' * bool(row.get('like_noise'))}"
        for _, row in study.clusters.iterrows()
    ]
    shape = study.model.centroids.shape[1:]
    windows = [np.reshape([member.window for member in each], (-1, *shape)) for each in members]
    layers = [Layer("Random members", windows, {"color": FAINT, "width": 1})]
    if study.noise:
        layers.append(
            Layer("Nearest centroid of noise", list(study.noise.twins[:, None]), {"color": AMBER, "width": 1.3})
        )
    text = "The standardised close of each centroid, over members from the test period where it has any."
    figure = gallery_figure(study.model.centroids, study.model.settings, captions, layers)
    return Section("The patterns", text, {"gallery": figure})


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


def _alignment(study: PatternStudy, members: list[list[Member]]) -> Section:
    cluster = int(study.clusters["test"].idxmax())
    member, centroid = members[cluster][0], study.model.centroids[cluster]
    figure = alignment_figure(member.window, centroid, study.model.settings, (member.name, f"Centroid {cluster}"))
    text = "A member of the commonest pattern. Each line joins two bars that DTW compares, on all channels."
    return Section("One alignment", text, {"alignment": figure}, half=True)
