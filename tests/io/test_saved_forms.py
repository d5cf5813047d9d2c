"""The same tables, saved in every form that people use, give the same views and partition."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import io, sparse

import imvc
from imvc.io import write_csv


def as_csv(suffix=".csv", edit=lambda text: text, **keywords):
    def save(name, frame):
        Path(name + suffix).write_bytes(edit(frame.to_csv(**keywords)).encode())
        return name + suffix

    return save


def by_pandas(suffix, method, change=lambda frame: frame, **keywords):
    def save(name, frame):
        getattr(change(frame), method)(name + suffix, **keywords)
        return name + suffix

    return save


def each_line(change):
    return lambda text: "".join(change(n, line) + "\n" for n, line in enumerate(text.splitlines()))


def parquet_parts(name, frame):
    Path(name).mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), 12)):
        frame.iloc[rows].to_parquet(f"{name}/part.{number}.parquet")
    Path(name, "_SUCCESS").touch()
    return name


def h5ad(name, frame):
    import anndata

    anndata.AnnData(frame).write_h5ad(f"{name}.h5ad")
    return f"{name}.h5ad"


def with_total(frame):
    return pd.concat([frame, frame.sum().to_frame("Total").T]).rename_axis("sample")


R = {"index_label": False, "quoting": csv.QUOTE_NONNUMERIC}
FORMS = {
    "clean": as_csv(),
    "tabs": as_csv(".tsv", sep="\t"),
    "tabs named csv": as_csv(sep="\t"),
    "bars": as_csv(".txt", sep="|"),
    "aligned by spaces": as_csv(".txt", lambda text: text.replace(",", "   ")),
    "decimal commas": as_csv(sep=";", decimal=","),
    "quoted decimal commas": as_csv(decimal=","),
    "excel's utf-8": as_csv(edit=lambda text: "\ufeff" + text, lineterminator="\r\n"),
    "old mac": as_csv(lineterminator="\r"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "r write.table": as_csv(".txt", sep=" ", **R),
    "r short header": as_csv(**R),
    "r short header, decimal commas": as_csv(sep=";", decimal=",", index_label=False),
    "no corner": as_csv(index_label=""),
    "blank rows": as_csv(edit=each_line(lambda n, line: line + "\n" * (n % 7 == 0))),
    "rows of separators": as_csv(edit=lambda t: t + ("," * t.split("\n")[0].count(",") + "\n") * 2),
    "trailing columns": as_csv(edit=each_line(lambda n, line: line + ",,")),
    "trailing separator in data": as_csv(edit=each_line(lambda n, line: line + "," * (n > 0))),
    "title": as_csv(edit=lambda text: "Breast study, batch 2\n\n" + text),
    "padded title": as_csv(edit=lambda t: "Study" + "," * t.split("\n")[0].count(",") + "\n" + t),
    "comments": as_csv(edit=lambda text: "# made 2020-01-02\n# by a, b\n" + text + "# end\n"),
    "sep line": as_csv(edit=lambda text: "sep=;\n" + text, sep=";"),
    "spaces": as_csv(edit=each_line(lambda n, line: " " + line.replace(",", " , "))),
    "row numbers first": by_pandas(".csv", "to_csv", pd.DataFrame.reset_index),
    "ids last": by_pandas(".csv", "to_csv", lambda f: f.assign(sample=f.index), index=False),
    "total row": by_pandas(".csv", "to_csv", with_total),
    "reversed rows": by_pandas(".csv", "to_csv", lambda frame: frame[::-1]),
    "transposed": by_pandas(".csv", "to_csv", lambda frame: frame.T),
    "transposed with corner": by_pandas(".csv", "to_csv", lambda f: f.T, index_label="sample"),
    **{end: by_pandas(f".csv.{end}", "to_csv") for end in ("gz", "bz2", "xz", "zip")},
    "parquet": by_pandas(".parquet", "to_parquet"),
    "parquet without index": by_pandas(".parquet", "to_parquet", pd.DataFrame.reset_index),
    "parquet parts": parquet_parts,
    "feather": by_pandas(".feather", "to_feather"),
    "excel": by_pandas(".xlsx", "to_excel", startrow=2, startcol=1),
    "h5ad": h5ad,
}


def long_table(frames):
    parts = [
        frame.reset_index().melt("sample", var_name="feature").assign(view=name)
        for name, frame in frames.items()
    ]
    pd.concat(parts).to_csv("long.csv", index=False)
    return "long.csv"


def workbook(frames):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"About": ["Exported on Monday"]}).to_excel(
            book, sheet_name="Read me", index=False
        )
        for name, frame in frames.items():
            frame.to_excel(book, sheet_name=name)
    return "book.xlsx"


def h5mu(frames):
    import anndata
    import mudata

    modalities = {name: anndata.AnnData(frame) for name, frame in frames.items()}
    mudata.MuData(modalities).write("all.h5mu")
    return "all.h5mu"


def one_transposed(frames):
    first, *rest = frames.items()
    return [FORMS["transposed"](*first), *(FORMS["clean"](*each) for each in rest)]


def padded(frames):
    everyone = next(iter(frames.values())).index
    return [frame.reindex(everyone).to_numpy() for frame in frames.values()]


def each_array(suffix, save):
    def save_all(frames):
        for name, values in zip(frames, padded(frames), strict=True):
            save(name + suffix, values)
        return [name + suffix for name in frames]

    return save_all


def npz(frames):
    np.savez("all.npz", *padded(frames))
    return "all.npz"


def matlab(frames):
    io.savemat("all.mat", {f"X{n}": values.T for n, values in enumerate(padded(frames))})
    return "all.mat"


WHOLE_FORMS = [long_table, workbook, h5mu, one_transposed]
POSITIONAL_FORMS = {
    "npy": each_array(".npy", np.save),
    "savetxt": each_array(".txt", np.savetxt),
    "headerless": each_array(
        ".csv", lambda p, v: pd.DataFrame(v).to_csv(p, header=False, index=False)
    ),
    "numbered header": each_array(".csv", lambda p, v: pd.DataFrame(v).to_csv(p, index=False)),
    "numbered rows": each_array(".csv", lambda p, v: pd.DataFrame(v).to_csv(p)),
    "mtx": each_array(".mtx", lambda path, values: io.mmwrite(path, sparse.coo_array(values))),
    "sparse npz": each_array(".npz", lambda p, v: sparse.save_npz(p, sparse.csc_array(v))),
    "npz": npz,
    "mat": matlab,
}


@pytest.fixture(scope="module")
def breast(data_dir):
    paths = {
        name: data_dir / "breast-tcga" / f"{name}.csv" for name in ("mrna", "mirna", "protein")
    }
    frames = {n: pd.read_csv(p, index_col=0) for n, p in paths.items()}
    return frames, partition(imvc.read(paths.values()))


def partition(views):
    model = imvc.make("concat", n_clusters=3, random_state=0).fit(views)
    return pd.Series(model.labels_, model.sample_ids_)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_views(form, frames, assert_holds):
    assert_holds(imvc.read([FORMS[form](*each) for each in frames.items()]), frames)


@pytest.mark.parametrize("form", WHOLE_FORMS)
def test_each_form_of_all_views_gives_the_clean_views(form, frames, assert_holds):
    views = imvc.read(form(frames))
    assert views.names == list(frames)
    assert_holds(views, frames)


@pytest.mark.parametrize("form", [*(name for name in FORMS if name != "excel"), *WHOLE_FORMS])
def test_breast_partition_is_the_same_in_each_form(form, breast):
    frames, expected = breast
    paths = [FORMS[form](*each) for each in frames.items()] if form in FORMS else form(frames)
    assert partition(imvc.read(paths)).to_dict() == expected.to_dict()


@pytest.mark.parametrize("form", POSITIONAL_FORMS)
def test_breast_partition_is_the_same_by_position(form, breast):
    frames, expected = breast
    assert partition(imvc.read(POSITIONAL_FORMS[form](frames))).tolist() == expected.tolist()


names = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1)
names = st.one_of(
    names, st.sampled_from(["NA", "007", "7", "1.0", "=1+1", "'@a", "-", "#1", "a,b"])
)
names = names.filter(lambda name: name == name.strip() and name[0] != "\ufeff")


@settings(
    max_examples=80,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    ids=st.lists(names, min_size=1, max_size=6, unique=True),
    width=st.integers(1, 4),
    form=st.sampled_from(["own", "own", "tabs", "decimal commas", "all quoted", "parquet"]),
    data=st.data(),
)
def test_round_trip(ids, width, form, data, assert_holds):
    cells = st.floats(allow_infinity=False, allow_nan=False, width=64)
    values = data.draw(st.lists(cells, min_size=len(ids) * width, max_size=len(ids) * width))
    columns = [f"x{number + 1}" for number in range(width)]
    frame = pd.DataFrame(np.reshape(values, (-1, width)), pd.Index(ids, name="sample"), columns)
    if form == "own":
        write_csv(path := "a.csv", {"sample": frame.index, "x": frame})
    else:
        frame = frame.rename(
            index=lambda name: "x" + name if name[0] == "'" or "\r" in name else name
        )
        frame = frame.rename(index=lambda name: name.replace("\r", "r"))
        path = FORMS[form]("a", frame)
    decimal = "," if form == "decimal commas" else None
    assert_holds(imvc.read(path, decimal=decimal, keep_values=values), {"a": frame})
