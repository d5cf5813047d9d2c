import zipfile
from pathlib import Path

import numpy as np
import pytest

import imvc
from imvc.core.model_file import FORMAT_VERSION

ARCHIVES = sorted(Path(__file__).parent.glob("format_*.zip"))


def test_the_current_format_has_an_archive():
    assert f"format_{FORMAT_VERSION}.zip" in [archive.name for archive in ARCHIVES]


@pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.stem)
def test_released_model_files_still_predict_the_same(archive, tmp_path):
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(tmp_path)
    expected = np.load(tmp_path / "expected.npz")
    views = [expected[f"view_{v}"] for v in range(3)]
    files = sorted(tmp_path.glob("*.imvc"))
    assert files
    for file in files:
        found = imvc.load(file).predict_proba(views, mask=expected["mask"])
        np.testing.assert_allclose(found, expected[file.stem], atol=1e-3, err_msg=file.stem)
