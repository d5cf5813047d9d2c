"""The tree of clusters on the command line."""

import json
from pathlib import Path

import pandas as pd


def read(path):
    return pd.read_csv(path, index_col=0)


def test_a_run_without_k_writes_and_draws_every_level(run):
    run("cluster a.csv b.csv c.csv -o out")
    levels = read("out/hierarchy.csv")
    assert list(levels) == ["k2", "k3"]
    assert levels["k3"].equals(read("out/labels.csv")["cluster"].rename("k3"))
    assert json.loads(Path("out/run.json").read_text())["levels"] == [2, 3]
    drawn = Path("out/figures/tree.svg").read_text()
    assert all(f"k3: {cluster}" in drawn for cluster in range(3))
    run("report out --annotations truth.csv")
    assert "Tree of clusters" in Path("out/report.html").read_text()
    assert Path("out/figures/tree.svg").read_text() == drawn

    run("cluster a.csv b.csv c.csv -k 3 -o out --force")
    assert not Path("out/hierarchy.csv").exists() and not Path("out/figures/tree.svg").exists()
    assert "no tree" in run("predict out a.csv --level 2", status=1).output


def test_predict_labels_at_every_level_and_reports_on_any(run):
    run("cluster a.csv b.csv c.csv -o out")
    run("predict out a.csv b.csv c.csv --level 2 --report -o new")
    assert read("new/hierarchy.csv").equals(read("out/hierarchy.csv"))
    assert read("new/labels.csv")["cluster"].equals(read("out/hierarchy.csv")["k2"])
    assert set(pd.read_csv("new/markers.csv")["cluster"]) == {0, 1}
    assert not Path("new/marker_recurrence.csv").exists()
    refusal = " ".join(run("predict out a.csv --level 5", status=1).output.split())
    assert "The levels have: 2, 3" in refusal
