"""Turn the keywords in a message into this command line's flags.

The library names an option as Python takes it, between backticks: `transpose=True`,
`absent='zero'`, or `id_column=...` where the value is the user's to fill in.
"""

import re
from shlex import quote

KEYWORD = re.compile(r"`([a-z_]+)=([^`\s][^`]*)`")

_SPELLED_OTHERWISE = {
    "drop": "--drop-column",
    "na_values": "--na-value",
    "keep_values": "--keep-value",
    "output": "-o",
}


def with_flags(message: object) -> str:
    """Return the message as a user of the command line should read it."""
    return KEYWORD.sub(lambda match: _flag(*match.groups()), str(message))


def _flag(keyword: str, value: str) -> str:
    flag = _SPELLED_OTHERWISE.get(keyword, f"--{keyword.replace('_', '-')}")
    if keyword == "landmarks":
        return f"--set {keyword}={value}"
    if keyword == "transpose" and value.startswith("["):
        flag += "-view"
    if value == "False":
        return f"--no-{flag[2:]}"
    if value in ("True", "...", "[...]"):
        return flag
    items = value[1:-1].split(", ") if value.startswith("[") else [value]
    return " ".join(flag + " " + quote(item.strip("'")) for item in items)
