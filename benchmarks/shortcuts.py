"""What each approximation costs: a method's accuracy with its defaults, and without the shortcut.

    python benchmarks/shortcuts.py [METHOD...]

Scores are means over three masks. A loss is the score without the shortcut less the default's.
"Seed" is the largest change in a set's score when only the seed changes: smaller losses are chance.
The sets are those on which the shortcut is taken, and the fit without it is still affordable.
"""

import argparse
import time
import warnings
from contextlib import ExitStack
from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd
from ablation import cases
from markdown_tables import show
from peers import DATA

import imvc
from imvc.evaluation.scores import accuracy

ALL, LONGER = 10**6, 3
KERNEL = "kernel rank", {"gaussian-kernel.rank": "full"}
SCHEDULE = "short schedule", {"longer": True}
LARGE, SOME = "reuters,leaves100,handwritten,bdgp,citeseer,scene15", "reuters,snare_cellmix,bdgp"
FEW, SMALL = "reuters,snare_cellmix", "buaa,msrc,breast,sources416"
SHORTCUTS = [
    *((method, *KERNEL, LARGE) for method in ("ee-imvc", "lf-imvc", "os-lf-imvc")),
    *((method, *KERNEL, SOME) for method in ("mkkm-ik", "ckkimc", "coreg-centroid", "cotrain")),
    *((method, *KERNEL, FEW) for method in ("cokl", "limkkc", "mkkm-ik-mkc", "kcca", "mvkkm")),
    ("concat", "compression", {"max_width": ALL, "max_columns": ALL}, "msrc,sources416,cub,bdgp"),
    ("imsr", "compression", {"pca.n_components": ALL}, "buaa,msrc,breast,sources416,prokaryotic"),
    ("imsc-agl", "candidates", {"exact_up_to": ALL}, "prokaryotic,cub"),
    ("mvsc", "candidates", {"n_candidates": None}, "buaa,bbcsport,breast"),
    ("mvec", "landmarks", {"landmarks": None}, "prokaryotic,cub"),
    ("auto", "landmarks", {"landmarks": None}, "blobs"),
    ("sumo", "short schedule", {"n_runs": 60, "max_iter": 500}, SMALL),
    ("mrgcn", "short schedule", {"epochs": 100}, SMALL),
    ("integrao", "short schedule", {"epochs": 300}, "buaa,breast"),
    *(
        (method, *SCHEDULE, SMALL)
        for method in ("cpspan", "imc-dsm", "pmvc-cgan", "aimc", "completer", "cra", "vigan")
    ),
]


@cache
def cases_of(name):
    if name == "blobs":
        found = (imvc.make_blobs([1_000] * 15, separation=4, seed=seed) for seed in range(3))
    else:
        found = cases("suite" if (DATA / "suite" / f"{name}.npz").exists() else "field", name)
    return [(imvc.as_views(views, mask), classes) for views, mask, classes in found]


def score(method, name, first_seed=0, longer=False, **settings):
    """Return the mean accuracy and the CPU seconds."""
    scores, start = [], time.process_time()
    with ExitStack() as stack:
        if longer:
            from imvc.plugins.deep import training

            steps = training.automatic_steps
            stack.enter_context(
                patch.object(training, "automatic_steps", lambda *args: LONGER * steps(*args))
            )
        for seed, (views, classes) in enumerate(cases_of(name), start=first_seed):
            model = imvc.make(method, len(set(classes)), random_state=seed, **settings)
            scores.append(100 * accuracy(classes, model.fit_predict(views)))
    return np.mean(scores), time.process_time() - start


def main(methods):
    rows = []
    for method, shortcut, settings, names in SHORTCUTS:
        for name in names.split(",") if method in methods or not methods else ():
            other = score(method, name, first_seed=10)[0]
            (default, quick), (exact, slow) = score(method, name), score(method, name, **settings)
            figures = default, exact, exact - default, abs(other - default), slow / quick
            rows.append((method, shortcut, name, *figures))
    columns = ["method", "shortcut", "set", "default", "without", "loss", "seed", "time saved"]
    table = pd.DataFrame(rows, columns=columns)
    summary = table.groupby("shortcut", sort=False).agg(
        **{
            "methods": ("method", "nunique"),
            "pairs of method and set": ("loss", "size"),
            "mean loss": ("loss", "mean"),
            "worst loss": ("loss", "max"),
            "losses over 2": ("loss", lambda losses: int((losses > 2).sum())),
            "gains over 2": ("loss", lambda losses: int((losses < -2).sum())),
            "seed": ("seed", "max"),
        }
    )
    show(summary, "Points of accuracy lost to each shortcut")
    show(table.set_index(["method", "shortcut", "set"]), "By set; the time saved is a factor")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*")
    warnings.simplefilter("ignore", imvc.ImvcWarning)
    main(parser.parse_args().methods)
