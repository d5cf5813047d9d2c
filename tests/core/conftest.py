from types import SimpleNamespace

import pandas as pd
import pytest

import imvc
from imvc.core.registry import registry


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
