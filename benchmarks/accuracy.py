"""Every method with its defaults, on the suite and the field sets.

    python benchmarks/accuracy.py [--results DIR] [--jobs N]

Scores are accuracy on the suite and ARI on the field sets, both x 100, on the first mask.
"Ahead" counts the sets on which a method scores above `concat`. A method that does not finish
every run is left out. With --results, finished runs are kept there, and not repeated.
"""

import argparse
import os
import tempfile
from pathlib import Path

import pandas as pd
from markdown_tables import show

import imvc

TEXT = {"bbcsport", "citeseer", "reuters", "sources416"}
SCORES = {"suite": "accuracy", "field": "ari"}
KINDS = ["text", "other suite", "bulk omics", "single-cell", "other field"]


def kinds_of_sets(names):
    index = pd.read_csv(Path(os.environ["IMVC_DATA"], "field", "index.csv"), index_col="name")
    fields = index.field.str.extract("^(bulk omics|single-cell)", expand=False)
    fields = fields.fillna("other field")
    return [fields.get(name, "text" if name in TEXT else "other suite") for name in names]


def main(results, jobs):
    parts = []
    for group, score in SCORES.items():
        study = Path(__file__).with_name(f"{group}.yaml")
        found = imvc.bench(study, Path(results, group), repeats=1, jobs=jobs).runs
        parts.append(found.assign(group=group, score=100 * found[score]))
    runs = pd.concat(parts).query("oracle == ''")
    unfinished = runs.method[runs.status != "ok"].unique()
    runs = runs[~runs.method.isin(unfinished)]
    scores = runs.pivot_table("score", ["group", "dataset"], "method")
    table = scores.groupby("group").mean().T[list(SCORES)]
    table["ahead, of 30"] = scores.gt(scores["concat"], axis=0).sum()
    table["seconds"] = runs.groupby("method").cpu_seconds.mean()
    table = table.loc[(table.suite + table.field).sort_values(ascending=False).index]
    families = {spec.name: spec.family for spec in imvc.list_methods()}
    table.insert(0, "family", [families.get(name, "baseline") for name in table.index])
    by_kind = scores.groupby(kinds_of_sets(scores.index.get_level_values("dataset"))).mean().T
    table = table.join(by_kind[KINDS])
    leaders = (table.groupby("family").cumcount() < 2) | (table.family == "baseline")
    show(table[leaders], "The two best of each family, and the baselines", {"seconds": 2})
    show(table, "Every method", {"seconds": 2})
    for group, score in SCORES.items():
        show(scores.loc[group].T.loc[table.index], f"{group}: {score} × 100")
    print(f"Left out, since some run did not finish: {', '.join(unfinished) or 'none'}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", metavar="DIR")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(arguments.results or folder, arguments.jobs)
