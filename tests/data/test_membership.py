import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import product
from types import SimpleNamespace

import pandas as pd
import pytest
from fake_yahoo import read_yahoo

from kbars.base.errors import KbarsError
from kbars.data import downloads, indices, load_membership

SPELLS = "ticker,start_date,end_date\nFB,2013-12-23,2022-06-09\nMETA,2022-06-09,\nBRK.B,2010-02-16,\nNA,,2001-01-02\n"


@pytest.fixture
def load_text(tmp_path):
    def load(text, **options):
        (tmp_path / "index.csv").write_text(text)
        return load_membership(tmp_path / "index.csv", **options)

    return load


def test_a_spell_holds_its_start_and_not_its_end(load_text):
    members = load_text(SPELLS + "NA,2022-06-08,2022-06-09\n")
    days = ["1990-01-01", "2001-01-02", "2013-12-23", pd.Timestamp("2022-06-08 23:00", tz="US/Pacific"), "2022-06-09"]
    expected = [{"NA"}, set(), {"BRK-B", "FB"}, {"BRK-B", "FB", "NA"}, {"BRK-B", "META"}]
    assert list(map(members.on, days)) == expected
    assert not members.survivors_only and members.notes == []
    assert load_membership(members) is members
    assert list(map(load_membership(members.table).on, days)) == expected


def test_renames_join_spells(load_text):
    for members in (
        load_text(SPELLS, renames={"fb": "meta"}),
        load_membership(load_text(SPELLS), renames={"FB": "META"}),
    ):
        assert members.on("2015-01-01") == members.on("2023-01-01") == {"BRK-B", "META"}


def test_a_thru_date_is_the_last_day_in_and_one_column_settles_the_others_order(load_text):
    members = load_text("Members\n\nSymbol;From;Thru\nA;01/02/2020;31/03/2020\n")
    assert [bool(members.on(day)) for day in ("2020-01-31", "2020-02-01", "2020-03-31", "2020-04-01")] == [0, 1, 1, 0]


def test_a_plain_list_is_called_one_of_survivors():
    members = load_membership(pd.DataFrame({"Symbol": ["A", "B"]}))
    assert members.on("1990-01-01") == {"A", "B"} and members.survivors_only and "survived" in members.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ticker,start,end\nA,2020-01-02,2019-01-02\n", "A leaves on 2019-01-02, before"),
        ("ticker,start,end\nA,2020-01-02,soon\n", "'soon'"),
        ("ticker,start,end\nA,01/02/2020,\n", "date.order"),
        ("ticker,start,end\n", "lists no symbols"),
        ("ticker,first seen,last seen\nA,2020-01-02,2021-01-04\n", "start and end"),
        ("ticker,start,gone\nA,2020-01-02,2021-01-04\n", "start and end"),
    ],
)
def test_faults_are_named(load_text, text, message):
    with pytest.raises(KbarsError, match=message):
        load_text(text)


def test_a_date_that_could_be_read_two_ways_is_refused(load_text):
    with pytest.raises(KbarsError, match="such as 2015-12-31"):
        load_text(SPELLS).on("01/02/2015")


def test_real_membership(real_data):
    members = load_membership(real_data / "membership" / "sp500_ticker_start_end.csv")
    assert [len(members.on(day)) for day in ("2002-01-02", "2012-01-03")] == [496, 497]
    today = load_membership(real_data / "membership" / "sp500_constituents_gics_2025-11.csv")
    assert len(today.symbols) == 503 and today.survivors_only


def page(symbols, added):
    """Laid out as the encyclopedia's pages are: a box of facts, the list with links and footnotes, then changes."""
    rows = "".join(
        f'<tr><td><a href="#">{symbol}</a>\n</td><td>A &amp; B</td><td>{added}</td></tr>' for symbol in symbols
    )
    return (
        "<html><body><table><tr><th>Founded</th><td>1957</td></tr></table>"
        f"<table><tbody><tr><th>Symbol</th><th>Name</th><th>Date added<sup>[a]</sup></th></tr>{rows}</tbody></table>"
        "<table><tr><th>Date</th><th>Ticker</th></tr><tr><td>2020</td><td>GONE</td></tr></table></body></html>"
    )


FILLERS = ["".join(letters) for letters in product("QRSTUVWX", repeat=3)]


@pytest.fixture
def site(monkeypatch):
    site = SimpleNamespace(visits=0, status=200)
    site.pages = {
        "/sp500": page(["BRK.B", "NA", *FILLERS[:501]], "2010-02-16"),
        "/nifty50": page(["M&amp;M", "BAJAJ-AUTO<sup>[b]</sup>", *FILLERS[:48]], "1 October 2010<sup>[c]</sup>"),
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.visits += 1
            self.send_response(site.status)
            self.end_headers()
            self.wfile.write(site.pages[self.path].encode())

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        for name, index in indices.INDICES.items():
            monkeypatch.setitem(
                indices.INDICES, name, index._replace(url=f"http://127.0.0.1:{server.server_port}/{name}")
            )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        server.shutdown()


def test_todays_lists(site):
    sp500, nifty = load_membership("index:sp500"), load_membership("index:NIFTY50")
    assert len(sp500.symbols) == 503 and {"BRK-B", "NA"} < sp500.on("2010-02-16") and sp500.survivors_only
    assert len(nifty.symbols) == 50 and {"M&M.NS", "BAJAJ-AUTO.NS"} < nifty.on("2010-10-01")
    assert nifty.on("2010-09-30") == set()


def test_a_list_is_fetched_once_a_day_and_serves_when_the_site_fails(site, monkeypatch):
    first = load_membership("index:nifty50")
    assert load_membership("index:nifty50").table.equals(first.table) and site.visits == 1
    later = downloads.now() + pd.Timedelta(days=2)
    monkeypatch.setattr(downloads, "now", lambda: later)
    site.status = 503
    again = load_membership("index:nifty50")
    assert again.table.equals(first.table) and "not updated" in again.notes[-1]
    with pytest.raises(KbarsError, match="Cannot fetch"):
        load_membership("index:sp500")


@pytest.mark.parametrize("html", ["", "<p>Moved</p>", page(FILLERS[:20], ""), page(["Some Name Inc"] * 500, "")])
def test_a_page_that_has_changed_is_refused(site, html):
    site.pages["/sp500"] = html
    with pytest.raises(KbarsError, match="no longer has a table"):
        load_membership("index:sp500")


def test_an_index_stands_for_its_members_tickers(site, yahoo):
    yahoo.add("M&M.NS", 5, zone="Asia/Kolkata")
    tables, notes = read_yahoo(["index:nifty50"])
    assert list(tables) == ["M&M.NS"] and "today's members" in notes[0] and len(notes) == 50
