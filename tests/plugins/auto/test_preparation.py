import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import preprocessing

import imvc
from imvc.inputs.schema import ViewSchema, convert
from imvc.numerics.linalg import dense, stochastic_rows
from imvc.plugins.auto.recognition import log_factor
from imvc.plugins.auto.screening import correlated_columns

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")


def counts(rng, width, depth, n=150):
    profile = rng.lognormal(0, 1.5, width)
    rates = depth * rng.lognormal(0, 0.6, (n, 1)) * profile / profile.sum()
    return 1.0 * rng.poisson(rates * rng.gamma(4, 0.25, rates.shape))


def with_empty_cells(rng, values):
    return np.where(rng.random(values.shape) < 0.1, np.nan, values)


def genes_by_variance(rng):
    values = rng.normal(size=(150, 3)) @ rng.normal(0, 0.5, (3, 60)) + rng.normal(size=(150, 60))
    return values[:, np.argsort(-values.std(axis=0))]


KINDS = {
    "deep": (lambda r: counts(r, 600, 1e5), "counts of varying depth"),
    "shallow": (lambda r: counts(r, 3000, 300), "counts of varying depth"),
    "gaps": (lambda r: with_empty_cells(r, counts(r, 600, 1e4)), "counts of varying depth"),
    "rescaled": (lambda r: counts(r, 600, 1e5) * r.uniform(1, 2, 600), "abundances"),
    "antibodies": (lambda r: counts(r, 20, 5000), "counts in few columns"),
    "shares": (lambda r: r.dirichlet(np.full(30, 0.5), 150), "proportions"),
    "words": (lambda r: 1.0 * r.poisson(0.03, (150, 900)), "sparse counts"),
    "mutations": (lambda r: 1.0 * (r.random((150, 900)) < 0.01), "0/1 events"),
    "calls": (lambda r: with_empty_cells(r, 1.0 * (r.random((150, 40)) < 0.3)), "0/1 events"),
    "pixels": (lambda r: r.normal(-3, 12, (150, 400)).clip(0, 16).round(), "values on one scale"),
    "logs": (lambda r: r.normal(8, 1, (150, 200)), "values on one scale"),
    "term shares": (lambda r: stochastic_rows(r.poisson(0.03, (150, 900))), "sparse counts"),
    "proteins": (lambda r: r.normal(25, 1, (150, 60)) * (r.random((150, 60)) > 0.2), "log inten"),
    "components": (lambda r: r.normal(0, np.arange(1, 31) ** -0.5, (150, 30)), "principal comp"),
    "rectified": (lambda r: r.normal(0, 1, (150, 60)).clip(0), "values on one scale"),
    "sorted genes": (genes_by_variance, "values on one scale"),
    "units": (lambda r: r.lognormal(0, 1, (150, 20)) * np.logspace(0, 4, 20), "mixed units"),
    "scores": (lambda r: np.c_[r.poisson(0.5, (150, 14)), r.integers(20, 80, 150)], "values|mixed"),
}


def prepare(values, name="prepare"):
    views, context = imvc.as_views([values]), imvc.Context(2)
    return imvc.stage(name).fit(views, context)[0].values


@pytest.mark.parametrize("kind", KINDS)
def test_a_view_is_recognised_in_any_storage_and_unit(kind, rng):
    draw, expected = KINDS[kind]
    values = draw(rng)
    models = [
        imvc.make("auto", 2, random_state=0).fit([form])
        for form in (values, sparse.csr_array(values), 4 * values)
    ]
    for model in models:
        assert model.choices_["view_0"][0].startswith(tuple(expected.split("|")))
        np.testing.assert_array_equal(model.labels_, models[0].labels_)


@pytest.mark.parametrize("name", ["log-normalize", "hellinger"])
def test_depth_changes_nothing(name, rng):
    values = counts(rng, 50, 1000)
    values[1] = 7 * values[0]
    prepared = prepare(values, name)
    np.testing.assert_allclose(prepared[0], prepared[1])


