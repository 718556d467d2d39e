"""A full disk, an unwritable folder, a damaged or newer cache, a kill and odd symbols, through `kbars fetch`."""

import csv
import errno
import json
import os
import signal

import pytest

from kbars.cli.main import main
from kbars.data import downloads as cache
from kbars.data import load_prices

ODD = ['=1+1</script><img src=x onerror="a()">', "@[red]<b>{{7*7}}\x1b[2J", "../../up", "+A"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, yahoo):
    (folder := tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.chdir(folder)
    yahoo.add("X", 20)
    yahoo.infos["X"] = {"trailingPE": 20}
    return folder


@pytest.fixture
def fetch(capsys):
    def run(*arguments):
        """The summary, or the one line of the error."""
        code = main(["fetch", "X", *arguments, "--json"])
        out, err = capsys.readouterr()
        errors = [line for line in err.splitlines() if not line.startswith("Report: ")]
        assert len(errors) == code
        return errors[0] if code else json.loads(out)

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.*") if path.is_file()}


def failing(number):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize("option", ["--refresh", "--fundamentals"])
@pytest.mark.parametrize(("call", "number"), [("fsync", errno.ENOSPC), ("mkdir", errno.EACCES)])  # root ignores modes
def test_a_full_disk_or_an_unwritable_folder_is_an_error_and_loses_nothing(
    fetch, yahoo, downloads, monkeypatch, option, call, number
):
    fetch()
    before = contents(downloads)
    yahoo.add("X", 30)
    monkeypatch.setattr(os, call, failing(number))
    error = fetch(option)
    assert os.strerror(number) in error and "KBARS_DOWNLOAD_DIR" in error
    assert contents(downloads) == before and len(load_prices("X")["X"]) == 20


def test_a_file_where_the_cache_should_be(fetch, downloads):
    downloads.touch()
    assert "it is a file" in fetch()


def test_damaged_files_are_set_aside_and_fetched_again(fetch, downloads):
    fetch("--fundamentals")
    damaged = {path: path.read_bytes()[:-9] for path in downloads.glob("*.parquet")}
    for path, data in damaged.items():
        path.write_bytes(data)
    summary = fetch("--fundamentals")
    assert summary["symbols"]["X"]["rows"] == 20 and sum("damaged" in note for note in summary["notes"]) == 2
    assert all(path.with_suffix(".damaged").read_bytes() == data for path, data in damaged.items())
    assert fetch("--fundamentals")["notes"] == []


def test_a_newer_cache_is_an_error_and_is_left_alone(fetch, downloads, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(cache, "_VERSION", 2)
        fetch()
    before = contents(downloads)
    assert "Upgrade kbars" in fetch("--refresh") and contents(downloads) == before


@pytest.mark.skipif(os.name == "nt", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_in_the_middle_of_a_write_leaves_the_old_bars_and_no_lock(fetch, yahoo):
    def write_half_and_die(path):
        os.truncate(path, path.stat().st_size // 2)
        os.kill(os.getpid(), signal.SIGKILL)

    fetch()
    yahoo.add("X", 30)
    if not (child := os.fork()):
        try:
            pytest.MonkeyPatch().setattr("kbars.base.files.flush_to_disk", write_half_and_die)
            fetch("--refresh")
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    summary = fetch()
    assert (summary["symbols"]["X"]["rows"], summary["notes"]) == (20, [])
    assert fetch("--refresh")["symbols"]["X"]["rows"] == 30


def test_an_odd_symbol_fails_unsent_stays_text_and_steers_no_path(
    capsys, yahoo, tmp_path, folder, downloads, open_page
):
    with (folder / "list.csv").open("w", newline="") as file:
        csv.writer(file).writerows([symbol] for symbol in ["Symbol", "M&M.NS", "NOPE", *ODD])
    yahoo.add("M&M.NS", 5)
    assert main(["fetch", "list.csv", "--out", "out"]) == 0
    out = capsys.readouterr().out
    assert "Partly" in out and "[RED]" in out and "\x1b" not in out
    assert set(+yahoo.requests) == {"M&M.NS", "NOPE"} and list(contents(downloads)) == ["prices-M%26M.NS.parquet"]
    assert {path.parent for path in tmp_path.rglob("*") if path.is_file()} == {folder, folder / "out"}

    with (folder / "out/failed.csv").open(newline="", encoding="utf-8") as file:
        failed = [row[0] for row in csv.reader(file)][1:]
    assert len(failed) == 1 + len(ODD) and not any(cell.startswith(("=", "@", "+")) for cell in failed)
    page = open_page(folder / "out/report.html")
    assert page.locator("img, b").count() == 0
    assert all(text in page.inner_text("body") for text in ("M&M.NS", "does not know", ODD[0].upper()))
