"""Stages that every family uses: scaling, filling, concatenation and assignment."""

from imvc import StageSpec, hookimpl

_STAGES = [
    ("unit-rows", "scaling:UnitRows", "Scale each row to length 1."),
    ("unit-columns", "scaling:UnitColumns", "Scale each column to length 1."),
    ("unit-sum", "scaling:UnitSum", "Scale a view so that its rows sum to 1 on average."),
    ("standardize-rows", "scaling:StandardizeRows", "Centre each row, and scale it to length 1."),
    ("standardize", "scaling:Standardize", "Centre each column and divide it by its deviation."),
    ("min-max", "scaling:MinMax", "Map each column to [0, 1]."),
    ("tfidf", "scaling:Tfidf", "Weight counts by inverse document frequency; unit rows."),
    ("normalize", "scaling:Normalize", "Scale raw views of any sort to rows of length about 1."),
    ("non-negative", "signs:SplitSigns", "Split signed columns into two non-negative ones."),
    ("pca", "reduction:Pca", "Keep each view's leading principal components."),
    ("compress", "reduction:Compress", "Reduce only the wide views to principal components."),
    ("correct-batches", "batches.stage:CorrectBatches", "Remove the differences between batches."),
    ("zero-fill", "filling:ZeroFill", "Fill missing rows with zeros."),
    ("mean-fill", "filling:MeanFill", "Fill missing rows with the view's mean."),
    ("neighbor-fill", "imputation:NeighborFill", "Fill missing rows from the nearest samples."),
    ("gaussian-fill", "imputation:GaussianFill", "Fill missing rows from one joint Gaussian."),
    ("concatenate", "concatenation:Concatenate", "Put the views side by side."),
    ("kmeans", "assignment:KMeans", "k-means on the embedding, with restarts."),
    ("spectral", "assignment:Spectral", "Spectral clustering of the consensus graph."),
    ("argmax", "assignment:Argmax", "Give each sample its largest membership."),
]


@hookimpl
def imvc_stages() -> list[StageSpec]:
    """Register the shared stages."""
    return [StageSpec(name, f"{__name__}.{target}", text) for name, target, text in _STAGES]
