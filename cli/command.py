"""Make a Typer command from a function and a list of options, so that each option is written once."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter, Signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .. import data
from .output import deliver

if TYPE_CHECKING:
    from ..runs.result import Result


@dataclass(frozen=True)
class Option:
    """An option, named as the run's own argument. Without a `default`, the run hears of it only if it is typed.

    Attributes
    ----------
    flags : tuple of str
        By default the name, with hyphens. A `bool` is a plain switch, or with a true default has a `--no-` form.
    shown : optional
        What the help gives as the default, where there is none here.
    parse : function, optional
        From what was typed to what the run takes.
    """

    name: str
    kind: Any
    help: str
    default: Any = None
    flags: tuple[str, ...] = ()
    shown: Any = None
    metavar: str | None = None
    parse: Callable[[Any], Any] = lambda value: value

    def parameter(self, panel: str) -> Parameter:
        """The option as Typer reads it from a signature."""
        switch = self.kind is bool and not self.default
        option = typer.Option(
            *(self.flags or [f"--{self.name.replace('_', '-')}"] * switch),
            help=self.help,
            show_default=not switch if self.shown is None else str(self.shown),
            metavar=" " if self.kind is bool else self.metavar,
            rich_help_panel=panel,
        )
        return Parameter(
            self.name, Parameter.KEYWORD_ONLY, default=self.default, annotation=Annotated[self.kind, option]
        )


DATES = [
    Option("start", str, "The first date to read, such as 2013-01-01."),
    Option("end", str, "The last date to read, included."),
]
READING = [
    *DATES,
    Option("date_order", str, "dmy, mdy or ymd, where a file could mean more than one."),
    Option("decimal", str, "The decimal mark, . or , where a file could mean either."),
    Option("adjusted", bool, "The prices are adjusted: look for no splits."),
    Option("renames", Path, "A table of changed symbols, headed old,new.", metavar="FILE"),
]
_SOURCES = "Files, folders, globs, tickers, or sample:nasdaq, sample:sp500 or sample:stocks."


@dataclass(frozen=True)
class Request:
    """What every command is told: where its prices are, and where its result goes. No `out` means no report."""

    sources: list[str]
    reading: dict[str, Any]
    out: Path | None
    as_json: bool

    def prices(self, default: str | list[str]) -> "data.Prices":
        """Load the sources, or else the `default`."""
        return data.load_prices(self.sources or default, **self.reading)

    def deliver(self, result: "Result") -> None:
        """Print the result, and write its report."""
        deliver(result, self.out, self.as_json)


def command(
    app: typer.Typer, out: str | None, panels: dict[str, list[Option]], sources: str | None = None
) -> Callable[[Callable[..., None]], None]:
    """Add `function(request, **settings)` to `app`, with the options in each panel of its help.

    `out` is the default folder of its report. `sources` is their help, for a command that has no default source.
    """
    output = [
        Option("out", Path, "The folder for the report.", out and Path(out), metavar="DIR"),
        Option("no_report", bool, "Write no results folder.", False),
        Option("json", bool, "Print the summary alone, as JSON.", False),
    ]
    options = [option for panel in panels.values() for option in panel]
    panels = {**panels, "Output": [*panels.get("Output", ()), *output]}
    argument = Annotated[list[str], typer.Argument(help=sources or _SOURCES, show_default=False)]
    parameters = [
        Parameter("sources", Parameter.KEYWORD_ONLY, default=Parameter.empty if sources else None, annotation=argument),
        *(option.parameter(title) for title, panel in panels.items() for option in panel),
    ]

    def add(function: Callable[..., None]) -> None:
        def run(**typed: Any) -> None:
            given = {each.name: each.parse(typed[each.name]) for each in options if typed[each.name] is not None}
            reading = {each.name: given.pop(each.name) for each in READING if each.name in given}
            folder = None if typed["no_report"] else typed["out"]
            function(Request(typed["sources"] or [], reading, folder, typed["json"]), **given)

        vars(run)["__signature__"] = Signature(parameters)
        app.command(function.__name__.replace("_", "-"), help=function.__doc__)(run)

    return add
