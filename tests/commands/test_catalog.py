import json
import subprocess
import sys
from pathlib import Path

import pytest

import imvc

LIGHT_METHODS = [spec.name for spec in imvc.list_methods() if spec.extra is None]


@pytest.mark.parametrize("command", ["--help", "methods", "stages", "plugins list"])
def test_listing_imports_no_heavy_library(command):
    line = [sys.executable, "-X", "importtime", "-m", "imvc", *command.split()]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "sklearn", "torch", "pandas", "matplotlib"}


def test_every_method_is_listed(run):
    listed = [line.split()[0] for line in run("methods").stdout.splitlines()[1:]]
    assert listed == [spec.name for spec in imvc.list_methods()]


@pytest.mark.parametrize("name", LIGHT_METHODS)
def test_a_printed_recipe_is_the_method(run, name):
    Path(f"{name}.yaml").write_text(run(f"methods {name} --recipe").stdout)
    printed, registered = (imvc.make(each).recipe() for each in (f"{name}.yaml", name))
    assert json.dumps(printed) == json.dumps(registered)


def test_a_method_shows_its_stages_and_the_keywords_that_set_them(run):
    Path("twice.yaml").write_text("stages: [pca, pca, mean-fill, concatenate, kmeans]")
    shown = run("methods twice.yaml").stdout
    for text in ("pca > pca > mean-fill", "pca_2.n_components", "n_init", "at least 1"):
        assert text in shown


def test_a_stage_shows_its_kinds(run):
    assert "fusion: complete features -> embedding" in run("stages concatenate").stdout
    assert "Did you mean 'kmeans'" in run("stages kmean", 1).stderr


def test_demo_puts_auto_ahead_of_concat(run):
    rows = [line.split() for line in run("demo").stdout.splitlines()]
    found = {row[0]: float(row[1]) for row in rows if row and row[0] in ("auto", "concat")}
    assert found["auto"] > found["concat"] > 0.5


def names(**filters):
    return {spec.name for spec in imvc.list_methods(**filters)}


def test_filters_combine(run):
    shown = run("methods --family factorization --cost linear --can stream --can map-new-samples")
    assert [line.split()[:3] for line in shown.stdout.splitlines()[1:]] == [
        [name, "factorization", "linear"] for name in ("omvc", "opimc")
    ]
    assert "No installed method" in run("methods --family baseline --can use-graphs").stderr


def test_cost_is_an_upper_bound_that_every_method_states(install):
    assert "concat" in names(cost="linear")
    assert "pic" in names(cost="quadratic") - names(cost="linear")
    assert "mvec" in names() - names(cost="quadratic")
    assert names(cost="cubic") == names()
    install(methods=[imvc.MethodSpec(cost or "none", [], cost=cost) for cost in ("n^2", "")])
    assert names(family="other", cost="quadratic") == {"n^2"}


@pytest.mark.parametrize("name", ["lmf", "mspl", "rmkmc", "mvkkm"])
def test_a_listed_ability_is_one_that_works(name):
    arrays, _, _ = imvc.make_blobs((10, 10), (4, 5), missing=0)
    kernels = [imvc.Table(str(v), x @ x.T, kind=imvc.Kind.KERNELS) for v, x in enumerate(arrays)]
    if name in names(family="classic", can="use-kernels"):
        assert len(imvc.make(name, 2).fit_predict(kernels)) == 20
    else:
        with pytest.raises(imvc.RecipeError):
            imvc.make(name, 2).fit(kernels)


def test_a_method_that_cannot_be_loaded_is_left_out_with_a_warning(install):
    install(methods=[imvc.MethodSpec("broken", ["no-such-stage"])])
    with pytest.warns(imvc.ImvcWarning, match="broken"):
        assert not names(family="other", can="use-any-pattern")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--family kernal", "Did you mean 'kernel'"),
        ("--cost cheap", "linear, quadratic, cubic"),
        ("--can fly", "map-new-samples"),
        ("concat --cost linear", "leave out the name"),
    ],
)
def test_a_bad_filter_is_refused(run, options, message):
    assert message in " ".join(run(f"methods {options}", 1).stderr.split())
