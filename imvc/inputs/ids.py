"""Match sample IDs across views, and notice the ones that were meant to match."""

import re
import string
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from imvc.core.errors import DataError, ParameterError, examples
from imvc.inputs.table import Table
from imvc.numerics.types import Array

_ID_NAME = re.compile(
    r"(sample|patient|subject|participant|specimen|donor|individual|case|cell|row|obs)s?"
    r"[ _.-]?(id|name|code|barcode|no|nr|number)s?|(sample|patient|subject|participant|specimen)s?"
    r"|(.*[ _.-])?(id|identifier|barcode|uuid)s?|(?-i:.*[a-z]I[Dd])|[eipsu]id|mrn",
    re.I,
)
_TO_DASH = str.maketrans(dict.fromkeys(string.punctuation + " \t\xa0‐‑‒–—−", "-"))
_SHORTEST_FORMS = 4


def names_ids(column: str) -> bool:
    """Tell whether a column's name says that it holds IDs."""
    return len(column) < 64 and _ID_NAME.fullmatch(column) is not None


def normalized(ids: Array) -> list[str]:
    """Return a key for each ID that ignores case, punctuation, leading zeros and R's ``X``."""
    text = re.sub(r"\nx(?=[-\d])", "\n", _dashed(ids))
    # A dash between digits stays, so that 1-11 is not 11-1.
    text = re.sub(r"-(?:(?<!\d-)|(?!\d))", "", re.sub("--+", "-", text))
    return re.sub(r"0(?<!\d0)0*(?=\d)", "", text).split("\n")[1:]


def _dashed(ids: Array) -> str:
    # One long text lets each step run once, not once for every ID.
    text = "\0".join(["", *map(str, ids.tolist())]).replace("\n", "-")
    if text.count("\0") > len(ids):
        return _dashed(np.array([str(each).replace("\0", "") for each in ids], dtype=object))
    return unicodedata.normalize("NFKC", text).casefold().translate(_TO_DASH).replace("\0", "\n")


def harmonize(tables: Sequence[Table], normalize: bool, length: int | None) -> list[Table]:
    """Cut IDs to `length` and, to `normalize`, respell each like the first that it resembles."""
    if length is not None and (not isinstance(length, int) or length < 1):
        raise ParameterError(f"IDs are trimmed to 1 character or more; got {length!r}.")
    if not normalize and length is None:
        return list(tables)
    first: dict[str, str] = {}
    changed = []
    for table in tables:
        if table.ids is not None:
            old = list(map(str, table.ids.tolist()))
            new = [each[:length] for each in old]
            if normalize:
                new = list(
                    map(first.setdefault, normalized(np.array(new, dtype=object)), new, strict=True)
                )
            _refuse_collision(table, old, new)
            notes = table.notes
            if moved := [f"{a!r} to {b!r}" for a, b in zip(old, new, strict=True) if a != b]:
                notes += (f"{table.label}: changed {len(moved):,} IDs, such as {moved[0]}.",)
            table = replace(table, ids=np.array(new, dtype=object), notes=notes)
        changed.append(table)
    return changed


def _refuse_collision(table: Table, old: list[str], new: list[str]) -> None:
    source: dict[str, str] = {}
    for before, after in zip(old, new, strict=True):
        if source.setdefault(after, before) != before:
            raise DataError(
                f"{table.label}: the IDs {source[after]!r} and {before!r} would both become "
                f"{after!r}. Keep one of the two rows, or change the IDs less."
            )


def align(tables: Sequence[Table], exact: bool = False) -> tuple[Array, list[Array]]:
    """Return all sample IDs in order of first appearance, and each table's positions in them.

    Unless `exact`, IDs that nearly match across tables are refused.
    """
    if all(table.ids is None for table in tables):
        return _by_position(tables)
    if not exact and all(table.is_numbered for table in tables):
        _refuse_unequal_numberings(tables)
    import pandas as pd

    for table in tables:
        if table.ids is None:
            raise DataError(
                f"{table.label} has no sample IDs, while other views do. Give all views IDs "
                "(`id_column=...` names their column), or none to match rows by position."
            )
    indexes = [pd.Index(table.ids, tupleize_cols=False) for table in tables]
    if len({index.inferred_type == "string" for index in indexes if len(index)}) > 1:
        indexes = [index.astype(str) for index in indexes]
    if all(index.equals(indexes[0]) for index in indexes[1:]) and indexes[0].is_unique:
        sample_ids = np.asarray(indexes[0])
        positions = [np.arange(len(sample_ids))] * len(tables)
    else:
        everyone = np.concatenate([np.asarray(index) for index in indexes if len(index)])
        codes, sample_ids = pd.factorize(everyone, use_na_sentinel=False)
        positions = np.split(codes, np.cumsum([len(index) for index in indexes])[:-1])
    listed = np.zeros((len(sample_ids), len(tables)), dtype=bool)
    is_blank = pd.isna(sample_ids)
    for column, (table, rows) in enumerate(zip(tables, positions, strict=True)):
        listed[rows, column] = True
        if is_blank[rows].any():
            raise DataError(f"{table.label} has a row without a sample ID. Give every row one.")
        if np.count_nonzero(listed[:, column]) < len(rows):
            raise DataError(
                f"{table.label} has duplicate sample IDs: "
                f"{examples(sample_ids[np.flatnonzero(np.bincount(rows) > 1)])}. "
                "Keep one row for each sample."
            )
    if not exact and sample_ids.dtype == object:
        _refuse_near_matches(tables, sample_ids, listed)
        _refuse_other_endings(tables, sample_ids, listed)
    return sample_ids, positions


