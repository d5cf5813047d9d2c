"""Compute per-sample results a block of samples at a time, so that temporaries stay in cache."""

from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np
from scipy import sparse

from imvc.core import progress
from imvc.numerics.threads import own_threads, threaded_map
from imvc.numerics.types import Matrix

BLOCK_SAMPLES = 4_096


@own_threads()
def by_blocks(
    compute: Callable[[int, int], Sequence[Matrix]], n_samples: int, task: str
) -> list[Matrix]:
    """Stack the matrices that ``compute(start, stop)`` returns for consecutive blocks.

    Many blocks are shared among threads.
    """
    first = compute(0, min(BLOCK_SAMPLES, n_samples))
    starts = range(BLOCK_SAMPLES, n_samples, BLOCK_SAMPLES)
    if not starts:
        return list(first)
    results: list[Matrix] = [
        {} if sparse.issparse(part) else np.empty((n_samples, *part.shape[1:]), part.dtype)
        for part in first
    ]

    def store(start: int, parts: Sequence[Matrix] | None = None) -> int:
        stop = min(start + BLOCK_SAMPLES, n_samples)
        for result, part in zip(results, parts or compute(start, stop), strict=True):
            if isinstance(result, dict):
                result[start] = sparse.csr_array(part)
            else:
                result[start:stop] = part
        return stop

    store(0, first)
    with closing(threaded_map(store, starts)) as stops:
        for done in stops:
            progress.report(task, done, n_samples)
    return [
        sparse.vstack([r[start] for start in sorted(r)], format="csr") if isinstance(r, dict) else r
        for r in results
    ]
