"""Headers, ID columns, numbers and orientation in typed tables."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import csv as arrow_csv

import imvc
from imvc import DataError

NAN = np.nan


@pytest.mark.parametrize(
    ("text", "ids", "values"),
    [
        ("id,x\n007,1\n7,2\nNA,3\n1e3,4\n", ["007", "7", "NA", "1e3"], [[1], [2], [3], [4]]),
        ("id,x\n1.10,1\n1.1,2\n", ["1.10", "1.1"], [[1], [2]]),
        ("code,x\n01,1.5\n02,2\n", ["01", "02"], [[1.5], [2]]),
        ("mouse,x\nm1,1\nm2,2\n", ["m1", "m2"], [[1], [2]]),
        ("m1,1,2\nm2,3,4\n", ["m1", "m2"], [[1, 2], [3, 4]]),
        ("height,x\n1.5,1\n1.7,2\n", [0, 1], [[1.5, 1], [1.7, 2]]),
        ("age,x\n30,1\n30,2\n41,3\n", [0, 1, 2], [[30, 1], [30, 2], [41, 3]]),
        ("1,2\n3,4\n", [0, 1], [[1, 2], [3, 4]]),
        ("Report,\n,\n1.5,2\n3,4\n", [0, 1], [[1.5, 2], [3, 4]]),
        (
            "1.5,,,\n3,4,5,6\n7,8,9,1\n",
            [0, 1, 2],
            [[1.5, NAN, NAN, NAN], [3, 4, 5, 6], [7, 8, 9, 1]],
        ),
        ("# u v\n1.5 2\n3 4\n", [0, 1], [[1.5, 2], [3, 4]]),
        ("#OTU ID\tu\tv\na\t1\t2\nb\t3\t4\n", ["a", "b"], [[1, 2], [3, 4]]),
        ("id,x\n#1,1\n#2,2\n", ["#1", "#2"], [[1], [2]]),
        ("id,2019,2020\na,1,2\nb,3,4\n", ["a", "b"], [[1, 2], [3, 4]]),
        ("Weights, all mice\nid,x\na,1\nb,2\n", ["a", "b"], [[1], [2]]),
        ("Weights\nid,x\na,1\nb,2\n", ["a", "b"], [[1], [2]]),
        ("id,x,y\n,kg,cm\na,1,2\nb,3,4\n", ["a", "b"], [[1, 2], [3, 4]]),
        ("Details,Values,\nid,x,y\na,1,2\nb,3,4\n", ["a", "b"], [[1, 2], [3, 4]]),
        ("id;x\na;1.234,5\nb;-2,25\nc;1\xa0000\n", ["a", "b", "c"], [[1234.5], [-2.25], [1000]]),
        ('id,x\na,"1,234.5"\nb,−2\nc,１２\n', ["a", "b", "c"], [[1234.5], [-2], [12]]),
        ('id,x\n"a\nb",1\n"c ""d""",2\n', ["a\nb", 'c "d"'], [[1], [2]]),
        ("id,x\na,TRUE\nb,false\n", ["a", "b"], [[1], [0]]),
    ],
)
def test_small_tables(write, text, ids, values):
    views = imvc.read(write(text))
    assert views.sample_ids.tolist() == ids
    np.testing.assert_array_equal(views[0].values, values)


@pytest.mark.parametrize(
    "cell", ["", "NA", "N/A", "NaN", "null", "None", "#N/A", "#DIV/0!", "?", ".", "-"]
)
def test_spellings_of_a_missing_value(write, cell):
    values = imvc.read(write(f"id,x,y\na,1,{cell}\nb,2,3\n"))[0].values
    np.testing.assert_array_equal(values, [[1, NAN], [2, 3]])


