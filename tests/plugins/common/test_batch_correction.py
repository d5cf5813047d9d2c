import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import adjusted_rand_score as ari

import imvc

MADE = runpy.run_path(Path(__file__).with_name("batch_situations.py"))


def corrected(values, batch):
    stage = imvc.stage("correct-batches")
    return stage, stage.fit(imvc.as_views([values], batch=batch), imvc.Context(2))[0].values


@pytest.mark.parametrize(
    "name",
    [
        "different mixes",
        "a type in one batch",
        "a type in each batch",
        "a sorted batch",
        "shifts by type, one own",
        "small batches",
        "counts, mosaic",
    ],
)
@pytest.mark.filterwarnings("ignore:The clusters follow the pattern")
def test_the_types_are_found(name, rng):
    views, classes, batch = MADE["SITUATIONS"][name](rng)
    model = imvc.make("auto", classes.max() + 1, random_state=0)
    assert ari(classes, model.fit_predict(views, batch=batch)) > 0.85


@pytest.mark.parametrize("width", [3, 30, 200])
def test_shared_types_meet_and_an_own_type_keeps_its_distance(rng, width):
    classes, batch = MADE["design"](rng, [[200, 30, 60, 0], [40, 200, 60, 80]])
    centres = 9 * np.eye(4, width, -1)
    values = centres[classes] + rng.normal(size=(len(batch), width))
    _, moved = corrected(values + np.outer(batch, 6 * rng.normal(size=width) / width**0.5), batch)

    def mean(kind, which):
        return moved[(classes == kind) & (batch == which)].mean(axis=0)[:3]

    assert max(np.linalg.norm(mean(kind, 0) - mean(kind, 1)) for kind in range(3)) < 1
    np.testing.assert_allclose(mean(3, 1) - mean(0, 0), centres[3, :3], atol=1)


def test_a_view_of_batch_alone_gets_no_weight(rng):
    views, _, batch = MADE["idle_view"](rng)
    assert imvc.make("auto", 3, random_state=0).fit(views, batch=batch).view_weights_[1] < 0.05


def test_batches_that_do_not_differ_barely_move(rng):
    (values,), _, batch = MADE["blobs"](rng, MADE["UNEVEN"], (30,), shift=0, missing=0)
    assert np.mean((corrected(values, batch)[1] - values) ** 2) < 0.02


def test_a_batch_that_is_one_new_type_stays_apart(rng):
    table = [[100, 100, 100, 0]] * 2 + [[0, 0, 0, 100]]
    (values,), _, batch = MADE["blobs"](rng, table, (30,), shift=0.3, missing=0)
    assert np.array_equal(corrected(values, batch)[1][batch == 2], values[batch == 2])
    stage, _ = corrected(values[batch < 2], batch[batch < 2])
    with pytest.warns(imvc.ImvcWarning, match="'2' is not corrected"):
        stage.adapt(imvc.as_views([values[batch == 2]], batch=batch[batch == 2]))


def test_one_type_in_two_batches_is_joined(rng):
    (values,), _, batch = MADE["blobs"](rng, [[150], [100]], (20,), shift=3, missing=0)
    _, moved = corrected(values, batch)
    assert np.linalg.norm(moved[batch == 0].mean(axis=0) - moved[batch == 1].mean(axis=0)) < 1


def test_only_tiny_batches_put_samples_in_a_model(rng):
    values = rng.normal(size=(600, 12))
    assert not corrected(values, np.arange(600) % 2)[0].keeps_samples
    assert corrected(values, np.arange(600) < 5)[0].keeps_samples


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(1, 40),
    st.sampled_from([1, 2, 12, 70]),
    st.integers(1, 6),
    st.sampled_from([0, 0.05, 1]),
    st.sampled_from([1e-12, 1, 1e12]),
    st.booleans(),
)
def test_any_subset_can_be_corrected(n, width, n_batches, filled, unit, is_sparse):
    rng = np.random.default_rng(n)
    values = unit * rng.normal(size=(n, width)) * (rng.random((n, width)) < filled)
    batch = rng.integers(n_batches, size=n)
    _, moved = corrected(sparse.csr_array(values) if is_sparse else values, batch)
    assert moved.shape[0] == n and abs(moved).max() <= 10 * np.sqrt(width) * abs(values).max()
    if len(set(batch)) == 1 and not is_sparse:
        np.testing.assert_allclose(moved, values, atol=1e-6 * unit)
