"""Defaults of whole runs."""

import re
from dataclasses import dataclass
from typing import TypeAlias

from ..base.errors import KbarsError, require_whole

PLACEBOS = 999
MAX_PLACEBOS = 100_000

STRATEGY = "follow-on"
MAX_SETTINGS = 1000  # in one grid
MAX_FOLDS = 20_000
MAX_SEEDS = 100
FEWEST_TRAINING_BARS = 10
_LONGEST_SPAN = 100_000_000  # bars
_CALENDAR_UNITS = {"d": "days", "w": "weeks", "m": "months", "y": "years"}

Span: TypeAlias = int | str


def calendar_span(name: str, text: str) -> tuple[str, int]:
    """The unit and length of a span such as "6m"."""
    found = re.fullmatch(r"([1-9][0-9]{0,3}) ?(d|days?|w|weeks?|m|months?|y|years?)", text.strip().lower())
    if not found:
        raise KbarsError(f"{name} must be a number of bars, or a span such as 90d, 26w, 6m or 2y, not {text!r}.")
    return _CALENDAR_UNITS[found[2][0]], int(found[1])


@dataclass(frozen=True, kw_only=True)
class WalkSettings:
    """How a walk-forward divides time, and how hard it tests the result.

    Attributes
    ----------
    train, test : int or str
        The span on which a setting is chosen, and the span for which it is then traded. Each is a number
        of bars, or a calendar span: "90d", "26w", "6m" or "2y".
    gap : int
        Bars left out between the two. A signal at one close earns the return from the next open to the
        open after it, so 2 leaves no return in both.
    anchored : bool
        Start every training span where the first does, so that they grow.
    placebos : int
        How many times the whole search is repeated with the clusters' information removed.
    seeds : int
        Under how many seeds the whole search is run, the reported one included.
    """

    train: Span = 500
    test: Span = 125
    gap: int = 2
    anchored: bool = False
    placebos: int = 199
    seeds: int = 5

    def __post_init__(self) -> None:
        for name, span, shortest in (("train", self.train, FEWEST_TRAINING_BARS), ("test", self.test, 1)):
            if isinstance(span, str):
                calendar_span(name, span)
            else:
                require_whole(name, span, shortest, _LONGEST_SPAN)
        require_whole("gap", self.gap, 0, _LONGEST_SPAN)
        require_whole("placebos", self.placebos, 0, MAX_PLACEBOS)
        require_whole("seeds", self.seeds, 1, MAX_SEEDS)
        if self.anchored not in (True, False):
            raise KbarsError(f"anchored must be True or False, not {self.anchored!r}.")
