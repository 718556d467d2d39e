"""Progress and notices on standard error, which leaves standard output to the result."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

Item = TypeVar("Item")


def announce(message: str) -> None:
    """Tell the user why they are about to wait."""
    with suppress(OSError):  # a closed pipe must not cost the run
        print(message, file=sys.stderr, flush=True)


def printable(text: object) -> str:
    """One line, without the control characters by which users' text could steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in str(text))


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items` under a progress bar that vanishes at the end, and shows only on a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich import progress
    from rich.console import Console
    from rich.markup import escape

    yield from progress.track(items, escape(description), total, console=Console(stderr=True), transient=True)
