"""What reading a source gave: each symbol's rows and dates, and all that was changed or doubted."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..data.load import Source, load_prices
from ..data.notes import subject_of
from ..data.prices import Prices, name_symbols
from ..data.timing import periods_per_year
from .result import Result, Table, Verdict, describe_data

_FORMATS = {"rows": ",", "last_close": ",.6g", "periods_per_year": ",.0f", "notes": ",", "doubts": ","}


@dataclass(frozen=True, repr=False, eq=False)
class CheckResult(Result):
    """What `check_prices` found.

    Attributes
    ----------
    symbols : DataFrame
        By symbol, those with doubts first: `rows`, the `first` and `last` dates, `last_close`, `periods_per_year`,
        the `columns`, and how many `notes` and `doubts` it has.
    """

    symbols: pd.DataFrame
    prices: Prices
    notes: list[str]

    @property
    def title(self) -> str:
        return f"Data check of {name_symbols(self.prices)}: {self.symbols['rows'].sum():,} bars"

    @property
    def verdicts(self) -> list[Verdict]:
        question, doubts = "Can the data be used as it was read?", self.prices.doubts
        if doubts:
            doubted = name_symbols(dict.fromkeys(map(subject_of, doubts)))
            return [Verdict(question, "Partly", f"Look into the doubts on {doubted}: they may mean a wrong result.")]
        return [Verdict(question, "Yes", "The notes list what was changed." if self.notes else "Nothing was changed.")]

    @property
    def tables(self) -> list[Table]:
        return [Table("Symbols", self.symbols.drop(columns="columns"), _FORMATS)]

    @property
    def first_notes(self) -> list[str]:
        """Every note, by symbol: here they are the result. Symbols with doubts come last, where a terminal stops."""
        doubts = set(self.prices.doubts)
        doubted = set(map(subject_of, doubts))
        notes = sorted(self.notes, key=lambda note: subject_of(note) in doubted)
        return [f"{note} [doubt]" if note in doubts else note for note in notes]

    def _facts(self) -> dict[str, Any]:
        symbols = self.symbols.drop(columns=["notes", "doubts"]).to_dict("index")
        facts = {symbol: {**row, "notes": [], "doubts": []} for symbol, row in symbols.items()}
        for kind, notes in (("notes", self.notes), ("doubts", self.prices.doubts)):
            for note in notes:
                if subject_of(note) in facts:
                    facts[subject_of(note)][kind].append(note)
        return {"symbols": facts, "doubts": self.prices.doubts, "data": describe_data(self.prices)}


def check_prices(source: Source, **reading: Any) -> CheckResult:
    """Read `source` as every run does, and report on it. `reading` are any other arguments of `load_prices`."""
    prices = load_prices(source, **reading)
    notes, doubts = Counter(map(subject_of, prices.notes)), Counter(map(subject_of, prices.doubts))
    rows = {
        symbol: {
            "rows": len(bars),
            "first": bars.index[0],
            "last": bars.index[-1],
            "last_close": bars["close"].iloc[-1],
            "periods_per_year": periods_per_year(bars.index),
            "columns": list(bars.columns),
            "notes": notes[symbol],
            "doubts": doubts[symbol],
        }
        for symbol, bars in sorted(prices.items(), key=lambda pair: not doubts[pair[0]])
    }
    symbols = pd.DataFrame.from_dict(rows, "index").rename_axis("symbol")
    return CheckResult(symbols, prices, sorted(prices.notes, key=subject_of))
