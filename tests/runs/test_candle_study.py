import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from harness import OHLC, make_bars, simulated
from sklearn.cluster import KMeans

from kbars.base.errors import KbarsError
from kbars.cli.main import main
from kbars.data import load_prices
from kbars.reports import figures, write_report
from kbars.runs import candle_study, candles, journal

ARTICLE = np.array(
    [[111, 33, 8, 41, 94], [36, 13, 5, 11, 25], [4, 7, 4, 5, 13], [27, 21, 8, 19, 32], [109, 15, 8, 32, 74]]
)


@pytest.fixture(scope="module")
def sp500():
    return load_prices("sample:sp500", "2013", "2015")


@pytest.fixture(scope="module")
def article(sp500):
    return candle_study(sp500)


def answers(study):
    return [verdict.answer for verdict in study.verdicts]


def test_defaults_give_the_articles_matrix(article):
    counts = article.counts.to_numpy()
    assert any((counts[np.ix_(order, order)] == ARTICLE).all() for order in permutations(range(5)))
    assert article.inertia == pytest.approx(0.0155415108, abs=1e-10)
    assert article.joint.to_numpy().max() == pytest.approx(14.70198675)
    assert article.probabilities.sum(axis=1).tolist() == pytest.approx([1] * 5)
    assert article.lift.to_numpy() == pytest.approx(article.probabilities.to_numpy() / (counts.sum(axis=0) / 755))
    assert article.tests["matrix"].statistic == pytest.approx(41.6, abs=0.05)
    assert article.mirrored_g > 0.8 * 41.6
    assert answers(article) == ["Yes", "No", "No"]
    assert article.title.startswith("In-sample")


def test_any_seed_finds_that_optimum_with_the_same_ids(sp500, article):
    for seed in [*range(1, 12), 2**32 - 1]:
        assert candle_study(sp500, seed=seed, max_clusters=2).counts.equals(article.counts)


def test_the_clustering_is_scikit_learns_best(article):
    points = article.candles[["high", "low", "close"]]
    assert article.inertia == pytest.approx(KMeans(5, n_init=60, tol=0, random_state=0).fit(points).inertia_)


def test_three_shapes_in_a_cycle_choose_k_of_three_and_hold_out_of_sample():
    random = np.random.default_rng(0)
    kinds = np.where(random.random(900) < 0.8, np.arange(900) % 3, random.integers(3, size=900))
    closes = np.array([98, 100, 102])[kinds] + random.normal(0, 0.05, 900)
    study = candle_study(make_bars([100] * 900, closes), n_clusters=3)
    assert study.best_k == {"elbow": 3, "silhouette": 3, "log_loss": 3}
    assert answers(study)[1:] == ["Yes", "Yes"]
    assert study.mirrored_g < 0.7 * study.tests["matrix"].statistic


def test_price_scale_does_not_matter(sp500, article):
    for scale in (1e-9, 1e12):
        study = candle_study(sp500["SP500"][OHLC] * scale, max_clusters=2)
        assert study.counts.equals(article.counts)
        assert answers(study) == answers(article)


def test_symbols_are_studied_apart_and_unusable_ones_are_named():
    edge, none = simulated(800, edge=-0.4), simulated(800, seed=1)
    study = candle_study(
        {"EDGE": edge, "NONE": none, "TINY": pd.concat([none[:9], none[8:9]]), "CLOSE": none[["close"]]}, max_clusters=3
    )
    assert study.studies["NONE"].counts.equals(candle_study(none, max_clusters=3).counts)
    assert study.verdicts[1].answer == "Partly"
    assert study.verdicts[1].reason.endswith(": EDGE.")
    assert list(study.summary()["symbols"]) == list(study.by_symbol.index) == ["EDGE", "NONE"]
    assert [(note.split(":")[0], "left out" in note) for note in study.notes[1:]] == [("TINY", True), ("CLOSE", True)]


