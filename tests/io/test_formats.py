"""MATLAB and NumPy layouts, masks, manifests, plugins and damaged files."""

import gzip
import hashlib
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse
from typer.testing import CliRunner

import imvc
from imvc import DataError, ImvcError
from imvc.cli import app
from imvc.core.errors import TooLargeError
from imvc.core.registry import registry
from imvc.io import read_dataset, read_labels, read_masks, write_csv
from imvc.io.formats import compression

LABELS = np.arange(12) % 3


def cell(*arrays):
    cells = np.empty(len(arrays), dtype=object)
    for position, values in enumerate(arrays):
        cells[position] = values
    return cells


def save_v73(path, variables):
    """Write the HDF5 layout of MATLAB 7.3: column-major arrays, and cells as references."""
    import h5py

    with h5py.File(path, "w", userblock_size=512) as file:

        def put(name, value):
            if sparse.issparse(value):
                group, value = file.create_group(name), sparse.csc_array(value)
                group.attrs["MATLAB_sparse"] = value.shape[0]
                group.update(data=value.data, ir=value.indices.astype("u8"), jc=value.indptr)
            elif value.dtype == object:
                refs = [put(f"#refs#/{name}{n}", each) for n, each in enumerate(value)]
                file.create_dataset(name, data=np.array([refs], h5py.ref_dtype))
            else:
                file[name] = np.atleast_2d(value).T
            return file[name].ref

        for name, value in variables.items():
            put(name, value)
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.fixture
def arrays(rng):
    return rng.integers(1, 200, (12, 5)).astype(np.uint8), rng.normal(size=(12, 12))


@pytest.mark.parametrize("save", [io.savemat, save_v73])
@pytest.mark.parametrize(
    "layout",
    [
        lambda a, b: {"X": cell(a, b), "y": LABELS},
        lambda a, b: {"data": cell(a.T, sparse.csc_array(b.T)), "truelabel": cell(LABELS, LABELS)},
        lambda a, b: {"X10": b.T, "X2": a.T, "gnd": LABELS, "numClust": np.array(3)},
        lambda a, b: {"X": a, "Y": b, "gt": np.eye(3)[LABELS]},
    ],
)
def test_matlab_layouts(save, layout, arrays):
    save("d.mat", layout(*arrays))
    dataset = read_dataset("d.mat")
    assert dataset.labels.tolist() == LABELS.tolist()
    assert read_labels("d.mat")["4"] == "1"
    for view, values in zip(dataset.views, arrays, strict=True):
        np.testing.assert_array_equal(sparse.csr_array(view.values).toarray(), values)


def test_matlab_masks_and_indexes_hide_rows(arrays):
    a, b = arrays[0], arrays[1][:, :4]
    mask = np.ones((12, 2), dtype=bool)
    mask[:3, 0] = mask[8:, 1] = False
    index = cell(*(np.flatnonzero(column) + 1 for column in mask.T))
    for variables in (
        {"X": cell(a, b), "mask": mask},
        {"X": cell(a, b), "index": index},
        {"data": {"X": cell(a[3:].T, b[:8].T), "index": index}},
    ):
        io.savemat("d.mat", variables)
        views = imvc.read("d.mat")
        np.testing.assert_array_equal(views.mask, mask)
        np.testing.assert_array_equal(views[0].values, a[3:])


def test_variables_that_may_be_labels_or_rival_views_are_not_guessed(arrays):
    io.savemat("d.mat", {"A": arrays[0], "B": arrays[1], "answer": LABELS})
    views = imvc.read("d.mat")
    assert views.names == ["A", "B"] and "left out 'answer'" in views.notes[0]
    io.savemat("d.mat", {"train": cell(*arrays), "test": cell(*arrays)})
    with pytest.raises(DataError, match="`select="):
        imvc.read("d.mat")
    assert len(imvc.read("d.mat", select="test")) == 2


@pytest.mark.parametrize(
    ("name", "observed"),
    [
        ("MSRC-v5", [210] * 5),
        ("bbcsport4vbigRnSp", [116] * 4),
        ("3sourceIncomplete", [352, 302, 294]),
        ("handwrittenRnsp", [2000] * 2),
        ("buaaRnSp", [1350] * 2),
    ],
)
def test_published_files_load_as_they_are(data_dir, name, observed):
    dataset = read_dataset(data_dir / "as-published" / f"{name}.mat")
    assert [view.n_observed for view in dataset.views] == observed
    assert len(dataset.labels) == dataset.views.n_samples


