"""A walk-forward of many symbols: one worker against two, then the time and memory of a whole index.

Usage: walk_scale.py [FILE] [--only-index]. FILE is a long table of prices, by default the 498 stocks under
KBARS_TEST_DATA. The index takes a quarter of an hour on two cores.
"""

import os
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
from timing import print_table

from kbars.data import load_prices, simulate_prices
from kbars.reports import write_report
from kbars.runs import walk_forward


def timed(prices, **settings):
    start = time.perf_counter()
    result = walk_forward(prices, **settings)
    return time.perf_counter() - start, result


def two_workers(n_symbols):
    prices = simulate_prices(4000, n_symbols, seed=3)
    (one, alone), (two, together) = timed(prices, jobs=1), timed(prices, jobs=2)
    assert alone.summary() == together.summary()
    return (
        f"{n_symbols} symbol{'s' * (n_symbols > 1)} of 4,000 bars, all defaults",
        f"{one:.1f}",
        f"{two:.1f}",
        f"{one / two:.2f}x",
    )


def watch_memory(peaks):
    """Keep the most that this process and each of its workers has held."""
    while True:
        for process in (psutil.Process(), *psutil.Process().children()):
            try:
                peaks[process.pid] = max(peaks.get(process.pid, 0), process.memory_info().rss)
            except psutil.NoSuchProcess:
                continue
        time.sleep(0.1)


def whole_index(path):
    peaks = {}
    threading.Thread(target=watch_memory, args=[peaks], daemon=True).start()
    seconds, result = timed(load_prices(path))
    main, worker = peaks[os.getpid()], max((size for pid, size in peaks.items() if pid != os.getpid()), default=0)
    name = (
        f"{len(result.prices)} symbols, {sum(map(len, result.prices.values())):,} bars, {len(result.grid.settings)} "
        f"settings, {result.settings['placebos']} placebos, {result.settings['seeds']} seeds"
    )
    with tempfile.TemporaryDirectory() as folder:
        page = write_report(result, folder).stat().st_size
    sizes = f"{main / 1e9:.2f}", f"{worker / 1e9:.2f}", f"{page / 1e6:.1f}"
    return name, f"{result.run.orders.filled:,}", f"{seconds:.0f}", *sizes


if __name__ == "__main__":
    walk_forward(simulate_prices(1200), placebos=0, seeds=1)  # loads the libraries and the compiled loops
    if "--only-index" not in sys.argv:
        print_table("Workers, in seconds", ["Case", "One", "Two", "Gain"], map(two_workers, (1, 8, 40)))
    files = [Path(argument) for argument in sys.argv[1:] if not argument.startswith("--")]
    if files := files or list(Path(os.environ.get("KBARS_TEST_DATA", "."), "prices").glob("sp500_2000_2022_tiingo*")):
        header = ["Case", "Orders", "Seconds", "Main process, GB", "Largest worker, GB", "Page, MB"]
        print_table("A whole index on all cores", header, map(whole_index, files))