def test_own_spellings_of_a_missing_value(write):
    path = write("id,x,y\na,1,<LOD\nb,-999.0,3\n")
    values = imvc.read(path, na_values=["<LOD", -999])[0].values
    np.testing.assert_array_equal(values, [[1, NAN], [NAN, 3]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a.csv is empty"),
        ("id,x\n", "a.csv is empty"),
        ("id\na\nb\n", "no feature columns"),
        ("id,x\na,1\na,2\n", "a.csv has duplicate sample IDs: 'a'"),
        ("id,x\na,1\n,2\n", "row 3 has values but no ID"),
        ("id,x\na,1\nb,inf\n", "infinite value for sample 'b' in column 'x'"),
        ("id,x\na,1\n\nb,oops\nc,2\n", r"a.csv, row 4 \(sample 'b'\), column 'x': 'oops'"),
        ("id,x,y\na,1,2\nb,3,4\nc,5", "row 4 .* has 2 cells, where the table has 3"),
        ("id,x,y\na,1,2\nb,3,4\nc,5,6,7\nd,1,2\n", "row 4 .* has 4 cells"),
        ("id,x\na,1\nb,\n", "no view at all: 'b'"),
        ("id,x\n" + "".join(f"s{i},remark {i}\n" for i in range(9)), "row 2 .*`drop="),
        ("reads,x\n1520,0.5\n977,0.1\n3011,0.2\n", "IDs or a measurement. Use `ids=True"),
        ("".join(f"{i},0.{i}\n" for i in range(1, 9)), "IDs or a measurement"),
        ("id;x\na;1,234\nb;987\n", "`decimal="),
        ("id;x\na;1.234\nb;987\n", "`decimal="),
        ("id;x;y\na;1,5;2.5\nb;2,5;2.5\nc;1,5;2\n", "column 'y'.*decimal mark"),
        ("id,x\n\0\0\0", "not a text table"),
        ("oops,71.1\n1.5,68.8\n2.5,70.2\n", "row 1, column '1': 'oops'"),
        ("(1.5),1\n(2.5),2\n(3.5),2\n", "not a plain number"),
        ("id,x\n,1\n,2\n", "row 2 has values but no ID"),
    ],
)
def test_refusals_name_the_place_and_the_fix(write, text, message):
    with pytest.raises(DataError, match=message):
        imvc.read(write(text))


def test_options_settle_what_is_ambiguous(write):
    path = write("reads,x\n1520,0.5\n977,0.1\n")
    assert imvc.read(path, ids=True).sample_ids.tolist() == ["1520", "977"]
    assert imvc.read(path, ids=False)[0].values[:, 0].tolist() == [1520, 977]
    path = write("id;x\na;1,234\nb;987\n")
    assert imvc.read(path, decimal=",")[0].values[0, 0] == 1.234
    assert imvc.read(path, decimal=".")[0].values[0, 0] == 1234
    with pytest.raises(DataError, match=r"No file has a column named 'X'. Did you mean 'x'"):
        imvc.read(path, decimal=".", drop="X")


def test_an_encoding_is_named_by_the_user_or_a_byte_order_mark_and_never_guessed(write):
    path = write("id,x\nMüller,1\n", encoding="cp1252")
    with pytest.raises(DataError, match="`encoding="):
        imvc.read(path)
    assert imvc.read(path, encoding="cp1252").sample_ids.tolist() == ["Müller"]
    text = "\ufeffsample\tµg/l\r\n" + "".join(f"ü{n}\t-2.18\r\n" for n in range(8000))
    for encoding in ("utf-16-le", "utf-16-be"):
        (view,) = imvc.read(write(text, encoding=encoding))
        assert view.feature_names.tolist() == ["µg/l"] and view.values.tolist() == [[-2.18]] * 8000


def test_numeric_ids_are_recognised_by_the_other_view(write):
    paths = [write("nr,x\n11,0.5\n12,0.1\n13,0.2\n"), write("nr,y\n13,3.5\n11,1.5\n", "b.csv")]
    views = imvc.read(paths)
    assert views.sample_ids[views["b"].rows].tolist() == ["11", "13"]
    assert views["b"].values.tolist() == [[1.5], [3.5]]


def test_repeated_words_are_ids_if_the_other_view_says_so(write):
    paths = [write("who,x\na,1\na,2\nb,3\nb,4\n"), write("who,y\na,1\nb,2\n", "b.csv")]
    with pytest.raises(DataError, match="duplicate sample IDs: 'a', 'b'"):
        imvc.read(paths)


def test_row_numbers_do_not_join_tables_of_different_lengths(frames):
    for name, frame in frames.items():
        frame.reset_index(drop=True).to_csv(f"{name}.csv")
    with pytest.raises(DataError, match="same number of rows"):
        imvc.read(["a.csv", "b.csv"])


def test_empty_rows_are_missing_views_when_matching_by_position(write):
    views = imvc.read([write("1.5,2\n3,4\n5,6\n,\n"), write(",\n7.5,8\n,\n", "b.csv")])
    assert views.mask.tolist() == [[True, False], [True, True], [True, False]]
    assert any("matched by position" in note for note in views.notes)


