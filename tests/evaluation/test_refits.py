import numpy as np
import pandas as pd
import pytest

import imvc
from imvc.core.errors import FitError, ParameterError


class Refusing(imvc.Fusion):
    def fit(self, views, context):
        raise FitError("It cannot.")


def test_real_clusters_are_stable_and_a_forced_split_is_not():
    arrays, _, truth = imvc.make_blobs((160, 40), separation=14)
    found = imvc.stability(imvc.make("auto", 3, random_state=0), arrays, runs=3)
    whole = found.model.labels_[truth == 1][0]
    assert found.clusters["stability"][whole] > 0.9
    assert found.clusters["stability"].drop(whole).max() < 0.8
    by_class = found.samples["stability"].groupby(truth).mean()
    assert by_class[1] > by_class[0] + 0.1
    assert found.samples.notna().all(axis=None)


@pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")
def test_workers_change_nothing(separated):
    model = imvc.make("concat", 5, random_state=0)
    serial, parallel = (imvc.stability(model, separated[0], runs=2, jobs=j) for j in (1, 2))
    pd.testing.assert_frame_equal(serial.samples, parallel.samples)
    assert serial.overall == parallel.overall < 1


def test_views_linked_by_one_sample_stay_linked():
    arrays, _, _ = imvc.make_blobs((20, 20), (4, 4))
    mask = np.column_stack([np.arange(40) <= 20, np.arange(40) >= 20])
    model = next(imvc.make("concat", random_state=0).fit_each(arrays, [2], mask=mask))
    assert imvc.stability(model, arrays, runs=8).n_refits == 16


def test_one_view_has_nothing_to_hide():
    found = imvc.stability(imvc.make("concat", 3), imvc.make_blobs(widths=[9])[0], runs=2)
    assert found.n_refits == 2
    assert found.clusters["hidden"].isna().all()


def test_comparison_scores_by_id_and_survives_a_failing_method(separated):
    views, truth, _ = separated
    methods = {"a": "auto", "b": "concat", "c": imvc.Pipeline([Refusing(), "kmeans"])}
    labels = pd.Series(truth, views.sample_ids).iloc[:10:-1]
    found = imvc.compare(methods, views, 3, labels=labels, runs=2)
    assert found.failures == {"c": "It cannot."}
    assert list(found.table.index) == ["a", "b", "consensus"]
    assert (found.table["accuracy"] > 0.95).all()
    assert (found.table.loc[["a", "b"], ["stability", "seconds"]] > [0.8, 0]).all(axis=None)
    assert found.agreement.loc["a", "b"] == imvc.score(found.labels["a"], found.labels["b"])["ari"]


def test_the_consensus_outvotes_a_stray_method(separated):
    class Scatter(imvc.Fusion):
        def fit(self, views, context):
            return imvc.Consensus(context.rng.random((views.n_samples, 2)))

    views, truth, _ = separated
    methods = {"stray": imvc.Pipeline([Scatter(), "kmeans"]), "a": "concat", "b": "concat"}
    found = imvc.compare(methods, views, 3, runs=2)
    assert imvc.score(truth, found.consensus["cluster"])["accuracy"] > 0.95
    assert set(found.consensus["support"].round(2)) == {0.67, 1}
    assert found.table["stability"]["stray"] < 0.2


@pytest.mark.parametrize("methods", [["auto"], ["auto", "auto"], ["auto", "conact"]])
def test_bad_method_lists_are_refused(separated, methods):
    with pytest.raises(ParameterError):
        imvc.compare(methods, separated[0], 3)
