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
