import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import imvc

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")


@pytest.fixture(params=[np.asarray, sparse.csr_array])
def gappy(request, rng):
    arrays, mask, _ = imvc.make_blobs((40, 30, 20), (7, 60))
    arrays[0][rng.random(arrays[0].shape) < 0.15] = np.nan
    arrays[0][:, 3] = 5
    views = imvc.as_views({"a": request.param(arrays[0]), "b": arrays[1]}, mask)
    frame = pd.DataFrame(arrays[0])[mask[:, 0]]
    return imvc.make("concat", 3, random_state=0).fit(views), views, frame


def test_every_feature_is_ranked_for_each_view_and_cluster(gappy):
    model, views, frame = gappy
    ranked = imvc.rank_markers(model, views)
    assert len(ranked.drop_duplicates(["cluster", "view", "feature"])) == len(ranked) == 3 * 67
    own = ranked[(ranked["cluster"] == 1) & (ranked["view"] == "a")]
    assert list(own["rank"]) == list(range(1, 8))
    assert own["effect"].is_monotonic_decreasing
    assert list(own["feature"]) == [f"column {column}" for column in own["column"]]
    means = frame[model.labels_[frame.index] == 1].mean()
    assert list(own["inside"]) == pytest.approx(list(means[own["column"]]))


def test_the_embedding_is_explained_by_correlations_over_observed_cells(gappy):
    model, views, frame = gappy
    found = imvc.explain_embedding(model, views, top=2)
    assert len(found.variance) == 50
    dimension = found.variance["a"].idxmax()
    scores = pd.Series(model.embedding_[:, dimension - 1])
    correlations = frame.drop(columns=3).corrwith(scores)
    assert found.variance.loc[dimension, "a"] == pytest.approx((correlations**2).mean())
    leading = found.features.query("dimension == @dimension and view == 'a'")
    assert list(leading["column"]) == list(correlations.abs().nlargest(2).index)
    assert list(leading["correlation"]) == pytest.approx(list(correlations[leading["column"]]))
