"""Time every feature through arrays, backtrader and the command, on three sizes, with peak memory.

Usage: python benchmarks/everything.py [NAME ...] [--sizes small usual tenfold]

A NAME keeps the rows that contain it, such as "portfolio", "backtrader", "start-up" or "first run". Inputs are
simulated daily bars, and settings are the defaults, so runs use every core. Each figure is one run in a process of its
own. A command is timed from start to exit; a call is timed alone, with its loops loaded. Needs Linux or macOS.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import chdir

from timing import print_table

SIZES = ("small", "usual", "tenfold")
# Bars and symbols at each size. Searches over patterns and portfolios repeat whole fits, so their inputs are smaller.
SHAPES = {
    "history": [(1500, 1), (5000, 1), (50_000, 1)],
    "short history": [(2000, 1), (2500, 1), (25_000, 1)],
    "universe": [(1260, 10), (1260, 50), (1260, 500)],
    "narrow universe": [(1260, 10), (1260, 20), (1260, 200)],
}
MOST_CPU_SECONDS = 90  # for one case, which is then stopped
BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}  # without cached bytecode, imports take three times as long
KBARS = "import sys; from kbars.cli.main import main; sys.exit(main())"

# Feature, route and input; then a command's arguments, or a statement after whatever prepares it, which is not timed.
CASES = [
    ("read a CSV", "arrays", "universe", "data.load_prices(file)"),
    ("check", "command", "universe", "check"),
    ("candle labels", "arrays", "history", "indicators.label_bars(bars)"),
    ("candle labels", "backtrader", "history", "in_cerebro(prices, indicators.FollowOn)"),
    ("signal", "command", "universe", "signal --no-report"),
    ("candle study", "arrays", "history", "runs.candle_study(prices)"),
    ("candle study", "command", "history", "candles --no-report"),
    ("backtest", "arrays", "history", "runs.backtest(prices)"),
    ("backtest", "backtrader", "history", "in_cerebro(prices, strategies.FollowOnStrategy)"),
    ("backtest", "command", "history", "backtest --no-report"),
    ("backtest with report", "command", "history", "backtest"),
    ("look-ahead audit", "backtrader", "short history",
     "runs.audit_lookahead(strategies.FollowOnStrategy, prices, cuts=2)"),
    ("walk-forward", "command", "history", "walk-forward --no-report"),
    ("walk-forward of portfolios", "command", "narrow universe", "walk-forward --strategy portfolio --no-report"),
    ("walk-forward of patterns", "command", "short history", "walk-forward --strategy patterns --no-report"),
    ("asset clusters", "arrays", "universe", "portfolio.cluster_assets(portfolio.asset_features(prices))"),
    ("asset clusters", "command", "universe", "clusters --no-report"),
    ("portfolio", "backtrader", "universe", "in_cerebro(prices, strategies.ClusterPortfolioStrategy)"),
    ("portfolio", "command", "universe", "portfolio --no-report"),
    ("DTW distances", "arrays", "history", "w = windows(bars); clustering.dtw_distances(w, w[:10])"),
    ("DTW k-means", "arrays", "history", "w = windows(bars); clustering.SeriesKMeans(10, random_state=0).fit(w)"),
    ("pattern backtest", "backtrader", "history", "in_cerebro(prices, strategies.PatternStrategy)"),
    ("pattern backtest", "command", "history", "backtest --strategy patterns --no-report"),
    ("pattern fit", "command", "history", "patterns fit --no-report"),
    ("pattern search", "command", "universe", "patterns scan --like SIM1:2024-06-28 --no-report"),
]  # fmt: skip

CALL = """
import sys, time
import backtrader as bt, numpy as np
from kbars import clustering, data, indicators, portfolio, runs, strategies

def in_cerebro(prices, kind):
    cerebro = bt.Cerebro(stdstats=False)
    for symbol, bars in prices.items():
        cerebro.adddata(data.BarFeed(dataname=bars), symbol)
    (cerebro.addindicator if issubclass(kind, bt.Indicator) else cerebro.addstrategy)(kind)
    cerebro.run()

def windows(bars):
    logs = np.lib.stride_tricks.sliding_window_view(np.log(bars[["close", "high", "low"]].to_numpy()), 50, axis=0)[::5]
    return np.ascontiguousarray((logs - logs[:, :1, :1]).transpose(0, 2, 1))

