"""Run independent tasks: in this process, on local worker processes, or on a Dask cluster."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import psutil
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from imvc.core import progress
from imvc.core.errors import FitError, ImvcError, ParameterError, missing_extra

_THREAD_VARIABLES = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "BLIS")]
_THREAD_VARIABLES.append("VECLIB_MAXIMUM_THREADS")
_CONNECT_SECONDS = 10
_shared_in_worker: Any = None


def map_tasks[Result](
    function: Callable[[Any, Any], Result],
    tasks: Iterable[Any],
    shared: Any = None,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    label: str = "tasks",
) -> list[Result]:
    """Return ``function(shared, task)`` for each task, in order.

    Parameters
    ----------
    shared : object
        What all tasks need, such as the data. Each worker receives it once.
    jobs : int
        Local worker processes, which divide the cores between them; -1 for one on each core.
        With 1, the tasks run in this process.
    scheduler : str or None
        The address of a Dask scheduler. With this, or with an active Dask client, the tasks run
        on its workers and `jobs` has no effect.
    label : str
        What progress displays call the work.
    """
    found = dict(as_finished(function, tasks, shared, jobs=jobs, scheduler=scheduler, label=label))
    return [found[position] for position in range(len(found))]


def as_finished[Result](
    function: Callable[[Any, Any], Result],
    tasks: Iterable[Any],
    shared: Any = None,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    label: str = "tasks",
    threads: int | None = None,
    if_killed: Callable[[Any, float], Result] | None = None,
) -> Iterator[tuple[int, Result]]:
    """Like `map_tasks`, but yield each task's position and result as soon as it finishes.

    With `if_killed`, tasks never run in this process, and one that takes its worker down has the
    result ``if_killed(task, seconds)`` while the rest go on; `seconds` is how long a local worker
    held it. `threads` is each local worker's allowance.
    """
    listed = list(tasks)
    n_workers = min(worker_count(jobs), len(listed))
    if not listed:
        return
    progress.report(label, 0, len(listed))
    call, rescue = partial(_quietly, function), if_killed or _refuse
    with dask_client(scheduler) as client:
        if client is not None:
            results = _on_dask(client, call, listed, shared, rescue)
        elif n_workers > 1 or if_killed:
            threads = threads or max(1, _usable_cores() // n_workers)
            results = _on_processes(call, listed, shared, rescue, n_workers, threads)
        else:
            results = enumerate(call(shared, task) for task in listed)
        for done, result in enumerate(results, start=1):
            progress.report(label, done, len(listed))
            yield result


def worker_count(jobs: int) -> int:
    """Return the number of worker processes that `jobs` asks for."""
    if not isinstance(jobs, int) or (jobs < 1 and jobs != -1):
        raise ParameterError(f"jobs must be at least 1, or -1 for every core; got {jobs!r}.")
    return int(cpu_count()) if jobs == -1 else jobs


@contextmanager
def dask_client(scheduler: str | None = None) -> Iterator[Any]:
    """Yield a client of the scheduler at this address, or else the active client, or else None."""
    if scheduler is None:
        active = None
        # A client can only be active if Dask is loaded, and local work should not pay to load it.
        if distributed := sys.modules.get("distributed"):
            with suppress(ValueError):
                active = distributed.default_client()
        yield active
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("Running on a Dask scheduler", "dask") from error
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ImvcError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Give the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from error
    with client:
        yield client


def _quietly[Result](function: Callable[[Any, Any], Result], shared: Any, task: Any) -> Result:
    with progress.listen(None):
        return function(shared, task)


def _refuse(task: Any, seconds: float) -> Any:
    raise FitError("A worker process died, most often for lack of memory. Use fewer workers.")


def _usable_cores() -> int:
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return int(min(cpu_count(), int(allowed)) if allowed.isdigit() else cpu_count())


def _on_dask(
    client: Any, call: Any, tasks: Sequence[Any], shared: Any, rescue: Any
) -> Iterator[tuple[int, Any]]:
    import dask
    from distributed import KilledWorker, as_completed

    # As a task's result, unlike scattered data, the shared value survives the loss of a worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        held = client.submit(partial(_identity, shared), pure=False)
    calls = [partial(call, task=task) for task in tasks]
    positions = {client.submit(each, held, pure=False): p for p, each in enumerate(calls)}
    try:
        for future in as_completed(list(positions), loop=client.loop):
            position = positions.pop(future)
            try:
                result = future.result()
            except KilledWorker:
                result = rescue(tasks[position], 0)
            # Dask would repeat a task that is still held if its worker were lost later.
            future.release()
            yield position, result
    finally:
        client.cancel(list(positions))


def _identity(value: Any) -> Any:
    return value


def _on_processes(
    call: Any, tasks: Sequence[Any], shared: Any, rescue: Any, n_workers: int, threads: int
) -> Iterator[tuple[int, Any]]:
    # A pool for each worker, because a death breaks a whole pool and hides which task caused it.
    new_worker = partial(
        ProcessPoolExecutor,
        max_workers=1,
        initializer=_start_worker,
        initargs=(shared, os.getpid()),
        env=dict.fromkeys(_THREAD_VARIABLES, str(threads)),
    )
    workers = [new_worker() for _ in range(n_workers)]
    waiting = iter(enumerate(tasks))
    running: dict[Future[Any], tuple[int, int, float]] = {}

    def feed(slot: int) -> None:
        if upcoming := next(waiting, None):
            future = workers[slot].submit(_in_worker, call, upcoming[1])
            running[future] = (upcoming[0], slot, time.monotonic())

    try:
        for slot in range(n_workers):
            feed(slot)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                position, slot, start = running.pop(future)
                try:
                    result = future.result()
                except BrokenExecutor:
                    result = rescue(tasks[position], time.monotonic() - start)
                    workers[slot] = new_worker()
                yield position, result
                feed(slot)
    finally:
        for worker in workers:
            worker.shutdown(kill_workers=bool(running))


def _start_worker(shared: Any, parent: int) -> None:
    global _shared_in_worker
    _shared_in_worker = shared
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()


def _exit_after(parent: int) -> None:
    """Keep a killed parent from leaving its workers behind."""
    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    os._exit(1)


def _in_worker(call: Any, task: Any) -> Any:
    return call(_shared_in_worker, task)
