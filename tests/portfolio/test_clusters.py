import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing
from sklearn.metrics import adjusted_rand_score
from universes import industries, ragged, snapshots

from kbars.base.errors import KbarsError
from kbars.data import simulate_prices
from kbars.portfolio import asset_features, cluster_assets
from kbars.portfolio.correlation import factor_correlations, mean_correlation, unit_returns
from kbars.portfolio.plan import adjusted_rand
from kbars.portfolio.scaling import Scale


def corners(each=15, **centres):
    """Tight groups of assets around the given values of each feature."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: np.repeat(values, each) for name, values in centres.items()})
    return (table * random.uniform(0.95, 1.05, table.shape)).rename(index="S{:03}".format)


def test_features_equal_pandas_on_each_symbols_own_bars():
    prices = ragged(simulate_prices(500, 6))
    table = asset_features(prices)
    for symbol, bars in prices.items():
        returns = bars["close"].pct_change()
        assert table.loc[symbol].tolist() == pytest.approx([252 * returns.mean(), 252**0.5 * returns.std()])


def test_the_move_across_a_hole_is_no_return_but_one_across_a_weekend_is():
    frames = dict(simulate_prices(300, 12, frequency="D"))
    frames["SIM1"] = frames["SIM1"].drop(frames["SIM1"].index[100:103])
    frames["SIM2"] = frames["SIM2"][frames["SIM2"].index.day_of_week < 5]
    closes, found = pd.DataFrame({name: bars["close"] for name, bars in frames.items()}), asset_features(frames)
    assert found.loc["SIM1", "return"] == pytest.approx(365 * closes["SIM1"].pct_change().mean())
    assert found.loc["SIM2", "return"] == pytest.approx(252 * closes["SIM2"].dropna().pct_change().mean())


def test_each_calendar_is_annualised_by_itself():
    prices = {name: simulate_prices(400, frequency=name)["SIM"] for name in ("B", "D", "W-FRI")}
    volatility = asset_features(prices)["volatility"]
    for name, periods in {"B": 252, "D": 365, "W-FRI": 52}.items():
        assert volatility[name] == pytest.approx(prices[name]["close"].pct_change().std() * periods**0.5)


def test_short_and_flat_histories_are_listed_not_dropped_silently():
    frames = dict(simulate_prices(400, 7))
    frames |= {"SIM1": frames["SIM1"].iloc[-126:], "SIM2": frames["SIM2"].iloc[-125:]}
    frames["SIM3"] = frames["SIM3"][["close"]].assign(close=5.0)
    table = asset_features(frames)
    assert table.attrs["left_out"] == {"SIM2": "it has 125 bars and needs 126", "SIM3": "its price never moved"}
    assert "SIM1" in table.index and "SIM3: left out, since its price never moved." in cluster_assets(table).notes


@pytest.mark.parametrize("n_bars", [30, 700])  # fewer bars than assets, and more
def test_correlation_finds_the_industries(n_bars):
    table = asset_features(industries((20, 12, 9), n_bars, 0.85), "correlation", min_history_years=0)
    found = cluster_assets(table)
    assert found.labels.tolist() == [0] * 20 + [1] * 12 + [2] * 9 and found.names[2].startswith("moves with C")


def test_a_short_history_is_not_taken_for_a_weak_correlation():
    frames = dict(industries())
    frames["A00"] = frames["A00"].iloc[-130:]
    table = asset_features(frames, "correlation").filter(like="factor").iloc[:, :3]
    assert np.linalg.norm(table.loc["A00"]) == pytest.approx(np.linalg.norm(table.loc["A01"]), abs=0.1)


def test_factor_distances_and_mean_correlation_equal_the_matrix():
    returns = np.random.default_rng(0).standard_normal((80, 7)) + np.random.default_rng(1).standard_normal((80, 1))
    matrix, points = np.corrcoef(returns.T), factor_correlations(returns)
    np.testing.assert_allclose(((points[:, None] - points) ** 2).sum(axis=2), 2 * (1 - matrix), atol=1e-12)
    pairs = matrix[[0, 0, 2], [2, 5, 5]].mean()
    returns[:, 6] = np.nan
    found = mean_correlation(unit_returns(returns), np.array([[0, 2, 5], [0, 2, 6], [0, 6, 6]]))
    np.testing.assert_allclose(found, [pairs, matrix[0, 2], np.nan])


def test_scalings_equal_scikit_learn():
    values = np.random.default_rng(0).lognormal(0, 1, (200, 2))
    logged = np.column_stack([values[:, 0], np.log(values[:, 1])])
    centred = logged - np.median(logged, axis=0)
    expected = {
        "standard": preprocessing.scale(values),
        "max-abs": preprocessing.maxabs_scale(values),
        "none": values,
        "robust": (centred / np.median(abs(centred), axis=0) / 1.4826022185).clip(-3, 3),
    }
    for name, points in expected.items():
        scale = Scale.fit(values, ["return", "volatility"], name)
        np.testing.assert_allclose(scale.apply(values), points, atol=1e-9)
        inside = (abs(points) < 3).all(axis=1)
        np.testing.assert_allclose(scale.restore(points)[inside], values[inside])


def test_robust_scaling_keeps_a_feature_that_is_mostly_zero():
    values = np.r_[np.zeros(8), 0.02, 0.04][:, None]
    assert len(np.unique(Scale.fit(values, ["dividend_yield"], "robust").apply(values))) == 3


def test_names_say_what_members_share():
    table = corners(**{"return": [0.4, 0.02, 0.15], "volatility": [0.6, 0.15, 0.3]})
    assert cluster_assets(table).names == [f"{level} return, {level} volatility" for level in ("high", "low", "mid")]
    styles = cluster_assets(corners(pe=[8, 60, 20], dividend_yield=[0.05, 0.001, 0.02]), 3)
    assert [name.split(":")[0] for name in styles.names[:2]] == ["value", "growth"]
    assert styles.describe()["size"].tolist() == [15] * 3
    assert len(set(cluster_assets(table, 12).names)) == 12


def test_outliers_by_sigma_bounds_and_name_are_each_listed():
    table = corners(pe=[10, 30], market_cap=[1e9, 2e9]).rename(index={"S002": "BRK-B"})
    table.loc["S000", "pe"], table.loc["S001", "market_cap"], table.loc["S003", "pe"] = 5000, 9e10, 190
    found = cluster_assets(table, 2, bounds={"pe": (None, 200)}, exclude=["brk.b", "TYPO"])
    assert {symbol: reason[:12] for symbol, reason in found.outliers.items()} == {
        "BRK-B": "excluded by ",
        "S000": "P/E is over ",
        "S001": "market cap i",
        "S003": "P/E is 5.0 s",
    }
    assert (found.labels[list(found.outliers)] == -1).all() and "TYPO" in found.notes[0]
    assert set(table.index) - set(found.eligible.index) == {"BRK-B", "S000"}
    assert found.eligible.loc["S003", "cluster"] in (0, 1)
    assert not cluster_assets(table, 2, outlier_sigmas=None).outliers


def test_a_notebook_shows_the_clusters_with_symbols_as_text():
    found = cluster_assets(corners(2, pe=[10, 30]).rename(index="<{}>".format), 2, exclude=["<S000>"])
    shown = found._repr_html_()
    assert "<table" in shown and "&lt;S001&gt;" in shown and "Outliers: &lt;S000&gt;" in shown and "<S0" not in shown
    assert repr(found).endswith("Outliers: <S000>")


def test_the_order_and_form_of_the_input_do_not_matter():
    prices = simulate_prices(300, 12)
    long = pd.concat(dict(prices), names=["symbol"]).reset_index()
    for other in (dict(reversed(list(prices.items()))), long):
        pd.testing.assert_frame_equal(cluster_assets(other, 3).assets, cluster_assets(prices, 3).assets)


def test_fundamentals_are_read_as_of_the_last_bar():
    prices = simulate_prices(300, 5)
    table = snapshots(prices, ["2000-06-01", "2001-01-01", "2005-01-01"]).drop(index=[0, 1])
    table.loc[4, ["pe", "dividend_yield"]], table.loc[7, "dividend_yield"] = [-3, 0.01], np.nan
    found = asset_features(prices, "pe,dividend_yield", fundamentals=table)
    assert found["pe"].tolist() == table.loc[[2, 7, 10, 13], "pe"].tolist()
    assert found.loc["SIM3", "dividend_yield"] == 0 and list(found.attrs["left_out"]) == ["SIM2"]
    assert "SIM1 are dated after the last bar" in found.attrs["notes"][0]


def test_identical_assets_make_one_cluster():
    found = cluster_assets(pd.DataFrame({"x": [1.0] * 6, "y": 2.0}, list("ABCDEF")), 3)
    assert found.n_clusters == 1 and "only 1 distinct" in found.notes[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": "pe"}, "No pe is known"),
        ({"features": "correlation,return"}, "cannot be mixed"),
        ({"features": "beta"}, "must be one of"),
        ({"n_clusters": 9}, "Only 4 assets"),
        ({"n_clusters": "gap"}, "elbow, silhouette"),
        ({"scale": "none"}, "Did you mean scaling"),
        ({"bounds": {"pe": 200}}, "low, high"),
        ({"bounds": {"pe": (0, 200)}}, "no pe to bound"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(KbarsError, match=message):
        cluster_assets(simulate_prices(200, 4), **settings)


def test_adjusted_rand_equals_scikit_learn():
    for first, second in np.random.default_rng(0).integers(0, 3, (50, 2, 6)):
        assert adjusted_rand(first, second) == pytest.approx(adjusted_rand_score(first, second))
