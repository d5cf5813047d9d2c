import numpy as np
import pytest
import yaml

import imvc
from imvc.model.yaml_text import MAX_BYTES, parse_yaml

TWO_PCAS = ["pca", "pca", "mean-fill", "concatenate", "kmeans"]


def names(model):
    return [stage.name for stage in model.build_stages()]


@pytest.mark.parametrize("key", ["n_init", "kmeans__n_init", "kmeans.n-init"])
def test_a_keyword_reaches_its_stage(key):
    assert imvc.make("concat", **{key: 3}).build_stages()[-1].n_init == 3


def test_a_shared_keyword_must_name_its_stage():
    with pytest.raises(imvc.ImvcError, match="pca__n_components, pca_2__n_components"):
        imvc.Pipeline(TWO_PCAS).set_params(n_components=3)
    first, second, *_ = imvc.Pipeline(TWO_PCAS).set_params(pca_2__n_components=3).build_stages()
    assert (first.n_components, second.n_components) == (50, 3)


def test_a_keyword_swaps_a_stage_and_others_reach_the_new_one():
    model = imvc.make("concat", n_components=4, compress="pca", completion="zero-fill")
    assert names(model) == ["normalize", "pca", "zero-fill", "concatenate", "kmeans"]
    assert model.get_params()["n_components"] == 4


def test_a_swap_that_does_not_fit_leaves_the_model_as_it_was():
    model = imvc.make("concat")
    with pytest.raises(imvc.ImvcError, match="'spectral' takes affinity"):
        model.set_params(assignment="spectral")
    assert names(model)[-1] == "kmeans"


def test_unknown_names_get_the_nearest():
    with pytest.raises(imvc.ImvcError, match="Did you mean 'concat'"):
        imvc.make("concta")
    with pytest.raises(imvc.ImvcError, match="Did you mean 'n_init'"):
        imvc.make("concat", n_inits=3)
    with pytest.raises(imvc.ImvcError, match="Did you mean 'kmeans'"):
        imvc.stage("k-means")


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ([], "needs stages"),
        (["concatenate", "kmeans"], r"needs complete views.*mean-fill.*zero-fill"),
        (["mean-fill", "kmeans"], "'kmeans' takes embedding, but would be given features"),
        (["mean-fill", "concatenate"], r"end in embedding, not labels.*kmeans"),
        (["mean-fill", "concatenate", "kmeans", "pca"], "'pca' takes features"),
        ([3], "A stage is a name"),
        ("kmeans", "must be a list"),
    ],
)
def test_stages_that_do_not_fit_are_refused_when_the_pipeline_is_built(stages, message):
    with pytest.raises(imvc.ImvcError, match=message):
        imvc.Pipeline(stages)


def test_a_recipe_file_is_the_same_model(tmp_path):
    views, mask, _ = imvc.make_blobs(separation=3)
    model = imvc.make("auto", 3, random_state=0)
    (tmp_path / "copy.yaml").write_text(yaml.safe_dump(model.recipe()))
    copy = imvc.make(tmp_path / "copy.yaml", 3, random_state=0)
    assert np.array_equal(
        copy.fit(views, mask=mask).memberships_, model.fit(views, mask=mask).memberships_
    )


def laughs():
    lines = ["a0: &a0 [x, x, x, x, x, x, x, x, x]"]
    return "\n".join(lines + [f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]" for i in range(1, 12)])


BAD_RECIPES = {
    "empty": ("", "needs a `stages:` list"),
    "unknown key": ("stages: [kmeans]\nclusters: 3", "unknown key 'clusters'"),
    "repeated key": ("stages: [kmeans]\nstages: [pca]", "line 2 repeats 'stages'"),
    "syntax": ("stages: [kmeans", "cannot be read as YAML"),
    "python tag": ("stages: !!python/name:print", "cannot be read as YAML"),
    "wrong tag": ("stages: !!bool maybe", "cannot be read as YAML"),
    "deep": ("[" * 5000, "nested more than"),
    "aliases": (laughs(), "expands to more than"),
    "cycle": ("stages: &a [*a]", "expands to more than"),
    "large": ("#" * (MAX_BYTES + 1), "larger than the limit"),
}


@pytest.mark.parametrize(("text", "message"), BAD_RECIPES.values(), ids=BAD_RECIPES)
def test_a_bad_recipe_is_refused_with_its_path(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(imvc.ImvcError, match=rf"bad\.yaml.*{message}"):
        imvc.make(tmp_path / "bad.yaml")


def test_exponents_are_numbers():
    assert parse_yaml("[1e-3, 2E4, e5]", "test") == [0.001, 20000.0, "e5"]
