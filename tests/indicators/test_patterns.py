import backtrader as bt
import numpy as np
import pytest
from harness import Holder, make_bars, run, simulated, values, with_stale_opens

from kbars.base import KbarsError
from kbars.clustering import dtw_distances
from kbars.indicators.pattern_settings import PatternSettings, WindowSettings
from kbars.indicators.patterns import PatternCluster
from kbars.indicators.windows import forward_returns, pattern_names, pattern_windows, separate_occurrences
from kbars.strategies.patterns import pattern_forecasts

SMALL = {"n_clusters": 3, "length": 10, "step": 2, "window": 80, "refit_every": 30, "horizon": 3}


def test_windows_equal_the_obvious_calculation():
    bars = simulated(120)
    features = np.c_[bars["close"], (bars["high"] - bars["low"]) / bars["open"], bars["close"] / bars["open"] - 1]
    raw = np.array([features[end - 50 : end] for end in range(50, 121, 5)])
    standard = (raw - raw.mean(axis=1, keepdims=True)) / raw.std(axis=1, keepdims=True)
    np.testing.assert_allclose(pattern_windows(bars), standard * [1, 0.5, 0.5], atol=1e-6)
    np.testing.assert_allclose(pattern_windows(bars, channel_weights=[2, 0, 1]), standard[..., ::2] * [2, 1], atol=1e-6)
    np.testing.assert_allclose(pattern_windows(bars * 1e200), pattern_windows(bars), atol=1e-6)


def test_flat_short_and_close_only_bars():
    assert not pattern_windows(make_bars([0.1 + 0.2, 0.3] * 30, [0.3] * 60)).any()
    assert pattern_windows(simulated(1)).shape == (0, 50, 3)
    assert pattern_windows(simulated(50)[["close"]], channel_weights=(1, 0, 0)).shape == (1, 50, 1)
    with pytest.raises(KbarsError, match="missing columns open, high, low"):
        pattern_windows(simulated(50)[["close"]])


@pytest.mark.parametrize(
    ("bars", "message"),
    [
        (simulated().iloc[::-1], "not after the one before"),
        (simulated().rename(columns={"high": "low", "low": "high"}), "below the low"),
        (simulated().assign(close=lambda bars: bars["close"].mask(bars.index == "2000-01-07")), "07: close is nan"),
    ],
)
def test_windows_are_not_cut_from_unsound_bars(bars, message):
    with pytest.raises(KbarsError, match=message):
        pattern_windows(bars)


def test_outcomes_by_hand():
    np.testing.assert_allclose(forward_returns(np.array([1.0, 2, 3, 6, 9]), np.arange(3), 2), [2, 2, np.nan])
    kept = separate_occurrences(np.array([0, 1, 2, 3, 4, 9]), np.array([0, 0, 1, 0, 1, 1]), 3)
    assert kept.tolist() == [True, False, True, True, False, True]
    shape = np.interp(np.arange(50), [0, 16, 33, 49], [1, -1, -1, 1])
    assert pattern_names(shape[None, :, None], WindowSettings()) == ["down, flat, up"]


@pytest.mark.parametrize("stale", [False, True])
def test_a_forecast_rests_on_finished_returns_from_the_next_fill(stale):
    bars = with_stale_opens(simulated(200)) if stale else simulated(200)  # a fit falls on the last bar
    found = pattern_forecasts(bars, "SIM", PatternSettings(**SMALL))
    distances = dtw_distances(pattern_windows(bars.iloc[-80:], length=10, step=1), found.model.centroids)
    fills = bars["close" if stale else "open"].iloc[-80:]
    returns = (fills.shift(-4) / fills.shift(-1) - 1).iloc[9:]
    excess = returns.groupby(distances.argmin(axis=1)).mean() - returns.mean()
    trust = found.model.occurrences / (found.model.occurrences + 20)
    np.testing.assert_allclose(found.tables[-1, :, 0], (returns.mean() + trust * excess) / 3)
    assert found.frame["distance"].iloc[-1] == distances[-1].min() and found.labels[-1] == distances[-1].argmin()
    assert np.flatnonzero(found.frame["refitted"]).tolist() == [0, 30, 60, 90, 120]


@pytest.mark.parametrize("options", [{}, {"exactbars": 1}])
def test_the_indicator_equals_the_arrays(options):
    bars, params = simulated(500), {"indicator": PatternCluster, "settings": SMALL}
    _, trace = run({"A": bars}, Holder, params, read=lambda s: [line[0] for line in s.held[0].lines], **options)
    frame = pattern_forecasts(bars, "A", PatternSettings(**SMALL)).frame
    np.testing.assert_array_equal(values(trace)[79:], frame[list(PatternCluster.lines.getlinealiases())])


def test_clusters_keep_their_ids_across_fits():
    closes = 100 + 5 * np.sin(np.arange(600) * 2 * np.pi / 4 + 0.3)
    settings = PatternSettings(**SMALL | {"n_clusters": 4, "step": 1})
    labels = pattern_forecasts(make_bars(closes, closes), "A", settings).labels
    assert len(set(labels)) == 4 and (labels[4:] == labels[:-4]).all()


def test_clear_errors():
    with pytest.raises(KbarsError, match="window must be a whole number from 95"):
        PatternSettings(window=60)
    with pytest.raises(KbarsError, match="three numbers"):
        PatternSettings(channel_weights=(1, 1))
    params = {"indicator": PatternCluster, "settings": SMALL}
    with pytest.raises(KbarsError, match="closes alone"):
        run({"A": simulated()[["close"]]}, Holder, params)
    broken = simulated()
    broken.iloc[100, 0] = 0
    with pytest.raises(KbarsError, match="open is 0"):
        run({"A": broken}, Holder, params, feed=bt.feeds.PandasData)
