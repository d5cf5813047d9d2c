"""Time whole imvc processes beside the mere import of iMML's clustering module.

    python benchmarks/startup.py --repeats 5
    python benchmarks/startup.py --large 100000

The commands take turns, so that a busy machine slows them alike. The breast tables come from
$IMVC_DATA. With --large, synthetic CSV files of that many samples are clustered as well.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import imvc
from imvc.io.results.writers import write_csv
from imvc.report import terminal

IMVC = [sys.executable, "-m", "imvc"]
PEER = "import imml.cluster"


def seconds(command):
    """Return the wall time and the processor time of a process."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def synthetic_tables(folder, n_samples):
    views, mask, _ = imvc.make_blobs([n_samples // 10] * 10, (64, 128, 32))
    for name, values, observed in zip("abc", views, mask.T, strict=True):
        ids = [f"s{row}" for row in observed.nonzero()[0]]
        write_csv(folder / f"{name}.csv", {"id": ids, name: values[observed].round(4)})
        yield folder / f"{name}.csv"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--large", type=int, metavar="N")
    arguments = parser.parse_args()
    breast = Path(os.environ["IMVC_DATA"]) / "breast-tcga"
    tables = [breast / f"{name}.csv" for name in ("mrna", "mirna", "protein")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "mrna.csv").write_text("\n".join(tables[0].read_text().splitlines()[:2]))
        result = ["-o", folder / "out", "--force"]
        commands = {
            PEER: [sys.executable, "-c", PEER],
            "imvc --help": [*IMVC, "--help"],
            "imvc methods": [*IMVC, "methods"],
            "imvc cluster, breast tables": [*IMVC, "cluster", *tables, "-k", "3", *result],
            "imvc predict, one sample": [*IMVC, "predict", folder / "out", folder / "mrna.csv"],
        }
        if n := arguments.large:
            large = synthetic_tables(folder, n)
            commands[f"imvc cluster, {n:,} samples"] = [*IMVC, "cluster", *large, "-k10", *result]
        rounds = [list(map(seconds, commands.values())) for _ in range(arguments.repeats)]
    rows = [
        (label, *map(median, zip(*times, strict=True)))
        for label, times in zip(commands, zip(*rounds, strict=True), strict=True)
    ]
    terminal.print_table(
        ["process", "seconds", "CPU seconds", "CPU, as a share of the import"],
        [(*row, row[2] / rows[0][2]) for row in rows],
    )


if __name__ == "__main__":
    main()
