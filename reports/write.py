"""Write a result's page, summary, tables and tear-sheet to a folder."""

import json
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from ..base.errors import KbarsError
from ..base.files import PathLike
from ..base.folders import staged_folder
from ..base.progress import track
from ..runs.result import Result
from .page import Page
from .tearsheet import tearsheet_html

# The module whose `build_page` lays out each kind of result. Each is imported only when it is needed.
_LAYOUTS = {
    "BacktestResult": ".backtest",
    "SignalResult": ".signal",
    "CandleStudy": ".candle_study",
    "WalkForwardResult": ".walk_forward",
    "AssetClusters": ".asset_clusters",
    "PortfolioStudy": ".portfolio_study",
    "PatternStudy": ".pattern_study",
    "ScanResult": ".scan",
    "CheckResult": ".check",
    "FetchResult": ".fetch",
}


def figures(result: Result) -> dict[str, go.Figure]:
    """The report's plotly figures by name, for a notebook."""
    return {name: figure for section in _page(result).sections for name, figure in section.figures.items()}


def write_report(result: Result, folder: PathLike) -> Path:
    """Write `report.html`, `summary.json`, the tables as CSV and any tear-sheet, and return the page's path.

    The pages load nothing from the network. An earlier report in the folder is replaced whole, or, if anything
    fails, stays as it was. Files that kbars did not write are never replaced.
    """
    page, summary = _page(result), result.summary()
    links = [*["tearsheet.html"] * (page.tearsheet is not None), "summary.json", *page.files]
    names = ["report.html", *links]
    with staged_folder(folder, names) as stage:
        for name in track(names, "Writing the report"):
            if name in page.files:
                _spreadsheet_safe(page.files[name]).to_csv(stage / name, index=False)
                continue
            if name == "summary.json":
                text = json.dumps(summary, indent=2, allow_nan=False)
            elif name == "tearsheet.html" and page.tearsheet:
                text = tearsheet_html(page.tearsheet, result.title)
            else:
                text = _template().render(result=result, page=page, summary=summary, links=links, plotly=get_plotlyjs())
            (stage / name).write_text(text, encoding="utf-8")
    return Path(folder).expanduser() / "report.html"


def _page(result: Result) -> Page:
    if type(result).__name__ not in _LAYOUTS:
        raise KbarsError(
            f"There is no report for a {type(result).__name__}. Pass the result of a run, such as backtest(...)."
        )
    return import_module(_LAYOUTS[type(result).__name__], __package__).build_page(result)


@cache
def _template() -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.get_template("page.html")


def _spreadsheet_safe(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its index as columns, and a quote before any text that a spreadsheet would run."""

    def inert(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

    frame = frame.reset_index()
    for name in frame.select_dtypes(["object", "string", "category"]):
        frame[name] = frame[name].astype("category").map(inert)
    return frame.rename(columns=inert)
