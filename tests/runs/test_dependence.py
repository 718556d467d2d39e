"""Each of the candle study's statistics, on noise and on a planted effect."""

import numpy as np
import pandas as pd
import pytest
from harness import simulated
from scipy import stats

from kbars.clustering.restarts import fit_kmeans
from kbars.data.noise import flip_signs
from kbars.indicators import label_bars
from kbars.indicators.points import count_pairs, describe_candles, nearest_centroids
from kbars.indicators.rows import bar_rows
from kbars.indicators.settings import CandleSettings
from kbars.runs.candle_rolling import measure_drift, score_forecasts, take_snapshots
from kbars.runs.dependence import direction_dependence, matrix_dependence, random_tables, size_dependence

RATIOS = CandleSettings(features="ratios", window=250)


def candles(seed, n_bars=750, *, sizes_persist=False, reversal=0.5):
    """Bars with no memory, but for what is planted: in size alone, or in the odds that the direction reverses."""
    random = np.random.default_rng(seed)
    scale = 0.01 * np.exp(0.5 * np.repeat(random.normal(size=n_bars // 50), 50) * sizes_persist)
    bodies = np.cumprod(np.where(random.random(n_bars) < reversal, -1, 1)) * scale * abs(random.normal(size=n_bars))
    upper, lower = scale * random.exponential(0.4, (2, n_bars))
    logs = {"open": 0.0, "high": np.maximum(bodies, 0) + upper, "low": np.minimum(bodies, 0) - lower, "close": bodies}
    return np.exp(pd.DataFrame(logs, pd.date_range("2000", periods=n_bars)))


def parts(bars):
    points = bars[["high", "low", "close"]].to_numpy() / bars[["open"]].to_numpy()
    return fit_kmeans(points, 5, 0, 1).labels, np.log(points[:, 0] / points[:, 1]), np.log(points[:, 2])


def alarm_rates(histories):
    p_values = []
    for seed, bars in enumerate(histories):
        labels, ranges, bodies = parts(bars)
        tests = (
            matrix_dependence(count_pairs(labels[:-1], labels[1:], 5, 5), seed),
            size_dependence(labels, ranges, seed),
            direction_dependence(labels, bodies, seed),
        )
        p_values.append([test.p_value for test in tests])
    return dict(zip(("matrix", "size", "direction"), (np.array(p_values) <= 0.05).mean(axis=0)))


def nominal(rate):
    return 0.01 <= rate <= 0.09


def test_independent_candles_pass_at_the_nominal_rate():
    assert all(map(nominal, alarm_rates(candles(seed) for seed in range(200)).values()))


def test_planted_size_is_found_and_not_taken_for_direction():
    rates = alarm_rates(candles(seed, sizes_persist=True) for seed in range(150))
    assert min(rates["matrix"], rates["size"]) > 0.9
    assert nominal(rates["direction"])


def test_planted_direction_is_found_and_not_taken_for_size():
    rates = alarm_rates(candles(seed, reversal=0.65) for seed in range(150))
    assert min(rates["matrix"], rates["direction"]) > 0.9
    assert nominal(rates["size"])


def test_slow_swings_in_drift_are_not_direction():
    assert nominal(alarm_rates(simulated(1500, seed=seed, drift_swing=0.8) for seed in range(120))["direction"])


def test_flipped_real_bars_keep_size_and_have_no_direction(nasdaq):
    rates = alarm_rates(flip_signs({"N": nasdaq[2000:3000]}, seed)["N"] for seed in range(120))
    assert rates["size"] == 1
    assert nominal(rates["direction"])


def test_persistent_labels_that_know_nothing_are_not_credited_with_size():
    def p_value(seed):
        random = np.random.default_rng(seed)
        ranges = np.exp(np.repeat(random.normal(size=15), 50) + random.normal(size=750))
        return size_dependence(np.repeat(random.integers(4, size=30), 25), ranges, seed).p_value

    assert np.mean([p_value(seed) <= 0.05 for seed in range(400)]) < 0.1  # shifts of slow labels are not independent


def test_statistics_equal_scipys():
    labels, ranges, _ = parts(candles(0, sizes_persist=True))
    counts = count_pairs(labels[:-1], labels[1:], 5, 5)
    kruskal = stats.kruskal(*(ranges[1:][labels[:-1] == label] for label in range(5)))
    assert size_dependence(labels, ranges, 0).statistic == pytest.approx(kruskal.statistic)
    g_test = stats.chi2_contingency(counts, lambda_="log-likelihood")
    assert matrix_dependence(counts, 0).statistic == pytest.approx(g_test.statistic)


def test_random_tables_keep_their_totals_and_vary_as_scipys():
    rows, columns = np.array([3, 40, 157]), np.array([90, 1, 9, 100])
    ours, theirs = random_tables(rows, columns, 0), stats.random_table.rvs(rows, columns, size=20_000, random_state=0)
    assert (ours.sum(axis=2) == rows).all() and (ours.sum(axis=1) == columns).all()
    assert (abs(ours.mean(axis=0) - theirs.mean(axis=0)) < 4 * theirs.std(axis=0) / np.sqrt(len(ours))).all()
    np.testing.assert_allclose(ours.std(axis=0), theirs.std(axis=0), rtol=0.08, atol=0.04)


def test_direction_on_a_long_history_uses_the_limit_both_ways():
    random = np.random.default_rng(0)
    bodies = random.standard_t(5, (200, 20_100))
    assert nominal(np.mean([direction_dependence((each > 0) * 1, each, 0).p_value <= 0.05 for each in bodies]))
    planted = bodies[0, 1:] - 0.08 * bodies[0, :-1]
    assert direction_dependence((planted > 0) * 1, planted, 0).p_value < 1e-6


def scores(bars):
    rows = bar_rows(bars, RATIOS)
    return score_forecasts(take_snapshots(rows, RATIOS, "A"), describe_candles(rows, RATIOS))


def test_log_loss_finds_no_gain_in_noise():
    noise = pd.DataFrame([scores(candles(seed)) for seed in range(60)])
    assert (noise["p_value"] <= 0.05).mean() <= 0.05
    assert noise["frequencies"].mean() < noise[["matrix", "ewma"]].mean().min()


@pytest.mark.parametrize("seed", range(2))
def test_the_ewma_wins_on_size_and_the_matrix_on_direction(seed):
    size, direction = scores(candles(seed, 10_000, sizes_persist=True)), scores(candles(seed, 3000, reversal=0.75))
    assert max(size["p_value"], direction["p_value"]) < 0.01
    assert size["ewma"] < size["matrix"] < size["frequencies"]
    assert direction["matrix"] < direction["frequencies"] < direction["ewma"]


@pytest.mark.parametrize("features", ["ratios", "scaled"])
def test_points_and_snapshots_are_those_of_the_rolling_model(features):
    bars, settings = simulated(400), CandleSettings(features=features, window=100)
    rows = bar_rows(bars, settings)
    snapshots, points = take_snapshots(rows, settings, "A"), describe_candles(rows, settings).points
    labels = [nearest_centroids(points[:end], each)[-1] for end, each in zip(snapshots.ends, snapshots.centroids)]
    assert labels == label_bars(bars, 5, 100, features)["label"].iloc[snapshots.ends - 1].tolist()


def drift_after_a_window(bars):
    rows = bar_rows(bars, RATIOS)
    return measure_drift(take_snapshots(rows, RATIOS, "A"), describe_candles(rows, RATIOS).points).loc[250]


def test_drift_tells_a_lasting_matrix_from_noise_and_from_one_that_turns_over():
    assert abs(drift_after_a_window(candles(0, 5000))["matrix_correlation"]) < 0.15
    lasting, opposite = candles(0, 5000, reversal=0.8), candles(1, 5000, reversal=0.2)
    drift = drift_after_a_window(lasting)
    assert drift["matrix_correlation"] > 0.6 > 0.15 > abs(drift["correlation_if_shuffled"])
    lasting.loc[np.arange(5000) // 250 % 2 == 1] = opposite
    assert drift_after_a_window(lasting)["matrix_correlation"] < -0.2


def test_centroids_drift_beyond_chance_only_when_candles_change():
    steady = drift_after_a_window(candles(0, 5000))
    assert steady["relabelled"] == pytest.approx(steady["relabelled_if_shuffled"], abs=0.07)
    changing = drift_after_a_window(candles(0, 5000).pow(2 + 1.8 * np.sin(np.arange(5000) / 130), axis=0))
    assert changing["relabelled"] > changing["relabelled_if_shuffled"] + 0.1
