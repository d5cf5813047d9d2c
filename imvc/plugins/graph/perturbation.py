"""The fusion step of PIC."""

from functools import partial
from itertools import combinations

import numpy as np

from imvc import Consensus, Context, Fusion, Kind, NonNegative, Views
from imvc.numerics.eigen import top_eigen
from imvc.numerics.graphs import laplacian, normalized_affinity, symmetrize
from imvc.numerics.linalg import TINY
from imvc.numerics.simplex import simplex_qp
from imvc.numerics.threads import THREADS_FROM, threaded_map
from imvc.numerics.types import Array, Matrix


class PerturbationFusion(Fusion):
    """Average the graphs with the weights that least disturb each one's spectral embedding.

    Wang, Zong, Liu, Yang and Zhou, "Spectral Perturbation Meets Incomplete Multi-view Data",
    IJCAI 2019 (PIC). Let N_v be a view's normalised affinity, (U_v, D_v) its c leading eigenpairs
    and N = sum_v w_v N_v. One quadratic programme on the simplex minimises ::

        sum_v ||N U_v - U_v D_v||^2 + beta w' Q w

    where Q is the Laplacian of the views' likeness: pi less the largest angle between two
    embeddings. The result is the c leading eigenvectors of N.

    Departures: the authors' program builds the objective from all n singular vectors, after a
    scaling that depends on their arbitrary signs; this uses the c eigenpairs. `pic` scales views
    with `normalize`, where the authors standardise each sample, which ruins narrow views.

    Parameters
    ----------
    smoothing : float
        beta, relative to the first term: how strongly alike views are given alike weights.
    """

    takes = (Kind.GRAPHS,)
    needs_complete = True

    smoothing: NonNegative = 0.1

    def fit(self, views: Views, context: Context) -> Consensus:
        affinities = [normalized_affinity(symmetrize(view.values)) for view in views]
        solve = partial(top_eigen, k=context.n_clusters, floor=-1)
        pairs = list(threaded_map(solve, affinities, when=views.n_samples >= THREADS_FROM))
        quadratic, linear = residual_terms(affinities, pairs)
        penalty = laplacian(_likeness([vectors for _, vectors in pairs]))
        scale = np.linalg.norm(quadratic) / max(float(np.linalg.norm(penalty)), TINY)
        weights = simplex_qp(quadratic + self.smoothing * scale * penalty, linear)
        fused = sum(weight * each for weight, each in zip(weights, affinities, strict=True))
        start = pairs[weights.argmax()][1]
        _, embedding = top_eigen(fused, context.n_clusters, start=start, floor=-1)
        return Consensus(embedding=embedding, affinity=fused, view_weights=weights)


def residual_terms(
    affinities: list[Matrix], pairs: list[tuple[Array, Array]]
) -> tuple[Array, Array]:
    """Return C and b for which the residual term is ``w' C w - 2 b' w`` plus a constant."""
    quadratic, linear = np.zeros((len(pairs), len(pairs))), np.zeros(len(pairs))
    for values, vectors in pairs:
        images = np.array([(affinity @ vectors).ravel() for affinity in affinities])
        quadratic += images @ images.T
        linear += images @ (vectors * values).ravel()
    return quadratic, linear


def _likeness(embeddings: list[Array]) -> Array:
    likeness = np.zeros((len(embeddings), len(embeddings)))
    for first, second in combinations(range(len(embeddings)), 2):
        cosines = np.linalg.svd(embeddings[first].T @ embeddings[second], compute_uv=False)
        likeness[first, second] = np.pi - np.arccos(min(cosines[-1], 1))
    return likeness + likeness.T
