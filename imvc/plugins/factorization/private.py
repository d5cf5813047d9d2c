"""The second solver skeleton: a factor for each view, pulled towards a consensus."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from imvc import Consensus, Context, Count, Fusion, NonNegative, Positive, View, Views
from imvc.numerics.linalg import reciprocal, row_squares
from imvc.numerics.nmf import fixed_sum_nnls, nnls
from imvc.numerics.types import Array
from imvc.plugins.factorization.start import Init, first_memberships, plain_nmf
from imvc.plugins.factorization.targets import Target

# The factors and the consensus cost little beside a product with the data, and hold each other
# back when the pull is strong, so they move several times for each move of the bases.
_INNER_ROUNDS = 3
_CHAINED_SWEEPS = 3


@dataclass
class PrivateState:
    """The variables of a fit.

    `ties` weighs each row of each factor in the pull, and `auxiliary` holds what a method's
    penalty needs.
    """

    targets: list[Target]
    ties: list[Array]
    factors: list[Array]
    bases: list[Any]
    consensus: Array
    auxiliary: Any = None

    @classmethod
    def of(cls, targets: list[Target], consensus: Array, bases: list[Any]) -> PrivateState:
        """Start every factor at `consensus`, with its rows tied as they are weighted."""
        factors = [consensus[target.rows] for target in targets]
        return cls(targets, [target.weights for target in targets], factors, bases, consensus)

    def average(self) -> None:
        """Set the consensus to the factors' mean, weighted by the ties."""
        total, mass = np.zeros(self.consensus.shape), np.zeros(len(self.consensus))
        for target, tie, factor in zip(self.targets, self.ties, self.factors, strict=True):
            total[target.rows] += factor * tie[:, None]
            mass[target.rows] += tie
        self.consensus = total * reciprocal(mass)[:, None]

    def factorize(self, view: int, factor: Array, context: Context) -> Array:
        """Set one view's variables by its `plain_nmf`, keeping the basis's row sums."""
        factor, basis = plain_nmf(self.targets[view], factor, context.rng)
        if total := self.bases[view][0].sum():
            # A component that has died starts again from the view's old row.
            basis = np.where(basis.any(axis=1, keepdims=True), basis, 1e-9 * self.bases[view])
            sums = basis.sum(axis=1) / total
            self.factors[view], self.bases[view] = factor * sums, basis / sums[:, None]
        return self.factors[view]

    def disagreement(self) -> float:
        """Return the tie-weighted squared distance from the factors to the consensus."""
        parts = zip(self.targets, self.ties, self.factors, strict=True)
        return sum(float(tie @ row_squares(own - self.consensus[t.rows])) for t, tie, own in parts)


class PrivateFactors(Fusion):
    """Minimise ``sum_v loss_v(P_v, U_v) + pull |P_v - P[rows_v]|^2 + penalty`` by block descent.

    A method supplies the start, with each view's `Target`, the two constrained solves and its
    penalty.
    """

    pull: Positive = 1.0
    init: Init = "shared"
    max_iter: Count = 50
    tol: NonNegative = 1e-4

    def start(self, views: Views, context: Context) -> PrivateState:
        """Return the first value of every variable."""
        raise NotImplementedError

    def solve_basis(self, basis: Array, gram: Array, cross: Array) -> Array:
        """Return the basis that follows `basis`; without a constraint, ``gram @ basis = cross``."""
        raise NotImplementedError

    def solve_factor(self, state: PrivateState, view: int, gram: Array, projected: Array) -> Array:
        """Return one view's next factor, from `basis_gram` and ``X @ basis.T``."""
        raise NotImplementedError

    def basis_gram(self, basis: Array) -> Array:
        """Return ``basis @ basis.T``."""
        return basis @ basis.T

    def penalty(self, state: PrivateState) -> float:
        """Return the objective's terms other than the fit and the pull."""
        return 0.0

    def step(self, state: PrivateState) -> float:
        """Update every block, and return the objective."""
        loss = 0.0
        for view, (target, factor) in enumerate(zip(state.targets, state.factors, strict=True)):
            basis = self.solve_basis(state.bases[view], *target.normal_equations(factor))
            state.bases[view] = basis
            if target.earlier is not None:
                loss += target.earlier.loss(basis)
        loss += self.encode(state, _INNER_ROUNDS)
        return loss + self.pull * state.disagreement() + self.penalty(state)

    def encode(self, state: PrivateState, n_rounds: int) -> float:
        """Update the factors and the consensus for fixed bases; return the views' loss."""
        grams = [self.basis_gram(basis) for basis in state.bases]
        projections = [t.project(b) for t, b in zip(state.targets, state.bases, strict=True)]
        for _ in range(n_rounds):
            for view, (gram, projected) in enumerate(zip(grams, projections, strict=True)):
                state.factors[view] = self.solve_factor(state, view, gram, projected)
            state.average()
        return sum(map(Target.loss, state.targets, state.factors, grams, projections, strict=True))

    def solve(self, state: PrivateState, context: Context) -> PrivateState:
        """Step until the objective settles."""
        context.iterate(lambda: self.step(state), max_iter=self.max_iter, tol=self.tol)
        self.bases_ = state.bases
        return state

    def fit(self, views: Views, context: Context) -> Consensus:
        return Consensus(embedding=self.solve(self.start(views, context), context).consensus)


class PrivateNmf(PrivateFactors):
    """`PrivateFactors` with non-negative factors and bases.

    Each row of a basis sums to what a mean row of its view does. That fixes the scale of the
    factors, whose rows then sum to about 1 in every view and can be compared.
    """

    needs_non_negative = True

    def targets(self, views: Views) -> list[Target]:
        """Return what each view's factor fits."""
        raise NotImplementedError

    def majorize(self, state: PrivateState, view: int) -> tuple[Array | float, Array | float]:
        """Bound the penalty by ``ridge[i] |p_i|^2 - 2 push[i] @ p_i`` per unit of a row's weight.

        The bound touches the penalty at the view's present factor. Returns `ridge` and `push`.
        """
        return 0.0, 0.0

    def start(self, views: Views, context: Context) -> PrivateState:
        mixture = first_memberships(views, context, self.init)
        bases = [first_basis(view, mixture) for view in views]
        state = PrivateState.of(self.targets(views), mixture, bases)
        if self.init == "paper":
            self.start_as_published(state, context)
            state.average()
        return state

    def start_as_published(self, state: PrivateState, context: Context) -> None:
        """Turn a random start into the paper's: by default, MultiNMF's chain of plain NMFs."""
        factor = state.consensus
        for view in list(range(len(state.targets))) * _CHAINED_SWEEPS:
            factor = state.factorize(view, factor, context)

    def solve_basis(self, basis: Array, gram: Array, cross: Array) -> Array:
        total = basis[0].sum()
        return fixed_sum_nnls(gram, cross, basis, total) if total else basis

    def solve_factor(self, state: PrivateState, view: int, gram: Array, projected: Array) -> Array:
        ridge, push = self.majorize(state, view)
        cross = projected + self.pull * state.consensus[state.targets[view].rows] + push
        return nnls(gram, cross.T, state.factors[view].T, ridge=self.pull + ridge).T


def first_basis(view: View, mixture: Array) -> Array:
    """Return each component's mean row under `mixture`, scaled to the view's mean row sum."""
    sums = Target(view).correlate(mixture[view.rows] + 1e-9)
    total = view.values.sum() / max(view.n_observed, 1)
    return sums * (total * reciprocal(sums.sum(axis=1)))[:, None]
