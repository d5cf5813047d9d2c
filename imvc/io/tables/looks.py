"""Tell from their spelling whether labels name samples or features."""

import re
from collections import Counter
from enum import IntEnum

from imvc.numerics.types import Array

_PROBE = 200
_SAMPLE = re.compile(
    r"(?i:(sample|patient|pat|pt|subject|subj|sub|participant|donor|case|cell|mouse|animal|run|lib"
    r"|s)[ _.-]?\d+\b.*|p(?=0\d\d?\d?$|\d\d\d?$).*)"
    r"|(TCGA|TARGET|GTEX|ACH)[-._].+|GSM\d+.*|[SED]R[RSX]\d+|SAM[NED]A?\d+|.*\.(bam|CEL)"
    r"|(.*[-_:#.])?[ACGT]{12,18}([-_:#.].*)?|[A-Z]+[-.][A-Z\d]{2,3}[-.][A-Z\d]?\d{3}.*"
)
_FEATURE = re.compile(
    r"(?i:(gene|feature|feat|probe|protein|peak|otu|asv|var|dim|col|column|emb|embedding|latent"
    r"|component|factor|topic|pixel)[ _.-]?\d+.*"
    r"|([a-z]{3}[-.])?(mir|let)[-._]?\d.*|chr[\dxy]+[:_-]\d.*)"
    r"|ENS[A-Z]*[GTP]\d{6}.*|cg\d{8}|rs\d+|ILMN_\d+|.+_at|[NX][MRP]_\d+.*|HMDB\d+|MIMAT\d+|PC_?\d+"
    r"|A_\d\d_P\d+|AT\dG\d{5}|FBgn\d+|WBGene\d+|[OPQ]\d[A-Z\d]{3}\d([;-].*)?|.+\|\d+"
    r"|[ACGT]{20,}"
)
_NUMBERED = re.compile(r"([xvfgc]?)_?\d+", re.I)
_LETTERS = re.compile(r"[^\W\d_]+")


class Look(IntEnum):
    """What labels look like. The sign says samples or features, and the size how surely."""

    FEATURES = -2  # Accessions of genes, probes or proteins; V1, V2...; a header of 0, 1...
    NAMES = -1  # Each is a word or symbol of its own; in a header, also 1, 2, 3...
    UNCLEAR = 0
    SERIES = 1  # A few stems, told apart by numbers.
    SAMPLES = 2  # Barcodes or accessions of samples; patient1, patient2, ...


def look_of(cells: Array, is_header: bool = False) -> Look:
    """Judge the labels along one side of a table."""
    labels = [str(cell) for cell in cells[:: len(cells) // _PROBE + 1] if cell != ""]
    if not labels:
        return Look.UNCLEAR
    for look, rule in ((Look.FEATURES, _FEATURE), (Look.SAMPLES, _SAMPLE)):
        if 3 * sum(rule.fullmatch(label[:100]) is not None for label in labels) >= 2 * len(labels):
            return look
    if all(map(_NUMBERED.fullmatch, labels)):
        if labels[0].isdigit():
            counted = {"0": Look.FEATURES, "1": Look.NAMES} if is_header else {}
            return counted.get(labels[0], Look.UNCLEAR)
        if labels[0][1:].lstrip("_") in ("0", "1"):
            return Look.FEATURES
    stems = Counter(stem(label) for label in labels if re.search(r"\d", label))
    in_series = sum(count for _, count in stems.most_common(1 + len(labels) // 6) if count > 1)
    if 3 * in_series >= 2 * len(labels):
        return Look.SERIES
    return Look.NAMES if 2 * len({stem(label) for label in labels}) > len(labels) else Look.UNCLEAR


def stem(label: str) -> str:
    """Return a label's first run of letters."""
    return found[0] if (found := _LETTERS.search(label)) else ""
