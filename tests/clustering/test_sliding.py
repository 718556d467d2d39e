import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from kbars.base import KbarsError
from kbars.clustering import SlidingKMeans


@given(st.integers(1, 6), st.integers(30, 70), st.integers(1, 8), st.integers(0, 99))
def test_each_step_is_lloyd_from_the_last_unless_a_better_one_is_adopted(k, window, n_features, seed):
    points = np.random.default_rng(seed).standard_t(5, (window + 40, n_features))
    model = SlidingKMeans(k, window, seed)
    model.update(points[:window])
    for now in range(window, len(points)):
        before, current = model.centroids, points[now + 1 - window : now + 1]
        step = model.update(points[now])
        labels, inertia = naive.nearest(current, model.centroids)
        np.testing.assert_array_equal(model.labels, labels)
        assert step.labels[0] == labels[-1] and step.inertia[0] == pytest.approx(inertia)
        np.testing.assert_allclose(naive.lloyd(current, model.centroids), model.centroids, atol=1e-9)
        if len(set(naive.nearest(current, before)[0])) == k:
            warm = naive.lloyd(current, before)
            if step.adopted[0]:
                assert inertia < naive.nearest(current, warm)[1]
            else:
                np.testing.assert_allclose(model.centroids, warm, atol=1e-9)


@pytest.mark.parametrize(("k", "window", "bound"), [(5, 500, 0.01), (7, 380, 0.025), (10, 500, 0.025), (5, 120, 0.025)])
def test_inertia_is_close_to_scikit_learns_best_of_ten(nasdaq, k, window, bound):
    points = naive.scaled_features(nasdaq)
    inertia = SlidingKMeans(k, window).update(points).inertia
    ends = range(window, len(points), 45)
    best = [KMeans(k, n_init=10, random_state=0).fit(points[end - window : end]).inertia_ for end in ends]
    assert np.percentile(inertia[np.array(ends) - 1] / best - 1, 95) < bound


def test_one_at_a_time_and_resumed_equal_all_at_once(tmp_path):
    points = np.random.default_rng(0).normal(size=(400, 4))
    whole = SlidingKMeans(5, 60, 3).update(points)
    model, parts = SlidingKMeans(5, 60, 3), []
    for number, point in enumerate(points):
        if number % 37 == 0:
            model.save(tmp_path / "state")
            model = SlidingKMeans.load(tmp_path / "state")
        parts.append(model.update(point))
    assert whole.adopted.any()
    for name in ("labels", "inertia", "adopted"):
        np.testing.assert_array_equal(getattr(whole, name), np.concatenate([getattr(part, name) for part in parts]))


@pytest.mark.parametrize("k", [3, 5])
def test_three_shapes_keep_their_ids_over_a_thousand_refits(k):
    shapes = np.random.default_rng(0).integers(0, 3, 1100)
    model = SlidingKMeans(k, 100)
    steps = model.update(np.array([[1.01, 0.99, 1.0], [1.03, 1.0, 1.03], [1.0, 0.96, 0.97]])[shapes])
    assert len(set(zip(shapes[99:], steps.labels[99:]))) == len(set(steps.labels[99:])) == 3
    assert np.isnan(model.centroids).all(axis=1).sum() == k - 3 and not steps.adopted.any()


def test_an_adopted_challenger_keeps_the_ids_of_the_clusters_that_survive():
    random = np.random.default_rng(0)
    centres = np.r_[random.choice([0, 10, 1000], 90), random.choice([0, 10, 1000, 1100], 60)]
    steps = SlidingKMeans(3, 90).update((centres + random.normal(0, 0.1, 150))[:, None])
    assert steps.adopted.any()
    assert len(set(steps.labels[89:][centres[89:] == 1000])) == 1


def test_a_huge_point_leaves_no_trace_once_it_has_gone():
    points = np.random.default_rng(0).normal(size=(130, 2))
    points[60] = 1e15
    model = SlidingKMeans(3, 50)
    model.update(points[:112])
    np.testing.assert_allclose(naive.lloyd(points[62:112], model.centroids), model.centroids, atol=1e-9)


def test_bad_points_are_refused_and_change_nothing():
    model = SlidingKMeans(2, 3)
    model.update([[0, 0], [1, 1]])
    for points, message in [([[5, 5], [np.nan, 0]], "Point 1 holds nan"), ([[1, 2, 3]], r"shape \(n, 2\)")]:
        with pytest.raises(KbarsError, match=message):
            model.update(points)
    assert model.update([1, 1]).inertia[0] == pytest.approx(0)
