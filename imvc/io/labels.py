"""Read a label for each sample."""

import csv
from os import PathLike


def read_labels(path: str | PathLike[str], column: str | None = None) -> dict[str, str]:
    """Return each sample's label by its ID, both as text. Unlabelled samples are left out."""
    with open(path, newline="", encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    position = header.index(column) if column else 1
    return {row[0]: row[position] for row in rows if row[position]}
