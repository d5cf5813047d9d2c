"""A new cohort on another scale is refused or aligned, and an honest one is placed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import imvc

pytestmark = pytest.mark.filterwarnings("error::imvc.ImvcWarning")

SPOILED = {
    "z-scored": (lambda x: (x - x.mean(axis=0)) / x.std(axis=0), "centred on 0"),
    "unlogged": (lambda x: 2**x, "typical value has the size"),
    "logged": (np.log2, "typical value has the size"),
    "rescaled": (lambda x: 10 * x, "typical value has the size"),
    "offset": (lambda x: x + np.resize([2, -2], x.shape[1]), "standard deviations"),
}


def expression(seed, n=150, p=80):
    """Return logged values of three subtypes, one of them rare, and each row's subtype."""
    shared, own = np.random.default_rng(0), np.random.default_rng(seed)
    centres = shared.uniform(7, 13, p) + shared.normal(0, 0.9, (3, p))
    labels = own.permutation(np.repeat([0, 1, 2], [n // 2, n - n // 2 - n // 12, n // 12]))
    return centres[labels] + own.normal(0, 0.6, (n, p)), labels


def counts(seed, depth=1.0):
    shared, own = np.random.default_rng(0), np.random.default_rng(seed)
    rates = np.exp(shared.normal(-1, 1.5, 400) + shared.normal(0, 0.7, (3, 400)))
    labels = np.arange(150) % 3
    return own.poisson(depth * rates[labels] * own.lognormal(0, 0.3, (150, 1))).astype(float)


def fitted(values, method="auto"):
    return imvc.make(method, 3, random_state=0).fit({"rna": values})


def shuffled(values):
    return values[:, np.random.default_rng(0).permutation(values.shape[1])]


@pytest.fixture(scope="module", params=["auto", "concat"])
def model(request):
    return fitted(expression(1)[0], request.param)


def test_honest_cohorts_of_any_size_and_mix_are_placed(model):
    values, labels = expression(2)
    together = model.predict({"rna": values})
    for rows in (*(labels == k for k in range(3)), slice(1), slice(3), slice(12)):
        assert (model.predict({"rna": values[rows]}) == together[rows]).all()


@pytest.mark.parametrize("name", SPOILED)
def test_another_scale_is_refused_and_can_be_aligned(model, name):
    (spoil, cause), values = SPOILED[name], expression(2)[0]
    new = {"rna": spoil(values)}
    for method in (model.predict, model.predict_proba, model.transform, model.assign):
        with pytest.raises(imvc.DataError, match=f"'rna'.*{cause}.*`align=True`"):
            method(new)
    assert len(model.predict(new, check=False)) == len(values)
    assert np.mean(model.predict(new, align=True) == model.predict({"rna": values})) > 0.97


def test_alignment_says_that_it_took_logarithms(model):
    admitted = model.admit({"rna": 2 ** expression(2)[0]}, align=True)
    assert "logged" in admitted.notes[-1]
    assert np.corrcoef(admitted[0].values[:, 0], expression(2)[0][:, 0])[0, 1] > 0.999


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("prepare", [np.asarray, SPOILED["z-scored"][0]])
def test_shuffled_columns_are_refused_even_where_all_have_one_mean(prepare, align):
    model = fitted(prepare(expression(1)[0]))
    model.predict({"rna": prepare(expression(2)[0])})
    with pytest.raises(imvc.DataError, match="another order"):
        model.predict({"rna": shuffled(prepare(expression(2)[0]))}, align=align)


def test_two_swapped_columns_of_a_narrow_table_are_refused():
    old, new = (expression(seed, p=6)[0] * [1, 1, 1, 2, 10, 100] for seed in (1, 2))
    fitted(old).predict({"rna": new})
    with pytest.raises(imvc.DataError, match="another order"):
        fitted(old).predict({"rna": new[:, [0, 1, 3, 2, 4, 5]]})


def test_rare_events_are_refused_when_shuffled_or_z_scored(rng):
    chances = rng.gamma(4, 0.0008, 3_000)
    old, new = 1.0 * (rng.random((2, 400, 3_000)) < chances)
    model = fitted(old, "concat")
    model.predict({"rna": new})
    for spoiled in (shuffled(new), (new - new.mean(axis=0)) / (new.std(axis=0) + 1e-9)):
        with pytest.raises(imvc.DataError, match="does not resemble"):
            model.predict({"rna": spoiled})


def test_alignment_does_not_hide_shuffled_columns(model):
    with pytest.raises(imvc.DataError, match="another order"):
        model.predict({"rna": 10 * shuffled(expression(2)[0])}, align=True)


def test_one_odd_sample_is_placed_with_a_warning(model):
    with pytest.warns(imvc.ImvcWarning, match="may just be unusual"):
        assert len(model.predict({"rna": 2 ** expression(2)[0][:1]})) == 1


def test_too_few_samples_are_not_aligned(model):
    with pytest.warns(imvc.ImvcWarning, match="too few"), pytest.raises(imvc.DataError):
        model.predict({"rna": 2 ** expression(2)[0][:5]}, align=True)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_depth_is_no_shift_where_the_model_normalises_it(store):
    model = fitted(store(counts(1)))
    for depth in (0.2, 30):
        placed = model.predict({"rna": store(counts(2, depth))})
        assert imvc.score(np.arange(150) % 3, placed)["accuracy"] > 0.95
    for spoil in (np.log1p, shuffled):
        with pytest.raises(imvc.DataError, match="does not resemble"):
            model.predict({"rna": store(spoil(counts(2)))})


def test_powers_of_proportions_are_not_taken_for_multiples(rng):
    shares = rng.dirichlet(np.linspace(2, 8, 20), 300) * 20
    model = imvc.make("auto", 3, random_state=0).fit({"rna": shares[:150]})
    model.predict({"rna": 10 * shares[150:]})
    with pytest.raises(imvc.DataError, match="typical value"):
        model.predict({"rna": 2 ** shares[150:]})


def test_depth_is_a_shift_where_the_model_does_not():
    model = imvc.Pipeline(["mean-fill", "concatenate", "kmeans"], 3).fit({"rna": counts(1)})
    with pytest.raises(imvc.DataError, match="does not resemble"):
        model.predict({"rna": counts(2, 30)})


def test_a_saved_model_checks_and_aligns_alike(model, tmp_path):
    model.save(tmp_path / "model.imvc")
    loaded, new = imvc.load(tmp_path / "model.imvc"), {"rna": 2 ** expression(2)[0]}
    with pytest.raises(imvc.DataError, match="does not resemble"):
        loaded.predict(new)
    assert (loaded.transform(new, align=True) == model.transform(new, align=True)).all()


def test_a_model_with_only_means_still_refuses_gross_shifts(model):
    early = model.with_state(replace(model.state_, profiles=None))
    values, labels = expression(2)
    early.predict({"rna": values[labels == 2]})
    for spoil in (SPOILED["z-scored"][0], SPOILED["unlogged"][0], shuffled):
        with pytest.raises(imvc.DataError, match=r"fit the model again|another order"):
            early.predict({"rna": spoil(values)})


def test_a_stream_accepts_what_only_its_later_chunks_had():
    values = expression(1, n=600)[0]
    model = imvc.make("opimc", 3, random_state=0).partial_fit({"rna": values})
    later = expression(2)[0] + 8
    with pytest.raises(imvc.DataError, match="does not resemble"):
        model.predict({"rna": later})
    model.partial_fit({"rna": later})
    for seen in (later, values):
        assert len(model.predict({"rna": seen})) == len(seen)


def test_a_few_absent_columns_are_empty_cells():
    old, new = (pd.DataFrame(expression(seed)[0]).add_prefix("g") for seed in (1, 2))
    model = fitted(old)
    expected = model.predict_proba({"rna": new.assign(g3=np.nan, g70=np.nan)})
    fewer = new.drop(columns=["g3", "g70"]).iloc[:, ::-1]
    for table in (fewer, fewer.astype(pd.SparseDtype(float, 0))):
        with pytest.warns(imvc.ImvcWarning, match="lacks 2 of the 80 columns.*'g3', 'g70'"):
            np.testing.assert_allclose(model.predict_proba({"rna": table}), expected, atol=1e-6)
    with pytest.raises(imvc.DataError, match="lacks 9 of the 80 columns"):
        model.predict({"rna": new.iloc[:, 9:]})


def test_rescaling_is_refused_where_single_rows_vary_as_much():
    sizes = np.random.default_rng(0).lognormal(0, 1.3, (2, 150, 1)).clip(None, 12)
    old, new = (size * 2 ** expression(seed)[0] for seed, size in enumerate(sizes, 1))
    model = imvc.Pipeline(["mean-fill", "concatenate", "kmeans"], 3).fit({"rna": old})
    model.predict({"rna": new})
    with pytest.raises(imvc.DataError, match="times those in training"):
        model.predict({"rna": new / 10})