def _by_position(tables: Sequence[Table]) -> tuple[Array, list[Array]]:
    if len({table.values.shape[0] for table in tables}) > 1:
        sizes = ", ".join(f"{t.origin or t.name}: {t.values.shape[0]:,}" for t in tables)
        turned = len({table.values.shape[1] for table in tables}) == 1
        raise DataError(
            f"Views without sample IDs must have the same number of rows ({sizes}). Give them IDs "
            "(`ids=True`, if the first column holds them), or mark a missing view with a row of "
            "NaN."
            + " Their columns do agree: if those are the samples, use `transpose=True`."
            * turned
        )
    everyone = np.arange(tables[0].values.shape[0])
    return everyone, [everyone] * len(tables)


def _refuse_unequal_numberings(tables: Sequence[Table]) -> None:
    if len({table.values.shape[0] for table in tables} - {0}) > 1:
        sizes = ", ".join(f"{t.origin or t.name}: {t.values.shape[0]:,}" for t in tables)
        raise DataError(
            f"The views have only the default row names 0, 1, 2..., and differ in length "
            f"({sizes}), so nothing says which samples are absent. Name the rows by the sample "
            "IDs; or, if the numbers do identify the samples, use `exact_ids=True`."
        )


def shared_start(first: Array, second: Array) -> tuple[int, float]:
    """Find barcodes that differ in their last fields only, such as two aliquots of one tumour.

    Return the length at which the IDs agree best, and the share of the shorter list that agrees.
    """
    best, found = (False, 0.0), (0, 0.0)
    typical = (str(ids[len(ids) // 2]) for ids in (first, second))
    for length in sorted({f.start() for each in typical for f in re.finditer("[-._]", each)})[:12]:
        starts = [_starts(ids, length) for ids in (first, second)]
        distinct = min(len(starts[0]) / len(first), len(starts[1]) / len(second))
        if 2 * distinct > 1:
            share = len(starts[0] & starts[1]) / min(map(len, starts))
            if (merit := (distinct == 1 and share >= 0.5, round(share, 1))) > best:
                best, found = merit, (length, share)
    return found


def _starts(ids: Array, length: int) -> set[str]:
    # The character after the cut counts, unless it is a separator: S1-a does not begin S10-a.
    return {
        each.removesuffix("-") for each in _dashed(ids.astype(f"U{length + 1}")).split("\n")[1:]
    }


def _refuse_other_endings(tables: Sequence[Table], ids: Array, listed: Array) -> None:
    alone = listed.sum(axis=1) == 1
    sizes = listed.sum(axis=0)
    for a, b in combinations(np.flatnonzero(sizes > 2).tolist(), 2):
        if alone[listed[:, a]].all() or alone[listed[:, b]].all():
            first, second = ids[listed[:, a]], ids[listed[:, b]]
            length, share = shared_start(first, second)
            if share >= 0.5:
                raise DataError(
                    f"Sample IDs nearly match across views: {tables[a].label} has "
                    f"{examples(first[:2])}, and {tables[b].label} has {examples(second[:2])}. If "
                    f"their first {length} characters name the sample, use `trim_ids={length}`; "
                    "if these are different samples, use `exact_ids=True`."
                )


def _refuse_near_matches(tables: Sequence[Table], ids: Array, listed: Array) -> None:
    # Two IDs that one table lists side by side are two samples, however alike they look.
    counts = listed.sum(axis=1)
    if listed.all(axis=0).any() or 2 * counts.min() > len(tables):
        return
    partial = np.flatnonzero(counts + counts.min() <= len(tables))
    ids, listed = ids[partial], listed[partial]
    for find, is_length in ((_respelled, False), (_lengthened, True)):
        apart = ((a, b) for a, b in find(ids) if not (listed[a] & listed[b]).any())
        if pairs := list(islice(apart, 3)):
            shown = "; ".join(
                " and ".join(f"{ids[i]!r} in {tables[listed[i].argmax()].label}" for i in pair)
                for pair in pairs
            )
            fix = (
                f"`trim_ids={len(str(ids[pairs[0][0]]))}`" if is_length else "`normalize_ids=True`"
            )
            raise DataError(
                f"Sample IDs nearly match across views: {shown}. If these are the same samples, "
                f"make the IDs equal or use {fix}; if they are not, use `exact_ids=True`."
            )


def _respelled(ids: Array) -> Iterator[tuple[int, int]]:
    keys = normalized(ids)
    if len(set(keys)) < len(keys):
        alike: dict[str, list[int]] = {}
        for position, key in enumerate(keys):
            alike.setdefault(key, []).append(position)
        alike.pop("", None)
        for group in alike.values():
            yield from combinations(group[:32], 2)


def _lengthened(ids: Array) -> Iterator[tuple[int, int]]:
    """Yield each ID that, with a separator, begins another, and that other."""
    text = _dashed(ids)
    forms = text.split("\n")[1:] if "-" in text else []
    dashes = [form.count("-") for form in forms]
    for count in sorted(set(dashes))[:-1][:_SHORTEST_FORMS]:
        short = {form: i for i, form in enumerate(forms) if dashes[i] == count}
        for position, form in enumerate(forms):
            if dashes[position] > count:
                start = form.rsplit("-", dashes[position] - count)[0]
                if start in short:
                    yield short[start], position
