"""Time reading and joining two views beside the bare library calls that only parse them.

    python benchmarks/reading.py                  # 200 x 50,000 and 500,000 x 100
    python benchmarks/reading.py --scale 0.1      # a tenth of the long side
    python benchmarks/reading.py --growth         # time and memory at a tenth and at full size

The second view lacks 30% of the samples and has its own row order. Each figure is CPU time from
a fresh process, after imports and on one thread; memory is the rise of the process's peak.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

import imvc
from imvc.io import write_csv

SHAPES = {"wide": (200, 50_000), "tall": (500_000, 100)}
BARE = {
    "csv": lambda path: pd.read_csv(path, index_col=0),
    "parquet": pd.read_parquet,
}
# These stop at Arrow columns, before any matrix exists.
ARROW = {"csv": csv.read_csv, "parquet": parquet.read_table}


def save(folder: Path, shape: tuple[int, int], form: str) -> list[Path]:
    """Write the two views."""
    rng, (n_samples, n_features) = np.random.default_rng(0), shape
    paths = [folder / f"{name}.{form}" for name in "ab"]
    subsets = [np.arange(n_samples), rng.permutation(n_samples)[: n_samples * 7 // 10]]
    for path, rows in zip(paths, subsets, strict=True):
        ids = [f"S{row:07}" for row in rows]
        columns = rng.normal(size=(n_features, len(rows))).round(4)
        if form == "csv":
            write_csv(path, {"sample": ids, path.stem: columns.T})
        else:
            names = ["sample", *(f"{path.stem}{number}" for number in range(n_features))]
            parquet.write_table(pa.table([ids, *columns], names), path, use_dictionary=False)
    return paths


def run(who: str, paths: list[Path], small: list[Path]) -> tuple[float, float]:
    """Return the seconds and megabytes that one reader takes."""
    pa.set_cpu_count(1)
    bare = (ARROW if who == "arrow" else BARE)[paths[0].suffix[1:]]
    read = imvc.read if who == "imvc" else lambda files: [bare(file) for file in files]
    read(small)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    read(paths)
    seconds = time.process_time() - start
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def in_fresh_process(function, *arguments):
    """Call a function where no earlier call has raised the peak of memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    """Print a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--formats", nargs="+", choices=BARE, default=list(BARE))
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    options = parser.parse_args()
    print("| file | imvc s | pandas s | ratio | pyarrow s | imvc MB | pandas MB |")
    print("| --- " * 7 + "|")
    for form in options.formats:
        for full in (SHAPES[name] for name in options.shapes):
            for scale in [options.scale / 10] * options.growth + [options.scale]:
                shape = tuple(int(side * scale) if side == max(full) else side for side in full)
                with tempfile.TemporaryDirectory() as big, tempfile.TemporaryDirectory() as little:
                    paths = in_fresh_process(save, Path(big), shape, form)
                    small = in_fresh_process(save, Path(little), (2000, 10), form)
                    ours, theirs = (
                        in_fresh_process(run, w, paths, small) for w in ("imvc", "pandas")
                    )
                    # Arrow's own parser is far slower than pandas' on wide files.
                    is_fair = form != "csv" or shape[0] > shape[1]
                    arrow = is_fair and in_fresh_process(run, "arrow", paths, small)[0]
                print(
                    f"| {form}, {shape[0]:,} x {shape[1]:,} | {ours[0]:.2f} | {theirs[0]:.2f} "
                    f"| {ours[0] / theirs[0]:.2f} | {f'{arrow:.2f}' if arrow else ''} "
                    f"| {ours[1]:.0f} | {theirs[1]:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
