"""Where two runs of one strategy first differ."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..data.prices import name_symbols
from .audit_trace import Instruction, Trace

ORDERS, ERROR = "orders", "error"
_ROUNDING = 1e-9  # relative; a sum over fewer bars may round differently


class Change(NamedTuple):
    """The first step at which one line, or the orders, differ between two runs."""

    step: int
    what: str
    before: str
    after: str


def changes(base: Trace, other: Trace, ignored: Collection[str] = ()) -> list[Change]:
    """What differs over the steps that both runs took: the earliest first, and lines before the orders they cause."""
    found = changed_lines(base.lines, other.lines)
    for step, (before, after) in enumerate(zip(base.orders, other.orders)):
        if before != after and (change := changed_orders(step, before, after)):
            found.append(change)
            break
    return sorted((change for change in found if change.what not in ignored), key=lambda change: change.step)


def changed_lines(base: Mapping[str, Array], other: Mapping[str, Array]) -> list[Change]:
    """The first change in each line that both runs have."""
    found = []
    for name in base:
        after = other.get(name, base[name])[: len(base[name])]
        before = base[name][: len(after)]
        if before.tobytes() == after.tobytes():
            continue
        usual = np.nanmedian(np.r_[0.0, np.abs(before[np.isfinite(before)])])
        same = np.isclose(after, before, _ROUNDING, _ROUNDING * usual, equal_nan=True)
        if not same.all():
            step = int(same.argmin())
            found.append(Change(step, name, f"{before[step]:.10g}", f"{after[step]:.10g}"))
    return found


def changed_orders(step: int, before: list[Instruction], after: list[Instruction]) -> Change | None:
    """How one step's orders differ. Their sequence may follow the whim of a set, and does not count."""

    def alike(one: Instruction, other: Instruction) -> bool:
        same_kind = one.words == other.words and len(one.prices) == len(other.prices)
        return same_kind and np.allclose([one.size, *one.prices], [other.size, *other.prices], _ROUNDING, 0, True)

    if len(before) == len(after) and all(map(alike, sorted(before), sorted(after))):
        return None
    return Change(step, ORDERS, *(name_symbols(map(str, orders), 3) or "none" for orders in (before, after)))
