"""Results go into AnnData and MuData, and batches come from annotations or from obs."""

import json
from pathlib import Path

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score as ari

import imvc
from imvc.numerics.neighbors import nearest_neighbors

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.fixture
def cells(frames):
    """A MuData with gaps, whose batch differences are larger than those between its classes."""
    tables, classes = frames
    batch = pd.Series(np.resize(["2024-01-05", "2024-02-09"], 90), classes.index)
    modalities = {}
    for name, table in tables.items():
        shift = 9 * np.random.default_rng(0).normal(size=table.shape[1])
        obs = pd.DataFrame({"day": batch[table.index]})
        values = table + np.outer(obs["day"] == batch.iloc[0], shift)
        modalities[name] = anndata.AnnData(values, obs)
    data = mudata.MuData(modalities)
    data.obs["class"] = classes
    return data


def test_results_are_joined_by_id_under_scanpys_keys(cells):
    model = imvc.make("auto", 3, random_state=0).fit(cells, batch="day")
    data = anndata.AnnData(obs=pd.DataFrame(index=["other", *cells.obs_names[::-1]]))
    imvc.add_results(data, model, n_neighbors=6)
    rows = data.obs_names.get_indexer(model.sample_ids_)
    assert list(data.obs["imvc"].cat.categories) == ["0", "1", "2"]
    assert list(data.obs["imvc"].iloc[rows]) == list(model.labels_.astype(str))
    np.testing.assert_allclose(data.obs["imvc_confidence"].iloc[rows], model.confidence_)
    np.testing.assert_allclose(data.obsm["X_imvc"][rows], model.embedding_, atol=1e-6)
    assert data.obs.iloc[0].isna().all() and not data.obsp["connectivities"][0].nnz
    distances = data.obsp["distances"][rows][:, rows]
    expected = np.sqrt(nearest_neighbors(model.embedding_, 5)[1])
    np.testing.assert_allclose(np.sort(distances.data.reshape(-1, 5)), expected, atol=1e-4)
    assert data.uns["neighbors"]["params"]["use_rep"] == "X_imvc"
    with pytest.raises(imvc.DataError, match="not among obs_names"):
        imvc.add_results(data[:50].copy(), model)


def test_an_earlier_graph_is_kept(cells):
    cells.obsp["connectivities"] = sparse.csr_matrix(np.eye(90))
    cells.uns["neighbors"] = {"params": {"n_neighbors": 7}}
    model = imvc.make("concat", 3).fit(cells)
    for _ in range(2):
        imvc.add_results(cells, model)
    (kept,) = (value for key, value in cells.uns.items() if key.startswith("neighbors_"))
    assert kept["params"] == {"n_neighbors": 7}
    assert cells.obsp[kept["connectivities_key"]].nnz == 90 < cells.obsp["connectivities"].nnz


def test_the_command_copies_its_input_and_never_replaces_it(run, cells):
    cells.write("cells.h5mu")
    before = Path("cells.h5mu").read_bytes()
    command = "cluster cells.h5mu -k 3 --batch day --no-refits -o out --anndata"
    assert "is an input" in " ".join(run(f"{command} cells.h5mu --force", 1).output.split())
    assert ".h5mu file" in " ".join(run(f"{command} new.h5ad", 1).output.split())
    run(f"{command} out/new.h5mu")
    new = mudata.read_h5mu("out/new.h5mu")
    assert ari(new.obs["class"], new.obs["imvc"]) > 0.9
    assert np.array_equal(new["a"].X, cells["a"].X)
    assert Path("cells.h5mu").read_bytes() == before
    sizes = {"2024-01-05": 45, "2024-02-09": 45}
    assert json.loads(Path("out/run.json").read_text())["batch"] == {
        "column": "day",
        "sizes": sizes,
    }

    cells["a"].write("a.h5ad")
    pd.DataFrame({"run": "7 " + cells["a"].obs["day"].astype(str)}).to_csv("runs.csv")
    run("predict out a.h5ad --annotations runs.csv --batch run -o new.csv --anndata placed.h5ad")
    placed = anndata.read_h5ad("placed.h5ad").obs
    assert np.mean(placed["imvc"] == new.obs["imvc"][placed.index]) > 0.9
    assert "--batch" in run("predict out a.h5ad", 1).output


def test_tables_become_modalities(run):
    run("cluster a.csv b.csv c.csv -k 3 --no-refits -o out --anndata new.h5mu")
    new, labels = mudata.read_h5mu("new.h5mu"), pd.read_csv("out/labels.csv", index_col=0)
    assert list(new.obs["imvc"][labels.index]) == list(labels["cluster"].astype(str))
    table = pd.read_csv("b.csv", index_col=0)
    np.testing.assert_allclose(new["b"].to_df().loc[table.index, table.columns], table)
    assert "--annotations" in run("cluster a.csv -k 3 --batch day -o other", 1).output


@pytest.mark.parametrize(
    ("command", "table", "column"),
    [
        ("stability", "sample_stability.csv", "cluster"),
        ("compare -m auto,concat", "method_labels.csv", "auto"),
    ],
)
def test_refits_remove_named_batches(run, cells, command, table, column):
    cells.write("cells.h5mu")
    days = pd.concat([each.obs["day"] for each in cells.mod.values()])
    days[~days.index.duplicated()].to_csv("days.csv", index_label="sample")
    command += " cells.h5mu -k 3 --runs 2 --jobs 1 --force -o out"

    def agreement(options):
        run(command + options)
        labels = pd.read_csv(f"out/{table}", index_col=0)[column]
        return ari(cells.obs["class"][labels.index], labels)

    assert agreement(" --annotations days.csv --batch day") > 0.9 > agreement("")
    assert "--batch" in run(f"{command} --annotations days.csv", 1).output
