import multiprocessing
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from curl_cffi.requests.exceptions import ConnectionError as Unreachable
from fake_yahoo import fake_yahoo, read_yahoo

from kbars.base.errors import KbarsError
from kbars.data import downloads as cache
from kbars.data import yahoo_client
from kbars.data.yahoo import fetch_histories

OHLC = ["open", "high", "low", "close"]
DAY = pd.Timedelta(days=1)
JSON_ERROR = (500, {"chart": {"result": None, "error": {"code": "Internal Server Error", "description": "Oops"}}})
STORED = Path(__file__).parents[1] / "stored"


def test_all_four_prices_are_adjusted_once(yahoo):
    bars = yahoo.add("BRK-B")
    bars.loc[:"2024-05-31", "adj_close"] *= 0.98
    tables, notes = read_yahoo(["brk.b", "BRK-B"])
    assert list(tables) == ["BRK-B"] and list(tables["BRK-B"]) == [*OHLC, "volume"] and notes == []
    expected = bars[OHLC].mul(bars["adj_close"] / bars["close"], axis=0)
    pd.testing.assert_frame_equal(tables["BRK-B"][OHLC], expected, check_freq=False)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Pacific/Auckland", "America/Los_Angeles"])
def test_dates_are_the_exchanges_own_and_both_ends_count(yahoo, zone):
    bars = yahoo.add("X", zone=zone)
    assert read_yahoo(["X"], "2024-05-01", "2024-05")[0]["X"].index.equals(bars.loc["2024-05"].index)


@pytest.mark.parametrize(
    ("time", "bell", "last"),
    [
        ("2024-06-14 11:00", "2024-06-14 16:00", "2024-06-13"),
        ("2024-06-14 16:05", "2024-06-14 16:00", "2024-06-13"),
        ("2024-06-14 21:00", "2024-06-14 16:00", "2024-06-14"),
        ("2024-06-14 21:00", None, "2024-06-13"),
        ("2024-06-14 11:00", "2024-06-13 16:00", "2024-06-13"),
    ],
)
def test_todays_bar_counts_only_once_it_is_final(yahoo, time, bell, last):
    yahoo.add("X", bell=bell)
    yahoo.now = pd.Timestamp(time, tz="America/New_York").tz_convert("UTC")
    for _ in ("from Yahoo", "from the cache"):
        tables, notes = read_yahoo(["X"])
        assert tables["X"].index[-1] == pd.Timestamp(last)
        assert notes == ["X: unfinished bars dropped: 1, on 2024-06-14."] * (last == "2024-06-13")
    assert yahoo.histories["X"] == 1


def test_a_bar_cached_unfinished_is_never_served(yahoo):
    bars = yahoo.add("X", bell="2024-06-14 16:00")
    yahoo.now = pd.Timestamp("2024-06-14 15:00", tz="UTC")
    read_yahoo(["X"])
    yahoo.now, yahoo.every_request = pd.Timestamp("2024-06-14 22:00", tz="UTC"), Unreachable("down")
    assert len(read_yahoo(["X"], end="2024-06-14")[0]["X"]) == len(bars) - 1
    yahoo.every_request = None
    assert len(read_yahoo(["X"], end="2024-06-14")[0]["X"]) == len(bars)


def test_the_cache_serves_what_it_reaches_and_is_replaced_whole(yahoo):
    before = yahoo.add("X")
    read_yahoo(["X"], "2024-06")
    after = yahoo.add("X", 61, "2024-06-17")
    after["adj_close"] *= 0.9
    yahoo.now += 3 * DAY
    np.testing.assert_allclose(read_yahoo(["X"], end="2024-06-14")[0]["X"]["close"], before["close"])
    assert yahoo.histories["X"] == 1
    np.testing.assert_allclose(read_yahoo(["X"])[0]["X"]["close"], after["adj_close"])


