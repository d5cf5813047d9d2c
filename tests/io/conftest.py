import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    """Write text exactly as given, and return the file's name."""

    def to_file(text, name="a.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return name

    return to_file


@pytest.fixture
def frames(rng):
    """Two views of 30 samples in three clusters; the second lacks six and has its own order."""
    ids = pd.Index([f"P{number:02}" for number in range(30)], name="sample")
    centres = np.arange(30)[:, None] % 3 * 8.0
    a = pd.DataFrame(rng.normal(centres, size=(30, 4)), ids, ["tp", "br", "eg", "my"]).round(4)
    b = pd.DataFrame(rng.normal(-centres, size=(30, 3)), ids, ["ak", "er", "pr"]).round(4)
    return {"a": a, "b": b.iloc[rng.permutation(30)[:24]]}


@pytest.fixture(scope="session")
def assert_holds():
    """Check that `Views` hold exactly these DataFrames, whatever the order of the rows."""

    def check(views, frames, names=True):
        assert len(views) == len(frames)
        for view, frame in zip(views, frames.values(), strict=True):
            ids = views.sample_ids[view.rows].tolist()
            assert sorted(ids) == sorted(frame.index)
            values = view.values.toarray() if hasattr(view.values, "toarray") else view.values
            np.testing.assert_array_equal(values, frame.loc[ids].to_numpy(float))
            assert not names or list(view.feature_names) == list(frame.columns)

    return check
