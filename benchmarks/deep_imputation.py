"""Held-out error of each imputer, relative to mean fill's, on sets of the suite.

python benchmarks/deep_imputation.py [SET ...]
"""

import os
import sys
import time
from pathlib import Path

import numpy as np

import imvc

METHODS = ["neighbors", "gaussian", "cra", "vigan"]


def main(names: list[str]) -> None:
    """Print a Markdown row for each set, under its first mask."""
    print("| set | " + " | ".join(METHODS) + " |\n|" + " --- |" * (len(METHODS) + 1))
    for name in names:
        views = imvc.read(Path(os.environ["IMVC_DATA"], "suite", f"{name}.npz"), fold=1)
        cells = []
        for method in METHODS:
            start = time.process_time()
            scores = imvc.impute(views, method).held_out
            ratios = [score.error / score.mean_fill_error for score in scores]
            seconds = time.process_time() - start
            cells.append(f"{np.mean(ratios):.2f} (worst {max(ratios):.2f}, {seconds:.1f} s)")
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["handwritten", "breast", "msrc", "leaves100"])
