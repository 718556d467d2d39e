"""Odd prices, odd symbols and settings past a limit, through every command."""

import csv
import json

import pandas as pd
import pytest
from commands import COMMANDS, OHLC, refusal, run, save, summary, universe

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_command = pytest.mark.parametrize("command", COMMANDS)

NASTY = [
    '=1+1</script><img src=x onerror="alert(1)">',
    "@[red]<b>{{7*7}}$\\x$\x1b[2J",
    "../../up",
    '+<a href="x">%{y}</a>',
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


def scaled(factor):
    return {symbol: bars.assign(**(bars[OHLC] * factor)) for symbol, bars in universe().items()}


def leaves(tree, path=""):
    """A summary's numbers by path, but for those that have the unit of a price."""
    if isinstance(tree, dict | list):
        items = tree.items() if isinstance(tree, dict) else enumerate(tree)
        kept = [(key, item) for key, item in items if key not in ("close", "last_close", "price", "shares")]
        return {name: leaf for key, item in kept for name, leaf in leaves(item, f"{path}/{key}").items()}
    return {path: tree} if isinstance(tree, int | float) else {}


@every_command
def test_huge_and_tiny_prices_give_the_result_of_usual_ones(capsys, command):
    usual, huge, tiny = (
        leaves(summary(capsys, command, save(scaled(factor)), "--no-report")) for factor in (1, 2.0**50, 2.0**-50)
    )
    assert huge == pytest.approx(usual, rel=1e-4, abs=1e-7)
    assert tiny == pytest.approx(usual, rel=1e-4, abs=1e-7)


@every_command
def test_constant_prices_earn_nothing_or_are_refused(capsys, command):
    file = save({symbol: bars.assign(**dict.fromkeys(OHLC, 50.0)) for symbol, bars in universe().items()})
    if command in ("clusters", "portfolio", "walk-portfolio"):
        assert "never moved" in refusal(capsys, command, file)
        return
    result = summary(capsys, command, file, "--out", "out")
    assert command == "check" or "Yes" not in [verdict["answer"] for verdict in result["verdicts"]]
    if command.startswith(("backtest", "walk")):
        assert result["strategy"]["total_return"] == 0


@every_command
def test_one_bar(capsys, command):
    file = save({symbol: bars.iloc[:1] for symbol, bars in universe().items()})
    if command == "check":
        assert run(capsys, command, file, "--out", "out")[0] == 0
    else:
        assert " bars" in refusal(capsys, command, file)


def with_a_gap_of_five_years():
    frames = universe()
    for bars in frames.values():
        bars.index = bars.index[:250].append(bars.index[250:].shift(1300))
    return save(frames)


@every_command
def test_across_a_gap_of_years_volatility_stays_sane_and_growth_goes_by_elapsed_time(capsys, command):
    result = summary(capsys, command, with_a_gap_of_five_years(), "--no-report")
    assert all(value < 0.4 for path, value in leaves(result).items() if path.endswith("/volatility"))
    if scores := result.get("strategy") or result.get("portfolio"):
        years = (pd.Timestamp(result["end"]) - pd.Timestamp(result["start"])).days / 365.25
        assert scores["cagr"] == pytest.approx((1 + scores["total_return"]) ** (1 / years) - 1, rel=0.05)


@every_command
def test_a_symbol_stays_text_and_steers_no_path(capsys, monkeypatch, tmp_path, folder, open_page, command):
    if command not in ("backtest", "walk-forward", "portfolio"):  # each tear-sheet takes seconds
        monkeypatch.setattr("kbars.reports.write.tearsheet_html", lambda *_: "")
    code, out, errors = run(capsys, command, save(universe(NASTY)), "--out", "out")
    assert (code, errors) == (0, []) and "\x1b" not in out
    assert {path.parent for path in tmp_path.rglob("*") if path.is_file()} == {folder, folder / "out"}

    for table in folder.glob("out/*.csv"):
        with table.open(newline="", encoding="utf-8") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "@", "+"))]
    for path in folder.glob("out/*.html"):
        page = open_page(path)
        assert page.locator("img, b, svg a").count() == 0 and "<script" not in page.title()
    assert NASTY[0] in json.dumps(json.loads((folder / "out/summary.json").read_text())).replace('\\"', '"')


@pytest.mark.parametrize(
    ("command", "setting", "limit"),
    [
        *[(name, "-k 1000000", "n_clusters") for name in COMMANDS if name not in ("scan", "check")],
        *[(name, "--window 1000000000", "100,000") for name in COMMANDS if "--window" in COMMANDS[name]],
        *[(name, "--seed 99999999999", "seed") for name in COMMANDS if name != "check"],
        *[(name, "--jobs 1000000", "1,024") for name in COMMANDS if "--jobs" in COMMANDS[name]],
        *[(name, "--placebos 1000000000", "100,000") for name in COMMANDS if "--placebos" in COMMANDS[name]],
        *[(name, "--length 1000000", "500") for name in COMMANDS if "--length" in COMMANDS[name]],
        ("candles", "--max-clusters 1000000", "max_clusters"),
        ("clusters", "--max-clusters 1000000", "max_clusters"),
        ("portfolio", "--draws 1000000000", "100,000"),
        ("portfolio", "--names 1000000000", "10,000"),
        ("fit", "--restarts 1000000000", "restarts"),
        ("walk-forward", "--seeds 1000000", "seeds"),
        pytest.param("walk-forward", f"--grid threshold_bps={','.join(map(str, range(600)))}", "1,000", id="grid"),
    ],
)
def test_a_setting_past_its_limit_is_refused_and_nothing_is_written(capsys, folder, command, setting, limit):
    assert limit in refusal(capsys, command, save(universe()), *setting.split())
    assert [path.name for path in folder.iterdir()] == ["prices.csv"]