def test_log_ratios_are_centred_logs(rng):
    logs = np.log1p(values := counts(rng, 20, 200))
    np.testing.assert_allclose(prepare(values, "log-ratios"), logs - logs.mean(axis=1)[:, None])


def test_lone_rows_are_pulled_in_and_a_rare_cluster_is_not(rng):
    values = rng.standard_normal((300, 20))
    values[:8] += 30 * (-1) ** np.arange(20)
    values[8] *= 1e4
    stage = imvc.stage("unskew")
    learned = stage.learn(values, imvc.Context(2)) | {"floors": None}
    prepared = stage.map(values, learned)
    np.testing.assert_allclose(np.delete(prepared, 8, 0), np.delete(values, 8, 0), atol=1e-9)
    assert np.linalg.norm(prepared[8]) < 0.03 * np.linalg.norm(values[8])


@pytest.mark.parametrize("shape", [(40, 2000), (200, 100), (300, 1500)])
def test_screening_finds_nothing_in_noise(shape, rng):
    assert not correlated_columns(rng.standard_t(3, shape)).size


@pytest.mark.parametrize("method", ["auto", "concat"])
def test_a_keyword_or_a_manifest_sets_a_views_preparation(method, rng, tmp_path):
    for name in ("rna", "other"):
        frame = pd.DataFrame(counts(rng, 30, 900), [f"s{row}" for row in range(150)])
        frame.add_prefix(name).to_csv(tmp_path / f"{name}.csv", index_label="id")
    manifest = tmp_path / "study.yaml"
    manifest.write_text(
        "views:\n  rna: {file: rna.csv, preparation: hellinger}\n  other: other.csv"
    )
    plain, listed = imvc.read([tmp_path / "rna.csv", tmp_path / "other.csv"]), imvc.read(manifest)

    def fit(views, **params):
        return imvc.make(method, 3, random_state=0, **params).fit(views)

    by_keyword, by_manifest = fit(plain, preparation={"rna": "hellinger"}), fit(listed)
    assert "square roots of shares" in by_manifest.choices_["rna"][0]
    assert by_manifest.choices_["other"][-1] == fit(plain).choices_["other"][-1]
    np.testing.assert_array_equal(by_keyword.embedding_, by_manifest.embedding_)
    assert "log-ratios" in fit(listed, preparation={"rna": "log-ratios"}).choices_["rna"][0]
    by_manifest.save(tmp_path / "model.imvc")
    loaded = imvc.load(tmp_path / "model.imvc")
    np.testing.assert_array_equal(loaded.predict(plain), by_manifest.predict(plain))


def test_a_preparation_that_cannot_suit_is_refused(rng):
    views = {"rna": rng.standard_normal((60, 20))}
    with pytest.raises(imvc.DataError, match="'rna' has negative values"):
        imvc.make("auto", 2, preparation="log-normalize").fit(views)
    with pytest.raises(imvc.ParameterError, match="the views are: rna"):
        imvc.make("auto", 2, preparation={"dna": "none"}).fit(views)
    with pytest.raises(imvc.ParameterError, match="'log-normalize'"):
        imvc.make("auto", 2, preparation={"rna": "logs"}).fit(views)


def test_no_samples_own_value_is_learned(rng):
    values = rng.lognormal(size=(101, 12))
    values[0] *= 1e4
    values[1, 0] = 200
    learned = imvc.stage("unskew").learn(values, imvc.Context(2))
    for summary in (learned["floors"], learned["bounds"][0], *learned["limits"]):
        assert not np.isclose(values, summary, rtol=1e-9, atol=0).any()


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("total", "log"), [(None, np.log), (1e4, np.log), (1e6, np.log2)])
def test_logged_counts_are_prepared_as_the_counts_are(total, log, store, rng):
    raw = counts(rng, 800, 600)
    logged = log(1 + (raw * total / raw.sum(axis=1, keepdims=True) if total else raw))
    found, plain = (
        imvc.stage("prepare").fit(imvc.as_views([store(each)]), imvc.Context(2))[0].values
        for each in (logged.astype(np.float32).astype(float), raw)
    )
    assert np.corrcoef(dense(found).ravel(), dense(plain).ravel())[0, 1] > 0.98
    assert "logged counts" in str(imvc.make("auto", 2).fit([store(logged)]).choices_)


