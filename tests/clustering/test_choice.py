import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from kbars.base.errors import KbarsError
from kbars.clustering.choice import choose_k, elbow
from kbars.clustering.outliers import rolling_outliers, z_scores
from kbars.clustering.restarts import fit_kmeans


def blobs(k, width=2, each=60, seed=0):
    random = np.random.default_rng(seed)
    corners = 12 * np.eye(k, max(k, width))
    return np.repeat(corners, each, axis=0) + random.standard_normal((k * each, max(k, width)))


@pytest.mark.parametrize("width", [1, 2, 3, 7])
def test_a_fit_is_a_fixed_point_of_lloyd_and_as_good_as_scikit_learn(width):
    points = np.random.default_rng(width).standard_t(5, (300, width)) * 1e-3 + 50
    fit = fit_kmeans(points, 5)
    squared = ((points[:, None] - fit.centroids) ** 2).sum(axis=2)
    np.testing.assert_array_equal(fit.labels, squared.argmin(axis=1))
    np.testing.assert_allclose(fit.centroids, [points[fit.labels == k].mean(axis=0) for k in range(5)])
    assert fit.inertia == pytest.approx(squared.min(axis=1).sum())
    assert fit.inertia <= 1.01 * KMeans(5, n_init=10, random_state=0).fit(points).inertia_
    assert all(np.isclose(points, start, rtol=1e-12).all(axis=1).any() for start in fit.starts)


@pytest.mark.parametrize("method", ["elbow", "silhouette"])
@pytest.mark.parametrize("k", [3, 4, 6])
def test_planted_clusters_are_counted(method, k):
    assert choose_k(blobs(k), method=method).k == k


@pytest.mark.filterwarnings("ignore")
def test_the_elbow_is_the_peak_of_kneedles_difference_curve():
    from kneed import KneeLocator

    random = np.random.default_rng(0)
    for _ in range(100):
        ks, inertias = random.integers(1, 4, 9).cumsum(), np.sort(random.exponential(size=9))[::-1]
        gaps = KneeLocator(ks, inertias, curve="convex", direction="decreasing").y_difference
        assert elbow(ks, inertias) == ks[gaps.argmax()]


def test_silhouette_equals_scikit_learn():
    points = np.r_[blobs(3), [[90, 90, 90]]]
    for k, score in choose_k(points, [2, 4, 7]).curve["silhouette"].items():
        assert score == pytest.approx(silhouette_score(points, fit_kmeans(points, k).labels))


def test_silhouette_is_sampled_before_any_pairwise_matrix():
    points = blobs(3, each=33_334)
    tracemalloc.start()
    choice = choose_k(points, [2, 3, 4], "silhouette", restarts=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert choice.k == 3 and peak < 100e6


def test_few_distinct_points_give_few_clusters():
    assert choose_k(np.ones((50, 2))).k == 1
    assert list(choose_k(np.repeat(np.eye(3), 9, axis=0)).curve.index) == [2, 3]
    assert elbow([2, 3, 4], [5, 5, 5]) == 2


@pytest.mark.parametrize("given", [{"points": [[np.nan]]}, {"points": []}, {"ks": []}, {"ks": [0]}, {"method": "gap"}])
def test_bad_input_is_refused(given):
    with pytest.raises(KbarsError):
        choose_k(**{"points": blobs(2), **given})


def test_z_scores_equal_scipy_and_ignore_a_constant_column():
    np.testing.assert_allclose(z_scores(blobs(2)), zscore(blobs(2)))
    assert not z_scores(np.full((7, 1), 0.1)).any()


def test_a_rolling_outlier_hides_the_next():
    returns = pd.Series(np.tile([0.01, -0.01], 40))
    returns[[40, 43]] = 0.2, 0.15
    assert rolling_outliers(returns).query("outlier").index.tolist() == [40]
