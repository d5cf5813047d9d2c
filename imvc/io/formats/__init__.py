"""The built-in file readers. `imvc.io.contents` says what a reader does."""

from imvc.core.hooks import hookimpl
from imvc.core.specs import ReaderSpec

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")


@hookimpl
def imvc_readers() -> list[ReaderSpec]:
    """Register the readers."""
    text = [s + c for s in (".csv", ".tsv", ".tab", ".txt", ".dat") for c in ("", *COMPRESSIONS)]
    workbooks = [".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"]
    market = [".mtx", ".mtx.gz", ".mtx.bz2"]
    return [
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
            "matrix-market", "imvc.io.formats.arrays:read_matrix_market", market, "One view."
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
