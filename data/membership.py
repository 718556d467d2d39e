"""Who was in an index on a date."""

import datetime
import os
from dataclasses import dataclass, field
from typing import TypeAlias

import pandas as pd

from ..base.errors import KbarsError
from ..base.files import PathLike
from .cells import Notation
from .files import existing_path
from .indices import INDICES, read_index
from .prices import name_symbols
from .records import SYMBOL_HEADINGS, heading_key, read_records
from .span import parse_day
from .symbols import INDEX_PREFIX, Renames, load_renames, missing_file, standard_symbol

MembershipSource: TypeAlias = "Membership | PathLike | pd.DataFrame"

_LAST_DAY = ("thru", "through", "thrudate", "lastday", "lastdate")
_FIELDS = {
    "symbol": SYMBOL_HEADINGS,
    "start": ("start", "startdate", "from", "fromdate", "datefrom", "added", "dateadded", "datefirstadded", "entry"),
    "end": ("end", "enddate", "to", "todate", "dateto", "removed", "dateremoved", "exit", *_LAST_DAY),
}


@dataclass(frozen=True, eq=False)
class Membership:
    """The spells that symbols spent in an index.

    Attributes
    ----------
    table : DataFrame
        `symbol`, `start` (the first day in, or NaT for always) and `end` (the first day out, or NaT for still in).
    notes : list of str
    """

    table: pd.DataFrame
    notes: list[str] = field(default_factory=list)

    @property
    def symbols(self) -> list[str]:
        """All who were ever members, in order."""
        return sorted(set(self.table["symbol"]))

    @property
    def survivors_only(self) -> bool:
        """Whether nobody ever leaves, as in a list of today's members. Such a past looks better than it was."""
        return bool(self.table["end"].isna().all())

    def on(self, date: str | datetime.date) -> set[str]:
        """The members on `date`, in standard spelling."""
        day = parse_day(date)
        return set(self.table["symbol"][~(self.table["start"] > day) & ~(self.table["end"] <= day)].tolist())

    def __repr__(self) -> str:
        return f"Membership({name_symbols(self.symbols)}: {len(self.table):,} spells, {len(self.notes)} notes)"


def load_membership(source: MembershipSource, *, renames: Renames = None, date_order: str | None = None) -> Membership:
    """Read who was in an index, and when.

    Parameters
    ----------
    source : file, DataFrame, "index:sp500" or "index:nifty50"
        A table has a row for each spell: a symbol, its first day in the index, and its first day out, which is
        blank for a member still. An `index:` is today's list, from the web. What this function returned is
        taken as it is.
    renames : mapping or path, optional
        Old symbols and their new ones. The old symbol's spells become the new one's.
    date_order : {"dmy", "mdy", "ymd"}, optional
        Needed only where the dates could be read two ways.
    """
    if isinstance(source, Membership):
        members = source
    elif not isinstance(source, pd.DataFrame | str | os.PathLike):
        raise KbarsError(f"Cannot read membership from a {type(source).__name__}. Give a path or a DataFrame.")
    elif isinstance(source, pd.DataFrame) or existing_path(source):
        members = _read_spells(source, Notation(date_order))
    elif str(source).lower().startswith(INDEX_PREFIX):
        table, notes = read_index(str(source))
        members = _read_spells(table, Notation())
        members.notes.extend(notes)
    elif str(source).lower() in INDICES:
        raise KbarsError(f"There is no file {source}. For today's list, write {INDEX_PREFIX}{source}.")
    else:
        raise missing_file(source)
    if not (new_names := load_renames(renames)):
        return members
    renamed = members.table["symbol"].map(lambda symbol: new_names.get(symbol, symbol))
    return Membership(members.table.assign(symbol=renamed), members.notes)


def _read_spells(source: PathLike | pd.DataFrame, notation: Notation) -> Membership:
    records = read_records(source, _FIELDS)
    table = pd.DataFrame({"symbol": records.cells["symbol"].map(standard_symbol)})
    if table.empty:
        raise KbarsError(f"{records.name} lists no symbols.")
    if len(records.headings) < len(_FIELDS) and (unread := records.other_dates()):
        raise KbarsError(f"{records.name}: what are the dates in {unread[0]!r}? Name the columns start and end.")
    table[["start", "end"]] = records.days(["start", "end"], notation.date_order)
    if heading_key(records.headings.get("end")) in _LAST_DAY:
        table["end"] += pd.Timedelta(days=1)
    for symbol, start, end in table[table["end"] < table["start"]].itertuples(index=False):
        raise KbarsError(f"{records.name}: {symbol} leaves on {end:%Y-%m-%d}, before it joins on {start:%Y-%m-%d}.")
    members = Membership(table.drop_duplicates(ignore_index=True))
    if members.survivors_only:
        members.notes.append("The index's list has no leavers, so on past dates it holds only those who survived.")
    return members
