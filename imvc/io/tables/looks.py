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
# Symbols are words like any other, but no long list of genes lacks these families, and few panels
# lack all of these genes.
_GENE = re.compile(
    r"(ZNF|SLC|TMEM|FAM|LINC|LOC|MIR|KRT|CCDC|M?RP[LS]|CD|IL|CYP|COL|CDKN?|CDH|CXC[LR]|CCL|MMP|GPR"
    r"|ADAM(TS)?|ATP|RAB|USP|TRIM|WDR|EIF|SOX|WNT|FGFR?|SMAD|GATA|CASP|NOTCH|ERBB|BRCA|AKT|JAK|IDH"
    r"|STAT|MAPK|BCL|TP|ESR|S100A|ALDH)\d+[A-Z]{0,2}\d*|C[\dXY]+orf\d+|OR\d+[A-Z]\d+"
    r"|(ABC|HOX|FOX|KCN|NDUF|PSM|ITG|CCN|SERPIN)[A-Z]\d+|(HLA|MT)-[A-Z]+\d?"
    r"|EGFR|MYC|[KNH]RAS|BRAF|PTEN|PIK3CA|GAPDH|ACTB|VEGFA|TNF|IFNG|CTNNB1|TERT|A1BG|A2M|MKI67",
    re.I,
)
_TRAIT = re.compile(
    r"age|sex|gender|weight|height|bmi|stage|grade|glucose|insulin|cholesterol|creatinine|albumin",
    re.I,
)
_NUMBERED = re.compile(r"([xvfgc]?)_?\d+", re.I)
_CODE = re.compile(r"[a-z]?_?\d+", re.I)
_LETTERS = re.compile(r"[^\W\d_]+")


class Look(IntEnum):
    """What labels look like. The sign says samples or features, and the size how surely."""

    FEATURES = -2  # Accessions or well-known names of features; V1, V2...; a header of 0, 1...
    NAMES = -1  # Each is a word or symbol of its own; in a header, also 1, 2, 3...
    UNCLEAR = 0
    SERIES = 1  # A few stems, told apart by numbers.
    SAMPLES = 2  # Barcodes or accessions of samples; patient1, patient2, ...


def look_of(cells: Array, is_header: bool = False) -> Look:
    """Judge the labels along one side of a table."""
    if not (labels := _some(cells)):
        return Look.UNCLEAR
    for look, rule in ((Look.FEATURES, _FEATURE), (Look.SAMPLES, _SAMPLE)):
        if 3 * sum(rule.fullmatch(label[:100]) is not None for label in labels) >= 2 * len(labels):
            return look
    known = [
        stem(label).lower()
        for label in labels
        if _GENE.fullmatch(label[:100]) or (is_header and _TRAIT.fullmatch(label))
    ]
    if len(set(known)) >= 3 and 20 * len(known) >= len(labels):
        return Look.FEATURES
    if all(map(_NUMBERED.fullmatch, labels)):
        if labels[0].isdigit():
            counted = {"0": Look.FEATURES, "1": Look.NAMES} if is_header else {}
            return counted.get(labels[0], Look.UNCLEAR)
        # Down the side, c1 is a cell as often as it is a column.
        if labels[0][1:].lstrip("_") in ("0", "1") and (is_header or labels[0][0] not in "cC"):
            return Look.FEATURES
    stems = Counter(stem(label) for label in labels if re.search(r"\d", label))
    in_series = sum(count for _, count in stems.most_common(1 + len(labels) // 6) if count > 1)
    if 3 * in_series >= 2 * len(labels):
        return Look.SERIES
    return Look.NAMES if 2 * len({stem(label) for label in labels}) > len(labels) else Look.UNCLEAR


def are_codes(cells: Array) -> bool:
    """Tell whether labels are a number after at most one letter, as both V1 and P10001 are."""
    return all(map(_CODE.fullmatch, _some(cells)))


def _some(cells: Array) -> list[str]:
    return [str(cell) for cell in cells[:: len(cells) // _PROBE + 1] if cell != ""]


def stem(label: str) -> str:
    """Return a label's first run of letters."""
    return found[0] if (found := _LETTERS.search(label)) else ""
