"""Share work among Python threads, each of which has one BLAS thread.

BLAS's own threads spin while they wait for each other, so on a busy machine they are slower than
one thread, and their number changes the rounding. Python's threads sleep, and divide the work in
the same way however many there are.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

# With fewer samples, a step of a solver is over before another thread has woken.
THREADS_FROM = 1_000


class _Helpers(ThreadPoolExecutor):
    """The threads beside the caller's, and the tasks that they have not finished."""

    def __init__(self, size: int) -> None:
        # Under OpenMP, each thread has a limit of its own.
        super().__init__(max(size, 1), initializer=lambda: blas().limit(limits=1))
        self.size, self.tasks = size, set[Future[Any]]()

    def offer[Item, Result](self, function: Callable[[Item], Result], item: Item) -> Future[Result]:
        future = self.submit(copy_context().run, function, item)
        self.tasks.add(future)
        future.add_done_callback(self.tasks.discard)
        return future


_helpers: ContextVar[_Helpers | None] = ContextVar("helpers", default=None)
_limiting = Lock()


@cache
def blas() -> Any:
    """Return the controller of the loaded BLAS libraries."""
    import scipy.linalg  # noqa: F401  Loads SciPy's BLAS, so that the controller finds it.

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def own_threads() -> Iterator[None]:
    """Hold BLAS to one thread, and give the threads that it was allowed to `threaded_map`.

    It serves as a block or a decorator, and may be nested. Every fit runs inside it.
    """
    if _helpers.get() is not None:
        yield
        return
    with ExitStack() as stack:
        # The limit may hold for the whole process. Of fits that overlap, the first then has it.
        with _limiting:
            allowed = max((each.num_threads for each in blas().lib_controllers), default=1)
            if allowed > 1:
                stack.enter_context(blas().limit(limits=1))
        helpers = stack.enter_context(_Helpers(allowed - 1))
        stack.callback(_helpers.reset, _helpers.set(helpers))
        yield


def idle_threads() -> int:
    """Return how many of `own_threads` have no work. No result may depend on it."""
    helpers = _helpers.get()
    return 0 if helpers is None else max(helpers.size - len(helpers.tasks), 0)


def threaded_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], *, when: bool = True
) -> Generator[Result]:
    """Like `map`, sharing the items with whichever of `own_threads` are idle. It may be nested.

    Threads gain only while NumPy or SciPy compute, so `when` can rule them out for small work.
    """
    helpers, items = _helpers.get(), list(items)
    if not (helpers and helpers.size and when and len(items) > 1):
        yield from map(function, items)
        return
    futures = deque(helpers.offer(function, item) for item in items[1:])
    begun: deque[Future[Result]] = deque()
    try:
        yield function(items[0])
        for item in items[1:]:
            # The caller takes what no helper has begun, so it never waits for a busy pool.
            if (future := futures.popleft()).cancel():
                future = Future()
                future.set_result(function(item))
            begun.append(future)
            while begun and begun[0].done():
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
    finally:
        wait([future for future in (*begun, *futures) if not future.cancel()])


def run_blocks[Result](function: Callable[[slice], Result], length: int, step: int) -> list[Result]:
    """Return `function` of each run of `step` positions out of `length`, by `threaded_map`."""
    blocks = (slice(start, min(start + step, length)) for start in range(0, length, step))
    return list(threaded_map(function, blocks))
