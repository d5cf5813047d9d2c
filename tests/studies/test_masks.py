import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import imvc
from imvc.studies.masks import PROTOCOLS

LABELS = np.repeat(np.arange(4), 50)


@pytest.fixture
def gappy(rng):
    views = [rng.normal(size=(200, 3)) for _ in range(3)]
    views[1][:60] = views[2][40:80] = np.nan
    return imvc.as_views(views)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.integers(6, 60), st.integers(1, 6), st.floats(0, 1), st.integers(0, 99))
def test_per_view_is_exact_or_refused_exactly_when_impossible(n, n_views, rate, seed):
    kept = n - round(rate * n)
    if kept * n_views < n:
        with pytest.raises(imvc.ImvcError, match="impossible"):
            imvc.simulate_missing((n, n_views), rate, random_state=seed)
    else:
        mask = imvc.simulate_missing((n, n_views), rate, random_state=seed).mask
        assert (mask.sum(axis=0) == kept).all()
        assert mask.any(axis=1).all()


def test_paired_splits_the_rest_evenly():
    mask = imvc.simulate_missing((200, 4), 0.3, "paired").mask
    assert mask.all(axis=1).sum() == 60
    assert list(mask[mask.sum(axis=1) == 1].sum(axis=0)) == [35] * 4


def test_incomplete_reports_its_shares():
    drawn = imvc.simulate_missing((200, 3), 0.4, "incomplete")
    assert drawn.incomplete_samples == 0.4
    assert drawn.absent_cells == pytest.approx(0.2, abs=0.03)


def test_one_complete_spares_the_named_view():
    mask = imvc.simulate_missing((100, 3), 0.9, "one-complete", keep="view_1").mask
    assert list(mask.sum(axis=0)) == [10, 100, 10]
    with pytest.raises(imvc.ImvcError, match="no sample"):
        imvc.simulate_missing((100, 3), 1, "one-complete")


def test_by_cluster_depends_on_the_labels():
    mask = imvc.simulate_missing((200, 2), 0.3, "by-cluster", labels=LABELS).mask
    lost = np.array([(~mask[label == LABELS]).mean(axis=0) for label in range(4)])
    assert np.allclose(lost.mean(axis=0), 0.3)
    assert (np.ptp(lost, axis=0) > 0.4).all()
    with pytest.raises(imvc.DataError, match="true label"):
        imvc.simulate_missing((200, 2), 0.3, "by-cluster")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_natural_gaps_stay_and_a_seed_gives_one_mask(gappy, protocol):
    first, again, other = (
        imvc.simulate_missing(gappy, 0.55, protocol, labels=LABELS, random_state=seed)
        for seed in (1, 1, 2)
    )
    assert not (first.mask & ~gappy.mask).any()
    assert first.mask.any(axis=1).all()
    assert (first.mask == again.mask).all()
    assert (first.mask != other.mask).any()
    assert (imvc.as_views(gappy, first).mask == first.mask).all()


def test_natural_gaps_lower_the_possible_rate(gappy):
    assert imvc.simulate_missing(gappy, 0.6).mask.sum() == 200
    with pytest.raises(imvc.ImvcError, match="impossible"):
        imvc.simulate_missing(gappy, 0.62)
