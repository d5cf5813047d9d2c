"""AnnData and MuData, as files and as objects."""

import anndata
import mudata
import numpy as np
import pytest
from scipy import sparse

import imvc
from imvc import DataError


@pytest.fixture(params=["file", "object"])
def read(request):
    def through_file(data, **options):
        data.write(path := "cite.h5mu" if hasattr(data, "mod") else "cite.h5ad")
        return imvc.read(path, **options)

    return through_file if request.param == "file" else imvc.as_views


@pytest.fixture
def cite(frames):
    frame = frames["a"]
    data = anndata.AnnData(frame, layers={"counts": sparse.csr_matrix(frame * 2)})
    data.raw = anndata.AnnData(frame.assign(more=1.0))
    data.obsm["protein"] = frame.iloc[:, :2] + 1
    data.obsm["X_pca"] = frame.to_numpy()[:, :3]
    return data


def test_every_matrix_can_be_selected(read, cite, frames, assert_holds):
    frame = frames["a"]
    assert_holds(views := read(cite), {"X": frame})
    assert "'layers/counts'" in views.notes[0] and "'obsm/protein'" in views.notes[0]
    expected = {"X": frame, "counts": frame * 2, "raw": frame.assign(more=1.0)}
    assert_holds(read(cite, select=list(expected)), expected)
    assert_holds(read(cite, select="obsm/protein"), {"protein": frame.iloc[:, :2] + 1})
    assert_holds(read(cite, select="X_pca"), {"X_pca": frame.iloc[:, :3]}, names=False)
    with pytest.raises(DataError, match=r"no 'count' to select. Did you mean 'counts'"):
        read(cite, select="count")


def test_feature_types_split_views(read, cite, frames, assert_holds):
    whole = imvc.make("concat", 3, random_state=0).fit(read(cite))
    cite.var["feature_types"] = ["Gene Expression", "Antibody Capture"] * 2
    parts = {"rna": frames["a"].iloc[:, ::2], "adt": frames["a"].iloc[:, 1::2]}
    assert_holds(views := read(cite), parts)
    assert views.names == ["Gene Expression", "Antibody Capture"]
    assert_holds(read(cite, select="counts/Antibody Capture"), {"adt": parts["adt"] * 2})
    np.testing.assert_array_equal(whole.predict(read(cite, like=whole.schema_)), whole.labels_)


def test_parts_of_a_modality_can_be_selected(read, cite, frames, assert_holds):
    both = mudata.MuData({"rna": cite, "prot": anndata.AnnData(frames["b"])})
    views = read(both, select=["rna/counts", "prot"])
    assert views.names == ["rna/counts", "prot"]
    assert_holds(views, {"a": frames["a"] * 2, "b": frames["b"]})


def test_default_row_names_do_not_join_different_lengths(read, rng):
    first, second = (anndata.AnnData(rng.normal(size=(n, 3))) for n in (9, 6))
    second.var_names = ["x", "y", "z"]
    both = mudata.MuData({"a": first, "b": second})
    with pytest.raises(DataError, match="default row names"):
        read(both)
    assert read(both, exact_ids=True).n_samples == 9


def test_modalities_that_are_cohorts_are_no_views(read, frames, assert_holds):
    halves = {"one": frames["a"][:15], "two": frames["a"][15:]}
    cohorts = mudata.MuData({name: anndata.AnnData(each) for name, each in halves.items()}, axis=1)
    with pytest.raises(DataError, match="axis=1"):
        read(cohorts)
    assert_holds(read(cohorts, select="two"), {"two": halves["two"]})
