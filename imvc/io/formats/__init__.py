"""The built-in file readers. `imvc.io.contents` says what a reader does."""

from imvc.core.hooks import hookimpl
from imvc.core.specs import ReaderSpec

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")
TENX_MATRIX = r"matrix\.mtx(\.gz)?$"
STAR_FILES = r"(ReadsPerGene\.out\.tab|\.rna_seq\.(augmented_)?star_gene_counts\.tsv)(\.gz)?$"

# Comments and empty lines, and a few titles of one or two cells.
_ABOVE = r"(?:#.*\n|[^\w\n]*\n)*+(?:[^\t,;\n]*+[\t,;]?+[^\t,;\n]*+[\t,;]*+\n){0,6}? *+"
_NEXT = r" *[\t,;|] *"
_EXACT_CASE = ("cbioportal-clinical", "maxquant")
# Text formats that say what they are: the reader, its endings, its first lines and a summary.
_OMICS = {
    "gct": ("gct:read_gct", [".gct"], rf"\s*#1\.[23]\W*?\n *\d+{_NEXT}\d", "GCT 1.2 and 1.3."),
    "geo": ("geo:read_series_matrix", [], r"\W*![Ss](eries|ample)_", "A GEO series matrix."),
    "maf": (
        "maf:read_maf",
        [".maf"],
        _ABOVE + r"(?=.*\bHugo.Symbol\b).*\bTumor.Sample.Barcode\b",
        "Mutations, as samples x genes.",
    ),
    "cbioportal-clinical": (
        "cbioportal:read_clinical",
        [],
        rf"(?=[\s\S]*?^#(STRING|NUMBER)\b){_ABOVE}.*\b(PATIENT|SAMPLE)_ID\b",
        "Patients or samples.",
    ),
    "cbioportal-matrix": (
        "cbioportal:read_matrix",
        [],
        rf"{_ABOVE}(Hugo.Symbol|Entrez.Gene.Id|ENTITY_STABLE_ID|Composite.Element.REF){_NEXT}",
        "Genes x samples.",
    ),
    "firehose": (
        "firehose:read_firehose",
        [],
        rf"{_ABOVE}(Hybridization.REF{_NEXT}|Sample.REF{_NEXT}.*\nComposite.Element.REF)",
        "Two header rows.",
    ),
    "gistic": (
        "firehose:read_gistic",
        [],
        rf"{_ABOVE}(Gene.Symbol{_NEXT}(Locus|Gene).ID{_NEXT}Cytoband|Chromosome.Arm"
        rf"|Unique.Name{_NEXT}Descriptor){_NEXT}",
        "By gene, arm or lesion.",
    ),
    "featurecounts": (
        "counts:read_feature_counts",
        [],
        _ABOVE + _NEXT.join(["Geneid", "Chr", "Start", "End", "Strand", "Length"]),
        "Counts of reads.",
    ),
    "star": (
        "counts:read_star",
        [],
        rf"{_ABOVE}(.*\n)?N_unmapped{_NEXT}",
        "A matrix, or a folder with a file per sample.",
    ),
    "maxquant": (
        "maxquant:read_protein_groups",
        [],
        rf"{_ABOVE}Protein IDs{_NEXT}.*\b(Peptide counts|Majority protein IDs)",
        "proteinGroups.txt.",
    ),
}


@hookimpl
def imvc_readers() -> list[ReaderSpec]:
    """Register the readers."""
    text = [s + c for s in (".csv", ".tsv", ".tab", ".txt", ".dat") for c in ("", *COMPRESSIONS)]
    workbooks = [".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"]
    market = [".mtx", ".mtx.gz", ".mtx.bz2"]
    omics = [
        ReaderSpec(
            name,
            f"imvc.io.formats.omics.{target}",
            [ending + c for ending in endings for c in ("", *COMPRESSIONS)],
            summary,
            signature=signature if name in _EXACT_CASE else f"(?i){signature}",
            marker=STAR_FILES if name == "star" else None,
        )
        for name, (target, endings, signature, summary) in _OMICS.items()
    ]
    tenx = "imvc.io.formats.omics.tenx"
    return [
        *omics,
        ReaderSpec("10x", f"{tenx}:read_folder", [], "Cell Ranger's folder.", marker=TENX_MATRIX),
        ReaderSpec("10x-hdf5", f"{tenx}:read_hdf5", [".h5", ".hdf5"], "Cell Ranger's file."),
        ReaderSpec(
            "text", "imvc.io.formats.text:read_text", text, "CSV, TSV and white-space tables."
        ),
        ReaderSpec(
            "excel", "imvc.io.formats.excel:read_excel", workbooks, "A view per sheet.", "excel"
        ),
        ReaderSpec(
            "parquet",
            "imvc.io.formats.arrow:read_parquet",
            [".parquet", ".pq"],
            "A file or a folder.",
        ),
        ReaderSpec(
            "feather", "imvc.io.formats.arrow:read_feather", [".feather", ".arrow"], "One view."
        ),
        ReaderSpec("npy", "imvc.io.formats.arrays:read_npy", [".npy"], "One NumPy array."),
        ReaderSpec(
            "npz", "imvc.io.formats.arrays:read_npz", [".npz"], "Named arrays, or a sparse one."
        ),
        ReaderSpec(
            "matrix-market", "imvc.io.formats.market:read_matrix_market", market, "One view."
        ),
        ReaderSpec("matlab", "imvc.io.formats.matlab:read_matlab", [".mat"], "Versions 4 to 7.3."),
        ReaderSpec(
            "anndata",
            "imvc.io.formats.annotated:read_annotated",
            [".h5ad", ".h5mu"],
            "By ID.",
            "hdf5",
        ),
    ]
