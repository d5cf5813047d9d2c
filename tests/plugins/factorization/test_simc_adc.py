import numpy as np
import pytest
from scipy.linalg import null_space

import imvc
from imvc.plugins.factorization.simc_adc import AnchorGraph
from imvc.plugins.factorization.targets import Target


@pytest.mark.parametrize("width", [2, 8])
def test_a_view_keeps_its_constraints_and_reports_the_plain_residual(rng, width):
    values, consensus = rng.normal(size=(20, width)), rng.dirichlet(np.ones(4), 30)
    part = AnchorGraph(Target(imvc.View("a", values, np.arange(5, 25))), consensus)
    term = part.update(consensus, 1.0)
    # A narrow view counts as padded with zeros, and its anchors as completed there.
    anchors = np.hstack([part.anchors, null_space(part.anchors.T)])
    padded = np.pad(values, ((0, 0), (0, anchors.shape[1] - width)))
    np.testing.assert_allclose(anchors @ anchors.T, np.eye(4), atol=1e-12)
    np.testing.assert_allclose(part.rotation @ part.rotation.T, np.eye(4), atol=1e-12)
    assert part.graph.min() >= 0 and np.allclose(part.graph.sum(axis=1), 1)
    assert term == pytest.approx(np.sqrt(20) * np.linalg.norm(padded - part.graph[5:25] @ anchors))


@pytest.mark.parametrize("n_anchors", [None, 7])
def test_the_objective_never_rises(blobs, n_anchors):
    context = imvc.Context(3)
    views = imvc.stage("normalize").fit(blobs[0], context)
    found = imvc.stage("simc-adc", n_anchors=n_anchors, tol=0.0).fit(views, context)
    trace = context.history["objective"]
    assert np.diff(trace).max() < 1e-9 and trace[-1] < trace[0] and found.embedding.shape == (90, 3)
