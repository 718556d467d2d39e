"""Every command that reads prices, with settings under which 300 bars are enough and a run is quick."""

import json

import pandas as pd

from kbars.cli.main import main
from kbars.data import simulate_prices

_PATTERNS = "-k 3 --length 10 --jobs 1"
_WALK = "--train 80 --test 60 --placebos 9 --seeds 1 --jobs 1"
COMMANDS = {
    "backtest": "backtest -k 3 --window 60 --placebos 9 --jobs 1",
    "backtest-patterns": f"backtest --strategy patterns {_PATTERNS} --window 100 --placebos 9",
    "signal": "signal -k 3 --window 60",
    "candles": "candles -k 3 --max-clusters 3 --jobs 1",
    "walk-forward": f"walk-forward -k 2,3 --window 60 {_WALK}",
    "walk-portfolio": f"walk-forward --strategy portfolio -k 2,3 {_WALK}",
    "walk-patterns": f"walk-forward --strategy patterns -k 2,3 --window 100 --grid length=10 {_WALK}",
    "clusters": "clusters -k 2",
    "portfolio": "portfolio -k 2 --draws 10 --jobs 1",
    "fit": f"patterns fit {_PATTERNS} --restarts 1 --no-control",
    "scan": "patterns scan --length 10 --jobs 1",
    "check": "check",
}
OHLC = ["open", "high", "low", "close"]


def universe(symbols="ABCD", n_bars=300):
    return dict(zip(symbols, simulate_prices(n_bars, len(symbols), seed=3, edge=-0.3).values()))


def save(frames, path="prices.csv"):
    pd.concat(frames, names=["symbol"]).to_csv(path)
    return path


def run(capsys, command, *more):
    """The exit code, standard output, and the lines of standard error that are not notices."""
    code = main([*COMMANDS[command].split(), *map(str, more)])
    out, err = capsys.readouterr()
    notices = ("kbars is compiling", "Model: ", "Report: ")
    return code, out, [line for line in err.splitlines() if not line.startswith(notices)]


def summary(capsys, command, *more):
    code, out, errors = run(capsys, command, "--json", *more)
    assert (code, errors) == (0, [])
    return json.loads(out)


def refusal(capsys, command, *more):
    code, _, errors = run(capsys, command, *more)
    assert code == 1 and len(errors) == 1 and errors[0].startswith("Error: "), errors
    return errors[0]
