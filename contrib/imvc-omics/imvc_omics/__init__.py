"""The multi-omics methods NEMO and SNF."""

import imvc

IMVC_INTERFACE = 1


@imvc.hookimpl
def imvc_stages() -> list[imvc.StageSpec]:
    """Register the similarity and the two fusions."""
    return [
        imvc.StageSpec(
            "scaled-exponential",
            "imvc_omics.similarity:ScaledExponential",
            "A dense similarity per view, scaled by each sample's neighbourhood.",
        ),
        imvc.StageSpec(
            "nemo", "imvc_omics.nemo:Nemo", "Average neighbourhood graphs over the shared views."
        ),
        imvc.StageSpec(
            "snf", "imvc_omics.snf:Snf", "Diffuse each view's graph through the others."
        ),
    ]


@imvc.hookimpl
def imvc_methods() -> list[imvc.MethodSpec]:
    """Register the methods."""
    return [
        imvc.MethodSpec(
            "nemo",
            ["adaptive-scores", "scaled-exponential", "nemo", "spectral"],
            family="omics",
            summary="Neighbourhood similarities, averaged over the views that two samples share.",
            paper="Rappoport and Shamir, NEMO: cancer subtyping by integration of partial "
            "multi-omic data, Bioinformatics 35(18), 2019",
            cost="n²",
        ),
        imvc.MethodSpec(
            "snf",
            [
                "normalize",
                "neighbor-fill",
                {"scaled-exponential": {"n_neighbors": 20}},
                "snf",
                "spectral",
            ],
            family="omics",
            summary="Similarity network fusion of the completed views.",
            paper="Wang et al., Similarity network fusion for aggregating data types on a genomic "
            "scale, Nature Methods 11, 2014",
            cost="n²",
        ),
    ]
