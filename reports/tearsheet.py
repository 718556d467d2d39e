"""The quantstats tear-sheet, kept offline and on the same dates and totals as the report."""

import html
import logging
import re
import tempfile
import warnings
from pathlib import Path

import pandas as pd

from ..data.timing import periods_per_year
from .page import Tearsheet

_FEWEST_DAYS = 5


def tearsheet_html(sheet: Tearsheet, title: str) -> str:
    """The page that quantstats writes, or a plain one that says why it cannot."""
    returns, periods = (
        pd.DataFrame({"ours": sheet.returns, "theirs": sheet.benchmark}),
        sheet.periods_per_year,
    )
    if periods > 365:  # quantstats knows nothing shorter than a day
        returns = pd.DataFrame((1 + returns).groupby(pd.Series(returns.index).dt.normalize().to_numpy()).prod() - 1)
        periods, title = periods_per_year(returns.index), f"{title}, compounded to days"
    title = html.escape(title).replace("{", "&#123;")
    if obstacle := _obstacle(returns):
        return f'<!doctype html><meta charset="utf-8"><h1>{title}</h1><p>No tear-sheet: {obstacle}.</p>'

    import matplotlib

    # Importing quantstats changes matplotlib's settings, and each figure logs its missing fonts.
    fonts = logging.getLogger("matplotlib.font_manager")
    fonts.addFilter(_drop)
    try:
        with (
            matplotlib.rc_context(),
            warnings.catch_warnings(action="ignore"),
            tempfile.TemporaryDirectory() as folder,
        ):
            import quantstats

            file = Path(folder, "tearsheet.html")
            quantstats.reports.html(
                returns["ours"].rename("Strategy"),
                returns["theirs"].rename(sheet.benchmark_name),
                rf=sheet.cash_rate,
                title=title,
                output=str(file),
                periods_per_year=round(periods),
                match_dates=False,  # or idle days at the start are dropped from both
                benchmark_title=sheet.benchmark_name,
            )
            page = file.read_text(encoding="utf-8")
    finally:
        fonts.removeFilter(_drop)
    return re.sub(r'<link rel="shortcut icon"[^>]*>| onload="save\(\)"', "", page)


def _obstacle(returns: pd.DataFrame) -> str:
    """Why quantstats would fail on these returns or misread them, if it would."""
    if len(returns) < _FEWEST_DAYS:
        return f"it needs at least {_FEWEST_DAYS} days"
    if (returns.std() < 1e-14).any():
        return "the strategy never traded, or prices never moved"
    if ((returns.min() >= 0) & (returns.max() > 1)).any():
        return "quantstats would take these returns, with no loss and a gain over 100%, for prices"
    return ""


def _drop(record: logging.LogRecord) -> bool:
    return False
