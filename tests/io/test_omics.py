"""Files as omics archives and programs write them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import imvc
from imvc import DataError
from imvc.io import read_dataset


def counts(n_samples=6, n_genes=8):
    values = np.random.default_rng(0).poisson(5, (n_samples, n_genes)) + 1
    # Names that say nothing, so that the format alone must show the orientation.
    return pd.DataFrame(
        values, [f"k{n}" for n in range(n_samples)], [f"h{n}" for n in range(n_genes)]
    )


def line(*cells):
    return "\t".join(map(str, cells)) + "\n"


def body(frame, about=(), cells=lambda values: values):
    return "".join(line(gene, *about, *cells(values)) for gene, values in frame.items())


def gct_13(frame):
    n_samples, n_genes = frame.shape
    return (
        f"#1.3\n{line(n_genes, n_samples, 2, 9)}{line('id', 'symbol', 'rank', *frame.index)}"
        + line("plate", "na", "na", *["P"] * n_samples)
        + line("dose", "-666", "-666", *range(n_samples)) * 8
        + body(frame, ["A", 3])
    )


def geo(frame):
    quoted = frame.rename(index='"{}"'.format, columns='"{}"'.format)
    return (
        line("!Series_title", '"A, b; c"')
        + line("!Series_summary", '"' + "long " * 20_000 + '"')
        + "\n"
        + line("!Sample_geo_accession", *quoted.index)
        + "!series_matrix_table_begin\n"
        + line('"ID_REF"', *quoted.index)
        + body(quoted)
        + "!series_matrix_table_end\n"
    )


def firehose_triples(frame):
    return (
        line("Hybridization REF", *np.repeat(frame.index, 3))
        + line("gene_id", *["raw_count", "scaled_estimate", "transcript_id"] * len(frame))
        + body(frame, cells=lambda values: (c for v in values for c in (v, v / 8, "uc001.2")))
    )


def lesions(frame):
    about = ["Descriptor", "Wide Peak Limits", "q values", "Broad or Focal", "Amplitude Threshold"]
    return (
        line("Unique Name", *about, *frame.index, "")
        + body(frame, ["1q21", "chr1:1-9", 1e-5, " ", "0: t<0.1; 1: 0.1<t"], lambda v: (*v, ""))
        + body(
            (frame / 8).add_suffix(" - CN values"),
            ["1q21", "chr1", 0.1, " ", "Actual"],
            lambda v: (*v, ""),
        )
    )


def protein_groups(frame):
    lfq, ibaq = ([f"{start} {name}" for name in frame.index] for start in ("LFQ intensity", "iBAQ"))
    return (
        line("Protein IDs", "Peptide counts (all)", *ibaq, *lfq, "Reverse", "Potential contaminant")
        + body(frame, ["2;1"], lambda values: (*values * 2, *values, "", ""))
        + line("decoy", 1, *[7] * 2 * len(frame), "+", "")
        + line("keratin", 1, *[7] * 2 * len(frame), "", "+")
    )


def star(frame):
    summaries = pd.DataFrame(9000, frame.index, ["N_unmapped", "N_multimapping", "N_noFeature"])
    return line("", *frame.index) + body(summaries) + body(frame)


FORMATS = {
    "gct 1.2": lambda f: (
        f"#1.2\n{line(*f.shape[::-1])}{line('Name', 'Description', *f.index)}{body(f, [17])}"
    ),
    "gct 1.3": gct_13,
    "geo": geo,
    "cbioportal": lambda f: line("Hugo_Symbol", "Entrez_Gene_Id", *f.index) + body(f, [7157]),
    "firehose": lambda f: (
        line("Hybridization REF", *f.index) + line("gene_id", *["count"] * len(f)) + body(f)
    ),
    "firehose triples": firehose_triples,
    "gistic": lambda f: (
        line("Gene Symbol", "Locus ID", "Cytoband", *f.index) + body(f, [-12, "1p36.33"])
    ),
    "gistic lesions": lesions,
    "featurecounts": lambda f: (
        '# Program:featureCounts v2.0; Command:"featureCounts" "-a" "x.gtf"\n'
        + line(
            "Geneid",
            "Chr",
            "Start",
            "End",
            "Strand",
            "Length",
            *(f"b/{n}.sorted.bam" for n in f.index),
        )
        + body(f, ["1;1", "1;51", "21;91", "+;+", 91])
    ),
    "star": star,
    "maxquant": protein_groups,
}


@pytest.mark.parametrize("shape", [(6, 8), (9, 4000), (6000, 8)])
@pytest.mark.parametrize("form", FORMATS)
def test_a_text_format_gives_its_matrix(form, shape, assert_holds):
    frame = counts(*shape)
    Path("x.txt.gz").write_bytes(gzip.compress(FORMATS[form](frame).encode(), 1))
    assert_holds(imvc.read("x.txt.gz"), {"x": frame})


@pytest.mark.parametrize("form", FORMATS)
def test_a_text_format_saved_again_by_a_spreadsheet(form, write, assert_holds):
    lines = FORMATS[form](counts()).splitlines()
    width = max(each.count("\t") for each in lines)
    text = "".join(each + "\t" * (width - each.count("\t")) + "\r\n" for each in lines)
    assert_holds(imvc.read(write(text, "x.txt", "utf-16"), transpose=True), {"x": counts()})


@pytest.mark.parametrize("form", [name for name in FORMATS if name[:3] not in ("gct", "geo")])
def test_a_title_above_a_text_format(form, write, assert_holds):
    text = FORMATS[form](counts())
    assert_holds(imvc.read(write(f"Table S2\n\n{text}", "x.txt")), {"x": counts()})


@pytest.mark.parametrize(
    "groups", [["", "ctrl", "ctrl", "ko"], ["Group", "A", "A", "B"], [0, 0, 5]]
)
@pytest.mark.parametrize("form", [name for name in FORMATS if name[:3] not in ("gct", "geo")])
def test_a_row_of_groups_above_a_text_format(form, groups, write, assert_holds):
    lines = FORMATS[form](counts()).splitlines(keepends=True)
    top = lines[0][0] == "#"
    lines.insert(top, line(*np.resize(groups, lines[top].count("\t") + 1)))
    assert_holds(imvc.read(write("".join(lines), "x.txt")), {"x": counts()})


@pytest.mark.parametrize("form", ["gistic", "gistic lesions", "featurecounts", "maxquant"])
def test_totals_and_groups_in_a_text_format_are_no_features(form, write, assert_holds):
    lines = FORMATS[form](counts()).splitlines(keepends=True)
    top, cells = lines[0][0] == "#", lines[-1].rstrip("\n").split("\t")[1:]
    lines.insert(top + 1, line("Group", *("ctrl" * cell[:1].isdigit() for cell in cells)))
    lines.append(line("Total of all", *("900" * cell[:1].isdigit() for cell in cells)))
    views = imvc.read(write("".join(lines), "x.txt"))
    assert_holds(views, {"x": counts()})
    assert any("'Total of all'" in note for note in views.notes)


@pytest.mark.parametrize("form", ["gistic", "firehose", "featurecounts"])
def test_columns_added_to_a_text_format_are_no_samples(form, write, assert_holds):
    lines = [each for each in FORMATS[form](counts()).splitlines() if each[0] != "#"]
    added = [("logFC", "Remarks"), *[("x", "x")] * (form == "firehose"), *[(0.5, "checked")] * 8]
    text = "".join(line(each, *cells) for each, cells in zip(lines, added, strict=True))
    assert_holds(imvc.read(write(text, "x.txt")), {"x": counts()})


def test_a_column_that_is_not_read_shows_the_decimal_mark(write):
    names = ["Protein IDs", "Peptide counts", "Mol. weight", "Intensity a", "Intensity b"]
    views = imvc.read(write(line(*names) + line("Q1", 2, "12,5", "6.000", "7.100"), "x.txt"))
    assert views[0].values.ravel().tolist() == [6000, 7100]


@pytest.mark.parametrize("form", [name for name in FORMATS if name != "geo"])
def test_a_text_format_saved_as_a_workbook(form, assert_holds):
    rows = [each.split("\t") for each in FORMATS[form](counts()).splitlines()]
    cells = pd.DataFrame(dict(enumerate(int(c) if c.isdigit() else c for c in row)) for row in rows)
    cells.to_excel("x.xlsx", header=False, index=False)
    views = imvc.read("x.xlsx")
    assert_holds(views, {"x": counts()})
    assert views.names == ["x"] and all(note.startswith("x.xlsx, sheet") for note in views.notes)


def test_an_option_overrides_a_formats_orientation(write, assert_holds):
    assert_holds(imvc.read(write(gct_13(counts()), "x.gct"), transpose=False), {"x": counts().T})


@pytest.mark.parametrize(
    ("form", "option", "factor"),
    [
        ("firehose triples", {"select": "scaled_estimate"}, 1 / 8),
        ("gistic lesions", {"select": "CN values"}, 1 / 8),
        ("maxquant", {"columns": "iBAQ (.*)"}, 2),
    ],
)
def test_another_quantity_can_be_picked(form, option, factor, write, assert_holds):
    views = imvc.read(write(FORMATS[form](counts()), "x.txt"), **option)
    assert_holds(views, {"x": counts() * factor}, names=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (gct_13(counts()).rpartition("h7")[0], "says that it is 8 x 6, and holds 7 x 6"),
        (geo(counts()).rpartition('"h7')[0], "cut short"),
        (geo(counts().iloc[:, :0]), "holds no values"),
        (line("N_unmapped", 5, 5, 5) + line("h0", 3, 1, 2), "single sample. Name the folder"),
    ],
    ids=range(4),
)
def test_what_is_no_whole_matrix_is_refused(text, message, write):
    with pytest.raises(DataError, match=message):
        imvc.read(write(text, "x.txt"))


@pytest.mark.parametrize(
    "file",
    ["{}.bam", "x/{}_Aligned.sortedByCoord.out.bam", "{}/Aligned.out.bam", r"C:\x\{}_sorted.bam"],
)
def test_featurecounts_names_samples_without_their_paths(file, write):
    text = line(
        "Geneid", "Chr", "Start", "End", "Strand", "Length", *map(file.format, ["wild", "knockout"])
    )
    views = imvc.read(write(text + line("h0", 1, 1, 90, "+", 90, 31, 2)))
    assert views.sample_ids.tolist() == ["wild", "knockout"]


def test_maxquants_zero_is_not_measured(write):
    frame = counts()
    frame.iloc[1, 0] = 0
    values = imvc.read(write(protein_groups(frame), "x.txt"))[0].values
    assert np.argwhere(np.isnan(values)).tolist() == [[1, 0]]


def test_a_gene_without_a_symbol_goes_by_its_entrez_id(write):
    text = line("Hugo_Symbol", "Entrez_Gene_Id", "a", "b") + "TP53\t7157\t1\t2\n\t672\t3\t4\n"
    assert imvc.read(write(text, "x.txt"))[0].feature_names.tolist() == ["TP53", "672"]


def test_a_cbioportal_clinical_table(write):
    text = (
        "#Patient\tSample\tMonths\tGrade\n" * 2 + "#STRING\tSTRING\tNUMBER\tSTRING\n#1\t1\t1\t1\n"
    )
    text += line("PATIENT_ID", "SAMPLE_ID", "OS_MONTHS", "GRADE")
    rows = [("p1", "a", "", 1), ("p1", "b", 11.5, 2), ("p2", "c", "[Not Available]", 1)]
    views = imvc.read(write(text + "".join(line(*row) for row in [*rows, ("p3", "d", 2, 1)])))
    assert views.sample_ids.tolist() == list("abcd")
    assert views[0].feature_names.tolist() == ["OS_MONTHS", "GRADE=1", "GRADE=2"]
    np.testing.assert_array_equal(views[0].values[:2], [[np.nan, 1, 0], [11.5, 0, 1]])


@pytest.mark.parametrize("is_gdc", [False, True])
def test_a_folder_of_stars_files_is_one_view(is_gdc, assert_holds):
    frame, strands = counts(), ["unstranded", "stranded_first", "stranded_second"]
    for sample, row in frame.iterrows():
        Path("star", sample).mkdir(parents=True)
        text = line("N_unmapped", *[""] * is_gdc, 9, 9, 9)
        text += "".join(line(gene, *["A"] * is_gdc, n, 0, 2 * n) for gene, n in row.items())
        if is_gdc:
            text = "# gene-model: v36\n" + line("gene_id", "gene_name", *strands) + text
        name = (
            f"{sample}.rna_seq.augmented_star_gene_counts.tsv" if is_gdc else "ReadsPerGene.out.tab"
        )
        Path("star", sample, name).write_text(text)
    assert_holds(imvc.read("star"), {"star": frame})
    assert_holds(imvc.read("star", select="stranded_second"), {"star": 2 * frame})


def maf(mutations, comment="#version 2.4\n"):
    names = ["Hugo_Symbol", "Variant_Classification", "Tumor_Sample_Barcode", "Note"]
    return comment + line(*names) + "".join(line(*each, "x") for each in mutations)


MUTATIONS = [
    ("KRAS", "Missense_Mutation", "k0"),
    ("KRAS", "Nonsense_Mutation", "k0"),
    ("APC", "Frame_Shift_Del", "k1"),
    ("KRAS", "Silent", "k2"),
]


@pytest.mark.parametrize("repeats", [1, 2000])
def test_a_sample_without_a_mutation_is_no_missing_view(write, repeats):
    counts()[:4].to_csv("other.csv")
    paths = [write(maf(MUTATIONS * repeats), "m.txt"), "other.csv"]
    view = imvc.read(paths)["m"]
    assert view.feature_names.tolist() == ["APC", "KRAS"]
    assert view.values.toarray().tolist() == [[0, 1], [1, 0], [0, 0], [0, 0]]
    assert imvc.read(paths, absent="missing")["m"].n_observed == 3


def test_samples_that_may_not_have_been_sequenced_are_asked_about(write):
    counts().to_csv("other.csv")
    many = [(f"G{n}", "Missense_Mutation", sample) for n in range(40) for sample in ("k0", "k1")]
    paths = [write(maf(many), "data_mutations.txt"), "other.csv"]
    with pytest.raises(DataError, match=r"no mutation for 'k2'.*`absent='zero'"):
        imvc.read(paths)
    assert imvc.read(paths, absent="zero").is_complete
    Path("case_lists").mkdir()
    write("stable_id: x\ncase_list_ids: k0\tk1\tk4\n", "case_lists/cases_sequenced.txt")
    assert imvc.read(paths)[0].values.sum(axis=1).tolist() == [40, 40, 0]
    listed = write(maf(many, "#sequenced_samples: k0 k1 k2 k3\n"), "m.maf")
    assert imvc.read([listed, "other.csv"])[0].n_observed == 4


def test_genes_that_a_new_maf_does_not_list_are_not_mutated(write):
    model = imvc.make("concat", 2, random_state=0).fit(imvc.read(write(maf(MUTATIONS), "m.maf")))
    new = imvc.read(write(maf(MUTATIONS[2:3]), "new.maf"), like=model)
    assert model.predict(new).tolist() == [model.labels_[1]]


TYPES = ["Gene Expression"] * 5 + ["Antibody Capture"] * 3


def tenx_folder(frame, prefix="", ending=".gz", features="features"):
    Path("run").mkdir(exist_ok=True)
    io.mmwrite("m.mtx", sparse.coo_array(frame.T.to_numpy()))
    rows = [(f"ID{n}", gene, kind) for n, (gene, kind) in enumerate(zip(frame, TYPES, strict=True))]
    texts = {
        "matrix.mtx": Path("m.mtx").read_text(),
        "barcodes.tsv": "".join(map(line, frame.index)),
        f"{features}.tsv": "".join(line(*row[: 2 + (features != "genes")]) for row in rows),
    }
    for name, text in texts.items():
        data = gzip.compress(text.encode()) if ending else text.encode()
        Path("run", prefix + name + ending).write_bytes(data)
    return f"run/{prefix}matrix.mtx{ending}"


def tenx_hdf5(frame, is_old=False):
    import h5py

    values = sparse.csr_array(frame.to_numpy())
    ids = [f"ID{n}" for n in range(8)]
    texts = {"genes": ids, "gene_names": frame.columns}
    if not is_old:
        texts = {"features/id": ids, "features/name": frame.columns, "features/feature_type": TYPES}
    with h5py.File("run.h5", "w") as file:
        group = file.create_group("GRCh38" if is_old else "matrix")
        group.update(data=values.data, indices=values.indices, indptr=values.indptr)
        group["shape"] = frame.shape[::-1]
        for name, cells in (texts | {"barcodes": frame.index}).items():
            group[name] = np.array(list(cells), dtype="S")
    return "run.h5"


@pytest.mark.parametrize(
    "save",
    [
        tenx_folder,
        lambda frame: Path(tenx_folder(frame)).parent,
        lambda frame: Path(tenx_folder(frame, "GSM1_pbmc_", "")).parent,
        tenx_hdf5,
    ],
)
def test_10x_gives_a_sparse_view_for_each_feature_type(save, assert_holds):
    frame = counts()
    dataset = read_dataset(path := save(frame))
    assert dataset.views.names == ["Gene Expression", "Antibody Capture"]
    assert_holds(dataset.views, {"rna": frame.iloc[:, :5], "adt": frame.iloc[:, 5:]})
    assert all(sparse.issparse(view.values) for view in dataset.views)
    assert len(dataset.inputs[0]["sha256"]) == 64
    assert_holds(imvc.read(path, select="Antibody Capture"), {"adt": frame.iloc[:, 5:]})


def test_10x_before_version_3_and_repeated_symbols(assert_holds):
    frame = counts().rename(columns={"h1": "h0"})
    expected = frame.set_axis(["h0 (ID0)", "h0 (ID1)", *frame.columns[2:]], axis=1)
    for path in (tenx_folder(frame, ending="", features="genes"), tenx_hdf5(frame, is_old=True)):
        assert_holds(imvc.read(path), {"run": expected})


def test_10x_files_that_do_not_belong_together():
    path = tenx_folder(counts(), ending="")
    Path("run/barcodes.tsv").write_text("k0\nk1\n")
    with pytest.raises(DataError, match="6 cells, and its lists name 8 and 2"):
        imvc.read(path)
    tenx_folder(counts(), "second_")
    with pytest.raises(DataError, match="several 10x matrices"):
        imvc.read("run")
