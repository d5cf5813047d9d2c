"""Measure which new cohorts `predict` refuses, and how well it aligns them.

Each set is split in two. A model is fitted on one half, and each view of the other half is offered
to it alone: as it is, in parts, and spoiled. IMVC_DATA names the data's folder.

    python benchmarks/cohorts.py [--method auto] [--sets design|other|all] [--seed 0] [--cost]
"""

import argparse
import os
import re
import time
import timeit
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import imvc
from imvc.model.profiles import Profile

DATA = Path(os.environ["IMVC_DATA"])
HONEST = ["half", "class", "five samples", "three of a class", "one sample", "other depth"]
MOST_ROWS = 400


def honest(values: Any, labels: Any, rng: np.random.Generator) -> Iterator[tuple[str, Any]]:
    yield "half", values
    for label in np.unique(labels):
        yield "class", values[labels == label]
        yield "three of a class", values[labels == label][:3]
    for _ in range(10):
        yield "five samples", rng.choice(values, 5, replace=False)
        yield "one sample", rng.choice(values, 1)


def spoiled(values: Any, rng: np.random.Generator) -> Iterator[tuple[str, Any]]:
    yield "z-scored", z_scores(values)
    yield "shuffled", values[:, rng.permutation(values.shape[1])]
    yield "times 10", values * 10
    yield "over 10", values / 10
    if np.nanmin(values) >= 0 and np.nanmax(values) > 30:
        yield "logged", np.log2(1 + values)
    elif 3 < np.nanmax(values) < 40 and (np.nan_to_num(values) % 1).any():
        yield "unlogged", 2**values


def z_scores(values: Any) -> Any:
    deviations = np.nanstd(values, axis=0)
    return (values - np.nanmean(values, axis=0)) / np.where(deviations > 0, deviations, 1)


def offer(model: imvc.Pipeline, name: str, values: Any) -> dict[str, Any]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model.predict({name: values})
        except imvc.DataError as error:
            if "resemble" not in str(error):
                raise
            return {"refused": True, "warned": False, "why": str(error).split(": ")[1][:60]}
    return {"refused": False, "warned": any("resemble" in str(w.message) for w in caught)}


def trials(path: Path, method: str, seed: int, means_only: bool) -> Iterator[dict[str, Any]]:
    data, rng = np.load(path), np.random.default_rng(seed)
    labels = data["labels"]
    views = {key: data[key].astype(float) for key in data if key.removeprefix("view_").isdigit()}
    first = rng.permutation(len(labels)) < len(labels) / 2
    model = imvc.make(method, len(np.unique(labels)), random_state=seed)
    model.fit({name: values[first] for name, values in views.items()})
    if means_only:
        model = model.with_state(replace(model.state_, profiles=None))
    for name, values in views.items():
        new = ~first & ~np.isnan(values).all(axis=1)
        some = rng.permutation(values[new])[:MOST_ROWS]
        cohorts = list(honest(values[new], labels[new], rng))
        if re.search("for depth|log-ratios", str(model.choices_[name])) and not (some % 1).any():
            for counts in (rng.binomial(some.astype(int), 0.2), rng.poisson(5 * some)):
                cohorts.append(("other depth", counts))
        for kind, cohort in cohorts:
            yield {"set": path.stem, "view": name, "kind": kind, **offer(model, name, cohort)}
        usual = model.predict({name: some}, check=False)
        for kind, cohort in spoiled(some, rng):
            row = {"set": path.stem, "view": name, "kind": kind, **offer(model, name, cohort)}
            given = {name: cohort}
            row["kept"] = np.mean(model.predict(given, check=False) == usual)
            if kind != "shuffled":
                row["aligned"] = np.mean(model.predict(given, align=True, check=False) == usual)
            yield row


def studies(method: str, seed: int) -> None:
    def read(*parts: str) -> pd.DataFrame:
        return pd.read_csv(DATA.joinpath(*parts), index_col=0)

    views = {name: read("breast-tcga", f"{name}.csv") for name in ("mrna", "mirna", "protein")}
    model = imvc.make(method, 3, random_state=seed).fit(views)
    scored = views["mrna"].apply(z_scores)
    for title, given in (("alone", {}), ("with the other views", views)):
        usual = model.predict(given | {"mrna": views["mrna"]})
        ari = adjusted_rand_score(usual, model.predict(given | {"mrna": scored}, align=True))
        print(f"z-scored breast mRNA, aligned, {title}: ARI {ari:.3f} with the unchanged cohort")
    versions = [read("studies", "gbm-two-versions", f"{name}.csv") for name in ("first", "second")]
    for old, new in (versions, versions[::-1]):
        model = imvc.make(method, 4, random_state=seed).fit({"rna": old})
        before = pd.Series(model.labels_, model.sample_ids_)[old.index.intersection(new.index)]
        kept = [
            np.mean(
                pd.Series(model.predict({"rna": new}, **how), new.index)[before.index] == before
            )
            for how in ({"check": False}, {"align": True})
        ]
        print(
            f"glioblastoma, fitted on {len(old)}: refused {offer(model, 'rna', new)['refused']}; "
            f"{kept[0]:.1%} keep their cluster unchecked, {kept[1]:.1%} aligned"
        )


def costs(method: str, seed: int) -> None:
    """Print the CPU time that goes to summarising views, and to checking them."""
    for size in (70, 333_334):
        views, mask, _ = imvc.make_blobs((size,) * 3)
        model, data = imvc.make(method, 3, random_state=seed), imvc.as_views(views, mask)
        fit = least_time(partial(model.fit, data))
        summary = least_time(partial(summarize, data, model.schema_))
        plain, checked = (least_time(partial(model.predict, data, check=c)) for c in (False, True))
        print(
            f"{3 * size:,} samples, in ms: fit {fit * 1e3:,.0f}, summaries {summary * 1e3:.1f}; "
            f"predict {plain * 1e3:,.1f}, with the check {checked * 1e3:,.1f}"
        )


def summarize(data: imvc.Views, schema: Any) -> None:
    list(map(Profile.of, data, schema, strict=True))


def least_time(work: Any) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--sets", choices=["design", "other", "all"], default="all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--means-only", action="store_true", help="as a format-1 file is checked")
    parser.add_argument("--cost", action="store_true", help="measure only the time")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    if given.cost:
        costs(given.method, given.seed)
        return
    paths = sorted([*DATA.glob("field/*.npz"), *DATA.glob("suite/*.npz")])
    paths = {"design": paths[::2], "other": paths[1::2], "all": paths}[given.sets]
    table = pd.DataFrame(
        row for path in paths for row in trials(path, given.method, given.seed, given.means_only)
    )
    is_honest = table["kind"].isin(HONEST)
    table["harmless"] = ~table["refused"] & (table["kept"] >= 0.95)
    table["missed"] = ~is_honest & ~table["refused"] & ~table["harmless"]
    counted = {name: (name, "sum") for name in ("refused", "warned", "harmless", "missed")}
    summary = table.groupby("kind", sort=False).agg(
        cohorts=("set", "size"), **counted, aligned=("aligned", "median")
    )
    print(summary.round(2).to_string(), end="\n\n")
    wrong = table["missed"] | is_honest & (table["refused"] | table["warned"])
    print(table[wrong].drop(columns=["harmless", "missed"]).round(2).to_string(index=False))
    if not given.means_only:
        studies(given.method, given.seed)


if __name__ == "__main__":
    main()
