"""Stopping and resuming, and a real Dask cluster on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from kbars.base import KbarsError, cluster
from kbars.base.parallel import spread, workers
from kbars.data import simulate_prices
from kbars.runs import backtest, journal, portfolio_study, walk_forward, walkforward

QUICK = {"grid": {"n_clusters": [2, 4]}, "window": 100, "train": 100, "test": 50, "placebos": 20, "seeds": 2}
PRICES = simulate_prices(350, 6)
STORED = Path(__file__).parents[1] / "stored" / "walk-forward-journal-1.npz"


@pytest.fixture(autouse=True)
def journals(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "cache_folder", lambda: tmp_path)
    return tmp_path / "journals"


@pytest.fixture
def watch(monkeypatch):
    """Count the tasks of one stage that finish, and call `then` after so many."""
    as_finished = journal.as_finished

    def start(stage, after=None, then=lambda: signal.raise_signal(signal.SIGINT)):
        finished = []

        def counted(function, tasks, description, **how):
            for each in as_finished(function, tasks, description, **how):
                yield each
                if stage in description:
                    finished.append(each[0])
                    if len(finished) == after:
                        then()

        monkeypatch.setattr(journal, "as_finished", counted)
        return finished

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    yield start
    signal.signal(signal.SIGINT, before)


def stop(watch, prices, stage="symbols", after=2, **settings):
    watch(stage, after)
    with pytest.raises(KeyboardInterrupt):
        walk_forward(prices, **QUICK | settings)
    return watch(stage)


@pytest.mark.parametrize(("n_symbols", "stage", "total"), [(3, "symbols", 3), (1, "placebos", 20)])
def test_a_stopped_run_resumes_without_redoing_finished_work(watch, journals, capsys, n_symbols, stage, total):
    prices = simulate_prices(350, n_symbols)
    unbroken = walk_forward(prices, **QUICK)
    finished = stop(watch, prices, stage)
    assert "run the same again to resume" in capsys.readouterr().err
    assert walk_forward(prices, **QUICK, jobs=1).summary() == unbroken.summary()
    assert len(finished) == total - 2 and not list(journals.iterdir())


@pytest.mark.parametrize(
    ("run", "stage", "total"),
    [
        (lambda: backtest(simulate_prices(300), window=100, placebos=20), "placebos", 20),
        (lambda: portfolio_study(PRICES, draws=60, sectors=dict(zip(PRICES, "ABABAB")), n_clusters=2), "Drawing", 8),
    ],
    ids=["placebos", "draws"],
)
def test_null_tests_and_draws_resume_too(watch, journals, run, stage, total):
    unbroken = run().summary()
    watch(stage, 2)
    with pytest.raises(KeyboardInterrupt):
        run()
    finished = watch(stage)
    assert run().summary() == unbroken
    assert len(finished) == total - 2 and not list(journals.iterdir())


def test_processes_give_the_result_of_one_thread(monkeypatch):
    monkeypatch.setattr(walkforward, "_MANY_CALLS", 0)
    assert walk_forward(PRICES, **QUICK, jobs=2).summary() == walk_forward(PRICES, **QUICK, jobs=1).summary()


@pytest.mark.parametrize("change", ["bars", "costs", "grid", "code", "damage", "own rule"])
def test_stale_work_is_never_reused(watch, journals, monkeypatch, change):
    prices = {symbol: bars.copy() for symbol, bars in simulate_prices(280, 3).items()}
    settings = {"placebos": 0, "seeds": 1} | ({"rule": lambda forecast, held: 1.0} if change == "own rule" else {})
    finished = stop(watch, prices, **settings)
    settings |= {"costs": {"cost_bps": 3}, "grid": {"grid": {"n_clusters": [4, 2]}}}.get(change, {})
    if change == "bars":
        prices["SIM1"].iloc[5, 1] *= 1.0001
    if change == "code":
        monkeypatch.setattr(journal, "_CODE", "newer")
    for file in journals.glob("*/*.npz") if change == "damage" else ():
        file.write_bytes(file.read_bytes()[:-30])
    walk_forward(prices, **QUICK | settings)
    assert len(finished) == 3


def test_a_cache_that_cannot_be_written_stops_nothing(journals, monkeypatch, capsys):
    journals.write_text("a file where the folder should be")
    monkeypatch.setattr(journal, "SAVE_EVERY_SECONDS", 0)
    assert walk_forward(simulate_prices(280), **QUICK).run.orders.filled
    assert capsys.readouterr().err.count("cannot be resumed") == 1


def test_the_stored_journal_still_opens_and_abandoned_ones_go(journals):
    for name in ("stored", "abandoned"):
        (journals / name).mkdir(parents=True)
        shutil.copy(STORED, journals / name)
    os.utime(journals / "abandoned", (0, 0))
    with journal.Journal("stored") as kept:
        (record,) = kept.run("symbol", pytest.fail, ["not to be run"], "")
    assert len(record["choices"]) == 2 and not list(journals.iterdir())


@pytest.fixture
def dask_cluster(tmp_path):
    """The address of a new `dask scheduler`, then its process and two of `dask worker`. All are on 127.0.0.1."""
    distributed = pytest.importorskip("distributed")
    file, processes = tmp_path / "scheduler.json", []

    def launch(*arguments):
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *loopback, "--scheduler-file", file]
        processes.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))

    try:
        launch("scheduler", "--port", "0")
        for _ in range(2):
            launch("worker", "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path)
        deadline = time.monotonic() + 120
        while not (file.exists() and file.read_text().endswith("}")):
            assert time.monotonic() < deadline and processes[0].poll() is None
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_dask_cluster_gives_the_same_result_with_a_worker_killed(dask_cluster, watch, monkeypatch):
    (address, (scheduler, doomed, survivor)), prices = dask_cluster, simulate_prices(300, 10)
    with workers(scheduler=address):
        pids = spread(lambda _: (time.sleep(0.05), os.getpid())[1], range(12), "")
        assert set(pids) == {doomed.pid, survivor.pid}
        with pytest.raises(ZeroDivisionError):
            spread(lambda task: 1 / task, range(3), "")

    finished = watch("symbols", 2, doomed.kill)
    assert walk_forward(prices, **QUICK, scheduler=address).summary() == walk_forward(prices, **QUICK, jobs=1).summary()
    assert doomed.poll() is not None and len(finished) == 20

    own = QUICK | {"rule": lambda forecast, held: float(forecast.expected_return > 0)}
    assert (
        walk_forward(prices["SIM1"], **own, scheduler=address).summary()
        == walk_forward(prices["SIM1"], **own).summary()
    )

    monkeypatch.setattr(cluster, "code_version", lambda: "another")
    with pytest.raises(KbarsError, match="another version of kbars"), workers(scheduler=address):
        spread(abs, [1], "")
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 1)
    with pytest.raises(KbarsError, match="has no workers"), workers(scheduler=address):
        survivor.kill()
        spread(abs, [1], "")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 3)
    monkeypatch.setattr(cluster, "_await_worker", lambda client: scheduler.kill())
    with pytest.raises(KbarsError, match="scheduler was lost"), workers(scheduler=address):
        spread(abs, [1], "")


def test_a_scheduler_that_is_not_running_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))  # ours, and not listening
        with pytest.raises(KbarsError, match="No Dask scheduler answered"):
            walk_forward(simulate_prices(300), **QUICK, scheduler=f"tcp://127.0.0.1:{held.getsockname()[1]}")
