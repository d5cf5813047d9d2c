import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import imvc
from imvc.evaluation.scores import accuracy
from imvc.model.landmarks import choose_landmarks

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")


def fit(views, mask=None, k=3, **params):
    return imvc.make("auto", k, random_state=0, **params).fit(views, mask=mask)


def test_breast_tables_recover_the_subtypes(data_dir):
    folder = data_dir / "breast-tcga"
    model = fit(imvc.read([folder / f"{name}.csv" for name in ("mrna", "mirna", "protein")]))
    subtypes = dict(line.split(",") for line in (folder / "subtype.csv").read_text().split())
    assert len(model.labels_) == 220
    assert accuracy([subtypes[each] for each in model.sample_ids_], model.labels_) >= 0.93


@pytest.mark.parametrize("seed", range(3))
def test_very_unequal_clusters_are_recovered(seed):
    views, mask, truth = imvc.make_blobs((400, 100, 20), seed=seed)
    assert accuracy(truth, fit(views, mask).labels_) > 0.99


@pytest.mark.parametrize("n_informative", [1, 3])
def test_a_view_of_noise_is_muted(n_informative, rng):
    views, _, truth = imvc.make_blobs()
    model = fit([*views[:n_informative], 1000 * rng.standard_normal((150, 2000))])
    assert accuracy(truth, model.labels_) > 0.98
    assert model.view_weights_[-1] < 0.1 * model.view_weights_[0]


def test_a_constant_view_is_muted():
    views, mask, truth = imvc.make_blobs()
    model = fit([*views, np.full((150, 4), 3.0)], np.column_stack([mask, mask[:, 0]]))
    assert accuracy(truth, model.labels_) > 0.98
    assert model.view_weights_[-1] < 0.01


def test_units_change_nothing(rng):
    views, mask, truth = imvc.make_blobs(separation=3)
    rates = 0.02 + 0.1 * (np.arange(300) % 3 == truth[:, None])
    views = [np.exp(views[0]), views[1], sparse.csr_array(rng.poisson(rates).astype(float))]
    rescaled = [views[0] * 1e-9, views[1] * 1.8 + 32, views[2] * 1e6]
    np.testing.assert_array_equal(fit(views, mask).labels_, fit(rescaled, mask).labels_)


def test_variances_are_kept_where_standardising_would_bury_the_signal(rng):
    views, _, truth = imvc.make_blobs((80, 80, 80), (12, 2), separation=12)
    components = np.hstack([views[1], 0.05 * rng.standard_normal((240, 400))])
    model = fit([views[0], components])
    alone = model.predict({"view_1": components})
    assert accuracy(truth, alone) > 0.95


@pytest.mark.parametrize("kind", [imvc.Kind.KERNELS, imvc.Kind.DISTANCES])
def test_precomputed_views_are_clustered(kind):
    (points, *_), _, truth = imvc.make_blobs()
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    matrix = distances if kind is imvc.Kind.DISTANCES else np.exp(-(distances**2) / 100)
    assert accuracy(truth, fit([imvc.Table("square", matrix, kind=kind)]).labels_) > 0.98


def test_one_column_is_enough(rng):
    truth = np.arange(150) % 3
    assert accuracy(truth, fit([10 * truth + rng.standard_normal(150)]).labels_) == 1


@pytest.mark.parametrize("k", [1, 5, 12])
def test_every_cluster_asked_for_has_members(k):
    views, mask, _ = imvc.make_blobs((8, 8, 8))
    assert len(set(fit(views, mask, k).labels_)) == k


def test_duplicate_rows_give_finite_results():
    views, _, _ = imvc.make_blobs((1, 1, 1))
    model = fit([np.repeat(view, 9, axis=0) for view in views])
    assert accuracy(np.repeat([0, 1, 2], 9), model.labels_) == 1
    assert np.isfinite(model.confidence_).all()


def test_refine_repairs_another_method():
    views, mask, truth = imvc.make_blobs((100, 100, 100), separation=5, missing=0.5)
    stages = ["standardize", "zero-fill", "concatenate", "kmeans"]
    plain, refined = (
        accuracy(truth, imvc.Pipeline(s, 3, random_state=0).fit_predict(views, mask=mask))
        for s in (stages, [*stages, "refine"])
    )
    assert refined > plain


def test_landmarks_keep_a_rare_cluster():
    views, mask, truth = imvc.make_blobs((8000, 8000, 8000, 48), separation=14)
    labels = fit(views, mask, 4, landmarks=1000).labels_
    assert np.mean(labels[truth == 3] == 3) > 0.9
    assert accuracy(truth, labels) > 0.99


def test_landmarks_keep_rare_patterns_and_views(rng):
    views, _, _ = imvc.make_blobs((10_000, 10_000))
    mask = np.ones((20_000, 3), dtype=bool)
    mask[12:, 2] = mask[100:105, 0] = False
    chosen = choose_landmarks(imvc.as_views(views, mask), 500, rng)
    assert len(set(chosen)) == 500
    assert {*range(12), *range(100, 105)} <= set(chosen)


def test_more_samples_sharpen_what_the_landmarks_found(monkeypatch):
    views, mask, truth = imvc.make_blobs((500, 900, 700), (40, 40), separation=3.5)
    extended = fit(views, mask, landmarks=200)
    monkeypatch.setattr("imvc.model.engine.extended", lambda run, *_: run)
    plain = fit(views, mask, landmarks=200)
    assert accuracy(truth, extended.labels_) > accuracy(truth, plain.labels_) + 0.01
    assert (np.diff(np.bincount(extended.labels_)) <= 0).all()
    np.testing.assert_array_equal(extended.predict(views, mask=mask), extended.labels_)


@pytest.mark.parametrize(
    "columns", [["marker", "smoker"], ["marker", "smoker", "site", "age"], ["age", "weight"]]
)
def test_a_clinical_table_does_not_take_over(columns, rng):
    (assay,), _, truth = imvc.make_blobs((70, 70, 70), (60,), separation=6)
    clinical = pd.DataFrame(
        {
            "marker": np.where((truth == 0) ^ (rng.random(210) < 0.1), "high", "low"),
            "smoker": rng.choice(["never", "former"], 210),
            "site": rng.choice(list("abcd"), 210),
            "age": rng.normal(60, 10, 210),
            "weight": rng.normal(70, 10, 210),
        }
    )
    assert accuracy(truth, fit([pd.DataFrame(assay), clinical[columns]]).labels_) > 0.93


def test_related_categories_outweigh_unrelated_numbers(rng):
    truth = np.arange(150) % 3
    answers = np.where(rng.random((150, 6)) < 0.85, truth[:, None], rng.integers(3, size=(150, 6)))
    frames = [pd.DataFrame(np.array(list("abc"))[answers]), pd.DataFrame(rng.normal(size=(150, 4)))]
    assert accuracy(truth, fit(frames).labels_) > 0.95


def test_n_components_reaches_the_scores():
    model = imvc.make("auto", n_components=7)
    assert model.get_params()["adaptive_scores__n_components"] == 7
