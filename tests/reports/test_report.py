import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from harness import simulated

from kbars.data import Prices
from kbars.reports import figures, write_report
from kbars.reports.write import _write_csv
from kbars.runs import backtest, signal

QUICK = {"window": 100, "placebos": 30}
NASTY = '=1+1</script><img src=x onerror="alert(1)"><b>{{x}}'


def test_the_report_opens_cleanly_and_agrees_with_its_tear_sheet(tmp_path, open_page):
    idle = simulated(400, edge=-0.3)
    idle.iloc[:300, :4] = 100.0  # 200 idle days after warm-up, then trading
    idle.index = idle.index[:350].append(idle.index[350:] + pd.Timedelta(weeks=99))  # and a hole
    result = backtest({NASTY: idle}, rule="long-short", **QUICK)
    page = open_page(write_report(result, tmp_path))
    assert page.locator("section").first.inner_text().startswith("Did the strategy beat buy-and-hold")
    assert page.locator("figure .plot-container").count() == len(figures(result)) == 7
    buttons = {button.get_attribute("data-title") for button in page.locator(".modebar-btn").all()}
    assert "Zoom" in buttons and not any("Share" in title for title in buttons)  # which uploads the figure
    assert NASTY in page.locator("h1").inner_text() and page.locator("img, b").count() == 0

    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary == result.summary() and len(summary["data"]["sha256"]) == 64
    for name in ("decisions.csv", "fills.csv"):
        assert set(pd.read_csv(tmp_path / name)["symbol"]) == {f"'{NASTY}"}

    sheet = open_page(tmp_path / page.get_by_text("tear-sheet").get_attribute("href"))
    for row, metric in ("Cumulative Return", "total_return"), ("CAGR﹪", "cagr"):
        shown = re.search(rf"{row}\s+(\S+)%\s+(\S+)%", sheet.inner_text("body")).groups()
        expected = [100 * summary[name][metric] for name in ("buy_and_hold", "strategy")]
        assert list(map(float, shown)) == pytest.approx(expected, abs=0.006)
    first, last = (date.strftime("%e %b, %Y").strip() for date in result.returns.index[[0, -1]])
    assert f"{first} - {last}" in sheet.locator("h1").inner_text()
    assert result.title in sheet.locator("h1").inner_text() and sheet.locator("img").count() == 0


def test_many_symbols_own_features_and_no_trade(tmp_path, open_page):
    frames = {name: simulated(seed=seed).assign(**{"<b>x": 1.0}) for seed, name in enumerate("ABCD")}
    result = backtest(frames, features=["volume", "<b>x"], threshold_bps=5000, **QUICK)
    text = open_page(write_report(result, tmp_path)).inner_text("body")
    assert "never traded" in text and "never traded" in (tmp_path / "tearsheet.html").read_text()


def test_signal_page(tmp_path, open_page):
    page = open_page(write_report(signal({"B": simulated(), "A": simulated(seed=1)}, window=100), tmp_path))
    assert page.locator("figure .plot-container").count() == 4
    page.get_by_text("Symbol", exact=True).click()
    assert page.locator("td:first-child").all_inner_texts() == ["A", "B"]
    assert pd.read_csv(tmp_path / "odds.csv")["probability"].sum() == pytest.approx(2)


def test_verdicts_come_first_then_notes_on_the_whole_run_then_doubts(tmp_path):
    result = backtest(simulated(), threshold_bps=5000, **QUICK)
    repairs, doubts = [f"SIM: repair {n}" for n in range(9)], [f"SIM: jump {n}" for n in range(20)]
    notes = ["SIM: filled at the close", "Survivors only: so it looks better.", *repairs, *doubts]
    result = replace(result, prices=Prices(result.prices, [*repairs, *doubts], doubts), notes=notes)
    assert result.first_notes == [notes[1], *doubts[:9], "And 21 more notes, in the summary."]
    page = write_report(result, tmp_path).read_text(encoding="utf-8")
    assert re.findall("<h2>(.*)</h2>", page)[1:3] == [result.verdicts[1].question, "Before you trust this (21 notes)"]
    assert re.findall("<li>(.*?)</li>", page.split("</section>")[0]) == [notes[1], *doubts]


def test_a_table_is_read_back_as_it_was_but_for_formulas(tmp_path):
    columns = {"=x": [1 / 3, np.nan], "n": [-1, 2], "flag": [True, False], "text": ['-a,"b"\n', None]}
    frame = pd.DataFrame(columns | {"mixed": [-1, "@b"]}, pd.DatetimeIndex(["2020-01-02", "2020-01-03"], name="date"))
    _write_csv(frame, tmp_path / "table.csv")
    expected = frame.assign(text=['\'-a,"b"\n', None], mixed=["-1", "'@b"]).rename(columns={"=x": "'=x"})
    expected = expected.reset_index().astype({"date": str})
    read = pd.read_csv(tmp_path / "table.csv")
    pd.testing.assert_frame_equal(read, expected, check_exact=True)


def test_a_failed_report_leaves_the_earlier_one_whole(tmp_path, monkeypatch):
    write_report(backtest(simulated(), threshold_bps=5000, **QUICK), tmp_path)
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    monkeypatch.setattr("kbars.reports.write.tearsheet_html", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write_report(backtest(simulated(seed=1), **QUICK), tmp_path)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before
