"""The page of a scan."""

import numpy as np

from ..data.timing import format_date
from ..indicators.pattern_model import PatternModel
from ..runs.likeness import Likeness
from ..runs.scanner import ScanResult
from .page import Page, Section
from .patterns import BLUE, FAINT, Layer, alignment_figure, heading, panel_figure
from .style import INK, new_figure, plain

_PANELS = 40
_PATHS = 100


def build_page(result: ScanResult) -> Page:
    """Lay out the result."""
    subtitle, files = f"Windows of {result.settings.length} bars", {"matches.csv": result.matches}
    if result.like:
        return Page(f"{subtitle} · {result.like.searched:,} searched", _alike(result, result.like), files)
    assert result.model is not None
    model = result.model
    subtitle += f" · {len(model.centroids)} patterns fitted to {format_date(model.train_end)}"
    return Page(f"{subtitle} and tested to {format_date(model.test_end)}", _latest(result, model), files)


def _latest(result: ScanResult, model: PatternModel) -> list[Section]:
    text = (
        "Closeness is the share of test windows that fitted their own pattern less well. Excess is what followed the "
        f"pattern in the test period, from the next fill and before costs, less the usual return over {result.horizon} "
        "bars. The p-value allows for every pattern and horizon tried."
    )
    sections, shown = [Section("Matches", text, tables=result.tables)], result.matches.head(_PANELS)
    if shown.empty:
        return sections
    headings = [
        heading(str(symbol), f"in {row['cluster']}", f"{row['pattern']} · distance {row['distance']:.2f}")
        for symbol, row in shown.iterrows()
    ]
    layers = [
        Layer("Its pattern", list(model.centroids[shown["cluster"], None]), {"color": BLUE}),
        Layer("Latest window", list(result.windows[:_PANELS, None]), {"color": INK, "width": 1.3}),
    ]
    text = f"The standardised close of the first {len(shown)}, each over its centroid. DTW lets their timing differ."
    return [*sections, Section("The shapes", text, {"shapes": panel_figure(headings, layers, result.settings)})]


def _alike(result: ScanResult, like: Likeness) -> list[Section]:
    shown, own = like.matches.head(_PANELS), f"{like.symbol} {format_date(like.date)}"
    names = [f"{symbol} {format_date(date)}" for symbol, date in like.matches["date"].items()]
    horizon = result.settings.horizons[-1]
    headings = [
        heading(
            str(symbol),
            format_date(row["date"]),
            f"distance {row['distance']:.2f} · then {row[f'return_{horizon}']:+.1%}",
        )
        for symbol, row in shown.iterrows()
    ]
    layers = [
        Layer(plain(own), [like.window[None]] * len(shown), {"color": INK, "width": 1.3}),
        Layer("Match", list(like.windows[:_PANELS, None]), {"color": BLUE}),
    ]
    paths = new_figure(340, xaxis={"title": "Bars after the next fill"}, yaxis={"tickformat": "+.1~%"})
    for path, name in zip(like.paths[:_PATHS], names):
        line = {"color": FAINT, "width": 1}
        paths.add_scatter(y=path.astype("f4"), mode="lines", line=line, name=plain(name), showlegend=False)
    paths.add_scatter(y=np.median(like.paths, axis=0), mode="lines", line={"color": BLUE, "width": 3}, name="Median")
    return [
        Section(
            "The nearest past windows",
            "Each ended before this window began, and its outcome was known when this one ended. Returns run from the "
            "next fill, before costs.",
            tables=result.tables[::-1],
        ),
        Section(
            "What followed",
            f"The return after each of the nearest {min(len(names), _PATHS)}, and the median of all {len(names):,}.",
            {"paths": paths},
            half=True,
        ),
        Section(
            "The nearest, aligned",
            "Each line joins two bars that DTW compares.",
            {"alignment": alignment_figure(like.window, like.windows[0], result.settings, (own, names[0]))},
            half=True,
        ),
        Section(
            "The shapes",
            f"The standardised close of the nearest {len(shown)}, and the return over the next {horizon} bars.",
            {"shapes": panel_figure(headings, layers, result.settings)},
        ),
    ]
