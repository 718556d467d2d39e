"""Run independent tasks on this machine's cores or on a Dask cluster, with the same results either way.

On one machine the workers are threads: they start at once, share their inputs, and run side by side
because compiled loops release the GIL. Work that holds the GIL moves to processes if it proves long
enough to repay their start. Neither needs a `__main__` guard, and both take lambdas and closures.
"""

import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from .errors import require_whole
from .progress import track

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
Numbered = list[tuple[int, Any]]  # tasks or their results, each with its place

MAX_JOBS = 1024
_BATCHES_PER_WORKER = 32  # enough to even out the load and move the progress bar, and few enough to cost nothing
_FEW_TASKS = 64
_SHORTEST_THREADED = 0.0005  # seconds a task; shorter ones spend their time passing the GIL around
_WORTH_THREADS = 0.3  # seconds of work left; joblib takes about 0.1 to import
_WORTH_PROCESSES = 5.0  # and a process about 1.5 to import kbars and load its loops


@dataclass(frozen=True)
class _Workers:
    jobs: int | None = None
    client: Any = None
    within_task: bool = False


_WORKERS = ContextVar("workers", default=_Workers())  # noqa: B039  (it is frozen)


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Say where `spread` runs its tasks within this block. What is left out stays as the enclosing block set it.

    Parameters
    ----------
    jobs : int, optional
        How many of this machine's cores to use. By default, all.
    scheduler : str, optional
        The address of a running Dask scheduler, whose workers then do the work.
    """
    chosen = _WORKERS.get()
    if jobs is not None:
        require_whole("jobs", jobs, 1, MAX_JOBS)
        chosen = replace(chosen, jobs=jobs)
    if scheduler is None:
        with _using(chosen):
            yield
        return
    from .cluster import connect

    with connect(scheduler) as client, _using(replace(chosen, client=client)):
        yield


def within_task() -> bool:
    """Whether the caller is one of `spread`'s tasks, and so should show no progress of its own."""
    return _WORKERS.get().within_task


def spread(
    function: Callable[[Task], Outcome], tasks: Iterable[Task], description: str, *, holds_gil: bool = False
) -> list[Outcome]:
    """`[function(task) for task in tasks]`, on the current `workers` and under a progress bar.

    `function` must depend on its task alone: give each task its own seed, and change nothing shared.
    Put what all tasks need in `function` (a closure or a `partial`), which is sent to a Dask worker
    once. A `spread` within a task runs in that task's thread. The first error stops the rest.

    Parameters
    ----------
    holds_gil : bool
        True if most of a task's time goes on Python code or on many small NumPy calls, as in a
        backtrader run, and not on compiled loops.
    """
    tasks = list(tasks)
    outcomes = dict(as_finished(function, tasks, description, holds_gil=holds_gil))
    return [outcomes[place] for place in range(len(tasks))]


def as_finished(
    function: Callable[[Task], Outcome],
    tasks: Sequence[Task],
    description: str,
    *,
    holds_gil: bool = False,
    long: bool = False,
) -> Iterator[tuple[int, Outcome]]:
    """As `spread`, but yield each task's place and result on arrival.

    Tasks that are known to be `long` go to the workers at once, and one by one.
    """
    chosen = _WORKERS.get()
    with closing(_dispatch(function, list(enumerate(tasks)), chosen, holds_gil, long)) as finished:
        yield from finished if chosen.within_task else track(finished, description, len(tasks))


@contextmanager
def _using(chosen: _Workers) -> Iterator[None]:
    token = _WORKERS.set(chosen)
    try:
        yield
    finally:
        _WORKERS.reset(token)


def _run_batch(function: Callable[[Any], Any], batch: Numbered, stop: threading.Event | None = None) -> Numbered:
    with _using(_Workers(jobs=1, within_task=True)):
        return [(place, function(task)) for place, task in batch if not (stop and stop.is_set())]


def _batches(tasks: Numbered, n_workers: int, long: bool) -> list[Numbered]:
    size = 1 if long else max(len(tasks) // (n_workers * _BATCHES_PER_WORKER), 1)
    return [tasks[start : start + size] for start in range(0, len(tasks), size)]


def _dispatch(
    function: Callable[[Any], Any], tasks: Numbered, chosen: _Workers, holds_gil: bool, long: bool
) -> Generator[tuple[int, Any], None, None]:
    if chosen.client is not None:
        from .cluster import count_threads, run_on_cluster

        batches = _batches(tasks, count_threads(chosen.client), long)
        yield from run_on_cluster(chosen.client, partial(_run_batch, function), batches)
        return
    # Tasks run here until their pace shows that workers are worth starting. The first may have had to
    # load or compile code, so it does not count. A few tasks for threads cannot spare two for a trial.
    alone, done, started = chosen.jobs == 1 or len(tasks) < 2, 0, 0.0
    on_trial = alone or (not long and (holds_gil or len(tasks) > _FEW_TASKS))
    while on_trial and done < len(tasks):
        yield from _run_batch(function, [tasks[done]])
        done, started = done + 1, started or time.perf_counter()
        if not alone and 1 < done < len(tasks) - 1:
            on_trial = not _worth_workers((time.perf_counter() - started) / (done - 1), len(tasks) - done, holds_gil)
    if done < len(tasks):
        yield from _run_on_joblib(function, tasks[done:], chosen.jobs, holds_gil, long)


def _worth_workers(task_seconds: float, tasks_left: int, processes: bool) -> bool:
    if processes:
        return task_seconds * tasks_left >= _WORTH_PROCESSES
    return task_seconds >= _SHORTEST_THREADED and task_seconds * tasks_left >= _WORTH_THREADS


def _run_on_joblib(
    function: Callable[[Any], Any], tasks: Numbered, jobs: int | None, processes: bool, long: bool
) -> Generator[tuple[int, Any], None, None]:
    from joblib import Parallel, cpu_count, delayed

    n_workers: int = jobs or cpu_count()
    batches = _batches(tasks, n_workers, long)
    stop = threading.Event()  # a thread cannot be killed, so it is asked to stop between tasks
    parallel = Parallel(
        min(n_workers, len(batches)),
        backend="loky" if processes else "threading",
        return_as="generator_unordered",
        batch_size=1,  # pyright: ignore
        max_nbytes=None,  # arrays mapped from disk are read-only, for which numba would compile again
    )
    finished: Any = parallel(delayed(_run_batch)(function, batch, None if processes else stop) for batch in batches)
    try:
        for batch in finished:
            yield from batch
    finally:
        stop.set()
        with warnings.catch_warnings(action="ignore"):  # joblib's remark that tasks were cancelled
            finished.close()
