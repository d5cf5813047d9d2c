"""What a second thread gains on a quiet machine, and costs on one whose cores are all busy.

    python benchmarks/cores.py

Times are on the clock, and each is the least of a few fits. Run it alone.
"""

import os
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pandas as pd
from markdown_tables import show
from peers import load_case
from threadpoolctl import threadpool_limits
from tree import atlas

import imvc


def blobs(n, k=20):
    views, mask, _ = imvc.make_blobs([n // k] * k, (64, 128, 32), separation=4)
    return views, mask, k


def handwritten():
    return load_case("handwritten", 0)[0], None, 10


UNDER_LOAD = [
    (method, "handwritten", handwritten) for method in ("auto", "nemo", "ee-imvc", "cpspan")
]
QUIET = [
    ("auto", "100,000 samples", lambda: blobs(100_000)),
    ("auto", "1,000,000 samples", lambda: blobs(1_000_000)),
    ("auto", "100,000 cells, no k", lambda: (*atlas(np.random.default_rng(0), 100_000)[:2], None)),
    ("nemo", "6,000 samples", lambda: blobs(6_000)),
    ("snf", "2,500 samples", lambda: blobs(2_500)),
    ("pic", "20,000 samples", lambda: blobs(20_000)),
    ("imsc-agl", "1,500 samples, 100 clusters", lambda: blobs(1_500, 100)),
    ("cpspan", "8,000 samples", lambda: blobs(8_000)),
]


def rows(machine, cases, repeats):
    for method, name, make in cases:
        views, mask, k = make()
        seconds = {1: [], None: []}
        for limit in [*seconds] * repeats:
            with threadpool_limits(limit):
                start = time.perf_counter()
                imvc.make(method, k, random_state=0).fit(views, mask=mask)
                seconds[limit].append(time.perf_counter() - start)
        one, default = map(min, seconds.values())
        yield machine, method, name, one, default, one / default


def ceiling():
    """Matrix products share no data and free the interpreter, so they show what the cores allow."""
    matrix, seconds = np.random.default_rng(0).random((1_000, 1_000), np.float32), {}
    for n_threads in [1, os.cpu_count()] * 2:
        with threadpool_limits(1), ThreadPoolExecutor(n_threads) as pool:
            start = time.perf_counter()
            list(pool.map(lambda _: (matrix @ matrix).sum(), range(100)))
            seconds.setdefault(n_threads, []).append(time.perf_counter() - start)
    one, default = min(seconds[1]), min(seconds[os.cpu_count()])
    return "quiet", "NumPy alone", "independent matrix products", one, default, one / default


def main():
    warnings.simplefilter("ignore", imvc.ImvcWarning)
    with ExitStack() as stack:
        for _ in range(os.cpu_count()):
            stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        found = list(rows("busy", UNDER_LOAD, 4))
    found += [*rows("quiet", QUIET, 2), ceiling()]
    columns = ["machine", "method", "data", "one thread", "default threads", "speed-up"]
    show(pd.DataFrame(found, columns=columns).set_index(columns[:3]), "Seconds", 2)


if __name__ == "__main__":
    main()
