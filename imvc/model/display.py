"""How a fitted model shows itself in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np

from imvc.model.pattern_check import describe_pattern

_MAX_CLUSTERS_SHOWN = 20


def summary_text(model: Any) -> str:
    """Return one line on a fitted model."""
    n_samples, n_clusters = model.memberships_.shape
    return (
        f"{model.name}: {n_samples:,} samples, {len(model.view_names_)} views, "
        f"{n_clusters:,} clusters"
    )


def summary_html(model: Any) -> str:
    """Return a fitted model's stages, clusters, views and pattern check, with names escaped."""
    labels, n_clusters = model.labels_, model.memberships_.shape[1]
    sizes = np.bincount(labels, minlength=n_clusters)
    means = np.bincount(labels, model.confidence_, n_clusters) / np.maximum(sizes, 1)
    clusters = [
        (str(cluster), f"{size:,}", f"{size / len(labels):.0%}", f"{means[cluster]:.2f}")
        for cluster, size in enumerate(sizes[:_MAX_CLUSTERS_SHOWN])
    ]
    if n_clusters > len(clusters):
        rest = sizes[len(clusters) :].sum()
        clusters.append((f"{n_clusters - len(clusters):,} more", f"{rest:,}", "", ""))
    views = [
        (name, f"{count:,}", f"{count / len(labels):.0%}")
        for name, count in zip(model.view_names_, model.mask_.sum(axis=0), strict=True)
    ]
    pattern = escape(describe_pattern(model.pattern_check_))
    return (
        f"<div><p><strong>{escape(summary_text(model))}</strong><br>"
        f"{escape(' → '.join(stage.name for stage in model.stages_))}</p>"
        '<div style="display:flex;flex-wrap:wrap;gap:2em;align-items:flex-start">'
        f"{_table(['cluster', 'samples', 'share', 'mean confidence'], clusters)}"
        f"{_table(['view', 'samples', 'share'], views)}</div>"
        f"<p>{'<strong>Warning:</strong> ' * model.pattern_check_['follows']}{pattern}</p></div>"
    )


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', columns)}</thead><tbody>{body}</tbody></table>"
