"""The data behind the saved models, and what is recorded of each model."""

import numpy as np
import pandas as pd
from scipy import sparse

RESULTS = ("memberships_", "confidence_", "embedding_")


def draw(n, seed):
    """Three overlapping clusters in a numeric table, a clinical one and sparse counts."""
    shared, rng = np.random.default_rng(0), np.random.default_rng(seed)
    truth = np.arange(n) % 3
    assay = 0.55 * shared.normal(size=(3, 12))[truth] + rng.normal(size=(n, 12))
    assay[rng.random(assay.shape) < 0.02] = np.nan
    clinic = np.c_[truth[:, None] + rng.normal(size=(n, 2)), (truth + (rng.random(n) < 0.4)) % 3]
    words = rng.poisson(0.02 + 0.16 * (np.arange(60) % 3 == truth[:, None]))
    mask = np.c_[np.ones(n, bool), rng.random((n, 2)) > 0.25]
    return {"assay": assay, "clinic": clinic, "words": words, "mask": mask}


def as_input(stored, prefix):
    """Return (views, mask) from what `draw` gave, with IDs, column names and a category."""
    assay, clinic, words, mask = (
        stored[f"{prefix}/{key}"] for key in ("assay", "clinic", "words", "mask")
    )
    ids = [f"{prefix}{row}" for row in range(len(mask))]
    stage = np.array(["early", "middle", "late"])[clinic[:, 2].astype(int)]
    counts = pd.DataFrame.sparse.from_spmatrix(sparse.csr_matrix(words), ids)
    views = {
        "assay": pd.DataFrame(assay, ids).add_prefix("gene"),
        "clinic": pd.DataFrame({"age": clinic[:, 0], "dose": clinic[:, 1], "stage": stage}, ids),
        "words": counts.add_prefix("word"),
    }
    return views, mask


def batches(model, n):
    """Return the batches of new samples, for a model that was fitted with the batches 0 and 1."""
    return None if model.batch_ is None else np.arange(n) % 2


def observe(model, stored):
    """Return all that a user can get from a model: its own results, and those of new samples."""
    views, mask = as_input(stored, "new")
    placed = model.assign(views, mask=mask, batch=batches(model, len(mask)))
    seen = {f"new {name}": getattr(placed, name) for name in RESULTS}
    seen |= {f"own {name}": getattr(model, name) for name in (*RESULTS, "labels_", "mask_")}
    if hasattr(model, "hierarchy_"):
        seen |= {"new levels": placed.hierarchy_.to_numpy(), "levels": model.hierarchy_.to_numpy()}
        seen["splits"] = model.splits_.drop(columns="view").to_numpy(float)
    seen["sample IDs"] = model.sample_ids_.astype(str)
    if model.view_weights_ is not None:
        seen["view weights"] = model.view_weights_
    for stage, traces in model.history_.items():
        seen |= {f"history of {stage} {name}": np.array(trace) for name, trace in traces.items()}
    if hasattr(model, "partial_fit"):
        model.partial_fit(views, mask=mask)
        seen |= {f"streamed {name}": getattr(model, name) for name in RESULTS}
    return seen
