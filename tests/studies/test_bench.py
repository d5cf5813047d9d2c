import hashlib
import json
import os
import shlex
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest
import yaml
from scipy import stats
from typer.testing import CliRunner

import imvc
from imvc.cli import app
from imvc.studies.cases import cases_of
from imvc.studies.journal import append_entry, read_journal
from imvc.studies.oracles import mark_best_points
from imvc.studies.runs import tidy
from imvc.studies.study import read_study
from imvc.studies.summary import holm

PLUGIN = """
import os, time
import numpy as np
import imvc

class Trouble(imvc.Representation):
    how: str = "raise"

    def fit(self, views, context):
        if self.how == "die":
            os._exit(9)
        if self.how == "hang":
            time.sleep(600)
        if self.how == "loop":
            context.iterate(lambda: 1.0, max_iter=10**12, tol=0, until=lambda: False)
        if self.how == "grow":
            held = np.ones(12_500_000)
            time.sleep(0.1)
            return views
        raise ZeroDivisionError("=oops")

@imvc.hookimpl
def imvc_stages():
    return [imvc.StageSpec("trouble", "trouble_plugin:Trouble")]
"""


def write_data(folder, name="blobs", seed=0):
    views, _, labels = imvc.make_blobs((20, 20, 20), (6, 8), separation=5, seed=seed)
    arrays = {f"view_{number}": view for number, view in enumerate(views)}
    np.savez(folder / f"{name}.npz", labels=labels, **arrays)
    return folder / f"{name}.npz"


def write_study(folder, **study):
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return folder / "study.yaml"


def run(line, status=0):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_data(folder, "first"), write_data(folder, "=second", seed=1)
    grid = {"method": "concat", "grid": {"completion": ["zero-fill", "neighbor-fill"]}}
    study = write_study(
        folder, data="*.npz", methods=["concat", "bsv", grid], rates=[0.1, 0.4], repeats=2, seed=5
    )
    return study, folder / "out", imvc.bench(study, folder / "out", jobs=2)


def test_a_run_equals_the_same_fit_by_hand(finished):
    study, _, results = finished
    assert len(results.runs) == 2 * 2 * 2 * 5
    row = results.runs.query("dataset == 'first' and rate == 0.4 and repeat == 2").iloc[0]
    stored = np.load(study.parent / "first.npz")
    views = [stored["view_0"], stored["view_1"]]
    mask = imvc.simulate_missing(views, 0.4, random_state=6)
    labels = imvc.make("concat", 3, random_state=6).fit_predict(views, mask=mask)
    assert row["nmi"] == pytest.approx(imvc.score(stored["labels"], labels)["nmi"])
    assert (row["incomplete_samples"], row["absent_cells"]) == (0.8, 0.4)
    assert row["cpu_seconds"] > 0


def test_choices_by_true_labels_are_marked_everywhere(finished):
    _, output, results = finished
    grid = results.runs.query("grid != '' and dataset == 'first' and rate == 0.4")
    (marked,) = set(grid.loc[grid["oracle"] == "best grid point", "grid"])
    assert marked == grid.groupby("grid")["accuracy"].mean().idxmax()
    for name in ("tables.md", "tables.tex", "ranks.csv", "tests.csv"):
        text = (output / name).read_text()
        assert "concat (oracle: best grid point)" in text
        assert "bsv (oracle: best view)" in text
    assert (output / "rates.png").read_bytes().startswith(b"\x89PNG")


def test_tables_come_from_folders_without_running(finished):
    _, output, results = finished
    assert "'=second" in (output / "results.csv").read_text()
    pd.testing.assert_frame_equal(imvc.StudyResults.read(output, output).runs, results.runs)
    assert r"\pm" in run(f"tables {output} --format latex --score nmi --against bsv")
    assert "Did you mean 'nmi'" in run(f"tables {output} --score nm", status=1)
    assert "not the result of a finished study" in run(f"tables {output.parent}", status=1)


def test_a_finished_part_is_not_repeated_and_the_rest_is_kept(finished):
    study, output, results = finished
    before = (output / "runs.jsonl").read_bytes()
    assert "mean rank" in run(f"bench {study} -o {output} --methods bsv --data first")
    assert (output / "runs.jsonl").read_bytes() == before
    assert sorted(imvc.StudyResults.read(output).runs["nmi"]) == sorted(results.runs["nmi"])


