import json

import numpy as np
import pandas as pd
import pytest
from harness import OHLC

from kbars.cli.main import main
from kbars.data import simulate_prices


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Twelve symbols with a blank row each, the last of them with a three-for-two split too."""
    monkeypatch.chdir(tmp_path)
    frames = dict(simulate_prices(60, 12))
    for bars in frames.values():
        bars.iloc[5] = np.nan
    frames["SIM12"].loc[:"2000-02-15", OHLC] *= 1.5
    pd.concat(frames, names=["symbol"]).to_csv("long.csv")
    return tmp_path


def test_every_note_is_printed_by_symbol(capsys, folder):
    assert main(["check", "long.csv"]) == 0
    out = capsys.readouterr().out
    subjects = [line.split()[1] for line in out.splitlines() if line.startswith("Note:")]
    assert len(subjects) == 13 and subjects == sorted(subjects, key=lambda subject: (subject == "SIM12:", subject[:-1]))
    assert "Partly" in out and "3:2" in out and not (folder / "results").exists()


def test_json_has_rows_dates_and_notes_for_each_symbol(capsys):
    assert main(["check", "long.csv", "--json", "--end", "2000-02"]) == 0
    symbols = json.loads(capsys.readouterr().out)["symbols"]
    assert next(iter(symbols)) == "SIM12" and len(symbols["SIM12"]["doubts"]) == 1
    assert [symbols["SIM1"][name] for name in ("rows", "first", "last")] == [41, "2000-01-03", "2000-02-29"]


def test_adjusted_silences_the_doubt(capsys):
    assert main(["check", "long.csv", "--json", "--adjusted"]) == 0
    assert json.loads(capsys.readouterr().out)["doubts"] == []


def test_the_report_puts_doubts_first(open_page, folder):
    assert main(["check", "long.csv", "--out", "checked"]) == 0
    assert "3:2" in open_page(folder / "checked/report.html").inner_text("main section >> nth=0")