@pytest.mark.parametrize("change", [np.sqrt, np.asarray, np.arcsinh, lambda each: each / 7])
def test_other_levels_are_not_taken_for_logged_counts(change, rng):
    assert log_factor(change(counts(rng, 800, 600))) is None


def test_what_rounding_leaves_in_totals_is_not_magnified(rng):
    parts = rng.normal(0, 3, (400, 2))
    totals = np.c_[parts.sum(axis=1).round(), rng.normal(parts.round() @ [1, -1], 0.1)]
    model = imvc.make("auto", 2, random_state=0).fit([np.c_[parts.round(), totals]])
    assert "equalised" not in str(model.choices_)


@pytest.mark.parametrize("scaler", ["StandardScaler", "MinMaxScaler", "MaxAbsScaler"])
@pytest.mark.parametrize("kind", ["shallow", "words"])
def test_rescaled_columns_are_prepared_as_the_counts_are(kind, scaler, rng, tmp_path):
    raw = KINDS[kind][0](rng)
    raw[:3, 0] = 1, 3, 7
    scaled = getattr(preprocessing, scaler)().fit_transform(raw)
    plain, model = (imvc.make("auto", 2, random_state=0).fit([each]) for each in (raw, scaled))
    assert "rescaling is undone" in model.choices_["view_0"][0]
    assert "rescaling" not in plain.choices_["view_0"][0]
    found, expected = (
        imvc.stage("prepare").fit(convert([ViewSchema.of(views[0])], views), imvc.Context(2))[0]
        for views in (imvc.as_views([scaled]), imvc.as_views([raw]))
    )
    assert np.corrcoef(dense(found.values).ravel(), dense(expected.values).ravel())[0, 1] > 0.98
    model.save(tmp_path / "model.imvc")
    loaded = imvc.load(tmp_path / "model.imvc")
    np.testing.assert_array_equal(loaded.predict([scaled[:5]]), model.predict([scaled])[:5])


@pytest.mark.parametrize("kind", ["gaps", "calls"])
def test_empty_cells_are_not_taken_for_a_rescaling(kind, rng):
    assert "rescaling" not in str(imvc.make("auto", 2).fit([KINDS[kind][0](rng)]).choices_)


def test_zeros_that_fall_at_random_take_their_columns_mean(rng):
    values = rng.normal(25, 1, (300, 80))
    is_zero = rng.random(values.shape) < rng.uniform(0, 0.4, (300, 1))
    prepared = prepare(values * ~is_zero, "fill-zeros")
    assert abs(prepared[is_zero] - 25).max() < 0.5
    np.testing.assert_allclose(prepared[~is_zero], values[~is_zero], atol=0.2)


@pytest.mark.parametrize(("n", "lost"), [(40, 0.05), (300, 0.05), (300, 0)])
def test_proteins_that_one_group_lacks_are_no_loss_of_depth(n, lost, rng):
    classes, values = np.arange(n) % 2, rng.normal(20, 1, (n, 60))
    values[classes == 1, :25] = 0
    values *= rng.random(values.shape) >= lost
    assert imvc.score(classes, imvc.make("auto", 2).fit_predict([values]))["ari"] == 1


def test_events_beside_measurements_are_not_taken_for_rescaled_counts(rng):
    values = np.c_[rng.normal(size=(200, 8)), rng.random((200, 400)) < 0.2]
    assert "rescaling" not in str(imvc.make("auto", 2).fit([values]).choices_)
