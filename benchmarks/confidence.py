"""Whether confidence is the chance of staying with one's cluster in a refit.

    python benchmarks/confidence.py check    # on the field sets, and on shuffled copies
    python benchmarks/confidence.py train    # the coefficients for imvc/model/calibration.py

Both read the folder that IMVC_DATA names. `check` uses each set's first mask, `train` the others.
"""

import argparse
import os
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from no_structure import shuffle_columns, without_structure
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import make_circles, make_moons
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

import imvc
from imvc.evaluation.refits import Disturbance, refit, stays
from imvc.inputs.schema import convert
from imvc.io import read_dataset
from imvc.model import calibration
from imvc.model.confidence import CONFIDENT, support
from imvc.report import terminal

NAMES = [*calibration.SAMPLE_COEFFICIENTS, *calibration.CLUSTER_COEFFICIENTS]
N_DRAWN = 200
# Noise has its own ceiling, and is here only to show what a poor fit looks like.
NOISE_WEIGHT = 0.3


def real_sets(case, *folders):
    for folder in folders:
        for path in sorted(Path(os.environ["IMVC_DATA"], folder).glob("*.npz")):
            data = read_dataset(path)
            views = data.views.hide(data.masks[case]).take(data.orders[case])
            yield path.stem, views, len(np.unique(data.labels))


def staying(model, views, runs):
    """Each sample's share of the refits on 80% of the samples in which it kept its cluster."""
    stayed = np.full((runs, views.n_samples), np.nan)
    for run in range(runs):
        found = refit((clone(model), views), Disturbance("subsampled", model.seed_, run))
        drawn = found >= 0
        stayed[run, drawn] = stays(model.labels_[drawn], found[drawn], model.n_clusters)
    return np.nanmean(stayed, axis=0)


def print_tenths(claimed, measured, title):
    claimed, measured = np.concatenate(claimed), np.concatenate(measured)
    by_rank = np.array_split(np.argsort(claimed), 10)
    by_value = [np.flatnonzero(np.minimum(claimed * 10, 9).astype(int) == t) for t in range(10)]
    for name, parts in (("rank", by_rank), ("value", by_value)):
        rows = [(len(p), claimed[p].mean(), measured[p].mean()) for p in parts if len(p)]
        terminal.print_table(["samples", "claimed", "stayed"], rows, f"{title}, tenths by {name}")


def check(options):
    claimed, measured, rows = [], [], []
    for name, views, k in real_sets(0, "field"):
        model = imvc.make(options.method, k, random_state=1)
        noise = clone(model).fit(shuffle_columns(views, np.random.default_rng(1)))
        claimed.append(model.fit(views).confidence_)
        measured.append(staying(model, views, options.runs))
        sure = np.mean(noise.confidence_ >= CONFIDENT)
        rows.append([name, claimed[-1].mean(), measured[-1].mean(), sure])
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    terminal.print_table(["set", "claimed", "stayed", "confident when shuffled"], rows)
    print_tenths(claimed, measured, "All samples")
    drawn = [np.random.default_rng(0).choice(len(each), 1_000) for each in claimed]
    print_tenths(
        *(list(map(np.take, x, drawn, strict=True)) for x in (claimed, measured)), "Sets alike"
    )
    rows = []
    for name, method, views, k in narrow_sets(np.random.default_rng(1)):
        model = imvc.make(method, k, random_state=1).fit(views)
        rows.append([name, model.confidence_.mean(), staying(model, views, options.runs).mean()])
    table = pd.DataFrame(rows).groupby(0).mean().reset_index()
    terminal.print_table(["narrow data", "claimed", "stayed"], table.to_numpy().tolist())