def test_trouble_is_recorded_and_a_killed_study_resumes(tmp_path):
    (tmp_path / "trouble_plugin.py").write_text(PLUGIN)
    (info := tmp_path / "trouble-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: trouble\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[imvc]\ntrouble = trouble_plugin\n")
    (tmp_path / "r.yaml").write_text("stages: [trouble, mean-fill, concatenate, kmeans]")
    troubles = ["raise", "loop", "grow", "die", "hang"]
    methods = [{"method": "r.yaml", "name": how, "set": {"how": how}} for how in troubles]
    study = write_study(tmp_path, data=write_data(tmp_path).name, methods=methods, timeout=2)
    command = [sys.executable, "-c", "from imvc.cli import main; main()", "bench", str(study)]
    place = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    journal = tmp_path / "study-results" / "runs.jsonl"

    with subprocess.Popen(command, **place) as process:
        while not read_journal(journal) and process.poll() is None:
            time.sleep(0.05)
        workers = psutil.Process(process.pid).children()
        process.kill()
    first = read_journal(journal)
    assert 0 < len(first) < len(troubles)
    alive = psutil.wait_procs(workers, timeout=5)[1]
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    subprocess.run(command, check=True, capture_output=True, **place)

    entries = read_journal(journal)
    assert entries[: len(first)] == first
    assert len(entries) == len(troubles)
    runs = imvc.StudyResults.read(journal.parent).runs.set_index("method")
    assert list(runs["status"]) == ["failed", "time-out", "ok", "failed", "time-out"]
    assert runs.loc["raise", "message"] == "ZeroDivisionError: =oops"
    assert 90 < runs.loc["grow", "added_memory_mb"] < runs.loc["grow", "peak_memory_mb"]


def test_a_line_cut_by_a_kill_costs_only_itself(tmp_path):
    path = tmp_path / "runs.jsonl"
    path.write_text(json.dumps({"key": 1}) + '\n{"key": 2, "outc')
    append_entry(path, {"key": 3})
    assert read_journal(path) == [{"key": 1}, {"key": 3}]


