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
        model.assign(views, mask=np.tile(np.arange(3) < kept, (150, 1))).confidence_.mean()
        for kept in (1, 2, 3)
    )
    stranger = [np.flatnonzero(truth != label)[0] for label in truth]
    torn = model.assign([*views[:2], views[2][stranger]]).confidence_.mean()
    assert 0.5 < one < two < three <= 1
    assert torn < two


def test_confidence_depends_on_no_other_sample(separated):
    views, _, model = separated
    alone = model.assign(views.take(np.array([7])))
    assert alone.confidence_ == pytest.approx(model.confidence_[7])


def test_a_wide_view_of_noise_has_no_skill(rng):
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
