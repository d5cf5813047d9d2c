"""Keep the linear-algebra libraries from competing for the cores."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  Loads SciPy's BLAS, so that the controller finds it.
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def blas() -> Any:
    """Return the controller of the loaded BLAS libraries."""
    return ThreadpoolController().select(user_api="blas")


def threaded_map(
    function: Callable[[Item], Result], items: Iterable[Item], *, when: bool = True
) -> Generator[Result, None, None]:
    """Like `map`, sharing the items among the threads that BLAS is allowed, each with one of them.

    Starting threads takes about a millisecond, so `when` can rule them out for small work.
    """
    items = list(items)
    allowed = max((each["num_threads"] for each in blas().info()), default=1) if when else 1
    if min(allowed, len(items)) < 2:
        yield from map(function, items)
        return
    with blas().limit(limits=1), ThreadPoolExecutor(min(allowed, len(items))) as pool:
        yield from pool.map(function, items)


def one_blas_pool() -> AbstractContextManager[Any]:
    """Hold SciPy's own BLAS to one thread inside a block, leaving the cores to NumPy's.

    Their wheels bring a thread pool each. Idle threads spin, so a solver that alternates between
    the two runs up to three times slower than it does on one thread.
    """
    paths = [library.filepath for library in blas().lib_controllers]
    own: Any = blas().select(filepath=[path for path in paths if "scipy.libs" in path])
    return own.limit(limits=1)
