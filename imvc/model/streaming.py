"""What `Pipeline.partial_fit` does with a chunk: open a stream, start it again, or update it."""

from typing import TYPE_CHECKING

import numpy as np

from imvc.core.data import Views
from imvc.core.kinds import Ability
from imvc.inputs.schema import ViewSchema, check_newcomers, convert, match_views
from imvc.model import engine
from imvc.model import warm_up as opening
from imvc.model.confidence import learn_witnesses
from imvc.numerics.partitions import partners

if TYPE_CHECKING:
    from imvc.model.pipeline import Pipeline


def can_stream(model: "Pipeline") -> bool:
    """Tell whether the fusion learns from chunks, and every stage maps new samples."""
    stages = model.build_stages()
    learning = [stage.can(Ability.PARTIAL_FIT) for stage in stages if stage.role == "fusion"]
    return all(learning) and all(stage.can(Ability.APPLY) for stage in stages)


def start(model: "Pipeline", data: Views) -> None:
    """Fit `model` on a stream's first samples."""
    # A view may come late only if every stage that sees views can still learn of it.
    on_views = [stage for stage in model.build_stages() if stage.role != "assignment"]
    model._fit(data, None, all(stage.can(Ability.PARTIAL_FIT) for stage in on_views))
    model.opening_ = opening.keep(data, len(model.cluster_order_))


def advance(model: "Pipeline", data: Views) -> None:
    """Let a fitted `model` learn from one more chunk."""
    data, count = match_views(model.schema_, data), len(model.cluster_order_)
    check_newcomers(model.schema_, data)
    if model.opening_ is None:
        _update(model, data)
        return
    pooled = opening.extend(model.opening_, model.n_samples_seen_, data, model.schema_)
    if opening.refit_is_due(model.n_samples_seen_, pooled.n_samples, count):
        _restart(model, pooled, data)
    else:
        _update(model, data)
        model.opening_ = opening.keep(pooled, count)


def _restart(model: "Pipeline", pooled: Views, data: Views) -> None:
    """Fit afresh on the opening, whose last chunk is `data`, keeping the clusters' numbers."""
    count = len(model.cluster_order_)
    earlier = model._place(pooled.take(np.arange(model.n_samples_seen_)))[0].argmax(axis=1)
    start(model, pooled)
    order = partners(earlier, model.labels_[: len(earlier)], count)
    model.cluster_order_ = model.cluster_order_[order]
    prepared = convert(model.schema_, pooled)
    features, _ = engine.apply_stages(model.stages_, model.n_leading_, None, prepared)
    model.witnesses_ = learn_witnesses(features, order.argsort()[model.labels_], count)
    model.sample_ids_, model.mask_ = data.sample_ids, data.mask
    model._publish(*model._place(data))


def _update(model: "Pipeline", data: Views) -> None:
    seed, count = (model.seed_, model.n_samples_seen_), len(model.cluster_order_)
    schema = list(map(ViewSchema.updated, model.schema_, data))
    chunk = convert(schema, data)
    run = engine.update_stages(model.stages_, model.n_leading_, chunk, count, seed)
    model.schema_ = schema
    model.n_samples_seen_ += data.n_samples
    model._adopt(run, data)
    model._publish(*model._results(run.features, run.value))
