"""IntegrAO's second step: graph encoders whose codes keep each graph and agree across views."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

import imvc
from imvc.numerics.graphs import symmetrize
from imvc.numerics.linalg import TINY, dense, reciprocal, stochastic_rows
from imvc_omics.graph_networks import Stack, Terms, to_numpy
from imvc_omics.similarity import neighborhood, strongest

_EXAGGERATION = 4.0


@torch.no_grad()
def divergence(codes: Tensor, target: Tensor, exaggeration: float) -> tuple[Tensor, Tensor]:
    """Return t-SNE's KL(p ‖ q), less the entropy term, and its gradient with p exaggerated.

    Working the gradient out by hand spares autograd's many n x n arrays.
    """
    lengths = codes.square().sum(dim=1, keepdim=True) + 0.5
    spans = torch.addmm(lengths, codes, codes.T, alpha=-2).add_(lengths.T).clamp_(min=1)
    attraction = torch.dot(target.flatten(), spans.log().flatten())
    kernel = spans.reciprocal_().fill_diagonal_(0)
    total = kernel.sum().clamp(min=TINY)
    forces = torch.add(target, kernel, alpha=-1 / (exaggeration * total.item())).mul_(kernel)
    gradient = 4 * exaggeration * (forces.sum(dim=1, keepdim=True) * codes - forces @ codes)
    return attraction + total.log(), gradient


def misalignment(stack: Stack, views: imvc.Views) -> Callable[[Tensor], Tensor]:
    """Return the map from codes to their squared differences over all pairs of views."""
    shared = np.triu(views.mask.T.astype(float) @ views.mask, 1)
    per_pair = shared.sum() / max(np.count_nonzero(shared), 1)
    # Among a sample's m codes, the squared differences sum to m times those from their mean.
    weights = stack.spread(stack.tensor(views.counts[:, None] / (per_pair or 1)))

    def total(codes: Tensor) -> Tensor:
        gaps = codes - stack.spread(stack.mean(codes))
        return (gaps.square() * weights).sum() / codes.shape[-1]

    return total


class Integrao(imvc.Fusion):
    """Encode each view so that its codes keep its graph, and a sample's codes agree.

    Ma et al., "Moving towards genome-wide data integration for patient stratification with
    Integrate Any Omics", Nature Machine Intelligence 7, 2025. Each view has two GraphSAGE layers,
    on the strongest edges of its graph, and all share a head. With p_v the graph without its
    diagonal, scaled to sum 1, and q_v proportional to 1 / (1 + ‖z_i - z_j‖²), it minimises

        Σ_v KL(p_v ‖ q_v) + Σ_{u<v} the mean squared difference of their shared samples' codes.

    Attraction counts four times in the first tenth of training. The embedding is a sample's mean
    code. The loss is that of the authors' program, whose graphs come from ``partial-fusion``.

    Departures: each pair's squared difference is averaged over the mean number of shared samples,
    the head normalises all views' codes together, and the widths and the schedule are ours. Labels
    come from k-means, not from a further graph.

    Parameters
    ----------
    n_neighbors : int
        The edges that a layer averages over; at most a sixth of the view's samples are used.
    hidden : int
        The width between a view and its code.
    code_size : int
    alignment_weight : float
        The weight of the squared differences.
    epochs : int
        Steps of Adam, each on all samples.
    learning_rate : float
    device : str
        Where to train: "auto" (CUDA, then MPS, then the CPU), "cpu", "mps", "cuda" or "cuda:1".
    """

    takes = (imvc.Kind.GRAPHS,)
    also_reads = imvc.Kind.FEATURES

    n_neighbors: imvc.Count = 20
    hidden: imvc.Count = 64
    code_size: imvc.Count = 32
    alignment_weight: imvc.NonNegative = 1.0
    epochs: imvc.NonNegativeInt = 100
    learning_rate: imvc.Positive = 0.01
    device: str = "auto"

    def memory(self, views: imvc.Views, n_clusters: int) -> float:
        squares = [view.n_observed**2 for view in views]
        return 16.0 * sum(squares) + 32 * max(squares)

    @imvc.torch_limits()
    def fit(self, views: imvc.Views, context: imvc.Context) -> imvc.Consensus:
        stack, targets, neighbors = Stack(views.source, context, self.device), [], []
        for view in views:
            graph = symmetrize(dense(view.values))
            np.fill_diagonal(graph, 0)
            targets.append(stack.tensor(graph * reciprocal(graph.sum())))
            k = min(self.n_neighbors, neighborhood(None, view.n_observed, context))
            kept = sparse.csr_array(strongest(graph, k))
            neighbors.append(stochastic_rows((kept + kept.T).sign()))
        average = stack.propagation(neighbors)
        # Interleaving keeps a narrow view's padding at the end, where its network expects it.
        inputs = torch.stack([stack.features, average(stack.features)], dim=-1).flatten(2)
        size = self.code_size
        first = stack.network([2 * width for width in stack.widths], self.hidden, output="relu")
        second = stack.network(2 * self.hidden, size)
        head = stack.network(size, size, size, n_stacked=1, hidden="leaky", batch_norm=True)
        gaps = misalignment(stack, views)

        def encode() -> Tensor:
            rows = first(inputs)
            rows = second(torch.cat([rows, average(rows)], dim=-1))
            return head(rows.view(1, -1, size), stack.mask.view(1, -1, 1)).view(rows.shape)

        def terms(epoch: int) -> Terms:
            codes, exaggeration = encode(), _EXAGGERATION if 10 * epoch < self.epochs else 1.0
            loss, slopes = codes.new_zeros(()), torch.zeros_like(codes)
            for own, slope, target in zip(codes.detach(), slopes, targets, strict=True):
                if len(target) > 1:
                    part, slope[: len(target)] = divergence(
                        own[: len(target)], target, exaggeration
                    )
                    loss += part
            return {
                # This has the value of `loss` and the gradient `slopes`.
                "graphs": (1.0, loss + ((codes - codes.detach()) * slopes).sum()),
                "alignment": (self.alignment_weight, gaps(codes)),
            }

        stack.train(terms, [first, second, head], self.epochs, self.learning_rate)
        return imvc.Consensus(embedding=to_numpy(stack.mean(encode())))
