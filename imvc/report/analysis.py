"""Everything that a study asks of a clustering, computed once for all its outputs."""

from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from imvc.core.errors import ParameterError
from imvc.evaluation.annotated import annotated
from imvc.evaluation.associations import association_table, by_strength, cluster_traits
from imvc.evaluation.basis import Basis, find_basis
from imvc.evaluation.cluster_count import Choice
from imvc.evaluation.features import Explanation, explain_embedding, rank_markers
from imvc.evaluation.fitted import views_behind
from imvc.evaluation.recurrence import Recurrence, recurrence
from imvc.evaluation.structure import structure_behind
from imvc.evaluation.survival import Survival, survival
from imvc.inputs.cells import text_array
from imvc.inputs.schema import source_columns
from imvc.io.annotations.table import Annotations, Names
from imvc.io.results.first_cohort import FirstCohort, read_first_cohort
from imvc.model.pipeline import Pipeline
from imvc.numerics.threads import own_threads
from imvc.numerics.types import Array
from imvc.report.digest import Digest, digest

N_SHOWN = 4


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """A clustering with its evidence. `analyze` makes it; what does not apply is None.

    Attributes
    ----------
    model : Pipeline
    markers : DataFrame
        From `rank_markers`.
    dimensions : Explanation
        From `explain_embedding`.
    annotations : Annotations
    associations, traits : DataFrame
        From `associations` and `cluster_traits`.
    survival : Survival
    recurrence : Recurrence
    shown : list of str
        The annotations in the figures.
    basis : Basis
        The test for clusters, the refits, and the covariates that the clusters follow.
    is_second_cohort : bool
        Whether the model placed these samples, and was fitted on others.
    n_shared : int
        How many of a second cohort's samples have the ID of one in the first.
    choice : dict
        How the number of clusters was chosen: the ``rule``, and `Choice.record`.
    command : str
    """

    model: Pipeline
    digest: Digest
    choice: dict[str, Any] | None = None
    command: str | None = None
    markers: pd.DataFrame | None = None
    dimensions: Explanation | None = None
    annotations: Annotations | None = None
    associations: pd.DataFrame | None = None
    traits: pd.DataFrame | None = None
    survival: Survival | None = None
    recurrence: Recurrence | None = None
    shown: list[str] = field(default_factory=list)
    is_second_cohort: bool = False
    n_shared: int = 0
    basis: Basis | None = None

    @property
    def clustered_annotations(self) -> list[str]:
        """The annotations that share their name with a column of a view."""
        if (read := self.annotations) is None:
            return []
        features = set().union(*map(source_columns, self.model.schema_))
        names = [*read.table.columns, *(read.follow_up.columns if read.follow_up else ())]
        return [name for name in names if name.casefold() in features]

    def annotate(self, annotations: Any, show: Names = None) -> Analysis:
        """Return this analysis with other annotations. The parameters are those of `analyze`."""
        labels, read = annotated(self.model, annotations)
        outcome = survival(self.model, read) if read.follow_up else None
        tests = association_table(labels, read, outcome)
        return replace(
            self,
            annotations=read,
            associations=tests,
            traits=cluster_traits(self.model, read),
            survival=outcome,
            shown=read.usable(show) or by_strength(tests)[:N_SHOWN],
        )


@own_threads()
def analyze(
    model: Pipeline,
    views: Any,
    annotations: Any = None,
    *,
    show: Names = None,
    choice: Choice | None = None,
    first: Analysis | str | PathLike[str] | None = None,
    command: str | None = None,
    refits: bool = True,
    mask: Any = None,
) -> Analysis:
    """Find what a clustering rests on and its markers, and test its annotations.

    Parameters
    ----------
    model : Pipeline
        Fitted on `views`, or what ``assign(views)`` returned.
    annotations : Annotations, DataFrame or path
        For survival, pass what `read_annotations` returned.
    show : list of str
        The annotations to draw. By default, the four most strongly associated.
    choice : Choice
        What `choose_k` returned, if it chose this model.
    first : Analysis or path
        If `views` are a second cohort: the first one's analysis, result folder or model file.
    command : str
        The command that reproduces the result.
    refits : bool
        Whether to refit on subsamples and without each view, which costs up to five fits.
    """
    data = views_behind(model, views, mask)
    ranked, explained = rank_markers(model, data), explain_embedding(model, data)
    record = {"rule": choice.rule, **choice.record()} if choice else None
    found = Analysis(
        model, digest(model, data, ranked, explained), record, command, ranked, explained
    )
    if annotations is not None:
        found = found.annotate(annotations, show)
    elif show:
        raise ParameterError("There are no annotations to show.")
    if first is None:
        structure = choice.structure if choice else structure_behind(model, data)
        return replace(found, basis=find_basis(model, data, structure, refits))
    if isinstance(first, Analysis):
        known = FirstCohort(first.markers, first.traits, first.model.sample_ids_)
    else:
        known = read_first_cohort(first)
    markers, traits, earlier = known
    if markers is not None and markers["cluster"].nunique() not in (0, model.state_.n_clusters):
        # They describe another level of the tree.
        markers = traits = None
    pair = None if traits is None or found.traits is None else (traits, found.traits)
    repeated = None if markers is None else recurrence(model, data, markers, pair)
    n_shared = 0 if earlier is None else _count_shared(model.sample_ids_, earlier)
    return replace(found, recurrence=repeated, is_second_cohort=True, n_shared=n_shared)


def _count_shared(ids: Array, earlier: Array) -> int:
    texts = text_array(ids)
    # Mere positions say nothing of who a sample is.
    if np.array_equal(texts, text_array(range(len(ids)))):
        return 0
    return len(set(texts).intersection(text_array(earlier)))
