"""Write a result's page, summary, tables and tear-sheet to a folder."""

import json
from functools import cache
from importlib import import_module
from pathlib import Path

import jinja2
import pandas as pd
import plotly.graph_objects as go
import pyarrow
import pyarrow.csv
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
    "AuditResult": ".audit",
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

    def text(name: str) -> str:
        if name == "summary.json":
            return json.dumps(summary, indent=2, allow_nan=False)
        if name == "tearsheet.html" and page.tearsheet:
            return tearsheet_html(page.tearsheet, result.title)
        return _template().render(result=result, page=page, summary=summary, links=links, plotly=get_plotlyjs())

    with staged_folder(folder, names) as stage:
        for name in track(names, "Writing the report"):
            if name in page.files:
                _write_csv(page.files[name], stage / name)
            else:
                (stage / name).write_text(text(name), encoding="utf-8")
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


def _write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write the index and the columns. Arrow does so ten times as fast as pandas."""
    frame = frame.reset_index()
    table = pyarrow.table([_cells(column) for _, column in frame.items()], [_inert(name) for name in frame])
    with path.open("wb") as file:
        pyarrow.csv.write_csv(table, file)


def _cells(column: pd.Series) -> pyarrow.Array:
    """Numbers as they are, and all else as text."""
    if pd.api.types.is_numeric_dtype(column):
        return pyarrow.array(column)
    codes, values = column.factorize()
    texts = values.astype(str) if isinstance(values, pd.DatetimeIndex) else list(map(_inert, values))
    return pyarrow.array(texts, pyarrow.large_string()).take(pyarrow.array(codes, mask=codes < 0))


def _inert(value: object) -> str:
    """As text, with a quote before any that a spreadsheet would run."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else str(value)
