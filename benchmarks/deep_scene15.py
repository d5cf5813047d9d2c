"""COMPLETER in its paper's setting: two views of Scene-15, with half of the samples incomplete.

python benchmarks/deep_scene15.py
"""

import os
import time
from pathlib import Path

import numpy as np

import imvc

N_RUNS = 5


def main() -> None:
    """Print accuracy and NMI in percent, over masks and seeds."""
    stored = np.load(Path(os.environ["IMVC_DATA"], "suite", "scene15.npz"))
    views, truth = [stored["view_0"], stored["view_1"]], stored["labels"]
    runs = []
    for seed in range(N_RUNS):
        mask = imvc.simulate_missing(views, 0.5, "paired", random_state=seed).mask
        model, start = imvc.make("completer", 15, random_state=seed), time.process_time()
        scores = imvc.score(truth, model.fit_predict(views, mask=mask))
        runs.append([100 * scores["accuracy"], 100 * scores["nmi"], time.process_time() - start])
    for name, values in zip(["accuracy", "NMI", "CPU seconds"], np.transpose(runs), strict=True):
        print(f"{name}: {values.mean():.1f} ± {values.std(ddof=1):.1f}")


if __name__ == "__main__":
    main()
