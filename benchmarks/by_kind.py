"""A finished study on the suite and the field sets, averaged by kind of data. It runs nothing.

    python benchmarks/by_kind.py DIR...

Scores are accuracy on the suite and ARI on the field sets, both x 100. "Ahead" counts the sets on
which a method's mean score is above that of `concat`, if the study has it.
"""

import argparse
import os
from pathlib import Path

import pandas as pd

TEXT = {"bbcsport", "citeseer", "reuters", "sources416"}


def kinds_of_field_sets():
    fields = pd.read_csv(
        Path(os.environ["IMVC_DATA"], "field", "index.csv"), index_col="name"
    ).field
    return fields.str.extract("^(bulk omics|single-cell)", expand=False).fillna("other field")


def main(folders):
    runs = pd.concat(pd.read_csv(Path(folder, "results.csv")) for folder in folders)
    if len(unfinished := runs[runs.status != "ok"]):
        raise SystemExit(f"Runs of {', '.join(unfinished.method.unique())} did not finish.")
    field_kinds = kinds_of_field_sets()
    runs["score"] = 100 * runs.ari.where(runs.dataset.isin(field_kinds.index), runs.accuracy)
    scores = runs.pivot_table("score", "dataset", "method", sort=False)
    groups = ["field" if name in field_kinds else "suite" for name in scores.index]
    kinds = [field_kinds.get(n, "text" if n in TEXT else "other suite") for n in scores.index]
    table = pd.concat([scores.groupby(by).mean() for by in (groups, kinds)]).T.round(1)
    if "concat" in scores:
        table["ahead"] = scores.gt(scores["concat"], axis=0).sum()
    table["cpu_seconds"] = runs.groupby("method").cpu_seconds.mean().round(2)
    print(table.to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", help="what `imvc bench -o` wrote")
    main(parser.parse_args().folders)
