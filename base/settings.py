"""Sort keyword arguments into the dataclasses that hold their defaults."""

from collections.abc import Mapping
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

from .errors import KbarsError


def split_settings(given: Mapping[str, Any], *kinds: Any) -> list[Any]:
    """One instance of each dataclass in `kinds`, from the keys that it has. Any other key is refused."""
    names = [[field.name for field in fields(kind)] for kind in kinds]
    known = [name for group in names for name in group]
    for name in given:
        if name not in known:
            close = get_close_matches(name, known, 1)
            hint = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(known)}."
            raise KbarsError(f"There is no setting {name}. {hint}")
    return [kind(**{name: given[name] for name in group if name in given}) for kind, group in zip(kinds, names)]
