"""Fits without a number of clusters: the tree, its levels, and rare types."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score as ari

import imvc
from imvc.model.hierarchy import grouped
from imvc.numerics.subclusters import LocalScores

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")


def nested(n, seed=0):
    """Three groups of three subgroups. Each group's subgroups differ in columns of its own."""
    centres, rng = np.random.default_rng(7), np.random.default_rng(seed)
    fine, views = np.arange(n) % 9, []
    for _ in range(2):
        means = np.repeat(4 * centres.normal(size=(3, 90)), 3, axis=0)
        for group in range(3):
            means[3 * group : 3 * group + 3, 30 * group : 30 * group + 12] += 2.5 * centres.normal(
                size=(3, 12)
            )
        views.append(means[fine] + rng.normal(size=(n, 90)))
    mask = imvc.simulate_missing((n, 2), 0.25, random_state=seed).mask
    return imvc.as_views(views, mask), fine


@pytest.fixture(scope="module")
def fitted():
    views, fine = nested(540)
    return imvc.make(random_state=0).fit(views), views, fine


def test_groups_and_their_subgroups_are_both_levels(fitted):
    model, _, fine = fitted
    levels = model.hierarchy_
    assert ari(fine, model.labels_) > 0.98
    assert ari(fine // 3, levels["k3"]) == 1
    assert np.array_equal(levels["k9"], model.labels_)
    for coarse, finer in zip(levels, list(levels)[1:], strict=False):
        assert levels.groupby(finer)[coarse].nunique().max() == 1
    assert all((np.diff(np.bincount(levels[name])) <= 0).all() for name in levels)


def test_every_split_has_its_parent_valley_and_markers(fitted):
    model, views, fine = fitted
    splits, levels = model.splits_, model.hierarchy_
    assert splits["view"].notna().all() and (splits["p_value"] < 1e-3).all()
    above = dict(zip(list(levels)[1:], levels, strict=False))
    markers = imvc.split_markers(model, views, top=1).set_index(["level", "cluster"])
    for split in splits[splits["level"] > 3].itertuples():
        members = (levels[f"k{split.level}"] == split.cluster).to_numpy()
        assert set(levels[above[f"k{split.level}"]][members]) == {split.parent}
        group = np.bincount(fine[members]).argmax() // 3
        assert 0 <= markers["column"][split.level, split.cluster] - 30 * group < 12


def test_new_samples_are_placed_at_every_level(fitted):
    model = fitted[0]
    views, fine = nested(180, seed=1)
    placed = model.assign(views)
    assert ari(fine, placed.hierarchy_["k9"]) > 0.97
    assert np.array_equal(model.at_level(3).predict(views), placed.hierarchy_["k3"])
    np.testing.assert_allclose(
        model.at_level(3).assign(views).confidence_, placed.at_level(3).confidence_
    )


def test_another_level_is_a_whole_model(fitted, tmp_path):
    model, views, _ = fitted
    coarse = model.at_level(3)
    assert coarse.memberships_.shape == (540, 3) and model.memberships_.shape == (540, 9)
    assert np.array_equal(coarse.labels_, model.hierarchy_["k3"])
    assert set(imvc.markers(coarse, views)["cluster"]) == {0, 1, 2}
    for keep in (True, "beside"):
        coarse.save(tmp_path / "model.imvc", keep_samples=keep)
        loaded = imvc.load(tmp_path / "model.imvc")
        assert np.array_equal(loaded.predict(views), coarse.predict(views))
        assert np.array_equal(loaded.at_level(9).confidence_, model.confidence_)
        pd.testing.assert_frame_equal(loaded.splits_, model.splits_)


def test_a_level_that_is_not_there_is_refused(fitted):
    model, views, _ = fitted
    with pytest.raises(imvc.ParameterError, match=r"No level has 40 clusters.* 3, .*9"):
        model.at_level(40)
    flat = imvc.make("auto", 3).fit(views)
    assert not hasattr(flat, "hierarchy_")
    with pytest.raises(imvc.ImvcError, match="no tree"):
        flat.at_level(2)


def test_refits_of_a_divided_tree_are_trees(fitted, monkeypatch):
    model, views, _ = fitted
    monkeypatch.delattr("imvc.evaluation.refits.fit_states")
    found = imvc.stability(model.at_level(3), views, runs=2).clusters
    assert len(found) == 3 and found["stability"].min() > 0.95


def test_a_range_bounds_the_labels_and_not_the_tree(fitted):
    _, views, fine = fitted
    choice = imvc.choose_k(imvc.make(random_state=0), views, range(2, 4))
    assert choice.n_clusters == 3 and ari(fine // 3, choice.model.labels_) == 1
    assert ari(fine, choice.model.hierarchy_["k9"]) > 0.98


@pytest.mark.parametrize("k", [2, 7, 23])
def test_plain_blobs_get_their_number(k):
    sizes = np.random.default_rng(k).integers(12, 50, k)
    views, mask, truth = imvc.make_blobs(sizes, (30, 20, 25), separation=12, seed=k)
    model = imvc.make(random_state=k).fit(views, mask=mask)
    assert model.state_.n_clusters == k and ari(truth, model.labels_) > 0.98


def test_a_rare_type_need_not_be_among_the_landmarks():
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat(np.arange(4), [4_000, 2_000, 1_900, 45]))
    profiles = np.exp(
        rng.normal(size=300) + rng.normal(size=(4, 300)) * (rng.random((4, 300)) < 0.3)
    )
    counts = sparse.csr_array(rng.poisson(profiles[truth] * rng.lognormal(-0.5, 0.3, (7_945, 1))))
    model = imvc.make(random_state=0, landmarks=200).fit([counts])
    rare = model.labels_ == np.bincount(model.labels_[truth == 3]).argmax()
    assert model.state_.n_clusters == 4 and np.sum(rare != (truth == 3)) <= 3


def curve(rng):
    angle = 1.5 * np.pi * rng.random(1_500)
    arc = np.c_[np.cos(angle), np.sin(angle)] @ rng.normal(size=(2, 15))
    return arc + 0.1 * rng.normal(size=arc.shape)


WITHOUT_GROUPS = {
    "gaussian": lambda rng: rng.normal(size=(900, 2)) @ rng.normal(size=(2, 30)),
    "heavy tails": lambda rng: rng.standard_t(3, size=(900, 12)),
    "curve": curve,
    "independent events": lambda rng: 1.0 * (rng.random((900, 6)) < 0.4),
    "counts of varying depth": lambda rng: rng.poisson(
        rng.lognormal(size=250) * rng.lognormal(-1, 0.7, (900, 1))
    ),
}


@pytest.mark.parametrize("kind", WITHOUT_GROUPS)
def test_no_cut_is_divided_further_without_a_valley(kind):
    values = WITHOUT_GROUPS[kind](np.random.default_rng(0))
    choice = imvc.choose_k(imvc.make(random_state=0), [values], [2])
    assert list(choice.model.hierarchy_) == ["k2"]
    assert choice.model.splits_["view"].isna().all()


def test_neither_the_seed_nor_the_order_of_rows_changes_the_number():
    arrays, mask, _ = imvc.make_blobs((60, 50, 40, 30, 30), separation=3, seed=1)
    views, found = imvc.as_views(arrays, mask), set()
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(views.n_samples)
        found.add(imvc.make(random_state=seed).fit(views.take(order)).state_.n_clusters)
    assert len(found) == 1


@pytest.mark.parametrize("change", [lambda x: x * 1e30, lambda x: x * 1e-30, lambda x: x + 1e9])
def test_units_change_no_valley(fitted, change):
    model, views, _ = fitted
    changed = imvc.make(random_state=0).fit(views.with_values(change(v.values) for v in views))
    assert ari(model.labels_, changed.labels_) > 0.99
    assert changed.splits_["view"].notna().all()


def test_many_samples_with_a_rare_view_and_few_distinct_rows():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1], [3_000, 300])
    mask = np.c_[np.ones(3_300, bool), np.arange(3_300) < 12]
    views = [rng.normal(size=(2, 5))[truth], rng.normal(size=(3_300, 4))]
    model = imvc.make(random_state=0, landmarks=500).fit(views, mask=mask)
    assert ari(truth[12:], model.labels_[12:]) == 1


