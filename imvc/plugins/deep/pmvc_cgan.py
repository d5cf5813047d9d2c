"""PMVC-CGAN: autoencoders with shared inner layers, whose decoders form a cycle GAN."""

from typing import Any

import numpy as np

from imvc import Consensus, Kind, NonNegative, Views
from imvc.numerics.linalg import stochastic_rows
from imvc.numerics.neighbors import squared_distances
from imvc.numerics.networks import Network
from imvc.plugins.deep.batches import Batch
from imvc.plugins.deep.common_code import CommonCodeFusion, CommonCodeModel
from imvc.plugins.deep.losses import cycle_gan_losses, mean_code, squared_error
from imvc.plugins.deep.stage import Epochs, Networks
from imvc.plugins.deep.training import DISCRIMINATOR, Phase, Terms, Trainer


class PmvcCgan(CommonCodeFusion):
    """Autoencoders with shared inner layers, whose decoders are the generators of a cycle GAN.

    Wang, Ding, Tao, Gao and Fu, "Partial Multi-view Clustering via Consistent GAN", ICDM 2018.

    The objective is ``reconstruction + lambda_1 (adversarial + cycle) + lambda_2 KL(P || Q)``,
    trained in the authors' phases: reconstruction within and across views; the cycle GAN, on rows
    that need not be paired; then self-training on the mean code, with the missing views generated
    once and treated as data. The memberships are Q.

    Departures: each batch draws one partner for every view, so any number of views costs linear
    time. Codes and outputs are linear, unpaired rows join the first phase's reconstruction, and the
    centres are found just before self-training.

    Parameters
    ----------
    hidden : list of int
        The widths of the hidden layers. The layer from a view to the first is the view's own, and
        the views share the others.
    epochs : int or None
        The length of self-training.
    adversarial_epochs : int or None
        The length of the cycle GAN's phase.
    adversarial_weight : float
        lambda_1.
    clustering_weight : float
        lambda_2, for each view.
    """

    also_gives = Kind.MEMBERSHIPS
    version = 2

    adversarial_epochs: Epochs = None
    adversarial_weight: NonNegative = 0.1
    clustering_weight: NonNegative = 0.1

    @classmethod
    def upgrade(cls, saved_version: int, params: dict[str, Any], learned: dict[str, Any]) -> None:
        # Those models take their labels from k-means, so any centre will do.
        learned["centres_"] = np.zeros((1, params["code_size"]))

    def apply(self, views: Views) -> Consensus:
        found = super().apply(views)
        closeness = 1 / (1 + squared_distances(found.embedding, self.centres_))
        return found.replace(memberships=stochastic_rows(closeness))

    def train(self, trainer: Trainer) -> Networks:
        encoder, decoder = self._autoencoder(trainer)
        model, discriminator = CommonCodeModel(trainer, encoder, decoder), trainer.discriminator()
        parameters = (encoder + decoder).parameters()

        def paired_terms(batch: Batch) -> Terms:
            codes, shift = encoder(batch.inputs), trainer.shift()
            paired = batch.mask * batch.mask.roll(shift, 0)
            return {
                "reconstruction": (1, trainer.error(decoder(codes), batch)),
                "translation": (1, trainer.error(decoder(codes.roll(shift, 0)), batch, paired)),
            }

        def adversarial_terms(batch: Batch) -> Terms:
            codes = encoder(batch.inputs)
            cycle, fooling, judging = cycle_gan_losses(
                codes, batch, trainer.shift(), (encoder, decoder), discriminator, trainer.widths
            )
            return {
                "reconstruction": (1, trainer.error(decoder(codes), batch)),
                "cycle": (self.adversarial_weight, cycle),
                "adversarial": (self.adversarial_weight, fooling),
                DISCRIMINATOR: (1, judging),
            }

        def clustering_terms(batch: Batch) -> Terms:
            inputs, targets, mask = model.training_rows(batch)
            codes = encoder(inputs)
            divergence = model.head.divergence(mean_code(codes, mask), batch.samples)
            return {
                "reconstruction": (1, squared_error(decoder(codes), targets, mask, trainer.widths)),
                "clustering": (self.clustering_weight * len(codes), divergence.mean()),
            }

        phase = Phase(self.pretrain_epochs, 200, self.pretrain_learning_rate)
        trainer.train(phase, paired_terms, parameters)
        phase = Phase(self.adversarial_epochs, 150, self.learning_rate)
        own_rows = [view.rows for view in trainer.views]
        trainer.train(
            phase, adversarial_terms, parameters, pools=own_rows, discriminator=discriminator
        )
        model.freeze_fills()
        model.self_train(Phase(self.epochs, 50, self.learning_rate), clustering_terms)
        self.centres_ = model.head.centres.detach().cpu().numpy().astype(float)
        return model.networks

    def _autoencoder(self, trainer: Trainer) -> tuple[Network, Network]:
        """Return networks in which only the layers that touch a view are its own."""
        widths, sizes = trainer.batcher.widths, [*self.hidden, self.code_size]
        own = trainer.network(widths, sizes[0], output="relu" if self.hidden else "linear")
        encoder = own + trainer.network(*sizes, n_stacked=1)
        shared = trainer.network(*sizes[::-1], n_stacked=1, output="relu")
        return encoder, shared + trainer.network(sizes[0], widths)
