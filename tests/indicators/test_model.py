import naive
import numpy as np
import pandas as pd
import pytest
from harness import OHLC, simulated, with_stale_opens
from hypothesis import given
from hypothesis import strategies as st

from kbars.base import KbarsError
from kbars.clustering import SlidingKMeans
from kbars.indicators import CandleModel, CandleSettings, label_bars
from kbars.indicators.names import candle_names
from kbars.indicators.points import describe_candles
from kbars.indicators.rows import bar_rows


@given(st.integers(1, 6), st.integers(8, 40), st.sampled_from(["scaled", "ratios"]), st.booleans(), st.integers(0, 99))
def test_every_bar_equals_the_twin(k, window, features, stale, seed):
    bars = simulated(window + 45, seed=seed)
    bars = with_stale_opens(bars) if stale else bars
    ratios = bars[["high", "low", "close"]].div(bars["open"], axis=0).to_numpy()
    points, prior = (naive.scaled_features(bars), 200) if features == "scaled" else (ratios, 50)
    found, fills = label_bars(bars, k, window, features, seed), naive.fill_prices(bars)
    assert found.iloc[: window - 1].isna().all().all()
    model, kmeans = CandleModel(k, window, features, seed), SlidingKMeans(k, window, seed)
    rows = bar_rows(bars, model.settings)
    model.update(bars.iloc[: window - 1])
    kmeans.update(points[: window - 1])
    for now, row in list(enumerate(found.itertuples()))[window - 1 :]:
        model.take(rows[[now]], "SIM")
        assert row.inertia == pytest.approx(kmeans.update(points[now]).inertia[0])
        counts, matrix, forecast = naive.forecast(kmeans.labels, fills[now + 1 - window : now + 1], k, prior)
        assert row.label == kmeans.labels[-1]
        np.testing.assert_array_equal(model.counts, counts)
        np.testing.assert_allclose(model.matrix, matrix)
        np.testing.assert_allclose([row.expected_return, row.volatility, row.significance], forecast, atol=1e-9)
    moves = bars["close"].pct_change() ** 2
    assert row.window_volatility == pytest.approx(moves.iloc[-window:].mean() ** 0.5)
    assert row.recent_volatility == pytest.approx(moves.ewm(alpha=0.06, adjust=False).mean().iloc[-1] ** 0.5)


@pytest.mark.parametrize("cut", [20, 123])
@pytest.mark.parametrize("overlap", [False, True])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, cut, overlap):
    bars, model = simulated(), CandleModel(4, 50, seed=2)
    model.update(bars.iloc[:cut])
    model.save(tmp_path / "state")
    rest = CandleModel.load(tmp_path / "state").update(bars if overlap else bars.iloc[cut:])
    assert rest.iloc[cut - len(bars) :].equals(label_bars(bars, 4, 50, seed=2).iloc[cut:])


def test_resuming_follows_a_history_that_was_adjusted_since(tmp_path):
    bars, model = simulated(), CandleModel(4, 50)
    model.update(bars.iloc[:100])
    model.save(tmp_path / "state")
    rest = CandleModel.load(tmp_path / "state").update(bars[OHLC] / 4)
    pd.testing.assert_frame_equal(rest.iloc[100:], label_bars(bars, 4, 50).iloc[100:])


def test_hundreds_of_flat_bars_at_the_start():
    bars = simulated(600)
    bars.iloc[:333, :4] = 100.0
    found = label_bars(bars, window=100).iloc[99:]
    assert np.isfinite(describe_candles(bar_rows(bars, CandleSettings()), CandleSettings()).points).all()
    assert np.isfinite(found).all().all()
    assert found["label"].iloc[:234].nunique() == 1 and found["label"].iloc[333:].nunique() == 5


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**700])
def test_prices_of_any_scale(scale):
    pd.testing.assert_frame_equal(label_bars(simulated()[OHLC] * scale, 4, 50), label_bars(simulated(), 4, 50))


def test_own_features_may_start_late():
    bars = simulated().assign(Mood=lambda bars: bars["close"].pct_change(10))
    model = CandleModel(2, 30, ["Mood"])
    expected = SlidingKMeans(2, 30).update(bars[["Mood"]].iloc[10:]).labels[29:]
    np.testing.assert_array_equal(model.update(bars)["label"].dropna(), expected)
    assert sorted(model.names) == ["high mood", "low mood"]


def test_names_say_what_the_centroid_looks_like():
    shapes = np.array([[0.1, -2, -1.8], [0.5, -0.1, 0.4], [0.1, -0.6, 0], [0.6, -0.1, 0], [np.nan] * 3])
    names = ["wide down", "quiet up", "quiet flat, lower wick", "quiet flat, upper wick", "empty"]
    assert candle_names(shapes, np.array([10, 10, 10, 10, 0])) == names


@pytest.mark.parametrize(
    ("spoil", "settings", "message"),
    [
        (lambda bars: bars[["close"]], {}, "missing columns open, high, low"),
        (lambda bars: bars.iloc[::-1], {}, "not after the one before"),
        (lambda bars: bars.assign(open=bars["open"].mask(bars.index == "2000-01-07", 0)), {}, "2000-01-07: open is 0"),
        (
            lambda bars: bars.assign(low=bars["low"].mask(bars.index == "2000-01-07", 900)),
            {},
            "01-07: high.*low of 900",
        ),
        (lambda bars: bars.assign(open=np.inf), {}, "2000-01-03: open is inf"),
        (lambda bars: bars.assign(x=np.r_[1.0, [np.nan] * 299]), {"features": ["x"]}, "2000-01-04: x is nan"),
        (lambda bars: bars, {"features": "shapes"}, "scaled, ratios or a list"),
        (lambda bars: bars, {"n_clusters": 0}, "n_clusters must be"),
        (lambda bars: bars, {"window": 4}, "window must be"),
        (lambda bars: {"SIM": bars}, {}, "one symbol's DataFrame"),
    ],
)
def test_clear_errors(spoil, settings, message):
    with pytest.raises(KbarsError, match=message):
        label_bars(spoil(simulated()), **settings)


@pytest.mark.parametrize(
    ("rest", "message"),
    [(simulated().iloc[100:] / 4, "jump"), (simulated().iloc[120:], "jump"), (simulated(seed=1), "other data")],
)
def test_resuming_refuses_bars_that_do_not_follow_on(tmp_path, rest, message):
    model = CandleModel(4, 50)
    model.update(simulated().iloc[:100])
    model.save(tmp_path / "state")
    with pytest.raises(KbarsError, match=message):
        CandleModel.load(tmp_path / "state").update(rest)


@pytest.mark.filterwarnings("error")
def test_resuming_warns_of_a_missed_weekday_and_not_of_a_weekend(tmp_path):
    bars, model = simulated(start="2020-01-06"), CandleModel(window=40)
    model.update(bars.iloc[:100])  # to a Friday
    model.save(tmp_path / "state")
    CandleModel.load(tmp_path / "state").update(bars.iloc[100:])
    with pytest.warns(UserWarning, match="bars may be missing"):
        CandleModel.load(tmp_path / "state").update(bars.iloc[101:])
