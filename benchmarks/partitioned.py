"""Cluster Parquet views several times larger than a local Dask cluster's memory, killing a worker.

    python benchmarks/partitioned.py [--samples 3000000] [--workers 2] [--memory-mb 600]

It needs about twice the data's size in the temporary folder. The cluster listens on loopback only.
"""

import argparse
import os
import signal
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from distributed import Client, LocalCluster
from pyarrow import parquet

import imvc
from imvc.core import progress
from imvc.evaluation.scores import accuracy
from imvc.studies.resources import measured

WIDTHS, CLUSTERS, PART_ROWS = (64, 128, 32), 20, 50_000


def write_views(folder, n):
    """Write each view with its own order of parts; sample i is in cluster i % CLUSTERS."""
    rng = np.random.default_rng(0)
    centres = [rng.standard_normal((CLUSTERS, w)) * 7 / np.sqrt(2 * w) for w in WIDTHS]
    paths = [folder / f"view{width}" for width in WIDTHS]
    n_bytes = 0
    for start in range(0, n, PART_ROWS):
        ids = np.arange(start, min(start + PART_ROWS, n))
        mask = imvc.simulate_missing((len(ids), len(WIDTHS)), 0.3, random_state=start).mask
        for path, means, observed in zip(paths, centres, mask.T, strict=True):
            rows = rng.permutation(ids[observed])
            values = rng.standard_normal((means.shape[1], len(rows))) + means[rows % CLUSTERS].T
            table = pa.table({"id": rows} | {f"x{j}": column for j, column in enumerate(values)})
            path.mkdir(exist_ok=True)
            name = f"{rng.integers(10**12)}.parquet"
            parquet.write_table(table, path / name, use_dictionary=False, compression=None)
            n_bytes += values.nbytes
    return paths, n_bytes


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--samples", type=int, default=3_000_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--memory-mb", type=int, default=600, help="each worker's limit")
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=args.workers,
            threads_per_worker=1,
            memory_limit=args.memory_mb * 10**6,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=folder,
        ) as cluster,
        Client(cluster) as client,
    ):
        paths, n_bytes = write_views(Path(folder), args.samples)
        started = list(client.run(os.getpid).values())

        def kill_one(event):
            if event.task == "assigning samples" and event.done == event.total // 2:
                os.kill(started[0], signal.SIGKILL)

        model = imvc.make("auto", CLUSTERS, random_state=0)
        with progress.listen(kill_one), measured() as cost:
            found = imvc.fit_partitioned(model, paths, Path(folder) / "out")
        lost = set(started) - set(client.run(os.getpid).values())
        labels = pd.read_parquet(found.path, columns=["sample", "cluster"])
    ids, limit = labels["sample"].astype(int), args.workers * args.memory_mb * 1e6
    print(f"Data: {n_bytes / 1e9:.1f} GB, {n_bytes / limit:.1f}x all the workers' limits together")
    print(f"Workers lost: {len(lost)}, of which 1 was killed on purpose")
    print(f"Labelled: {ids.nunique():,} of {args.samples:,} samples, in {len(ids):,} rows")
    print(f"Accuracy: {100 * accuracy(ids % CLUSTERS, labels['cluster']):.1f}")
    print(f"Seconds: {cost['seconds']:.0f}; the client's peak: {cost['peak_memory_mb']:.0f} MB")


if __name__ == "__main__":
    main()
