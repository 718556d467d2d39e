import json
import re

import pandas as pd
import pytest
from harness import simulated

from kbars.reports import figures, write_report
from kbars.runs import backtest, signal

QUICK = {"window": 100, "placebos": 30}
NASTY = '=1+1</script><img src=x onerror="alert(1)"><b>{{x}}'


def test_the_report_opens_cleanly_and_agrees_with_its_tear_sheet(tmp_path, open_page):
    idle = simulated(400, edge=-0.3)
    idle.iloc[:300, :4] = 100.0  # 200 idle days after warm-up, then trading
    result = backtest({NASTY: idle}, rule="long-short", **QUICK)
    page = open_page(write_report(result, tmp_path))
    assert page.locator("section").first.inner_text().startswith("Did the strategy beat buy-and-hold")
    assert page.locator("figure .plot-container").count() == len(figures(result)) == 7
    assert NASTY in page.locator("h1").inner_text() and page.locator("img, b").count() == 0

    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary == result.summary() and len(summary["data"]["sha256"]) == 64
    for name in ("decisions.csv", "fills.csv"):
        assert set(pd.read_csv(tmp_path / name)["symbol"]) == {f"'{NASTY}"}

    sheet = open_page(tmp_path / page.get_by_text("tear-sheet").get_attribute("href"))
    totals = re.search(r"Cumulative Return\s+(\S+)%\s+(\S+)%", sheet.inner_text("body")).groups()
    expected = [100 * summary[name]["total_return"] for name in ("buy_and_hold", "strategy")]
    assert list(map(float, totals)) == pytest.approx(expected, abs=0.006)
    assert result.title in sheet.locator("h1").inner_text() and sheet.locator("img").count() == 0


def test_many_symbols_own_features_and_no_trade(tmp_path, open_page):
    frames = {name: simulated(seed=seed).assign(**{"<b>x": 1.0}) for seed, name in enumerate("ABCD")}
    result = backtest(frames, features=["volume", "<b>x"], threshold_bps=5000, **QUICK)
    text = open_page(write_report(result, tmp_path)).inner_text("body")
    assert "never traded" in text and "never traded" in (tmp_path / "tearsheet.html").read_text()


def test_signal_page(tmp_path, open_page):
    page = open_page(write_report(signal({"B": simulated(), "A": simulated(seed=1)}, window=100), tmp_path))
    page.get_by_text("Symbol", exact=True).click()
    assert page.locator("td:first-child").all_inner_texts() == ["A", "B"]
    assert pd.read_csv(tmp_path / "odds.csv")["probability"].sum() == pytest.approx(2)


def test_a_failed_report_leaves_the_earlier_one_whole(tmp_path, monkeypatch):
    write_report(backtest(simulated(), threshold_bps=5000, **QUICK), tmp_path)
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    monkeypatch.setattr("kbars.reports.write.tearsheet_html", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write_report(backtest(simulated(seed=1), **QUICK), tmp_path)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before
