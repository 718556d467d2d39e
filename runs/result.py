"""What every run returns: a verdict, tables, notes and a summary, readable anywhere."""

import hashlib
import html
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, is_dataclass
from datetime import datetime
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..base.progress import printable
from ..data.prices import Prices
from ..data.timing import format_date

_LIBRARIES = ("kbars", "backtrader", "numba", "numpy", "pandas", "quantstats")
_MOST_NOTES = 10
_MOST_RUN_CAVEATS = 4  # so that doubts always have room among the first notes


class Verdict(NamedTuple):
    """A question that the run answers: "Yes", "No", "Partly" or "Unknown", and why."""

    question: str
    answer: str
    reason: str


@dataclass(frozen=True)
class Table:
    """A frame, and the `format` specification of each of its numeric columns."""

    title: str
    frame: pd.DataFrame
    formats: Mapping[str, str] = field(default_factory=dict)

    @property
    def numeric(self) -> list[bool]:
        """Which columns of `text` hold numbers."""
        return [name in self.formats for name in [*self.frame.index.names, *self.frame.columns]]

    def text(self) -> pd.DataFrame:
        """The frame as people read it: all strings, with the index as its first column."""
        frame = self.frame.reset_index(names=[name or "" for name in self.frame.index.names])
        cells = [
            [_cell(value, self.formats.get(name, "")) for value in frame.iloc[:, n]] for n, name in enumerate(frame)
        ]
        return pd.DataFrame(cells, [_heading(name) for name in frame]).T


def _cell(value: Any, specification: str) -> str:
    if pd.isna(value):
        return "-"
    return format_date(value) if isinstance(value, datetime) else format(value, specification)


def _heading(name: object) -> str:
    words = str(name).replace("_", " ")
    return "CAGR" if words == "cagr" else words[:1].upper() + words[1:]


class Result(ABC):
    """The base of every run's result."""

    prices: Prices
    notes: list[str]

    @property
    @abstractmethod
    def title(self) -> str:
        """One line that says what was run, and on what."""

    @property
    def verdicts(self) -> list[Verdict]:
        """The answers, in plain words."""
        return []

    @property
    @abstractmethod
    def tables(self) -> list[Table]:
        """The few tables that a terminal or a notebook shows."""

    @abstractmethod
    def _facts(self) -> dict[str, Any]:
        """The part of the summary that is particular to this kind of run."""

    def summary(self) -> dict[str, Any]:
        """The result as plain data that strict JSON can hold: what `--json` prints."""
        verdicts = [verdict._asdict() for verdict in self.verdicts]
        versions = {name: version(name) for name in _LIBRARIES}
        facts = {"format_version": 1, **self._facts(), "verdicts": verdicts, "notes": self.notes, "versions": versions}
        return _plain(facts)

    @property
    def caveats(self) -> list[str]:
        """The notes that bear most on the verdicts: the first few on the whole run, then the doubts on the data."""
        on_data = set(self.prices.notes)
        on_run = [note for note in self.notes if note not in on_data and note.partition(": ")[0] not in self.prices]
        return [*on_run[:_MOST_RUN_CAVEATS], *self.prices.doubts]

    @property
    def first_notes(self) -> list[str]:
        """As many notes as a screen can spare, caveats first, and a count of the rest."""
        notes = list(dict.fromkeys([*self.caveats, *self.notes]))
        rest = len(notes) - _MOST_NOTES
        return [*notes[:_MOST_NOTES], f"And {rest:,} more notes, in the summary."] if rest > 0 else notes

    def __repr__(self) -> str:
        tables = [table.text().to_string(index=False, max_rows=30) for table in self.tables]
        parts = [self.title, *tables, "\n".join(map(_sentence, self.verdicts)), "\n".join(self.first_notes)]
        return "\n".join(map(printable, "\n\n".join(filter(None, parts)).split("\n")))

    def _repr_html_(self) -> str:
        lines = [f"<p>{html.escape(line)}</p>" for line in [*map(_sentence, self.verdicts), *self.first_notes]]
        tables = [table.text().to_html(index=False, max_rows=30) for table in self.tables]
        return "".join([f"<h4>{html.escape(self.title)}</h4>", *tables, *lines])


def _sentence(verdict: Verdict) -> str:
    return f"{verdict.question} {verdict.answer}. {verdict.reason}"


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, datetime):
        return format_date(value)
    return getattr(value, "__name__", type(value).__name__) if callable(value) else value


def describe_data(prices: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """What a run was given, with a hash that changes if any date or number does."""
    digest = hashlib.sha256()
    for symbol, bars in prices.items():
        for part in (
            repr([symbol, *bars.columns]).encode(),
            bars.index.to_numpy("datetime64[us]").tobytes(),
            bars.to_numpy(float).tobytes(),
        ):
            digest.update(part)
    return {"symbols": list(prices), "bars": sum(map(len, prices.values())), "sha256": digest.hexdigest()}
