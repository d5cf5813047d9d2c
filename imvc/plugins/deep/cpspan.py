"""CPSPAN: autoencoders aligned through paired samples and matched prototypes."""

from itertools import combinations
from typing import Any

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from imvc import Context, NonNegative, Representation, Views
from imvc.numerics.kmeans import kmeans
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.networks import row_shares
from imvc.numerics.types import Array
from imvc.plugins.deep.batches import Batch, Batcher
from imvc.plugins.deep.stage import DeepStage, Networks
from imvc.plugins.deep.training import Phase, Terms, Trainer


class Cpspan(DeepStage, Representation):
    """Per-view autoencoders, aligned through paired samples and matched prototypes.

    Jin, Wang, Dong, Liu and Zhu, "Deep Incomplete Multi-view Clustering with Cross-view Partial
    Sample and Prototype Alignment", CVPR 2023.

    After pretraining on the first term alone, it minimises::

        sum_v mse(decoder_v(z_v), x_v)
          + alpha sum_{u<v} mean (1 - cos(z_u, z_v))^2     over the samples with both views
          + beta sum_{u<v} mse(C_u, P_uv C_v)

    where C_v holds the k-means centres of view v's codes and P_uv is a permutation. It returns the
    codes of the observed rows; the stage `code-fill` completes them.

    Departures: each round finds P_uv exactly, by the Hungarian algorithm, and gradients reach the
    centres through each batch's cluster means. The defaults are smaller and shorter than the
    paper's, add input noise, and centre the codes.

    Parameters
    ----------
    sample_weight : float
        alpha. Much larger values collapse the codes onto a few directions.
    prototype_weight : float
        beta.
    centre_codes : bool
        Subtract each view's mean code before taking cosines, and from the result.
    """

    sample_weight: NonNegative = 0.02
    prototype_weight: NonNegative = 0.02
    centre_codes: bool = True

    def fit(self, views: Views, context: Context) -> Views:
        self._learn(views, context)
        return self.apply(views)

    def apply(self, views: Views) -> Views:
        codes = self._evaluate(views)
        return views.with_values(each[view.rows] for each, view in zip(codes, views, strict=True))

    def infer(self, networks: Networks, batch: Batch) -> Tensor:
        return networks["encoder"](batch.values)

    def train(self, trainer: Trainer) -> Networks:
        encoder, decoder = trainer.autoencoder(self.hidden, self.code_size)
        phase = Phase(self.pretrain_epochs, 100, self.pretrain_learning_rate)
        trainer.pretrain(phase, encoder + decoder)
        prototypes = None
        if self.prototype_weight and trainer.n_views > 1:
            prototypes = Prototypes(trainer.batcher, trainer.context.n_clusters, trainer.rng)

        def all_codes() -> Array:
            return trainer.batcher.evaluate(lambda batch: encoder(batch.values))

        def refresh() -> None:
            if prototypes is not None:
                prototypes.update(all_codes())

        def terms(batch: Batch) -> Terms:
            codes = encoder(batch.inputs)
            found: Terms = {"reconstruction": (1, trainer.error(decoder(codes), batch))}
            # A cosine is near 1 for any two codes far from the origin, however unrelated.
            compared = codes - row_shares(batch.mask).mT @ codes if self.centre_codes else codes
            found["samples"] = (self.sample_weight, sample_alignment(compared, batch.mask))
            if prototypes is not None:
                found["prototypes"] = (self.prototype_weight, prototypes.alignment(codes, batch))
            return found

        phase = Phase(self.epochs, 300, self.learning_rate)
        trainer.train(phase, terms, (encoder + decoder).parameters(), refresh=refresh)
        if self.centre_codes:
            sums = np.einsum("vnh,nv->vh", all_codes(), trainer.views.mask)
            means = trainer.batcher.tensor(sums / trainer.views.mask.sum(axis=0)[:, None])
            encoder.layers[-1].bias = encoder.layers[-1].bias - means[:, None]
        return {"encoder": encoder}


def sample_alignment(codes: Tensor, mask: Tensor) -> Tensor:
    """Sum over pairs of views the mean of (1 - cosine)^2 over the samples that have both."""
    directions = torch.nn.functional.normalize(codes, dim=-1, eps=1e-8).transpose(0, 1)
    present = mask.transpose(0, 1)
    paired = (present * present.mT).triu(diagonal=1)
    shares = paired / paired.sum(dim=0).clamp(min=1)
    return ((1 - directions @ directions.mT).square() * shares).sum()


class Prototypes:
    """Each view's k-means clusters, and their one-to-one matching for each pair of views."""

    def __init__(self, batcher: Batcher, n_clusters: int, rng: np.random.Generator) -> None:
        self._batcher, self._rng = batcher, rng
        self.n_clusters = min(n_clusters, *(view.n_observed for view in batcher.views))
        self._centres: list[Any] = [None] * len(batcher.views)
        self._labels = np.full(batcher.views.mask.T.shape, -1)

    def update(self, codes: Array) -> None:
        """Cluster each view's observed codes from its last centres, and match the clusters."""
        k = self.n_clusters
        for position, view in enumerate(self._batcher.views):
            start = self._centres[position]
            points = codes[position, view.rows]
            found = kmeans(points, k, self._rng, n_init=3, max_iter=10, start=start)
            self._centres[position], self._labels[position, view.rows] = found.centres, found.labels
        matches = []
        for one, other in combinations(range(len(codes)), 2):
            costs = squared_distances(self._centres[one], self._centres[other])
            matches.append(np.add(linear_sum_assignment(costs), [[one * k], [other * k]]))
        self._matches = self._batcher.indices(np.hstack(matches))
        self._stored = self._batcher.tensor(self._centres)

    def alignment(self, codes: Tensor, batch: Batch) -> Tensor:
        """Sum over pairs of views the mean squared gap between the batch's matched prototypes."""
        members = self._labels[:, None, batch.samples] == np.arange(self.n_clusters)[:, None]
        counts = members.sum(axis=2, keepdims=True)
        stand_ins = self._stored * self._batcher.tensor(counts == 0)
        means = torch.baddbmm(stand_ins, self._batcher.tensor(members / counts.clip(1)), codes)
        left, right = (means.flatten(0, 1).index_select(0, side) for side in self._matches)
        return (left - right).square().sum() / means[0].numel()
