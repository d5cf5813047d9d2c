"""Choose each view's preparation, by name or by what the view holds, and apply it."""

from collections.abc import Iterable
from typing import Any, Literal

from imvc import Context, DataError, ParameterError, Representation, View, Views
from imvc.numerics.types import Matrix
from imvc.plugins.auto.preparation import (
    AsGiven,
    Components,
    DampedTfidf,
    Events,
    FillZeros,
    Hellinger,
    LogNormalize,
    LogRatios,
    LogRenormalize,
    Preparation,
    Unskew,
)
from imvc.plugins.auto.recognition import recognize
from imvc.plugins.auto.rescaled import as_counts, learn_rescaling

PREPARATIONS: dict[str, type[Preparation]] = {
    "log-normalize": LogNormalize,
    "log-renormalize": LogRenormalize,
    "log-ratios": LogRatios,
    "hellinger": Hellinger,
    "damped-tfidf": DampedTfidf,
    "events": Events,
    "unskew": Unskew,
    "given-components": Components,
    "fill-zeros": FillZeros,
    "none": AsGiven,
}
Name = Literal[
    "auto",
    "log-normalize",
    "log-renormalize",
    "log-ratios",
    "hellinger",
    "damped-tfidf",
    "events",
    "unskew",
    "given-components",
    "fill-zeros",
    "none",
]
Setting = Name | dict[str, Name]


class Prepare(Representation):
    """Recognise what each view holds, and prepare it as its field would.

    Mostly empty counts whose columns were centred or scaled are first turned back into counts.

    Parameters
    ----------
    preparation : str or dict
        The name of a preparing stage, ``"none"`` or ``"auto"``: one for all views, or by view name.
    others : str
        The preparation of the views that such a dict does not name.
    """

    version = 3

    preparation: Setting = "auto"
    others: Name = "auto"

    def fit(self, views: Views, context: Context) -> Views:
        self.preparations_ = []
        names = names_by_view(self.preparation, views, self.others)
        for view, name in zip(views, names, strict=True):
            learned, words = learn_preparation(view, name, context)
            self.preparations_.append(learned)
            context.explain(view, words)
        return self.apply(views)

    def apply(self, views: Views) -> Views:
        return views.with_values(
            map(prepared, (v.values for v in views), self.preparations_, strict=True)
        )

    @classmethod
    def upgrade(cls, saved_version: int, params: dict[str, Any], learned: dict[str, Any]) -> None:
        preparations = learned.get("preparations_", [])
        (upgrade_unskew if saved_version == 1 else upgrade_rescaling)(preparations)


def upgrade_unskew(preparations: Iterable[dict[str, Any]]) -> None:
    """Upgrade, in place, preparations that were saved before ``unskew`` had logs and limits."""
    for each in preparations:
        if each["name"] == "unskew":
            each["learned"] |= {"logs": None, "limits": None}


def upgrade_rescaling(preparations: Iterable[dict[str, Any]]) -> None:
    """Upgrade, in place, preparations that were saved before a rescaling could be undone."""
    for each in preparations:
        each["rescaling"] = None


def names_by_view(setting: Setting, views: Views, others: str = "auto") -> list[str]:
    """Return the preparation that `setting` names for each view."""
    if isinstance(setting, str):
        return [setting] * len(views)
    if unknown := sorted(set(setting) - set(views.names)):
        raise ParameterError(
            f"A preparation is set for the view {unknown[0]!r}, and the views are: "
            f"{', '.join(views.names)}."
        )
    return [setting.get(name, others) for name in views.names]


def learn_preparation(view: View, name: str, context: Context) -> tuple[dict[str, Any], str]:
    """Return a view's preparation as plain data, and in words."""
    description, rescaling = f"set to {name}", None
    if name == "auto":
        description, name = recognize(view)
        is_known = view.categories or name == "log-renormalize"
        if not is_known and (found := learn_rescaling(view.values)):
            counts = view.with_values(as_counts(view.values, found))
            if (contents := recognize(counts)).preparation != "unskew":
                view, rescaling, name = counts, found, contents.preparation
                description = f"{contents.description}, once their rescaling is undone"
    stage = PREPARATIONS[name]()
    if stage.needs_non_negative and view.values.min() < 0:
        raise DataError(
            f"View {view.name!r} has negative values, so the preparation {name!r} does not suit "
            "it. If it is already prepared, choose 'none'."
        )
    learned = stage.learn(view.values, context)
    words = ": ".join(filter(None, [description, stage.explain(learned)]))
    return {"name": name, "learned": learned, "rescaling": rescaling}, words


def prepared(values: Matrix, preparation: dict[str, Any]) -> Matrix:
    """Apply what `learn_preparation` learned."""
    if not values.shape[0]:
        return values
    if rescaling := preparation["rescaling"]:
        values = as_counts(values, rescaling)
    return PREPARATIONS[preparation["name"]]().map(values, preparation["learned"])
