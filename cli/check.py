"""`kbars check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from . import options
from .output import deliver

app = Typer()

Sources = Annotated[list[str], Argument(help="Files, folders, globs, tickers or samples.", show_default=False)]
Renames = Annotated[
    Path | None, Option(help="A table of changed symbols, headed old,new.", metavar="FILE", rich_help_panel="Data")
]
Out = Annotated[
    Path | None, Option(help="Also write a report to this folder.", metavar="DIR", rich_help_panel="Output")
]


@app.command()
def check(
    sources: Sources,
    start: options.Start = None,
    end: options.End = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    adjusted: options.Adjusted = False,
    renames: Renames = None,
    seed: options.Seed = 0,
    out: Out = None,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Read prices, and list each symbol's rows and dates and all that was dropped, repaired or doubted."""
    from ..runs.check import check_prices

    result = check_prices(
        sources, start=start, end=end, date_order=date_order, decimal=decimal, adjusted=adjusted, renames=renames
    )
    deliver(result, out or Path(), no_report or out is None, as_json)
