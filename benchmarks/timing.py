"""What every benchmark shares: one thread, the best of several runs, and a Markdown table."""

import platform
import time
from pathlib import Path

from threadpoolctl import threadpool_limits


def best_time(work, repeats=5):
    """The shortest of `repeats` runs in seconds, on one thread, after one that warms up; and the last result."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeats + 1):
            start = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - start)
    return min(times[1:]), result


def print_table(title, header, rows):
    """Print rows as they come, under the machine's name."""
    info = Path("/proc/cpuinfo").read_text().splitlines() if Path("/proc/cpuinfo").exists() else []
    processor = next((line.split(": ")[1] for line in info if line.startswith("model name")), platform.processor())
    print(f"\n{title} ({processor}, Python {platform.python_version()})\n")
    for row in [header, ["---"] * len(header)]:
        print("|", " | ".join(row), "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
