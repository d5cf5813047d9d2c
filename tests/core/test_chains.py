"""Every chain of registered stages that the kinds allow must run."""

import random
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import imvc
from imvc.core.chain import Flow
from imvc.core.errors import RecipeError
from imvc.core.kinds import Kind, Role
from imvc.core.registry import registry
from imvc.evaluation.scores import accuracy

STAGES = {
    name: imvc.stage(name) for name, spec in sorted(registry().stages.items()) if spec.extra is None
}
START = Flow(frozenset([Kind.FEATURES]))
HYBRIDS = Path(__file__).parents[2] / "benchmarks" / "hybrids"
LONGEST = 7
CHAINS_PER_STAGE = 3

pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")


@cache
def successors(flow):
    """The stages that may follow, each with the flow after it."""
    found = {}
    for name, stage in STAGES.items():
        # A refusal lists the stages that would fit, which is slow, so skip the plain misfits.
        if flow.kinds <= set(stage.takes) and (flow.complete or not stage.needs_complete):
            with suppress(RecipeError):
                found[name] = flow.through(stage)
    return found


@cache
def can_finish(flow, steps, needed):
    """Whether `steps` more stages can reach labels, by way of the stage `needed` if one is."""
    if flow.kinds == {Kind.LABELS} and needed is None:
        return True
    return steps > 0 and bool(onward(flow, steps, needed))


@cache
def onward(flow, steps, needed):
    return [
        name
        for name, after in successors(flow).items()
        if can_finish(after, steps - 1, None if name == needed else needed)
    ]


def draw_chain(needed, seed):
    """Draw a chain that holds the stage `needed`: a role at random, then a stage of that role."""
    chance, flow, chain = random.Random(f"{needed} {seed}"), START, []
    while needed or flow.kinds != {Kind.LABELS}:
        options = onward(flow, LONGEST - len(chain), needed)
        role = chance.choice([r for r in Role if any(STAGES[name].role is r for name in options)])
        name = chance.choice([name for name in options if STAGES[name].role is role])
        chain.append(name)
        flow, needed = successors(flow)[name], None if name == needed else needed
    return chain


@cache
def data():
    """A signed view that is complete, a narrow one and a sparse one."""
    (signed, narrow, wide), mask, _ = imvc.make_blobs((14, 14, 14), (12, 2, 60))
    mask[:, 0] = True
    return imvc.as_views([signed, narrow, sparse.csr_array(np.maximum(wide - 2.5, 0))], mask)


@pytest.mark.parametrize("name", STAGES)
def test_chains_through_each_stage_run(name):
    assert can_finish(START, LONGEST, name), f"No chain from features to labels can hold {name}."
    for seed in range(CHAINS_PER_STAGE):
        chain = draw_chain(name, seed)
        try:
            model = imvc.Pipeline(chain, 3, random_state=0).fit(data())
            placed = model.predict_proba(data().take(np.arange(5)))
        except Exception as error:
            # Signs are the one demand on values that the kinds do not express.
            if isinstance(error, imvc.DataError) and "'non-negative'" in str(error):
                continue
            error.add_note(f"The chain: {chain}")
            raise
        for memberships, n_rows in ((model.memberships_, 42), (placed, 5)):
            assert memberships.shape == (n_rows, 3), chain
            assert memberships.min() >= 0, chain
            assert np.allclose(memberships.sum(axis=1), 1, atol=1e-5), chain


@pytest.mark.parametrize("recipe", sorted(HYBRIDS.glob("*.yaml")), ids=lambda path: path.stem)
def test_the_documented_hybrids_recover_clusters(recipe, blobs):
    assert accuracy(blobs[1], imvc.make(recipe, 3, random_state=0).fit_predict(blobs[0])) >= 0.9
