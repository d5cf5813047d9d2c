import pandas as pd
import pytest
from typer.testing import CliRunner

import imvc
from imvc.cli import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in a folder with a.csv, b.csv, c.csv and truth.csv; check its status."""
    monkeypatch.chdir(tmp_path)
    arrays, mask, labels = imvc.make_blobs((30, 30, 30))
    ids = pd.Index([f"s{number}" for number in range(len(labels))], name="id")
    for name, values, observed in zip("abc", arrays, mask.T, strict=True):
        table = pd.DataFrame(values, ids).add_prefix(name)[observed]
        table.sample(frac=1, random_state=ord(name)).to_csv(f"{name}.csv")
    pd.Series(labels, ids, name="class").map(["x", "y", "z"].__getitem__).to_csv("truth.csv")

    def invoke(line, status=0):
        result = CliRunner().invoke(app, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke
