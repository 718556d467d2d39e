import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kbars.base import KbarsError
from kbars.clustering import dtw_distances
from kbars.clustering.dtw import dtw_path

pytestmark = pytest.mark.filterwarnings("ignore:h5py not installed")


def walks(count, length, channels, seed=0):
    return np.random.default_rng(seed).normal(size=(count, length, channels)).cumsum(axis=1)


@given(
    lengths=st.lists(st.integers(1, 45), min_size=2, max_size=7),
    channels=st.sampled_from([1, 2, 3, 4, 5, 20, 60]),  # many channels make narrow strips
    band=st.none() | st.integers(0, 15),
    split=st.integers(1, 6),
)
def test_ragged_series_equal_the_slow_twin(lengths, channels, band, split):
    series = [walks(1, length, channels, seed)[0] for seed, length in enumerate(lengths)]
    a, b = series[: min(split, len(series) - 1)], series[min(split, len(series) - 1) :]
    np.testing.assert_allclose(dtw_distances(a, b, band), [[naive.dtw(x, y, band) for y in b] for x in a], rtol=1e-5)


@pytest.mark.parametrize("band", [None, 1])
def test_more_series_of_each_length_than_a_batch_holds(band):
    a, b = [walks(1, 4 + seed % 2, 2, seed)[0] for seed in range(75)], walks(2, 5, 2)
    np.testing.assert_allclose(dtw_distances(a, b, band), [[naive.dtw(x, y, band) for y in b] for x in a], rtol=1e-5)


@pytest.mark.parametrize(
    ("n", "m", "band"), [(50, 50, None), (50, 50, 5), (30, 47, 3), (170, 120, 40), (700, 650, None)]
)
def test_values_equal_tslearn(n, m, band):
    cdist_dtw = pytest.importorskip("tslearn.metrics").cdist_dtw
    a, b = walks(35, n, 3), walks(3, m, 3, seed=1)
    limits = {} if band is None else {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": band}
    np.testing.assert_allclose(dtw_distances(a, b, band), cdist_dtw(a, b, **limits), rtol=1e-5)


def test_raw_prices_keep_their_precision(nasdaq):
    cdist_dtw = pytest.importorskip("tslearn.metrics").cdist_dtw
    windows = nasdaq[["high", "low", "close"]].to_numpy()[:5000].reshape(100, 50, 3)
    windows = np.concatenate([windows, windows[:5] + 1e-4, windows[:5] * 1e-6, 6e5 + windows[:5] / 1e3])
    np.testing.assert_allclose(dtw_distances(windows, windows), cdist_dtw(windows), rtol=1e-5)


@pytest.mark.parametrize("length", [100, 600, 3000])
def test_long_sums_of_equal_gaps_do_not_drift(length):
    levels = np.random.default_rng(0).uniform(1, 2, 32)
    found = dtw_distances(np.repeat(levels[:, None], length, axis=1), np.zeros((1, length)), band=2)
    np.testing.assert_allclose(found[:, 0], levels * length**0.5, rtol=1e-5)


@pytest.mark.parametrize("scale", [1e-200, 1e-30, 1e30, 1e200])
def test_any_scale(scale):
    a, b = walks(4, 20, 2), walks(3, 20, 2, seed=1)
    np.testing.assert_allclose(dtw_distances(a * scale, b * scale) / scale, dtw_distances(a, b), rtol=1e-5)


def test_a_value_depends_on_neither_threads_nor_its_neighbours():
    a, b = walks(3000, 50, 3), walks(30, 50, 3, seed=1)
    whole = dtw_distances(a, b, jobs=1)
    np.testing.assert_array_equal(whole, dtw_distances(a, b, jobs=3))
    np.testing.assert_array_equal(whole[:20], [dtw_distances([each], b)[0] for each in a[:20]])


def test_other_forms_of_input():
    padded = np.array([[1, 2, 3], [1, 5, np.nan]])
    np.testing.assert_allclose(dtw_distances(padded, [1, 2, 2, 3]), [[0], [6**0.5]], rtol=1e-6)
    np.testing.assert_array_equal(
        dtw_distances([[1, 2, 3], [1, 5]], padded.astype("f4")), dtw_distances(padded, padded)
    )
    assert not dtw_distances(np.zeros((2, 4)), np.broadcast_to(0.0, (3, 5))).any()


@pytest.mark.parametrize("band", [None, 0, 2])
def test_a_path_costs_the_distance(band):
    a, b = walks(1, 20, 2)[0], walks(1, 26, 2, seed=1)[0]
    path = dtw_path(a, b, band)
    assert path[0].tolist() == [0, 0] and path[-1].tolist() == [19, 25]
    assert np.linalg.norm(a[path[:, 0]] - b[path[:, 1]]) == pytest.approx(naive.dtw(a, b, band))


@pytest.mark.parametrize(
    ("a", "settings", "message"),
    [
        ([[1, np.nan, 2]], {}, "Series 0 of a has a missing"),
        ([[1, 2], [np.nan, np.nan]], {}, "Series 1 of a"),
        ([[1, np.inf]], {}, "infinite"),
        (np.zeros((0, 5, 1)), {}, "none of them 0"),
        (np.zeros((2, 5, 2)), {}, "2 channels"),
        ([["x"]], {}, "series of numbers"),
        ([[1]], {"band": 0.1}, "band must be a whole number"),
        ([[1]], {"jobs": 0}, "jobs must be"),
    ],
)
def test_clear_errors(a, settings, message):
    with pytest.raises(KbarsError, match=message):
        dtw_distances(a, [[1.0, 2.0]], **settings)
