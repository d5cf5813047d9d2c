"""How the default method holds up away from the suite's stored cases.

    python benchmarks/robustness.py [CHECK...]

Each check prints mean accuracies in percent. The comparisons with `nemo` need contrib/imvc-omics.
"""

import argparse
import os
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from sklearn import datasets

import imvc
from imvc.evaluation.scores import accuracy

N_CASES = 3


@cache
def suite():
    """Return each set's complete views, classes, masks and orders, by name."""
    sets = {}
    for path in sorted(Path(os.environ["IMVC_DATA"], "suite").glob("*.npz")):
        stored = np.load(path)
        views = [stored[f"view_{v}"] for v in range(stored["masks"].shape[2])]
        sets[path.stem] = views, stored["labels"], stored["masks"], stored["orders"]
    return sets


def fit(views, truth, mask, seed=0, method="auto"):
    model = imvc.make(method, len(set(truth)), random_state=seed)
    return 100 * accuracy(truth, model.fit_predict(views, mask=mask))


def drawn(views, truth, rate, protocol="per-view", method="auto", repeats=N_CASES):
    """Return the mean accuracy over freshly drawn masks."""
    masks = (
        imvc.simulate_missing(views, rate, protocol, labels=truth, random_state=100 + seed).mask
        for seed in range(repeats)
    )
    return np.mean([fit(views, truth, mask, seed, method) for seed, mask in enumerate(masks)])


def show(title, scores):
    each = ", ".join(f"{name} {score:.1f}" for name, score in scores.items())
    print(f"{title}: {np.mean(list(scores.values())):.1f} ({each})", flush=True)


def simulated_sets():
    return {name: s[:2] for name, s in suite().items() if not any(np.isnan(v).any() for v in s[0])}


def published():
    """The settings of the best published figures."""
    views, truth, *_ = suite()["handwritten"]
    print(f"handwritten, 50% of each view removed: {drawn(views, truth, 0.5):.1f}")
    views, truth, *_ = suite()["scene15"]
    print(f"scene15, two views, half incomplete: {drawn(views[:2], truth, 0.5, 'paired'):.1f}")


def noise():
    """The suite's first cases, alone, with a view of pure noise, and in other units."""
    plain, noisy, rescaled = {}, {}, {}
    for name, (views, truth, masks, _) in suite().items():
        extra = 1000 * np.random.default_rng(0).standard_normal((len(truth), 5000), np.float32)
        with_extra = np.column_stack([masks[0], np.ones(len(truth), bool)])
        plain[name] = fit(views, truth, masks[0])
        noisy[name] = fit([*views, extra], truth, with_extra)
        rescaled[name] = fit([views[0].astype(float) * 1000, *views[1:]], truth, masks[0])
    show("plain", plain)
    show("with a noise view", noisy)
    show("first view x 1000", rescaled)


def seeds():
    """The standard deviation over five seeds, each with its own row order."""
    spread = {}
    for name, (views, truth, masks, _) in suite().items():
        orders = [np.random.default_rng(seed).permutation(len(truth)) for seed in range(5)]
        scores = [
            fit([view[order] for view in views], truth[order], masks[0][order], seed)
            for seed, order in enumerate(orders)
        ]
        spread[name] = np.std(scores, ddof=1)
    show("deviation", spread)


def unequal():
    """Separated clusters of sizes 20:5:1."""
    cases = (imvc.make_blobs((1000, 250, 50), seed=seed) for seed in range(10))
    scores = [fit(views, truth, mask) for views, mask, truth in cases]
    print(f"sizes 20:5:1, the worst of 10: {min(scores):.1f}")


def patterns():
    """Beside `nemo`, when missingness follows the clusters or is extreme."""
    for method in ("auto", "nemo"):
        sets = simulated_sets().items()
        scores = {name: drawn(*data, 0.3, "by-cluster", method, 1) for name, data in sets}
        show(f"{method}, missing by cluster", scores)
        score = drawn(*simulated_sets()["handwritten"], 0.7, method=method)
        print(f"{method}, handwritten with 70% of each view removed: {score:.1f}")


def fresh():
    """Masks that were never stored, and tables from outside the suite split into views."""
    show("fresh masks", {name: drawn(*data, 0.3) for name, data in simulated_sets().items()})
    for method in ("auto", "nemo", "concat"):
        scores = {}
        for name in ("iris", "wine", "breast_cancer", "digits"):
            table, truth = getattr(datasets, f"load_{name}")(return_X_y=True)
            views = np.array_split(table, 2 if name == "iris" else 3, axis=1)
            scores[name] = drawn(views, truth, 0.3, method=method)
        show(f"{method}, scikit-learn's tables", scores)


def landmarks():
    """The four largest sets, learning on all samples and on a quarter."""
    largest = sorted(suite().items(), key=lambda item: -len(item[1][1]))[:4]
    for share in (1, 0.25):
        scores = {}
        for name, (views, truth, masks, _) in largest:
            model = imvc.make("auto", len(set(truth)), landmarks=int(share * len(truth)))
            fits = (
                model.set_params(random_state=seed).fit_predict(views, mask=mask)
                for seed, mask in enumerate(masks)
            )
            scores[name] = 100 * np.mean([accuracy(truth, labels) for labels in fits])
        show(f"{share:.0%} as landmarks", scores)


CHECKS = {f.__name__: f for f in (published, noise, seeds, unequal, patterns, fresh, landmarks)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"of: {', '.join(CHECKS)}")
    warnings.simplefilter("ignore", imvc.ImvcWarning)
    for check in parser.parse_args().checks or CHECKS:
        CHECKS[check]()
