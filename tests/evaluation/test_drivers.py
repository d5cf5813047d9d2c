import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import imvc
from imvc.numerics.effects import class_effects


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_effects_are_hedges_g_of_the_observed_cells(storage, rng):
    labels, values = rng.integers(3, size=60), rng.poisson(1.0, (60, 4)).astype(float)
    values[rng.random(values.shape) < 0.2] = np.nan
    found = class_effects(storage(values), labels, 3).effect
    for (label, column), effect in np.ndenumerate(found):
        seen = ~np.isnan(values[:, column])
        inside, outside = (values[seen & ((labels == label) == side), column] for side in (1, 0))
        pooled = (len(inside) * inside.var() + len(outside) * outside.var()) / (seen.sum() - 2)
        plain = (inside.mean() - outside.mean()) / np.sqrt(pooled)
        assert effect == pytest.approx(plain * (1 - 3 / (4 * seen.sum() - 9)))


def test_constant_and_perfect_columns_have_finite_effects():
    labels = np.repeat([0, 1], 10)
    effect = class_effects(np.column_stack([np.full(20, 1e9 + 0.1), labels]), labels, 2).effect
    assert effect[1, 0] == 0
    assert 10 < effect[1, 1] < 25


def test_markers_name_the_planted_feature_and_ignore_hidden_rows_and_row_order():
    arrays, mask, truth = imvc.make_blobs((50, 30, 20), (6, 6))
    frames = {name: pd.DataFrame(x).add_prefix(name) for name, x in zip("ab", arrays, strict=True)}
    frames["b"]["planted"] = np.where(truth == 2, -80, 0) + arrays[0][:, 0] % 1
    model = imvc.make(n_clusters=3, random_state=0).fit(frames, mask=mask)
    found = imvc.markers(model, frames, top=2)
    first = found[found["cluster"] == 2].iloc[0]
    assert (first["view"], first["feature"], len(found)) == ("b", "planted", 6)
    assert first["effect"] < -5
    assert first["observed"] == mask[truth == 2, 1].sum()
    frames["b"][~mask[:, 1]] = 1e6
    shuffled = {name: frame.iloc[::-1] for name, frame in frames.items()}
    pd.testing.assert_frame_equal(imvc.markers(model, shuffled, top=2), found)


def test_other_data_is_refused(separated):
    views, _, model = separated
    with pytest.raises(imvc.DataError, match="other samples"):
        imvc.markers(model, views.take(np.arange(50)))


def test_a_noise_view_contributes_nothing(rng):
    views, _, _ = imvc.make_blobs((50, 50, 50), (10, 10))
    model = imvc.make(n_clusters=3, random_state=0).fit([*views, rng.standard_normal((150, 300))])
    assert list(imvc.view_contributions(model)["contribution"]) == pytest.approx(
        [0.5, 0.5, 0], abs=0.08
    )
