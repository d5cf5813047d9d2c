"""Read a MAF, which lists mutations, as samples x genes: 1 where a protein is changed."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from imvc.core.errors import DataError, examples
from imvc.inputs.grid import Grid
from imvc.inputs.table import Table
from imvc.io.contents import Contents
from imvc.io.formats.omics import matrices
from imvc.io.formats.text import read_table
from imvc.io.options import ReadOptions
from imvc.io.tables.headers import Head, Row
from imvc.numerics.types import Array

_SAMPLE, _GENE, _CLASS = "Tumor_Sample_Barcode", "Hugo_Symbol", "Variant_Classification"
_SILENT = ("Silent", "Intron", "IGR", "RNA", "lincRNA", "3'UTR", "5'UTR", "3'Flank", "5'Flank")
_SEQUENCED = re.compile(r"#\s*sequenced_samples:(.*)", re.S)
_FEW_MUTATIONS = 5


def read_maf(path: Path, options: ReadOptions) -> Contents:
    """Read one sparse view. A sample that is known to be sequenced has a row, if only of zeros."""
    import pandas as pd

    sequenced: list[str] = []

    def find_head(rows: Sequence[Row], origin: str) -> Head:
        position, names = matrices.header_row(rows, origin)
        for row in rows[:position]:
            if listed := _SEQUENCED.match(" ".join(row)):
                sequenced.extend(listed[1].split())
        found = {matrices.key(name): column for column, name in enumerate(names)}
        wanted = [name for name in (_SAMPLE, _GENE, _CLASS) if matrices.key(name) in found]
        if wanted[:2] != [_SAMPLE, _GENE]:
            raise DataError(f"{origin} is not a MAF: it needs the columns {_GENE} and {_SAMPLE}.")
        verbatim, kept = list(range(len(wanted))), [found[matrices.key(name)] for name in wanted]
        return Head(position + 1, len(names), wanted, [], verbatim, kept)

    listing = read_table(path, options, find_head)
    listing = listing.only_rows((listing.texts[0] != "") | (listing.texts[1] != ""))
    samples, genes = listing.texts[0], listing.texts[1]
    if (samples == "").any():
        raise DataError(f"{listing.place(int((samples == '').argmax()), 0)} is empty. Fill it in.")
    counts = ~pd.Index(genes).isin(["", "Unknown", "."])
    counts &= ~pd.Index(listing.texts.get(2, genes)).isin(_SILENT)
    sequenced += _case_list(path)
    rows, ids = pd.factorize(np.append(samples, np.array(sequenced, dtype=object)))
    columns, names = pd.factorize(genes[counts], sort=True)
    cells = (np.ones(len(columns), np.float32), (rows[: len(samples)][counts], columns))
    values = sparse.csr_array(cells, shape=(len(ids), len(names))).sign()
    grid = Grid("", values, ids, names, origin=str(path), unlisted_are_zero=True).noting(
        f"read as a MAF: a gene is 1 where it is mutated. {(~counts).sum():,} of {len(counts):,} "
        "mutations are silent or outside coding genes, and do not count."
    )
    absent = options.absent or ("missing" if sequenced else None)
    return Contents([grid], oriented=True, unlisted=partial(_with_unlisted, absent))


def _case_list(path: Path) -> list[str]:
    """Return the sequenced samples of the cBioPortal study that this file belongs to."""
    cases = path.parent / "case_lists" / "cases_sequenced.txt"
    if not path.name.startswith("data_mutations") or not cases.is_file():
        return []
    listed = re.search(r"^case_list_ids:(.*)", cases.read_text("utf-8"), re.M)
    return listed[1].split() if listed else []


def _with_unlisted(absent: str | None, table: Table, others: Array) -> Table:
    """Give a row of zeros to samples that have no mutation, as opposed to no sequencing."""
    if absent == "missing":
        return table
    # If few listed samples come near zero, then so many with none at all were not sequenced.
    near_zero = np.count_nonzero(table.values.sum(axis=1) <= _FEW_MUTATIONS)
    if absent is None and len(others) > near_zero:
        raise DataError(
            f"{table.label} lists no mutation for {examples(others)}, which other views have. If "
            "they were sequenced and have none, use `absent='zero'`; if they were not sequenced, "
            "use `absent='missing'`."
        )
    zeros = sparse.csr_array((len(others), table.values.shape[1]), dtype=np.float32)
    note = (
        f"{table.label}: {len(others):,} samples that it does not list count as having no "
        "mutation; if they were not sequenced, use `absent='missing'`."
    )
    return replace(
        table,
        values=sparse.vstack([table.values, zeros], format="csr"),
        ids=np.append(np.asarray(table.ids), others),
        notes=(*table.notes, *[note] * (absent is None)),
    )
