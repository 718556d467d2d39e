import os
import threading
import time

import pytest

from kbars.base import KbarsError, parallel
from kbars.base.parallel import as_finished, spread, within_task, workers


@pytest.mark.parametrize("jobs", [None, 1, 3])
@pytest.mark.parametrize("count", [0, 1, 5, 1000])
def test_results_come_in_order(jobs, count):
    with workers(jobs):
        assert spread(lambda task: task * 2, range(count), "Doubling") == list(range(0, 2 * count, 2))


def test_tasks_run_side_by_side():
    meeting = threading.Barrier(2, timeout=30)
    with workers(2):
        assert sorted(spread(lambda _: meeting.wait(), range(2), "Meeting")) == [0, 1]


def test_many_tasks_go_to_threads_only_if_each_is_long_enough(monkeypatch):
    def threads_used():
        with workers(2):
            return set(spread(lambda _: threading.get_ident(), range(200), ""))

    monkeypatch.setattr(parallel, "_WORTH_THREADS", 0)
    monkeypatch.setattr(parallel, "_SHORTEST_THREADED", 60)
    assert threads_used() == {threading.get_ident()}
    monkeypatch.setattr(parallel, "_SHORTEST_THREADED", 0)
    assert len(threads_used()) > 1


def test_a_spread_within_a_task_stays_in_its_thread():
    def outer(_):
        return within_task() and set(spread(lambda _: threading.get_ident(), range(4), "")) == {threading.get_ident()}

    with workers(2):
        assert spread(outer, range(4), "") == [True] * 4 and not within_task()


def test_python_work_moves_to_processes_only_when_it_is_long(monkeypatch):
    with workers(2):
        assert set(spread(lambda _: os.getpid(), range(6), "", holds_gil=True)) == {os.getpid()}
        monkeypatch.setattr(parallel, "_WORTH_PROCESSES", 0)
        found = spread(lambda task: (task, os.getpid()), range(6), "", holds_gil=True)
    assert [task for task, _ in found] == list(range(6)) and found[-1][1] != os.getpid()


def test_long_tasks_go_to_processes_without_a_trial():
    with workers(2):
        found = dict(as_finished(lambda _: os.getpid(), range(2), "", holds_gil=True, long=True))
    assert sorted(found) == [0, 1] and os.getpid() not in found.values()


def test_an_error_stops_the_rest():
    started = []

    def work(task):
        started.append(task)
        if task == 4:
            raise KbarsError("four")
        time.sleep(0.002)

    with workers(2), pytest.raises(KbarsError, match="four"):
        spread(work, range(5000), "")
    assert len(started) < 2500


@pytest.mark.parametrize("given", [{"jobs": 0}, {"jobs": 1.5}, {"scheduler": ""}, {"scheduler": 8786}])
def test_bad_settings_are_refused(given):
    with pytest.raises(KbarsError, match=f"{next(iter(given))} must be"), workers(**given):
        pass
