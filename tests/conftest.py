import os
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import imvc
from imvc.core.errors import PluginError
from imvc.core.registry import registry

# Tests run in parallel, so each process, and each that it starts, keeps to one thread.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Where PyTorch is not installed, skip a test that stops for the lack of it."""
    try:
        return (yield)
    except PluginError as error:
        if getattr(error.__cause__, "name", None) == "torch" and not find_spec("torch"):
            pytest.skip("PyTorch is not installed")
        raise


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data that IMVC_DATA names."""
    folder = Path(os.environ.get("IMVC_DATA", ""))
    if not (folder / "suite").is_dir():
        pytest.skip("IMVC_DATA does not name a folder of real data")
    return folder.resolve()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def blobs():
    """Three separated clusters in three views: (Views with 30% missing, true labels)."""
    views, mask, labels = imvc.make_blobs((30, 30, 30))
    return imvc.as_views(views, mask), labels


@pytest.fixture
def install(monkeypatch):
    """Register a plugin for one test: a module, or stage classes by name and method specs."""
    known = registry()
    for table in ("plugins", "stages", "methods", "readers"):
        monkeypatch.setattr(known, table, getattr(known, table).copy())

    def add(source=None, *, stages=None, methods=()):
        targets = {n: f"{c.__module__}:{c.__qualname__}" for n, c in (stages or {}).items()}
        source = source or SimpleNamespace(
            imvc_stages=imvc.hookimpl(lambda: [imvc.StageSpec(*pair) for pair in targets.items()]),
            imvc_methods=imvc.hookimpl(lambda: methods),
        )
        return known.add(source, "guest", "imvc-guest", "1.2")

    return add


@pytest.fixture
def frames():
    """Three separated clusters as named DataFrames of unequal length, and each sample's class."""
    arrays, mask, labels = imvc.make_blobs((30, 30, 30))
    ids = pd.Index([f"s{number}" for number in range(len(labels))])
    tables = {
        name: pd.DataFrame(values, ids).add_prefix(name)[observed]
        for name, values, observed in zip("abc", arrays, mask.T, strict=True)
    }
    return tables, pd.Series(labels, ids)


@pytest.fixture(scope="session")
def separated():
    """Three separated clusters of unequal size: (views, true labels, a fit of `concat`)."""
    arrays, mask, truth = imvc.make_blobs((60, 40, 20))
    views = imvc.as_views(arrays, mask)
    return views, truth, imvc.make("concat", 3, random_state=0).fit(views)
