"""The quantstats tear-sheet, kept offline and on the same dates and totals as the report."""

import html
import logging
import re
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.timing import scored_periods
from .page import Tearsheet

_ONE_AT_A_TIME = threading.Lock()  # pyplot and the patches are shared by all threads
_FEWEST_DAYS = 5
_MOST_YEARS = 300  # it prints every month's return


def tearsheet_html(sheet: Tearsheet, title: str) -> str:
    """The page that quantstats writes, or a plain one that says why it cannot."""
    returns, periods = pd.DataFrame({"ours": sheet.returns, "theirs": sheet.benchmark}), sheet.periods_per_year
    days = pd.Series(returns.index).dt.normalize()
    if not days.is_unique:  # quantstats knows nothing shorter than a day
        returns = pd.DataFrame((1 + returns).groupby(days.to_numpy()).prod() - 1)
        periods, title = scored_periods(returns.index), f"{title}, compounded to days"
    title = html.escape(title).replace("{", "&#123;")
    if obstacle := _obstacle(returns):
        return f'<!doctype html><meta charset="utf-8"><h1>{title}</h1><p>No tear-sheet: {obstacle}.</p>'
    with _ONE_AT_A_TIME, _quantstats() as quantstats, tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "tearsheet.html")
        quantstats.reports.html(
            returns["ours"].rename("Strategy"),
            returns["theirs"].rename(sheet.benchmark_name),
            rf=sheet.cash_rate,
            title=title,
            output=str(file),
            periods_per_year=round(periods, 3),
            match_dates=False,  # or idle days at the start are dropped from both
            benchmark_title=sheet.benchmark_name,
        )
        return re.sub(r'<link rel="shortcut icon"[^>]*>| onload="save\(\)"', "", file.read_text(encoding="utf-8"))


def _obstacle(returns: pd.DataFrame) -> str:
    """Why quantstats would fail on these returns or misread them, if it would."""
    if len(returns) < _FEWEST_DAYS:
        return f"it needs at least {_FEWEST_DAYS} days"
    if pd.Series(returns.index).dt.year.nunique() > _MOST_YEARS:
        return f"it has room for {_MOST_YEARS} years"
    if (returns.std() < 1e-14).any():
        return "the strategy never traded, or prices never moved"
    if ((returns.min() >= 0) & (returns.max() > 1)).any():
        return "quantstats would take these returns, with no loss and a gain over 100%, for prices"
    return ""


@contextmanager
def _quantstats() -> Iterator[Any]:
    """quantstats, quick and quiet, and with the user's matplotlib settings put back afterwards."""
    from matplotlib import rc_context

    fonts = logging.getLogger("matplotlib.font_manager")  # each chart logs its missing fonts
    was_disabled, fonts.disabled = fonts.disabled, True
    try:
        with warnings.catch_warnings(action="ignore"), rc_context(_chart_style()):
            from .patches import patched

            with patched():
                yield import_module("quantstats")
    finally:
        fonts.disabled = was_disabled


@cache
def _chart_style() -> dict[Any, Any]:
    """The matplotlib settings that quantstats makes when it is first imported, and text kept as text."""
    from matplotlib import rc_context, rcParams

    with rc_context():
        import_module("quantstats")
        style = {name: rcParams[name] for name in rcParams if name != "backend"}
    # quantstats' white edges would hide the narrow bars of a long history.
    return style | {"svg.fonttype": "none", "interactive": False, "patch.force_edgecolor": False}
