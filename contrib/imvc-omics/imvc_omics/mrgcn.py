"""MRGCN: graph autoencoders that rebuild both the features and the graphs."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

import imvc
from imvc.numerics.graphs import normalized_affinity, symmetrize, without_loops
from imvc.numerics.networks import row_shares
from imvc.numerics.training import SelfTraining
from imvc.numerics.types import Array, Matrix
from imvc_omics.graph_networks import Stack, Terms, to_numpy

_REFRESH_EVERY = 10


class Mrgcn(imvc.Fusion):
    """Encode each view by graph convolutions, and rebuild all views and graphs from the mean code.

    Yang, Yang, Wang and Su, "MRGCN: cancer subtyping with multi-reconstruction graph convolutional
    network using full and partial multi-omics dataset", Bioinformatics 39, 2023. A layer is
    tanh(Â_v input W + b), with Â_v the normalised graph with loops. Z is a sample's mean code after
    two layers. The loss adds the squared errors of each X_v, decoded from tanh(Z U_v) by two
    layers, and of each graph A_v, decoded as sigmoid(Z Q_v Zᵀ), and the divergence of deep embedded
    clustering. It is that of the authors' program.

    Departures: a sample that lacks a view is in neither its graph nor its losses. The errors are
    means, and the last layer is linear. In each epoch, A_v is scored on one edge and one random
    pair for each sample, so that the cost is linear. Clustering starts halfway, with new centres
    every ten epochs. The widths and the schedule are ours.

    Parameters
    ----------
    hidden : int
        The width between a view and its code.
    code_size : int
    graph_weight : float
        The weight of the graphs' error.
    clustering_weight : float
        The weight of the divergence.
    epochs : int
        Steps of Adam, each on all samples.
    learning_rate : float
    device : str
        Where to train: "auto" (CUDA, then MPS, then the CPU), "cpu", "mps", "cuda" or "cuda:1".
    """

    takes = (imvc.Kind.GRAPHS,)
    also_reads = imvc.Kind.FEATURES

    hidden: imvc.Count = 64
    code_size: imvc.Count = 32
    graph_weight: imvc.NonNegative = 1.0
    clustering_weight: imvc.NonNegative = 1.0
    epochs: imvc.NonNegativeInt = 80
    learning_rate: imvc.Positive = 0.02
    device: str = "auto"

    @imvc.torch_limits()
    def fit(self, views: imvc.Views, context: imvc.Context) -> imvc.Consensus:
        stack = Stack(views.source, context, self.device)
        graphs = [without_loops(symmetrize(view.values)) for view in views]
        looped = (graph + sparse.eye_array(graph.shape[0], format="csr") for graph in graphs)
        smooth = stack.propagation([normalized_affinity(graph) for graph in looped])
        edges, smoothed = stack.joined(graphs), smooth(stack.features)
        hidden, size, widths = self.hidden, self.code_size, stack.widths
        first, second, entry, third = (
            stack.network(*sizes, output="tanh")
            for sizes in [(widths, hidden), (hidden, size), (size, size), (size, hidden)]
        )
        last, pairing = stack.network(hidden, widths), stack.network(size, size)
        shares = row_shares(stack.mask)
        cell_shares = shares / stack.tensor(np.reshape(widths, (-1, 1, 1)))
        head: SelfTraining | None = None

        def encode() -> Tensor:
            return stack.mean(second(smooth(first(smoothed))))

        def terms(epoch: int) -> Terms:
            nonlocal head
            codes = encode()
            own = stack.spread(codes)
            rebuilt = last(smooth(third(smooth(entry(own)))))
            feature_error = ((rebuilt - stack.features).square() * cell_shares).sum()
            partners, joined = sample_pairs(edges, stack.lengths, context.rng)
            others = own.flatten(0, 1).index_select(0, torch.from_numpy(partners).to(own.device))
            scores = (pairing(own) * others.view(2, *own.shape)).sum(dim=-1, keepdim=True)
            misses = scores.sigmoid() - stack.tensor(joined).view(scores.shape)
            found = {
                "features": (1.0, feature_error),
                "graphs": (self.graph_weight, (misses.square() * shares).sum()),
            }
            if self.clustering_weight and (since := epoch - self.epochs // 2) >= 0:
                if since % _REFRESH_EVERY == 0:
                    head = SelfTraining(
                        to_numpy(codes), context.n_clusters, stack.tensor, context.rng
                    )
                divergence = head.divergence(codes, np.arange(len(codes))).mean()
                found["clustering"] = (self.clustering_weight, divergence)
            return found

        networks = [first, second, entry, third, last, pairing]
        stack.train(terms, networks, self.epochs, self.learning_rate)
        return imvc.Consensus(embedding=to_numpy(encode()))


def sample_pairs(edges: Matrix, lengths: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw a neighbour for every row of a stack, then any row of its view; tell which are joined.

    A row without neighbours is paired with itself.
    """
    nodes, degrees = np.arange(edges.shape[0]), np.diff(edges.indptr)
    near, linked = nodes.copy(), degrees > 0
    near[linked] = edges.indices[edges.indptr[:-1][linked] + rng.integers(degrees[linked])]
    owners, places = np.divmod(nodes, lengths.max())
    anyone = nodes - places + rng.integers(lengths[owners])
    return np.concatenate([near, anyone]), np.concatenate([linked, edges[nodes, anyone] > 0])
