import io
import json
import tracemalloc
import zipfile
from dataclasses import replace
from inspect import signature

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import imvc
from imvc.model.model_file import FIELDS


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
    model.save(tmp_path / "model.imvc", keep_samples=True)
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
        model.save(tmp_path / "model.imvc", keep_samples=True)
        loaded = imvc.load(tmp_path / "model.imvc")
        assert list(loaded.sample_ids_) == list(model.sample_ids_)
        assert np.array_equal(loaded.predict_proba(views), model.predict_proba(views))


def test_a_file_holds_json_and_plain_arrays_only(saved):
    with zipfile.ZipFile(saved) as archive:
        assert json.loads(archive.read("model.json"))["version"] == 3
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


def contents(path):
    """Return a model file's manifest as text, and its arrays."""
    with zipfile.ZipFile(path) as archive:
        names = set(archive.namelist()) - {"model.json"}
        return archive.read("model.json").decode(), [np.load(archive.open(n)) for n in names]


def test_every_field_is_in_the_schema():
    for kind, names in FIELDS.items():
        assert names.split() == list(signature(kind).parameters)


def test_an_attribute_of_the_user_is_harmless(saved, frames):
    before, model = saved.read_bytes(), imvc.load(saved)
    model.note = model.note_ = object()
    model.save(saved)
    assert saved.read_bytes() == before


@pytest.mark.filterwarnings("error::imvc.ImvcWarning")
def test_by_default_nothing_is_saved_of_single_samples(tmp_path, frames):
    model = imvc.make("auto", 3, random_state=0).fit(frames[0])
    model.save(path := tmp_path / "model.imvc")
    text, arrays = contents(path)
    assert "s17" not in text
    assert not any({90, *model.mask_.sum(axis=0)} & set(array.shape) for array in arrays)
    loaded = imvc.load(path)
    assert np.array_equal(loaded.predict_proba(frames[0]), model.predict_proba(frames[0]))
    with pytest.raises(imvc.ImvcError, match="keep_samples=True"):
        _ = loaded.labels_


@pytest.mark.parametrize("method", ["cca", "mkkm-ik"])
def test_a_method_that_keeps_training_rows_says_so(tmp_path, frames, method):
    model = imvc.make(method, 3, random_state=0).fit(frames[0])
    with pytest.warns(imvc.ImvcWarning, match="holds data of the training samples"):
        model.save(tmp_path / "model.imvc")
    assert "s17" not in contents(tmp_path / "model.imvc")[0]


def test_ids_as_column_names_are_dropped_or_pointed_out(tmp_path, frames):
    table, path = frames[0]["a"], tmp_path / "model.imvc"
    similarities = table @ table.T
    kernel = imvc.Table("k", similarities.to_numpy(), *[table.index.to_numpy()] * 2)
    imvc.make("auto", 3).fit({"k": replace(kernel, kind=imvc.Kind.KERNELS)}).save(path)
    assert f'"{table.index[5]}"' not in contents(path)[0]
    with pytest.warns(imvc.ImvcWarning, match="columns of view 'k' are named after them"):
        imvc.make("auto", 3).fit({"k": similarities}).save(path)


def test_results_beside_a_model_are_read_only_with_that_model(tmp_path, frames):
    model, path = imvc.make("concat", 3, random_state=0).fit(frames[0]), tmp_path / "model.imvc"
    model.save(path, keep_samples="beside")
    assert "s17" not in contents(path)[0]
    assert list(imvc.load(path).sample_ids_) == list(model.sample_ids_)
    assert np.array_equal(imvc.load(path).confidence_, model.confidence_)
    with pytest.raises(imvc.ImvcError, match="only a model's per-sample results"):
        imvc.load(tmp_path / "model-samples.imvc")
    model.set_params(n_init=1, random_state=1).fit(frames[0]).save(path)
    with pytest.warns(imvc.ImvcWarning, match="belongs to another model"):
        assert not hasattr(imvc.load(path), "labels_")


