"""A stage gets, and is asked for, exactly what it declares."""

import numpy as np
import pytest
from scipy import sparse

import imvc

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")

ENDING = ["mean-fill", "concatenate", "kmeans"]


class Halve(imvc.PerView):
    gives_unreduced = True

    def map(self, values, learned):
        return values[:, ::2]


def spy(seen, **declared):
    class Spy(imvc.Representation):
        def fit(self, views, context):
            return self.apply(views)

        def apply(self, views):
            seen.append(views)
            return views

    return type("Spy", (Spy,), declared)()


def test_overriding_a_method_declares_the_ability():
    found = {
        name: {str(each) for each in imvc.Ability if imvc.stage(name).can(each)}
        for name in ("spectral", "kmeans", "refine", "bsv")
    }
    assert found == {
        "spectral": set(),
        "kmeans": {"apply", "partial_fit"},
        "refine": {"apply", "extend"},
        "bsv": {"apply", "single_view"},
    }


@pytest.mark.parametrize("name", ["transform", "predict"])
def test_a_misnamed_apply_is_refused(name):
    misnamed = type("Misnamed", (imvc.Fusion,), {name: lambda self, views: None})
    with pytest.raises(imvc.RecipeError, match=f"defines `{name}`.*`apply`"):
        imvc.Pipeline([misnamed(), "kmeans"], 3)


def test_unreduced_features_reach_only_the_stages_that_ask(blobs):
    views, asking, other = blobs[0], [], []
    stages = [Halve(), "mean-fill", "unit-rows", spy(other), spy(asking, reads_unreduced=True)]
    imvc.Pipeline([*stages, *ENDING], 3).fit(views).predict(views)
    assert [each.unreduced for each in other] == [None, None]
    fitted, applied = asking
    assert np.array_equal(fitted.unreduced.mask, fitted.measured().mask)
    for handed, view in zip(applied.unreduced, views, strict=True):
        assert np.array_equal(handed.values, view.values)


def test_handing_on_must_be_declared(blobs):
    class Undeclared(imvc.Representation):
        def fit(self, views, context):
            return views.with_unreduced(views)

    with pytest.raises(imvc.FitError, match="gives_unreduced"):
        imvc.Pipeline([Undeclared(), *ENDING], 3).fit(blobs[0])


def test_measured_rows_can_be_told_from_filled_ones(blobs):
    views, seen = blobs[0], []
    stages = ["mean-fill", Halve(), "zero-fill", spy(seen), *ENDING]
    imvc.Pipeline(stages, 3).fit(views).predict(views)
    fitted, applied = seen
    assert fitted.is_complete
    assert np.array_equal(fitted.measured().mask.sum(axis=0), views.mask.sum(axis=0))
    assert np.array_equal(applied.take(np.arange(9, 40)).measured().mask, views.mask[9:40])
    assert np.array_equal(applied.measured()[1].values, views[1].values[:, ::2])


def test_a_completion_keeps_the_multinomial_model(rng):
    (table,), mask, truth = imvc.make_blobs(widths=(12,), missing=0)
    words = sparse.csr_array(rng.poisson(0.01 + 0.2 * (np.arange(90) % 3 == truth[:, None])))
    mask = np.c_[mask, rng.random(len(mask)) > 0.3]
    stages = ["adaptive-scores", "gaussian-fill", "diffused-subspace", "partition-search"]
    model = imvc.Pipeline(stages, 3, random_state=0).fit([table, words], mask=mask)
    assert "count_slopes" in model.stages_[-1].rules_[1]
    assert imvc.score(truth, model.predict([table, words], mask=mask))["accuracy"] > 0.95


def test_choices_are_listed_by_view_and_saved(tmp_path, rng):
    views = {"table": rng.normal(size=(40, 5)), "words": sparse.random_array((40, 300), rng=rng)}
    views["words"] += sparse.eye_array(40, 300)
    imvc.make("bsv", 2, view="words").fit(views).save(tmp_path / "model.imvc")
    assert imvc.load(tmp_path / "model.imvc").choices_ == {
        "table": ["standardised"],
        "words": ["sparse counts: TF-IDF", "chosen as the single view"],
    }


@pytest.mark.parametrize("spec", imvc.list_methods(), ids=lambda spec: spec.name)
def test_stages_that_keep_training_rows_declare_it(spec):
    def lengths(value):
        if isinstance(value, dict | list | tuple):
            parts = value.values() if isinstance(value, dict) else value
            return {length for part in parts for length in lengths(part)}
        return set(getattr(value, "shape", ()))

    if spec.extra:
        pytest.importorskip("torch")
    views, mask, _ = imvc.make_blobs((12, 12, 13), (5, 6), missing=0)
    model = imvc.make(spec.name, 3, random_state=0)
    quick = {key: 1 for key in model.get_params() if "__" in key and key.endswith("epochs")}
    for stage in model.set_params(**quick).fit(views, mask=mask).stages_:
        assert stage.keeps_samples == (37 in lengths(vars(stage))), stage.name
