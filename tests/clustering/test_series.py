import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from kbars.base import KbarsError
from kbars.clustering import SeriesKMeans, barycentres, dtw_distances
from kbars.clustering.batches import ONE_THREAD, band_width, checked_series

pytestmark = pytest.mark.filterwarnings("ignore:h5py not installed")


def walks(count, length=30, channels=2):
    return np.random.default_rng(0).normal(size=(count, length, channels)).cumsum(axis=1)


def bumps(count, lengths=(40,)):
    """A peak, a trough or both, anywhere in the series."""
    random, kinds, series = np.random.default_rng(0), np.arange(count) % 3, []
    for kind in kinds:
        steps = np.arange(random.choice(lengths)) - random.uniform(6, 22)
        peak, trough = np.exp(-(steps**2) / 6), -np.exp(-((steps - 6) ** 2) / 6)
        series.append([peak, trough, peak + trough][kind] + random.normal(0, 0.02, len(steps)))
    return series, kinds


@pytest.mark.parametrize(("lengths", "band"), [((40,), None), ((34, 40, 47), None), ((34, 40), 20)])
def test_shifted_shapes_are_found(lengths, band):
    series, kinds = bumps(120, lengths)
    assert adjusted_rand_score(kinds, SeriesKMeans(3, band=band, random_state=0, n_init=2).fit_predict(series)) == 1


@pytest.mark.parametrize("band", [None, 3])
def test_one_averaging_step_equals_tslearns_paths(band):
    dtw_path = pytest.importorskip("tslearn.metrics").dtw_path
    series, labels = walks(80), np.arange(80) % 2
    limits = {} if band is None else {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": band}
    sums, counts = np.zeros((2, 30, 2)), np.zeros((2, 30, 1))
    for each, label in zip(series, labels):
        for i, j in dtw_path(series[label] / 2, each, **limits)[0]:
            sums[label, i] += each[j]
            counts[label, i] += 1
    given, centroids = checked_series(series, "X"), barycentres.as_series(series[:2] / 2)
    np.testing.assert_allclose(
        barycentres._average(given, centroids, labels, band_width(band), ONE_THREAD), sums / counts
    )


def test_inertia_is_as_low_as_tslearns():
    peer, series = pytest.importorskip("tslearn.clustering").TimeSeriesKMeans, walks(100, 15)
    ours, theirs = (
        np.mean([kind(4, metric="dtw", random_state=seed).fit(series).inertia_ for seed in range(6)])
        for kind in (SeriesKMeans, peer)
    )
    assert ours < 1.01 * theirs


@pytest.mark.parametrize("metric", ["dtw", "euclidean"])
def test_it_is_a_scikit_learn_estimator(metric):
    series, model = walks(200), SeriesKMeans(5, metric, random_state=1)
    with pytest.raises(NotFittedError):
        model.predict(series)
    table = model.fit_transform(series)
    np.testing.assert_array_equal(model.labels_, table.argmin(axis=1))
    np.testing.assert_array_equal(model.labels_, pickle.loads(pickle.dumps(model)).predict(series))
    assert model.inertia_ == pytest.approx((table.min(axis=1) ** 2).mean()) == -model.score(series)
    pipeline = make_pipeline(FunctionTransformer(lambda X: 2 * X), clone(model)).fit(series / 2)
    np.testing.assert_array_equal(pipeline.predict(series / 2), model.labels_)
    assert model.cluster_centers_.shape == (5, 30, 2) and len(model.get_feature_names_out()) == 5


def test_the_metrics_are_what_they_say():
    series = walks(200)
    model = SeriesKMeans(4, band=2, random_state=0).fit(series)
    np.testing.assert_array_equal(model.transform(series), dtw_distances(series, model.cluster_centers_, 2))
    best = KMeans(4, n_init=10, random_state=0).fit(series.reshape(200, -1)).inertia_ / 200
    for settings in ({"metric": "euclidean"}, {"band": 0}):
        assert SeriesKMeans(4, random_state=0, n_init=10, **settings).fit(series).inertia_ == pytest.approx(best, 0.02)


@pytest.mark.parametrize("k", [3, 20])  # 3 is fitted on a sample first
def test_threads_change_no_bit(k):
    first, second = (SeriesKMeans(k, random_state=0, n_jobs=jobs).fit(walks(3000, 40)) for jobs in (1, 3))
    np.testing.assert_array_equal(first.cluster_centers_, second.cluster_centers_)


def test_restarts_keep_the_best_and_no_cluster_is_empty():
    fits = [SeriesKMeans(25, random_state=0, n_init=runs).fit(walks(40, 8, 1)) for runs in (1, 8)]
    assert fits[1].inertia_ < fits[0].inertia_ and all(len(set(fit.labels_)) == 25 for fit in fits)


def test_an_empty_cluster_takes_the_worst_served_series():
    series, centroids, labels = checked_series(walks(4), "X"), np.zeros((3, 30, 2)), np.array([0, 0, 0, 2])
    barycentres._repair(series, centroids, labels, np.array([1.0, 5, 2, 9]))
    assert labels.tolist() == [0, 1, 0, 2] and (centroids[1] == series.values[1]).all()


@pytest.mark.parametrize("metric", ["dtw", "euclidean"])
@pytest.mark.parametrize("shapes", [1, 3])
def test_fewer_shapes_than_clusters(metric, shapes):
    with pytest.warns(ConvergenceWarning, match=f"only {shapes} distinct"):
        model = SeriesKMeans(6, metric, random_state=0).fit(np.tile(walks(shapes), (40, 1, 1)))
    assert model.inertia_ < 1e-9 and model.n_iter_ < 4 and np.isfinite(model.cluster_centers_).all()


def test_raw_prices_cluster_as_their_shapes_do():
    series, kinds = bumps(60)
    assert adjusted_rand_score(kinds, SeriesKMeans(3, random_state=0).fit_predict(np.array(series) + 1e9)) == 1


@pytest.mark.parametrize(
    ("settings", "series", "message"),
    [
        ({"n_clusters": 9}, walks(8), "only 8 series"),
        ({"metric": "soft"}, walks(8), "metric must be"),
        ({"metric": "euclidean", "n_clusters": 1}, [[1, 2], [1, 2, 3]], "3 steps each"),
        ({"n_clusters": 1}, np.zeros((1, 2001)), "length of the series"),
    ],
)
def test_clear_errors(settings, series, message):
    with pytest.raises(KbarsError, match=message):
        SeriesKMeans(**settings).fit(series)


def test_fine_shapes_at_far_apart_levels_are_told_apart():
    ramp, levels = np.linspace(-1e-3, 1e-3, 20), np.repeat([1, 1e3, 1e6], 20)
    series = levels[:, None] + np.tile([1, -1], 30)[:, None] * ramp
    labels = SeriesKMeans(6, random_state=0).fit_predict(series).reshape(3, 10, 2)
    assert len(np.unique(labels)) == 6 and (labels == labels[:, :1]).all()
