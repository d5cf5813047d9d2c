"""Loss terms that several methods share. Tensors have the shape (n_views, n_rows, width)."""

from torch import Tensor

from imvc.numerics.networks import Network, row_shares
from imvc.plugins.deep.batches import Batch


def squared_error(left: Tensor, right: Tensor, mask: Tensor, widths: Tensor | int) -> Tensor:
    """Sum over the views the mean squared difference in the rows of `mask`."""
    return _view_means((left - right).square(), mask, widths)


def _view_means(errors: Tensor, mask: Tensor, widths: Tensor | int) -> Tensor:
    return (errors.sum(dim=-1, keepdim=True) * (row_shares(mask) / widths)).sum()


def mean_code(codes: Tensor, mask: Tensor) -> Tensor:
    """Return each sample's mean code over its views in `mask`, of shape (n_rows, width)."""
    return (codes * (mask / mask.sum(dim=0).clamp(min=1))).sum(dim=0)


def to_all_views(rows: Tensor, like: Tensor) -> Tensor:
    """Repeat `rows` for each of the views of `like`."""
    return rows.expand(len(like), -1, -1)


def adversarial_losses(
    discriminator: Network, real: Tensor, real_mask: Tensor, fake: Tensor, fake_mask: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the generator's and the discriminator's loss in a least-squares GAN."""
    on_real, on_fake = discriminator(real), discriminator(fake)
    real_shares, fake_shares = row_shares(real_mask), row_shares(fake_mask)
    fooling = ((on_fake - 1).square() * fake_shares).sum()
    judging = ((on_real - 1).square() * real_shares + on_fake.square() * fake_shares).sum() / 2
    return fooling, judging


def cycle_loss(
    codes: Tensor, batch: Batch, shift: int, translator: tuple[Network, Network], widths: Tensor
) -> tuple[Tensor, Tensor]:
    """Translate each view's `codes` into the view `shift` places on, and back again.

    Returns the error of the round trip, for which rows need not be paired, and the translations.
    """
    encoder, decoder = translator
    translated = decoder(codes.roll(shift, 0))
    returned = decoder(encoder(translated).roll(-shift, 0))
    return _view_means((returned - batch.values).abs(), batch.mask, widths), translated


def cycle_gan_losses(
    codes: Tensor,
    batch: Batch,
    shift: int,
    translator: tuple[Network, Network],
    discriminator: Network,
    widths: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the `cycle_loss`, and the two `adversarial_losses` of its translations."""
    cycle, translated = cycle_loss(codes, batch, shift, translator, widths)
    sources = batch.mask.roll(shift, 0)
    return cycle, *adversarial_losses(discriminator, batch.values, batch.mask, translated, sources)
