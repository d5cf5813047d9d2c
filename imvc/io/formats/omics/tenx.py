"""Read the feature-barcode matrices of 10x Genomics' Cell Ranger: a folder, or an HDF5 file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from imvc.core.errors import DataError, examples, missing_extra
from imvc.core.memory import require_memory
from imvc.inputs.annotated import by_feature_type
from imvc.inputs.grid import Grid
from imvc.io.contents import Contents, selected
from imvc.io.files import files_in
from imvc.io.formats import TENX_MATRIX
from imvc.io.formats.compression import expanded_size, open_text
from imvc.io.formats.market import load_matrix_market
from imvc.io.options import ReadOptions

_BARCODES, _FEATURES = ["barcodes.tsv"], ["features.tsv", "genes.tsv", "peaks.bed"]


def read_folder(path: Path, options: ReadOptions) -> Contents:
    """Read a folder that holds one matrix, with its barcodes and features."""
    found = sorted(each for each in files_in(path) if re.search(TENX_MATRIX, each.name))
    if len({re.sub(TENX_MATRIX, "", str(each)) for each in found}) != 1:
        names = examples(each.relative_to(path) for each in found)
        raise DataError(f"{path} holds several 10x matrices: {names}. Name the one to read.")
    return read_matrix(found[0], options)


def has_names(matrix: Path) -> bool:
    """Tell whether a Matrix Market file lies beside 10x's barcodes or features."""
    return _beside(matrix, _BARCODES + _FEATURES) is not None


def _beside(matrix: Path, names: Sequence[str]) -> Path | None:
    # Archives put a sample's name before each of the three files.
    start, count = re.subn(TENX_MATRIX, "", matrix.name)
    paths = (matrix.with_name(start + name + end) for name in names for end in ("", ".gz"))
    return next((path for path in paths if count and path.is_file()), None)


def read_matrix(path: Path, options: ReadOptions) -> Contents:
    """Read ``matrix.mtx`` and the two lists beside it."""
    barcodes, features = (_rows(path, names, options) for names in (_BARCODES, _FEATURES))
    values = load_matrix_market(path)
    if features and len(features[0]) > 2 and features[0][1].isdecimal():  # Peaks, as BED.
        features = [[f"{row[0]}:{row[1]}-{row[2]}"] for row in features]
    ids, symbols = ([row[min(place, len(row) - 1)] for row in features] for place in (0, 1))
    types = [row[2] for row in features] if all(len(row) > 2 for row in features) else None
    return _contents(path, values.T, [row[0] for row in barcodes], ids, symbols, types, options)


def _rows(matrix: Path, names: Sequence[str], options: ReadOptions) -> list[list[str]]:
    if (path := _beside(matrix, names)) is None:
        raise DataError(f"{matrix} has no {names[0]} beside it. Put Cell Ranger's file there.")
    require_memory(20 * expanded_size(path), str(path), "Check that it is Cell Ranger's list.")
    with open_text(path, options.encoding) as file:
        return [line.strip().split("\t") for line in file if not line.isspace()]


def read_hdf5(path: Path, options: ReadOptions) -> Contents:
    """Read Cell Ranger's layout since version 3, or the earlier one with a group for a genome."""
    try:
        import h5py
    except ImportError as error:
        raise missing_extra(f"Reading {path}", "hdf5") from error
    with h5py.File(path, "r") as file:
        groups = [g for g in file.values() if isinstance(g, h5py.Group) and "barcodes" in g]
        if len(groups) != 1 or "indptr" not in groups[0]:
            raise DataError(
                f"{path} is an HDF5 file, but not one 10x feature-barcode matrix. Save each view "
                "as .h5ad, CSV, Parquet or .npy instead."
            )
        (group,) = groups
        arrays = [group[key] for key in ("data", "indices", "indptr")]
        require_memory(2 * sum(each.nbytes for each in arrays), str(path), "Use the filtered one.")

        def texts(*keys: str) -> Any:
            found = next((group[key] for key in keys if key in group), None)
            return None if found is None else found.asstr("utf-8")[()].tolist()

        shape = tuple(group["shape"][()][::-1])
        values = sparse.csr_array(tuple(each[()] for each in arrays), shape=shape)
        values.check_format(full_check=True)
        ids, symbols = texts("features/id", "genes"), texts("features/name", "gene_names")
        types = texts("features/feature_type")
        return _contents(path, values, texts("barcodes"), ids, symbols, types, options)


def _contents(
    path: Path,
    values: Any,
    barcodes: list[str],
    ids: list[str],
    symbols: list[str],
    types: list[str] | None,
    options: ReadOptions,
) -> Contents:
    """Return a view for each type of feature. `values` is cells x features."""
    if values.shape != (len(barcodes), len(ids)):
        raise DataError(
            f"{path} has {values.shape[1]:,} features and {values.shape[0]:,} cells, and its lists "
            f"name {len(ids):,} and {len(barcodes):,}. Use the files of one run, without headers."
        )
    kinds = types or ["Gene Expression"] * len(ids)
    counts = Counter(zip(symbols, kinds, strict=True))
    # Two genes may share a symbol.
    names = [
        symbol if counts[symbol, kind] == 1 else f"{symbol} ({own})"
        for own, symbol, kind in zip(ids, symbols, kinds, strict=True)
    ]
    is_exact = values.dtype.kind in "iu" and values.data.max(initial=0) < 2**24
    values = sparse.csr_array(values, dtype=np.float32 if is_exact else None)
    cells, features, typed = (np.array(each, dtype=object) for each in (barcodes, names, kinds))
    whole = Grid("", values, cells, features, origin=str(path), feature_types=typed)
    views = dict(zip(dict.fromkeys(kinds), by_feature_type(whole), strict=True))
    chosen = [views[kind].transposed() for kind in selected(path, views, options.select)]
    return Contents([replace(view, notes=()) for view in chosen], transpose=True)
