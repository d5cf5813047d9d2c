"""COMPLETER: codes of high mutual information, and predictors from each view's to the others'."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from imvc import Count, NonNegative
from imvc.plugins.deep.batches import Batch
from imvc.plugins.deep.losses import squared_error
from imvc.plugins.deep.stage import DeepFusion, Networks, fill_along_links, linked_views
from imvc.plugins.deep.training import Phase, Terms, Trainer


class Completer(DeepFusion):
    """Softmax codes that share as much information as they can, and predict one another.

    Lin, Gou, Liu, Li, Lv and Peng, "COMPLETER: Incomplete Multi-view Clustering via Contrastive
    Prediction", CVPR 2021; for more views, Lin et al., "Dual Contrastive Prediction for Incomplete
    Multi-view Representation Learning", TPAMI 2022.

    For two views it minimises::

        -(I(Z_1, Z_2) + alpha (H(Z_1) + H(Z_2))) + lambda_1 prediction + lambda_2 reconstruction

    with prediction switched off in the first phase. A missing code is the mean of its predictions
    from the sample's views, and the embedding is the codes side by side.

    Departures: all pairs of views count equally, and each batch draws one partner for every view.
    A pair learns from all samples that have both, and an autoencoder from all of its view's rows,
    so no sample needs to be complete. Outputs are linear, and reconstruction weighs more than the
    paper's 0.1, which suits the short default schedule.

    Parameters
    ----------
    predictor_hidden : list of int
        A predictor's hidden widths up to its middle layer, after which they are mirrored.
    batch_norm : bool
        Normalise each hidden layer over the batch's observed rows.
    entropy_weight : float
        alpha.
    prediction_weight : float
        lambda_1.
    reconstruction_weight : float
        lambda_2.
    """

    code_size: Count = 64
    batch_size: Count = 256
    noise: NonNegative = 0.5
    predictor_hidden: Sequence[Count] = (64,)
    batch_norm: bool = True
    entropy_weight: NonNegative = 9.0
    prediction_weight: NonNegative = 0.1
    reconstruction_weight: NonNegative = 10.0
    least_share = 1.0  # The views' codes come to agree no sooner on few samples.

    def infer(self, networks: Networks, batch: Batch) -> Tensor:
        def predict(codes: Tensor, mask: Tensor) -> Tensor:
            total, count = torch.zeros_like(codes), torch.zeros_like(mask)
            for shift in range(1, len(codes)):
                trained = self.links_[np.arange(len(codes)), np.arange(len(codes)) - shift]
                sources = mask.roll(shift, 0) * mask.new_tensor(trained * 1.0).view(-1, 1, 1)
                total += networks[f"predictor_{shift}"](codes.roll(shift, 0)) * sources
                count += sources
            return total / count.clamp(min=1)

        codes = networks["encoder"](batch.values) * batch.mask
        return fill_along_links(codes, batch.mask, self.links_, predict).transpose(0, 1).flatten(1)

    def train(self, trainer: Trainer) -> Networks:
        self.links_ = linked_views(trainer.views)
        size = self.code_size
        encoder, decoder = trainer.autoencoder(self.hidden, size, "softmax", self.batch_norm)
        sizes = [size, *self.predictor_hidden, *self.predictor_hidden[-2::-1], size]
        predictors = {
            f"predictor_{shift}": trainer.network(
                *sizes, output="softmax", batch_norm=self.batch_norm
            )
            for shift in range(1, trainer.n_views)
        }

        def terms(batch: Batch, predicting: bool = True) -> Terms:
            codes, shift = encoder(batch.inputs, batch.mask), trainer.shift()
            sources, paired = codes.roll(shift, 0), batch.mask * batch.mask.roll(shift, 0)
            error = trainer.error(decoder(codes, batch.mask), batch)
            # Each pair of views comes up once in either order.
            found: Terms = {
                "information": (0.5, information_loss(sources, codes, paired, self.entropy_weight)),
                "reconstruction": (self.reconstruction_weight, error),
            }
            if predicting and shift:
                predicted = predictors[f"predictor_{shift}"](sources, paired)
                error = squared_error(predicted, codes, paired, size)
                found["prediction"] = (self.prediction_weight, error)
            return found

        parameters = (encoder + decoder).parameters()
        phase = Phase(self.pretrain_epochs, 100, self.pretrain_learning_rate)
        trainer.train(phase, lambda batch: terms(batch, predicting=False), parameters)
        parameters += [tensor for each in predictors.values() for tensor in each.parameters()]
        trainer.train(Phase(self.epochs, 200, self.learning_rate), terms, parameters)
        return {"encoder": encoder, **predictors}


def information_loss(left: Tensor, right: Tensor, mask: Tensor, entropy_weight: float) -> Tensor:
    """Sum over the stacked pairs -(mutual information + weight x both entropies), in `mask`."""
    joint = (left * mask).mT @ right
    joint = (joint + joint.mT) / (2 * mask.sum(dim=1, keepdim=True).clamp(min=1))
    marginal = joint.sum(dim=-1)
    return 2 * (entropy_weight + 1) * _negative_entropy(marginal) - _negative_entropy(joint)


def _negative_entropy(probabilities: Tensor) -> Tensor:
    return (probabilities * probabilities.clamp(min=2.2e-16).log()).sum()
