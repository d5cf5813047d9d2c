import numpy as np
import pytest
from sklearn.datasets import load_iris

import imvc
from imvc.core.errors import ParameterError


@pytest.mark.parametrize("method", ["auto", "concat"])
@pytest.mark.parametrize("sizes", [(120, 25), (70, 50, 40, 25, 20)])
def test_separated_clusters_are_counted(method, sizes):
    views, mask, truth = imvc.make_blobs(sizes, separation=12)
    model = imvc.make(method, random_state=0)
    choice = imvc.choose_k(model, views, range(2, 8), mask=mask)
    assert (choice.n_clusters, choice.has_structure) == (len(sizes), True)
    assert list(choice.table.index) == [2, 3, 4, 5, 6, 7]
    assert imvc.score(truth, choice.model.labels_)["ari"] > 0.95
    assert not hasattr(model, "labels_")


@pytest.mark.parametrize("noise", ["standard_normal", "random", "exponential"])
def test_noise_has_no_structure(noise, rng):
    views = [getattr(rng, noise)(size=(200, width)) for width in (8, 30)]
    with pytest.warns(imvc.ImvcWarning, match="no cluster structure"):
        choice = imvc.choose_k(imvc.make(random_state=0), views, range(1, 4))
    assert (choice.has_structure, choice.n_clusters) == (False, 1)


def test_a_single_view_is_not_cut_into_slices():
    choice = imvc.choose_k(imvc.make(random_state=0), [load_iris().data], range(2, 10))
    # Two of the three species touch.
    assert choice.n_clusters in (2, 3)


def test_large_data_is_searched_on_a_sample_and_then_fitted_whole():
    views, mask, _ = imvc.make_blobs((3000, 1500, 500))
    choice = imvc.choose_k(imvc.make("concat", random_state=0), views, (2, 3, 4), mask=mask)
    direct = imvc.make("concat", 3, random_state=0).fit(views, mask=mask)
    assert "3,000 of the samples" in choice.reason
    np.testing.assert_array_equal(choice.model.labels_, direct.labels_)


def test_a_stage_that_ignores_the_count_is_fitted_once(separated):
    fits = []

    class Counting(imvc.PerView):
        def learn(self, values, context):
            fits.append(values.shape)

        def map(self, values, learned):
            return values

    model = imvc.Pipeline([Counting(), "mean-fill", "concatenate", "kmeans"], random_state=0)
    imvc.choose_k(model, separated[0], range(2, 6))
    assert len(fits) == len(separated[0])


@pytest.mark.parametrize("counts", [[], 3, [0, 2], [2.5], "23"])
def test_bad_counts_are_refused(separated, counts):
    with pytest.raises(ParameterError, match="counts"):
        imvc.choose_k(imvc.make(), separated[0], counts)


def test_an_endless_range_is_refused(separated):
    with pytest.raises(imvc.DataError, match="fewer clusters"):
        imvc.choose_k(imvc.make(), separated[0], range(2, 10**12))
