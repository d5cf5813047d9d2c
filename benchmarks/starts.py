"""Whether a method's solver changes the start that it is given, and for the better.

    python benchmarks/starts.py METHOD... [--groups suite,field] [--data buaa,cll] [--cases 1]

The start is what the method returns, with the same seed, when its fusion stage runs no rounds. A
solver that has no result before its first round gets that one, and `start_rounds` says so. "Moved"
is the percentage of samples whose cluster differs from the start's. Scores are accuracy on the
suite and ARI on the field sets, both x 100.
"""

import argparse
import os
import warnings
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from ablation import cases

import imvc
from imvc.commands.options import parse_settings
from imvc.evaluation.scores import accuracy

SCORES = {"suite": "accuracy", "field": "ari"}
ROUND_PARAMETERS = ("max_iter", "n_rounds", "epochs")


def rounds_keyword(method):
    """Return the keyword that limits the fusion stage's rounds, or None if it has no loop."""
    (fusion,) = (s for s in imvc.make(method).build_stages() if isinstance(s, imvc.Fusion))
    names = (name for name in ROUND_PARAMETERS if name in fusion.get_params())
    return next((f"{fusion.name}.{name}" for name in names), None)


def compare(method, views, classes, seed, score, settings):
    def fit(**changes):
        model = imvc.make(method, len(set(classes)), random_state=seed, **settings | changes)
        return model.fit_predict(views)

    end, keyword, rounds = fit(), rounds_keyword(method), 0
    try:
        # Most stages refuse a limit of 0 from a user.
        with patch.object(imvc.Stage, "check_params"):
            start = fit(**{keyword: rounds})
    except Exception:
        start = fit(**{keyword: (rounds := 1)})
    before, after = (100 * imvc.score(classes, labels)[score] for labels in (start, end))
    moved = 100 * (1 - accuracy(start, end))
    return {"start_rounds": rounds, "moved": moved, "start": before, "end": after}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("methods", nargs="+", help="methods or recipes")
    parser.add_argument("--groups", default=",".join(SCORES), help="by default: %(default)s")
    parser.add_argument("--data", help="only these sets")
    parser.add_argument("--cases", type=int, default=1, help="stored masks of each set, up to 3")
    parser.add_argument("--up-to", type=int, default=10**9, help="only sets of so many samples")
    parser.add_argument("--set", action="append", metavar="KEY=VALUE")
    parser.add_argument("--csv", help="also write every fit's figures to this file")
    args = parser.parse_args()
    warnings.simplefilter("ignore", imvc.ImvcWarning)
    methods, settings, records = (
        list(filter(rounds_keyword, args.methods)),
        parse_settings(args.set),
        [],
    )
    for method in sorted(set(args.methods) - set(methods)):
        print(f"{method} has no rounds, and so no start.")
    for group in args.groups.split(","):
        names = sorted(path.stem for path in Path(os.environ["IMVC_DATA"], group).glob("*.npz"))
        for name in (n for n in names if not args.data or n in args.data.split(",")):
            stored = zip(range(args.cases), cases(group, name), strict=False)
            for seed, (arrays, mask, classes) in stored:
                if len(classes) > args.up_to:
                    break
                views = imvc.as_views(arrays, mask)
                for method in methods:
                    found = compare(method, views, classes, seed, SCORES[group], settings)
                    records.append({"group": group, "set": name, "method": method} | found)
    if not records:
        parser.error("no method with rounds, or no data set, was named")
    fits = pd.DataFrame(records)
    if args.csv:
        fits.to_csv(args.csv, index=False)
    sets = fits.groupby(["group", "method", "set"]).mean()
    counts = {"changed": sets.moved > 0, "better": sets.end > sets.start}
    counts["worse"] = sets.end < sets.start
    totals = pd.DataFrame(counts).groupby(["group", "method"]).sum().add_prefix("sets_")
    print(sets.groupby(["group", "method"]).mean().round(1).join(totals).to_string())


if __name__ == "__main__":
    main()
