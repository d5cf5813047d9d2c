import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import imvc

CLUSTER = "cluster a.csv b.csv c.csv -k 3 -o out"


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_cluster_writes_what_python_computes(run):
    run(f"{CLUSTER} --seed 5")
    assert {path.name for path in Path("out").iterdir()} == {
        "labels.csv",
        "embedding.csv",
        "model-samples.imvc",
        "model.imvc",
        "run.json",
        "report.html",
        "report.json",
        "markers.csv",
        "dimensions.csv",
        "dimension_features.csv",
        "methods.md",
        "figures",
    }
    model = imvc.make("auto", 3, random_state=5).fit(imvc.read(["a.csv", "b.csv", "c.csv"]))
    labels = pd.read_csv("out/labels.csv")
    assert list(labels) == ["sample", "cluster", "confidence", "views"]
    assert list(labels["sample"]) == list(model.sample_ids_)
    assert list(labels["cluster"]) == list(model.labels_)
    assert list(labels["views"]) == list(model.mask_.sum(axis=1))
    np.testing.assert_allclose(labels["confidence"], model.confidence_, atol=1e-6)
    embedding = pd.read_csv("out/embedding.csv", index_col="sample")
    np.testing.assert_allclose(embedding, model.embedding_, rtol=1e-6)


def test_run_json_holds_enough_to_repeat_the_run(run):
    run(f"{CLUSTER} --method concat --set n_init=2 --seed 7")
    record = json.loads(Path("out/run.json").read_text())
    assert (record["seed"], record["versions"]["imvc"]) == (7, imvc.__version__)
    first = record["inputs"][0]
    assert first["sha256"] == hashlib.sha256(Path("a.csv").read_bytes()).hexdigest()
    assert first["shapes"] == {"a": list(pd.read_csv("a.csv", index_col=0).shape)}
    Path("again.yaml").write_text(json.dumps(record["recipe"]))
    run("cluster a.csv b.csv c.csv -k 3 --method again.yaml --seed 7 -o again")
    assert contents("again")["labels.csv"] == contents("out")["labels.csv"]


def test_cluster_gives_every_warning_of_inspect(run):
    pd.read_csv("a.csv", index_col=0).head(8).assign(same=1).to_csv("few.csv")
    expected = json.loads(run("inspect few.csv b.csv --json").stdout)["warnings"]
    output = " ".join(run("cluster few.csv b.csv -k 3 -o out").output.split())
    assert len(expected) >= 2
    assert [text for text in expected if text not in output] == []


def test_a_given_k_is_tested_too_and_the_evidence_outlasts_a_new_report(run, rng):
    line = rng.random((90, 1)) * rng.normal(size=12) + 0.1 * rng.normal(size=(90, 12))
    pd.DataFrame(line, pd.read_csv("truth.csv")["id"]).add_prefix("x").to_csv("line.csv")
    assert "continuum" in run("cluster line.csv -k 3 -o out").output
    run("report out --annotations truth.csv")
    page = Path("out/report.html").read_text()
    assert "look like a continuum" in page
    assert "<th>Stability" in page


def test_refits_can_be_skipped(run):
    run(f"{CLUSTER} --no-refits")
    basis = json.loads(Path("out/run.json").read_text())["basis"]
    assert (basis["n_refits"], basis["omissions"]) == (0, [])
    assert basis["structure"]["verdict"] == "clusters"


def test_without_a_seed_two_runs_agree(run):
    for folder in ("one", "two"):
        run(f"cluster a.csv b.csv c.csv -k 7 -o {folder}")
    assert contents("one")["labels.csv"] == contents("two")["labels.csv"]


@pytest.mark.parametrize("k", ["", "-k 2..6"])
def test_the_number_of_clusters_is_chosen(run, k):
    result = run(f"cluster a.csv b.csv c.csv {k} -o out")
    assert pd.read_csv("out/labels.csv")["cluster"].nunique() == 3
    assert json.loads(Path("out/run.json").read_text())["choice_of_k"]
    assert "\x1b" not in result.output


