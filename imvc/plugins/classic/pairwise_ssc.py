"""Pairwise sparse subspace clustering."""

from itertools import combinations

import numpy as np

from imvc import Consensus, Context, Count, Fusion, Kind, NonNegative, Positive, Views
from imvc.numerics.graphs import neighbor_graph, symmetrize
from imvc.numerics.linalg import row_squares, side_by_side
from imvc.numerics.neighbors import nearest_neighbors
from imvc.numerics.self_expression import Dictionaries, dictionary_bytes, solve_shifted, times
from imvc.numerics.types import Array


class PairwiseSsc(Fusion):
    """Rebuild each sample sparsely from the others, with coefficients that the views agree on.

    Yin, Wu, He and Wang, "Multi-view clustering via pairwise sparse subspace representation",
    Neurocomputing 156, 2015. By reweighted least squares, it minimises ::

        sum_v ||X_v - Z_v X_v||^2 + alpha ||Z_v||_1 + beta sum_{u<v} ||Z_u - Z_v||_1

    with zero diagonals. The consensus graph is the size of the mean of the Z_v.

    Departures: a sample is rebuilt only from its nearest candidates in the joined views, since a
    sweep over all samples takes time n^4. `pairwise-ssc` first keeps 50 principal components.

    Parameters
    ----------
    sparsity : float
        alpha.
    agreement : float
        beta.
    n_candidates : int or None
        None uses all samples, as the paper does.
    max_iter : int
    tol : float
        Stop at this relative change of the objective.
    """

    gives = Kind.AFFINITY
    needs_complete = True

    sparsity: Positive = 0.1
    agreement: NonNegative = 0.01
    n_candidates: Count | None = 20
    max_iter: Count = 20
    tol: NonNegative = 1e-3

    def memory(self, views: Views, n_clusters: int) -> float:
        return len(views) * dictionary_bytes(views.n_samples, self.n_candidates, 0)

    def fit(self, views: Views, context: Context) -> Consensus:
        widest = max(view.n_features for view in views)
        context.require_memory(dictionary_bytes(views.n_samples, self.n_candidates, widest))
        joined = side_by_side([view.values for view in views])
        candidates, _ = nearest_neighbors(joined, self.n_candidates or views.n_samples)
        problems = [_normal_equations(Dictionaries(view.values, candidates)) for view in views]
        size = sum(row_squares(view.values).sum() for view in views)
        # Reweighting is slow to leave zeros and ties, so each view starts at its ridge solution.
        ridge = np.full(candidates.shape, self.sparsity)
        codes = [solve_shifted(grams, ridge, targets) for grams, targets in problems]

        def step() -> float:
            total = size
            for position, (grams, targets) in enumerate(problems):
                shifts = self.sparsity / (2 * _magnitude(codes[position]))
                for other in codes[:position] + codes[position + 1 :]:
                    pull = self.agreement / (2 * _magnitude(codes[position] - other))
                    shifts, targets = shifts + pull, targets + pull * other
                code = codes[position] = solve_shifted(grams, shifts, targets)
                total += np.vdot(code, times(grams, code) - 2 * problems[position][1])
                total += self.sparsity * _magnitude(code).sum()
            gaps = sum(_magnitude(first - second).sum() for first, second in combinations(codes, 2))
            return float(total + self.agreement * gaps)

        context.iterate(step, max_iter=self.max_iter, tol=self.tol)
        graph = neighbor_graph(candidates, np.abs(np.mean(codes, axis=0)))
        return Consensus(affinity=symmetrize(graph))


def _normal_equations(atoms: Dictionaries) -> tuple[Array, Array]:
    return atoms.grams(), atoms.correlate(atoms.points)


def _magnitude(values: Array) -> Array:
    """Return a smooth absolute value."""
    return np.sqrt(values**2 + 1e-8)
