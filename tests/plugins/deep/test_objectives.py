"""Each method's own mathematics, against plain forms and known values."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

import imvc
from imvc.numerics.graphs import laplacian

torch = pytest.importorskip("torch")

from imvc.numerics.training import SelfTraining  # noqa: E402
from imvc.plugins.deep.batches import Batcher  # noqa: E402
from imvc.plugins.deep.completer import information_loss  # noqa: E402
from imvc.plugins.deep.cpspan import Prototypes, sample_alignment  # noqa: E402
from imvc.plugins.deep.cra import cascade  # noqa: E402
from imvc.plugins.deep.imc_dsm import improve  # noqa: E402
from imvc.plugins.deep.losses import cycle_loss, squared_error  # noqa: E402


def batcher_of(arrays):
    return Batcher(imvc.as_views(list(arrays)), [(0.0, 1.0)] * len(arrays), torch.device("cpu"))


def test_sample_alignment_matches_a_loop_over_pairs(rng):
    codes, mask = torch.tensor(rng.normal(size=(4, 20, 5))), rng.random((4, 20)) < 0.6
    mask[3] = ~mask[2]
    expected = 0
    for u, v in combinations(range(4), 2):
        if (both := mask[u] & mask[v]).any():
            expected += ((1 - torch.cosine_similarity(codes[u, both], codes[v, both])) ** 2).mean()
    found = sample_alignment(codes, torch.tensor(mask[:, :, None] * 1.0))
    assert found.item() == pytest.approx(expected.item())


@pytest.mark.parametrize(("offset", "expected"), [(0.0, 0.0), (0.5, 0.25)])
def test_prototypes_are_matched_whatever_their_order(rng, offset, expected):
    points = 10 * np.eye(4)[np.arange(40) % 4]
    codes = np.array([points, rng.permutation(points) + offset])
    batcher = batcher_of(codes)
    prototypes = Prototypes(batcher, 4, rng)
    prototypes.update(codes)
    # The small batch lacks some clusters, whose stored centres stand in.
    for samples in (np.arange(40), np.arange(2)):
        batch = batcher.take(samples)
        assert prototypes.alignment(batch.values, batch).item() == pytest.approx(expected, abs=1e-5)


def test_information_loss_at_its_best_and_for_uniform_codes():
    sharp, mask = torch.eye(8)[None], torch.ones(1, 8, 1)
    flat = torch.full_like(sharp, 1 / 8)
    assert information_loss(sharp, sharp, mask, 9).item() == pytest.approx(-19 * np.log(8))
    assert information_loss(flat, flat, mask, 9).item() == pytest.approx(-18 * np.log(8))
    assert information_loss(sharp, sharp, 0 * mask, 9).item() == 0


def test_self_training_targets_follow_their_definition(rng):
    codes = rng.normal(size=(30, 3))
    batcher = batcher_of([codes])
    head = SelfTraining(codes, 4, batcher.tensor, rng)
    soft = 1 / (1 + ((codes[:, None] - head.centres.detach().numpy()) ** 2).sum(axis=2))
    soft /= soft.sum(axis=1, keepdims=True)
    targets = soft**2 / soft.sum(axis=0)
    targets /= targets.sum(axis=1, keepdims=True)
    found = head.divergence(batcher.tensor(codes), np.arange(30)).detach()[:, 0]
    np.testing.assert_allclose(found, (targets * np.log(targets / soft)).sum(axis=1), atol=1e-5)


def test_squared_error_is_a_mean_over_observed_cells():
    left, mask = torch.tensor([[[2.0, 0], [9, 0]], [[1, 3], [9, 9]]]), torch.tensor([[1.0], [0]])
    widths = torch.tensor([1.0, 2]).view(2, 1, 1)
    assert squared_error(left, 0 * left, mask.expand(2, 2, 1), widths).item() == 4 + 5


def test_the_cycle_loss_vanishes_only_for_inverse_translators(rng):
    batch = batcher_of(rng.normal(size=(3, 5, 2))).take(np.arange(5))
    gains = torch.tensor([1.0, 2, 4]).view(3, 1, 1)
    for back, vanishes in ((gains, True), (gains + 1, False)):
        translator = (lambda rows: rows * gains, lambda codes, back=back: codes / back)
        loss, _ = cycle_loss(batch.values * gains, batch, 1, translator, 2)
        assert (loss.item() < 1e-6) == vanishes


def test_the_cascade_adds_each_blocks_correction():
    rows = torch.tensor([[[1.0, 0]], [[2, 3]]])
    result = cascade([lambda x: x, lambda x: x.flip(-1)], rows, [1, 2])
    assert result.tolist() == [[[8, 0]], [[8, 8]]]


def test_the_factorisation_never_raises_its_objective(rng):
    mask = rng.random((30, 2)) < 0.7
    features = rng.random((2, 30, 6)) * mask.T[:, :, None]
    graph = sparse.random_array((30, 30), density=0.1, rng=rng, format="csr")
    graph = graph + graph.T
    factor, bases, trace = rng.random((30, 3)), rng.random((2, 3, 6)), []
    for _ in range(15):
        residuals = (features - factor @ bases) * mask.T[:, :, None]
        trace.append(np.sum(residuals**2) + np.vdot(factor, laplacian(graph) @ factor))
        factor, bases = improve(features, mask, graph, factor, bases)
    assert (np.diff(trace) < 0).all()
    assert min(factor.min(), bases.min()) >= 0