def test_batches_are_no_subclusters():
    rng = np.random.default_rng(0)
    truth, batch = np.arange(600) % 3, np.arange(600) % 2
    values = 3 * rng.normal(size=(3, 30))[truth] + 1.5 * rng.normal(size=(2, 30))[batch]
    values += rng.normal(size=values.shape)
    assert imvc.make(random_state=0).fit([values]).hierarchy_.shape[1] > 2
    model = imvc.make(random_state=0).fit([values], batch=batch)
    assert list(model.hierarchy_)[-1] == "k3" and ari(truth, model.labels_) == 1


def test_grouped_memberships_keep_the_likeliest_leaf():
    rng = np.random.default_rng(0)
    leaves, clusters = rng.dirichlet(np.ones(7), 200), np.array([2, 0, 1, 0, 2, 2, 1])
    found = grouped(leaves, clusters)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert np.array_equal(found.argmax(axis=1), clusters[leaves.argmax(axis=1)])


def test_shallow_rows_fill_no_valley():
    rng = np.random.default_rng(0)
    is_deep, sides = rng.random(2_000) < 0.5, np.arange(2_000) % 2
    points = np.where(is_deep, 6 * sides - 3, 0)[:, None] * np.eye(3)[0] + rng.normal(
        size=(2_000, 3)
    )
    first, second = (np.flatnonzero((points[:, 0] > 0) == side) for side in (0, 1))
    plain, marked = (LocalScores(points, points[:0], each) for each in (None, is_deep))
    assert not plain.valley(first, second, points[:0], 1e-3).z
    assert marked.valley(first, second, points[:0], 1e-3).z


def test_a_rare_type_that_was_drawn_more_often_keeps_its_true_share():
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat([0, 1], [8_000, 100]))
    views = [rng.normal(gap * truth[:, None], size=(len(truth), 4)) for gap in (6, 0.9)]
    views[0][rng.random(len(truth)) < 0.3] = np.nan
    model = imvc.make(random_state=0, landmarks=200).fit(views)
    assert model.state_.n_clusters == 2 and np.mean(truth[model.labels_ == 1]) > 0.85
