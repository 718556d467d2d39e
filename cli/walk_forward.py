"""`kbars walk-forward`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from .. import runs
from ..base.errors import KbarsError
from ..indicators.settings import CandleSettings
from ..runs.settings import STRATEGY, WalkSettings
from ..strategies.settings import Account
from . import options
from .output import deliver

app = Typer()

_GRID, _FOLDS, _EVIDENCE = "Grid: several values are searched, and one is fixed", "Folds", "Evidence"
_SHORTHANDS = ("n_clusters", "window", "features", "rule")
_INPUTS = ("membership", "fundamentals")


def _axis(*names: str, text: str) -> Any:
    return Option(*names, help=text, metavar="A,B", rich_help_panel=_GRID)


def _span(text: str) -> Any:
    return Option(help=f"{text} Bars, or such as 90d, 26w, 6m or 2y.", metavar="SPAN", rich_help_panel=_FOLDS)


def _input(text: str) -> Any:
    return Option(help=f"For portfolios: {text}.", metavar="SOURCE", rich_help_panel="Data")


Grid = Annotated[
    list[str] | None,
    Option(
        help="Any setting of the strategy and its values. Repeat it for each. A search that you state replaces "
        "the default grid.",
        metavar="NAME=A,B",
        rich_help_panel=_GRID,
    ),
]
Anchored = Annotated[bool, Option("--anchored", help="Train on all earlier bars.", rich_help_panel=_FOLDS)]
Gap = Annotated[int, Option(help="Bars left out between training and test.", rich_help_panel=_FOLDS)]
Placebos = Annotated[int, Option(help="How many placebo searches the p-value rests on.", rich_help_panel=_EVIDENCE)]
Seeds = Annotated[int, Option(help="Under how many seeds the search is run.", rich_help_panel=_EVIDENCE)]


@app.command()
def walk_forward(
    sources: options.Sources = None,
    strategy: Annotated[str, Option(help="follow-on, portfolio or patterns.")] = STRATEGY,
    start: options.Start = None,
    end: options.End = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    adjusted: options.Adjusted = False,
    membership: Annotated[str | None, _input("who was in the index, and when")] = None,
    fundamentals: Annotated[str | None, _input("dated fundamentals")] = None,
    seed: options.Seed = CandleSettings.seed,
    n_clusters: Annotated[str | None, _axis("--n-clusters", "--clusters", "-k", text="Numbers of clusters.")] = None,
    window: Annotated[str | None, _axis(text="Windows, in bars.")] = None,
    features: Annotated[str | None, _axis(text="Feature sets. Join columns into one with +.")] = None,
    rule: Annotated[str | None, _axis(text="Rules.")] = None,
    grid: Grid = None,
    train: Annotated[str, _span("The span that each choice is made on.")] = str(WalkSettings.train),
    test: Annotated[str, _span("The span that it is traded for.")] = str(WalkSettings.test),
    gap: Gap = WalkSettings.gap,
    anchored: Anchored = WalkSettings.anchored,
    placebos: Placebos = WalkSettings.placebos,
    seeds: Seeds = WalkSettings.seeds,
    cash: options.Cash = Account.cash,
    cost_bps: options.CostBps = Account.cost_bps,
    slippage_bps: options.SlippageBps = Account.slippage_bps,
    borrow_rate: options.BorrowRate = Account.borrow_rate,
    cash_rate: options.CashRate = Account.cash_rate,
    max_exposure: options.MaxExposure = Account.max_exposure,
    whole_shares: options.WholeShares = Account.whole_shares,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    out: options.Out = Path("results/walk-forward"),
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Tune on the past, trade what follows, and judge the whole search (default: sample:nasdaq)."""
    given = dict(locals())
    from ..runs.search import find_family

    family, axes = find_family(strategy), _axes(given)
    for name in _INPUTS:
        if given[name] is None:
            del given[name]
        elif name not in family.inputs:
            raise KbarsError(f"The {strategy} strategy takes no --{name}. Did you mean --strategy portfolio?")
    if taken := [name for name in axes if name in given]:
        raise KbarsError(f"{taken[0]} cannot be in the grid. Give it one value, with --{taken[0].replace('_', '-')}.")
    family.complete({name: values[0] for name, values in axes.items()})  # refuses what is not its setting
    given |= {
        "train": _value(train),
        "test": _value(test),
        "grid": {name: values for name, values in axes.items() if len(values) > 1} or None,
        **{name: values[0] for name, values in axes.items() if len(values) == 1},
    }
    arguments = options.run_arguments(given, family.default_source)
    deliver(runs.walk_forward(**arguments, jobs=jobs, scheduler=scheduler), out, no_report, as_json)


def _axes(given: dict[str, Any]) -> dict[str, list[Any]]:
    """Take the grid's options out of `given`, as the values of each setting."""
    stated = [f"{name}={text}" for name in _SHORTHANDS if (text := given.pop(name)) is not None]
    axes = {}
    for text in [*stated, *(given.pop("grid") or ())]:
        name, _, values = text.partition("=")
        name = name.strip().replace("-", "_")
        if not name or not values.strip():
            raise KbarsError(f"--grid needs a setting and its values, as in n_clusters=3,5,7, not {text!r}.")
        if name in axes:
            raise KbarsError(f"{name} is given twice. Give its values once, with commas between.")
        axes[name] = [_value(value) for value in values.split(",")]
    return axes


def _value(text: str) -> Any:
    """A number, true, false or none; a list, if it has a plus; or else the text."""
    text = text.strip()
    try:
        return json.loads("null" if text.lower() == "none" else text.lower())
    except ValueError:
        return [_value(part) for part in text.split("+") if part] if "+" in text else text
