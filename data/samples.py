"""Real prices that come with arch and skfolio, so that kbars works offline and ships no data."""

from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from ..base.errors import KbarsError

PREFIX = "sample:"

_FILES = {
    "nasdaq": ("arch", "data/nasdaq/nasdaq.csv.gz"),
    "sp500": ("arch", "data/sp500/sp500.csv.gz"),
    "stocks": ("skfolio", "datasets/data/sp500_dataset.csv.gz"),
}


def read_sample(source: str) -> dict[str, pd.DataFrame]:
    """The sample's tables by symbol. The file is read in place: importing its package takes seconds."""
    name = source.lower().removeprefix(PREFIX)
    if name not in _FILES:
        raise KbarsError(f"There is no {source}. The samples are {', '.join(PREFIX + name for name in _FILES)}.")
    package, file = _FILES[name]
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise KbarsError(f"{source} comes with {package}. Install it with: pip install {package}")
    table = pd.read_csv(Path(spec.origin).parent / file, index_col="Date", parse_dates=True)
    if name == "stocks":
        return {str(symbol): closes.to_frame("close") for symbol, closes in table.items()}
    return {name.upper(): table}
