"""Categorical columns, Python objects, precomputed matrices, and new samples for a model."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import imvc
from imvc import DataError
from imvc.inputs.schema import match_views


@pytest.fixture
def clinical(frames):
    stage = np.array(["I", "II", "None"])[np.arange(30) % 3]
    return frames["a"].assign(stage=stage, smoker=np.arange(30) % 2 == 0, er=["+", "-"] * 15)


@pytest.fixture
def model(clinical, frames):
    return imvc.make("concat", n_clusters=3, random_state=0).fit({"a": clinical, "b": frames["b"]})


def test_files_and_dataframes_are_encoded_alike(clinical):
    clinical.loc["P01", "stage"] = None
    clinical.to_csv("a.csv")
    clinical.to_parquet("a.parquet")
    clinical.to_excel("a.xlsx")
    expected = imvc.as_views(clinical)[0]
    assert expected.categories == {"stage": ("I", "II", "None"), "er": ("+", "-")}
    np.testing.assert_array_equal(
        expected.values[:2, 4:], [[1, 0, 0, 1, 1, 0], [np.nan, np.nan, np.nan, 0, 0, 1]]
    )
    for path in ("a.csv", "a.parquet", "a.xlsx"):
        views = imvc.read(path)
        np.testing.assert_array_equal(views[0].values, expected.values)
        assert views[0].feature_names.tolist() == expected.feature_names.tolist()
        assert any("'stage' ('I', 'II', 'None')" in note for note in views.notes)


def test_letter_case_merges_words_but_not_genotypes(write):
    views = imvc.read(write("id,sex,g\na,Male,AA\nb,male,Aa\nc,FEMALE,aa\n"))
    assert views[0].categories == {"sex": ("FEMALE", "Male"), "g": ("AA", "Aa", "aa")}


def test_codes_are_categories_on_request(write):
    path = write("id,stage\na,1\nb,3a\nc,1\n")
    with pytest.raises(DataError, match="`categorical="):
        imvc.read(path)
    assert imvc.read(path, categorical="stage")[0].categories == {"stage": ("1", "3a")}
    frame = pd.DataFrame({"site": pd.Categorical([3, 5, 3])})
    assert imvc.as_views(frame)[0].categories == {"site": ("3", "5")}


@pytest.mark.parametrize("knows_model", [True, False])
def test_one_new_row_is_placed_as_in_training(model, clinical, knows_model):
    clinical.loc[["P04"], clinical.columns[::-1]].to_csv("new.csv")
    placed = model.assign(imvc.read("new.csv", like=model if knows_model else None))
    expected = model.assign({"a": clinical})
    assert placed.sample_ids_.tolist() == ["P04"]
    np.testing.assert_allclose(placed.embedding_[0], expected.embedding_[4])


def test_unseen_and_absent_levels(model, clinical):
    new = clinical[:5].assign(stage=["ii", "IV", None, "V", "VI"], er=np.nan, remark=list("vwxyz"))
    with pytest.warns(imvc.ImvcWarning, match="has not seen 'IV', 'V', 'VI'"):
        values = match_views(model.schema_, imvc.as_views([new], like=model.schema_))["a"].values
        assert len(model.predict([new])) == 5
    np.testing.assert_array_equal(values[:3, 4:7], [[0, 1, 0], [0, 0, 0], [np.nan] * 3])
    assert np.isnan(values[:, 8:]).all()


def test_a_models_columns_settle_orientation_ids_and_view(model, frames, write):
    frames["b"][:2].T.to_csv("later.csv")
    views = imvc.read("later.csv", like=model)
    assert (views.names, views.n_samples) == (["b"], 2)
    assert imvc.read(write("nr,ak,er,pr\n17,1,2,3\n"), like=model).sample_ids.tolist() == ["17"]
    assert imvc.read(write("ak,er,pr\n1,2,3\n4,5,6\n", "b.csv"), like=model)[0].n_features == 3
    with pytest.raises(DataError, match=r"lacks 1 of the 3 columns.*'pr'"):
        model.predict(imvc.read(write("id,ak,er\nq,1,2\n", "c.csv"), like=model))


def test_views_with_the_same_columns_are_told_apart_by_name_or_slot(frames):
    views = {"day1": frames["a"], "day10": frames["a"] * 2}
    schema = imvc.make("concat", n_clusters=3).fit(views).schema_
    assert imvc.as_views({"new_day10": frames["a"]}, like=schema).names == ["day10"]
    assert imvc.as_views([None, frames["a"].to_numpy()], like=schema).names == ["day10"]
    with pytest.raises(DataError, match="does not match exactly one"):
        imvc.as_views({"other": frames["a"]}, like=schema)


def test_arrays_and_dataframes_pass_without_a_copy(rng):
    for values in (rng.normal(size=(50, 4)), rng.normal(size=(50, 4)).astype(np.float32)):
        assert np.shares_memory(imvc.as_views([values])[0].values, values)
        frame = pd.DataFrame(values, copy=False)
        assert np.shares_memory(imvc.as_views([frame])[0].values, values)


def test_sparse_frames_and_mudata_stay_sparse(frames, assert_holds):
    import anndata
    import mudata

    modalities = {name: anndata.AnnData(frame) for name, frame in frames.items()}
    modalities["b"].X = sparse.csr_matrix(modalities["b"].X)
    together = mudata.MuData(modalities)
    together.write("all.h5mu")
    thin = frames | {"b": frames["b"].astype(pd.SparseDtype(float, 0))}
    for views in (imvc.as_views(together), imvc.read("all.h5mu"), imvc.as_views(thin)):
        assert_holds(views, frames)
        assert sparse.issparse(views["b"].values)


def test_an_id_column_in_a_dataframe_is_no_measurement(frames):
    frame = frames["a"].reset_index(drop=True).assign(patient_id=np.arange(30) + 100)
    with pytest.raises(DataError, match=r"set_index\('patient_id'\)"):
        imvc.as_views([frame])


def test_a_mask_dataframe_is_matched_by_id_and_name(frames):
    mask = pd.DataFrame(True, frames["a"].index[::-1], ["b", "a"])
    mask.loc[frames["b"].index[0], "a"] = False
    views = imvc.as_views(frames, mask)
    assert views.sample_ids[~views.mask[:, 0]].tolist() == [frames["b"].index[0]]


def test_zero_rows_are_reported_or_missing(write):
    paths = [write("id,x,y\na,0,0\nb,2,-1.5\n"), write("id,z\na,1\nb,2\n", "b.csv")]
    views = imvc.read(paths)
    assert views.is_complete and "all values are 0 for 'a'" in views.notes[0]
    assert imvc.read(paths, zero_rows_missing=True).mask.tolist() == [[False, True], [True, True]]


@pytest.fixture
def distances(frames):
    return pd.DataFrame(cdist(frames["a"], frames["a"]), frames["a"].index, frames["a"].index)


def test_a_precomputed_matrix_is_lined_up_by_id(distances, frames):
    saved = distances.where(np.tri(30, dtype=bool))
    saved.loc["P03"] = saved["P03"] = np.nan
    saved.iloc[::-1, np.roll(np.arange(30), 7)].to_csv("d.csv")
    frames["a"].to_csv("a.csv")
    with open("views.yaml", "w") as file:
        file.write("views:\n  a: a.csv\n  far: {file: d.csv, kind: distance}\n")
    view = imvc.read("views.yaml")["far"]
    assert view.kind == "distances" and 3 not in view.rows
    np.testing.assert_array_equal(view.values, distances.drop(index="P03", columns="P03"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.iloc[:, :20], "must be square"),
        (lambda d: d + np.tri(30, k=-1), "not symmetric"),
        (lambda d: d + 1, "diagonal is not zero"),
        (lambda d: d.mask(d == d.iloc[2, 5]), "empty or infinite cell .*'P02' and 'P05'"),
        (lambda d: d.rename(columns={"P01": "Q"}), "do not name the same samples"),
    ],
)
def test_a_wrong_precomputed_matrix_is_refused(distances, change, message):
    change(distances).to_csv("d.csv")
    with pytest.raises(DataError, match=message):
        imvc.read("d.csv", kind="distances")


def test_one_run_names_every_unusable_column_and_one_option_leaves_them_out(frames):
    count = np.arange(30)
    frames["a"].assign(
        form_date=[f"3/{n + 1}/11" for n in count],
        histology=["solid", "mixed", "0"] * 10,
        vial=[f"V{n}x" for n in count],
        psa=["<0.1", *count[1:]],
    ).to_csv("a.csv")
    frames["b"].assign(remark=[f"seen {n}" for n in range(24)]).to_csv("b.csv")
    with pytest.raises(DataError, match="`drop_unusable=True") as caught:
        imvc.read(["a.csv", "b.csv"])
    assert all(f"'{name}'" in str(caught.value) for name in ("form_date", "vial", "psa", "remark"))
    views = imvc.read(["a.csv", "b.csv"], drop_unusable=True)
    assert views["a"].categories == {"histology": ("0", "mixed", "solid")}
    assert [view.n_features for view in views] == [7, 3]
    frame = pd.read_csv("a.csv", index_col=0)
    assert imvc.as_views(frame, drop_unusable=True)[0].n_features == 7


def test_every_unreadable_file_is_named(write):
    with pytest.raises(DataError, match=r"(?s)a.csv is empty.*gone.csv does not exist"):
        imvc.read([write(""), "gone.csv"])


def test_repeated_feature_names_are_never_mixed_up(frames):
    frame = frames["a"].set_axis(["G1", "G2", "G1", "G3"], axis=1)
    model = imvc.make("concat", n_clusters=3, random_state=0).fit([frame])
    np.testing.assert_array_equal(model.predict([frame.assign(extra=1)]), model.labels_)
    with pytest.raises(DataError, match="several columns named 'G1'"):
        model.predict([frame.iloc[:, ::-1]])
    model.fit([frames["a"]])
    with pytest.raises(DataError, match="several columns named 'tp'"):
        model.predict([frames["a"].iloc[:, [0, 1, 2, 3, 0]]])


def test_a_sample_without_mutations_draws_no_advice(rng):
    mutations = rng.random((40, 30)) < 0.1
    mutations[3] = False
    assert imvc.as_views([mutations]).notes == ()


def test_dask_frames_are_joined_by_id(frames, assert_holds):
    import dask.dataframe as dd

    assert_holds(imvc.as_views({k: dd.from_pandas(f, 2) for k, f in frames.items()}), frames)


def test_rows_of_numbers_are_one_view(rng):
    values = rng.normal(size=(150, 12))
    (view,) = imvc.as_views(values.tolist())
    np.testing.assert_array_equal(view.values, values)
    assert len(imvc.as_views([values.tolist(), values.tolist()])) == 2
    with pytest.raises(DataError, match="150 one-dimensional arrays"):
        imvc.as_views(list(values))


def test_default_row_numbers_do_not_join_frames_of_different_lengths(frames):
    bare = [frame.reset_index(drop=True) for frame in frames.values()]
    with pytest.raises(DataError, match="default row names"):
        imvc.as_views(bare)
    assert imvc.as_views(bare, exact_ids=True).n_samples == 30
    assert imvc.as_views([bare[0], bare[0][::2]])[1].rows.tolist() == list(range(0, 30, 2))