@pytest.mark.parametrize("shape", [(6000, 3), (12, 3000)])
@pytest.mark.parametrize("irregular", [False, True])
def test_large_tables_read_alike_on_every_path(rng, write, assert_holds, shape, irregular):
    frame = pd.DataFrame(rng.normal(size=shape)).rename(index="s{}".format, columns="f{}".format)
    frame.iloc[-2, 1] = NAN
    text = frame.to_csv(na_rep=" - " if irregular else "NA")
    assert_holds(imvc.read(write(text)), {"a": frame})
    lines = text.splitlines()
    lines[-1] = lines[-1].rpartition(",")[0] + ",oops"
    with pytest.raises(DataError, match=f"row {len(lines)} .*'f{shape[1] - 1}': 'oops'"):
        imvc.read(write("\n".join(lines)))


def test_transposed_tables_lose_their_annotations_and_keep_their_words(frames, write):
    genes = frames["a"].T
    genes.insert(0, "Entrez_Gene_Id", [7157, 672, 1956, 4609])
    genes.insert(1, "what", ["p53", "repair", "receptor", "factor"])
    genes.to_csv("a.tsv", sep="\t", index_label="Hugo_Symbol")
    frames["b"].assign(sex=["f", "m"] * 12).T.to_csv("b.csv")
    views = imvc.read(["a.tsv", "b.csv"])
    assert (views.n_samples, views["a"].n_features) == (30, 4)
    assert views["b"].categories == {"sex": ("f", "m")}


def test_long_tables(write):
    head = "sample,view,feature,value\n"
    path = write(head + "a,u,x,1\nb,u,y,2\nc,u,z,3\na,w,sex,f\nb,w,sex,m\n")
    with pytest.raises(DataError, match="`absent='zero'"):
        imvc.read(path)
    views = imvc.read(path, absent="zero")
    assert views["u"].values.toarray().tolist() == np.diag([1, 2, 3]).tolist()
    assert views["w"].categories == {"sex": ("f", "m")}
    assert np.isnan(imvc.read(path, absent="missing")["u"].values).sum() == 6
    with pytest.raises(DataError, match=r"row 3.*'a' already has a value for 'x'"):
        imvc.read(write(head + "a,u,x,1\na,u,x,2\n"))


def test_arrows_threads_never_hold_a_python_object(write, monkeypatch):
    # A thread that releases one while the interpreter exits aborts the process.
    sizes, read_csv = [], arrow_csv.read_csv

    def spy(source, *options):
        sizes.append((source.size, pa.total_allocated_bytes() - before))
        return read_csv(source, *options)

    monkeypatch.setattr(arrow_csv, "read_csv", spy)
    path = write("id" + ",x" * 600 + "\n" + "".join(f"s{n}{',1.5' * 600}\n" for n in range(200)))
    before = pa.total_allocated_bytes()
    imvc.read(path)
    assert sizes and all(size <= held_by_arrow for size, held_by_arrow in sizes)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_a_quoted_line_break_far_down_stays_in_its_id(name):
    ids = [
        f"s{number}" if number % 2 or number < 9000 else f"s{number}\nb" for number in range(10**5)
    ]
    pd.DataFrame({"x": 1.5, "y": 2.5}, pd.Index(ids, name="id")).to_csv(name)
    assert imvc.read(name).sample_ids.tolist() == ids


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("0,1,2,3,0", "-4.28,0.19,0.77,6.47,0.0"),
        ("0,1,2,0,1,2", "3,1,0,2,2,7"),
        ("0,1,2", "31,17,40"),
        ("0,2,5", "0.5,1.5,2.5"),
        ("1,2,3,4", "5,2,2,1"),
    ],
)
def test_a_header_of_column_numbers_is_no_sample(write, header, row):
    (view,) = imvc.read(write(header + f"\n{row}" * 4))
    assert view.feature_names.tolist() == header.split(",") and view.n_observed == 4


@pytest.mark.parametrize("first", ["0,1,0,1,0,1", "0,1,2", "0,1", "0,0,1,2"])
def test_small_numbers_among_small_numbers_are_a_sample(write, first):
    rest = ",".join("110210"[: first.count(",") + 1])
    assert imvc.read(write(first + f"\n{rest}" * 4)).n_samples == 5
