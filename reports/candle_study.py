"""The page of the candle study."""

import numpy as np
import pandas as pd

from ..runs.candle_symbol import cluster_names
from ..runs.candle_verdicts import spell_p
from ..runs.candles import CandleStudy
from ..runs.result import Table
from .candle_figures import curves_figure, lift_history_figure, ordered_figure, path_figure, scatter_figure
from .candles import candle_figure, centroid_figure, heat_figure
from .page import Page, Section

_CANDLES_SHOWN = 252
_UNITS = {"ratios": ("From the open", ".1%"), "scaled": ("Normal ranges from the open", "")}


def build_page(result: CandleStudy) -> Page:
    """Lay out the result: the first symbol in full, and a table of all."""
    settings, studies = result.snapshots.settings, result.studies
    text = (
        "Each symbol is studied apart. Skill is the share of out-of-sample log-loss that a forecast saved. "
        f"The rest of this page shows {result.symbol}; summary.json has all."
    )
    tables = {"clusters.csv": "clusters", "labels.csv": "candles", "by_k.csv": "by_k", "drift.csv": "drift"}
    files = {
        file: pd.concat({symbol: getattr(study, name) for symbol, study in studies.items()}, names=["symbol"])
        for file, name in tables.items()
    }
    counts = pd.concat({symbol: study.counts.stack() for symbol, study in studies.items()}, names=["symbol"])
    return Page(
        subtitle=(
            f"{settings.n_clusters} clusters of {', '.join(settings.columns) or settings.features} features · "
            f"no backtest · out-of-sample figures from a rolling window of {settings.window:,} bars"
        ),
        sections=[
            *[Section("By symbol", text, tables=result.tables)] * (len(studies) > 1),
            *_candles(result),
            *_matrices(result),
            _tests(result),
            *_choice_of_k(result),
            *_drift(result),
        ],
        files={**files, "counts.csv": counts.to_frame("count")},
    )


def _candles(result: CandleStudy) -> list[Section]:
    settings, clusters = result.snapshots.settings, result.clusters
    labels, names, columns = result.candles["label"].to_numpy(), list(result.counts), list(result.candles)[:-1]
    bars, centroids = result.prices[result.symbol].iloc[-len(labels) :], clusters[columns].to_numpy()
    if settings.columns:
        titles, drawn = columns, {}
    else:
        is_ratios, sizes = settings.features == "ratios", clusters["candles"].to_numpy()
        titles = [name.title() + " / open" * is_ratios for name in columns]
        drawn = {"centroids": centroid_figure(centroids - is_ratios, sizes, names, *_UNITS[str(settings.features)])}
    formats = {
        "candles": ",",
        "next_range_bps": ",.0f",
        "next_body_bps": "+,.1f",
        **dict.fromkeys(settings.columns, ".3g"),
    }
    return [
        Section(
            f"{result.symbol}: candles by cluster",
            f"The last {min(len(bars), _CANDLES_SHOWN)} bars. Rising candles are hollow.",
            {"candles": candle_figure(bars.iloc[-_CANDLES_SHOWN:], labels[-_CANDLES_SHOWN:], names)},
        ),
        Section(
            "Candles as points",
            "Drag to turn. k-means cuts a cloud into k parts whether or not it has gaps.",
            {"scatter": scatter_figure(result.candles, names, titles)},
            half=True,
        ),
        Section(
            "The clusters",
            f"Each centroid, and the mean range and body of what followed. Inertia is {result.inertia:.6g}.",
            {name: figure.update_layout(height=250 if len(names) < 7 else 340) for name, figure in drawn.items()},
            [Table("Clusters", clusters.set_index("name")[list(formats)], formats)],
            half=True,
        ),
        Section(
            "Candles ordered by cluster",
            "Each candle from its own open: the body solid, the wicks pale. A long history is thinned evenly.",
            {"ordered": ordered_figure(bars, labels, names)},
        ),
    ]


def _matrices(result: CandleStudy) -> list[Section]:
    names, lift = list(result.counts), result.lift.to_numpy()
    shade = np.log2(np.maximum(lift, 0.5))
    views = [
        ("Counts", "How often the row's cluster was followed by the column's.", result.counts, ",", None),
        ("Joint percentages", "The counts as percentages of all pairs.", result.joint, ".2f", None),
        ("Row probabilities", "The odds of the next candle, given this one.", result.probabilities, ".0%", shade),
        ("Lift", "Over 1 (blue) is likelier than usual. Rare clusters swing by chance.", result.lift, ".2f", shade),
    ]
    sections = []
    for heading, text, frame, specification, colours in views:
        values = frame.to_numpy()
        cells = [["-" if np.isnan(value) else format(value, specification) for value in row] for row in values]
        figure = heat_figure(
            0.8 * values / values.max() if colours is None else colours,
            cells,
            names,
            names,
            xaxis_title="Next candle",
            yaxis_title="This candle",
        )
        sections.append(Section(f"Follow-on matrix: {heading.lower()}", text, {heading.lower(): figure}, half=True))
    return sections


