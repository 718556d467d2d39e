"""The Dask side of `parallel.py`."""

import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from .errors import KbarsError
from .version import code_version

CONNECT_SECONDS = 10
WORKER_SECONDS = 60  # to wait for a worker, when the cluster has none
_QUEUED_PER_THREAD = 3  # batches in the cluster at once, which bounds its memory


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`, once it has a worker."""
    if not isinstance(address, str) or not address.strip():
        raise KbarsError(f"scheduler must be an address such as tcp://127.0.0.1:8786, not {address!r}.")
    try:
        from distributed import Client
        from distributed.client import FutureCancelledError
        from distributed.comm.core import CommClosedError
    except ImportError as error:
        raise KbarsError('A scheduler needs Dask. Install it with: pip install "dask[distributed]"') from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise KbarsError(f"No Dask scheduler answered at {address}. Check the address, or start one.") from error
    with client:
        try:
            _await_worker(client)
            yield client
        except Exception as error:  # a client that has lost its scheduler fails in many ways
            if isinstance(error, CommClosedError | FutureCancelledError) or client.status != "running":
                raise KbarsError(f"The Dask scheduler was lost at {address}. Restart it, and run again.") from error
            raise


def count_threads(client: Any) -> int:
    """How many tasks the cluster can run at once."""
    return max(sum(client.nthreads().values()), 1)


def run_on_cluster(
    client: Any, function: Callable[[Any], list[Any]], batches: Sequence[Any]
) -> Generator[Any, None, None]:
    """Yield the items of each `function(batch)` as it ends. The scheduler runs a lost worker's batches again."""
    import cloudpickle
    from distributed import KilledWorker

    def submit(*arguments: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(*arguments, pure=False)

    def unpack(pickled: bytes) -> Any:  # nested, so that it travels by value and runs where kbars is missing
        return cloudpickle.loads(pickled)

    # As a task and not scattered data, the function outlives any worker that held it.
    shared, waiting, running = submit(unpack, cloudpickle.dumps(function)), iter(batches), set()
    finished = SimpleQueue()
    try:
        while True:
            for batch in islice(waiting, max(_QUEUED_PER_THREAD * count_threads(client) - len(running), 0)):
                future = submit(_call, shared, cloudpickle.dumps(batch), code_version())
                future.add_done_callback(finished.put)
                running.add(future)
            if not running:
                return
            try:
                future = finished.get(timeout=1)
            except Empty:
                _await_worker(client)
                continue
            running.remove(future)
            yield from future.result()
    except KilledWorker as error:
        raise KbarsError("The same task killed several Dask workers. Give them more memory.") from error
    except ModuleNotFoundError as error:
        raise KbarsError(f"The Dask workers cannot import {error.name}. Install it on each of them.") from error
    finally:
        if client.status == "running":
            client.cancel([*running, shared])


def _call(function: Callable[[Any], list[Any]], batch: bytes, version: str) -> list[Any]:
    import cloudpickle

    if version != code_version():
        raise KbarsError("A Dask worker has another version of kbars. Install the same one on all, and restart them.")
    return function(cloudpickle.loads(batch))


def _await_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError as error:
        address = client.scheduler.address
        raise KbarsError(f"The Dask scheduler has no workers. Start one with: dask worker {address}") from error
