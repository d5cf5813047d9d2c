"""``imvc demo``."""

import time
from warnings import catch_warnings

from imvc.commands import options
from imvc.core.errors import ImvcWarning
from imvc.report import terminal


def demo(seed: options.Seed = options.DEFAULT_SEED) -> None:
    """Cluster handwritten digits from incomplete views. Needs no files and no network."""
    from imvc.evaluation.scores import score
    from imvc.model.pipeline import make
    from imvc.studies.digits import digit_views

    views, digits = digit_views(seed=seed)
    n_complete = int((views.counts == len(views)).sum())
    terminal.say(
        f"{views.n_samples:,} handwritten digits in {len(views)} views, with rows hidden at "
        f"random: only {n_complete:,} digits keep every view.\n"
    )
    shapes = [(view.name, view.n_observed, view.n_features) for view in views]
    terminal.print_table(["view", "samples", "features"], shapes)
    rows = []
    for method in (options.DEFAULT_METHOD, "concat"):
        model = make(method, n_clusters=10, random_state=seed)
        # The last column reports what the fit would warn of.
        with terminal.show_progress(method), catch_warnings(action="ignore", category=ImvcWarning):
            start = time.perf_counter()
            labels = model.fit_predict(views)
            seconds = time.perf_counter() - start
        scores = score(digits, labels)
        misled = "yes" if model.pattern_check_["follows"] else "no"
        rows.append([method, *scores.values(), seconds, misled])
    terminal.say("\nClustered without the true digits, then scored against them (1 is best):\n")
    terminal.print_table(["method", *scores, "seconds", "associated with missingness"], rows)
    terminal.say("\nNow your own tables:  imvc cluster a.csv b.csv c.csv -k 3 -o out")
