"""The default method on the real sets, after what people do to a table before they pass it on.

    python benchmarks/forms.py [--case N] [--jobs N]

Each form is fitted as shipped, and without the rule that is meant for it. Scores are mean
ARI x 100 over the suite and the field sets. The rules were designed on these sets.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from ablation import cases, fitted_labels, real_sets
from joblib import Parallel, delayed
from markdown_tables import show
from sklearn.decomposition import PCA
from sklearn.preprocessing import minmax_scale, scale

import imvc
from imvc.numerics.linalg import dense


def is_intensities(values):
    """Tell whether a view is wide, full and continuous, as log intensities are."""
    is_whole = np.array_equal(values, values.round())
    return values.shape[1] > 50 and np.mean(values != 0) > 0.5 and not is_whole


def spread(values):
    return values.std(axis=0).mean()


def components(values, rng, standardised=False):
    prepared = imvc.stage("prepare").fit(imvc.as_views([values]), imvc.Context(1))[0]
    table = scale(dense(prepared.values)) if standardised else dense(prepared.values)
    return PCA(min(50, len(table) - 1, table.shape[1]), random_state=0).fit_transform(table)


def with_undetected(values, rng):
    """Raise the values to a proteomics scale, and zero the faintest quarter, give or take."""
    unit = spread(values)
    logs = values - values.min() + unit * rng.normal(20, 2, values.shape[1])
    seen = logs + unit * rng.normal(rng.normal(size=(len(logs), 1)), size=logs.shape)
    return logs * (seen > np.quantile(seen, 0.25))


def with_offsets(values, rng):
    return values + rng.normal(0, spread(values), (len(values), 1))


def with_gradients(values, rng):
    factors = rng.standard_normal((len(values), 12))
    return values + factors @ rng.normal(0, 0.4, (12, values.shape[1])) * values.std(axis=0)


# The change, whether it is for intensities alone, and the variant that lacks its rule.
FORMS = {
    "as stored": (lambda values, _: values, False, "as shipped"),
    "z-scored": (lambda values, _: scale(values), False, "no undoing of rescaling"),
    "scaled from 0 to 1": (
        lambda values, _: minmax_scale(values),
        False,
        "no undoing of rescaling",
    ),
    "50 principal components": (components, False, "no telling of components"),
    "the same, of z-scores": (
        partial(components, standardised=True),
        False,
        "no telling of components",
    ),
    "0 for undetected": (with_undetected, True, "no filling of zeros"),
    "samples loaded unevenly": (with_offsets, True, "as shipped"),
    "a dozen gradients in each view": (with_gradients, True, "no shared directions"),
}


def measure(group, name, case):
    warnings.simplefilter("ignore")
    views, mask, classes = list(cases(group, name))[case]
    rng, records = np.random.default_rng(case), []
    frames = [
        pd.DataFrame(view[rows], dtype=float) for view, rows in zip(views, mask.T, strict=True)
    ]
    observed = [frame.fillna(frame.mean()).fillna(0).to_numpy() for frame in frames]
    for form, (change, is_selective, without) in FORMS.items():
        changed = []
        for values, rows in zip(observed, mask.T, strict=True):
            new = values if is_selective and not is_intensities(values) else change(values, rng)
            changed.append(np.zeros((len(rows), new.shape[1])))
            changed[-1][rows] = new
        data = imvc.as_views(changed, mask)
        for column, variant in {"": "as shipped", ", without its rule": without}.items():
            labels = fitted_labels(variant, data, len(set(classes)), case)
            ari = 100 * imvc.score(classes, labels)["ari"]
            records.append({"form": form, "column": group + column, "ari": ari})
    return records


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", type=int, default=1, choices=range(3))
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    parts = Parallel(arguments.jobs)(delayed(measure)(*s, arguments.case) for s in real_sets())
    runs = pd.DataFrame([record for part in parts for record in part])
    table = runs.pivot_table("ari", "form", "column", sort=False)
    show(table, f"Mean ARI × 100, on case {arguments.case + 1} of 3")
