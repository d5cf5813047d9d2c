"""Work out a text table's separator and decimal mark from its first lines."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from imvc.core.errors import DataError

WHITE_SPACE = " "

_QUOTED = re.compile(r'"[^"]*"')
_SPACED_DECIMAL_COMMAS = re.compile(r"\d,\d+ +-?\d+,\d")
# What only a decimal mark can be: 0.5, 12.34, 1,234.5. In 1.234 it may also group thousands.
_DECIMAL = r"^[-+−]?(?![1-9]\d?\d?[{0}]\d\d\d$)(?:\d*|[\d{1} '\xa0\u202f]+)[{0}]\d+(?:[eE].+)?$"
_CERTAIN = {mark: re.compile(_DECIMAL.format(mark, other), re.M) for mark, other in (".,", ",.")}
_UNCERTAIN = re.compile(r"^[-+]?[1-9]\d?\d?([.,])\d\d\d$", re.M)


def find_separator(lines: Sequence[str]) -> str:
    """Return the separator that cuts the most lines into the same number of cells."""
    bare = _QUOTED.sub("q", "".join(lines)).replace("\r", "\n").split("\n")
    used = [line for line in bare if line.strip()]
    used = [line for line in used if line[0] != "#"] or used
    counts = {mark: [line.count(mark) for line in used] for mark in "\t;,|"}
    scores = {mark: _agreement(each) for mark, each in counts.items()}
    if used and _SPACED_DECIMAL_COMMAS.search(used[-1][:1000]) and not counts[","][0]:
        scores[","] = 0
    # Names hold spaces and decimals hold commas, so these two count for less.
    scores[","] *= 0.99
    scores[WHITE_SPACE] = 0.7 * _agreement([len(line.split()) - 1 for line in used])
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= 0.3 else ","


def _agreement(counts: Sequence[int]) -> float:
    usual = Counter(count for count in reversed(counts) if count).most_common(1)
    if not usual:
        return 0
    count, lines = usual[0]
    return (lines + (counts[0] == count - 1 > 0)) / len(counts)  # R's header is one cell short.


def find_decimal(cells: Iterable[str], separator: str, origin: str) -> str | None:
    """Return the decimal mark, or None if no cell shows it."""
    text = "\n".join(map(str.strip, cells))
    votes = {mark: len(rule.findall(text)) for mark, rule in _CERTAIN.items() if mark in text}
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    for found in _UNCERTAIN.finditer(text):
        if found[1] == "," or separator == ";":
            raise DataError(
                f"{origin}: in {found[0]!r}, the {found[1]!r} may be a decimal mark or may group "
                "thousands. Name the decimal mark with `decimal=','` or `decimal='.'`"
            )
    return None
