"""Measure the time and the memory that a block of code takes."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

_SAMPLE_SECONDS = 0.01


@contextmanager
def measured() -> Iterator[dict[str, float]]:
    """Yield a dict that holds the block's cost once it ends, whether or not it succeeds.

    The keys are ``seconds``, ``cpu_seconds`` (of all threads), ``peak_memory_mb`` (the process's
    largest resident size, sampled every 10 ms) and ``added_memory_mb`` (its rise over the start).
    """
    process, finished = psutil.Process(), threading.Event()
    before = peak = process.memory_info().rss
    own_cpu = 0.0

    def watch() -> None:
        nonlocal peak, own_cpu
        while not finished.wait(_SAMPLE_SECONDS):
            peak = max(peak, process.memory_info().rss)
            own_cpu = time.thread_time()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    cost: dict[str, float] = {}
    wall, cpu = time.perf_counter(), time.process_time()
    try:
        yield cost
    finally:
        cost["seconds"] = time.perf_counter() - wall
        cost["cpu_seconds"] = max(time.process_time() - cpu - own_cpu, 0)
        finished.set()
        watcher.join()
        peak = max(peak, process.memory_info().rss)
        cost["peak_memory_mb"], cost["added_memory_mb"] = peak / 1e6, (peak - before) / 1e6
