"""Faults that users of other tools report, where the right result spans several folders."""

import json
import re

import numpy as np
from commands import run, save
from harness import simulated

from kbars.data import load_prices
from kbars.indicators import label_bars
from kbars.runs import backtest


def test_five_zero_opens_reach_no_centroid_and_no_fill():
    bars = simulated(edge=-0.3)
    bars.iloc[150:155, bars.columns.get_loc("open")] = 0.0
    result = backtest({"A": bars}, window=60, rule="long-short", threshold_bps=0, placebos=9)
    assert np.isfinite(label_bars(load_prices({"A": bars})["A"], window=60)["inertia"].iloc[60:]).all()
    assert len(result.fills) > 10 and result.fills["price"].min() >= bars["low"].min()
    assert np.isfinite(result.equity.to_numpy()).all()


def test_after_200_idle_days_console_json_and_tear_sheet_give_the_same_dates_and_totals(capsys, tmp_path):
    bars = simulated(360, edge=-0.3)
    bars.iloc[:260, :4] = 100.0
    file = save({"A": bars}, tmp_path / "prices.csv")
    code, console, _ = run(capsys, "backtest", file, "--rule", "long-short", "--out", tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    sheet = re.sub(r"<[^>]*>", " ", (tmp_path / "out/tearsheet.html").read_text(encoding="utf-8"))
    assert code == 0 and summary["start"] <= f"{bars.index[61]:%Y-%m-%d}"
    span = f"{summary['start']} to {summary['end']}"
    assert span in console and span in sheet
    earned = bars.loc[summary["start"] :].index[1:].strftime("%e %b, %Y")  # quantstats dates a return by its end
    assert f"{earned[0]} - {earned[-1]}" in sheet
    for name in ("strategy", "buy_and_hold"):
        total = summary[name]["total_return"]
        assert f"{total:.1%}" in console and f"{total:.2%}" in sheet


def test_appended_rows_change_no_earlier_label_forecast_or_order(tmp_path):
    bars, settings = simulated(400, edge=-0.3), {"window": 60, "rule": "long-short", "threshold_bps": 0, "placebos": 0}
    early, whole = (backtest(save({"A": bars.iloc[:n]}, tmp_path / f"{n}.csv"), **settings) for n in (300, 400))
    assert len(early.fills) > 5
    assert early.fills.equals(whole.fills.loc[: bars.index[299]])
    assert early.decisions.equals(whole.decisions.loc[: bars.index[299]])


def test_slow_swings_in_drift_earn_the_clusters_no_verdict():
    results = [backtest(simulated(1200, seed=seed, drift_swing=0.4), placebos=39) for seed in range(12)]
    assert [result.verdicts[1].answer for result in results].count("Yes") <= 2  # at 5%, more comes one time in 50
