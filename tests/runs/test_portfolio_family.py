import json

import numpy as np
import pandas as pd
import pytest
from harness import run
from universes import industries, ragged, snapshots

from kbars.cli.main import main
from kbars.data import simulate_prices
from kbars.reports import figures
from kbars.runs import walk_forward
from kbars.runs.portfolio_family import FAMILY
from kbars.runs.search import Basket, Placebo
from kbars.strategies import Account, ClusterPortfolioStrategy, Market

PRICES = ragged(simulate_prices(560, 10))
QUICK = {"strategy": FAMILY, "train": 120, "test": 80, "placebos": 19, "seeds": 1}


def universe_of(**inputs):
    return Basket(PRICES, Market.from_prices(PRICES), Account(), FAMILY.load_inputs(inputs))


def test_a_setting_holds_what_the_strategy_does_whichever_setting_fitted_its_model():
    inputs = {"fundamentals": snapshots(PRICES, ["2000-11-01"])}
    universe, fitted = universe_of(**inputs), {"features": "pe,volatility", "n_clusters": 3, "seed": 4}
    given = {**fitted, "n_names": 4, "allocation": "equal", "weighting": "equal", "keep_holdings": False}
    setting = FAMILY.complete(given)
    targets = FAMILY.targets(universe, FAMILY.fit(universe, FAMILY.complete(fitted)), setting, None)
    holdings = run(PRICES, ClusterPortfolioStrategy, given | inputs)[0].holdings
    np.testing.assert_array_equal(targets.weights, holdings)
    assert universe.market.dates[FAMILY.first_step(universe, setting)] == holdings.index[0]
    assert FAMILY.first_step(universe, FAMILY.control(setting)) == targets.steps[0]


def test_placebos_are_distinct_and_the_same_in_any_order():
    universe, setting = universe_of(), FAMILY.complete({})

    def drawn(numbers, setting=setting):
        model = FAMILY.fit(universe, setting)
        return {n: FAMILY.targets(universe, model, setting, Placebo(n, 0, 0)).weights.tobytes() for n in numbers}

    first = drawn([0, 1, 60, 2])
    assert first == drawn([60, 2, 1, 0]) and len(set(first.values())) == 4
    assert drawn([0], FAMILY.complete({"n_clusters": 3}))[0] != first[0]


def test_the_default_grid_is_tuned_alike_on_any_number_of_workers():
    one, two = (walk_forward(PRICES, jobs=jobs, **QUICK) for jobs in (1, 2))
    assert one.summary() == two.summary() and len(one.grid.settings) == 12 and figures(one)
    assert one.grid.params(one.grid.untuned) == {
        "features": "return-volatility",
        "n_clusters": 5,
        "allocation": "proportional",
    }
    assert one.evidence.p_value == (1 + (one.evidence.placebo_sharpes >= one.evidence.sharpe).sum()) / 20
    assert one.evidence.sharpe == pytest.approx(one.run.metrics["sharpe"])


def test_a_planted_edge_is_found_and_noise_is_not():
    def search(frames):
        return walk_forward(frames, grid={"pick": ["-return", "return"]}, n_names=2, n_clusters=1, **QUICK)

    frames = dict(industries((24,), 560, 0.3))
    for symbol in list(frames)[:2]:
        frames[symbol] = frames[symbol].mul(1.005 ** np.arange(560), axis=0)
    planted = search(frames)
    assert planted.evidence.p_value == 0.05
    assert all(fold["params"] == {"pick": "return"} for fold in planted.summary()["folds"])
    noise = [search(industries((12,), 560, 0.3, seed)).evidence.p_value for seed in range(6)]
    assert sum(p <= 0.05 for p in noise) <= 1


def test_the_command_tunes_on_the_members_of_the_day(capsys, tmp_path):
    spells = pd.DataFrame({"symbol": ["AAPL", "KO", "PG", "XOM", "GONE"], "start": "2000-01-01"})
    spells.to_csv(tmp_path / "members.csv", index=False)
    arguments = ["--strategy=portfolio", "--start=2019", "-k2,3", "--placebos=19", "--seeds=1", "--json", "--no-report"]
    assert main(["walk-forward", *arguments, "--membership", str(tmp_path / "members.csv")]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert 0 < summary["evidence"]["p_value"] <= 1 and any("80% had prices" in note for note in summary["notes"])