def test_changed_data_is_a_new_case(tmp_path):
    def fingerprint(seed):
        study = read_study({"data": write_data(tmp_path, seed=seed), "methods": "concat"})
        return cases_of(study.sources[0])[0].fingerprint()

    assert fingerprint(0) == fingerprint(0) != fingerprint(1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"repeat": 3}, "Did you mean 'repeats'"),
        ({"methods": ["conkat"]}, "Did you mean 'concat'"),
        ({"methods": ["concat", "concat"]}, "own `name`"),
        ({"methods": [{"method": "concat", "grid": {"n_init": [1, 0]}}]}, "at least 1"),
        ({"methods": [{"method": "concat", "grid": {"n_init": 3}}]}, "list of values"),
        ({"rates": [0.7]}, "'blobs'.*impossible"),
        ({"rates": [30]}, "at most 1"),
        ({"protocols": ["paired"]}, "no `rates`"),
        ({"data": "$NO_SUCH_FOLDER/x.npz"}, "environment variable"),
        ({"data": [{"files": "blobs.npz", "masks": True}]}, "holds 0 masks"),
        ({"repeats": 10**7}, "limit"),
    ],
)
def test_a_bad_study_is_refused_before_anything_runs(tmp_path, change, message):
    study = {"data": write_data(tmp_path).name, "methods": ["concat"]} | change
    with pytest.raises(imvc.ImvcError, match=message):
        imvc.bench(write_study(tmp_path, **study), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_files_that_no_study_wrote_are_not_replaced(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(imvc.ImvcError, match="force=True"):
        imvc.bench({"data": write_data(tmp_path), "methods": ["concat"]}, tmp_path)


def test_stored_masks_and_orders(data_dir):
    folds = {0.3: data_dir / "as-published" / "bbcsport4vbigRnSp_percentDel_0.3.mat"}
    data = [
        {"files": data_dir / "suite" / "buaa.npz", "masks": True},
        {"files": data_dir / "as-published" / "bbcsport4vbigRnSp.mat", "masks": folds},
    ]
    suite, released = map(cases_of, read_study({"data": data, "methods": "auto"}).sources)
    stored, (views, truth) = np.load(data[0]["files"]), suite[1].load()
    mask, order = stored["masks"][1], stored["orders"][1]
    assert np.array_equal(views[0].values, stored["view_0"][order][mask[order, 0]])
    assert imvc.score(stored["labels"][order], truth)["accuracy"] == 1
    assert [case.rate for case in released] == [0.3] * 10
    assert np.mean(~released[0].mask) == pytest.approx(0.3, abs=0.01)


def test_summaries_match_scipy(rng):
    scores = rng.random((2, 6, 4)) + np.array([0.3, 0])[:, None, None]
    same = {"protocol": "per-view", "rate": 0.3, "status": "ok", "seed": 0}
    rows = [
        same | {"method": ["a", "b_|&"][m], "dataset": f"d{d}", "repeat": r, "accuracy": value}
        for (m, d, r), value in np.ndenumerate(scores)
    ]
    failing = [row | {"method": "c", "status": "failed", "accuracy": None} for row in rows[:24]]
    results = imvc.StudyResults(mark_best_points(tidy(rows + failing)))
    p = results.tests().set_index("dataset")["p"]
    assert p["d2"] == pytest.approx(stats.ttest_rel(*scores[:, 2]).pvalue)
    assert p[""] == pytest.approx(stats.wilcoxon(*scores.mean(axis=2)).pvalue)
    ranks = stats.rankdata(-scores.mean(axis=2), axis=0).mean(axis=1)
    assert list(results.ranks()["mean_rank"]) == pytest.approx([*sorted(ranks), 3])
    assert f"{100 * scores[0, 0].mean():.1f} ± {100 * scores[0, 0].std(ddof=1):.1f}" in repr(
        results
    )
    assert r"b\_\|\&" in results.markdown()
    assert r"b\_\textbar{}\&" in results.latex()
    assert np.allclose(holm([0.04, np.nan, 0.01, 0.03]), [0.06, np.nan, 0.03, 0.06], equal_nan=True)


def test_the_mask_command_writes_what_other_commands_read(tmp_path):
    data = write_data(tmp_path)
    printed = run(f"mask {data} --protocol paired --rate 0.3 -o {tmp_path}/m.csv --seed 2")
    assert "Incomplete samples: 70.0%" in printed
    assert "Absent cells: 35.0%" in printed
    expected = imvc.simulate_missing((60, 2), 0.3, "paired", random_state=2).mask
    assert (imvc.read(data, mask=tmp_path / "m.csv").mask == expected).all()
    run(f"mask {data} --protocol by-cluster --rate 0.3 --repeats 4 -o {tmp_path}/m.npy")
    study = read_study({"data": {"files": data, "masks": tmp_path / "m.npy"}, "methods": "auto"})
    assert len(cases_of(study.sources[0])) == 4
    assert "impossible" in run(f"mask {data} --rate 0.6 -o {tmp_path}/no.csv", status=1)
    assert "--force" in run(f"mask {data} --rate 0.1 -o {tmp_path}/m.csv", status=1)


def test_a_study_gives_one_table_of_scores_and_records_its_inputs(tmp_path):
    paths = [write_data(tmp_path, name, seed) for seed, name in enumerate(["one", "two"])]
    methods = ["opimc", {"method": "opimc", "preset": "paper"}]
    study = {"data": paths, "methods": methods, "rates": [0.1, 0.3], "repeats": 2}
    scores, _ = imvc.bench(study, tmp_path / "out").tables()
    assert scores.columns == ["method", "missing views", "one", "two"]
    assert [row[:2] for row in scores.rows] == [
        [name, f"per-view, rate {rate}"]
        for rate in (0.1, 0.3)
        for name in ("opimc", "opimc (paper)")
    ]
    assert scores.title == "Accuracy (%), mean ± deviation of 2 repeats"
    assert (tmp_path / "out" / "tables.md").read_text("utf-8").count("###") == 2
    assert r"\label{tab:accuracy}" in (tmp_path / "out" / "tables.tex").read_text("utf-8")
    assert pd.read_csv(tmp_path / "out" / "inputs.csv").to_numpy().tolist() == [
        [path.stem, "60 x 6+8", path.name, hashlib.sha256(path.read_bytes()).hexdigest()]
        for path in paths
    ]

    runs = pd.read_csv(tmp_path / "out" / "results.csv")
    runs.drop(columns=["shape", "files", "sha256"]).to_csv(tmp_path / "earlier.csv")
    assert imvc.StudyResults.read(tmp_path / "earlier.csv").tables()[0] == scores
    runs.assign(shape="5 x 2").to_csv(tmp_path / "other.csv")
    with pytest.raises(imvc.DataError, match="different shapes"):
        imvc.StudyResults.read(tmp_path / "out", tmp_path / "other.csv")


def test_a_preset_may_be_asked_of_a_family(tmp_path):
    study = read_study(
        {"data": write_data(tmp_path), "methods": {"method": "all", "preset": "paper"}}
    )
    published = [spec.name for spec in imvc.list_methods() if spec.paper]
    assert [each.name for each in study.contenders] == [f"{name} (paper)" for name in published]
