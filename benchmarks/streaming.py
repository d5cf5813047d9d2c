"""Accuracy and model size of the streaming methods, fed the suite in chunks, beside a batch fit.

    python benchmarks/streaming.py opimc omvc --data handwritten,bdgp --chunk 100

The samples come in each set's first stored order, in which those that lack the first view lead.
"""

import argparse
import os
import pickle
import warnings
from pathlib import Path

import numpy as np

import imvc
from imvc.evaluation.scores import accuracy


def first_case(name):
    stored = np.load(Path(os.environ["IMVC_DATA"], "suite", f"{name}.npz"))
    mask, order = stored["masks"][0], stored["orders"][0]
    views = imvc.as_views([stored[f"view_{v}"] for v in range(mask.shape[1])], mask)
    return views.take(order), stored["labels"][order]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--data", default="reuters,handwritten,bdgp,citeseer,scene15")
    parser.add_argument("--chunk", type=int, default=100, help="samples in a chunk")
    args = parser.parse_args()
    warnings.simplefilter("ignore", imvc.ImvcWarning)
    print("set method batch stream half_kB full_kB")
    for name in args.data.split(","):
        views, truth = first_case(name)
        for method in args.methods:
            batch, model = (imvc.make(method, len(set(truth)), random_state=0) for _ in range(2))
            sizes = []
            for chunk in np.array_split(np.arange(len(truth)), len(truth) // args.chunk):
                sizes.append(len(pickle.dumps(model.partial_fit(views.take(chunk)))) // 1000)
            found = batch.fit_predict(views), model.predict(views)
            scores = [f"{100 * accuracy(truth, labels):.1f}" for labels in found]
            print(name, method, *scores, sizes[len(sizes) // 2], sizes[-1], flush=True)


if __name__ == "__main__":
    main()
