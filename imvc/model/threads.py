"""Keep the linear-algebra libraries from competing for the cores."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  Loads SciPy's BLAS, so that the controller finds it.
from threadpoolctl import ThreadpoolController


@cache
def blas() -> Any:
    """Return the controller of the loaded BLAS libraries."""
    return ThreadpoolController().select(user_api="blas")


def one_blas_pool() -> AbstractContextManager[Any]:
    """Hold SciPy's own BLAS to one thread inside a block, leaving the cores to NumPy's.

    Their wheels bring a thread pool each. Idle threads spin, so a solver that alternates between
    the two runs up to three times slower than it does on one thread.
    """
    paths = [library.filepath for library in blas().lib_controllers]
    own: Any = blas().select(filepath=[path for path in paths if "scipy.libs" in path])
    return own.limit(limits=1)
