import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import imvc

CLUSTER = "cluster a.csv b.csv c.csv -k 3 --method concat"
ANNOTATED = "--annotations clinical.csv --survival days,status"
FORMULA = "=1+1"


@pytest.fixture
def clinical(run, rng):
    classes = pd.read_csv("truth.csv", index_col=0)["class"]
    table = {
        "days": rng.exponential(np.where(classes == "x", 100, 600)).round(),
        "status": rng.choice(["Dead", "Alive"], 90, p=[0.7, 0.3]),
        "age": rng.integers(20, 90, 90),
        FORMULA: "@" + classes,
        "site": "lung",
    }
    (table := pd.DataFrame(table, classes.index)).to_csv("clinical.csv")
    return table


def tree(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_one_command_writes_the_study_that_python_computes(run, clinical):
    result = run(f"{CLUSTER} {ANNOTATED} --adjust age -o out")
    assert "Survival differs" in result.stdout
    assert result.output.count("'site'") == 1
    assert "'Dead' means the event" in result.stderr
    written = pd.read_csv("out/associations.csv")
    assert list(written) == [
        "annotation",
        "test",
        "statistic",
        "p_value",
        "q_value",
        "effect",
        "samples",
    ]
    assert list(written["annotation"]) == [f"'{FORMULA}", "survival", "age"]
    assert "'@x" in set(pd.read_csv("out/traits.csv")["level"])
    model = imvc.load("out/model.imvc")
    expected = imvc.associations(model, clinical, survival="days,status")
    pd.testing.assert_frame_equal(written.iloc[:, 2:], expected.iloc[:, 2:])
    assert len(pd.read_csv("out/markers.csv")) == 3 * sum(
        len(pd.read_csv(f"{v}.csv").T) - 1 for v in "abc"
    )
    assert "adjusted_ratio" in pd.read_csv("out/survival.csv")
    record = json.loads(Path("out/run.json").read_text())
    assert {*record["files"], "run.json"} == set(tree("out"))


def test_annotations_change_neither_the_labels_nor_k(run, clinical):
    clinical.set_axis(clinical.index[::-1]).to_csv("other.csv")
    options = {"none": "", "one": ANNOTATED, "two": ANNOTATED.replace("clinical", "other")}
    for folder, given in options.items():
        run(f"cluster a.csv b.csv c.csv -k 2..4 {given} -o {folder}")
    for name in ("labels.csv", "embedding.csv", "markers.csv"):
        assert len({Path(folder, name).read_bytes() for folder in options}) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("clinical.csv --annotations ./clinical.csv", "both a view and the annotations"),
        ("--survival days,status", "--annotations FILE"),
        ("--annotations clinical.csv --survival days,state", "Did you mean 'status'"),
        ("--annotations clinical.csv --show site", "only one value"),
        ("--annotations absent.csv", "does not exist"),
        ("--annotations clinical.csv --partitioned", "takes no annotations"),
    ],
)
def test_a_mistake_is_refused_before_the_fit(run, clinical, monkeypatch, arguments, message):
    monkeypatch.setattr(imvc.Pipeline, "fit", None)
    assert message in run(f"{CLUSTER} {arguments} -o out", 1).stderr
    assert not Path("out").exists()


def test_an_annotation_that_a_view_also_has_is_pointed_out(run, clinical):
    clinical.assign(a1=clinical["age"]).to_csv("clinical.csv")
    assert "named like 'a1'" in run(f"{CLUSTER} {ANNOTATED} -o out").stdout


def test_force_removes_the_earlier_figures_and_none_of_the_users_files(run, clinical):
    run(f"{CLUSTER} --annotations clinical.csv -o out")
    mine = [Path("out/survival.csv"), Path("out/figures/map-final.svg")]
    for path in mine:
        path.write_text("mine")
    record = json.loads(Path("out/run.json").read_text())
    record["files"] |= {"../truth.csv": "", "figures/../../truth.csv": ""}
    Path("out/run.json").write_text(json.dumps(record))
    run("cluster a.csv b.csv -k 2 -o out --force")
    assert not {"associations.csv", "figures/markers-c.svg", "figures/map-age.svg"} & set(
        tree("out")
    )
    assert all(path.exists() for path in [*mine, Path("truth.csv")])


