"""`kbars portfolio` against a backtrader run that does nothing, and the memory that large universes take.

Usage: python benchmarks/portfolio.py [DATA_FOLDER] [speed|memory]    (the folder defaults to KBARS_TEST_DATA)

Each job is a process of its own, timed from start to exit. Both sides of the race get one thread.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import print_table

COMMAND = "import sys; from kbars.cli.main import main; sys.exit(main())"
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

# Only `cerebro.run()` is timed here: its imports and the reading of the file are not held against it.
IDLE = """
import sys, time
import backtrader as bt, pandas as pd
table = pd.read_parquet(sys.argv[1]).dropna().astype({"date": "datetime64[us]"})
cerebro = bt.Cerebro(stdstats=sys.argv[2] == "observers")
for symbol, bars in table.groupby("ticker"):
    cerebro.adddata(bt.feeds.PandasData(dataname=bars.set_index("date").drop(columns="ticker")), name=symbol)
cerebro.addstrategy(bt.Strategy)
start = time.perf_counter()
cerebro.run()
print(time.perf_counter() - start, len(cerebro.datas))
"""

SIMULATED = """
import sys
from kbars.data import simulate_prices
from kbars.reports import write_report
from kbars.runs import cluster_study
result = cluster_study(simulate_prices(1260, 5000), features=sys.argv[1])
write_report(result, sys.argv[2])
print(len(result.clusters.assets))
"""


def measure(code, *arguments, threads=ONE_THREAD):
    """Run Python code in a new process. Return its output, its seconds and its peak memory in GB."""
    start = time.perf_counter()
    command = [sys.executable, "-c", code, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | threads) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{arguments} failed"
    return output, time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def speed(data):
    file = data / "prices/sp500_2013_2018_kaggle.parquet"
    arguments = ["portfolio", file, "--no-report", "--json"]
    measure(COMMAND, *arguments, "--draws", 1)  # compiles the loops, if this machine has not yet
    one, one_seconds, _ = measure(COMMAND, *arguments, "--jobs", 1)
    every, every_seconds, _ = measure(COMMAND, *arguments, threads={})
    assert json.loads(one)["draws"] == json.loads(every)["draws"]
    for setting, name in (("observers", "defaults"), ("bare", "stdstats=False")):
        seconds, feeds = map(float, measure(IDLE, file, setting)[0].split())
        assert feeds == len(json.loads(one)["data"]["symbols"])
        ours = [f"{each:.1f} s ({each / seconds:.2f} of it)" for each in (one_seconds, every_seconds)]
        yield [name, f"{seconds:.1f} s", *ours]


def memory(data):
    with tempfile.TemporaryDirectory() as folder:
        prices, members = data / "prices/sp500_2000_2022_tiingo.parquet", data / "membership/sp500_ticker_start_end.csv"
        _, seconds, peak = measure(COMMAND, "portfolio", prices, "--membership", members, "--out", folder, threads={})
        yield ["kbars portfolio, 498 stocks over 23 years, with membership", f"{seconds:.1f} s", f"{peak:.2f} GB"]
        for features in ("return-volatility", "correlation"):
            count, seconds, peak = measure(SIMULATED, features, folder, threads={})
            assert int(count) == 5000
            yield [f"Clusters by {features}, 5,000 simulated stocks over 5 years", f"{seconds:.1f} s", f"{peak:.2f} GB"]


if __name__ == "__main__":
    parts = [each for each in sys.argv[1:] if each in ("speed", "memory")]
    folder = Path(next((each for each in sys.argv[1:] if each not in parts), None) or os.environ["KBARS_TEST_DATA"])
    if parts != ["memory"]:
        header = ["Idle backtrader on PandasData", "Its run", "kbars portfolio, one core", "All cores"]
        print_table("505 stocks over 5 years: 3,000 draws and the backtrader run", header, speed(folder))
    if parts != ["speed"]:
        print_table("Large universes, with their reports", ["Job", "Time", "Peak memory"], memory(folder))
