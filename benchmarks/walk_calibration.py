"""How often each check of a walk-forward passes on simulated markets whose truth is known. Nothing here is timed.

Usage: walk_calibration.py [RUNS], by default 100 for each market with no edge and a quarter of that with one.
"""

import sys

import numpy as np
from timing import print_table

from kbars.base.parallel import spread
from kbars.data import simulate_prices
from kbars.runs import walk_forward

GRID = {"n_clusters": [3, 5], "rule": ["long-flat", "long-short"]}
CHECKS = ("p_value", "deflated_sharpe", "spa")


def outcomes(task):
    seed, market = task
    result = walk_forward(simulate_prices(3000, seed=seed, **market), grid=GRID, placebos=39, seeds=1, seed=seed)
    passed = [bool(result.checks[name].passed) for name in CHECKS]
    return [*passed, result.evidence.pbo, *(verdict.answer == "Yes" for verdict in result.verdicts)]


def measure(name, runs, **market):
    found = spread(outcomes, [(seed, market) for seed in range(runs)], name, holds_gil=True)
    rates = np.nanmean(np.array(found, float), axis=0)  # there is no PBO where all the settings hold the same
    return name, runs, *(f"{rate:.0%}" for rate in rates)


def cases(runs):
    yield measure("Noise with drift", runs)
    yield measure("Noise with slow swings in drift", runs, drift_swing=0.4)
    yield measure("Lag-one autocorrelation of -0.2", runs // 4, edge=-0.2)
    yield measure("Lag-one autocorrelation of -0.3", runs // 4, edge=-0.3)


if __name__ == "__main__":
    print_table(
        "Share of runs that pass: 3,000 bars, 4 settings, 39 placebos",
        ["Market", "Runs", "p-value", "Deflated Sharpe", "SPA", "Mean PBO", "Edge: Yes", "Tuning: Yes"],
        cases(int(sys.argv[1]) if len(sys.argv) > 1 else 100),
    )
