"""The whole methods, on awkward data, and what they expose."""

import subprocess
import sys
import tomllib
from importlib.resources import files

import imvc_omics
import numpy as np
import pandas as pd
import pytest
from imvc_omics.results import factor_analysis, sample_weights
from scipy import sparse

import imvc
from imvc.testing import check_method

METHODS = imvc_omics.imvc_methods()
# `nemo` and `snf` have a file of their own.
NAMES = [method.name for method in METHODS if method.name not in ("nemo", "snf")]

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning", "error::RuntimeWarning")


def make(name, k, epochs=30):
    if not next(method.extra for method in METHODS if method.name == name):
        return imvc.make(name, k, random_state=0)
    pytest.importorskip("torch")
    return imvc.make(name, k, random_state=0, epochs=epochs)


def frames():
    arrays, mask, _ = imvc.make_blobs((30, 30, 30))
    ids = pd.Index([f"s{number}" for number in range(90)])
    parts = zip("abc", arrays, mask.T, strict=True)
    return {name: pd.DataFrame(x, ids).add_prefix(name)[has] for name, x, has in parts}


def test_imvc_knows_what_this_package_would_add():
    listed = tomllib.loads((files("imvc") / "contrib.toml").read_text("utf-8"))["imvc-omics"]
    assert listed["method"] == sorted(method.name for method in METHODS)
    assert listed["stage"] == sorted(stage.name for stage in imvc_omics.imvc_stages())


def test_only_the_networks_need_torch():
    script = """
import sys
class NoTorch:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, NoTorch())
import imvc, imvc_omics.results
for name in sys.argv[1:]:
    try:
        imvc.make(name, 2)
    except imvc.ImvcError as error:
        print(name, error)
"""
    lines = subprocess.check_output([sys.executable, "-c", script, *NAMES], text=True).splitlines()
    assert [line.split()[0] for line in lines] == ["mrgcn", "integrao"]
    assert all("pip install '.[deep]'" in line for line in lines)


@pytest.mark.parametrize("name", NAMES)
def test_clusters_survive_awkward_views_beside_good_ones(name):
    views, mask, truth = imvc.make_blobs((25,) * 4, (20, 20, 2, 5, 5, 5), separation=14.0)
    words = np.random.default_rng(0).random((100, 200)) < 0.2 * (
        np.arange(200) % 4 == truth[:, None]
    )
    views[1], views[3] = sparse.csr_array(words * 1.0), np.full((100, 5), 7.0)
    mask[:, 0], mask[2:, 4], mask[1:, 5], mask[0] = True, False, False, True
    assert imvc.score(truth, make(name, 4).fit_predict(views, mask=mask))["accuracy"] >= 0.9


@pytest.mark.parametrize("name", NAMES)
def test_degenerate_data_gives_a_result(name):
    values = np.random.default_rng(0).normal(size=(12, 4))
    for views, k in [
        ([values], 1),
        ([values, values[:, :1]], 12),
        ([np.repeat(values[:2], 6, axis=0)], 2),
        ([np.zeros((12, 3))], 1),
        ([values[:1]], 1),
    ]:
        model = make(name, k, epochs=2).fit(views)
        assert model.labels_.shape == (len(views[0]),) and np.isfinite(model.confidence_).all()


def test_partial_fusion_makes_a_method_without_torch():
    stages = ["normalize", "scaled-exponential", "partial-fusion", "index-graph-fusion", "spectral"]
    check_method(imvc.Pipeline(stages))


def test_factors_and_loadings_rebuild_the_named_tables(tmp_path):
    tables = frames()
    model = imvc.make("mofa", 3, random_state=0, preparation="none").fit(tables)
    found = factor_analysis(model)
    for name, table in tables.items():
        centred, factors = table - table.mean(), found.factors.loc[table.index]
        scaled = centred / centred.std(ddof=0)
        for factor in ("factor_1", "factor_2"):
            rebuilt = factors[[factor]] @ found.loadings[name][[factor]].T / centred.std(ddof=0)
            share = 1 - ((scaled - rebuilt) ** 2).sum().sum() / scaled.size
            assert found.variance_explained.loc[name, factor] == pytest.approx(share, abs=0.01)
    assert found.variance_explained.sum().is_monotonic_decreasing
    model.save(tmp_path / "model.imvc")
    again = factor_analysis(imvc.load(tmp_path / "model.imvc").assign(tables))
    pd.testing.assert_frame_equal(again.factors, found.factors)


def test_loadings_of_components_are_not_named_after_features():
    model = imvc.Pipeline(["pca", "mofa", "kmeans"], 3, random_state=0).fit(frames())
    assert isinstance(factor_analysis(model).loadings["a"].index, pd.RangeIndex)


def test_sample_weights_are_in_the_models_order_and_not_in_its_file(tmp_path):
    model = imvc.make("wnn", 3, random_state=0).fit(frames())
    weights = sample_weights(model)
    assert list(weights.index) == list(model.sample_ids_) and list(weights) == ["a", "b", "c"]
    np.testing.assert_array_equal(weights > 0, model.mask_)
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    np.testing.assert_allclose(weights.mean(), model.view_weights_)
    model.save(tmp_path / "model.imvc")
    with pytest.raises(imvc.ImvcError, match="Fit the model again"):
        sample_weights(imvc.load(tmp_path / "model.imvc"))
    with pytest.raises(imvc.ParameterError, match="no stage 'mofa'"):
        factor_analysis(model)