def test_report_adds_annotations_without_the_views_or_a_fit(run, clinical, monkeypatch):
    run(f"{CLUSTER} {ANNOTATED} -o direct")
    run(f"{CLUSTER} -o out")
    for view in "abc":
        Path(f"{view}.csv").unlink()
    monkeypatch.setattr(imvc.Pipeline, "fit", None)
    run(f"report out {ANNOTATED}")
    direct, added = tree("direct"), tree("out")
    assert set(direct) == set(added)
    differing = {name for name in direct if direct[name] != added[name]}
    assert differing <= {"run.json", "report.html", "model.imvc", "model-samples.imvc"}
    assert direct["report.html"].split(b"<pre>")[0] == added["report.html"].split(b"<pre>")[0]
    assert "--force" in run("report out --annotations clinical.csv", 1).stderr
    run("report out --annotations clinical.csv --show age --force")
    assert set(added) - set(tree("out")) == {
        "survival.csv",
        "survival_curves.csv",
        "figures/survival.svg",
        "figures/map-1-1.svg",
    }


@pytest.mark.parametrize("name", ["methods.md", "associations.csv"])
def test_report_keeps_what_the_user_wrote(run, clinical, name):
    run(f"{CLUSTER} -o out")
    Path("out", name).write_text("mine")
    before = tree("out")
    assert name in run(f"report out {ANNOTATED}", 1).stderr
    assert tree("out") == before


def test_report_refuses_a_folder_that_is_no_whole_result(run, clinical):
    run(f"{CLUSTER} -o out")
    Path("out/report.json").write_text("{}")
    assert "not those of one run" in run(f"report out {ANNOTATED}", 1).stderr
    assert "has no model.imvc" in run(f"report . {ANNOTATED}", 1).stderr


def test_predict_says_what_recurs_in_a_second_cohort(run, clinical):
    run(f"{CLUSTER} {ANNOTATED} -o out")
    printed = run(f"predict out a.csv {ANNOTATED} -o new").stdout
    assert "markers recur in 3 of 3" in printed
    assert "overlaps the first" in printed
    renamed = pd.read_csv("a.csv", index_col=0).add_prefix("new ", axis=0)
    renamed.to_csv("a.csv")
    assert "overlaps" not in run("predict out a.csv --report -o other").stdout
    outcomes = pd.read_csv("new/outcome_recurrence.csv")
    assert list(outcomes.query("annotation != 'survival'")["recurs"]) == ["yes"] * 3
    assert "without refitting" in Path("new/methods.md").read_text("utf-8")
    shutil.copy("out/model.imvc", "alone.imvc")
    assert "Nothing was compared" in run("predict alone.imvc a.csv --report -o alone").stdout
    assert "needs a folder" in run(f"predict out a.csv {ANNOTATED}", 1).stderr


def test_evaluate_tests_a_measurement_and_scores_classes(run, clinical):
    run(f"{CLUSTER} -o out")
    clinical.assign(leaf=np.arange(90) // 3).to_csv("clinical.csv")

    def keys(options):
        return set(json.loads(run(f"evaluate out/labels.csv clinical.csv --json {options}").stdout))

    assert keys("--column age") == {"test", "statistic", "p_value", "effect", "samples"}
    assert "ari" in keys("--column leaf") & keys("--column age --classes")


def test_what_the_stages_chose_is_in_every_account_of_the_run(run):
    printed = run(f"{CLUSTER} -o out").stdout
    (choice,) = imvc.load("out/model.imvc").choices_["a"]
    assert json.loads(Path("out/run.json").read_text())["choices"]["a"] == [choice]
    pages = (Path("out", name).read_text("utf-8") for name in ("methods.md", "report.html"))
    assert all(choice in text for text in (printed, *pages))
