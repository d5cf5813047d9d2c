import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from typer.testing import CliRunner

import imvc
from imvc.cli import app


@pytest.fixture
def related(rng):
    """Two views of one latent vector, in very different units, and a mask."""
    latent = rng.normal(size=(200, 2))
    narrow = latent @ rng.normal(size=(2, 5)) * [1e-4, 1, 1e5, 1, 1] + 1e3
    wide = np.tanh(latent @ rng.normal(size=(2, 80)))
    return [narrow, wide], np.arange(200)[:, None] % 5 != [0, 1]


@pytest.mark.parametrize("method", ["neighbors", "gaussian", "cra", "vigan"])
def test_fills_beat_the_mean_in_every_unit_and_observed_values_stay(related, method):
    if method in ("cra", "vigan"):
        pytest.importorskip("torch")
    arrays, mask = related
    result = imvc.impute(arrays, method, mask=mask, holdout=0)
    assert np.array_equal(result.filled, ~mask)
    for truth, view, shown in zip(arrays, result.views, mask.T, strict=True):
        assert np.array_equal(view.values[shown], truth[shown])
        errors = (view.values - truth)[~shown] / truth.std(axis=0)
        assert np.sqrt(np.mean(errors**2, axis=0)).max() < 0.8


def test_the_trial_cannot_see_its_held_out_rows(rng, related):
    unrelated = [rng.normal(size=(300, 10)) for _ in range(2)]
    assert all(
        row.error > row.mean_fill_error for row in imvc.impute(unrelated, "neighbors").held_out
    )
    arrays, mask = related
    for row in imvc.impute(arrays, "mean", mask=mask).held_out:
        assert row.error == pytest.approx(row.mean_fill_error)
    scores = imvc.impute(arrays, mask=mask).held_out
    assert [row.error < 0.8 * row.mean_fill_error for row in scores] == [True, True]


def test_sparse_counts_stay_sparse_and_non_negative(rng):
    counts = sparse.random_array((50, 200), density=0.03, rng=rng)
    mask = np.arange(50)[:, None] % 5 != [0, 1]
    values = imvc.impute([counts, rng.normal(size=(50, 4))], mask=mask).views[0].values
    assert sparse.issparse(values)
    assert values.min() == 0 < values[[0]].max()


def test_empty_cells_take_the_column_mean_with_a_warning():
    with pytest.warns(imvc.ImvcWarning, match="'view_0' has 1 empty cell"):
        result = imvc.impute([np.array([[1, 5], [np.nan, 6], [3, 7]])])
    assert result.views[0].values[1].tolist() == [2, 6]


def test_a_stage_that_does_not_complete_features_is_refused(related):
    with pytest.raises(imvc.ImvcError, match="'kmeans' does not complete feature views"):
        imvc.impute(related[0], "kmeans")


@pytest.fixture
def files(tmp_path, rng):
    ids, groups = [f"p{number}" for number in range(40)], np.arange(40) % 2
    assay = pd.DataFrame(rng.normal(size=(40, 3)) + 20 * groups[:, None], ids, list("abc"))
    clinic = pd.DataFrame({"age": 30 + 40 * groups, "site": np.array(["arm", "leg"])[groups]}, ids)
    assay[4:].to_csv(tmp_path / "assay.csv", index_label="id")
    clinic[:-4].to_csv(tmp_path / "clinic.csv", index_label="id")
    return {"assay": assay, "clinic": clinic}


def run(folder, *arguments):
    words = [str(folder / word) if word.endswith(".csv") else word for word in arguments]
    return CliRunner().invoke(app, ["impute", *words, "-o", str(folder / "out")])


def read(path):
    return pd.read_csv(path, index_col=0)


def test_the_command_writes_completed_tables_flags_and_errors(tmp_path, files):
    result = run(tmp_path, "assay.csv", "clinic.csv", "-m", "neighbors", "--set", "n_neighbors=3")
    assert result.exit_code == 0, result.output
    assay, clinic = (
        read(tmp_path / "out/views" / f"{name}.csv").loc[files[name].index] for name in files
    )
    assert np.array_equal(assay[4:], files["assay"][4:])
    assert (assay - files["assay"]).abs().max(axis=None) < 5
    assert clinic["site"].tolist() == files["clinic"]["site"].tolist()
    flags = read(tmp_path / "out/filled.csv")
    assert sorted(flags.index[flags["assay"] == 1]) == ["p0", "p1", "p2", "p3"]
    errors = read(tmp_path / "out/errors.csv")
    assert len(errors) and (errors["error"] < errors["mean_fill_error"]).all()


def test_a_second_run_needs_force_and_replaces_only_the_first(tmp_path, files):
    run(tmp_path, "assay.csv", "clinic.csv")
    (tmp_path / "out/views/mine.csv").write_text("kept")
    assert "--force" in run(tmp_path, "assay.csv").output
    assert "is an input" in run(tmp_path, "out/views/assay.csv", "--force").output
    assert run(tmp_path, "assay.csv", "--force").exit_code == 0
    assert sorted(p.name for p in (tmp_path / "out/views").iterdir()) == ["assay.csv", "mine.csv"]


def test_filled_cells_are_flagged_and_a_categorical_one_counts_once(tmp_path):
    table = pd.DataFrame({"stage": ["I", "II", "III"] * 4, "age": np.arange(12.0)})
    table = table.rename("s{}".format).rename_axis("id")
    table.iloc[0, 0] = table.iloc[1, 1] = None
    with pytest.warns(imvc.ImvcWarning, match="has 2 empty cells"):
        result = imvc.impute([table])
    assert result.filled_cells[0].sum(axis=1).tolist() == [3, 1] + [0] * 10
    table.to_csv(tmp_path / "clinic.csv")
    run(tmp_path, "clinic.csv")
    listed = pd.read_csv(tmp_path / "out/filled_cells.csv").to_numpy().tolist()
    assert listed == [["s0", "clinic", "stage"], ["s1", "clinic", "age"]]
