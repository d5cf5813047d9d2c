"""Print a DataFrame as the Markdown that regenerate.py collects."""

from numbers import Integral, Real

import pandas as pd

from imvc.report.text_tables import TextTable


def show(frame, title, digits=1):
    """Print `frame` with its index. `digits` may be a dict by column, where the default is 1."""
    flat = frame.reset_index()
    places = digits if isinstance(digits, dict) else dict.fromkeys(flat, digits)
    rows = [
        [_text(value, places.get(name, 1)) for name, value in zip(flat, row, strict=True)]
        for row in flat.itertuples(index=False)
    ]
    table = TextTable(title, list(map(str, flat)), rows, n_naming=frame.index.nlevels)
    print(table.markdown(), flush=True)


def _text(value, digits):
    if pd.isna(value):
        return ""
    is_fraction = isinstance(value, Real) and not isinstance(value, Integral)
    return f"{round(value, digits) + 0.0:.{digits}f}" if is_fraction else str(value)
