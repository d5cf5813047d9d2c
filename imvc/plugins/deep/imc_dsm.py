"""IMC-DSM: partial multi-view NMF, with a graph penalty, of features that encoders learn."""

import numpy as np
from torch import Tensor

from imvc import Consensus, Context, Count, Fusion, NonNegative, Views
from imvc.numerics.graphs import neighbor_graph, scatter_graphs, spectral_embedding, symmetrize
from imvc.numerics.kmeans import kmeans
from imvc.numerics.linalg import one_hot, reciprocal, unit_rows
from imvc.numerics.neighbors import nearest_neighbors
from imvc.numerics.nmf import mixed_nnls, nnls
from imvc.numerics.types import Array, Matrix
from imvc.plugins.deep.batches import Batch
from imvc.plugins.deep.losses import squared_error
from imvc.plugins.deep.stage import DeepStage, Networks
from imvc.plugins.deep.training import Phase, Terms, Trainer

_PASSES_PER_ROUND = 5
_PLACING_SWEEPS = 50


class ImcDsm(DeepStage, Fusion):
    """Factorise what each view's encoder extracts, with one factor for all views.

    Zhao, Chen, Yang, Wang and Leung, "Incomplete multi-view clustering via deep semantic
    mapping", Neurocomputing 275, 2018.

    With A_v the sigmoid codes of view v, H_v the rows of H that have it, and L_v the Laplacian of
    its neighbour graph, it minimises over the encoders, H >= 0 and B_v >= 0::

        sum_v |A_v - H_v B_v|^2 + alpha tr(H_v' L_v H_v)

    A new sample's row of H minimises the same terms, with the training rows held fixed.

    Departures: constant codes would make the objective 0, so the encoders keep a reconstruction
    loss and the bases are rescaled after each pass. Coordinate descent replaces multiplicative
    updates, H starts from a spectral clustering of the summed graphs, and any number of views is
    allowed. The layer sizes and the schedule are ours.

    Parameters
    ----------
    n_factors : int or None
        The columns of H. None is the number of clusters.
    n_neighbors : int
        Neighbours in each view's graph, whose edges weigh 1 / n_neighbors.
    graph_weight : float
        alpha.
    """

    keeps_samples = True

    code_size: Count = 64
    n_factors: Count | None = None
    n_neighbors: Count = 10
    graph_weight: NonNegative = 1.0

    def fit(self, views: Views, context: Context) -> Consensus:
        self._learn(views, context)
        self.known_ = [(view.values, view.rows) for view in views]
        return Consensus(embedding=self.factor_)

    def apply(self, views: Views) -> Consensus:
        features = self._evaluate(views)
        pull, degrees = (
            np.zeros((views.n_samples, self.factor_.shape[1])),
            np.zeros(views.n_samples),
        )
        for view, (values, rows) in zip(views, self.known_, strict=True):
            if view.n_observed:
                neighbors, _ = nearest_neighbors(values, self.n_neighbors, view.values)
                pull[view.rows] += self.graph_weight * self.factor_[rows[neighbors]].mean(axis=1)
                degrees[view.rows] += self.graph_weight
        start = pull * reciprocal(degrees)[:, None]
        placed = solve_factor(
            features, views.mask, self.bases_, degrees, pull, start, _PLACING_SWEEPS
        )
        return Consensus(embedding=placed)

    def infer(self, networks: Networks, batch: Batch) -> Tensor:
        return networks["encoder"](batch.values) * batch.mask

    def train(self, trainer: Trainer) -> Networks:
        size, views = self.code_size, trainer.views
        encoder, decoder = trainer.autoencoder(self.hidden, size, code="sigmoid")
        networks = {"encoder": encoder}
        trainer.pretrain(
            Phase(self.pretrain_epochs, 200, self.pretrain_learning_rate), encoder + decoder
        )
        graphs = [self._graph(view.values) for view in views]
        graph = scatter_graphs(graphs, [view.rows for view in views], views.n_samples)
        rank = min(self.n_factors or trainer.context.n_clusters, views.n_samples)
        labels = kmeans(
            unit_rows(spectral_embedding(graph, rank)), rank, trainer.rng, n_init=3
        ).labels
        self.factor_ = one_hot(labels, rank) + 0.2 / rank
        self.bases_ = np.zeros((len(views), rank, size))
        penalty = self.graph_weight * graph

        def factorize() -> None:
            features = trainer.batcher.evaluate(lambda batch: self.infer(networks, batch))
            for _ in range(_PASSES_PER_ROUND):
                factor, bases = improve(features, views.mask, penalty, self.factor_, self.bases_)
                # Otherwise a shrinking factor and growing bases would escape the graph penalty.
                lengths = np.sqrt(np.square(bases).sum(axis=(0, 2)) / len(bases))
                self.factor_, self.bases_ = factor * lengths, bases * reciprocal(lengths)[:, None]

        def terms(batch: Batch) -> Terms:
            codes = encoder(batch.inputs)
            targets = trainer.batcher.tensor(self.factor_[batch.samples] @ self.bases_)
            return {
                "reconstruction": (1, trainer.error(decoder(codes), batch)),
                "factorization": (1, squared_error(codes, targets, batch.mask, size)),
            }

        phase = Phase(self.epochs, 100, self.learning_rate)
        trainer.train(phase, terms, (encoder + decoder).parameters(), refresh=factorize)
        factorize()
        return networks

    def _graph(self, values: Matrix) -> Matrix:
        neighbors, _ = nearest_neighbors(values, self.n_neighbors)
        return symmetrize(
            neighbor_graph(neighbors, np.ones(neighbors.shape) / max(1, neighbors.shape[1]))
        )


def improve(
    features: Array, mask: Array, graph: Matrix, factor: Array, bases: Array
) -> tuple[Array, Array]:
    """Lower the objective over the bases and then the factor. `features` are zero where missing."""
    bases = np.array(
        [
            nnls(factor[observed].T @ factor[observed], factor.T @ values, basis, 2)
            for values, observed, basis in zip(features, mask.T, bases, strict=True)
        ]
    )
    # The Laplacian is at most twice the degrees, which bounds the penalty one row at a time.
    degrees = graph.sum(axis=1)
    pull = graph @ factor + degrees[:, None] * factor
    return solve_factor(features, mask, bases, 2 * degrees, pull, factor, 1), bases


def solve_factor(
    features: Array,
    mask: Array,
    bases: Array,
    ridge: Array,
    pull: Array,
    start: Array,
    n_sweeps: int,
) -> Array:
    """Lower, for each row h >= 0, its views' residuals plus ``ridge * h @ h - 2 * pull @ h``."""
    grams = np.concatenate([bases @ bases.mT, np.eye(bases.shape[1])[None]])
    cross = (features @ bases.mT).sum(axis=0) + pull
    return mixed_nnls(grams, np.vstack([mask.T, ridge]), cross.T, start.T, n_sweeps).T
