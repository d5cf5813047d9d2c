"""Save a small model of each method, for the current file format: python tests/saved_models/make.py

Archives of released formats are never regenerated. Every later imvc must still open them.
"""

import io
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
from scipy import sparse

import imvc
from imvc.core.model_file import FORMAT_VERSION
from imvc.core.registry import registry

SMALL = {"hidden": [4], "joint_hidden": [4], "predictor_hidden": [4], "code_size": 4}


def sample():
    views, mask, truth = imvc.make_blobs((12, 12), (3, 4))
    words = np.zeros((24, 24))
    words[np.arange(24), 12 * truth + np.arange(24) % 3] = 1 + np.arange(24) % 2
    mask = np.column_stack([np.ones(24, bool), mask[:, 1], mask[:, 0]])
    return [*views, sparse.csr_array(words)], mask


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    views, mask = sample()
    expected = {"mask": mask} | {
        f"view_{v}": sparse.csr_array(x).toarray() for v, x in enumerate(views)
    }
    target = Path(__file__).with_name(f"format_{FORMAT_VERSION}.zip")
    with (
        zipfile.ZipFile(target, "x", zipfile.ZIP_LZMA) as archive,
        tempfile.TemporaryDirectory() as folder,
    ):
        for spec in imvc.list_methods():
            if registry().owner("method", spec.name).package == "imvc":
                model = imvc.make(spec.name, 2, random_state=0)
                model.set_params(**{k: v for k, v in SMALL.items() if k in model.get_params()})
                model.fit(views, mask=mask).save(path := Path(folder, f"{spec.name}.imvc"))
                archive.write(path, path.name)
                expected[spec.name] = model.predict_proba(views, mask=mask)
        np.savez(stored := io.BytesIO(), **expected)
        archive.writestr("expected.npz", stored.getvalue())
