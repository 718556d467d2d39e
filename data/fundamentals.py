"""Valuation measures and sectors by symbol, each with the date on which it was known."""

import datetime
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..base.errors import KbarsError
from ..base.files import PathLike
from .files import existing_path, table_files
from .prices import name_symbols
from .quotes import read_quotes
from .snapshots import MEASURES, SnapshotNotation, read_snapshot
from .span import parse_day
from .symbols import Renames, load_renames, looks_like_ticker, missing_file, standard_symbol

FundamentalsSource: TypeAlias = "Fundamentals | PathLike | pd.DataFrame | Sequence[FundamentalsSource]"

_DOUBTFUL_YIELD = 0.3


@dataclass(frozen=True, eq=False)
class Fundamentals:
    """What was known of each symbol, and when.

    Attributes
    ----------
    table : DataFrame
        A row for each symbol and date, in order of date: `symbol`, `date` (NaT if undated), `pe`,
        `dividend_yield` (a fraction), `dividend_rate` (cash a share a year), `price_to_book`,
        `market_cap` (in whole currency) and `sector`. What is not known is NaN.
    notes : list of str
        The units that were inferred, and the values that were left out.
    """

    table: pd.DataFrame
    notes: list[str] = field(default_factory=list)

    def as_of(self, date: str | datetime.date | None = None) -> pd.DataFrame:
        """Each symbol's latest row dated `date` or earlier, by symbol.

        Undated rows cannot be shown to have been known on any date. They are given only without a `date`,
        which asks for the latest of all.
        """
        known = self.table if date is None else self.table[self.table["date"] <= parse_day(date)]
        return known.drop_duplicates("symbol", keep="last").set_index("symbol").sort_index()

    def __repr__(self) -> str:
        symbols, dates = self.table["symbol"].unique(), self.table["date"].nunique()
        return f"Fundamentals({name_symbols(symbols)}: {dates:,} dates, {len(self.notes)} notes)"


def load_fundamentals(
    source: FundamentalsSource,
    *,
    renames: Renames = None,
    yield_unit: str | None = None,
    cap_unit: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
) -> Fundamentals:
    """Read P/E, dividend yield and rate, price to book, market cap and sector.

    Parameters
    ----------
    source : file, folder, DataFrame, ticker, or a list of those
        A table has a row for each symbol. Its date comes from a column, or else from the file's name, so a
        folder of dated snapshots is a history. Tickers give today's values from Yahoo, and those of
        every earlier day on which they were fetched. What this function returned is taken as it is.
    renames : mapping or path, optional
        Old symbols and their new ones.
    yield_unit : {"percent", "fraction"}, optional
    cap_unit : {"units", "thousands", "millions", "crores", "billions", "trillions"}, optional
        Needed only where a table does not show its unit.
    date_order, decimal : str, optional
        As for `load_prices`.
    """
    if isinstance(source, Fundamentals) and renames is None:
        return source
    notation, new_names = SnapshotNotation(date_order, decimal, yield_unit, cap_unit), load_renames(renames)
    sources = list(_expand(source))
    parts = [
        (each.table, each.notes) if isinstance(each, Fundamentals) else read_snapshot(each, notation)
        for each in sources
        if not isinstance(each, str)
    ]
    if tickers := [new_names.get(standard_symbol(each), each) for each in sources if isinstance(each, str)]:
        parts.append(read_quotes(tickers))
    if not any(len(table) for table, _ in parts):
        raise KbarsError("There are no fundamentals in that source.")
    table = pd.concat([table.astype({"date": "datetime64[us]"}) for table, _ in parts], ignore_index=True)
    spellings = {written: standard_symbol(written) for written in table["symbol"].unique()}
    table["symbol"] = table["symbol"].map({old: new_names.get(symbol, symbol) for old, symbol in spellings.items()})
    notes = [note for _, notes in parts for note in notes]
    notes += _blank_meaningless(table)
    table = _merge(table)
    if undated := table["date"].isna().sum():
        notes.append(f"{undated:,} rows of fundamentals have no date. Put one in a date column or in the file's name.")
    return Fundamentals(table, list(dict.fromkeys(notes)))


def _expand(source: FundamentalsSource) -> Iterator[Fundamentals | pd.DataFrame | Path | str]:
    """The sources one by one. Files come as paths, and tickers as text."""
    if isinstance(source, Fundamentals | pd.DataFrame):
        yield source
    elif isinstance(source, str | os.PathLike):
        if path := existing_path(source):
            yield from table_files(path, "*") if path.is_dir() else [path]
        elif isinstance(source, str) and looks_like_ticker(source):
            yield source
        else:
            raise missing_file(source)
    elif isinstance(source, Sequence):
        for each in source:
            yield from _expand(each)
    else:
        raise KbarsError(f"Cannot read fundamentals from a {type(source).__name__}. Give a path or a DataFrame.")


def _blank_meaningless(table: pd.DataFrame) -> list[str]:
    """Blank infinite and negative values. Some sources give a loss as a negative P/E and others as none."""
    notes = []

    def note(rows: pd.Series, what: str) -> None:
        if rows.any():
            notes.append(f"{name_symbols(table.loc[rows, 'symbol'].unique())}: {what}: {rows.sum():,}.")

    for name in MEASURES:
        values = table[name]
        meaningless = np.isinf(values) | (values < 0 if name.startswith("dividend") else values <= 0)
        note(meaningless, f"values of {name} left out as infinite or not above zero")
        table[name] = values.mask(meaningless)
    note(table["dividend_yield"] > _DOUBTFUL_YIELD, f"yields over {_DOUBTFUL_YIELD:.0%} kept, though doubtful")
    return notes


def _merge(table: pd.DataFrame) -> pd.DataFrame:
    """One row for each symbol and date. Rows may fill each other's gaps, and may not disagree."""
    rows = table.groupby(["date", "symbol"], dropna=False, sort=False)
    if rows.ngroups < len(table):
        clashes = (rows.nunique() > 1).stack()
        if clashes.any():
            date, symbol, name = clashes.idxmax()
            when = "with no date" if pd.isna(date) else f"on {date:%Y-%m-%d}"
            raise KbarsError(f"{symbol} has two values of {name} {when}. Keep one, or give each its own date.")
        table = rows.first().reset_index()[table.columns]
    return table.sort_values(["date", "symbol"], na_position="first", ignore_index=True)
