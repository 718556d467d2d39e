"""A full disk, an unwritable folder, a damaged model, no memory and a closed pipe, through the commands."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import COMMANDS, refusal, run, save, summary, universe

from kbars.base import KbarsError
from kbars.clustering import SlidingKMeans
from kbars.indicators import CandleModel, PatternModel

STORED = Path(__file__).parent / "stored"
MODELS = {"sliding-kmeans": SlidingKMeans, "candle-model": CandleModel, "pattern-model": PatternModel}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("kbars.reports.write.tearsheet_html", lambda *_: "")  # which takes seconds
    save(universe())
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def in_a_process(*arguments, environment=(), **streams):
    command = [sys.executable, "-c", "import sys; from kbars.cli.main import main; sys.exit(main())", *arguments]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run(command, env=os.environ | dict(environment), text=True, **streams)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_loses_neither_the_result_nor_what_was_there(capsys, monkeypatch, folder, command):
    summary(capsys, "check", "prices.csv", "--out", "out")
    if command == "fit":
        (folder / "patterns.npz").write_bytes((STORED / "pattern-model-1.npz").read_bytes())
    before = contents(folder)
    monkeypatch.setattr(os, "fsync", raising(OSError(errno.ENOSPC, "No space left on device")))
    code, out, errors = run(capsys, command, "prices.csv", "--out", "out", "--json")
    assert (code, errors) == (1, ["Error: Cannot write to out: No space left on device."])
    assert "notes" in json.loads(out) and contents(folder) == before


def test_a_folder_that_cannot_be_written(capsys, monkeypatch):
    assert "it is a file" in refusal(capsys, "signal", "prices.csv", "--out", "prices.csv")
    monkeypatch.setattr(os, "mkdir", raising(PermissionError(errno.EACCES, "Permission denied")))  # root ignores modes
    assert "out: Permission denied" in refusal(capsys, "signal", "prices.csv", "--out", "out")
    assert "Permission denied" in refusal(capsys, "fit", "prices.csv", "--no-report")


def test_a_report_replaces_one_of_another_kind_whole(capsys, folder):
    for command in ("backtest", "portfolio", "candles", "check"):
        summary(capsys, command, "prices.csv", "--out", "shared")
    assert {path.name for path in folder.glob("shared/[!.]*")} == {"report.html", "summary.json", "symbols.csv"}


def test_a_report_never_replaces_the_users_input(capsys, folder):
    before = (folder / "prices.csv").rename("symbols.csv").read_bytes()
    assert "symbols.csv" in refusal(capsys, "check", "symbols.csv", "--out", ".")
    assert (folder / "symbols.csv").read_bytes() == before


@pytest.mark.parametrize("name", MODELS)
def test_a_model_that_is_cut_short_or_newer_or_lacks_a_part(folder, name):
    stored, path = STORED / f"{name}-1.npz", folder / "model.npz"
    whole = stored.read_bytes()
    for damaged in (
        b"",
        whole[: len(whole) // 2],
        whole[:200] + bytes(len(whole) // 2) + whole[200 + len(whole) // 2 :],
    ):
        path.write_bytes(damaged)
        with pytest.raises(KbarsError, match="damaged"):
            MODELS[name].load(path)

    with np.load(stored) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("header").item())
    for change, kept, words in [
        ({"version": 2}, arrays, "Upgrade kbars"),
        ({}, {}, "damaged"),
        ({"settings": {"unknown": 1}}, arrays, "damaged"),
    ]:
        np.savez(path, header=json.dumps(header | change), **kept)
        with pytest.raises(KbarsError, match=words):
            MODELS[name].load(path)


def test_a_scan_names_its_damaged_model_and_a_fit_replaces_it(capsys, folder):
    (folder / "patterns.npz").write_bytes((STORED / "pattern-model-1.npz").read_bytes()[:900])
    assert "patterns.npz is damaged" in refusal(capsys, "scan", "prices.csv")
    summary(capsys, "fit", "prices.csv", "--no-report")
    assert len(summary(capsys, "scan", "prices.csv", "--no-report")["matches"]) == 4


@pytest.mark.parametrize("where", ["pandas.DataFrame.to_numpy", "kbars.reports.write._page"])
@pytest.mark.parametrize("command", COMMANDS)
def test_running_out_of_memory_gives_one_line(capsys, monkeypatch, command, where):
    monkeypatch.setattr(where, raising(MemoryError()))
    assert "Out of memory" in refusal(capsys, command, "prices.csv", "--out", "out")


@pytest.mark.skipif(os.name == "nt", reason="Windows words it otherwise")
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_closed_pipe_gives_one_line_and_the_report(folder, form):
    reader, writer = os.pipe()
    os.close(reader)
    done = in_a_process("check", "prices.csv", "--out", "out", *form, stdout=writer)
    os.close(writer)
    errors = [line for line in done.stderr.splitlines() if not line.startswith(("Report: ", "kbars is compiling"))]
    assert (done.returncode, errors) == (1, ["Error: Cannot write to standard output: Broken pipe."])
    assert (folder / "out/report.html").exists()


def test_a_terminal_that_lacks_a_symbols_letters():
    done = in_a_process("check", save(universe(["トヨタ"])), environment={"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0 and "\\u30c8" in done.stdout
