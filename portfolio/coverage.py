"""Who could be held at each rebalance, and the bias that comes of those who could not."""

import numpy as np
import pandas as pd

from ..data.membership import Membership
from ..data.timing import HOLE_DAYS, format_date
from .history import History
from .plan import Plan


def coverage(plan: Plan) -> pd.DataFrame:
    """At each rebalance: the index's `members`, how many were `priced`, that `share`, and how many were `eligible`."""
    found = [each and each.universe for each in plan.rebalances]
    rows = [(each.members, each.priced, len(each.columns)) if each else (None, None, 0) for each in found]
    table = pd.DataFrame(rows, plan.dates, ["members", "priced", "eligible"], dtype=float)
    return table.assign(share=table["priced"] / table["members"])


def survivorship_notes(plan: Plan, history: History, membership: Membership | None) -> tuple[bool, list[str]]:
    """Whether only survivors could be held, and what a reader must know of that and of the index's coverage."""
    ever = plan.equal_weights(len(history.symbols)).any(axis=0)
    last = history.days[len(history.days) - 1 - np.isfinite(history.closes[::-1]).argmax(axis=0)][ever]
    table, notes, cause = coverage(plan), [], ""
    if (last >= min(history.days[-1] - HOLE_DAYS, history.days[-2])).all():
        cause = f"all {len(last):,} eligible symbols have prices up to the end, so none failed or was bought out"
    elif membership is not None and membership.survivors_only:
        cause = "nobody ever leaves the index's list, so those that were dropped from it are missing"
    if cause:
        notes.append(f"Survivors only: {cause}. Returns look better than they were, for every method alike.")
    if (shares := table["share"].dropna()).empty:
        notes.append("No index membership was given, so a symbol can be held before it joined any index.")
    elif shares.min() < 1:
        notes.append(
            f"Of the index's members, {shares.mean():.0%} had prices at the average rebalance, and only "
            f"{shares.min():.0%} on {format_date(shares.idxmin())}. The rest could not be held."
        )
    if len(idle := table.index[table["eligible"] == 0]):
        notes.append(f"No asset was eligible at {len(idle):,} rebalances, from {format_date(idle[0])}: all held cash.")
    return bool(cause), notes
