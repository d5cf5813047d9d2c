"""What a clustering rests on, in plain words."""

from imvc.evaluation.basis import Basis, Covariate, Omission
from imvc.evaluation.refits import DISSOLVED, KEPT_SHARE, STABLE
from imvc.model.confidence import CONFIDENT
from imvc.report.wording import Finding, counted, joined, percent, rounded

# A view is decisive if leaving it out disturbs the clusters this much more than a refit does.
_DECISIVE_SHARE = 0.6


def basis_findings(basis: Basis) -> list[Finding]:
    """Return the findings on stability, on leaving out views, and on technical covariates."""
    return [*_stability(basis), *_omissions(basis), *map(_covariate, basis.covariates)]


def decisive(basis: Basis) -> list[Omission]:
    """Return the refits without a view that gave other clusters, the most different first."""
    limit = _DECISIVE_SHARE * (1 if basis.overall is None else basis.overall)
    return sorted((each for each in basis.omissions if each.ari < limit), key=lambda each: each.ari)


def _stability(basis: Basis) -> list[Finding]:
    figures = {c: figure for c, figure in enumerate(basis.stability) if figure is not None}
    if not figures:
        return []
    low, high = (f"{end(figures.values()):.2f}" for end in (min, max))
    detail = (
        f"In {counted(basis.n_refits, 'refit')} on {KEPT_SHARE:.0%} of the samples, the clusters' "
        f"Jaccard indices were {low}{f' to {high}' * (low != high)}. From {STABLE} a cluster "
        f"counts as stable, and below {DISSOLVED} it has dissolved."
    )
    weak = [cluster for cluster, figure in figures.items() if figure < STABLE]
    if not weak:
        return [Finding("Every cluster comes back in a refit.", detail)]
    if len(weak) == len(figures):
        return [Finding("No cluster is stable.", detail, caution=True)]
    which = f"Cluster {weak[0]} is" if len(weak) == 1 else f"Clusters {joined(weak, 8)} are"
    return [Finding(f"{which} not stable.", detail, caution=True)]


def _omissions(basis: Basis) -> list[Finding]:
    if not basis.omissions:
        return []
    changing = decisive(basis)
    if not changing:
        worst = min(basis.omissions, key=lambda each: each.ari)
        detail = f"Leaving out {worst.view!r} changes them most, to an ARI of {worst.ari:.2f}."
        if worst.ari < _DECISIVE_SHARE:
            return [Finding("The clusters change without a view, as they do in any refit.", detail)]
        return [Finding("The clusters largely persist when a view is left out.", detail)]
    listed = joined(f"{each.ari:.2f} without {each.view!r}" for each in changing)
    detail = f"A refit has an ARI with these clusters of {listed}."
    if rivals := [repr(each.view) for each in changing if each.confidence >= CONFIDENT]:
        detail += (
            f" Without {' or '.join(rivals)}, the rest give a confident grouping of their own. "
            "Which one matters depends on your question."
        )
        return [Finding("The views support different groupings.", detail, caution=True)]
    names = joined(repr(each.view) for each in changing)
    return [Finding(f"The clusters rest on {names}.", detail, caution=True)]


def _covariate(found: Covariate) -> Finding:
    write = rounded if found.name == "depth" else percent
    (low, least), (high, most) = found.lowest, found.highest
    detail = (
        f"They explain {percent(found.explained)} of the variance in its ranks: the median is "
        f"{write(least)} in cluster {low} and {write(most)} in cluster {high}. That may be a "
        "real difference between the groups, or one of measurement."
    )
    return Finding(f"The clusters follow the {found.name} in {found.view!r}.", detail, caution=True)