def test_published_folds(data_dir):
    data = data_dir / "as-published" / "bbcsport4vbigRnSp.mat"
    path = data.with_name("bbcsport4vbigRnSp_percentDel_0.5.mat")
    folds = io.loadmat(path)["folds"].ravel()
    np.testing.assert_array_equal(imvc.read(data, mask=path).mask, folds[0])
    np.testing.assert_array_equal(imvc.read(data, mask=path, fold=10).mask, folds[9])
    with pytest.raises(ImvcError, match="masks 1 to 10"):
        imvc.read(data, mask=path, fold=0)


def test_stored_folds_apply_only_on_request(arrays):
    masks = np.ones((2, 12, 2), dtype=bool)
    masks[1, 5, 0] = False
    np.savez("d.npz", view_0=arrays[0], view_1=arrays[1], labels=LABELS, masks=masks)
    dataset = read_dataset("d.npz")
    assert dataset.views.is_complete and dataset.masks.tolist() == masks.tolist()
    assert dataset.inputs[0]["sha256"] == hashlib.sha256(Path("d.npz").read_bytes()).hexdigest()
    assert imvc.read("d.npz", fold=2).mask.tolist() == masks[1].tolist()


def test_mask_tables_are_matched_by_id_and_view(frames):
    paths = [f"{name}.csv" for name in frames]
    for path, frame in zip(paths, frames.values(), strict=True):
        frame.to_csv(path)
    views = imvc.read(paths)
    mask = views.mask.copy()
    mask[views["b"].rows[:3], 0] = False
    write_csv("m.csv", {"sample": views.sample_ids[::-1], "b": mask[::-1, 1], "a": mask[::-1, 0]})
    np.savetxt("m.txt", mask, "%d")
    np.save("m.npy", mask)
    for path in ("m.csv", "m.txt", "m.npy"):
        np.testing.assert_array_equal(read_masks(path, views), [mask])
    np.save("m.npy", mask[1:])
    with pytest.raises(DataError, match="30 samples x 2 views"):
        imvc.read(paths, mask="m.npy")


def test_manifest(frames, write, assert_holds):
    Path("data").mkdir()
    frames["a"].T.to_csv("data/one.csv")
    frames["b"].assign(who=frames["b"].index.str.lower(), batch=1.5).to_csv(
        "data/two.csv", index=False
    )
    text = """
    normalize_ids: true
    views:
      - {name: rna, file: one.csv, orientation: samples-in-columns}
      - {file: two.csv, id_column: who, drop: [batch]}
    """
    views = imvc.read(write(text, "data/views.yaml"))
    assert views.names == ["rna", "two"]
    assert_holds(views, frames)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stages: [kmeans]", "not a manifest"),
        ("views: [{file: a.csv, colum: x}]", "no reading option 'colum'"),
        ("views: [m.yaml]", "needs a `file:` that holds data"),
        ("views: [gone.csv]", "gone.csv does not exist"),
        ("views: " + "[" * 500 + "]" * 500, "nested more than"),
        ("views: [a.csv]\n" + "#" * 300_000, "larger than the limit"),
    ],
    ids=range(6),
)
def test_bad_manifests(write, text, message):
    with pytest.raises(DataError, match=message):
        imvc.read(write(text, "m.yaml"))


def test_files_of_one_name_become_views_of_different_names(frames):
    for name, frame in frames.items():
        Path(name).mkdir()
        frame.to_csv(f"{name}/data.csv")
    assert imvc.read(["a/data.csv", "b/data.csv"]).names == ["a/data", "b/data"]


def save_h5ad(path, frame):
    import anndata

    anndata.AnnData(frame).write_h5ad(path)


SAVERS = {
    **dict.fromkeys(["d.csv.gz", "d.csv.bz2", "d.csv.xz", "d.csv.zip"], lambda p, f: f.to_csv(p)),
    "d.xlsx": lambda path, frame: frame.to_excel(path),
    "d.parquet": lambda path, frame: frame.to_parquet(path),
    "d.feather": lambda path, frame: frame.to_feather(path),
    "d.npy": np.save,
    "d.npz": np.savez,
    "sparse.npz": lambda path, frame: sparse.save_npz(path, sparse.csr_array(frame)),
    "d.mtx": lambda path, frame: io.mmwrite(path, sparse.coo_array(frame)),
    "d.mat": lambda path, frame: io.savemat(path, {"X": frame.to_numpy()}),
    "v73.mat": lambda path, frame: save_v73(path, {"X": frame.to_numpy()}),
    "d.h5ad": save_h5ad,
}


