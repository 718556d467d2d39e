"""Options of pattern work. Each is None unless it is stated, so that the library's or a model's value holds."""

from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from ..base.errors import KbarsError
from ..indicators.pattern_settings import PatternSettings, StudySettings


def pattern_option(text: str, default: object, *flags: str, metavar: str | None = None) -> Any:
    """An option whose help shows the library's `default`."""
    shown = ",".join(f"{value:g}" for value in default) if isinstance(default, tuple) else str(default)
    return Option(*flags, help=text, show_default=shown, metavar=metavar, rich_help_panel="Patterns")


Length = Annotated[int | None, pattern_option("Bars in a pattern.", StudySettings.length)]
Step = Annotated[int | None, pattern_option("Fit on every so many windows.", StudySettings.step)]
ChannelWeights = Annotated[
    str | None,
    pattern_option(
        "Of close, range and body. 1,0,0 needs closes alone.", StudySettings.channel_weights, metavar="A,B,C"
    ),
]
Band = Annotated[int | None, pattern_option("How many bars the warping may stray. 0 is Euclidean.", "no limit")]
Horizon = Annotated[int | None, pattern_option("Bars over which outcomes are measured.", PatternSettings.horizon)]
RefitEvery = Annotated[int | None, pattern_option("Bars from one fit to the next.", PatternSettings.refit_every)]
Horizons = Annotated[
    str | None, pattern_option("Bars over which outcomes are measured.", StudySettings.horizons, metavar="A,B")
]

_LISTS: dict[str, Callable[[str], float]] = {"channel_weights": float, "horizons": int, "clusters": int}


def stated(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that are not None, with lists of numbers parsed."""
    given = {name: value for name, value in arguments.items() if value is not None}
    for name in given.keys() & _LISTS.keys():
        try:
            given[name] = tuple(map(_LISTS[name], given[name].split(",")))
        except ValueError as error:
            kind = "whole numbers" if _LISTS[name] is int else "numbers"
            raise KbarsError(f"{name} must be {kind} with commas between, not {given[name]!r}.") from error
    return given
