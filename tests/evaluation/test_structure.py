import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs, make_circles

import imvc
from imvc.evaluation.null_model import NullModel, Table


def along(position, rng, width=20):
    return position @ rng.normal(size=(position.shape[1], width)) + 0.5 * rng.normal(
        size=(len(position), width)
    )


def arc(t):
    return 3 * np.c_[np.cos(4 * t), np.sin(4 * t)]


CONTINUA = {
    "factor": lambda rng: along(rng.normal(size=(300, 1)), rng),
    "gradient": lambda rng: along(3 * rng.random((300, 1)), rng, 11),
    "arc": lambda rng: along(arc(rng.random(500)), rng),
    "skewed": lambda rng: np.exp(along(rng.normal(size=(300, 2)), rng) / 2),
    "ordinal": lambda rng: along(rng.normal(size=(600, 1)), rng, 8).round().clip(-1, 1),
}


def verdicts(make, n_seeds=10):
    seeds = range(n_seeds)
    found = (imvc.find_structure([make(np.random.default_rng(s))], random_state=s) for s in seeds)
    return [each.verdict for each in found]


@pytest.mark.parametrize("kind", CONTINUA)
def test_a_continuum_is_called_one(kind):
    assert verdicts(CONTINUA[kind]).count("continuum") >= 9


@pytest.mark.parametrize("width", [1, 4, 60])
def test_independent_events_are_noise(width):
    chances = np.geomspace(0.4, 0.02, width)
    assert verdicts(lambda rng: 1.0 * (rng.random((200, width)) < chances)).count("noise") >= 9


def rare(rng):
    values = rng.normal(size=(20_000, 20))
    values[:50] += 3 * rng.normal(size=20)
    return values


def counts(rng):
    profiles = rng.lognormal(-2, 1, (3, 1_500))[np.arange(240) % 3]
    return sparse.csr_array(rng.poisson(profiles * rng.lognormal(0, 0.6, (240, 1))).astype(float))


def with_empty_cells(rng):
    values = make_blobs(200, 15, random_state=0)[0]
    return np.where(rng.random(values.shape) < 0.2, np.nan, values)


def rays(rng):
    """Groups that differ in direction, and meet at the origin."""
    directions = rng.normal(size=(4, 60))
    directions = np.r_[directions, -directions][np.arange(400) % 8]
    return rng.exponential(size=(400, 1)) * (directions + 0.7 * rng.normal(size=(400, 60)))


CLUSTERED = {
    "rays": rays,
    "one column": lambda rng: rng.normal(size=(200, 1)) + 7 * (np.arange(200) % 2)[:, None],
    "rings": lambda rng: make_circles(800, noise=0.05, factor=0.4, random_state=0)[0],
    "rare": rare,
    "counts": counts,
    "empty cells": with_empty_cells,
    "huge values": lambda rng: 1e60 * make_blobs(200, 15, random_state=0)[0],
    "far from 0": lambda rng: 1e10 + make_blobs(200, 15, random_state=0)[0],
}


@pytest.mark.parametrize("kind", CLUSTERED)
def test_clusters_are_found(kind):
    assert verdicts(CLUSTERED[kind], 2) == ["clusters"] * 2


def test_one_cluster_of_several_has_no_structure():
    arrays, mask, truth = imvc.make_blobs((80, 80, 8), separation=12)
    views = imvc.as_views(arrays, mask)
    parts = (np.flatnonzero(chosen) for chosen in (truth < 2, truth == 0, truth == 2))
    found = [imvc.find_structure(views.take(part), random_state=0).verdict for part in parts]
    assert found[0] == "clusters"
    assert found[1] in ("noise", "continuum")
    assert found[2] == "untested"


@pytest.mark.parametrize("width", [3, 30, 900])
def test_constant_views_are_noise(width):
    assert imvc.find_structure([np.ones((40, width))]).verdict == "noise"


def test_the_null_keeps_values_and_correlations(rng):
    values = np.exp(along(rng.normal(size=(500, 1)), rng) / 2).round().astype(np.float32)
    drawn = NullModel(Table.recognize(values), 2).draw(rng).values
    np.testing.assert_array_equal(np.sort(drawn, axis=0), np.sort(values, axis=0))
    assert np.abs(np.corrcoef(drawn.T) - np.corrcoef(values.T)).mean() < 0.1


def test_a_view_without_weight_is_not_quoted(rng):
    arrays, _, _ = imvc.make_blobs((60, 60), widths=(20,), separation=12)
    views = {"other": rng.normal(size=(120, 1)), "assay": arrays[0]}
    choice = imvc.choose_k(imvc.make(random_state=0), views, (2, 3))
    assert choice.structure.view == "assay"
    assert "'assay'" in choice.reason