@pytest.mark.parametrize("name", SAVERS)
def test_damaged_files_are_refused_by_name(name, frames, rng):
    SAVERS[name](name, frames["a"])
    assert imvc.read(name).n_samples == 30
    whole = Path(name).read_bytes()
    for damaged in (b"", whole[:10], whole[: len(whole) // 2], rng.bytes(500)):
        Path(name).write_bytes(damaged)
        with pytest.raises(DataError, match=name):
            imvc.read(name)


def test_matrix_market_cut_inside_a_number(write):
    path = write("%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 1\n2 1 4.1E", "d.mtx")
    with pytest.raises(DataError, match="cut short"):
        imvc.read(path)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_nothing_is_unpickled():
    trap = np.array([Trap(), Trap()])
    np.save("d.npy", trap)
    np.savez("d.npz", X=trap)
    pd.to_pickle(Trap(), "d.pkl")
    for name in ("d.npy", "d.npz", "d.pkl"):
        with pytest.raises(DataError, match="pickle"):
            imvc.read(name)
    assert not Path("sprung").exists()


def test_a_missing_extra_names_its_install_command(monkeypatch, write):
    monkeypatch.delitem(sys.modules, "imvc.io.formats.excel", raising=False)
    monkeypatch.delattr(imvc.io, "excel", raising=False)
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(ImvcError, match=r"pip install 'imvc\[excel\]'"):
        imvc.read(write("", "a.xlsx"))


def test_a_plugin_adds_a_reader(monkeypatch, write):
    write(
        "import json, imvc\n"
        "def read(path, options):\n"
        "    rows = json.loads(path.read_text())\n"
        "    return [imvc.Table('', list(rows.values()), ids=list(rows))]\n",
        "json_reader.py",
    )
    monkeypatch.syspath_prepend(".")
    spec = imvc.ReaderSpec("json", "json_reader:read", [".json"])
    monkeypatch.setitem(registry().readers, "json", spec)
    views = imvc.read([write('{"q": [1], "p": [2]}', "j.json"), write("id,x\np,5\nr,6\n")])
    assert views.names == ["j", "a"] and views.sample_ids.tolist() == ["q", "p", "r"]


def test_inspect(frames):
    frames["a"].assign(flat=1).to_csv("a.csv")
    frames["b"].to_csv("b.csv")
    result = CliRunner().invoke(app, "inspect a.csv b.csv --json")
    facts = json.loads(result.stdout)
    assert (result.exit_code, facts["problems"]) == (0, [])
    assert facts["overlap"] == [[30, 24], [24, 24]]
    assert facts["patterns"][1] == {"views": ["a"], "n_samples": 6}
    assert facts["views"][1]["coverage"] == 0.8 and "constant" in facts["warnings"][0]
    assert "80.0%" in CliRunner().invoke(app, "inspect a.csv b.csv").stdout


@pytest.mark.parametrize(
    ("rename", "problem"), [(str.lower, "nearly match"), ("x{}y".format, "share no sample")]
)
def test_inspect_still_describes_files_that_cannot_be_fitted(frames, rename, problem):
    frames["a"].to_csv("a.csv")
    frames["b"].rename(index=rename).to_csv("b.csv")
    result = CliRunner().invoke(app, "inspect a.csv b.csv")
    assert result.exit_code == 1
    assert problem in result.stdout and "continuous" in result.stdout


@pytest.fixture
def mask():
    observed = np.ones((12, 2), dtype=bool)
    observed[:2, 0] = observed[4:7, 1] = False
    return observed


@pytest.mark.parametrize(
    "stored",
    [
        lambda mask: {"ind": mask * 1.0},
        lambda mask: {"Indicator": mask.T},
        lambda mask: {"missing": ~mask},
        lambda mask: {"miss_matrix": mask},
        lambda mask: {"index": cell(*mask.T)},
        lambda mask: {"S": cell(*({"indx": np.flatnonzero(~m) + 1} for m in mask.T))},
    ],
)
def test_a_matlab_mask_is_no_view(arrays, mask, stored):
    io.savemat("d.mat", {"V1": arrays[0], "V2": arrays[1][:, :4], "y": LABELS} | stored(mask))
    views = imvc.read("d.mat")
    np.testing.assert_array_equal(views.mask, mask)
    np.testing.assert_array_equal(views["V1"].values, arrays[0][2:])


def test_what_may_be_a_mask_or_a_view_is_not_guessed(arrays, mask):
    io.savemat("d.mat", {"A": arrays[0], "B": arrays[1], "C": mask})
    with pytest.raises(DataError, match=r"'C'.*could be their mask"):
        imvc.read("d.mat")
    assert len(imvc.read("d.mat", select=["A", "B", "C"])) == 3


def test_a_mask_file_of_absent_samples(arrays):
    io.savemat("d.mat", {"X": cell(*arrays), "y": LABELS})
    io.savemat("m.mat", {"S": cell({"indx": [1, 12]}, {"indx": []})})
    assert imvc.read("d.mat", mask="m.mat").mask.T.tolist() == [[0, *[1] * 10, 0], [1] * 12]
    io.savemat("m.mat", {"S": cell({"indx": [0]}, {"indx": []})})
    with pytest.raises(DataError, match="count from 1"):
        imvc.read("d.mat", mask="m.mat")


@pytest.mark.parametrize("compress", [False, True])
def test_bytes_after_the_last_matlab_variable_are_noted(arrays, compress):
    io.savemat("d.mat", {"X": cell(*arrays), "y": LABELS}, do_compression=compress)
    with open("d.mat", "ab") as file:
        file.write(bytes(range(40, 200)))
    dataset = read_dataset("d.mat")
    np.testing.assert_array_equal(dataset.views[1].values, arrays[1])
    assert dataset.labels.tolist() == LABELS.tolist() and "160 bytes" in dataset.views.notes[0]


@pytest.mark.parametrize("rows", [slice(0, None, 2), slice(1, None), [7, 3, 20]])
@pytest.mark.parametrize("first", [slice(None), slice(0, None, 3)])
def test_parquet_row_numbers_are_labels(frames, first, rows):
    frame = frames["a"].reset_index(drop=True)
    saved = {"a": frame.iloc[first], "b": frame.iloc[rows].add_prefix("other ")}
    for name, each in saved.items():
        each.to_parquet(f"{name}.parquet")
    views = imvc.read(["a.parquet", "b.parquet"])
    for view, each in zip(views, saved.values(), strict=True):
        ids = views.sample_ids[view.rows].astype(int)
        np.testing.assert_array_equal(view.values, each.loc[ids])


def test_no_level_of_a_parquet_index_is_a_feature(frames, assert_holds):
    frame = frames["a"].assign(visit=np.arange(30) % 2, site=np.arange(30) // 2)
    indexed = frame.drop(columns="site").set_index("visit", append=True)
    for each in (indexed, indexed.swaplevel()):
        each.to_parquet("a.parquet")
        assert_holds(imvc.read("a.parquet"), {"a": frames["a"]})
    frame.set_index(["site", "visit"]).to_parquet("a.parquet")
    views = imvc.read("a.parquet")
    assert views.sample_ids[:3].tolist() == ["0/0", "0/1", "1/0"] and views[0].n_features == 4


@pytest.mark.filterwarnings("error::DeprecationWarning:imvc")
def test_a_styled_empty_cell_far_away_is_no_data(frames, assert_holds):
    from openpyxl.styles import Font

    with pd.ExcelWriter("a.xlsx") as book:
        frames["a"].to_excel(book, sheet_name="a")
        book.sheets["a"]["XFD1048576"].font = Font(bold=True)
        book.sheets["a"]["B900"] = " "
    assert_holds(imvc.read("a.xlsx"), {"a": frames["a"]})


@pytest.mark.parametrize(
    ("name", "start", "line"),
    [
        ("a.csv.gz", b"x,y\n", b"1,2\n"),
        ("a.mtx.gz", b"%%MatrixMarket matrix coordinate real general\n9 9 9\n", b"1 1 1\n"),
    ],
)
def test_a_file_that_expands_past_the_limit_is_refused(name, start, line):
    Path(name).write_bytes(gzip.compress(start) + gzip.compress(line * 2**20) * 2000)
    with pytest.raises(TooLargeError, match="1 GB, or 300 times its size"):
        imvc.read(name)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.mtx.gz"])
def test_the_limit_also_holds_after_an_ordinary_start(name, rng, monkeypatch):
    monkeypatch.setattr(compression, "ALWAYS_ALLOWED_BYTES", 0)
    monkeypatch.setattr(compression, "MAX_RATIO", 5)
    text = "".join(f"1 1 {value}\n" for value in rng.random(10**5)) + "1 1 1.5\n" * 10**6
    head = (
        "%%MatrixMarket matrix coordinate real general\n9 9 1100000" if "mtx" in name else "x y z"
    )
    Path(name).write_bytes(gzip.compress(f"{head}\n{text}".encode(), 1))
    with pytest.raises(TooLargeError, match="past the limit"):
        imvc.read(name)