def test_an_earlier_result_is_refused_before_any_file_is_read(run):
    run(CLUSTER)
    before = contents("out")
    assert "--force" in run("cluster absent.csv -k 2 -o out", 1).stderr
    assert "absent.csv" in run("cluster absent.csv -k 2 -o out --force", 1).stderr
    assert contents("out") == before
    run("cluster a.csv b.csv -k 2 -o out --force")
    assert pd.read_csv("out/labels.csv")["cluster"].nunique() == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv -k 3", "absent.csv"),
        ("a.csv twice.csv -k 3", "twice.csv"),
        ("a.csv -k 500", "Ask for fewer clusters"),
        ("a.csv -k 0", "-k takes"),
        ("a.csv -k 5..2", "-k takes"),
        ("a.csv -k 3 --method atuo", "Did you mean 'auto'"),
        ("a.csv -k 3 --method concat --set n_int=2", "Did you mean 'n_init'"),
        ("a.csv -k 3 --method concat --set n_init=many", "must be a whole number"),
        ("a.csv -k 3 --set n_init", "KEY=VALUE"),
        ("a.csv -k 3 --set n_clusters=2", "Use -k"),
        ("a.csv -k 3 --method unfit.yaml", "needs complete views"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(run, arguments, message):
    lines = Path("b.csv").read_text().splitlines(keepends=True)
    Path("twice.csv").write_text("".join([*lines, lines[1]]))
    Path("unfit.yaml").write_text("stages: [concatenate, kmeans]")
    result = run(f"cluster {arguments} -o out", 1)
    (line,) = [each for each in result.stderr.splitlines() if not each.startswith("Note: ")]
    assert line.startswith("Error: ")
    assert message in line
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted"),
        (OSError(28, "No space left on device"), 1, "No space left"),
        (MemoryError(), 1, "out of memory"),
    ],
)
def test_a_failure_while_writing_leaves_the_earlier_result(
    run, monkeypatch, failure, status, message
):
    def fail(*_, **options):
        raise failure

    run(CLUSTER)
    before = contents("out")
    monkeypatch.setattr(imvc.Pipeline, "save", fail)
    assert message in run("cluster a.csv -k 2 -o out --force", status).stderr
    assert contents("out") == before


def test_predict_writes_a_folder_a_file_or_standard_output(run):
    run(CLUSTER)
    pd.read_csv("b.csv", index_col=0).iloc[:, ::-1].to_csv("new patients.csv")
    printed = run("predict out/model.imvc 'new patients.csv'").stdout
    run("predict out 'new patients.csv' -o new")
    run("predict out 'new patients.csv' -o new.csv")
    assert printed == Path("new.csv").read_text() == Path("new/labels.csv").read_text()
    both = pd.read_csv("new.csv").merge(pd.read_csv("out/labels.csv"), on="sample")
    assert len(both) == len(pd.read_csv("b.csv"))
    assert (both["cluster_x"] == both["cluster_y"]).all()


def test_predict_never_replaces_its_own_model(run):
    run(CLUSTER)
    before = contents("out")
    assert "is an input" in run("predict out b.csv -o out --force", 1).stderr
    assert contents("out") == before


def test_evaluate_joins_by_id_and_says_what_it_left_out(run):
    run(CLUSTER)
    pd.read_csv("truth.csv")[:4:-1].to_csv("some.csv", index=False)
    result = run("evaluate out/labels.csv some.csv --json")
    assert json.loads(result.stdout) == pytest.approx(
        {"samples": 85, "accuracy": 1, "nmi": 1, "purity": 1, "ari": 1, "f_score": 1}
    )
    assert "and 2 more" in result.stderr
    assert run("evaluate out some.csv --json").stdout == result.stdout
    Path("others.csv").write_text("id,class\nq1,x\nq2,y\n")
    assert "share no sample ID" in run("evaluate out/labels.csv others.csv", 1).stderr


def test_the_breast_tables_give_their_subtypes(run, data_dir):
    folder = data_dir / "breast-tcga"
    files = [str(folder / f"{name}.csv") for name in ("mrna", "mirna", "protein")]
    run(["cluster", *files, "-k", "3", "-o", "out"])
    result = run(["evaluate", "out/labels.csv", str(folder / "subtype.csv"), "--json"])
    scores = json.loads(result.stdout)
    assert scores["samples"] == 220
    assert scores["accuracy"] >= 0.93
