"""The record of a study's finished runs: a line of JSON each, safe against a kill."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

JOURNAL = "runs.jsonl"


def read_journal(path: Path) -> list[dict[str, Any]]:
    """Return the entries, oldest first. A line that a kill cut short is no entry."""
    entries = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):
            entries.append(json.loads(line))
    return entries


def append_entry(path: Path, entry: dict[str, Any]) -> None:
    """Add an entry, which is on the disk when this returns."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab+") as file:
        file.seek(max(file.tell() - 1, 0))
        start = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(start + json.dumps(entry).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
