"""Show a result in the terminal, and write its report."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import KbarsError
from ..base.progress import announce, printable

if TYPE_CHECKING:
    from ..runs.result import Result

_TONES = {"Yes": "green", "No": "red", "Partly": "yellow"}
_MOST_ROWS = 60
_WIDEST_NAME = 24  # letters; up to here the other columns give way to a row's name


def deliver(result: "Result", out: Path | None, as_json: bool) -> None:
    """Print the result, and write its report to any `out`. If one of the two fails, the other is still done."""
    try:
        _print(json.dumps(result.summary(), indent=2, allow_nan=False) + "\n" if as_json else _render(result))
    finally:
        if out is not None:
            from ..reports.write import write_report

            line = f"Report: {printable(write_report(result, out))}"
            announce(line) if as_json else _print(line + "\n")


def _print(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"  # a Windows pipe lacks most of the world's letters
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), end="", flush=True)
    except OSError as error:
        # Python flushes again as it exits, and would complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise KbarsError(f"Cannot write to standard output: {error.strerror}.") from error


def _render(result: "Result") -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 110)
    console.begin_capture()
    console.print(printable(result.title), style="bold")
    for table in result.tables:
        text = table.text()
        columns = [
            Column(Text(printable(name)), justify="right" if numeric else "left", overflow="fold")
            for name, numeric in zip(text.columns, table.numeric)
        ]
        columns[0].min_width = min(max(map(len, text.iloc[:, 0]), default=0), _WIDEST_NAME)
        rest = len(text) - _MOST_ROWS
        grid = Table(
            *columns,
            box=box.SIMPLE_HEAD,
            caption=f"And {rest:,} more rows, in the report and in --json." if rest > 0 else None,
        )
        for row in text.head(_MOST_ROWS).itertuples(index=False):
            grid.add_row(*(Text(printable(cell)) for cell in row))
        console.print(grid)
    for question, answer, reason in result.verdicts:
        console.print(
            Text.assemble(question, " ", (f"{answer}.", f"bold {_TONES.get(answer, '')}"), " ", printable(reason))
        )
    for note in result.first_notes:
        console.print(f"Note: {printable(note)}", style="dim")
    return console.end_capture()