def lessons(rng):
    """Yield a data set's name, its kind, a method, views and a number of clusters."""
    for name, views, k in [*real_sets(1, "field", "suite"), *real_sets(2, "field")]:
        small = views.take(np.sort(rng.permutation(views.n_samples)[: rng.choice([200, 800])]))
        if k <= 30:
            yield name, "true", "auto", views, k
            yield name, "other", str(rng.choice(["auto", "concat"])), small, int(rng.integers(2, 9))
            yield name, "noise", "auto", shuffle_columns(small, rng), int(rng.choice([2, 3, k]))
    for seed in range(24):
        k, widths = 2 + seed % 4, [(12, 20, 16), (50, 100), (30,)][seed % 3]
        arrays, mask, _ = imvc.make_blobs(
            rng.integers(20, 150, k), widths, separation=[3, 5, 8, 12][seed // 6], seed=seed
        )
        yield "blobs", "other", ["auto", "concat"][seed % 5 == 0], imvc.as_views(arrays, mask), k
    for seed in range(0, 100, 10):
        yield "noise", "noise", "auto", without_structure(seed)[1], 2 + seed % 3
    for name, method, views, k in narrow_sets(rng):
        yield name, "other", method, views, k


def narrow_sets(rng):
    """Yield rings and moons in one or two views, and groups along one or two columns."""
    for seed in range(16):
        n, noise = int(rng.choice([100, 300, 800])), rng.choice([0.03, 0.06, 0.12])
        name, make = [("rings", partial(make_circles, factor=0.4)), ("moons", make_moons)][seed % 2]
        views = []
        for _ in range(1 + seed // 2 % 2):
            points, shape = make(n, noise=noise, random_state=int(rng.integers(1_000)))
            views.append(points[np.argsort(shape, kind="stable")])
        yield name, "auto", imvc.as_views(views), 2
    for seed in range(16):
        k, widths = 2 + seed % 3, [(1,), (1,), (1, 1), (2,)][seed % 4]
        centres = rng.integers(k, size=(rng.choice([60, 200, 600]), 1)) * [0, 3, 6, 12][seed // 4]
        views = [rng.normal(centres, size=(len(centres), width)) for width in widths]
        yield f"columns {widths}", ["auto", "concat"][seed % 5 == 0], imvc.as_views(views), k


def regress(table):
    """The support keeps its coefficient: with hard memberships, it alone tells samples apart."""
    fixed = calibration.SAMPLE_COEFFICIENTS["support"]
    options = {"offset": fixed * table["support"], "var_weights": table["weight"]}
    found = GLM(table["chance"], table[NAMES[1:]], Binomial(), **options).fit().params
    return np.r_[fixed, found]


def train(options):
    rng, tables = np.random.default_rng(0), []
    for name, kind, method, views, k in lessons(rng):
        model = imvc.make(method, k, random_state=0).fit(views)
        features, memberships = (
            model.state_.features(convert(model.schema_, views)),
            model.memberships_,
        )
        own = calibration.sample_signs(
            support(model.state_.classifiers, features, memberships), memberships
        )
        shared = calibration.cluster_signs(features, model.embedding_, memberships)
        table = pd.DataFrame(np.r_[own, shared[:, model.labels_]].T, columns=NAMES).assign(
            set=name,
            kind=kind,
            chance=staying(model, views, options.runs),
            weight={"true": 1 + views.n_samples / 2_500, "noise": NOISE_WEIGHT}.get(kind, 1),
        )
        tables.append(table.sample(N_DRAWN, replace=True, random_state=0))
    table = pd.concat(tables, ignore_index=True)
    real = dict(list(table[table["kind"] == "true"].groupby("set")))
    claimed = [
        expit(own[NAMES] @ regress(table[table["set"] != name])) for name, own in real.items()
    ]
    print_tenths(claimed, [own["chance"] for own in real.values()], "Each real set left out")
    terminal.say(str(dict(zip(NAMES, regress(table).round(2).tolist(), strict=True))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["check", "train"])
    parser.add_argument("--runs", type=int, default=6, help="refits of each data set")
    parser.add_argument("--method", default="auto", help="the method to check")
    chosen = parser.parse_args()
    warnings.simplefilter("ignore", imvc.ImvcWarning)
    {"check": check, "train": train}[chosen.part](chosen)