def test_a_history_that_shrinks_replaces_nothing_unasked(yahoo):
    yahoo.add("X")
    read_yahoo(["X"])
    yahoo.add("X", 3)
    yahoo.now += DAY
    tables, notes = read_yahoo(["X"])
    assert len(tables["X"]) == 60 and "--refresh X" in notes[0]
    assert len(fetch_histories(["X"], refresh=True).downloads["X"].table) == 3


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (429, "throttling"),
        (500, "answering with errors"),
        (JSON_ERROR, "answering with errors"),
        ((401, {"finance": {"result": None, "error": {"code": "Unauthorized"}}}), "answering with errors"),
        ((200, "<html>Will be right back</html>"), "answering with errors"),
        (Unreachable("down"), "cannot be reached"),
    ],
)
def test_each_failure_has_its_message_and_none_is_cached(yahoo, downloads, fault, message):
    yahoo.add("X")
    yahoo.every_request = fault
    with pytest.raises(KbarsError, match=f"^X: Yahoo .*{message}"):
        read_yahoo(["X"])
    assert not list(downloads.glob("*.parquet"))
    yahoo.every_request = None
    assert len(read_yahoo(["X"])[0]["X"]) == 60

    yahoo.now, yahoo.every_request = yahoo.now + DAY, fault
    tables, (note,) = read_yahoo(["X"])
    assert len(tables["X"]) == 60 and "as fetched on 2024-06-15" in note and message in note


@pytest.mark.parametrize(
    "faults", [[429] * 6, [500] * 2, [JSON_ERROR] * 2, [None, *[JSON_ERROR] * 2], [Unreachable("")]]
)
def test_a_passing_failure_is_retried(yahoo, faults):
    yahoo.add("X")
    yahoo.faults["X"] = list(faults)
    tables, notes = read_yahoo(["X"])
    assert len(tables["X"]) == 60 and notes == [] and not yahoo.faults["X"]


def test_waits_grow_while_yahoo_throttles(yahoo, monkeypatch, capsys):
    waits = []
    monkeypatch.setattr(yahoo_client.Client, "_sleep", lambda self, seconds: waits.append(seconds))
    yahoo.every_request = 429
    with pytest.raises(KbarsError):
        read_yahoo(["X"])
    assert waits == sorted(waits) and waits[-1] > 15 * waits[0]
    assert capsys.readouterr().err == "Yahoo is throttling requests. Waiting, and trying again.\n"


def test_bad_symbols_sink_no_others(yahoo):
    good, unknown = [f"S{n}" for n in range(12)], [f"U{n}" for n in range(12)]
    for symbol in [*good, "SICK"]:
        yahoo.add(symbol, 5)
    yahoo.listings["BARE"] = yahoo.add("BARE").iloc[:0], "UTC", None
    yahoo.faults["SICK"] = [500] * 99
    tables, notes = read_yahoo([*unknown, "SICK", "BARE", "../../x", *good])
    assert list(tables) == good
    reasons = dict(note.split(": ", 1) for note in notes)
    assert all("does not know" in reasons[symbol] for symbol in unknown)
    assert "errors" in reasons["SICK"] and "no such data" in reasons["BARE"] and "not spelt" in reasons["../../X"]


def test_an_unknown_symbol_is_asked_for_again(yahoo):
    with pytest.raises(KbarsError, match="does not know"):
        read_yahoo(["NEW"])
    yahoo.add("NEW")
    assert len(read_yahoo(["NEW"])[0]["NEW"]) == 60


@pytest.mark.parametrize("fault", [429, Unreachable("down")])
def test_yahoo_is_left_alone_once_it_stops_answering(yahoo, fault):
    yahoo.every_request = fault
    with pytest.raises(KbarsError, match="S0, S1, S2, S3 and 196 more"):
        read_yahoo([f"S{n}" for n in range(200)])
    assert len(+yahoo.requests) <= 16


