import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import imvc

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")

OWN_WORDS = "The input is refused, but in a message that names the view, not in the expected words."
NOT_A_CLASSIFIER = "The check takes any estimator with predict_proba for a classifier."
EXPECTED_FAILURES = {
    "check_complex_data": OWN_WORDS,
    "check_estimators_empty_data_messages": OWN_WORDS,
    "check_fit2d_predict1d": OWN_WORDS,
    "check_n_features_in_after_fitting": OWN_WORDS,
    "check_dtype_object": "A cell that is no number is a DataError, a ValueError, not a TypeError.",
    "check_estimator_sparse_array": NOT_A_CLASSIFIER,
    "check_estimator_sparse_matrix": NOT_A_CLASSIFIER,
    "check_do_not_raise_errors_in_init_or_set_params": "Stages that misfit are refused at once.",
    "check_transformer_data_not_an_array": "An object without a shape could be one view or many.",
}
SMOOTHED = {"check_transformer_general": "A fit smooths its embedding over the samples' graph."}


@parametrize_with_checks(
    [imvc.make(name, 3, random_state=0) for name in ("auto", "concat", "opimc")],
    expected_failed_checks=lambda m: EXPECTED_FAILURES | (SMOOTHED if m.name == "auto" else {}),
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture
def table(frames):
    """The three views as one table, in shuffled rows, and the classes."""
    joined = pd.concat(frames[0], axis=1).sample(frac=1, random_state=0)
    return joined, frames[1][joined.index]


def test_a_two_level_column_index_names_the_views(table, frames):
    joined, _ = table
    model = imvc.make("concat", 3, random_state=0).fit(joined)
    apart = clone(model).fit(frames[0])
    assert model.view_names_ == ["a", "b", "c"]
    assert list(model.sample_ids_) == list(joined.index)
    assert np.array_equal(model.labels_, pd.Series(apart.labels_, apart.sample_ids_)[joined.index])
    assert np.array_equal(model.predict(joined.iloc[:, ::-1]), model.predict(joined))


def test_model_selection_splits_the_samples(table):
    model, options = imvc.make("concat", 3, random_state=0), {"scoring": "adjusted_rand_score"}
    assert cross_val_score(model, *table, cv=KFold(3), **options).min() > 0.85
    search = GridSearchCV(model, {"n_clusters": [2, 3, 6], "n_init": [3]}, cv=3, **options)
    assert search.fit(*table).best_params_["n_clusters"] == 3


def test_set_output_labels_the_embedding(frames):
    model = clone(imvc.make("auto", 3, random_state=0).set_output(transform="pandas"))
    embedded = model.fit_transform(frames[0])
    assert list(embedded.index) == list(model.sample_ids_)
    assert list(embedded.columns) == list(model.get_feature_names_out())
    assert np.array_equal(embedded, model.embedding_)
    assert list(model.transform({"b": frames[0]["b"]}).index) == list(frames[0]["b"].index)
    assert isinstance(model.set_output(transform="default").transform(frames[0]), np.ndarray)


def test_it_serves_as_a_step_of_a_scikit_learn_pipeline(table):
    steps = make_pipeline(imvc.make("concat", 3, random_state=0), StandardScaler())
    with config_context(transform_output="pandas"):
        assert list(steps.fit_transform(table[0]).index) == list(table[0].index)


@pytest.mark.parametrize("key", ["smoothness", "pimvc__smoothness"])
def test_an_edit_survives_its_stale_alias(key):
    model = imvc.make("pimvc", 3)
    params = model.set_params(**model.get_params() | {key: 0.25}).get_params()
    assert params["smoothness"] == params["pimvc__smoothness"] == 0.25


def test_edited_stages_survive_the_keywords_of_the_old_ones():
    model, other = imvc.make("concat", 3), imvc.make("bsv", 3, view=1)
    model.set_params(**model.get_params() | {"stages": other.stages})
    assert model.recipe()["stages"] == other.recipe()["stages"]