def _tests(result: CandleStudy) -> Section:
    rows = {
        "matrix": ("The next cluster", "G", "Random tables with the same totals"),
        "size": ("The next range", "Kruskal-Wallis H", "Labels shifted in time"),
        "direction": ("The next body", "Wald, about the local drift", "Random flips of the bodies' signs"),
    }
    frame = pd.DataFrame(
        [[*words, *vars(result.tests[name]).values()] for name, words in rows.items()],
        columns=["this cluster against", "test", "compared with", "statistic", "p_value", "variance explained"],
    ).set_index("this cluster against")
    text = "An uneven matrix need not be worth money: wide candles follow wide ones, whichever way they point."
    if result.mirrored_g is not None:
        text += (
            f" Here G is {result.tests['matrix'].statistic:,.1f}, and {result.mirrored_g:,.1f} on average once each "
            "next candle is mirrored at random, which leaves its size alone."
        )
    formats = {"statistic": ",.1f", "p_value": ".2g", "variance explained": ".1%"}
    return Section("Size or direction?", text, tables=[Table("Tests of dependence", frame, formats)])


def _choice_of_k(result: CandleStudy) -> list[Section]:
    by_k, best = result.by_k, result.best_k
    gains = by_k[["matrix", "ewma"]].rsub(by_k["frequencies"], axis=0).set_axis(["Follow-on matrix", "EWMA"], axis=1)
    found = "The matrix gained nothing at any k."
    if best["log_loss"]:
        p_value = spell_p(by_k["p_value"][best["log_loss"]])
        found = (
            f"The matrix gained most at k = {best['log_loss']} ({p_value}, with no allowance for {len(by_k)} tries)."
        )
    formats = {"frequencies": ".4f", "matrix": ".4f", "EWMA": ".4f", "p_value": ".2g"}
    losses = by_k.rename(columns={"ewma": "EWMA"}).loc[:, list(formats)]
    return [
        Section(
            f"k by the elbow: {best['elbow']}",
            "Where one more cluster stops paying. It describes the cloud, and forecasts nothing.",
            {"elbow": curves_figure(by_k.loc[:, ["inertia"]], "k", "Inertia", chosen=best["elbow"])},
            half=True,
        ),
        Section(
            f"k by silhouette: {best['silhouette'] or 'none'}",
            "How well the clusters stand apart, from 0 (not at all) to 1.",
            {"silhouette": curves_figure(by_k.loc[:, ["silhouette"]], "k", "Silhouette", chosen=best["silhouette"])},
            half=True,
        ),
        Section(
            f"k by out-of-sample log-loss: {best['log_loss'] or 'none'}",
            "What a forecast of the next cluster gains over the clusters' frequencies. "
            f"The EWMA knows only how wide candles have been of late. {found}",
            {"log-loss": curves_figure(gains, "k", "Gain, in nats a bar", chosen=best["log_loss"])},
            half=True,
        ),
        Section(
            "Log-loss at each k",
            "The log-loss of each forecast, where lower is better, and the p-value of the matrix's gain.",
            tables=[Table("Log-loss", losses, formats)],
            half=True,
        ),
    ]


def _drift(result: CandleStudy) -> list[Section]:
    snapshots, dates, settings = result.snapshots, result.snapshot_dates, result.snapshots.settings
    sizes = snapshots.sizes.sum(axis=0)
    usual = np.nansum(snapshots.centroids * snapshots.sizes[..., None], axis=0) / np.maximum(sizes, 1)[:, None]
    order = [label for label in np.argsort(usual[:, -1]) if sizes[label]]
    names = cluster_names(usual[order], sizes[order], result.candles.to_numpy()[:, :-1], settings)
    centroids, shares = snapshots.centroids[:, order], snapshots.sizes[:, None, order] / settings.window
    lifts = snapshots.matrices[:, order][:, :, order] / np.where(shares > 0, shares, np.nan)
    if settings.columns:
        tick_format, paths = "", {name: centroids[..., n] for n, name in enumerate(settings.columns[:2])}
    else:
        tick_format = _UNITS[str(settings.features)][1]
        bodies = centroids[..., 2] - (settings.features == "ratios")
        paths = {"Body": bodies, "Range": centroids[..., 0] - centroids[..., 1]}
    formats = {"bars_later": ",", **{name: ".0%" if "relabelled" in name else ".2f" for name in result.drift}}
    return [
        *(
            Section(
                f"Drift of the centroids: {title.lower()}",
                f"From the {settings.window:,} bars up to each date. Clusters are named for their average shape.",
                {f"drift of {title.lower()}": path_figure(dates, values, names, title, tick_format)},
                half=len(paths) > 1,
            )
            for title, values in paths.items()
        ),
        Section(
            "Drift of the matrix",
            "The lift of each pair in the rolling matrix. A lasting effect keeps its colour for longer than a window.",
            {"drift of matrix": lift_history_figure(dates, lifts, names)},
        ),
        Section(
            "How fast it drifts",
            "The share of candles that older centroids would group otherwise, and the correlation of an older matrix "
            "with a newer. Shuffled candles have neither drift nor memory, so they show what chance and overlapping "
            f"windows give. From {settings.window:,} bars on, the windows do not overlap.",
            tables=[Table("Drift", result.drift, formats)],
        ),
    ]
