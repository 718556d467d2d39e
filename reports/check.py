"""The page of a data check."""

from ..runs.check import CheckResult
from .page import Page, Section


def build_page(result: CheckResult) -> Page:
    """Lay out the result."""
    text = "The bars that every run would be given, after cleaning. Symbols with doubts come first."
    counts = {"symbols": len(result.prices), "notes": len(result.notes), "doubts": len(result.prices.doubts)}
    return Page(
        subtitle=" · ".join(f"{name}: {count:,}" for name, count in counts.items()),
        sections=[Section("Symbols", text, tables=result.tables)],
        files={"symbols.csv": result.tables[0].frame},
    )
