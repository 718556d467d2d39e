import json

import pytest
from harness import simulated

from kbars.cli.main import main
from kbars.runs import backtest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulated(700).to_csv("SIM.csv")
    return tmp_path


def test_json_is_the_librarys_summary_and_nothing_else(capsys, folder):
    assert main(["backtest", "SIM.csv", "--json", "--no-report", "-k", "4", "--cost-bps", "5"]) == 0
    assert json.loads(capsys.readouterr().out) == backtest("SIM.csv", n_clusters=4, cost_bps=5).summary()
    assert not (folder / "results").exists()


def test_the_default_backtest_prints_a_table_and_a_verdict(capsys):
    assert main(["backtest", "--no-report", "--placebos", "20"]) == 0
    out = capsys.readouterr().out
    assert "NASDAQ" in out and "Buy and hold" in out and "beyond luck?" in out


def test_signal_writes_its_report_and_keeps_markup_as_text(capsys, folder):
    simulated(600).assign(symbol="[red]A\x1b[2J").to_csv("long.csv")
    assert main(["signal", "SIM.csv", "long.csv", "--out", "today"]) == 0
    out = capsys.readouterr().out
    assert "[red]A" in out and "\x1b" not in out
    assert {"date", "label", "expected_return", "target_weight"} <= set(
        json.loads((folder / "today/summary.json").read_text())["signals"]["SIM"]
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["SIM.csv", "--window", "800"], "too few bars"),
        (["sample:stocks"], "missing columns open, high, low"),
        (["--rule", "moon"], "long-flat"),
        (["-k", "0"], "n_clusters"),
        (["--cost-bps", "nan"], "cost_bps"),
        (["SIM.csv", "--decimal", "x"], "a point or a comma"),
        (["--window", "many"], "--window"),
        (["--features", "rsi"], "missing columns rsi"),
        (["prices.csv"], "no file"),
        (["SIM.csv", "--placebos", "0", "--out", "SIM.csv"], "Cannot write"),
    ],
)
def test_bad_input_gives_one_line_and_a_failing_exit(capsys, arguments, words):
    assert main(["backtest", *arguments]) != 0
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "compiling" not in line]
    assert line.startswith("Error: ") and words in line
