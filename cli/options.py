"""Arguments and options that several commands take. Their defaults are the library's."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .. import data
from ..indicators.settings import FEATURE_SETS
from ..strategies.settings import RULES

_READING = ("start", "end", "date_order", "decimal", "adjusted")
_NOT_SETTINGS = ("sources", "out", "no_report", "as_json", "jobs", "scheduler")

Sources = Annotated[
    list[str] | None,
    Argument(help="Files, folders, tickers, or sample:nasdaq, sample:sp500 or sample:stocks.", show_default=False),
]
_DATA = "Data"
Start = Annotated[str | None, Option(help="The first date to read, such as 2013-01-01.", rich_help_panel=_DATA)]
End = Annotated[str | None, Option(help="The last date to read, included.", rich_help_panel=_DATA)]
DateOrder = Annotated[
    str | None, Option(help="dmy, mdy or ymd, where a file could mean more than one.", rich_help_panel=_DATA)
]
Decimal = Annotated[
    str | None, Option(help="The decimal mark, . or , where a file could mean either.", rich_help_panel=_DATA)
]
Adjusted = Annotated[
    bool, Option("--adjusted", help="The prices are adjusted: look for no splits.", rich_help_panel=_DATA)
]

_WORKERS = "Workers"
Jobs = Annotated[int | None, Option(help="How many cores to use. By default, all.", rich_help_panel=_WORKERS)]
Scheduler = Annotated[
    str | None, Option(help="Run on the Dask scheduler at this address.", metavar="ADDRESS", rich_help_panel=_WORKERS)
]

Seed = Annotated[int, Option(help="Fixes every random choice.")]

_OUTPUT = "Output"
Out = Annotated[Path, Option(help="The folder for the report.", metavar="DIR", rich_help_panel=_OUTPUT)]
NoReport = Annotated[bool, Option("--no-report", help="Write no results folder.", rich_help_panel=_OUTPUT)]
Json = Annotated[bool, Option("--json", help="Print the summary alone, as JSON.", rich_help_panel=_OUTPUT)]

_MODEL = "Model"
Clusters = Annotated[int, Option("--n-clusters", "--clusters", "-k", help="How many clusters.", rich_help_panel=_MODEL)]
Window = Annotated[int, Option(help="How many of the latest bars are clustered.", rich_help_panel=_MODEL)]
Features = Annotated[
    str, Option(help="scaled, ratios, or your own columns with commas between.", rich_help_panel=_MODEL)
]
Rule = Annotated[str, Option(help=f"One of {', '.join(RULES)}.", rich_help_panel=_MODEL)]
ThresholdBps = Annotated[
    float | None,
    Option(help="The expected return at which the rule changes side. 4 for daily bars.", rich_help_panel=_MODEL),
]

_ACCOUNT = "Account"
Cash = Annotated[float, Option(help="At the start.", rich_help_panel=_ACCOUNT)]
CostBps = Annotated[float, Option(help="Commission on each buy and each sale.", rich_help_panel=_ACCOUNT)]
SlippageBps = Annotated[
    float, Option(help="How much worse than the bar's price each fill is.", rich_help_panel=_ACCOUNT)
]
BorrowRate = Annotated[float, Option(help="Yearly fee on shorts: 0.01 is 1%.", rich_help_panel=_ACCOUNT)]
CashRate = Annotated[float, Option(help="Yearly interest on cash: 0.01 is 1%.", rich_help_panel=_ACCOUNT)]
MaxExposure = Annotated[
    float, Option(help="The most that is invested, as a share of equity.", rich_help_panel=_ACCOUNT)
]
WholeShares = Annotated[bool, Option("--whole-shares", help="Trade no fractions of a share.", rich_help_panel=_ACCOUNT)]


def parse_features(text: str) -> str | list[str]:
    """A feature set's name, or a list of columns."""
    return text.lower() if text.lower() in FEATURE_SETS else [name.strip() for name in text.split(",")]


def run_arguments(given: dict[str, Any], default_source: str | list[str]) -> dict[str, Any]:
    """A run's arguments from a command's: the loaded `source`, and the settings, which have the run's own names."""
    reading = {name: given[name] for name in _READING}
    settings = {name: value for name, value in given.items() if name not in (*_READING, *_NOT_SETTINGS)}
    return {"source": data.load_prices(given["sources"] or default_source, **reading), **settings}
