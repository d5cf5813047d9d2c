import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import mutual_info_score

import imvc
from imvc.numerics.centres import discriminant
from imvc.numerics.gaussian import condition
from imvc.plugins.auto.merging import information_gain, merge_parts, normalized_cut_gain
from imvc.plugins.auto.mixture import multinomial


def test_held_out_gaussian_scores_equal_refitting_without_the_row(rng):
    n, k = 400, 2
    labels = np.arange(n) % k
    values = rng.standard_normal((n, 30)) + labels[:, None]
    slopes, offsets, distances, _ = discriminant(values, labels, k, ridge=1e-9)
    scores = distances / -2
    for row in range(5):
        rest, rest_labels = np.delete(values, row, axis=0), np.delete(labels, row)
        means = np.array([rest[rest_labels == c].mean(axis=0) for c in range(k)])
        residuals, gaps = rest - means[rest_labels], values[row] - means
        plain = -np.sum(gaps @ np.linalg.inv(residuals.T @ residuals / n) * gaps, axis=1) / 2
        assert np.diff(scores[:, row]) == pytest.approx(np.diff(plain), rel=1e-3)
        assert np.diff(slopes @ values[row] + offsets) != pytest.approx(np.diff(plain), rel=1e-3)


def test_held_out_scores_do_not_confirm_random_labels(rng):
    labels = np.arange(120) % 2
    values = rng.standard_normal((120, 80))
    slopes, offsets, distances, _ = discriminant(values, labels, 2, ridge=0.2)
    assert np.mean((values @ slopes.T + offsets).argmax(axis=1) == labels) > 0.85
    assert np.mean(distances.argmin(axis=0) == labels) < 0.65

    counts = sparse.random_array((120, 2000), density=0.01, format="csr", rng=rng)
    slopes, scores = multinomial(counts, labels, 2)
    assert np.mean((counts @ slopes.T).argmax(axis=1) == labels) > 0.95
    assert np.mean(scores.argmax(axis=0) == labels) < 0.65


@pytest.mark.parametrize(
    ("gain", "measure"),
    [
        (information_gain, lambda counts: mutual_info_score(None, None, contingency=counts)),
        (normalized_cut_gain, lambda counts: np.sum(counts.diagonal() / counts.sum(axis=0))),
    ],
)
def test_gains_equal_merging_the_table(gain, measure, rng):
    counts = rng.integers(0, 30, (5, 5))
    counts += counts.T
    first, second = np.triu_indices(5, 1)
    changes, before = gain(counts / counts.sum(), first, second), measure(counts)
    for a, b, change in zip(first, second, changes, strict=True):
        joining = np.eye(5, dtype=int)
        joining[b, a] = 1
        joining = np.delete(joining, b, axis=1)
        assert change == pytest.approx(measure(joining.T @ counts @ joining) - before)


@pytest.mark.parametrize("gain", [information_gain, normalized_cut_gain])
def test_merging_joins_linked_parts_and_spares_a_small_separate_one(gain):
    blocks = np.array([0, 0, 0, 1, 1, 2])
    flows = (blocks[:, None] == blocks) * np.array([9.0, 9, 9, 9, 9, 1]) + 0.01
    np.testing.assert_array_equal(merge_parts(flows / flows.sum(), 3, gain), blocks)


def test_conditioning_equals_the_covariance_formula(rng):
    root = rng.standard_normal((5, 5))
    covariance, owners = root @ root.T + np.eye(5), np.array([0, 0, 1, 1, 1])
    padded = np.append(rng.standard_normal(2), np.zeros(3))[None]
    filled, _ = condition(padded, np.array([[True, False]]), owners, np.linalg.inv(covariance))
    expected = covariance[2:, :2] @ np.linalg.solve(covariance[:2, :2], padded[0, :2])
    np.testing.assert_allclose(filled[0], np.append(padded[0, :2], expected))


@pytest.mark.parametrize("name", ["gaussian-fill", "neighbor-fill"])
def test_fills_keep_observed_rows_and_beat_the_mean(name):
    complete, mask, _ = imvc.make_blobs()
    filled = imvc.stage(name).fit(imvc.as_views(complete, mask), imvc.Context(3))
    for view, truth, seen in zip(filled, complete, mask.T, strict=True):
        np.testing.assert_array_equal(view.values[seen], truth[seen])
        error = np.mean((view.values - truth)[~seen] ** 2)
        assert error < 0.8 * np.mean((truth[seen].mean(axis=0) - truth[~seen]) ** 2)


@pytest.mark.parametrize("name", ["gaussian-fill", "neighbor-fill"])
def test_fills_keep_the_variances_of_principal_scores(name):
    views, mask, truth = imvc.make_blobs(widths=(400, 400), separation=14, missing=0.4)
    model = imvc.Pipeline(
        [{"pca": {"n_components": 80}}, name, "concatenate", "kmeans"], 3, random_state=0
    )
    assert imvc.score(truth, model.fit_predict(views, mask=mask))["accuracy"] > 0.95
