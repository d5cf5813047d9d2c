"""`imvc predict` on a cohort that differs from the training data."""

import json
from pathlib import Path

import pandas as pd


def test_another_scale_is_refused_until_it_is_aligned_or_let_through(run):
    run("cluster a.csv b.csv c.csv -k 3 -o out")
    expected = pd.read_csv("out/labels.csv", index_col=0)["cluster"]
    table = pd.read_csv("a.csv", index_col=0)
    (100 * table + 5_000).drop(columns="a3").to_csv("a.csv")
    refusal = " ".join(run("predict out a.csv -o new", status=1).output.split())
    assert all(part in refusal for part in ("View 'a'", "--align", "--no-check"))
    assert not Path("new").exists()
    run("predict out a.csv --no-check")
    shown = run("predict out a.csv --align --report -o new").output
    placed = pd.read_csv("new/labels.csv", index_col=0)["cluster"]
    assert (placed == expected[placed.index]).mean() > 0.95
    notes = " ".join(json.loads(Path("new/run.json").read_text())["notes"])
    for text in (shown, notes):
        assert text.count("was aligned") == text.count("lacks 1 of the 12") == 1
