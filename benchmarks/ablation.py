"""The default method with each of its rules switched off, or a constant changed, in turn.

    python benchmarks/ablation.py [VARIANT...] [--jobs N] [--peers]

It prints mean ARI x 100 on the suite, the field sets and two groups of generated data, and each
variant's change. The left-out score gives every set the variant that does best on all the others.
It shows what choosing these constants on the sets is worth, but not what designing on them was.
With --peers, NEMO, MOFA and scanpy run on each set's first mask, and stand beside that score.
"""

import argparse
import os
import runpy
import warnings
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from markdown_tables import show
from scipy import sparse

import imvc
from imvc.plugins.auto import starts

N_CASES = 3
FRESH_SEEDS = 100
SITUATIONS = Path(__file__).parents[1] / "tests/plugins/auto/situations.py"


def without_start(position, original=starts.first_starts):
    return lambda *args: [start for p, start in enumerate(original(*args)) if p != position]


# A dotted key replaces that name in imvc.plugins.auto. Any other is a keyword of the method.
VARIANTS = {
    "as shipped": dict,
    "no recognition": lambda: {"preparation": "unskew"},
    "no pulling in of rows": lambda: {"extremes._REMOTE_BEYOND": 1e12},
    "no clipping of cells": lambda: {"extremes._WILD_BEYOND": 1e12},
    "no logs of columns": lambda: {"preparation.lognormal_columns": lambda _: np.zeros(0)},
    "events always by angle": lambda: {"encoding._FEW_EVENTS": 0},
    "no filling of zeros": lambda: {"recognition.has_undetected": lambda _: False},
    "no undoing of rescaling": lambda: {"preparation_choice.learn_rescaling": lambda _: None},
    "no telling of components": lambda: {"recognition.are_components": lambda _: False},
    "no shared directions": lambda: {"whitening._amplifications": lambda *_: {}},
    "no equalising": lambda: {"encoding.equalized": lambda *_: None},
    "no screening": lambda: {"encoding.correlated_columns": lambda _: []},
    "always standardised": lambda: {"encoding.shows_more": lambda *_: False},
    "no row normalisation": lambda: {
        "normalization.NARROW_UP_TO": 1e12,
        "normalization.has_many_directions": lambda _: False,
    },
    "row normalisation for deep counts too": lambda: {
        f"{module}.DEPTH_NORMALIZED": () for module in ("encoding", "whitening")
    },
    "row normalisation for flat views too": lambda: {
        f"{module}.has_many_directions": lambda scores: scores.shape[1] > 10
        for module in ("normalization", "subspace")
    },
    "no ceiling on row normalisation": lambda: {"normalization._CEILING": 1e12},
    "stricter agreement": lambda: {"weights.FULL_AGREEMENT": 0.35},
    "equal weights": lambda: {"scores.view_weights": lambda chosen, *_: np.ones(len(chosen))},
    "no whitening": lambda: {"local_whitening__ridge": 1e6},
    "mean fill": lambda: {"completion": "mean-fill"},
    "no view graphs": lambda: {
        "subspace._summed_graphs": lambda _, mask, __: 1e-6 * sparse.eye_array(len(mask)).tocsr()
    },
    "no k-means start": lambda: {"starts.first_starts": without_start(1)},
    "no merging start": lambda: {"starts.first_starts": without_start(2)},
    "no mixture start": lambda: {"starts._MIXTURE_FROM": 1e12},
    "no recombination": lambda: {"starts.recombined": lambda *_: []},
    "no valley start": lambda: {"starts.by_valleys": lambda *_: None},
    "no start without discrete views": lambda: {"search.compress": lambda *_: ()},
    "no margin": lambda: {"merit._MARGIN_WEIGHT": 0},
    "no modularity": lambda: {"merit._GRAPH_WEIGHT": 0},
    "no curved clusters": lambda: {"search._is_curved": lambda *_: False},
    "no multinomial": lambda: {"mixture._COUNT_WEIGHT": 0},
    "one spread": lambda: {"mixture._SPREAD_PRIOR": 1e12},
    "no neighbours' votes": lambda: {"neighbor_share": 0.0},
}


def stretched(seed):
    """Return one dominant cluster and a few small ones, all stretched along two shared factors."""
    rng = np.random.default_rng(seed)
    k, width = rng.integers(2, 6), rng.choice([3, 8, 20, 60])
    classes = np.repeat(np.arange(k), [rng.integers(300, 900), *rng.integers(12, 80, k - 1)])
    factors, views = rng.uniform(0.3, 1) * rng.normal(size=(len(classes), 2)), []
    for _ in range(rng.integers(2, 4)):
        centres = rng.uniform(6, 9) / np.sqrt(min(width, 25)) * rng.normal(size=(k, width))
        noise = factors @ rng.normal(size=(2, width)) + rng.normal(size=(len(classes), width))
        views.append(centres[classes] + noise)
    missing = imvc.simulate_missing((len(classes), len(views)), 0.3, random_state=seed)
    return views, missing.mask, classes


def cases(group, name):
    """Yield (views, mask, classes) for each of a set's cases."""
    if group == "stretched":
        yield from (stretched(1_000 + N_CASES * name + case) for case in range(N_CASES))
        return
    if group == "situations":
        for case in range(N_CASES):
            rng = np.random.default_rng(FRESH_SEEDS + case)
            views, classes = runpy.run_path(SITUATIONS)[name](rng)
            yield views, None, classes
        return
    stored = dict(np.load(Path(os.environ["IMVC_DATA"], group, f"{name}.npz")))
    for mask, order in zip(stored["masks"], stored["orders"], strict=True):
        views = [stored[f"view_{v}"][order] for v in range(mask.shape[1])]
        yield views, mask[order], stored["labels"][order]


def fitted_labels(variant, data, n_clusters, seed):
    changes = VARIANTS[variant]()
    with ExitStack() as stack:
        for key in [key for key in changes if "." in key]:
            stack.enter_context(patch(f"imvc.plugins.auto.{key}", changes.pop(key)))
        return imvc.make("auto", n_clusters, random_state=seed, **changes).fit_predict(data)


def real_sets():
    folder = Path(os.environ["IMVC_DATA"])
    return [(g, p.stem) for g in ("suite", "field") for p in sorted((folder / g).glob("*.npz"))]


def measure(group, name, variants):
    warnings.simplefilter("ignore", imvc.ImvcWarning)
    records = []
    for seed, (views, mask, classes) in enumerate(cases(group, name)):
        data = imvc.as_views(views, mask)
        for variant in variants:
            found = imvc.score(classes, fitted_labels(variant, data, len(set(classes)), seed))
            scores = {key: 100 * found[key] for key in ("ari", "accuracy")}
            place = {"group": group, "set": str(name), "case": seed}
            records.append(place | {"variant": variant} | scores)
    return records


def measure_peers(group, name):
    from peer_models import ANALYSTS
    from peers import load_case, prepare_for_peer

    warnings.simplefilter("ignore")
    views, classes = load_case(name, 0)
    prepare_for_peer(views, name, "raw")
    found = {peer: run(views, len(set(classes))) for peer, run in ANALYSTS.items()}
    return {peer: 100 * imvc.score(classes, labels)["ari"] for peer, labels in found.items()}


def show_headline(runs, picks, sets, jobs):
    index = pd.MultiIndex.from_tuples(sets, names=["group", "set"])
    first = runs[runs.case == 0].pivot_table("ari", ["group", "set"], "variant").loc[index]
    table = pd.DataFrame(Parallel(jobs)(delayed(measure_peers)(*each) for each in sets), index)
    table.insert(0, "auto, left out", [first.loc[each, picks[each]] for each in sets])
    table.insert(1, "auto", first["as shipped"])
    means = table.groupby("group", sort=False).mean().T
    means.insert(0, f"all {len(sets)} sets", table.mean())
    show(means.rename_axis("method"), "Mean ARI × 100, on the first mask")
    show(table, "By set")


def main(variants, jobs, with_peers):
    real = real_sets()
    sets = real + [("situations", each.__name__) for each in runpy.run_path(SITUATIONS)["ALL"]]
    sets += [("stretched", number) for number in range(12)]
    parts = Parallel(jobs)(delayed(measure)(*each, variants) for each in sets)
    runs = pd.DataFrame([r for part in parts for r in part])
    means = runs.groupby(["group", "set", "variant"])
    ari, accuracy = (means[key].mean().unstack()[variants] for key in ("ari", "accuracy"))
    picks = (ari.sum() - ari).idxmax(axis=1)
    own = pd.DataFrame({"ARI": ari["as shipped"], "accuracy": accuracy["as shipped"]})
    own["left-out ARI"] = [ari.loc[each] for each in picks.items()]
    own["left-out accuracy"] = [accuracy.loc[each] for each in picks.items()]
    if with_peers:
        show_headline(runs, picks, real, jobs)
    show(own.groupby("group").mean(), "auto, over three masks")
    changes = ari.sub(ari["as shipped"], axis=0)
    table = changes.groupby("group").mean().T.assign(worst=changes.min(), best=changes.max())
    show(table, "The change in ARI × 100 with each variant; the worst and best are single sets")
    show(own.loc[["suite", "field", "situations"]], "auto by set, over three masks")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variants", nargs="*", help=f"some of: {', '.join(VARIANTS)}")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--peers", action="store_true")
    arguments = parser.parse_args()
    chosen = list(dict.fromkeys(["as shipped", *(arguments.variants or VARIANTS)]))
    main(chosen, arguments.jobs, arguments.peers)
