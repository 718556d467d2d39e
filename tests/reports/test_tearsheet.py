import re

import matplotlib
import numpy as np
import pandas as pd
import pytest

from kbars.reports.page import Tearsheet
from kbars.reports.tearsheet import _quantstats, tearsheet_html


def sheet(dates, periods_per_year=252):
    ours, theirs = np.random.default_rng(0).normal(0, 0.01, (2, len(dates)))
    return Tearsheet(pd.Series(ours, dates), pd.Series(theirs, dates), "Buy and hold", periods_per_year, 0.02)


def without_stamps(page):
    """matplotlib gives each chart the time, and random ids."""
    return re.sub(r"<dc:date>.*?</dc:date>|\b[mp][0-9a-f]{10}\b", "", page)


def test_the_shortcuts_change_nothing_in_quantstats_page(monkeypatch):
    hours = pd.date_range("2019-11-01", "2021-02-01", freq="12h").delete(slice(200, 300))  # with empty weeks
    intraday, settings = sheet(hours, 730), matplotlib.rcParams["axes.grid"]
    page = tearsheet_html(intraday, "Title")
    assert matplotlib.rcParams["axes.grid"] == settings
    total = float(re.search(r"Cumulative Return</td><td>.*?</td><td>(.*?)%", page)[1])
    assert "compounded to days" in page and total == round(100 * (np.prod(1 + intraday.returns) - 1), 2)
    monkeypatch.setattr("kbars.reports.patches._SHORTCUTS", [])
    assert without_stamps(page).splitlines() == without_stamps(tearsheet_html(intraday, "Title")).splitlines()


def test_each_years_bars_stand_over_its_label():
    years = sheet(pd.date_range("2000", periods=12, freq="YE"))
    with _quantstats() as quantstats:
        (axes,) = quantstats.plots.yearly_returns(
            years.returns.rename("A"), years.benchmark.rename("B"), subtitle=False, show=False
        ).axes
    places = [round(bar.get_center()[0]) for bar in axes.containers[0]]
    labels = {label.get_position()[0]: label.get_text() for label in axes.get_xticklabels()}
    assert [labels.get(place) for place in places] == [str(year) for year in range(2000, 2012)]


@pytest.mark.parametrize(
    ("dates", "reason"),
    [
        (pd.date_range("2020-01-06", periods=900, freq="min"), "at least 5 days"),
        (pd.date_range("1700", periods=301, freq="YE"), "room for 300 years"),
    ],
)
def test_what_quantstats_cannot_show_is_said(dates, reason):
    assert reason in tearsheet_html(sheet(dates), "Title")