prepare, _, work = sys.argv[1].rpartition("; ")
for file in sys.argv[2:]:  # the first warms up
    prices = data.load_prices(file)
    bars = next(iter(prices.values()))
    exec(prepare)
    start = time.perf_counter()
    exec(work)
print(time.perf_counter() - start)
"""

# In a process of its own, since a child's peak memory counts from its parent's.
SIMULATE = """
import sys
import pandas as pd
from kbars.data import simulate_prices
for name in sys.argv[1:]:
    n_bars, n_symbols = map(int, name.removesuffix(".csv").split("x"))
    start = f"{pd.bdate_range(end='2024-12-31', periods=n_bars)[0]:%Y-%m-%d}"
    prices = simulate_prices(n_bars, n_symbols, seed=1, drift=0, start=start)
    pd.concat(dict(prices), names=["symbol"]).to_csv(name, float_format="%.7g")
"""


def limit_cpu():
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))


def measure(code, *arguments, again=True, **environment):
    """Run Python code in a new process. Return its output, its seconds and its peak memory in MB."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        command = [sys.executable, "-c", code, *arguments]
        options = {
            "stdout": output,
            "stderr": errors,
            "env": os.environ | BYTECODE | environment,
            "preexec_fn": limit_cpu,
        }
        with subprocess.Popen(command, **options) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0), errors.seek(0)
        printed, notices = output.read(), errors.read()
    if again and not status and ("is compiling" in notices or "Resuming" in notices):  # not the usual speed
        return measure(code, *arguments, again=False, **environment)
    if status:
        last_line = notices.strip().rpartition("\n")[2]
        stopped = usage.ru_utime + usage.ru_stime > MOST_CPU_SECONDS - 1
        raise RuntimeError(f"stopped at {MOST_CPU_SECONDS} s of CPU" if stopped else f"failed: {last_line}")
    return printed, seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def file_of(shape, size):
    return "{}x{}.csv".format(*SHAPES[shape][SIZES.index(size)])


def cell(route, shape, work, size):
    file = file_of(shape, size)
    try:
        if route == "command":
            _, seconds, peak = measure(KBARS, *work.split(), file)
        else:
            printed, _, peak = measure(CALL, work, file_of(shape, "small"), file)
            seconds = float(printed)
    except RuntimeError as error:
        return str(error)
    return f"{seconds:.3g} s, {peak:,.0f} MB"


def start_up():
    def best(*arguments):
        return min(measure(*arguments)[1] for _ in range(3))

    for name, arguments, peer, most in [
        ("kbars --help", ["--help"], "import pandas", 1),
        ("kbars backtest FILE --no-report", ["backtest", file_of("history", "usual"), "--no-report"],
         "import pandas, numba, backtrader", 3),
    ]:  # fmt: skip
        ours, theirs = best(KBARS, *arguments), best(peer)
        yield f"`{name}`", f"{ours:.2f} s", f"`{peer}`", f"{theirs:.2f} s", f"{ours / theirs:.2f}", most


def first_run():
    arguments = ["backtest", file_of("history", "usual"), "--no-report"]
    first, second = (measure(KBARS, *arguments, again=False, KBARS_CACHE_DIR="empty-cache")[1] for _ in range(2))
    yield "`kbars backtest FILE --no-report`", f"{first:.1f} s", f"{second:.1f} s", f"{first - second:.1f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    given = parser.parse_args()

    def wanted(text):
        return any(name.lower() in text.lower() for name in given.names or [""])

    cases = [case for case in CASES if wanted(" ".join(case[:2]))]
    inputs = {file_of(case[2], size) for case in cases for size in ["small", *given.sizes]}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        subprocess.run([sys.executable, "-c", SIMULATE, *inputs, file_of("history", "usual")], check=True)
        if wanted("start-up"):
            print_table("Start-up, best of 3", ["Command", "Time", "Against", "Its time", "Ratio", "Goal"], start_up())
        if wanted("first run"):
            print_table("With an empty cache", ["Command", "First run", "Second", "Compiling"], first_run())
        if cases:
            shapes = ([name, *(f"{bars:,} x {count}" for bars, count in each)] for name, each in SHAPES.items())
            print_table("Inputs, as bars x symbols", ["Input", *SIZES], shapes)
            rows = ([*case[:3], *(cell(*case[1:], size) for size in given.sizes)] for case in cases)
            print_table("Time and peak memory", ["Feature", "Through", "Input", *given.sizes], rows)


if __name__ == "__main__":
    main()
