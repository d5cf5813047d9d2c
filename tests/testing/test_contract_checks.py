"""Each check of the contract catches the fault that it is for, and nothing else does."""

import random
import warnings

import numpy as np
import pytest

import imvc
from imvc.testing import check_method
from imvc.testing.contract import run_contract


class Faulty(imvc.Fusion):
    fault: str = ""

    def fit(self, views, context):
        match self.fault:
            case "writes":
                views[0].values[0] += 1
            case "reseeds":
                np.random.seed(0)  # noqa: NPY002
            case "draws":
                random.random()
            case "silences":
                warnings.simplefilter("ignore", UserWarning)
            case "keeps an object":
                self.helper_ = object()
            case "keeps private state":
                self._scale = 1.0
        return self.apply(views)

    def apply(self, views):
        values = [view.values for view in views]
        embedding = np.hstack(values)
        match self.fault:
            case "unseeded":
                embedding = embedding + 1e-3 * np.random.default_rng().random(embedding.shape)
            case "drops the last view":
                embedding = np.hstack(values[:5])
            case "drops a middle view":
                embedding = np.hstack([values[0], *values[2:]]) if len(values) > 2 else embedding
            case "transposes":
                embedding = embedding.T
            case "scrambles":
                embedding = np.sin(1e3 * embedding)
            case "keeps private state":
                embedding = embedding * self._scale
        return imvc.Consensus(embedding=embedding)


class Overwrites(imvc.Representation):
    def fit(self, views, context):
        return views

    def apply(self, views):
        views[0].values[:] += 1
        return views


def faulty(fault):
    return imvc.Pipeline(["standardize", "zero-fill", Faulty(fault=fault), "kmeans"])


@pytest.fixture(autouse=True)
def registered(install):
    install(stages={"faulty": Faulty, "overwrites": Overwrites})


def test_a_sound_method_passes_and_the_callers_generators_are_untouched():
    before = random.getstate(), np.random.get_state()[1].copy()  # noqa: NPY002
    check_method(faulty(""))
    assert random.getstate() == before[0]
    assert np.array_equal(np.random.get_state()[1], before[1])  # noqa: NPY002


@pytest.mark.parametrize(
    ("fault", "explanation"),
    [
        ("writes", "The stage 'faulty' changes its input"),
        ("transposes", "wrong shape"),
        ("unseeded", "not reproducible"),
        ("reseeds", "NumPy's global random generator"),
        ("draws", "Python's global random generator"),
        ("silences", "the warning filters"),
        ("drops the last view", "ignores a view: replacing view 6"),
        ("drops a middle view", "ignores a view: replacing view 2"),
        ("scrambles", "does not recover"),
        ("keeps an object", "cannot be saved"),
        ("keeps private state", "cannot be saved whole"),
    ],
)
def test_a_fault_is_explained(fault, explanation):
    with pytest.raises(AssertionError, match=explanation):
        check_method(faulty(fault))


def test_a_write_to_read_only_input_is_explained():
    outcomes = run_contract(imvc.Pipeline(["overwrites", "zero-fill", "concatenate", "kmeans"]))
    problem = outcomes["predicts from any views"]
    assert "changes its input" in problem
    assert __file__ in problem
