"""The networks, the batcher and the trainer that all deep methods share."""

import numpy as np
import pytest
from scipy import sparse

import imvc
from imvc.core.errors import ParameterError

torch = pytest.importorskip("torch")

from imvc import choose_device  # noqa: E402
from imvc.numerics.networks import Network  # noqa: E402
from imvc.numerics.training import Adam  # noqa: E402
from imvc.plugins.deep.batches import Batcher, random_subset, shuffled  # noqa: E402
from imvc.plugins.deep.losses import adversarial_losses  # noqa: E402
from imvc.plugins.deep.training import DISCRIMINATOR, Phase, Trainer  # noqa: E402


def make_trainer(views, device="cpu"):
    batcher = Batcher(views, [(0.0, 1.0)] * len(views), torch.device(device))
    return Trainer(batcher, imvc.Context(3), batch_size=32, noise=0.5, anneal=True, least_share=0.2)


def test_a_batch_holds_observed_rows_and_zeros_elsewhere(rng):
    full = [rng.random((9, 2)), rng.random((9, 5))]
    mask = np.arange(9)[:, None] % 3 != [0, 1]
    views = imvc.as_views([full[0], sparse.csr_array(full[1])], mask)
    samples = np.array([7, 0, 2, 3])
    batch = make_trainer(views).batcher.take(samples, np.ones)
    for position, values in enumerate(full):
        shown = np.zeros((4, 5))
        shown[:, : values.shape[1]] = (values * mask[:, [position]])[samples]
        np.testing.assert_allclose(batch.values[position], shown, atol=1e-6)
        np.testing.assert_allclose(batch.inputs[position], shown + (shown > 0), atol=1e-6)


def test_every_sample_comes_up_once_an_epoch(rng):
    draws = shuffled(np.arange(10), 4, rng)
    assert (np.bincount(np.concatenate([next(draws) for _ in range(5)])) == 2).all()


def test_a_random_subset_is_neither_empty_nor_everything(rng):
    observed = rng.random((4, 300)) < 0.5
    observed[0, ~observed.any(axis=0)] = True
    kept, counts = random_subset(observed, rng), observed.sum(axis=0)
    assert not (kept & ~observed).any()
    assert kept.any(axis=0).all()
    assert (kept.sum(axis=0) < counts)[counts > 1].all()


def test_adam_follows_its_update_rule(rng):
    ours, theirs = (torch.ones(3, 4, requires_grad=True) for _ in range(2))
    learner = Adam([ours], 0.9, 0.0)
    mean = square = 0
    for step in range(1, 6):
        # Transposed, as autograd's gradients can be.
        gradient = torch.tensor(rng.normal(size=(4, 3)), dtype=torch.float32).T
        learner.step([gradient], 0.1)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        theirs = theirs - 0.1 * mean / (1 - 0.9**step) / (square / (1 - 0.999**step)).sqrt()
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)


def test_padding_stays_out_of_adversarial_training(blobs):
    trainer = make_trainer(blobs[0])
    (encoder, decoder), judge = trainer.autoencoder([8], 4), trainer.discriminator()

    def terms(batch):
        fake = decoder(encoder(batch.inputs))
        fooling, judging = adversarial_losses(judge, batch.values, batch.mask, fake, batch.mask)
        return {"error": (1, trainer.error(fake, batch) + fooling), DISCRIMINATOR: (1, judging)}

    trainer.train(Phase(3, 0, 0.01), terms, (encoder + decoder).parameters(), discriminator=judge)
    output = trainer.batcher.evaluate(lambda batch: decoder(encoder(batch.values)))
    for rows, width in zip(output, trainer.batcher.widths, strict=True):
        assert rows[:, :width].all()
        assert not rows[:, width:].any()


def test_the_discriminators_loss_moves_only_the_discriminator(blobs):
    trainer = make_trainer(blobs[0])
    (encoder, decoder), judge = trainer.autoencoder([8], 4), trainer.discriminator()
    before = [network.export()[0][0] for network in (encoder, judge)]

    def terms(batch):
        fake = decoder(encoder(batch.inputs))
        fooling, judging = adversarial_losses(judge, batch.values, batch.mask, fake, batch.mask)
        return {"adversarial": (0, fooling), DISCRIMINATOR: (1, judging)}

    trainer.train(Phase(1, 0, 0.01), terms, (encoder + decoder).parameters(), discriminator=judge)
    assert np.array_equal(before[0], encoder.export()[0][0])
    assert not np.array_equal(before[1], judge.export()[0][0])


def test_batch_norm_ignores_masked_rows_and_folds_into_the_weights(blobs):
    trainer = make_trainer(blobs[0])
    network = trainer.network(trainer.batcher.widths, 6, 2, batch_norm=True)
    batch = trainer.batcher.take(np.arange(90))
    for _ in range(120):
        training = network(batch.values + 50 * (1 - batch.mask), batch.mask)
    restored = Network.restore(network.export(), trainer.batcher.tensor)
    gaps = (restored(batch.values) - training) * batch.mask
    assert gaps.abs().max() < 1e-3


@pytest.mark.parametrize(
    ("n_gpus", "has_mps", "expected"), [(2, True, "cuda"), (0, True, "mps"), (0, False, "cpu")]
)
def test_the_device_is_the_best_one_present(monkeypatch, n_gpus, has_mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: n_gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: n_gpus)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: has_mps)
    assert choose_device("auto").type == choose_device(expected).type == expected
    with pytest.raises(ParameterError, match="'cuda:2' is not available"):
        choose_device("cuda:2")
