import json

import pandas as pd
import pytest
from harness import simulated

from kbars.cli.main import main
from kbars.data import simulate_prices
from kbars.reports import figures, write_report
from kbars.runs import walk_forward

QUICK = ["--train", "5m", "--test", "50", "--placebos", "19", "--seeds", "2"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulated(400).to_csv("SIM.csv")
    return tmp_path


def summary_of(capsys, *arguments):
    assert main(["walk-forward", *arguments, "--json", "--no-report"]) == 0
    return json.loads(capsys.readouterr().out)


def test_json_is_the_librarys_summary(capsys):
    found = summary_of(capsys, "SIM.csv", *QUICK, "-k", "2,4", "--window", "100", "--grid", "threshold-bps=none,1.5")
    grid = {"n_clusters": [2, 4], "threshold_bps": [None, 1.5]}
    assert found == walk_forward("SIM.csv", grid=grid, window=100, train="5m", test=50, placebos=19, seeds=2).summary()
    assert {"train_end", "test_start", "test_end", "params"} <= set(found["folds"][0])
    assert all(0 <= found["evidence"][name] <= 1 for name in ("p_value", "deflated_sharpe", "pbo", "spa_p_value"))
    assert set(found["strategy"]) == set(found["untuned"]) == set(found["buy_and_hold"])


def test_one_value_fixes_a_setting_and_leaves_the_rest_of_the_default_grid(capsys):
    assert list(summary_of(capsys, "SIM.csv", *QUICK, "--window", "100")["grid"]) == ["n_clusters", "features", "rule"]


def test_a_portfolio_is_tuned_against_random_draws(capsys):
    grid = ["-k", "2,4", "--grid", "weighting=equal,inverse-volatility"]
    found = summary_of(capsys, "--strategy", "portfolio", "--start", "2020-01-01", *grid, *QUICK)
    assert found["orders"]["filled"] > 20 and "with random draws" in found["verdicts"][0]["reason"]
    assert set(found["folds"][0]["params"]) == {"n_clusters", "weighting"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Too few bars"),
        (["--grid", "window"], "needs a setting and its values"),
        (["--grid", "window=50,60", "--window", "70"], "given twice"),
        (["--grid", "cost_bps=1,2"], "--cost-bps"),
        (["--grid", "start=1,2"], "cannot be in the grid"),
        (["--grid", "source=1"], "no setting source"),
        (["-k", "3,many"], "n_clusters must be"),
        (["--train", "1.5y"], "such as 90d"),
        (["--membership", "members.csv"], "--strategy portfolio"),
        (["--strategy", "moon"], "follow-on"),
        (["--jobs", "0"], "jobs must be"),
    ],
)
def test_bad_input_gives_one_line(capsys, arguments, words):
    assert main(["walk-forward", "SIM.csv", *arguments]) == 1
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "compiling" not in line]
    assert line.startswith("Error: ") and words in line


def test_the_page_draws_every_figure_and_keeps_symbols_as_text(open_page, folder):
    prices = dict(zip(["<b>A</b>", "=B"], simulate_prices(330, 2).values()))
    result = walk_forward(prices, window=100, train=100, test=40, placebos=19, seeds=2)
    page = open_page(write_report(result, folder / "out"))
    assert {"folds", "choices", "grid", "decay", "placebos", "seeds", "symbols"} <= set(figures(result))
    assert page.locator("figure").count() == len(figures(result))
    assert "<b>A</b>" in page.inner_text("main") and not page.locator("main b").count()
    assert "Cumulative Return" in (folder / "out/tearsheet.html").read_text(encoding="utf-8")
    assert pd.read_csv(folder / "out/symbols.csv")["symbol"].tolist() == ["<b>A</b>", "'=B"]


def test_one_setting_and_one_short_fold_still_make_a_page():
    result = walk_forward(simulated(207), grid={}, window=100, train=100)
    assert [verdict.answer for verdict in result.verdicts] == ["Unknown", "Unknown"] and "folds" in figures(result)
