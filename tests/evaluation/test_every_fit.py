"""What every fit carries: confidences, the missing-pattern check and a notebook display."""

import numpy as np
import pytest
from scipy.stats import chi2_contingency

import imvc
from imvc.model.pattern_check import check_pattern
from imvc.numerics.centres import held_out_scores


@pytest.mark.parametrize("method", ["auto", "concat"])
def test_confidence_rises_with_views_and_falls_when_they_disagree(method):
    views, _, truth = imvc.make_blobs((50, 50, 50))
    model = imvc.make(method, 3, random_state=0).fit(views)
    one, two, three = (
        np.median(model.assign(views, mask=np.tile(np.arange(3) < kept, (150, 1))).confidence_)
        for kept in (1, 2, 3)
    )
    stranger = [np.flatnonzero(truth != label)[0] for label in truth]
    torn = model.assign([*views[:2], views[2][stranger]]).confidence_.mean()
    assert 0.5 < one < two < three <= 1
    assert torn < two


@pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")
@pytest.mark.parametrize("separation", [0.01, 4, 12])
def test_confidence_is_about_the_chance_of_staying_in_a_refit(separation):
    views, mask, _ = imvc.make_blobs((70, 60, 50), separation=separation, seed=1)
    model = imvc.make("auto", 3, random_state=0).fit(views, mask=mask)
    stayed = imvc.stability(model, views, mask=mask, runs=8).samples["subsampled"]
    assert model.confidence_.mean() == pytest.approx(stayed.mean(), abs=0.15)
    assert (np.mean(model.confidence_ >= 0.8) < 0.1) == (separation < 1)


@pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")
def test_a_stable_cut_through_shuffled_columns_is_not_confident(rng, tmp_path):
    truth = np.arange(200) % 2
    values = rng.normal(truth[:, None] * [20, 20, 0, 0, 0, 0])
    assert imvc.make("auto", 2, random_state=0).fit([values]).confidence_.min() > 0.8
    shuffled = [rng.permuted(values, axis=0)]
    imvc.make("auto", 2, random_state=0).fit(shuffled).save(tmp_path / "model.imvc")
    assert imvc.load(tmp_path / "model.imvc").assign(shuffled).confidence_.max() < 0.8


@pytest.mark.parametrize("shape", ["rings", "one column"])
def test_clear_groups_in_few_columns_are_confident(shape, rng):
    truth, angles = np.arange(600) % 2, rng.random((2, 600, 1)) * 2 * np.pi
    rings = [
        np.cos(each + np.array([0, np.pi / 2])) * (0.4 + 0.6 * truth[:, None]) for each in angles
    ]
    views = [rng.normal(each, 0.05) for each in (rings if shape == "rings" else [truth[:, None]])]
    assert imvc.make("auto", 2, random_state=0).fit(views).confidence_.mean() > 0.8


def test_a_sample_unlike_any_in_training_has_little_confidence(rng):
    views, _, _ = imvc.make_blobs((100, 100), separation=12)
    model = imvc.make("auto", 2, random_state=0).fit([view[::2] for view in views])
    new = [view[1::2].copy() for view in views]
    new[0][0] *= 30
    confidence = model.assign(new).confidence_
    assert confidence[0] < 0.1
    assert np.mean(confidence[1:] > 0.8) > 0.95


def test_confidence_depends_on_no_other_sample(separated):
    views, _, model = separated
    alone = model.assign(views.take(np.array([7])))
    assert alone.confidence_ == pytest.approx(model.confidence_[7])


def test_a_wide_view_of_noise_has_a_kappa_near_zero(rng):
    found = held_out_scores(rng.standard_normal((120, 2000)), np.repeat([0, 1, 2], [80, 30, 10]), 3)
    assert abs(found.kappa) < 0.2


def test_mean_filled_noise_is_warned_of(rng):
    views = [rng.standard_normal((400, 100)), rng.standard_normal((400, 5))]
    views[1][:200] = np.nan
    with pytest.warns(imvc.ImvcWarning, match=r"'view_1' \(Cramér's V = 0\.\d\d"):
        model = imvc.make("concat", 3, random_state=0).fit(views)
    assert "Warning" in model._repr_html_()


def test_the_statistic_is_the_g_test(rng):
    labels, has = rng.integers(4, size=300), rng.random(300) < 0.7
    check = check_pattern(labels, np.column_stack([np.ones(300, bool), has]), ["a", "b"])
    table = [np.bincount(labels[has]), np.bincount(labels[~has])]
    expected = chi2_contingency(table, lambda_="log-likelihood")
    assert (check["statistic"], check["p_value"]) == pytest.approx(expected[:2])
    assert (check["view"], check["follows"]) == ("b", False)


def test_a_significant_but_trivial_link_is_no_warning(rng):
    labels = rng.integers(2, size=100_000)
    check = check_pattern(labels, (rng.random(100_000) < 0.7 + 0.03 * labels)[:, None], ["a"])
    assert check["p_value"] < 1e-6
    assert not check["follows"]


def test_notebook_display_keeps_names_as_text():
    views, mask, _ = imvc.make_blobs(widths=(15, 15))
    model = imvc.make("concat", 3, random_state=0)
    assert "text/html" not in model._repr_mimebundle_()
    page = model.fit({"<b>": views[0], "x": views[1]}, mask=mask)._repr_mimebundle_()["text/html"]
    assert "150 samples" in page
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
