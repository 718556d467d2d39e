import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import make_bars, simulated
from planted import LENGTH, RISE, planted

from kbars.base import KbarsError
from kbars.base.files import load_arrays, save_arrays
from kbars.clustering import dtw_distances
from kbars.data import simulate_prices
from kbars.indicators import PatternModel, pattern_windows
from kbars.indicators.windows import separate_occurrences
from kbars.runs import pattern_study, scan
from kbars.runs.outcomes import Outcomes, judge_outcomes

SMALL = {"n_clusters": 6, "length": 12, "horizons": (3, 8), "control": False}


@pytest.fixture(scope="module")
def world():
    frames, ends = planted(2000, 4)
    return frames, ends, pattern_study(frames, n_clusters=20, length=LENGTH, step=2, horizons=(5, 10), test_share=0.5)


def test_a_planted_pattern_is_found(world):
    frames, ends, study = world
    windows = pattern_windows(frames["SIM1"], length=LENGTH, step=1)[ends["SIM1"] - LENGTH + 1]
    cluster = np.bincount(dtw_distances(windows, study.model.centroids).argmin(axis=1)).argmax()
    found = study.outcomes.loc[10, cluster]
    assert study.verdicts[0].answer == "Yes" and found["p_value"] < 0.05 and found["joint_low"] > 0
    assert found["mean_return"] == pytest.approx(RISE, rel=0.4) and not study.clusters["like_noise"][cluster]


@pytest.mark.parametrize(("symbols", "correlation"), [(1, 0), (6, 0.8)])
def test_random_walks_show_no_edge(symbols, correlation, monkeypatch):
    monkeypatch.setattr("kbars.runs.pattern_fits.ELBOW_KS", (1,))
    sets = (simulate_prices(1500, symbols, seed=seed, correlation=correlation) for seed in range(30))
    tables = [pattern_study(prices, **SMALL, step=15, test_share=0.7, jobs=1).outcomes for prices in sets]
    every = pd.concat(tables).dropna()
    assert sum(table["p_value"].min() <= 0.05 for table in tables) <= 4
    assert len(every) > 250 and 0.015 < ((every["low"] > 0) | (every["high"] < 0)).mean() < 0.09


def test_copies_of_one_stock_are_no_more_evidence_than_one():
    random, days = np.random.default_rng(0), np.arange(900)
    labels, returns = random.integers(4, size=900), random.normal(0, 0.01, 900)
    columns = days, labels, returns + 0.002 * (labels == 1), separate_occurrences(days, labels, 2)
    one, many = (judge_outcomes(Outcomes(*(np.tile(each, copies) for each in columns), 2), 4) for copies in (1, 50))
    pd.testing.assert_frame_equal(one.drop(columns="occurrences"), many.drop(columns="occurrences"))
    assert ((one["p_value"] <= 0.05) == ((one["joint_low"] > 0) | (one["joint_high"] < 0))).all()


def test_noise_has_no_shapes_of_its_own():
    study = pattern_study(simulate_prices(1500, 3), n_clusters=20, length=20)
    assert study.verdicts[1].answer == "No" and study.clusters["like_noise"].mean() > 0.8


def test_nothing_crosses_the_split():
    bars, other = simulated(900), simulated(900, seed=5)
    split = bars.index[499]
    study = pattern_study(bars, split=split, **SMALL)
    changed = pattern_study(pd.concat([bars[:500], other[500:] / other["close"].iloc[499] * 100]), split=split, **SMALL)
    np.testing.assert_array_equal(study.model.centroids, changed.model.centroids)
    assert study.summary()["windows"] == {"train": len(range(11, 500, 5)), "test": 400 - 11}

    later = bars.iloc[500:]
    labels = dtw_distances(pattern_windows(later, length=12, step=1), study.model.centroids).argmin(axis=1)
    returns = (later["open"].shift(-4) / later["open"].shift(-1) - 1).iloc[11:].dropna().to_numpy()
    counted, free = [], 0
    for row in np.flatnonzero(labels[: len(returns)] == 2):
        if row >= free:
            counted, free = [*counted, returns[row]], row + 3
    row = study.outcomes.loc[3, 2]
    assert row[["occurrences", "mean_return", "unconditional"]].tolist() == pytest.approx(
        [len(counted), np.mean(counted), returns.mean()]
    )


def test_k_by_elbow_and_any_number_of_cores():
    first, second = (pattern_study(simulated(900), **SMALL | {"n_clusters": "elbow"}, jobs=jobs) for jobs in (1, 2))
    assert first.summary() == second.summary() and 1 < first.elbow == len(first.clusters) < 30


def test_constant_prices_and_a_gap_of_years():
    flat = pattern_study(make_bars([5] * 300, [5] * 300), **SMALL | {"control": True})
    assert flat.verdicts[0].answer == "Unknown" and "only 1 distinct" in flat.notes[0]
    json.dumps(flat.summary(), allow_nan=False)
    bars = simulated(2000)
    study = pattern_study(pd.concat([bars[:600], bars[1800:]]), split=bars.index[399], **SMALL)
    assert study.clusters["test"].sum() == 2 * (200 - 11) and "pause" in study.notes[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 60}, "training windows"),
        ({"split": "2030", "n_clusters": 3}, "earlier split"),
        ({"split": "soon"}, "split must be a date"),
        ({"length": 400}, "Too few bars"),
        ({"horizons": []}, "horizons must list"),
        ({"n_clusters": "many"}, "elbow"),
    ],
)
def test_clear_errors(settings, message):
    with pytest.raises(KbarsError, match=message):
        pattern_study(simulated(300), **settings)


