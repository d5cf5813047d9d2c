"""The default method on a million samples, beside mean fill and one start of k-means.

python benchmarks/million.py [--samples N]
"""

import argparse

import numpy as np
from sklearn.cluster import KMeans

import imvc
from imvc.evaluation.scores import accuracy
from imvc.studies.resources import measured

WIDTHS = (64, 128, 32)
N_CLUSTERS = 20
OVERLAPPING, SEPARATED = 4.0, 12.0
RARE_SHARE = 0.002


def sample(sizes, separation):
    views, mask, truth = imvc.make_blobs(sizes, WIDTHS, separation=separation)
    for view, observed in zip(views, mask.T, strict=True):
        view[~observed] = np.nan
    return views, truth


def auto(views):
    return imvc.make("auto", N_CLUSTERS, random_state=0).fit_predict(views)


def filled_kmeans(views):
    joined, start = np.hstack(views), 0
    for view in views:
        missing = np.isnan(view[:, 0])
        joined[missing, start : start + view.shape[1]] = view[~missing].mean(axis=0)
        start += view.shape[1]
    return KMeans(N_CLUSTERS, n_init=1, random_state=0, copy_x=False).fit_predict(joined)


def timed(method, views, truth):
    with measured() as cost:
        labels = method(views)
    copies = cost["added_memory_mb"] * 1e6 / sum(view.nbytes for view in views)
    print(
        f"{method.__name__:>13}, {len(truth):>9,} samples: {cost['seconds']:5.1f} s "
        f"({cost['cpu_seconds']:.1f} s of CPU), accuracy {100 * accuracy(truth, labels):.1f}, "
        f"{copies:.2f} more copies of the input",
        flush=True,
    )
    return cost["seconds"], labels


def main(n):
    auto(sample([50] * N_CLUSTERS, OVERLAPPING)[0])
    tenth, _ = timed(auto, *sample([n // N_CLUSTERS // 10] * N_CLUSTERS, OVERLAPPING))
    data = sample([n // N_CLUSTERS] * N_CLUSTERS, OVERLAPPING)
    ours, theirs = timed(auto, *data)[0], timed(filled_kmeans, *data)[0]
    print(f"{theirs / ours:.1f}x faster than k-means; {ours / tenth:.1f}x its time on a tenth")
    del data

    n_rare = round(RARE_SHARE * n)
    sizes = [n_rare] + [(n - n_rare) // (N_CLUSTERS - 1)] * (N_CLUSTERS - 1)
    views, truth = sample(sizes, SEPARATED)
    _, labels = timed(auto, views, truth)
    found = labels == np.bincount(labels[truth == 0]).argmax()
    recall, precision = found[truth == 0].mean(), (truth[found] == 0).mean()
    print(f"a cluster of {RARE_SHARE:.1%}: recall {recall:.1%}, precision {precision:.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1_000_000)
    main(parser.parse_args().samples)
