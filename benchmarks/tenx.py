"""Time reading a 10x folder beside scanpy, which must be installed.

    python benchmarks/tenx.py                     # 100,000 cells, 500 counts of genes in each

Each figure is the least CPU time of some fresh processes, after imports and a small first read;
memory is the rise of the process's peak. Both sides read the genes and the antibodies.
"""

import argparse
import gzip
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from reading import in_fresh_process
from scipy import io, sparse

N_GENES, N_ANTIBODIES = 33_000, 30


def save(folder: Path, n_cells: int, per_cell: int) -> None:
    """Write the three files as Cell Ranger does: features x cells, a cell at a time."""
    rng, n_features = np.random.default_rng(0), N_GENES + N_ANTIBODIES
    gaps = rng.integers(1, 2 * n_features // per_cell, (n_cells, per_cell), dtype=np.int32)
    features = gaps.cumsum(axis=1, dtype=np.int32)
    cells, places = np.nonzero(features < n_features)
    entries = (rng.geometric(0.5, len(cells)), (features[cells, places], cells))
    with gzip.open(folder / "matrix.mtx.gz", "wb", 1) as file:
        io.mmwrite(file, sparse.coo_array(entries, shape=(n_features, n_cells)), symmetry="general")
    kinds = ["Gene Expression"] * N_GENES + ["Antibody Capture"] * N_ANTIBODIES
    lists = {
        "features": (f"ENSG{n:011}\tG{n}\t{kind}" for n, kind in enumerate(kinds)),
        "barcodes": ("".join(row) + "-1" for row in rng.choice(list("ACGT"), (n_cells, 24))),
    }
    for name, lines in lists.items():
        (folder / f"{name}.tsv.gz").write_bytes(gzip.compress("\n".join([*lines, ""]).encode()))


def run(who: str, folder: Path, small: Path) -> tuple[float, float]:
    """Return the seconds and megabytes that one reader takes."""

    def read(path: Path) -> list:
        if who == "imvc":
            import imvc

            return [view.values for view in imvc.read(path)]
        import scanpy

        return [scanpy.io.read_10x_mtx(path, gex_only=False).X]

    read(small)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    matrices = read(folder)
    seconds = time.process_time() - start
    assert all(map(sparse.issparse, matrices))
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def main() -> None:
    """Print a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cells", type=int, default=100_000)
    parser.add_argument("--per-cell", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as big, tempfile.TemporaryDirectory() as little:
        in_fresh_process(save, Path(big), options.cells, options.per_cell)
        in_fresh_process(save, Path(little), 50, options.per_cell)
        print("| reader | CPU s | MB |\n| --- | --- | --- |")
        for who in ("imvc", "scanpy"):
            runs = [
                in_fresh_process(run, who, Path(big), Path(little)) for _ in range(options.repeats)
            ]
            print("| {} | {:.1f} | {:,.0f} |".format(who, *min(runs)), flush=True)


if __name__ == "__main__":
    main()
