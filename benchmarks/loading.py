"""`load_prices` against the pandas calls that read the same file and check nothing.

Usage: python benchmarks/loading.py [FOLDER]

FOLDER, or KBARS_TEST_DATA, holds prices/sp500_2000_2022_tiingo.parquet. Without it, such a file is simulated.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from timing import best_time, print_table

from kbars.data import load_prices, simulate_prices

# Each reader runs in a process of its own. Linux's ru_maxrss would count this one's memory too.
MEASURE = """
import sys, time, pandas as pd, pyarrow, pyarrow.dataset
from kbars.data import load_prices
pyarrow.set_cpu_count(1), pyarrow.set_io_thread_count(1)
start = time.perf_counter()
if sys.argv[2] == "kbars":
    bars = load_prices(sys.argv[1])
else:
    bars = dict(iter(pd.read_parquet(sys.argv[1]).set_index("date").groupby("ticker")))
seconds = time.perf_counter() - start
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(seconds, int(peak) * 1024 / 1e9, len(bars), sum(map(len, bars.values())))
"""


def read_epochs(path):
    bars = pd.read_csv(path, index_col="date")
    return bars.set_axis(pd.to_datetime(bars.index, unit="ms"))


def csv_rows(folder):
    cases = [(750, "B", None), (5000, "B", None), (5000, "B", "%m/%d/%Y"), (10**6, "min", None)]
    for n_bars, frequency, spelling in [*cases, (10**6, "min", "%d.%m.%Y %H:%M"), (300_000, "min", "epoch")]:
        path, bars = folder / "SIM.csv", simulate_prices(n_bars, frequency=frequency)["SIM"].round(4)
        if spelling == "epoch":  # pandas' quickest case, since it has no dates to parse
            bars.set_axis(bars.index.as_unit("ms").astype("int64")).to_csv(path)
            read = partial(read_epochs, path)
        else:
            bars.to_csv(path, date_format=spelling)
            read = partial(pd.read_csv, path, index_col="date", parse_dates=True, date_format=spelling)
        repeats = 2 if n_bars > 10**5 else 50
        theirs, expected = best_time(read, repeats)
        ours, prices = best_time(partial(load_prices, path), repeats)
        np.testing.assert_allclose(prices["SIM"], expected)
        assert (prices["SIM"].index == expected.index).all()
        yield f"{n_bars:,}", spelling or "ISO", f"{theirs * 1e3:,.1f}", f"{ours * 1e3:,.1f}", f"{ours / theirs:.2f}"


def long_table():
    data = Path(sys.argv[1] if len(sys.argv) > 1 else os.environ.get("KBARS_TEST_DATA", "missing"))
    if (path := data / "prices/sp500_2000_2022_tiingo.parquet").exists():
        return pd.read_parquet(path)
    print("The Parquet file is simulated.")
    return pd.concat(dict(simulate_prices(5100, 500)), names=["ticker"]).round(2).reset_index()


def measure(path, reader, repeats):
    command = [sys.executable, "-c", MEASURE, path, reader]
    return min(tuple(map(float, subprocess.check_output(command, text=True).split())) for _ in range(repeats))


def parquet_rows(folder):
    table, path = long_table(), folder / "long.parquet"
    for copies in (1, 10):
        with pq.ParquetWriter(path, pa.Schema.from_pandas(table, preserve_index=False)) as writer:
            for copy in range(copies):
                writer.write_table(pa.Table.from_pandas(table.assign(ticker=table["ticker"] + f"-{copy}")))
        theirs, ours = (measure(path, reader, 3 if copies == 1 else 1) for reader in ("pandas", "kbars"))
        assert theirs[2:] == ours[2:], "the same symbols and rows"
        seconds = f"{theirs[0]:.2f}", f"{ours[0]:.2f}", f"{ours[0] / theirs[0]:.2f}"
        yield f"{ours[3]:,.0f}", *seconds, f"{theirs[1]:.2f}", f"{ours[1]:.2f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Rows", "Dates", "read_csv, ms", "load_prices, ms", "Time over pandas'"]
        print_table("One symbol's CSV, one thread", header, csv_rows(Path(scratch)))
        header = ["Rows", "read_parquet and split, s", "load_prices, s", "Time over pandas'", "pandas, GB", "kbars, GB"]
        print_table("Many symbols' Parquet, one thread; peak memory", header, parquet_rows(Path(scratch)))
