"""Read a file or a frame into one table for each symbol, with standard column names and dates as the index."""

from pathlib import Path

import pandas as pd

from ..base.errors import KbarsError
from .prices import OHLC

_NAMES = {"adj close": "adj_close", "datetime": "date", "timestamp": "date", "ticker": "symbol"}


def read_file(path: Path) -> pd.DataFrame:
    """The contents of a CSV or Parquet file."""
    try:
        return pd.read_parquet(path) if path.suffix.lower() == ".parquet" else pd.read_csv(path)
    except FileNotFoundError as error:
        raise KbarsError(f"There is no file {path}.") from error
    except (OSError, ValueError) as error:
        raise KbarsError(f"Cannot read {path}: {' '.join(str(error).split())}") from error


def split_table(table: pd.DataFrame, name: str) -> dict[str, pd.DataFrame]:
    """One numeric table for each symbol in a `symbol` column, or the whole table under `name`."""
    table = table.rename(columns=lambda column: _NAMES.get(key := str(column).strip().lower(), key))
    if "date" not in table.columns and not isinstance(table.index, pd.DatetimeIndex):
        raise KbarsError(f"{name}: missing column date. The columns are: {', '.join(table.columns)}.")
    try:
        dates = pd.DatetimeIndex(pd.to_datetime(table.get("date", table.index), format="ISO8601"), name="date")
        table = table.astype({column: float for column in [*OHLC, "adj_close"] if column in table.columns})
    except ValueError as error:
        raise KbarsError(f"{name}: {str(error).splitlines()[0]}") from error
    table = table.set_index(dates.tz_localize(None))
    groups = table.groupby("symbol") if "symbol" in table.columns else [(name, table)]
    return {str(symbol): rows.select_dtypes("number") for symbol, rows in groups}
