"""The built-in file readers. `imvc.io.contents` says what a reader does."""

from imvc.core.hooks import hookimpl
from imvc.core.specs import ReaderSpec

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")
TENX_MATRIX = r"matrix\.mtx(\.gz)?$"
STAR_FILES = r"(ReadsPerGene\.out\.tab|\.rna_seq\.(augmented_)?star_gene_counts\.tsv)(\.gz)?$"

# Comments and empty lines, and a few titles or rows of group names.
_ABOVE = r"(?:#.*\n|[^\w\n]*\n)*+(?:.*+\n){0,6}? *+"
_NEXT = r" *[\t,;|] *"
# How each format's header begins.
HEADERS = {
    "maf": r"(?i:(?=.*\bHugo.Symbol\b).*\bTumor.Sample.Barcode\b)",
    "firehose": rf"(?i:Hybridization.REF{_NEXT}|Sample.REF{_NEXT}(?=.*(\nComposite.Element|\Z)))",
    "cbioportal-matrix": (
        rf"(?i:(Hugo.Symbol|Entrez.Gene.Id|ENTITY_STABLE_ID|Composite.Element.REF){_NEXT})"
    ),
    "gistic": (
        rf"(?i:(Gene.Symbol{_NEXT}(Locus|Gene).ID{_NEXT}Cytoband|Chromosome.Arm"
        rf"|Unique.Name{_NEXT}Descriptor){_NEXT})"
    ),
    "featurecounts": f"(?i:{_NEXT.join(['Geneid', 'Chr', 'Start', 'End', 'Strand', 'Length'])})",
    "maxquant": rf"Protein IDs{_NEXT}.*\b(Peptide counts|Majority protein IDs)",
}
_SIGNATURES = {name: f"{_ABOVE}(?:{header})" for name, header in HEADERS.items()} | {
    "gct": rf"\s*#1\.[23]\W*?\n *\d+{_NEXT}\d",
    "geo": r"(?i)\W*!(series|sample)_",
    "cbioportal-clinical": rf"(?=[\s\S]*?^#(STRING|NUMBER)\b){_ABOVE}.*\b(PATIENT|SAMPLE)_ID\b",
    "star": rf"(?i){_ABOVE}(.*\n)?N_unmapped{_NEXT}",
}
# Text formats that say what they are, in the order in which they are tried.
_OMICS = {
    "gct": ("gct:read_gct", [".gct"], "GCT 1.2 and 1.3."),
    "geo": ("geo:read_series_matrix", [], "A GEO series matrix."),
    "maf": ("maf:read_maf", [".maf"], "Mutations, as samples x genes."),
    "cbioportal-clinical": ("cbioportal:read_clinical", [], "Patients or samples."),
    "firehose": ("firehose:read_firehose", [], "Two header rows."),
    "cbioportal-matrix": ("cbioportal:read_matrix", [], "Genes x samples."),
    "gistic": ("firehose:read_gistic", [], "By gene, arm or lesion."),
    "featurecounts": ("counts:read_feature_counts", [], "Counts of reads."),
    "star": ("counts:read_star", [], "A matrix, or a folder with a file per sample."),
    "maxquant": ("maxquant:read_protein_groups", [], "proteinGroups.txt."),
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
            signature=_SIGNATURES[name],
            marker=STAR_FILES if name == "star" else None,
        )
        for name, (target, endings, summary) in _OMICS.items()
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
