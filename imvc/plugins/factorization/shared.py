"""The first solver skeleton: one factor, shared by all views."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from imvc import Consensus, Context, Count, Fusion, NonNegative, Views
from imvc.numerics.types import Array
from imvc.plugins.factorization.start import Init
from imvc.plugins.factorization.targets import Target


@dataclass
class SharedState:
    """The variables of a fit. `auxiliary` holds those that a method's penalty adds."""

    targets: list[Target]
    factor: Array
    bases: list[Any]
    auxiliary: Any = None

    @classmethod
    def of(cls, views: Views, factor: Array) -> SharedState:
        """Start from `factor`, with bases of zeros."""
        bases = [np.zeros((factor.shape[1], view.n_features)) for view in views]
        return cls([Target(view) for view in views], factor, bases)

    @property
    def factors(self) -> list[Array]:
        """Each view's rows of the factor."""
        return [self.factor[target.rows] for target in self.targets]


class FactorProblem:
    """The loss of the factor for fixed bases: ``sum_i p_i H_i p_i - 2 p_i @ cross[i]``.

    H_i is the sum of `grams` over the views that sample i has, which `mask` (views, samples) marks.
    """

    def __init__(self, targets: list[Target], bases: list[Array], n_samples: int) -> None:
        self.grams = np.array([basis @ basis.T for basis in bases])
        self._rows = [target.rows for target in targets]
        self.mask = np.zeros((len(targets), n_samples))
        self.cross = np.zeros((n_samples, len(bases[0])))
        for observed, target, basis in zip(self.mask, targets, bases, strict=True):
            observed[target.rows] = 1
            if len(target.rows):
                self.cross[target.rows] += target.project(basis)

    def times(self, factor: Array) -> Array:
        """Return the rows ``p_i @ H_i``."""
        pairs = zip(self.grams, self.mask, strict=True)
        return reduce(np.add, (factor @ gram * m[:, None] for gram, m in pairs))

    def diagonals(self) -> Array:
        """Return the diagonal of each H_i."""
        return self.mask.T @ np.einsum("vjj->vj", self.grams)

    def loss(self, factor: Array) -> float:
        """Return the squared residual, less the data's own squared norm."""
        parts = (factor[rows] for rows in self._rows)
        fitted = sum(np.vdot(p.T @ p, gram) for p, gram in zip(parts, self.grams, strict=True))
        return float(fitted - 2 * np.vdot(self.cross, factor))


class SharedFactor(Fusion):
    """Minimise ``sum_v |X_v - P[rows_v] U_v|^2 + penalty`` by block descent.

    A method supplies the start, the two constrained solves and its penalty.
    """

    init: Init = "shared"
    max_iter: Count = 50
    tol: NonNegative = 1e-4

    def start(self, views: Views, context: Context) -> SharedState:
        """Return the first value of every variable."""
        raise NotImplementedError

    def solve_basis(self, state: SharedState, view: int, gram: Array, cross: Array) -> Array:
        """Return one view's next basis; without a penalty, ``gram @ basis = cross``."""
        raise NotImplementedError

    def solve_factor(self, state: SharedState, problem: FactorProblem) -> Array:
        """Return the next factor."""
        raise NotImplementedError

    def solve_auxiliary(self, state: SharedState) -> None:
        """Update the penalty's own variables, leaving each view's fit as it is."""

    def penalty(self, state: SharedState) -> float:
        """Return the objective's terms other than the fit."""
        raise NotImplementedError

    def step(self, state: SharedState) -> float:
        """Update every block once, and return the objective."""
        loss = 0.0
        for view, (target, factor) in enumerate(zip(state.targets, state.factors, strict=True)):
            state.bases[view] = self.solve_basis(state, view, *target.normal_equations(factor))
            loss += target.squared_norm
            if target.earlier is not None:
                loss += target.earlier.loss(state.bases[view])
        problem = FactorProblem(state.targets, state.bases, len(state.factor))
        state.factor = self.solve_factor(state, problem)
        loss += problem.loss(state.factor)
        self.solve_auxiliary(state)
        return loss + self.penalty(state)

    def solve(self, state: SharedState, context: Context) -> SharedState:
        """Step until the objective settles."""
        context.iterate(lambda: self.step(state), max_iter=self.max_iter, tol=self.tol)
        self.bases_ = state.bases
        return state

    def fit(self, views: Views, context: Context) -> Consensus:
        return Consensus(embedding=self.solve(self.start(views, context), context).factor)