def test_the_model_file(world, tmp_path):
    frames, _, study = world
    study.model.save(path := tmp_path / "model.npz")
    assert scan(frames, path).summary() == scan(frames, study.model).summary()
    header, arrays = load_arrays(path, "pattern model", 1)
    for version, settings, stored, message in [
        (2, header, arrays, "Upgrade"),
        (1, {}, arrays, "damaged"),
        (1, header, arrays | {"centroids": arrays["centroids"][:, :3]}, "damaged"),
    ]:
        save_arrays(path, "pattern model", version, settings, stored)
        with pytest.raises(KbarsError, match=message):
            PatternModel.load(path)


def test_a_stored_model_still_opens():
    model = PatternModel.load(Path(__file__).parents[1] / "stored" / "pattern-model-1.npz")
    assert model.centroids.shape == (4, 12, 3) and len(scan(simulated(), model).matches) == 1


def test_scan_ranks_filters_and_notes(world):
    frames, ends, study = world
    watchlist = frames | {"SIM1": frames["SIM1"].iloc[: ends["SIM1"][-3] + 1], "NEW": frames["SIM2"].iloc[-5:]}
    result = scan(watchlist, study.model, horizon=10)
    assert result.matches["distance"][:-1].is_monotonic_increasing and "NEW" not in result.summary()["matches"]
    assert [note.split(":")[0] for note in result.notes[:2]] == ["NEW", "SIM1"] and "not current" in result.notes[1]
    match = result.matches.loc["SIM1"]
    distances = dtw_distances(pattern_windows(watchlist["SIM1"][-LENGTH:], length=LENGTH), study.model.centroids)
    assert (match["cluster"], match["distance"]) == (distances.argmin(), distances.min())
    tested = [
        pattern_windows(bars[bars.index > study.model.train_end], length=LENGTH, step=1) for bars in frames.values()
    ]
    farther = dtw_distances(np.concatenate(tested), study.model.centroids).min(axis=1) > match["distance"]
    assert match["closeness"] == pytest.approx(farther.mean(), abs=0.01)
    assert match["excess"] == study.outcomes.loc[(10, match["cluster"]), "excess"]
    assert scan(frames, study.model, horizon=10, rank="excess").matches["excess"].is_monotonic_decreasing
    assert set(scan(watchlist, study.model, clusters=[match["cluster"]]).matches["cluster"]) == {match["cluster"]}


def test_a_symbol_that_stopped_trading_comes_last_and_decides_no_verdict(world):
    frames, ends, study = world
    stopped = {"SIM1": frames["SIM1"].iloc[: ends["SIM1"][-3] + 1]}
    (then,) = scan(stopped, study.model).verdicts
    assert then.answer == "Yes" and then.reason.startswith("SIM1 (+") and "bars)" in then.reason
    now = scan(frames | stopped, study.model, rank="excess")
    assert now.matches["excess"].idxmax() == now.matches.index[-1] == "SIM1"
    assert list(now.matches["current"]) == [True, True, True, False] and "SIM1 (" not in now.verdicts[0].reason
    assert "date" in now.tables[0].frame and "date" not in scan(frames, study.model).tables[0].frame
    assert scan(frames | stopped, study.model, clusters=[now.matches["cluster"].iloc[-1]]).verdicts == []


def test_scan_says_when_the_model_is_of_other_dates_or_symbols(world):
    frames, _, study = world
    result = scan(frames, study.model)
    assert not result.notes and result.summary()["model"]["symbols"] == list(frames)
    assert "could not have been known" in scan(frames, study.model, end="2005").notes[0]
    old, other = scan({"SIM1": simulated(2300), "NEW": simulated()}, study.model).notes[:2]
    assert "300 bars have come since" in old and other.endswith("not tested on NEW.")


def test_like_finds_the_planted_shape_in_the_past_alone(world):
    frames, ends, _ = world
    dates, row = frames["SIM2"].index, ends["SIM2"][15]
    ask = {"like": f"sim2:{dates[row].date()}", "length": LENGTH, "horizons": (7, 30)}
    result = scan(frames, **ask)
    assert result.matches.equals(scan(frames, end=dates[row], **ask).matches) and len(result.matches) == 20
    for symbol, match in result.matches.iterrows():
        end, opens = dates.get_loc(match["date"]), frames[symbol]["open"]
        assert end + 31 <= row and np.abs(ends[symbol] - end).min() <= 2
        assert match["return_7"] == pytest.approx(opens.iloc[end + 8] / opens.iloc[end + 1] - 1)
    assert result.like.after.loc[7, "mean_return"] > 0.7 * RISE and result.matches["distance"].is_monotonic_increasing
    assert "test nothing" in repr(result) and "test nothing" in result._repr_html_()
    wide = scan(frames, **ask | {"horizons": (1,)}, top=1000).matches
    assert (
        wide["date"].max() <= dates[row - LENGTH]
        and np.diff(np.sort(dates.get_indexer(wide.loc["SIM1", "date"]))).min() >= LENGTH
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"like": "SIM9:2003-01-01"}, "Did you mean"),
        ({"like": "SIM1:1990"}, "needs a date from"),
        ({"like": "SIM1:2000-02-01"}, "no earlier window"),
        ({"horizon": 7}, "one of 5, 10"),
        ({"clusters": [20]}, "from 0 to 19"),
        ({"model": None, "clusters": [50], "source": "missing.csv"}, "from 0 to 49"),  # before any work
        ({"like": "SIM1", "rank": "excess"}, "neither clusters nor another rank"),
        ({"length": 30}, "fitted with length=20"),
        ({"source": simulated(frequency="h")}, "one bar length"),
    ],
)
def test_clear_errors_of_a_scan(world, arguments, message):
    with pytest.raises(KbarsError, match=message):
        scan(**{"source": world[0], "model": world[2].model, **arguments})
