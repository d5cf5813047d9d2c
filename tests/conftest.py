import os
from pathlib import Path

import numpy as np
import pytest

# Tests run in parallel, so each process, and each that it starts, keeps to one thread.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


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
    import imvc

    views, mask, labels = imvc.make_blobs((30, 30, 30))
    return imvc.as_views(views, mask), labels
