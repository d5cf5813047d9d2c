"""Codes for a missing value stop the reading; zeros, limits and large counts do not."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import imvc
from imvc import DataError

KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "expression": lambda rng, shape: rng.lognormal(5, 1.5, shape),
    "scores": lambda rng, shape: rng.integers(1, 6, shape) * 1.0,
    "rare words": lambda rng, shape: (rng.random(shape) < 0.004) * 1.0,
    "sparse counts": lambda rng, shape: rng.poisson(0.3, shape) * 1.0,
}
INNOCENT = KINDS | {
    "zero-inflated": lambda rng, shape: rng.normal(25, 1, shape) * (rng.random(shape) < 0.6),
    "floored logs": lambda rng, shape: np.log(KINDS["expression"](rng, shape).round(-2) + 1e-10),
    "censored": lambda rng, shape: rng.lognormal(6, 1, shape).clip(99, 999),
    "heavy counts": lambda rng, shape: np.floor(rng.pareto(0.6, shape)),
    "signal strength": lambda rng, shape: rng.normal(-80, 12, shape).round().clip(-99, -30),
    "one amount": lambda rng, shape: 99.0 * (rng.random(shape) < 0.2),
}


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        *(("normal", code) for code in (-999, 9999, -99.9, -200, 9.96921e36)),
        ("expression", -999),
        ("expression", -9),
        ("scores", 99),
        ("rare words", -999),
        ("sparse counts", -9999),
    ],
)
@pytest.mark.parametrize("store", [np.asarray, np.float32, sparse.csr_array])
def test_a_code_is_named_and_can_be_blanked_or_kept(rng, kind, code, store):
    clean, coded = KINDS[kind](rng, (80, 10)), rng.random((80, 10)) < 0.05
    values = store(np.where(coded, code, clean))
    with pytest.raises(DataError, match=f"{str(code)[:6]}.* recurs.*na.value.*keep.value"):
        imvc.as_views([values])
    for option, expected in (("na_values", np.nan), ("keep_values", code)):
        found = imvc.as_views([values], **{option: code})[0].values
        found = found.toarray() if sparse.issparse(found) else found
        np.testing.assert_allclose(found, np.where(coded, expected, clean), rtol=1e-6)


def test_one_message_names_every_code_in_every_file(rng, tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, codes in zip(paths, ([-999, -888], [9999]), strict=True):
        frame = pd.DataFrame(rng.normal(size=(40, 2)), columns=["age", "bmi"])
        frame.iloc[: 4 * len(codes), 1] = np.repeat(codes, 4)
        frame.rename(index="s{}".format).to_csv(path)
    with pytest.raises(DataError, match=r"'bmi'.*na_values=\[-999, -888, 9999\]"):
        imvc.read(paths)
    views = imvc.read(paths, na_values=[-999, -888], keep_values=9999)
    assert np.isnan(views["a"].values).sum() == 8 and views["b"].values.max() == 9999


def test_hidden_rows_are_not_looked_at(rng):
    values, mask = rng.normal(size=(40, 3)), np.ones((40, 2), dtype=bool)
    values[:10], mask[:10, 0] = -999, False
    assert imvc.as_views([values, np.ones((40, 1))], mask)[0].n_observed == 30


@pytest.mark.parametrize("shape", [(8, 5000), (60, 2000), (3000, 12)])
@pytest.mark.parametrize("kind", INNOCENT)
def test_measurements_raise_no_alarm(rng, kind, shape):
    values = INNOCENT[kind](rng, shape)
    np.testing.assert_array_equal(imvc.as_views([values])[0].values, values)


def test_no_real_view_raises_an_alarm(data_dir):
    paths = [*data_dir.glob("suite/*.npz"), *data_dir.glob("field/*.npz")]
    assert paths and all(imvc.read(path).n_samples for path in paths)
