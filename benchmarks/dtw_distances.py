"""`dtw_distances` against dtaidistance, aeon and tslearn: one thread each, the same series and band."""

import warnings

import numba
import numpy as np
from timing import best_time, print_table

from kbars.clustering import dtw_distances
from kbars.data import load_prices

warnings.filterwarnings("ignore", "h5py not installed")

# Length, channels, band, and whether the series are raw prices.
CASES = [
    (50, 3, None, False),
    (50, 3, None, True),
    (50, 1, None, False),
    (20, 2, None, False),
    (100, 5, None, False),
    (250, 3, None, False),
    (50, 10, None, False),
    (50, 3, 5, False),
    (250, 1, 25, False),
]
CELLS = 1.5e8  # in each case, without a band
BARS = load_prices("sample:nasdaq")["NASDAQ"][["close", "high", "low", "open"]].to_numpy()


def series(count, length, channels, raw, seed):
    """Windows of NASDAQ prices. Channels past the fourth come from other dates."""
    starts = np.random.default_rng(seed).integers(len(BARS) - length, size=(count, 1, -(-channels // 4)))
    windows = BARS[starts + np.arange(length)[:, None]].reshape(count, length, -1)[..., :channels]
    return np.ascontiguousarray(
        windows if raw else (windows - windows.mean(1, keepdims=True)) / windows.std(1, keepdims=True)
    )


def with_dtaidistance(a, b, band):
    from dtaidistance import dtw, dtw_ndim

    both, block = np.concatenate([a, b]), ((0, len(a)), (len(a), len(a) + len(b)))
    options = {"window": None if band is None else band + 1, "block": block, "compact": True, "parallel": False}
    module, both = (dtw, both[..., 0].copy()) if a.shape[2] == 1 else (dtw_ndim, both)
    return lambda: np.reshape(module.distance_matrix(both, use_c=True, **options), (len(a), len(b)))


def with_aeon(a, b, band):
    from aeon.distances import dtw_pairwise_distance

    window = None if band is None else (band + 0.01) / a.shape[1]
    a, b = (np.ascontiguousarray(each.transpose(0, 2, 1)) for each in (a, b))
    return lambda: dtw_pairwise_distance(a, b, window=window) ** 0.5


def with_tslearn(a, b, band):
    from tslearn.metrics import cdist_dtw

    limits = {} if band is None else {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": band}
    return lambda: cdist_dtw(a, b, **limits)


def measure(length, channels, band, raw):
    count = max(int(CELLS / length**2 / 50), 64)
    a, b = series(count, length, channels, raw, 0), series(50, length, channels, raw, 1)
    # Each library warms up and is then timed once. A call of ours is too short for that, so ten are timed together.
    seconds, (found, *_) = best_time(lambda: [dtw_distances(a, b, band, jobs=1) for _ in range(10)], 1)
    ours = seconds / 10
    theirs, error = [], 0.0
    for peer in (with_dtaidistance, with_aeon, with_tslearn):
        some = a[: len(a) // 4]  # a peer's time per pair does not depend on how many it is given
        seconds, expected = best_time(peer(some, b, band), 1)
        np.testing.assert_allclose(found[: len(some)], expected, rtol=1e-5)
        theirs.append(seconds / expected.size)
        error = max(error, np.max(np.abs(found[: len(some)] - expected) / np.maximum(expected, 1e-300)))
    times = [f"{seconds * 1e6:.2f}" for seconds in (ours / found.size, *theirs)]
    name = f"{length} x {channels}{', raw prices' * raw}"
    return name, band or "none", *times, f"{min(theirs) * found.size / ours:.0f}x", f"{error:.0e}"


if __name__ == "__main__":
    numba.set_num_threads(1)
    header = [
        "Bars x channels",
        "Band",
        "kbars, µs a pair",
        "dtaidistance",
        "aeon",
        "tslearn",
        "Over the best",
        "Error",
    ]
    print_table("DTW distances", header, (measure(*case) for case in CASES))
