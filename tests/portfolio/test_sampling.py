import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from universes import industries

from kbars.base.errors import KbarsError
from kbars.portfolio import ClusterSelector, SampleSettings, asset_features, cluster_assets, sample_universe
from kbars.portfolio.picking import pick_names, quotas
from kbars.portfolio.weighting import cap_weights

PRICES = industries((24, 12, 4), 300)
RETURNS = pd.DataFrame({symbol: bars["close"] for symbol, bars in PRICES.items()}).pct_change().iloc[1:]


@pytest.fixture(scope="module")
def clusters():
    return cluster_assets(asset_features(PRICES, "correlation"), 3)


def counts(sample):
    return sample["cluster"].value_counts().sort_index().tolist()


@given(st.lists(st.integers(1, 30), min_size=1, max_size=8), st.data())
def test_quotas_add_up_and_are_fair(sizes, data):
    sizes, n = np.array(sizes), data.draw(st.integers(1, sum(sizes)))
    proportional, equal = quotas(sizes, n, "proportional"), quotas(sizes, n, "equal")
    assert proportional.sum() == equal.sum() == n and (equal <= sizes).all()
    assert (abs(proportional - sizes * n / sizes.sum()) < 1).all()
    assert (equal[equal < sizes] >= equal.max() - 1).all()


@given(st.integers(0, 1000))
def test_the_compiled_pick_equals_a_sort(seed):
    random = np.random.default_rng(seed)
    labels, ranks = np.r_[0, 1, 2, random.integers(0, 3, 20)], random.permutation(23).astype(float)
    held, n = np.r_[random.permutation(23)[:6], -1], int(random.integers(1, 24))
    new = set(random.permutation(23)[: seed % 12]) - set(held)
    wanted = quotas(np.bincount(labels), n, "proportional")

    def seat(place):
        queue = sorted(range(23), key=place)
        return {asset for label in range(3) for asset in [a for a in queue if labels[a] == label][: wanted[label]]}

    fresh = seat(lambda asset: ranks[asset])
    expected = seat(lambda asset: (asset not in new & fresh, asset not in held, asset in new, ranks[asset]))
    picks = pick_names(labels, ranks, held[None], SampleSettings(n_names=n), seed, [0], list(new))
    assert picks[0].tolist() == sorted(expected) and expected & new == fresh & new


def test_kept_draws_stay_an_even_sample_of_a_growing_universe():
    picks, before, settings = np.empty((4000, 0)), 0, SampleSettings(n_names=4)
    for size in (4, 5, 12, 12, 20):
        newcomers, before = np.arange(before, size), size
        picks = pick_names(np.zeros(size, int), np.zeros(size), picks, settings, size, np.arange(4000), newcomers)
    assert abs(np.bincount(picks.ravel()) / 4000 - 4 / 20).max() < 0.025


def test_lots_are_even_and_belong_to_the_draw():
    def draw(numbers):
        return pick_names(np.zeros(20, int), np.zeros(20), np.empty((len(numbers), 0)), SampleSettings(), 5, numbers)

    picks = draw(np.arange(4000))
    assert abs(np.bincount(picks.ravel()) / 4000 - 0.5).max() < 0.03
    np.testing.assert_array_equal(draw([77, 3]), picks[[77, 3]])


def test_quotas_picks_and_kept_holdings(clusters):
    table = clusters.assets
    assert counts(sample_universe(clusters)) == [12, 6, 2]
    assert counts(sample_universe(clusters, 14, allocation="equal")) == [5, 5, 4]

    def one_each(pick):
        return sample_universe(clusters, 3, allocation="equal", pick=pick).index.tolist()

    groups = table.groupby("cluster")
    assert one_each("centroid") == groups["distance"].idxmin().tolist()
    assert one_each("-volatility") == groups["volatility"].idxmin().tolist()
    for score in ("return", table["return"].iloc[::-1], table["return"].to_dict(), lambda rows: rows["return"]):
        assert one_each(score) == groups["return"].idxmax().tolist()
    first, other = sample_universe(clusters, seed=1), sample_universe(clusters, seed=2)
    assert first.equals(sample_universe(clusters, seed=1)) and set(first.index) != set(other.index)
    assert all(first.equals(sample_universe(clusters, seed=2, held=held)) for held in (first.index, first))
    assert all(name in sample_universe(clusters, held=name).index for name in ("A00", "A01", "B00", "B01"))


