import json

import pandas as pd
import pytest

from kbars.cli.main import main
from kbars.data import load_prices


def fetch(capsys, *arguments):
    assert main(["fetch", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_summary_gives_rows_and_dates_and_a_second_run_asks_only_for_failures(yahoo, capsys):
    yahoo.add("AAPL"), yahoo.add("BRK-B", 10)
    summary = fetch(capsys, "AAPL", "BRK.B", "NOPE", "--start", "2024-06")
    expected = {"rows": 10, "first": "2024-06-03", "last": "2024-06-14", "source": "Yahoo"}
    assert summary["symbols"] == {"AAPL": expected, "BRK-B": expected}
    assert list(summary["failed"]) == ["NOPE"] and summary["verdicts"][0]["answer"] == "Partly"
    yahoo.requests.clear()
    summary = fetch(capsys, "AAPL", "BRK.B", "NOPE", "--end", "2024-05")
    assert summary["symbols"]["BRK-B"] == {"rows": 0, "first": None, "last": None, "source": "cache"}
    assert list(+yahoo.requests) == ["NOPE"]
    assert fetch(capsys, "AAPL", "--refresh")["symbols"]["AAPL"]["source"] == "Yahoo"


@pytest.mark.parametrize(
    "content",
    [
        b"NA\nTIC\nBRK.B\n",
        b"# mine\r\nna, tic  # two\r\n\r\nbrk.b",
        "NA\r\nTIC\r\nBRK-B\r\n".encode("utf-16"),
        b"\xef\xbb\xbfMy list\n\nName;Ticker\nNano Labs;NA\nAcuren;TIC\n;\nBerkshire;BRK.B\n",
    ],
)
def test_a_file_of_tickers(yahoo, capsys, tmp_path, content):
    for symbol in ("NA", "TIC", "BRK-B"):
        yahoo.add(symbol, 5)
    (tmp_path / "list.txt").write_bytes(content)
    assert list(fetch(capsys, tmp_path / "list.txt")["symbols"]) == ["NA", "TIC", "BRK-B"]


@pytest.mark.parametrize("header", [True, False])
def test_a_workbook_of_tickers(yahoo, capsys, tmp_path, header):
    yahoo.add("A", 5), yahoo.add("B", 5)
    pd.DataFrame({"Symbol": ["A", "B"]}).to_excel(tmp_path / "list.xlsx", index=False, header=header)
    assert list(fetch(capsys, tmp_path / "list.xlsx")["symbols"]) == ["A", "B"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["AAPL", "tickers.txt"], "There is no file tickers.txt."),
        (["names.csv"], "'Apple' is not a ticker"),
        (["AAPL", "--start", "soon"], "start must be a date"),
        (["AAPL", "--jobs", "0"], "jobs must be"),
        (["index:dax"], "index:sp500 or index:nifty50"),
    ],
)
def test_mistakes_are_refused_before_anything_is_sent(yahoo, capsys, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "names.csv").write_text("AAPL,Apple\n")
    assert main(["fetch", *arguments]) == 1
    assert message in capsys.readouterr().err and not yahoo.requests


def test_fundamentals_are_kept_too(yahoo, capsys):
    yahoo.add("X"), yahoo.add("^I")
    yahoo.infos["X"] = {"trailingPE": 20}
    summary = fetch(capsys, "X", "^I", "--fundamentals")
    assert [row["fundamentals"] for row in summary["symbols"].values()] == ["2024-06-15", None]
    assert main(["fetch", "X", "^I", "--fundamentals"]) == 0
    assert "Already cached: 2" in capsys.readouterr().out


def test_a_day_without_its_fundamentals_is_not_called_up_to_date(yahoo, capsys):
    def outcome():
        summary = fetch(capsys, "X", "--fundamentals")
        return summary["verdicts"][0]["answer"], summary["without_fundamentals"]

    yahoo.add("X")
    assert outcome() == ("Partly", ["X"])
    yahoo.infos["X"] = {"trailingPE": 20}
    assert outcome() == ("Yes", [])
    yahoo.now += pd.Timedelta(days=1)
    del yahoo.infos["X"]
    assert outcome() == ("Partly", ["X"])


def test_fetched_tickers_load_and_backtest_offline(yahoo, capsys):
    bars = yahoo.add("BRK-B", 200)
    bars.iloc[100:, [0, 1, 2, 3, 5]] /= 2  # a crash that looks like a split
    bars.iloc[-1, [0, 1, 2, 3, 5]] = float("nan")
    fetch(capsys, "BRK.B")
    yahoo.now, yahoo.every_request = yahoo.now + pd.Timedelta(days=9), ConnectionError("down")
    prices = load_prices(["BRK.B", "NOPE"])
    pd.testing.assert_series_equal(prices["BRK-B"]["close"], bars["close"].iloc[:-1], check_freq=False)
    assert any("as fetched on 2024-06-15" in note for note in prices.notes)
    assert any("dropped" in note and "2024-06-14" in note for note in prices.notes)
    assert main(["backtest", "BRK.B", "--window", "60", "--placebos", "0", "--json", "--no-report"]) == 0
    assert json.loads(capsys.readouterr().out)["buy_and_hold"]["max_drawdown"] != 0


@pytest.mark.parametrize("name", ["AAPL.cvs", "prices", "data/AAPL"])
def test_a_mistyped_file_is_not_sent_to_yahoo(yahoo, capsys, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert main(["backtest", name]) == 1
    assert "There is no file" in capsys.readouterr().err and not yahoo.requests
