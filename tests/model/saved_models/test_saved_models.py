import io
import json
import runpy
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import imvc
from imvc.model.model_file import FORMAT_VERSION

HERE = Path(__file__).parent


@cache
def unpacked(archive):
    files = zipfile.ZipFile(io.BytesIO(archive.read_bytes()))
    is_nested = files.namelist() == ["models.zip"]
    return zipfile.ZipFile(io.BytesIO(files.read("models.zip"))) if is_nested else files


SAVED = [
    pytest.param(archive, name.removesuffix(".imvc"), id=f"{archive.stem}-{name}")
    for archive in sorted(HERE.glob("format_*_overlapping.zip"))
    for name in unpacked(archive).namelist()
    if name.endswith(".imvc")
]
CASES = runpy.run_path(HERE / "cases.py")
as_input, observe = CASES["as_input"], CASES["observe"]

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")


def opened(archive, name, folder):
    """Return a saved model, the new samples, and what the code that saved it made of both."""
    files = unpacked(archive)
    new, expected = (np.load(io.BytesIO(files.read(f"{n}.npz"))) for n in ("new", name))
    return imvc.load(files.extract(f"{name}.imvc", folder)), new, expected


def tied_rows(model, new):
    """Tell which new samples' results depend on the choice between equally near neighbours.

    NumPy makes that choice differently on different processors.
    """
    views, mask = as_input(new, "new")
    results = []
    for nudge in (1e-5, -1e-5):

        def smallest(scores, k, nudge=nudge):
            nearest = (scores + np.linspace(0, nudge, scores.shape[1])).argsort(axis=1)[:, :k]
            return nearest, np.take_along_axis(scores, nearest, axis=1)

        with mock.patch("imvc.numerics.neighbors.smallest", smallest):
            results.append(
                model.transform(views, mask=mask, batch=CASES["batches"](model, len(mask)))
            )
    tied = ~np.isclose(*results, atol=1e-6).all(axis=1)
    assert np.sum(~tied) >= 4
    return tied


def assert_same(model, new, expected):
    untied, found = ~tied_rows(model, new), observe(model, new)
    assert set(found) == set(expected)
    for key, values in expected.items():
        if key.startswith("new "):
            found[key], values = found[key][untied], values[untied]
        if values.dtype.kind == "f":
            allowed = 1e-4 * np.abs(values).max()
            np.testing.assert_allclose(found[key], values, rtol=0, atol=allowed, err_msg=key)
        else:
            np.testing.assert_array_equal(found[key], values, err_msg=key)


def test_the_current_format_has_an_archive():
    assert (HERE / f"format_{FORMAT_VERSION}_overlapping.zip").exists()


@pytest.mark.parametrize(("archive", "name"), SAVED)
def test_a_released_model_file_opens_whole(archive, name, tmp_path):
    assert_same(*opened(archive, name, tmp_path))


def test_the_first_archive_still_predicts_the_same(tmp_path):
    with zipfile.ZipFile(HERE / "format_1.zip") as archive:
        archive.extractall(tmp_path)
    expected = np.load(tmp_path / "expected.npz")
    views = [expected[f"view_{v}"] for v in range(3)]
    files = sorted(tmp_path.glob("*.imvc"))
    assert files
    for file in files:
        found = imvc.load(file).predict_proba(views, mask=expected["mask"])
        np.testing.assert_allclose(found, expected[file.stem], atol=1e-3, err_msg=file.stem)


FORMAT_1 = HERE / "format_1_overlapping.zip"


@pytest.mark.parametrize("name", [n[:-5] for n in unpacked(FORMAT_1).namelist() if ".imvc" in n])
def test_a_migrated_model_survives_the_current_format(name, tmp_path):
    model, new, expected = opened(FORMAT_1, name, tmp_path)
    model.save(tmp_path / "again.imvc", keep_samples=True)
    assert_same(imvc.load(tmp_path / "again.imvc"), new, expected)


def test_the_archive_notices_a_lost_multinomial(tmp_path):
    model, new, expected = opened(FORMAT_1, "auto", tmp_path)
    del model.stages_[-1].rules_[2]["count_slopes"]
    with pytest.raises(AssertionError, match="new memberships_"):
        assert_same(model, new, expected)


def test_the_archive_notices_lost_view_classifiers(tmp_path):
    model, new, expected = opened(FORMAT_1, "auto", tmp_path)
    with pytest.raises(AssertionError, match="new confidence_"):
        assert_same(model.with_state(replace(model.state_, classifiers=[None] * 3)), new, expected)
    model.with_state(replace(model.state_, classifiers=[])).save(tmp_path / "without.imvc")
    with pytest.raises(imvc.ImvcError, match="view classifiers"):
        imvc.load(tmp_path / "without.imvc")


def test_format_1_with_an_attribute_of_the_user_opens(tmp_path):
    _, new, expected = opened(FORMAT_1, "auto", tmp_path)
    with (
        zipfile.ZipFile(tmp_path / "auto.imvc") as original,
        zipfile.ZipFile(tmp_path / "noted.imvc", "w") as noted,
    ):
        manifest = json.loads(original.read("model.json"))
        manifest["state"]["dict"].append(["note", "x"])
        for name in original.namelist():
            noted.writestr(name, json.dumps(manifest) if ".json" in name else original.read(name))
    assert_same(imvc.load(tmp_path / "noted.imvc"), new, expected)
