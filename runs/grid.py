"""The settings that a search tries."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Self

import numpy as np

from ..base.errors import KbarsError
from .search import Family, Setting
from .settings import MAX_SETTINGS


@dataclass(frozen=True)
class Grid:
    """Every combination of the values on some axes.

    Attributes
    ----------
    axes : dict
        The values tried for each setting that is tuned.
    settings : list
        Each combination, complete, with the last axis changing fastest.
    untuned : int
        The place of the one with each axis at its default, or at its first value if it lacks the default.
    """

    axes: dict[str, list[Any]]
    settings: list[Setting] = field(repr=False)
    untuned: int

    @classmethod
    def of(cls, family: Family, given: Mapping[str, Iterable[Any]] | None, fixed: Mapping[str, Any]) -> Self:
        """The `given` grid, or else the family's own without the axes that are `fixed`."""
        if given is None:
            given = {name: values for name, values in family.grid.items() if name not in fixed}
        if not isinstance(given, Mapping):
            raise KbarsError('grid must map settings to the values to try, as in {"n_clusters": [3, 5]}.')
        listed = {name: _values(name, values, fixed) for name, values in given.items()}
        if (count := math.prod(map(len, listed.values()))) > MAX_SETTINGS:
            raise KbarsError(f"The grid has {count:,} settings, and the most is {MAX_SETTINGS:,}. Try fewer values.")
        settings = distinct(family.complete({**fixed, **dict(zip(listed, each))}) for each in product(*listed.values()))
        axes = {name: distinct(setting[name] for setting in settings) for name in listed}
        defaults = family.complete({})
        plain = {name: defaults[name] if defaults[name] in values else values[0] for name, values in axes.items()}
        matches = [sum(setting[name] == plain[name] for name in axes) for setting in settings]
        return cls(axes, settings, matches.index(max(matches)))

    @property
    def fixed(self) -> dict[str, Any]:
        """What all the settings share."""
        return {name: value for name, value in self.settings[0].items() if name not in self.axes}

    def params(self, place: int) -> dict[str, Any]:
        """One setting's value on each axis."""
        return {name: self.settings[place][name] for name in self.axes}

    def label(self, place: int, axes: Sequence[str] | None = None) -> str:
        """One setting in a few words, such as "k 5, window 250, scaled"."""
        names = self.axes if axes is None else axes
        return ", ".join(self._words(name, self.settings[place][name]) for name in names) or "as given"

    def _words(self, name: str, value: Any) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, list | tuple):
            return "+".join(map(str, value))
        if callable(value) or isinstance(value, Mapping):
            own = getattr(value, "__name__", type(value).__name__)
            return f"{own.strip('<>')} ({name} {self.axes[name].index(value) + 1})"
        return f"{'k' if name == 'n_clusters' else name} {value}"


def distinct(items: Iterable[Any]) -> list[Any]:
    """The items without repeats, in order. They need not be hashable."""
    kept: list[Any] = []
    for item in items:
        if item not in kept:
            kept.append(item)
    return kept


def _values(name: str, values: Any, fixed: Mapping[str, Any]) -> list[Any]:
    if name == "seed":
        raise KbarsError("seed cannot be in the grid, since the best seed is only luck. Raise seeds to see its effect.")
    if name in fixed:
        raise KbarsError(f"{name} is both fixed and in the grid. Give it once.")
    if isinstance(values, str) or not isinstance(values, Iterable) or not len(values := list(values)):
        raise KbarsError(f"The grid needs a list of values for {name}, not {values!r}.")
    return [value.item() if isinstance(value, np.generic) else value for value in values]
