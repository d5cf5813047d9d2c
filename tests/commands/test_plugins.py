import os
import subprocess
import sys
from pathlib import Path

import pytest

INSTALL = "-m pip install --no-index --no-cache-dir --no-deps --no-build-isolation -t site"
# One process for all the steps, as each would spend seconds on imports.
STEPS = """
import sys, pytest
from imvc.cli import app
for line in (
    "plugins list",
    "plugins check imvc-my-idea",
    "cluster a.csv b.csv c.csv -k 3 --method my-idea --set n_dimensions=5 -o out",
):
    assert not app(line.split(), standalone_mode=False)
sys.exit(pytest.main(["my-idea/tests"]))
"""


def test_a_generated_plugin_installs_passes_and_clusters(run, tmp_path):
    assert "pip install --editable './my-idea[test]'" in run("plugins new my-idea").stdout
    paths = [str(tmp_path / "site"), *filter(None, [os.environ.get("PYTHONPATH")])]
    variables = os.environ | {
        "PYTHONPATH": os.pathsep.join(paths),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    subprocess.run([sys.executable, *INSTALL.split(), "./my-idea"], check=True)
    command = [sys.executable, "-c", STEPS]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert ["my-idea", "imvc-my-idea", "0.1.0", "methods", "my-idea"] in [
        line.split() for line in done.stdout.splitlines()
    ]
    assert '"accuracy": 1.0' in run("evaluate out/labels.csv truth.csv --json").stdout
    # This process does not have the plugin.
    assert "package 'imvc-my-idea'" in run("predict out a.csv", 1).stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../up", "cannot name"),
        ("2d", "cannot name"),
        ("auto", "already has"),
        ("mine", "not empty"),
    ],
)
def test_new_refuses_bad_names_and_used_folders(run, name, message):
    Path("mine").mkdir()
    Path("mine/notes.txt").touch()
    assert message in run(f"plugins new {name}", 1).stderr
    assert os.listdir("mine") == ["notes.txt"]


def test_check_fails_with_the_reason(run):
    Path("weak.yaml").write_text("stages: [pca, mean-fill, concatenate, {kmeans: {n_init: 0}}]")
    result = run("plugins check weak.yaml", 1)
    assert "FAIL" in result.stdout
    assert "'n_init' of 'kmeans' must be" in result.stdout