def test_an_interrupted_fetch_resumes(yahoo):
    symbols = [f"S{n}" for n in range(6)]
    for symbol in symbols:
        yahoo.add(symbol, 5)
    yahoo.faults["S3"] = [KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        fetch_histories(symbols, threads=1)
    origins = fetch_histories(symbols).origins
    assert [origins[symbol] for symbol in symbols[:4]] == ["cache", "cache", "cache", "Yahoo"]
    assert yahoo.histories == dict.fromkeys(symbols, 1)


def test_yfinances_settings_are_put_back(yahoo):
    import yfinance

    with pytest.raises(KbarsError):
        read_yahoo(["X"])
    assert yfinance.config.debug.hide_exceptions is True


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-20], lambda data: data[:300] + b"\1\2\3\4" + data[304:]]
)
def test_a_damaged_file_is_fetched_again(yahoo, downloads, damage):
    bars = yahoo.add("X")
    read_yahoo(["X"])
    (file,) = downloads.glob("*.parquet")
    file.write_bytes(damage(file.read_bytes()))
    tables, (note,) = read_yahoo(["X"])
    assert "damaged" in note and np.allclose(tables["X"][OHLC], bars[OHLC])
    assert read_yahoo(["X"])[1] == []


def test_a_newer_file_is_neither_used_nor_replaced(yahoo, downloads, monkeypatch):
    yahoo.add("X")
    with monkeypatch.context() as patch:
        patch.setattr(cache, "_VERSION", 2)
        read_yahoo(["X"])
    (file,) = downloads.glob("*.parquet")
    before = file.read_bytes()
    yahoo.add("X", 70)
    tables, (note,) = read_yahoo(["X"])
    assert len(tables["X"]) == 70 and "Upgrade kbars" in note and file.read_bytes() == before


def test_a_cache_that_cannot_be_written_stops_no_reading(yahoo, downloads):
    yahoo.add("X")
    downloads.write_text("a file where the folder should be")
    tables, (note,) = read_yahoo(["X"])
    assert len(tables["X"]) == 60 and "KBARS_DOWNLOAD_DIR" in note


def test_a_symbol_steers_no_path(downloads):
    assert {cache.Shelf("prices", name).path.parent for name in ("../x", "/x", "a\\b", "..")} == {downloads}


def test_stored_files_still_open(downloads):
    shutil.copytree(STORED / "downloads", downloads)
    tables, _ = read_yahoo(["SIM"], end="2024-06-14")
    assert tables["SIM"].shape == (20, 5) and tables["SIM"].index[-1] == pd.Timestamp("2024-06-14")
    assert cache.Shelf("fundamentals", "SIM").read().table["pe"].tolist() == [20.0]


def _refresh_often(folder, seed, barrier):
    with fake_yahoo(folder) as fake:
        fake.add("X", 300, seed=seed)
        barrier.wait(60)
        os._exit(sum(len(fetch_histories(["X"], refresh=True).log.notes) for _ in range(8)))


@pytest.mark.skipif(os.name == "nt", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_reader_sees_whole_histories_while_two_processes_write(yahoo, tmp_path):
    closes = [yahoo.add("X", 300, seed=seed)["close"] for seed in (1, 2)]
    read_yahoo(["X"])
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(2)
    writers = [
        context.Process(target=_refresh_often, args=(tmp_path / str(n), n, barrier), daemon=True) for n in (1, 2)
    ]
    for writer in writers:
        writer.start()
    for _ in range(3000):
        tables, notes = read_yahoo(["X"])
        assert notes == [] and any(np.allclose(tables["X"]["close"], each) for each in closes)
        if not any(writer.is_alive() for writer in writers):
            break
        writers[0].join(0.01)
    assert [writer.exitcode for writer in writers] == [0, 0]


def test_without_the_fake_libcurl_is_stopped():
    import curl_cffi

    with pytest.raises(BaseException, match="libcurl"):
        curl_cffi.Curl().perform()  # it has no address, so nothing is sent even if the guard is gone
