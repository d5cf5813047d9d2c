"""VIGAN: a cycle GAN translates between views, and a joint autoencoder refines the result."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from imvc import Count, NonNegative
from imvc.plugins.deep.batches import Batch, random_subset
from imvc.plugins.deep.imputer import DeepImputer
from imvc.plugins.deep.losses import (
    adversarial_losses,
    cycle_gan_losses,
    cycle_loss,
    mean_code,
    to_all_views,
)
from imvc.plugins.deep.stage import Epochs, Networks
from imvc.plugins.deep.training import DISCRIMINATOR, Phase, Terms, Trainer


class Vigan(DeepImputer):
    """Fill missing views by a cycle GAN, whose translations a joint autoencoder refines.

    Shang, Palmer, Sun, Chen, Lu and Bi, "VIGAN: Missing View Imputation with Generative
    Adversarial Networks", IEEE Big Data 2017.

    It trains the joint autoencoder on paired samples, then the cycle GAN on unpaired rows, and then
    both on ``reconstruction + cycle_weight x cycle + adversarial_weight x adversarial``.

    Departures: networks are fully connected with linear outputs, and the GAN is a least-squares
    one. A translator is one view's encoder followed by another's decoder, which starts from the
    mean code if several views are observed. The last phase hides a random part of each sample's
    views.

    Parameters
    ----------
    hidden : list of int
        A translator's hidden widths. The largest is also that of each view's branch of the joint
        autoencoder.
    joint_hidden : list of int
        The widths of the joint autoencoder's middle layers.
    adversarial_epochs : int or None
        The length of the cycle GAN's phase.
    cycle_weight : float
        The authors' value is 0.1.
    adversarial_weight : float
        The authors' value is 0.2.
    """

    hidden: Sequence[Count] = (64,)
    code_size: Count = 32
    joint_hidden: Sequence[Count] = (128,)
    adversarial_epochs: Epochs = None
    cycle_weight: NonNegative = 0.1
    adversarial_weight: NonNegative = 0.01

    def predict(self, networks: Networks, rows: Tensor, mask: Tensor) -> Tensor:
        return _refine(networks, rows, mask, networks["encoder"](rows))

    def train(self, trainer: Trainer) -> Networks:
        translator = encoder, decoder = trainer.autoencoder(self.hidden, self.code_size)
        widths, branch = trainer.batcher.widths, max(self.hidden, default=self.code_size)
        sizes = [branch * trainer.n_views, *self.joint_hidden, branch * trainer.n_views]
        branches = trainer.network(widths, branch, output="relu")
        joint = trainer.network(*sizes, n_stacked=1, output="relu")
        outputs = trainer.network(branch, widths)
        networks = {"encoder": encoder, "decoder": decoder}
        networks |= {"branches": branches, "joint": joint, "outputs": outputs}
        discriminator = trainer.discriminator()

        def autoencoder_terms(batch: Batch) -> Terms:
            return {"pretraining": (1, trainer.error(_autoencode(networks, batch.inputs), batch))}

        def unpaired_terms(batch: Batch) -> Terms:
            cycle, fooling, judging = cycle_gan_losses(
                encoder(batch.inputs),
                batch,
                trainer.shift(),
                translator,
                discriminator,
                trainer.widths,
            )
            return {"cycle": (10, cycle), "adversarial": (1, fooling), DISCRIMINATOR: (1, judging)}

        def joint_terms(batch: Batch) -> Terms:
            shown = trainer.batcher.tensor(random_subset(batch.observed, trainer.rng)[:, :, None])
            codes, shift = encoder(batch.inputs), trainer.shift()
            refined = _refine(networks, batch.inputs * shown, shown, codes)
            cycle, _ = cycle_loss(codes, batch, shift, translator, trainer.widths)
            fooling, judging = adversarial_losses(
                discriminator, batch.values, batch.mask, refined, 1 - shown
            )
            return {
                "reconstruction": (1, trainer.error(refined, batch)),
                "cycle": (self.cycle_weight, cycle),
                "adversarial": (self.adversarial_weight, fooling),
                DISCRIMINATOR: (1, judging),
            }

        paired = [np.flatnonzero(trainer.views.counts > 1)]
        refining, translating = (
            (branches + joint + outputs).parameters(),
            (encoder + decoder).parameters(),
        )
        phase = Phase(self.pretrain_epochs, 50, self.pretrain_learning_rate)
        trainer.train(phase, autoencoder_terms, refining, pools=paired)
        phase = Phase(self.adversarial_epochs, 150, self.learning_rate)
        own_rows = [view.rows for view in trainer.views]
        trainer.train(
            phase, unpaired_terms, translating, pools=own_rows, discriminator=discriminator
        )
        phase = Phase(self.epochs, 250, self.learning_rate)
        trainer.train(
            phase, joint_terms, refining + translating, pools=paired, discriminator=discriminator
        )
        return networks


def _refine(networks: Networks, rows: Tensor, mask: Tensor, codes: Tensor) -> Tensor:
    """Translate the views in `mask` into the others, and pass all through the joint autoencoder."""
    translated = networks["decoder"](to_all_views(mean_code(codes, mask), codes))
    return _autoencode(networks, rows + translated * (1 - mask))


def _autoencode(networks: Networks, rows: Tensor) -> Tensor:
    joined = networks["branches"](rows).transpose(0, 1).flatten(1)
    mixed = networks["joint"](joined[None])[0].unflatten(1, (len(rows), -1))
    return networks["outputs"](mixed.transpose(0, 1))
