import json

import pandas as pd
import pytest
from universes import industries, snapshots

from kbars.cli.main import main
from kbars.reports import figures, write_report
from kbars.reports.asset_clusters import build_page
from kbars.runs import cluster_study, portfolio_study

ODD = "=<b>X&Y</b>"
PRICES = {ODD if symbol == "A00" else symbol: bars for symbol, bars in industries((5, 4, 4), 420).items()}


def command(capsys, *arguments):
    assert main([*map(str, arguments), "--json", "--no-report"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_clusters_page(tmp_path, open_page):
    result = cluster_study(PRICES, exclude=["B01"])
    assert list(figures(result)) == ["clusters", "elbow", "centroids", "clusters 3-D", "return outliers"]
    page = open_page(write_report(result, tmp_path))
    assert ODD in page.locator("figure[aria-label=clusters]").text_content()
    assert "excluded by name" in page.locator("table[aria-label=Outliers]").text_content()
    members = page.locator("table[aria-label=Members]")
    members.get_by_text("Volatility", exact=True).click()
    assert members.locator("td").first.text_content() == result.clusters.assets["volatility"].idxmin()


def test_the_portfolio_page(tmp_path, open_page):
    result = portfolio_study(PRICES, draws=20, n_names=13, sectors={symbol: symbol[0] for symbol in PRICES})
    page = open_page(write_report(result, tmp_path))
    assert page.locator("h2").first.text_content() == "Did clustering diversify better than chance?"
    assert ODD in page.locator("figure[aria-label=holdings]").text_content()
    assert "survivors only" in page.locator("header").text_content()
    holdings = pd.read_csv(tmp_path / "holdings.csv")
    assert f"'{ODD}" in holdings["symbol"].tolist() and holdings["target_weight"].sum() == pytest.approx(1)
    assert len(pd.read_csv(tmp_path / "draws.csv")) == 80
    assert "EQUAL-WEIGHTED UNIVERSE" in (tmp_path / "tearsheet.html").read_text().upper()


def test_a_holding_is_drawn_from_the_day_it_was_chosen():
    result = portfolio_study(PRICES, draws=1)
    (cells,) = figures(result)["holdings"].data
    assert pd.DatetimeIndex(cells.x).tolist() == [*result.coverage.index, result.equity.index[-1]]


def test_the_members_table_leaves_unused_fundamentals_to_its_file():
    page = build_page(cluster_study(PRICES, features="return,pe", fundamentals=snapshots(PRICES, ["2000-01-01"])))
    shown = set(page.sections[-1].tables[0].frame)
    assert "P/E" in shown and "dividend yield" not in shown and "dividend_yield" in page.files["members.csv"]


@pytest.mark.parametrize("features", ["correlation", "volatility"])
def test_two_assets_still_make_pages(features):
    pair = {name: PRICES[name] for name in ("A01", "B01")}
    assert "clusters" in figures(cluster_study(pair, features=features))
    assert "holdings" in figures(portfolio_study(pair, features=features, draws=1))


def test_the_clusters_command(capsys, tmp_path):
    summary = command(capsys, "clusters", "--start", "2020")
    assert len(summary["assets"]) == 20 and {"return", "volatility", "cluster"} <= set(summary["assets"]["AAPL"])
    assert summary["n_clusters"] == len(summary["clusters"]) > 1
    table = snapshots(summary["assets"], ["2022-01-01"])
    table.to_csv(tmp_path / "figures.csv", index=False)
    options = ["--features", "pe,dividend-yield", "--bound", "pe<50", "--exclude", "ko,PG", "-k", 3]
    summary = command(capsys, "clusters", "--start", "2020", "--fundamentals", tmp_path / "figures.csv", *options)
    assert set(summary["outliers"]) == {"KO", "PG", *table.query("pe > 50")["symbol"]}
    assert summary["n_clusters"] == 3 and summary["assets"]["KO"]["cluster"] is None
    assert main(["clusters", "--bound", "pe"]) == 1 and "A bound reads like" in capsys.readouterr().err


def test_the_portfolio_command_equals_the_library(capsys):
    summary = command(capsys, "portfolio", "--start", "2021", "--draws", 20, "--rebalance", 60, "--jobs", 1, "-n", 6)
    study = portfolio_study(start="2021", draws=20, rebalance=60, n_names=6)
    assert summary == json.loads(json.dumps(study.summary()))
    assert summary["portfolio"] == study.run.metrics and summary["orders"]["refused"] == 0
    for method in ("random", "return-volatility", "correlation"):
        spread = summary["draws"][method]["volatility"]
        assert spread["p5"] < spread["median"] < spread["p95"]