def test_a_delisted_stock_is_clustered_but_never_sampled():
    clusters = cluster_assets(asset_features({**PRICES, "A03": PRICES["A03"].head(200)}, "correlation"), 3)
    assert clusters.labels["A03"] == 0 and "prices of A03 stop" in clusters.notes[0]
    assert set(PRICES) - set(sample_universe(clusters, 39, held=["A03"]).index) == {"A03"}


def test_weights(clusters):
    inverse = sample_universe(clusters)["weight"]
    assert (inverse * clusters.assets["volatility"]).std() < 1e-15 and inverse.sum() == pytest.approx(1)
    assert sample_universe(clusters, weighting="equal")["weight"].tolist() == pytest.approx([0.05] * 20)
    even = sample_universe(clusters, weighting="equal-per-cluster")
    assert even.groupby("cluster")["weight"].sum().tolist() == pytest.approx([1 / 3] * 3)
    capped = sample_universe(clusters, weighting="equal-per-cluster", max_weight=0.06)["weight"]
    assert capped.max() == 0.06 and capped.sum() == pytest.approx(1)


def test_a_cap_passes_the_excess_on_and_then_keeps_cash():
    weights = np.array([[0.6, 0.3, 0.06, 0.04], [1, 0, 0, 0]])
    np.testing.assert_allclose(cap_weights(weights, 0.35), [[0.35, 0.35, 0.18, 0.12], [0.35, 0, 0, 0]])
    np.testing.assert_allclose(cap_weights(weights[:1], 0.2), [[0.2] * 4])


def test_any_skfolio_optimiser_gives_the_weights(clusters):
    from skfolio.optimization import HierarchicalRiskParity, MeanRisk

    for weighting, twin in (("hrp", HierarchicalRiskParity()), (MeanRisk(max_weights=0.3), MeanRisk(max_weights=0.3))):
        weights = sample_universe(clusters, 6, weighting=weighting, prices=PRICES)["weight"].sort_index()
        np.testing.assert_allclose(weights, twin.fit(RETURNS[weights.index]).weights_, atol=1e-6)
    with pytest.raises(KbarsError, match="MeanRisk could not weigh"):
        sample_universe(clusters, 6, weighting=MeanRisk(max_weights=0.01), prices=PRICES)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_names": 41}, "Only 40 assets"),
        ({"weighting": "hrp"}, "Pass prices"),
        ({"pick": "momentum"}, "pick must be"),
        ({"pick": {"NONE": 1}}, "no score"),
        ({"pick": lambda table: 1}, "one number for each"),
        ({"max_weight": 10}, "a fraction"),
    ],
)
def test_bad_settings_are_refused(clusters, settings, message):
    with pytest.raises(KbarsError, match=message):
        sample_universe(clusters, **settings)


@pytest.mark.filterwarnings("ignore")
def test_the_selector_is_a_scikit_learn_estimator():
    results = check_estimator(ClusterSelector(n_clusters=2))
    assert sum(each["status"] == "passed" for each in results) > 30


def test_the_selector_in_a_skfolio_pipeline():
    from skfolio.model_selection import WalkForward, cross_val_predict
    from skfolio.optimization import InverseVolatility

    selector = ClusterSelector(6, n_clusters=3, features="correlation", allocation="equal", random_state=0)
    pipeline = make_pipeline(selector, InverseVolatility()).set_output(transform="pandas")
    folds = cross_val_predict(pipeline, RETURNS, cv=WalkForward(test_size=60, train_size=150))
    assert [[symbol[0] for symbol in fold.assets] for fold in folds] == [list("AABBCC")] * 2
    gappy = RETURNS.assign(A00=np.nan, A01=0.0)
    assert selector.fit(gappy).labels_[:3].tolist() == [-1, -1, 0]
