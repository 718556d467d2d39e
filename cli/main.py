"""The entry point: the list of commands, and the one place where errors become a line of text."""

import atexit
import gc
from typing import Annotated

import typer

from ..base.errors import KbarsError
from ..base.progress import announce, printable
from . import backtest, candles, patterns, portfolio, prices, walk_forward

_OBJECTS_PER_COLLECTION = 100_000

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _module in (backtest, candles, walk_forward, portfolio, patterns, prices):
    app.add_typer(_module.app)


@app.callback(invoke_without_command=True)
def _kbars(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """k-means for backtrader: cluster candles, trade the result, and learn whether the clusters earned anything."""
    if version:
        from importlib import metadata

        print(f"kbars {metadata.version('kbars')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main(arguments: list[str] | None = None) -> int:
    """Run the command, and return its exit code: 1 for input that cannot be used, 2 for a mistyped command."""
    # Libraries make a million lasting objects as they load. Searching those for garbage is a fifth of a short run.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    try:
        return app(arguments, prog_name="kbars", standalone_mode=False) or 0
    except KbarsError as error:
        message, code = str(error), 1
    except MemoryError:
        message, code = "Out of memory. Use fewer symbols, a shorter span (--start, --end) or fewer --jobs.", 1
    except OSError as error:
        message, code = str(error), 1
    except typer.TyperException as error:
        message, code = error.format_message(), 2
    announce(f"Error: {printable(message)}")
    return code