def test_a_stopped_study_resumes_without_redoing_finished_symbols(tmp_path, monkeypatch):
    prices, measure, measured = {name: simulated(250, seed=ord(name)) for name in "ABC"}, candles.measure_symbol, []

    def stop_once_at_the_third(symbol, *rest):
        measured.append(symbol)
        if len(measured) == 3:
            raise KeyboardInterrupt
        return measure(symbol, *rest)

    monkeypatch.setattr(journal, "cache_folder", lambda: tmp_path)
    unbroken = candle_study(prices, max_clusters=3)
    monkeypatch.setattr(candles, "measure_symbol", stop_once_at_the_third)
    with pytest.raises(KeyboardInterrupt):
        candle_study(prices, max_clusters=3, jobs=1)
    candle_study(prices, max_clusters=3, seed=1, jobs=1)  # other settings must not take up that work
    resumed = candle_study(prices, max_clusters=3, jobs=1)
    assert "".join(measured) == "ABC" + "ABC" + "C" and not list(tmp_path.glob("journals/*"))
    assert resumed.summary() == unbroken.summary() and resumed.candles.equals(unbroken.candles)
    np.testing.assert_array_equal(resumed.snapshots.matrices, unbroken.snapshots.matrices)


def test_a_bad_value_in_one_symbol_does_not_stop_the_rest():
    good = simulated(100).assign(x=lambda bars: bars["close"].diff())
    prices = {"HOLE": good.assign(x=good["x"].mask(good.index == good.index[50])), "EMPTY": good.assign(x=np.nan)}
    study = candle_study(prices | {"GOOD": good}, features=["x"], max_clusters=2)
    assert list(study.studies) == ["GOOD"] and sum("left out" in note for note in study.notes) == 2


@pytest.mark.parametrize(
    ("bars", "settings", "message"),
    [
        (simulated(59), {}, "too few bars. There are 59"),
        (simulated(200), {"window": 500}, "smaller window"),
        (simulated(200)[["close"]], {}, "missing columns open, high, low"),
        (simulated(200), {"n_clusters": 1}, "n_clusters must be"),
        (simulated(200), {"clusters": 4}, "Did you mean"),
        (simulated(200).assign(x=[1.0, np.nan] * 100), {"features": ["x"]}, "2000-01-04"),
    ],
)
def test_bad_input_is_refused(bars, settings, message):
    with pytest.raises(KbarsError, match=message):
        candle_study(bars, **settings)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("bars", "settings", "n_clusters"),
    [
        (make_bars([5] * 300, [5] * 300), {}, 1),
        (make_bars([5] * 300, [5, 5.1] * 150), {}, 2),
        (pd.concat([make_bars([100] * 333, [100] * 333, "1998"), simulated(100)[OHLC]]), {"features": "scaled"}, 5),
        (simulated(60), {"n_clusters": 30}, 30),
        (simulated(300).assign(x=lambda bars: bars["close"].diff(20)), {"features": ["x"]}, 5),
    ],
)
def test_odd_bars_give_a_summary_and_figures(bars, settings, n_clusters):
    study = candle_study(bars, max_clusters=3, **settings)
    assert len(json.loads(json.dumps(study.summary(), allow_nan=False))["counts"]) == n_clusters
    assert {"candles", "scatter", "ordered", "lift", "drift of matrix"} <= set(figures(study))
    assert n_clusters > 1 or "Yes" not in answers(study)


def test_the_command_prints_the_summary(capsys, article):
    assert main(["candles", "--start", "2013-01-01", "--end", "2015-12-31", "--json", "--no-report"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["counts"], summary["in_sample"]) == (article.counts.to_numpy().tolist(), True)
    assert summary["inertia"] == article.inertia


def test_the_page_opens_and_keeps_names_as_text(tmp_path, open_page):
    name = "<b>=x</b>"
    bars = simulated(300).assign(**{name: lambda bars: bars["close"].diff()})
    study = candle_study({name: bars, "B": bars}, features=[name, "volume"], max_clusters=3)
    page = open_page(write_report(study, tmp_path))
    assert page.locator("figure").count() == len(figures(study))
    assert "In-sample" in page.title()
    assert not page.locator("main b").count()
    assert pd.read_csv(tmp_path / "counts.csv").groupby("symbol")["count"].sum().tolist() == [298, 298]
