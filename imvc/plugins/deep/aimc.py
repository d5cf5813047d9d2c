"""AIMC: autoencoders around one common code, with adversarial filling and aligned clustering."""

import torch
from torch import Tensor

from imvc import NonNegative
from imvc.numerics.networks import row_shares
from imvc.plugins.deep.batches import Batch
from imvc.plugins.deep.common_code import CommonCodeFusion, CommonCodeModel
from imvc.plugins.deep.losses import adversarial_losses, mean_code, squared_error, to_all_views
from imvc.plugins.deep.stage import Epochs, Networks
from imvc.plugins.deep.training import DISCRIMINATOR, Phase, Terms, Trainer


class Aimc(CommonCodeFusion):
    """One common code that generates every view, trained against a discriminator for each.

    Xu, Guan, Zhao, Wu, Niu and Ling, "Adversarial Incomplete Multi-view Clustering", IJCAI 2019.

    The common code is a sample's mean code. The objective is ``L_R + alpha L_A + beta L_C``:
    L_R reconstructs each view from its own code and from the common one, L_A makes generated rows
    look real, and L_C is the divergence of each view's soft assignments from targets that the
    common code sets. It trains on the incomplete data, generates the missing views, and trains
    again on the completed data.

    Departures: the GAN is a least-squares one, L_R alone comes first, and L_C covers every sample
    with two views or more, with centres that the views share. The layer sizes and the schedule are
    ours.

    Parameters
    ----------
    epochs : int or None
        The length of training on the incomplete data.
    completed_epochs : int or None
        The length of training on the completed data.
    adversarial_weight : float
        alpha. At 0 there are no discriminators.
    clustering_weight : float
        beta.
    """

    completed_epochs: Epochs = None
    adversarial_weight: NonNegative = 0.01
    clustering_weight: NonNegative = 0.1

    def train(self, trainer: Trainer) -> Networks:
        encoder, decoder = trainer.autoencoder(self.hidden, self.code_size)
        model = CommonCodeModel(trainer, encoder, decoder)
        discriminator = trainer.discriminator() if self.adversarial_weight else None

        def reconstruct(batch: Batch) -> tuple[Terms, Tensor, Tensor, Tensor]:
            inputs, targets, mask = model.training_rows(batch)
            codes = encoder(inputs)
            generated = decoder(to_all_views(mean_code(codes, mask), codes))
            own = squared_error(decoder(codes), targets, mask, trainer.widths)
            common = squared_error(generated, targets, mask, trainer.widths)
            return {"reconstruction": (1, own + common)}, codes, generated, mask

        def terms(batch: Batch) -> Terms:
            found, codes, generated, mask = reconstruct(batch)
            shares = row_shares(mask * (mask.sum(dim=0) >= min(2, len(mask))))
            divergence = (model.head.divergence(codes, batch.samples) * shares).sum()
            found["clustering"] = (self.clustering_weight, divergence)
            if discriminator is not None:
                fooling, judging = adversarial_losses(
                    discriminator, batch.values, batch.mask, generated, torch.ones_like(mask)
                )
                found["adversarial"] = (self.adversarial_weight, fooling)
                found[DISCRIMINATOR] = (1, judging)
            return found

        phase = Phase(self.pretrain_epochs, 100, self.pretrain_learning_rate)
        trainer.train(phase, lambda batch: reconstruct(batch)[0], (encoder + decoder).parameters())
        model.self_train(Phase(self.epochs, 150, self.learning_rate), terms, discriminator)
        model.freeze_fills()
        model.self_train(
            Phase(self.completed_epochs, 100, self.learning_rate), terms, discriminator
        )
        return model.networks
