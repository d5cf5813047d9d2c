import json

import numpy as np
import pytest

import imvc
from imvc.evaluation.basis import Basis
from imvc.report.basis_findings import basis_findings, decisive

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")


def basis_of(views, k, method="auto", **options):
    model = imvc.make(method, k, random_state=0).fit(views)
    return imvc.analyze(model, views, **options).basis


def cautions(basis):
    return [finding.claim for finding in basis_findings(basis) if finding.caution]


def groups(rng, labels, apart=2.0):
    return apart * rng.normal(size=(labels.max() + 1, 15))[labels] + rng.normal(
        size=(len(labels), 15)
    )


@pytest.mark.parametrize("method", ["auto", "concat"])
def test_clusters_that_every_view_shows_need_no_caution(method, rng):
    basis = basis_of([groups(rng, np.arange(150) % 3) for _ in range(3)], 3, method)
    assert basis.structure.has_structure
    assert min(basis.stability) > 0.95
    assert [each.ari > 0.95 for each in basis.omissions] == [True] * 3
    assert not cautions(basis)


def test_slices_of_noise_are_not_stable(rng):
    basis = basis_of([rng.normal(size=(150, 30)) for _ in range(2)], 3)
    assert basis.structure.verdict == "noise"
    assert "No cluster is stable." in cautions(basis)


def test_views_with_different_groupings_are_told_apart(rng):
    samples = np.arange(200)
    views = {"strong": groups(rng, samples % 2, 3), "weak": groups(rng, samples // 100, 0.9)}
    model = imvc.make("concat", 2, random_state=0).fit(views)
    basis = imvc.analyze(model, views).basis
    (omission,) = decisive(basis)
    assert omission.view == "strong"
    assert np.abs(np.array(omission.table) - 50).max() < 10
    assert "The views support different groupings." in cautions(basis)
    assert "Group without" in imvc.render_report(model, views)


def test_noise_beside_the_clusters_is_no_second_grouping(rng):
    basis = basis_of({"a": groups(rng, np.arange(200) % 3), "b": rng.normal(size=(200, 15))}, 3)
    assert cautions(basis) == ["The clusters rest on 'a'."]


def test_clusters_that_follow_depth_or_empty_cells_are_named(rng):
    labels = np.arange(200) % 2
    assay = groups(rng, labels)
    assay[rng.random(assay.shape) < 0.15 * labels[:, None]] = np.nan
    rates = rng.lognormal(0, 1, 40) * (1 + 3 * labels[:, None])
    views = {"assay": assay, "deep": rng.poisson(rates), "even": rng.poisson(rates[0], rates.shape)}
    found = basis_of(views, 2, refits=False).covariates
    assert [(c.view, c.name) for c in found] == [
        ("assay", "share of empty cells"),
        ("deep", "depth"),
    ]
    assert found[1].highest[1] == pytest.approx(4 * found[1].lowest[1], rel=0.1)


def test_large_data_is_refitted_on_a_sample_that_keeps_rare_clusters(rng):
    basis = basis_of([groups(rng, np.repeat([0, 1], [5_960, 40]), 8)], 2)
    assert basis.n_samples < 2_100
    assert basis.stability == [1, 1]


def test_samples_that_were_only_placed_are_not_refitted(separated):
    views, _, model = separated
    some = views.take(np.arange(50))
    assert imvc.analyze(model.assign(some), some).basis.n_refits == 0


def test_the_record_survives_json(separated):
    views, _, model = separated
    basis = imvc.analyze(model, views).basis
    again = Basis.from_record(json.loads(json.dumps(basis.record(), allow_nan=False)))
    assert basis_findings(again) == basis_findings(basis) != []
