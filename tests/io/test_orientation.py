"""Samples are clustered, never features: each layout gives the right views or a question."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import imvc
from imvc import DataError
from imvc.cli import app

SYMBOLS = [
    *("TP53", "BRCA1", "EGFR", "MYC", "KRAS", "PTEN", "ESR1", "CDH1", "GATA3", "YAP1", "G6PD"),
    *("ERBB2", "AKT1", "RB1", "NF1", "APC", "ATM", "VHL", "KIT", "MET", "ALK", "RET", "SMAD4"),
    *("JAK2", "FLT3", "NPM1", "IDH1", "TERT", "CDK4", "MDM2"),
]
WORDS = [
    *("Ada", "Bea", "Cem", "Dov", "Eli", "Fay", "Gus", "Hal"),
    *("Ian", "Joy", "Kai", "Lou", "Max", "Ned", "Oli", "Pam"),
]
SAMPLES = {
    "barcodes": [f"TCGA-OR-A5{n:02}-01" for n in range(16)],
    "accessions": [f"GSM90{n:02}" for n in range(16)],
    "series": [f"MB-{n:04}" for n in range(16)],
    "groups": [f"{group}_{n}" for group in ("ctrl", "treated") for n in range(8)],
    "short": [f"s{n}" for n in range(16)],
    "numbers": [str(1001 + n) for n in range(16)],
    "words": WORDS,
}
FEATURES = {
    "symbols": SYMBOLS,
    "accessions": [f"ENSG{n:011}" for n in range(30)],
    "probes": [f"{1000 + n}_at" for n in range(30)],
    "numbered": [f"GENE{n + 1}" for n in range(30)],
    "series": [f"cpd{n:03}" for n in range(30)],
}


def table(samples="barcodes", features="symbols", seed=0):
    values = np.random.default_rng(seed).normal(size=(16, 30)).round(3)
    return pd.DataFrame(values, SAMPLES[samples], FEATURES[features])


def save(name, frame, turned, corner="", form="tsv"):
    frame = (frame.T if turned else frame).rename_axis(corner or None)
    if form == "parquet":
        frame.to_parquet(path := f"{name}.parquet")
    elif form == "r":
        frame.to_csv(path := f"{name}.txt", sep="\t", index_label=False)
    else:
        frame.to_csv(path := f"{name}.{form}", sep="\t" if form == "tsv" else ",")
    return path


layouts = st.tuples(
    st.booleans(),
    st.sampled_from(["", "sample", "id", "own"]),
    st.sampled_from(["tsv", "csv.gz", "r", "parquet"]),
)


@settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    samples=st.sampled_from(list(SAMPLES)),
    features=st.sampled_from(list(FEATURES)),
    n_samples=st.sampled_from([9, 16]),
    columns=st.sampled_from([slice(0, 15), slice(5, 30), slice(15, 30)]),
    first=layouts,
    second=layouts,
)
def test_every_layout_gives_the_same_data_or_a_question_whose_answer_does(
    samples, features, n_samples, columns, first, second, assert_holds
):
    frames = {
        "a": table(samples, features).iloc[:, :15],
        "b": table(samples, features, 1).iloc[:n_samples, columns][::-1],
    }
    paths, in_columns = [], []
    for (name, frame), (turned, corner, form) in zip(frames.items(), (first, second), strict=True):
        corner = ("gene" if turned else "patient") if corner == "own" else corner
        paths.append(save(name, frame, turned, corner, form))
        in_columns += [name] * turned
    assert_holds(imvc.read(paths, transpose=in_columns or False), frames)
    try:
        views = imvc.read(paths)
    except DataError as error:
        assert "Which are the samples?" in str(error) and "`transpose=True" in str(error)
    else:
        assert_holds(views, frames)


@pytest.mark.parametrize(
    ("samples", "features", "corner"),
    [
        ("barcodes", "symbols", ""),
        ("barcodes", "numbered", "sample"),
        ("series", "accessions", ""),
        ("groups", "symbols", "Gene Symbol"),
    ],
)
def test_the_same_genes_in_the_rows_of_two_files(samples, features, corner, assert_holds):
    frames = {"a": table(samples, features), "b": table(samples, features, 1)[:9]}
    paths = [save(name, frame, True, corner) for name, frame in frames.items()]
    assert_holds(imvc.read(paths), frames)
    assert_holds(imvc.read(paths[0]), {"a": frames["a"]})
    assert_holds(imvc.read(paths, transpose=False), {k: each.T for k, each in frames.items()})


@pytest.mark.parametrize(
    ("samples", "corner"), [("short", ""), ("series", "id"), ("words", "patient")]
)
def test_the_same_features_in_the_columns_of_two_files(samples, corner, assert_holds):
    frames = {"a": table(samples), "b": table(samples, seed=1)[:9]}
    paths = [save(name, frame, False, corner) for name, frame in frames.items()]
    assert_holds(imvc.read(paths), frames)
    assert_holds(imvc.read(paths, transpose=True), {k: each.T for k, each in frames.items()})


@pytest.mark.parametrize("corner", ["", "sample", "id", "compound"])
def test_labels_that_say_nothing_are_asked_about(corner):
    paths = [save(name, table("words", "series"), True, corner) for name in "ab"]
    with pytest.raises(DataError, match=r"both their rows and.*'cpd000'.*'Ada'.*`transpose=False"):
        imvc.read(paths)
    (note,) = imvc.read(paths[0]).notes
    assert "30 samples x 16 features" in note and "`transpose=True" in note


@pytest.mark.parametrize("corner", ["", "sample", "id", "gene"])
@pytest.mark.parametrize("features", ["symbols", "accessions", "probes"])
def test_genes_under_plainly_named_samples_are_never_clustered(features, corner):
    frame = table("words", features)
    cohorts = [save("a", frame[:8], True, corner), save("b", frame[8:], True, corner)]
    for paths in (cohorts, cohorts[0]):
        with pytest.raises(DataError, match="Which are the samples"):
            imvc.read(paths)
        assert len(imvc.read(paths, transpose=False).sample_ids) == 30


def test_unnamed_rows_under_barcodes_are_asked_about():
    table().T.to_csv("a.csv", index=False)
    with pytest.raises(DataError, match="Which are the samples"):
        imvc.read("a.csv")
    assert imvc.read("a.csv", transpose=True).sample_ids.tolist() == SAMPLES["barcodes"]


def test_traits_are_features_on_either_side(assert_holds):
    frame = table("series").iloc[:, :8].set_axis(["age", "sex", "stage", *WORDS[:5]], axis=1)
    frames = {"a": frame, "b": frame[:9] + 1}
    assert_holds(imvc.read([save(name, f, False, "id") for name, f in frames.items()]), frames)
    assert_holds(imvc.read(save("a", frame, True), transpose=True), {"a": frame})


def test_patient_numbers_that_look_like_accessions_are_samples():
    frame = table().set_axis([f"P{10_001 + n}" for n in range(16)]).iloc[:, :3]
    assert imvc.read(save("a", frame.set_axis(WORDS[:3], axis=1), False, "id")).n_samples == 16


@pytest.mark.parametrize("turned", [False, True])
def test_several_summaries_at_either_end_are_left_out(turned, assert_holds):
    frame = table("words")[:13]
    rows = frame.T if turned else frame
    summaries = rows.agg(["sum", "mean", "max"]).set_axis(["Total (all)", "Mean", "max"])
    for parts in ([rows, summaries], [summaries, rows], [rows, summaries[:1]]):
        path = save("a", pd.concat(parts), False, "gene" if turned else "patient")
        assert_holds(imvc.read(path, transpose=turned), {"a": frame})


def test_aliquots_of_one_tumour_are_joined_by_following_the_advice(assert_holds):
    frames = {"a": table(), "b": table(seed=1)[:12]}
    paths = [
        save(name, frame.rename(index=f"{{}}{ending}".format), True, form="r")
        for (name, frame), ending in zip(frames.items(), ["A-11R-07", "B-11D-01"], strict=True)
    ]
    for transpose in (None, True):
        with pytest.raises(DataError, match="`trim_ids=12`"):
            imvc.read(paths, transpose=transpose)
    trimmed = {name: frame.rename(index=lambda each: each[:12]) for name, frame in frames.items()}
    assert_holds(imvc.read(paths, trim_ids=12), trimmed)


@pytest.mark.parametrize("n_patients", [8, 16])
def test_patients_in_rows_beside_their_aliquots_in_columns(n_patients, assert_holds):
    frames = {"a": table()[:n_patients], "b": table(seed=1)[:12]}
    aliquots = frames["b"].rename(index="{}-11R-07".format)
    paths = [save("a", frames["a"], False), save("b", aliquots, True)]
    assert_holds(imvc.read(paths, trim_ids=15), frames)


def test_genes_that_link_more_files_than_the_samples_do_are_asked_about():
    frames = {"a": table("series"), "b": table("series"), "c": table("groups")}
    with pytest.raises(DataError, match="rows that seem to be features"):
        imvc.read([save(name, frame, True) for name, frame in frames.items()])


def test_transposing_an_upright_table_is_not_overruled_but_explained(frames, assert_holds):
    paths = [save("a", frames["a"], True), save("b", frames["b"], False)]
    with pytest.raises(DataError, match=r"Transposed, b.tsv.*`transpose="):
        imvc.read(paths, transpose=True)
    assert_holds(imvc.read(paths, transpose=["a"]), frames)


def test_two_cohorts_with_the_same_features_are_not_transposed():
    frame = table("short")
    assert imvc.read([save("a", frame[:8], False), save("b", frame[8:], False)]).n_samples == 16


def test_columns_that_describe_features_are_no_samples(assert_holds):
    frames, genes = {"a": table()}, table().T
    for name in ("gc_content", "logFC", "q values"):
        genes.insert(0, name, 0.5)
    genes.assign(**{"adj.P.Val": 0.1, "biotype": "coding"}).to_csv("a.csv", index_label="gene")
    assert_holds(imvc.read("a.csv"), frames)
    genes.assign(mappability=0.9).to_csv("a.csv", index_label="gene")
    with pytest.raises(DataError, match=r"'mappability' look unlike.*`drop="):
        imvc.read("a.csv")
    assert_holds(imvc.read("a.csv", drop="mappability"), frames)
    assert imvc.read("a.csv", columns=".").sample_ids[-1] == "mappability"


def test_annotation_rows_and_summaries_are_no_features(assert_holds):
    frame = table()
    above = pd.DataFrame({"batch": [1, 2] * 8, "PAM50": ["LumA", "Basal"] * 8}, frame.index)
    below = pd.DataFrame({"__no_feature": 9000, "__ambiguous": 70, "site": "A"}, frame.index)
    path = save("a", pd.concat([above, frame, below], axis=1), True, "gene")
    assert_holds(imvc.read(path), {"a": frame})
    assert list(imvc.read(path, categorical="PAM50")[0].categories) == ["PAM50"]


def test_columns_are_picked_and_renamed_by_a_pattern(assert_holds):
    frames = {"a": table(), "b": table(features="probes")}
    genes = frames["a"].T
    wide = pd.concat([genes.add_prefix("Area "), genes.add_prefix("Height ") + 1], axis=1)
    paths = [save("a", wide, False, "protein"), save("b", frames["b"], False)]
    assert_holds(imvc.read(paths, columns="Area (.*)"), frames)
    with pytest.raises(DataError, match="No file has a column that matches 'Volume'"):
        imvc.read(paths, columns="Volume")
    with pytest.raises(imvc.ParameterError, match="regular expression"):
        imvc.read(paths, columns="*-01")


@pytest.mark.parametrize("command", ["inspect", "cluster -k 2 -m concat -o out"])
def test_every_run_shows_its_samples(command):
    output = CliRunner().invoke(app, f"{command} {save('a', table(), True)}").output
    assert "'TCGA-OR-A500-01', 'TCGA-OR-A501-01'" in output


def test_published_tumours_in_columns(data_dir):
    paths = sorted(Path(data_dir, "studies/acc/genes-in-rows").glob("*.tsv"))
    views = imvc.read(paths, trim_ids=12)
    assert [view.values.shape for view in views] == [(79, 198), (90, 198)]


def test_rows_numbered_as_cells_are_samples(tmp_path):
    cells = pd.Index([f"c{number}" for number in range(16)], name="sample")
    for stem in ("g", "ab"):
        names = [f"{stem}{number}" for number in range(30)]
        table().set_axis(cells).set_axis(names, axis=1).to_csv(tmp_path / f"{stem}.csv")
    assert list(imvc.read([tmp_path / "g.csv", tmp_path / "ab.csv"]).sample_ids) == list(cells)
