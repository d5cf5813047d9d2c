"""What a killed run leaves is cleared, and what a living run holds is not."""

import subprocess
import sys
from pathlib import Path

import pytest

from imvc.io.results.folder import ResultFolder

KILLED = """
import os
from imvc.io.results.folder import ResultFolder
with ResultFolder("out", ["a.csv"]).writing() as staging:
    (staging / "a.csv").write_text("half")
    os._exit(9)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it needs file locks")
@pytest.mark.parametrize("exists", [False, True])
def test_only_abandoned_folders_are_cleared(exists):
    if exists:
        Path("out").mkdir()
    assert subprocess.run([sys.executable, "-c", KILLED]).returncode == 9
    (left,) = Path().rglob(".imvc-new-*")
    with ResultFolder("out", ["a.csv"]).writing() as first:
        assert not left.exists()
        (first / "a.csv").write_text("a")
        with ResultFolder("out", ["b.csv"]).writing() as second:
            (second / "b.csv").write_text("b")
    assert sorted(path.name for path in Path().rglob("*")) == ["a.csv", "b.csv", "out"]
