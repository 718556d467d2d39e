import numpy as np
import pandas as pd
from harness import simulated
from planted import LENGTH, planted

from kbars.indicators import PatternSettings
from kbars.runs import backtest, walk_forward
from kbars.runs.pattern_family import FAMILY
from kbars.strategies.patterns import pattern_forecasts

MODEL = {"length": LENGTH, "step": 2, "window": 600}


def test_the_control_forecasts_as_any_model_of_one_cluster():
    settings = FAMILY.control(MODEL), MODEL | {"n_clusters": 1}
    control, plain = (pattern_forecasts(simulated(900), "A", PatternSettings(**each)) for each in settings)
    np.testing.assert_array_equal(control.tables, plain.tables)


def test_the_search_finds_a_planted_pattern_and_trades_as_the_backtest_does():
    frames = planted()[0]
    grid, walk = {"n_clusters": [2, 20]}, {"train": 400, "test": 300, "placebos": 39, "seeds": 1}
    summary = walk_forward(frames, strategy="patterns", grid=grid, **MODEL, **walk).summary()
    assert summary["evidence"]["p_value"] <= 0.05 and summary["folds"][-1]["params"]["n_clusters"] == 20

    alone = walk_forward(frames, strategy="patterns", grid={"n_clusters": [20]}, cost_bps=0, **MODEL, **walk)
    expected = backtest(frames, strategy="patterns", n_clusters=20, cost_bps=0, placebos=0, **MODEL).returns["strategy"]
    returns = alone.returns["strategy"].iloc[100:]
    pd.testing.assert_series_equal(returns, expected.loc[returns.index], check_names=False, atol=1e-3)