@pytest.mark.parametrize("method", ["auto", "concat"])
def test_an_array_that_does_not_fit_the_others_is_refused(tmp_path, frames, method):
    path = tmp_path / "model.imvc"
    imvc.make(method, 3, random_state=0).fit(frames[0]).save(path, keep_samples=True)
    whole, accepted = path.read_bytes(), []
    with zipfile.ZipFile(path) as archive:
        arrays = {n: np.load(archive.open(n)) for n in archive.namelist() if n.endswith(".npy")}
    for name, array in arrays.items():
        for axis in range(array.ndim):
            np.save(shorter := io.BytesIO(), np.delete(array, 0, axis))
            path.write_bytes(whole)
            rewrite(path, name, lambda _, shorter=shorter: shorter.getvalue())
            try:
                accepted.append((array.shape, imvc.load(path)))
            except imvc.ImvcError as error:
                assert "damaged" in str(error)
    # The sizes of k-means' clusters serve only a stream.
    assert [shape for shape, _ in accepted] == [(3,)] * (method == "concat")


@pytest.mark.parametrize("member", ["model.json", "0.npy"])
@pytest.mark.parametrize("honest", [True, False])
def test_a_file_that_expands_is_refused_before_it_does(tmp_path, saved, member, honest):
    with (
        zipfile.ZipFile(saved) as original,
        zipfile.ZipFile(path := tmp_path / "large.imvc", "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name in original.namelist():
            archive.writestr(name, original.read(name) + b" " * 30_000_000 * (name == member))
        if not honest:
            archive.getinfo(member).file_size = original.getinfo(member).file_size
    tracemalloc.start()
    with pytest.raises(imvc.ImvcError, match="The limit" if honest else "damaged"):
        imvc.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000


def test_a_vast_empty_array_is_refused(saved):
    np.save(vast := io.BytesIO(), np.empty((10**9, 0)))
    rewrite(saved, "0.npy", lambda _: vast.getvalue())
    with pytest.raises(imvc.ImvcError, match="0 bytes has the shape"):
        imvc.load(saved)


class Shift(imvc.PerView):
    by: float = 1.0

    def learn(self, values, context):
        return values.mean(axis=0)

    def map(self, values, learned):
        return values - self.by * learned


class ShiftRenamed(imvc.Representation):
    version = 2

    share: float = 1.0

    def apply(self, views):
        pairs = zip(views, self.means_, strict=True)
        return views.with_values(view.values - self.share * mean for view, mean in pairs)

    @classmethod
    def upgrade(cls, saved_version, params, learned):
        params["share"], learned["means_"] = params.pop("by"), learned.pop("learned_")


def test_a_plugin_upgrades_its_saved_stages(tmp_path, blobs, install, monkeypatch):
    install(stages={"shift": Shift})
    stages, path = [Shift(by=0.5), "zero-fill", "concatenate", "kmeans"], tmp_path / "model.imvc"
    model = imvc.Pipeline(stages, 3, random_state=0).fit(blobs[0])
    model.save(path)
    with monkeypatch.context() as later:
        later.setattr(Shift, "version", 2)
        with pytest.raises(imvc.ImvcError, match="no upgrade step"):
            imvc.load(path)
        model.save(newer := tmp_path / "newer.imvc")
    with pytest.raises(imvc.ImvcError, match="Upgrade the package 'imvc-guest'"):
        imvc.load(newer)
    expected = model.predict_proba(blobs[0])
    monkeypatch.setitem(globals(), "Shift", ShiftRenamed)
    assert np.array_equal(imvc.load(path).predict_proba(blobs[0]), expected)
    assert imvc.load(path).get_params()["share"] == 0.5


def test_saving_says_when_a_mean_is_one_samples_values(tmp_path):
    views, _, _ = imvc.make_blobs((20, 20))
    lone = np.full_like(views[1], np.nan)
    lone[0] = views[1][0]
    remote = views[0].copy()
    remote[0] += 1_000
    model = imvc.Pipeline(["mean-fill", "concatenate", "kmeans"], 3, random_state=0)
    for given, cause in (([views[0], lone], "its only sample"), ([remote], "has one sample")):
        with pytest.warns(imvc.ImvcWarning, match=cause):
            model.fit(given).save(tmp_path / "model.imvc")
