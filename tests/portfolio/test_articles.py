"""The values that the articles' methods give on real prices."""

import pytest

from kbars.clustering.outliers import rolling_outliers
from kbars.data import load_prices
from kbars.portfolio import asset_features, cluster_assets


@pytest.fixture(scope="module")
def stocks(real_data):
    import pandas as pd

    file, columns = real_data / "prices/sp500_2000_2022_tiingo.parquet", ["date", "ticker", "adj_close"]
    table = pd.read_parquet(file, columns=columns).rename(columns={"adj_close": "close"})
    return load_prices(table[pd.to_datetime(table["date"]) >= "2019"], adjusted=True)


def test_rolling_outliers_of_apple(stocks):
    marked = rolling_outliers(stocks["AAPL"]["close"].pct_change()).drop(columns="outlier")
    assert marked.loc["2020-04-13"].tolist() == pytest.approx([0.019628, 0.006123, 0.056867], abs=1e-6)
    assert marked.loc["2020-04-14"].tolist() == pytest.approx([0.050503, 0.002823, 0.051718], abs=1e-6)


def test_the_elbow_and_outliers_of_2019(stocks):
    table = asset_features(stocks, end="2020-04-14", min_history_years=0)
    assert len(table) == 495
    assert cluster_assets(table, scaling="none", outlier_sigmas=None).n_clusters == 5
    assert len(cluster_assets(table, scaling="none").outliers) == 8


def test_the_clusters_of_2020_to_2022(stocks):
    table, removed = asset_features(stocks, start="2020-01-02", end="2022-12-02"), ["ENPH", "MRNA", "TSLA", "CEG"]
    assert table.loc["AAPL"].tolist() == pytest.approx([0.307543, 0.370543], abs=1e-6)
    assert table.loc["TSLA"].tolist() == pytest.approx([0.914404, 0.718522], abs=1e-6)
    outliers = cluster_assets(table).outliers
    assert len(outliers) == 12 and set(removed) <= set(outliers)
    found = cluster_assets(table, 4, scaling="none", outlier_sigmas=None, exclude=removed)
    assert found.inertia == pytest.approx(5.11995, abs=1e-5)
    assert found.describe()["size"].tolist() == [195, 173, 84, 42]
