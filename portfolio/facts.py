"""Fundamentals and index membership for a list of symbols, as they were known on a day."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .. import data
from ..base.arrays import Array
from ..base.errors import KbarsError
from ..data.prices import name_symbols
from ..data.symbols import standard_symbol
from ..data.timing import format_date
from .settings import FUNDAMENTALS, STALE_YEARS

_DIVIDENDS = ["dividend_yield", "dividend_rate"]


class Facts:
    """Looks up `symbols` in fundamentals and membership, either of which may be None.

    `needed` names the features that will be read. Every frame and array has a row for each symbol.
    """

    def __init__(self, symbols: Sequence[str], fundamentals: Any, membership: Any, needed: Sequence[str] = ()) -> None:
        self.notes: list[str] = []
        self._keys = pd.Index([standard_symbol(symbol) for symbol in symbols])
        self._needed = [name for name in needed if name in (*FUNDAMENTALS, "sector")]
        self._membership = None if membership is None else data.load_membership(membership)
        self._table = None
        if self._membership is not None:
            self.notes += self._membership.notes
            if not self._keys.isin(self._membership.symbols).any():
                raise KbarsError(f"The index never held any of {name_symbols(self._keys)}. Spell the symbols alike.")
        if fundamentals is not None:
            loaded = data.load_fundamentals(fundamentals)
            self._table = self._own_rows(loaded.table)
            self.notes += loaded.notes
        for name in self._needed:
            if not self.has(name):
                raise KbarsError(f"No {name} is known for these symbols. Give fundamentals that have it.")

    def _own_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """The symbols' rows, oldest first and the undated before all."""
        rows = table[table["symbol"].isin(self._keys)].sort_values("date", na_position="first", kind="stable")
        if rows.empty:
            subject = "sectors" if list(self._needed) == ["sector"] else "fundamentals"
            raise KbarsError(f"The {subject} have none of {name_symbols(self._keys)}. Spell the symbols alike.")
        # Sources leave the dividend blank for a company that pays none.
        reported = rows[list(FUNDAMENTALS)].notna().any(axis=1)
        unpaid = reported & ~(rows[_DIVIDENDS] > 0).any(axis=1)
        for name in _DIVIDENDS:
            blank = unpaid & rows[name].isna() & rows[name].notna().groupby(rows["date"], dropna=False).transform("any")
            rows.loc[blank, name] = 0.0
            if blank.any() and name in self._needed:
                self.notes.append(f"A blank {name} counts as no dividend, in {blank.sum():,} rows of fundamentals.")
        return rows

    def has(self, name: str) -> bool:
        """Whether any symbol has a value in this column of fundamentals."""
        return self._table is not None and bool(self._table[name].notna().any())

    def members(self, date: pd.Timestamp) -> tuple[Array, int | None]:
        """Which symbols were in the index on `date`, and how many members it had. Without membership, all and None."""
        if self._membership is None:
            return np.ones(len(self._keys), bool), None
        members = self._membership.on(date)
        return np.array([key in members for key in self._keys.tolist()]), len(members)

    def _latest(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Each symbol's last row of figures, with its last sector. A list of sectors hides no figures."""
        figures = rows.dropna(subset=list(FUNDAMENTALS), how="all").drop_duplicates("symbol", keep="last")
        sectors = rows.dropna(subset="sector").drop_duplicates("symbol", keep="last").set_index("symbol")["sector"]
        latest = figures.set_index("symbol")[["date", *FUNDAMENTALS]].reindex(self._keys)
        return latest.assign(sector=sectors.reindex(self._keys).to_numpy())

    def best_known(self, date: pd.Timestamp) -> tuple[pd.DataFrame, list[str]]:
        """The latest fundamentals up to `date`, else undated ones, else the first after it; and notes on those."""
        if self._table is None:
            return pd.DataFrame(), []
        later = self._table["date"] > date
        known = self._latest(pd.concat([self._table[later].iloc[::-1], self._table[~later]]))
        dates, used = known.pop("date"), known[self._needed].notna().any(axis=1)
        kinds = {
            "are undated": dates.isna(),
            f"are dated after the last bar, {format_date(date)}": dates > date,
            f"were over {STALE_YEARS} years old at the last bar": dates < date - pd.DateOffset(years=STALE_YEARS),
        }
        return known, [
            f"The fundamentals of {name_symbols(known.index[rows & used])} {kind}. A backtest would refuse them."
            for kind, rows in kinds.items()
            if (rows & used).any()
        ]

    def known_then(self, date: pd.Timestamp) -> pd.DataFrame:
        """The fundamentals that a backtest may use on `date`: dated, not later, and at most two years old."""
        if self._table is None:
            return pd.DataFrame()
        usable = self._table["date"].between(date - pd.DateOffset(years=STALE_YEARS), date)
        return self._latest(self._table[usable]).drop(columns="date")

    def _dates_with(self, name: str) -> Any:
        return pd.Series() if self._table is None else self._table.dropna(subset=name)["date"].dropna()

    def require_dated(self) -> None:
        """Refuse a needed column that no dated row has."""
        for name in self._needed:
            if self._dates_with(name).empty:
                raise KbarsError(
                    f"The fundamentals with {name} are undated, so a backtest on them could see the future. "
                    "Give each row a date, or put the date in the file's name."
                )

    def refusal(self, date: pd.Timestamp) -> str:
        """Why a backtest has none of a needed column on `date`; empty text if it has."""
        for name in self._needed:
            dates, day = self._dates_with(name), format_date(date)
            if dates.min() > date:
                return (
                    f"The first fundamentals with {name} are of {format_date(dates.min())}, later than {day}, "
                    "so a backtest on them would see the future. Give older snapshots, or cluster on prices."
                )
            if (latest := dates[dates <= date].max()) < date - pd.DateOffset(years=STALE_YEARS):
                return (
                    f"On {day} the latest fundamentals with {name} are of {format_date(latest)}, over "
                    f"{STALE_YEARS} years old. Give newer snapshots, or end the backtest sooner."
                )
        return ""
