"""The page of a look-ahead audit."""

from ..runs.audit_result import AuditResult
from .page import Page, Section
from .style import INK, RUN_COLOURS, new_figure, plain, thin


def build_page(result: AuditResult) -> Page:
    """Lay out the result."""
    symbol, bars = next(iter(result.prices.items()))
    closes, tested = bars.loc[:, "close"], result.tested
    figure, line = new_figure(340, yaxis={"title": "Close", "type": "log"}), thin(closes)
    figure.add_scatter(x=line.index, y=line, name=plain(symbol), line={"color": RUN_COLOURS[1], "width": 1})
    marks = closes.reindex(tested, method="nearest")
    figure.add_scatter(x=tested, y=marks, name="Tried", mode="markers", marker_color=RUN_COLOURS[0])
    for finding in [result.leak] if result.leak else result.cautions:
        figure.add_vline(finding.date, line={"color": INK, "width": 1, "dash": "dot"})
    text = "The future was changed after each marked bar. A dotted line is a bar on which the strategy knew too much."
    return Page(
        subtitle=f"{result.bars_tested:,} of {result.bars:,} bars tried · {result.orders:,} orders · "
        f"{result.lines:,} indicator lines",
        sections=[Section("The bars that were tried", text, {"tried": figure})],
    )
