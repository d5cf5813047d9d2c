import numpy as np
import pandas as pd
import pytest

import imvc


def with_cell(table, value):
    changed = table.astype(type(value) if isinstance(value, float) else object)
    changed.iloc[3, 2] = value
    return changed


CASES = {
    "duplicate ID": (lambda t: t | {"b": pd.concat([t["b"], t["b"][:1]])}, r"'b'.*duplicate"),
    "text": (lambda t: t | {"b": with_cell(t["b"], "oops")}, r"'b'.*oops"),
    "infinite": (lambda t: t | {"b": with_cell(t["b"], np.inf)}, r"'b'.*infinite.*'b2'"),
    "view without rows": (lambda t: t | {"b": t["b"][:0]}, r"'b'.*empty"),
    "view without columns": (lambda t: t | {"b": t["b"].iloc[:, :0]}, r"'b'.*empty"),
    "sample without a view": (
        lambda t: t | {"b": t["b"].reindex([*t["b"].index, "ghost"])},
        r"no view.*ghost",
    ),
    "too few samples": (lambda t: {"b": t["b"][:2]}, r"3 clusters.*2 samples"),
    "nothing shared": (
        lambda t: t | {"b": t["b"].rename(index=lambda name: f"{hash(name):x}")},
        r"share no sample",
    ),
    "unequal arrays": (lambda t: [np.ones((5, 2)), np.ones((6, 2))], "same number of rows"),
    "no views": (lambda t: [], "no views"),
    "a path": (lambda t: "a.csv", r"imvc\.read"),
}


@pytest.mark.parametrize(("spoil", "message"), CASES.values(), ids=CASES)
def test_bad_views_are_refused_by_name(frames, spoil, message):
    with pytest.raises(imvc.DataError, match=message):
        imvc.make("auto", 3).fit(spoil(frames[0]))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"n_clusters": 0}, "n_clusters must be a whole number of at least 1"),
        ({"n_clusters": 2.5}, "n_clusters"),
        ({"n_clusters": True}, "n_clusters"),
        ({"n_clusters": None}, "n_clusters"),
        ({"random_state": -1}, "random_state"),
        ({"n_init": 0}, "'n_init' of 'kmeans' must be a whole number of at least 1; got 0"),
        ({"unit_rows": "yes"}, "true or false"),
    ],
)
def test_bad_values_are_refused_at_fit(blobs, keywords, message):
    model = imvc.make("concat", **{"n_clusters": 3} | keywords)
    with pytest.raises(imvc.ImvcError, match=message):
        model.fit(blobs[0])


def test_a_mask_of_the_wrong_shape_is_refused():
    views, mask, _ = imvc.make_blobs()
    with pytest.raises(imvc.DataError, match="samples x views"):
        imvc.make("concat", 3).fit(views, mask=mask.T)


def test_a_fit_too_large_for_memory_is_refused_before_it_starts(blobs):
    class Greedy(imvc.Fusion):
        def memory(self, views, n_clusters):
            return 1e18

    with pytest.raises(MemoryError, match=r"'Greedy' would need about .* GB"):
        imvc.Pipeline([Greedy(), "kmeans"], 3).fit(blobs[0])
