"""Examples in docstrings and on the plugin page run, and every public name is on some page."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

import imvc
import imvc.testing

ROOT = Path(__file__).parents[1]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "imvc").rglob("*.py"))
    if re.search(r">>> (?!.*SKIP)", path.read_text("utf-8"))
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testmod(importlib.import_module(module))
    assert outcome.attempted
    assert not outcome.failed


def test_the_example_stage_meets_the_contract_and_upgrades(install):
    page = (ROOT / "docs" / "plugins.md").read_text("utf-8")
    names = {"__name__": __name__}
    for code in re.findall(r"^```python\n(?!#)(.*?)^```", page, re.M | re.S):
        exec(code, names)
    globals()["SoftCentres"] = names["SoftCentres"]
    install(stages={"soft-centres": names["SoftCentres"]})
    imvc.testing.check_method(names["model"])
    params, learned = {"temperature": 0.5}, {"means_": [1]}
    names["SoftCentres2"].upgrade(1, params, learned)
    assert (params, learned) == ({"sharpness": 2}, {"centres_": [1]})


def test_every_public_name_is_on_some_page():
    pages = "".join(path.read_text("utf-8") for path in (ROOT / "docs").rglob("*.md"))
    public = [*imvc.__all__, *imvc.testing.__all__]
    assert [n for n in public if not re.search(rf"(`|imvc\.|testing\.){n}\b", pages)] == []
