"""IDs that nearly match, and IDs on their way out."""

import csv

import numpy as np
import pandas as pd
import pytest

import imvc
from imvc import DataError
from imvc.io import read_labels, write_csv


def save(name, ids):
    pd.DataFrame({"sample": ids, name: np.arange(len(ids)) + 0.5}).to_csv(
        f"{name}.csv", index=False
    )
    return f"{name}.csv"


@pytest.mark.parametrize(
    ("first", "second", "option"),
    [
        ("TCGA-AA-000{}", "TCGA.AA.000{}", {"normalize_ids": True}),
        ("Pat{}", "PAT{}", {"normalize_ids": True}),
        ("00{}", "{}", {"normalize_ids": True}),
        ("1{}-a", "X1{}.a", {"normalize_ids": True}),
        ("é{}", "e\u0301{}", {"normalize_ids": True}),
        ("TCGA-AA-000{}", "TCGA-AA-000{}-01A", {"trim_ids": 12}),
    ],
)
def test_near_matches_stop_with_examples_and_can_be_joined(first, second, option):
    ids = [first.format(n) for n in range(1, 5)]
    paths = [save("a", ids), save("b", [second.format(n) for n in (3, 2, 1)])]
    with pytest.raises(
        DataError, match=f"nearly match.*{ids[0]}.* in a.csv.*`{next(iter(option))}="
    ):
        imvc.read(paths)
    views = imvc.read(paths, **option)
    assert views.sample_ids.tolist() == ids
    assert views["b"].values.ravel().tolist() == [2.5, 1.5, 0.5]
    assert imvc.read(paths, exact_ids=True).n_samples == 7


def test_one_near_match_among_exact_ones_is_found_in_dataframes(frames):
    frames["b"] = frames["b"].rename(index={frames["b"].index[0]: frames["b"].index[0].lower()})
    with pytest.raises(DataError, match="nearly match"):
        imvc.as_views(frames)


@pytest.mark.parametrize(
    ("first", "second"),
    [(["S1", "k"], ["S10", "k"]), (["1-11", "k"], ["11-1", "k"]), (["007", "7"], ["7", "k"])],
)
def test_ids_that_only_look_alike_are_different_samples(first, second):
    assert imvc.read([save("a", first), save("b", second)]).n_samples == 3


@pytest.mark.parametrize("option", [{"normalize_ids": True}, {"trim_ids": 1}])
def test_a_collision_is_an_error(option):
    with pytest.raises(DataError, match=r"'a-1' and 'a.1' would both become"):
        imvc.read(save("a", ["a-1", "a.1"]), **option)


def test_written_text_never_runs_and_reads_back():
    ids = ["=1+1", "+a", "-3", "@SUM(A1)", "'=b", "'c", "a;=1", "患者" * 900, "[red]x", "NA", "007"]
    write_csv("labels.csv", {"sample": ids, "cluster": ids[::-1], "=name": np.arange(len(ids))})
    with open("labels.csv", newline="", encoding="utf-8") as file:
        assert not any(cell[0] in "=+-@" for row in csv.reader(file) for cell in row)
    expected = {k: v for k, v in zip(ids, ids[::-1], strict=True) if v != "NA"}
    assert read_labels("labels.csv") == expected
    views = imvc.read("labels.csv", drop="cluster")
    assert views.sample_ids.tolist() == ids
    assert views[0].feature_names.tolist() == ["=name"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sample,subtype\na,Basal\nb,NA\n007,Her2\n", {"a": "Basal", "007": "Her2"}),
        ("sample,cluster,confidence\n0,1,0.5\n1,0,0.9\n", {"0": "1", "1": "0"}),
        ("a,Basal\nb,Her2\nc,Basal\n", {"a": "Basal", "b": "Her2", "c": "Basal"}),
        ('"","id","class"\n"1","a",2\n"2","b",3\n', {"a": "2", "b": "3"}),
        ("type;patient\nx;a\nx;b\n", {"a": "x", "b": "x"}),
        ("nr,type\n5,x\n9,y\n", {"5": "x", "9": "y"}),
        ("2\n2\n1\n", {"0": "2", "1": "2", "2": "1"}),
    ],
)
def test_labels(write, text, expected):
    assert read_labels(write(text)) == expected


def test_labels_among_several_columns_must_be_named(write):
    path = write("id,stage,grade\na,I,2\nb,II,3\n")
    with pytest.raises(DataError, match="`column="):
        read_labels(path)
    assert read_labels(path, "grade") == {"a": "2", "b": "3"}


def test_a_quoted_id_may_be_longer_than_the_csv_modules_limit():
    limit = csv.field_size_limit()
    ids = ["a, " + "é" * 2 * limit, "b", "c"]
    write_csv("a.csv", {"sample": ids, "x": [0.5, 1.5, 2.5]})
    assert imvc.read("a.csv").sample_ids.tolist() == ids
    assert csv.field_size_limit() == limit
