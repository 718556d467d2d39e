"""`kbars walk-forward`."""

import json
from typing import Any

from typer import Typer

from .. import runs
from ..base.errors import KbarsError
from ..runs.settings import STRATEGY, WalkSettings
from . import options
from .command import READING, Option, Request, command

app = Typer()


def _span(name: str, text: str, default: object) -> Option:
    text = f"{text} Bars, or such as 90d, 26w, 6m or 2y."
    return Option(name, str, text, str(default), metavar="SPAN", parse=options.number_or_word)


_INPUTS = [options.MEMBERSHIP, options.FUNDAMENTALS]
_AXES = [
    Option("n_clusters", str, "Numbers of clusters.", flags=options.N_CLUSTERS.flags, metavar="A,B"),
    Option("window", str, "Windows, in bars.", metavar="A,B"),
    Option("features", str, "Feature sets. Join columns into one with +.", metavar="A,B"),
    Option("rule", str, "Rules.", metavar="A,B"),
]
_ANY_AXIS = "Any setting of the strategy and its values. Repeat it for each. A search replaces the default grid."
_WALK_FORWARD = {
    "Options": [Option("strategy", str, "follow-on, portfolio or patterns.", STRATEGY), options.SEED],
    "Data": READING,
    "For portfolios": _INPUTS,
    "Grid: several values are searched, and one is fixed": [
        *_AXES,
        Option("grid", list[str], _ANY_AXIS, metavar="NAME=A,B"),
    ],
    "Folds": [
        _span("train", "The span that each choice is made on.", WalkSettings.train),
        _span("test", "The span that it is traded for.", WalkSettings.test),
        Option("gap", int, "Bars left out between training and test.", WalkSettings.gap),
        Option("anchored", bool, "Train on all earlier bars.", WalkSettings.anchored),
    ],
    "Evidence": [
        Option("placebos", int, "How many placebo searches the p-value rests on.", WalkSettings.placebos),
        Option("seeds", int, "Under how many seeds the search is run.", WalkSettings.seeds),
    ],
    "Account": options.ACCOUNT,
    "Workers": options.WORKERS,
}


@command(app, "results/walk-forward", _WALK_FORWARD)
def walk_forward(request: Request, **settings: Any) -> None:
    """Tune on the past, trade what follows, and judge the whole search (default: sample:nasdaq)."""
    from ..runs.search import find_family

    family, axes = find_family(settings["strategy"]), _take_axes(settings)
    if wrong := [each.name for each in _INPUTS if each.name in settings and each.name not in family.inputs]:
        raise KbarsError(f"The {family.name} strategy takes no --{wrong[0]}. Did you mean --strategy portfolio?")
    if taken := [
        each.name for panel in _WALK_FORWARD.values() for each in panel if each.name in axes and each not in _AXES
    ]:
        raise KbarsError(f"{taken[0]} cannot be in the grid. Give it one value, with --{taken[0].replace('_', '-')}.")
    family.complete({name: values[0] for name, values in axes.items()})  # refuses what is not its setting
    fixed = {name: values[0] for name, values in axes.items() if len(values) == 1}
    grid = {name: values for name, values in axes.items() if name not in fixed}
    request.deliver(runs.walk_forward(request.prices(family.default_source), grid=grid or None, **fixed, **settings))


def _take_axes(settings: dict[str, Any]) -> dict[str, list[Any]]:
    """Take the grid's options out of `settings`, as the values of each setting."""
    stated = [f"{each.name}={settings.pop(each.name)}" for each in _AXES if each.name in settings]
    axes = {}
    for text in [*stated, *settings.pop("grid", ())]:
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
