import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import imvc


@pytest.fixture
def saved(tmp_path, frames):
    imvc.make("concat", 3, random_state=0).fit(frames[0]).save(tmp_path / "model.imvc")
    return tmp_path / "model.imvc"


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(content) if name == member else content)


def test_loading_restores_results_parameters_and_ids(tmp_path, frames):
    tables, _ = frames
    model = imvc.make("auto", 3, random_state=0).fit(tables)
    model.save(tmp_path / "model.imvc")
    loaded = imvc.load(tmp_path / "model.imvc")
    assert loaded.recipe() == model.recipe()
    assert list(loaded.sample_ids_) == list(model.sample_ids_)
    assert np.array_equal(loaded.assign(tables).confidence_, model.assign(tables).confidence_)
    assert np.array_equal(loaded.fit(tables).memberships_, model.memberships_)


def test_sparse_views_and_compound_ids_are_saved(tmp_path, rng):
    words = sparse.random_array((40, 200), density=0.05, rng=rng)
    index = pd.MultiIndex.from_product([range(20), ["a", "b"]])
    for views in ([words], [pd.DataFrame(rng.random((40, 3)), index)]):
        model = imvc.make("concat", 2).fit(views)
        model.save(tmp_path / "model.imvc")
        loaded = imvc.load(tmp_path / "model.imvc")
        assert list(loaded.sample_ids_) == list(model.sample_ids_)
        assert np.array_equal(loaded.predict_proba(views), model.predict_proba(views))


def test_a_file_holds_json_and_plain_arrays_only(saved):
    with zipfile.ZipFile(saved) as archive:
        assert json.loads(archive.read("model.json"))["version"] == 1
        for name in set(archive.namelist()) - {"model.json"}:
            assert not np.load(archive.open(name), allow_pickle=False).dtype.hasobject


def test_a_pickled_member_is_refused(saved):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], dtype=object))
    rewrite(saved, "0.npy", lambda _: pickled.getvalue())
    with pytest.raises(imvc.ImvcError, match="damaged"):
        imvc.load(saved)


@pytest.mark.parametrize(
    "damage",
    [
        lambda raw: b"",
        lambda raw: raw[: len(raw) // 2],
        lambda raw: raw[:200] + bytes(8) + raw[208:],
        lambda raw: b"sample,cluster\n",
    ],
)
def test_a_damaged_file_is_refused_by_name(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(
        imvc.ImvcError, match=r"model\.imvc is not an imvc model file, or is damaged"
    ):
        imvc.load(saved)


def test_a_newer_format_asks_for_an_upgrade(saved):
    rewrite(saved, "model.json", lambda raw: json.dumps(json.loads(raw) | {"version": 99}))
    with pytest.raises(imvc.ImvcError, match=r"version 99.*Upgrade"):
        imvc.load(saved)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(imvc.ImvcError, match=r"none\.imvc cannot be opened"):
        imvc.load(tmp_path / "none.imvc")


def test_a_failed_save_leaves_the_earlier_file(saved):
    before, model = saved.read_bytes(), imvc.load(saved)
    model.stages_[-1].helper_ = object()
    with pytest.raises(imvc.ImvcError, match="the stage 'kmeans' holds a object"):
        model.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
