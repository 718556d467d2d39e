import json

import pandas as pd
import pytest
from harness import simulated

from kbars.cli.main import main
from kbars.reports import figures, write_report
from kbars.runs import backtest, pattern_study, scan

FIT = ["patterns", "fit", "SIM.csv", "-k", "4", "--length", "12", "--horizons", "2,6", "--no-report"]
HOSTILE = "<img src=x onerror=alert(1)></script>"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulated(700).to_csv("SIM.csv")
    return tmp_path


def summary(capsys, *arguments):
    assert main([*arguments, "--json", "--no-report"]) == 0
    return json.loads(capsys.readouterr().out)


def test_fit_then_scan(capsys, folder):
    study = pattern_study("SIM.csv", n_clusters=4, length=12, horizons=(2, 6))
    assert summary(capsys, *FIT) == study.summary()
    assert summary(capsys, "patterns", "scan", "SIM.csv") == scan("SIM.csv", study.model).summary()
    assert sorted(path.name for path in folder.iterdir()) == ["SIM.csv", "patterns.npz"]
    others = [f"--cluster={n}" for n in range(4) if n != scan("SIM.csv", study.model).matches["cluster"].iloc[0]]
    assert summary(capsys, "patterns", "scan", "SIM.csv", *others)["matches"] == {}
    assert len(summary(capsys, "patterns", "scan", "SIM.csv", "--like", "SIM:2002-03", "--top", "3")["matches"]) == 3


def test_scan_without_a_model_fits_one(capsys):
    found = summary(capsys, "patterns", "scan", "SIM.csv")
    assert "No model was given" in found["notes"][0] and {"cluster", "distance"} <= set(found["matches"]["SIM"])


def test_scan_passes_over_a_model_of_another_market_unless_it_is_named(capsys):
    summary(capsys, *FIT)
    simulated(700, seed=1).to_csv("OTHER.csv")
    fresh = summary(capsys, "patterns", "scan", "OTHER.csv")
    assert fresh["model"]["symbols"] == ["OTHER"] and "No model was given" in fresh["notes"][0]
    named = summary(capsys, "patterns", "scan", "OTHER.csv", "--model", "patterns.npz")
    assert named["model"]["symbols"] == ["SIM"] and "not tested on OTHER" in named["notes"][0]


def test_the_pattern_backtest(capsys):
    options = ["--strategy", "patterns", "--window", "200", "--length", "15", "--placebos", "20", "--jobs", "1"]
    expected = backtest("SIM.csv", strategy="patterns", window=200, length=15, placebos=20).summary()
    assert summary(capsys, "backtest", "SIM.csv", *options) == expected and expected["settings"]["n_clusters"] == 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*FIT, "--model", "SIM.csv"], "is not a pattern model"),
        ([*FIT, "--model", "SIM.csv/model.npz"], "Cannot write"),
        ([*FIT, "--channel-weights", "a"], "numbers with commas"),
        (["patterns", "scan", "SIM.csv", "--model", "none.npz"], "Cannot read"),
        (["backtest", "SIM.csv", "--length", "9"], "Add --strategy patterns"),
        (["backtest", "SIM.csv", "--strategy", "patterns", "--features", "ratios"], "no setting features"),
    ],
)
def test_clear_errors(capsys, arguments, message):
    assert main(arguments) == 1 and message in capsys.readouterr().err
    assert len(pd.read_csv("SIM.csv")) == 700


def test_the_pages_draw_and_keep_symbols_as_text(folder, open_page):
    frames = {HOSTILE: simulated(500)}
    study = pattern_study(frames, n_clusters=6, length=15)
    results = [
        study,
        scan(frames, study.model),
        scan(frames, like=HOSTILE, top=4),
        backtest(frames, strategy="patterns", window=200, placebos=20),
    ]
    for number, result in enumerate(results):
        page = open_page(write_report(result, folder / str(number)))
        assert page.locator("figure").count() == len(figures(result)) > 0 and not page.locator("img").count()
        if result is study:
            charts = page.locator("figure[aria-label=members]")
            before = charts.locator(".annotation").all_text_contents()
            charts.locator(".updatemenu-header").click()
            charts.locator(".updatemenu-dropdown-button").nth(int(study.clusters["test"].idxmin())).click()
            page.wait_for_function(
                "was => document.querySelector('[aria-label=members] .annotation').textContent != was", arg=before[0]
            )


@pytest.mark.parametrize("settings", [{}, {"n_clusters": 1, "horizons": (500,), "channel_weights": (1, 0, 0)}])
def test_figures_of_constant_prices(settings):
    flat = simulated(300) * 0 + 5
    study = pattern_study(flat, **{"n_clusters": 3, **settings})
    assert "gallery" in figures(study) and "shapes" in figures(scan(flat, study.model))
