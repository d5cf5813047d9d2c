"""Every published method has its paper's settings, wherever a method can be named."""

import numpy as np
import pytest

import imvc

PUBLISHED = [spec for spec in imvc.list_methods() if spec.paper]


@pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")
@pytest.mark.parametrize("spec", PUBLISHED, ids=lambda spec: spec.name)
def test_the_paper_preset_differs_from_the_defaults_and_runs(spec):
    model = imvc.make(spec.name, 2, random_state=0, preset="paper")
    assert model.recipe()["stages"] != imvc.make(spec.name).recipe()["stages"]
    assert model.landmarks is None
    brief = {"epochs": 1, "max_iter": 3, "n_runs": 2, "n_partitions": 2, "hidden": (8,)}
    for key, value in model.get_params().items():
        for ending, short in brief.items():
            if key.endswith(ending) and "__" in key and type(value) is type(short):
                model.set_params(**{key: short})
    views, mask, _ = imvc.make_blobs((12, 12), (5, 6))
    mask[:, 0] = True
    model.fit(views, mask=mask)
    assert np.allclose(model.memberships_.sum(axis=1), 1)
    assert model.memberships_.shape == (24, 2)


def test_keywords_change_a_preset():
    model = imvc.make("daimc", preset="paper", max_iter=7)
    assert [stage.name for stage in model.build_stages()] == ["unit-rows", "daimc", "kmeans"]
    assert (model.get_params()["init"], model.get_params()["max_iter"]) == ("paper", 7)


@pytest.mark.parametrize(("method", "offered"), [("daimc", "paper"), ("auto", "none")])
def test_an_unknown_preset_is_refused_with_those_that_exist(method, offered):
    with pytest.raises(imvc.ParameterError, match=f"no preset 'authors'. It has: {offered}"):
        imvc.make(method, preset="authors")


def test_the_methods_paragraph_cites_the_paper_of_a_preset(blobs):
    model = imvc.make("amgl", 3, random_state=0, preset="paper").fit(blobs[0])
    text = imvc.describe_methods(imvc.analyze(model, blobs[0], refits=False))
    assert "method 'amgl' (Nie, Li and Li" in text
    assert "mean-fill" in text
