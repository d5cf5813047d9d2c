"""A methods section, put together from the fitted stages and from the analyses that were run."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from imvc.core.kinds import Kind
from imvc.core.registry import registry
from imvc.core.stages import Stage
from imvc.evaluation import recurrence
from imvc.evaluation.fitted import count_batches, count_clusters
from imvc.evaluation.significance import N_PERMUTATIONS
from imvc.io.results.clustering import versions
from imvc.model.landmarks import landmark_count
from imvc.model.pipeline import Pipeline
from imvc.report.analysis import Analysis
from imvc.report.terminal import plain
from imvc.report.wording import counted, joined

_REFERENCES = {
    "Benjamini and Hochberg, 1995": "Benjamini Y, Hochberg Y. Controlling the false discovery "
    "rate: a practical and powerful approach to multiple testing. J R Stat Soc B 57:289–300, 1995.",
    "Kaplan and Meier, 1958": "Kaplan EL, Meier P. Nonparametric estimation from incomplete "
    "observations. J Am Stat Assoc 53:457–481, 1958.",
    "Kruskal and Wallis, 1952": "Kruskal WH, Wallis WA. Use of ranks in one-criterion variance "
    "analysis. J Am Stat Assoc 47:583–621, 1952.",
    "Mantel, 1966": "Mantel N. Evaluation of survival data and two new rank order statistics "
    "arising in its consideration. Cancer Chemother Rep 50:163–170, 1966.",
    "Rousseeuw, 1987": "Rousseeuw PJ. Silhouettes: a graphical aid to the interpretation and "
    "validation of cluster analysis. J Comput Appl Math 20:53–65, 1987.",
}
_TESTS = {
    "chi-square": "Pearson's chi-square test without continuity correction",
    "Fisher exact": "Fisher's exact test",
    "Kruskal-Wallis": "the Kruskal-Wallis test (Kruskal and Wallis, 1952)",
}
# What would start markup or a link. An underscore within a word does neither.
_MARKUP = re.compile(r"[\\`*\[\]|~$@]|(?<![^\W_])_|_(?![^\W_])|&(?=[#\w])|:(?=//)|(?<=www)\.", re.I)


def describe_methods(analysis: Analysis) -> str:
    """Return, as Markdown, what was done to each view and with the result, and the citations."""
    paragraphs, references = methods_text(analysis)
    listed = "\n".join(f"- {_escaped(reference)}" for reference in references)
    parts = ["# Methods", *map(_escaped, paragraphs), *["## References", listed] * bool(listed)]
    return "\n\n".join(parts) + "\n"


def methods_text(analysis: Analysis) -> tuple[list[str], list[str]]:
    """Return the paragraphs and the references as plain text."""
    model, papers = analysis.model, _papers(analysis.model)
    parts = [
        [*_data(analysis), *_method(analysis, papers), *_count(analysis)],
        [*_basis(analysis), *_features(analysis)],
        [*_associations(analysis), *_survival(analysis), *_recurrence(analysis)],
    ]
    used = versions(model, ["statsmodels"] * bool(analysis.survival))
    parts.append([f"Software: {joined(f'{name} {number}' for name, number in used.items())}."])
    paragraphs = [" ".join(sentences) for sentences in parts if sentences]
    cited = [full for short, full in _REFERENCES.items() if any(short in p for p in paragraphs)]
    return paragraphs, sorted([*cited, *(f"{paper}." for paper in set(papers.values()))])


def _data(analysis: Analysis) -> Iterator[str]:
    model, views = analysis.model, analysis.digest.views
    n, sizes = len(model.labels_), model.mask_.sum(axis=0)
    forms = [
        counted(view.features, "feature") if view.kind == Kind.FEATURES else f"as {view.kind}"
        for view in views.itertuples()
    ]
    described = [
        f"{name!r} ({counted(size, 'sample')}, {form})"
        for name, size, form in zip(views.index, sizes, forms, strict=True)
        if size
    ]
    yield f"The {counted(n, 'sample')} had {counted(len(described), 'view')}: {joined(described)}."
    if n_partial := np.count_nonzero(~model.mask_.all(axis=1)):
        yield f"Samples that lacked a view ({n_partial:,}) were kept."
    if (n_batches := count_batches(model)) > 1:
        yield (
            f"The samples came in {n_batches:,} batches, whose differences were removed from each "
            "view before the clusters were assigned. Markers are of the uncorrected values."
        )
    if empty := [f"{count:,} in {name!r}" for name, count in views["empty"].items() if count]:
        yield (
            f"Empty cells within a view ({joined(empty)}) were filled with their feature's "
            "training mean before clustering."
        )


def _method(analysis: Analysis, papers: dict[str, str]) -> Iterator[str]:
    model, k = analysis.model, count_clusters(analysis.model)
    method = (
        f"imvc's method {model.name!r}" if _registered(model) else f"the imvc recipe {model.name!r}"
    )
    method += f" ({papers['']})" if "" in papers else ""
    if analysis.is_second_cohort:
        yield (
            f"They were placed, without refitting, in the {counted(k, 'cluster')} that {method} "
            f"had found in {counted(model.n_samples_seen_, 'sample')}, with the seed {model.seed_}."
        )
    else:
        yield f"They were clustered by {method}, with the seed {model.seed_}."
    steps = (f"({n}) {_stage(stage, papers)}" for n, stage in enumerate(model.stages_, start=1))
    yield f"Its stages were: {'; '.join(steps)}."
    kinds = analysis.digest.views["kind"]
    for name, kind in kinds[kinds != Kind.FEATURES].items():
        start = next((n for n, s in enumerate(model.stages_, start=1) if kind in s.takes), 1)
        yield f"The view {name!r} entered at stage {start}."
    alike: dict[str, list[str]] = {}
    for name, choices in model.choices_.items():
        if choices:
            alike.setdefault("; ".join(choices), []).append(repr(name))
    for chosen, names in alike.items():
        yield f"For {joined(names)}, the stages chose: {chosen}."
    if model.view_weights_ is not None:
        pairs = zip(model.view_names_, model.view_weights_, strict=True)
        weights = joined(f"{weight:.2f} for {name!r}" for name, weight in pairs)
        yield f"The learned view weights were {weights}."
    n_fitted = model.n_samples_seen_
    if not analysis.is_second_cohort and n_fitted > len(model.labels_):
        yield f"The model learned from a stream of {n_fitted:,} samples."
    elif model.landmarks is not None and (kinds == Kind.FEATURES).all():
        n_landmarks = landmark_count(model.landmarks, k)
        if n_fitted > n_landmarks:
            n_drawn = "some thousands" if model.state_.hierarchy else f"{n_landmarks:,}"
            yield f"The stages were fitted on {n_drawn} of the samples, and then placed all."


def _stage(stage: Stage, papers: dict[str, str]) -> str:
    spec = registry().stages.get(stage.name)
    summary = spec.summary if spec else (vars(type(stage)).get("__doc__") or "").partition("\n")[0]
    details = [f"{key} = {value}" for key, value in stage.get_params().items() if value is not None]
    details += [papers[stage.name]] if stage.name in papers else []
    quoted = f", “{summary.rstrip('.')}”" if summary else ""
    return f"{stage.name}{quoted}" + (f" ({', '.join(details)})" if details else "")


def _stage_names(entries: Any) -> list[str]:
    return [entry if isinstance(entry, str) else next(iter(entry)) for entry in entries]


def _registered(model: Pipeline) -> bool:
    """Tell whether the model is the method whose name it has, or a preset, with no swaps."""
    spec = registry().methods.get(model.name)
    own = [stage.name for stage in model.stages_ if not stage.corrects_batches]
    return spec is not None and own in map(_stage_names, [spec.stages, *spec.presets.values()])


def _papers(model: Pipeline) -> dict[str, str]:
    """Return the method's paper under ``""``, or that of each stage that is one paper's own."""
    methods = registry().methods
    if _registered(model):
        return {"": paper} if (paper := methods[model.name].paper) else {}
    found = {}
    for stage in model.stages_:
        papers = {m.paper for m in methods.values() if stage.name in _stage_names(m.stages)}
        if stage.name in methods and methods[stage.name].paper in papers:
            papers = {methods[stage.name].paper}
        if len(papers) == 1 and (paper := papers.pop()):
            found[stage.name] = paper
    return found


def _count(analysis: Analysis) -> Iterator[str]:
    k = count_clusters(analysis.model)
    if choice := analysis.choice:
        tried = [row["k"] for row in choice["scores"]]
        is_run = len(tried) > 2 and tried == list(range(tried[0], tried[-1] + 1))
        among = f"{tried[0]} to {tried[-1]}" if is_run else joined(tried)
        yield f"The number of clusters, {k}, was chosen from {among}. {choice['rule']}"
        yield choice["reason"]
    elif tree := analysis.model.state_.hierarchy:
        yield f"The {k} clusters are a level of a tree, whose levels have {joined(tree.counts)}."
    elif not analysis.is_second_cohort:
        yield f"The number of clusters, {k}, was set by the analyst."


def _basis(analysis: Analysis) -> Iterator[str]:
    if (basis := analysis.basis) is None:
        return
    yield (
        "Cluster structure was tested by the clearest density valley in each view's principal "
        "components, against a factor copula with the view's values and leading correlations."
    )
    if count_batches(analysis.model) > 1:
        yield "That test looked within the largest batches, and not between them."
    if not analysis.choice:
        yield basis.structure.reason
    if basis.n_refits:
        yield (
            f"Stability is each cluster's mean Jaccard index in {counted(basis.n_refits, 'refit')} "
            f"on 80% of {basis.n_samples:,} samples."
        )
    if basis.omissions:
        names = joined(repr(each.view) for each in basis.omissions)
        yield f"The method was also refitted without each of {names}."


def _features(analysis: Analysis) -> Iterator[str]:
    if len(analysis.digest.markers):
        yield (
            "Markers were ranked by Hedges' g between each cluster and all other samples, on the "
            "observed input values. They were not tested, since the clusters rest on them."
        )
    if analysis.digest.variance.size:
        yield (
            "The share of a view that a dimension of the embedding explains is its mean squared "
            "correlation with the view's features."
        )
    if 1 < len(np.unique(analysis.model.labels_)) < len(analysis.model.labels_):
        yield "Silhouettes (Rousseeuw, 1987) use Euclidean distances in the embedding."


def _associations(analysis: Analysis) -> Iterator[str]:
    if (table := analysis.associations) is None or table.empty:
        return
    but = ", but for the batches," * (analysis.model.batch_ is not None)
    yield f"The annotation table was joined by sample ID, and{but} was not given to the clustering."
    if repeated := analysis.clustered_annotations:
        yield f"The views, however, also had columns named {joined(map(repr, repeated))}."
    counts = table["test"].str.removesuffix(" permutation").value_counts()
    if used := [f"{counts[test]:,} by {words}" for test, words in _TESTS.items() if test in counts]:
        yield f"Each was tested against the clusters in the samples that had it: {joined(used)}."
    if n_permuted := table["test"].str.endswith(" permutation").sum():
        yield (
            f"Where expected counts were small ({counted(n_permuted, 'test')}), the p-values came "
            f"from up to {N_PERMUTATIONS:,} permutations."
        )
    if len(table) > 1:
        yield (
            f"The false discovery rate was controlled over all {len(table):,} tests "
            "(Benjamini and Hochberg, 1995)."
        )


def _survival(analysis: Analysis) -> Iterator[str]:
    if (found := analysis.survival) is None:
        return
    samples, events = found.clusters[["samples", "events"]].sum()
    yield (
        f"Survival curves (Kaplan and Meier, 1958) describe {counted(samples, 'sample')} with "
        f"{counted(events, 'event')}. {found.follow_up.reading}"
    )
    if found.test:
        permuted = (
            f", with a p-value from up to {N_PERMUTATIONS:,} permutations" * found.is_permuted
        )
        adjusted = f", both alone and adjusted for {joined(map(repr, found.covariates))}"
        yield (
            f"The clusters were compared by the log-rank test (Mantel, 1966){permuted}. Hazard "
            f"ratios against cluster {found.reference}, with Wald's 95% intervals, came from Cox "
            f"regression with Efron's handling of ties{adjusted * bool(found.covariates)}. "
            "Proportional hazards were assumed, and not tested."
        )


def _recurrence(analysis: Analysis) -> Iterator[str]:
    if analysis.n_shared:
        yield f"Of the sample IDs, {analysis.n_shared:,} were also in the first cohort."
    if analysis.recurrence is None:
        return
    yield (
        f"A cluster's markers (its {recurrence.N_MARKERS} strongest in the first cohort, at most) "
        f"were said to recur if they retained {recurrence.MIN_RETAINED:.0%} of their effect, and "
        f"more than in each of {recurrence.N_SHUFFLES} placings of this cohort with every feature "
        "shuffled."
    )
    if len(analysis.recurrence.outcomes):
        yield (
            "A trait that set a cluster apart in the first cohort was said to recur if it differed "
            "from the other clusters in the same direction, with a two-sided p < 0.05."
        )


def _escaped(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", plain(text).replace("\n", " "))
    return re.sub(r"<(?! )", "&lt;", text)
