"""Made-up data that a simple method clusters rightly. Each draw has other sizes and widths.

Every function takes a generator and returns (views, classes). A row of NaN is a missing view.
"""

import numpy as np


def _separated(rng, classes, width, gap):
    """Unit Gaussians whose centres are all `gap` apart."""
    k = classes.max() + 1
    corners = np.linalg.qr(rng.standard_normal((max(width, k), k)))[0].T * gap / np.sqrt(2)
    return corners[classes] + rng.standard_normal((len(classes), corners.shape[1]))


def _with_gaps(rng, views):
    spared = rng.integers(len(views), size=len(views[0]))
    for position, view in enumerate(views):
        view[(rng.random(len(view)) < 0.35) & (spared != position)] = np.nan
    return views


def _several(rng, classes, gap):
    widths = rng.integers(4, 80, size=rng.integers(2, 5))
    return [_separated(rng, classes, width, gap) for width in widths]


def _balanced(rng, k, low=200, high=700):
    return np.arange(rng.integers(low, high)) % k


def one_dominant_cluster(rng):
    sizes = [rng.integers(400, 1200), *rng.integers(20, 60, size=rng.integers(1, 4))]
    classes = np.repeat(np.arange(len(sizes)), sizes)
    return _with_gaps(rng, _several(rng, classes, 16)), classes


def unequal_spreads(rng):
    classes = _balanced(rng, 2)
    spreads = np.where(classes, 0.15, 1.0)[:, None]
    centres = 2.5 * classes[:, None] * np.eye(3)[0]
    return [centres + spreads * rng.standard_normal(centres.shape) for _ in range(2)], classes


def a_split_of_one_view(rng):
    classes, n_agreeing = _balanced(rng, 4), rng.integers(1, 4)
    splits = [classes // 2] * n_agreeing + [classes % 2]
    return [_separated(rng, split, rng.integers(5, 50), 10) for split in splits], classes


def a_telling_panel(rng):
    k, size = rng.integers(3, 7), rng.integers(3, 6)
    classes = _balanced(rng, k)
    chances = np.where(np.arange(k * size) // size == classes[:, None], 0.92, 0.04)
    return [1.0 * (rng.random(chances.shape) < chances), _separated(rng, classes, 20, 1.5)], classes


def an_unrelated_category(rng):
    classes = _balanced(rng, 3)
    coins = 1.0 * (rng.random((len(classes), rng.integers(1, 4))) < 0.5)
    return [_separated(rng, classes, rng.integers(10, 80), 8), coins], classes


def an_irrelevant_table_twice(rng):
    classes, width = _balanced(rng, 4), rng.integers(3, 60)
    table = rng.standard_normal((len(classes), width))
    # Half of the time, its columns share a factor.
    table += rng.integers(2) * np.outer(rng.standard_normal(len(table)), rng.normal(size=width))
    copy = table + 0.2 * rng.standard_normal(table.shape)
    return [_separated(rng, classes, 20, 9), table, copy], classes


def rings(rng, n=None):
    k = rng.integers(2, 4)
    classes = _balanced(rng, k, 300 * k, 600 * k) if n is None else np.arange(n) % k
    views = []
    for _ in range(rng.integers(1, 3)):
        points = (1 + classes) * np.exp(2j * np.pi * rng.random(len(classes)))
        views.append(np.c_[points.real, points.imag] + rng.normal(0, 0.07, (len(classes), 2)))
    return views, classes


def rows_in_the_wrong_unit(rng):
    classes = _balanced(rng, 4)
    views = _several(rng, classes, 8)
    for view in views:
        view[rng.choice(len(view), rng.integers(2, 6))] *= 10.0 ** rng.integers(2, 5)
    return _with_gaps(rng, views), classes


def few_telling_columns(rng):
    classes, views = _balanced(rng, 3, 250, 400), []
    for width in rng.integers(1000, 4000, size=2):
        telling = _separated(rng, classes, rng.integers(12, 30), 9)
        noise = rng.standard_normal((len(classes), width))
        views.append(np.hstack([telling / telling.std(axis=0), noise]))
    return _with_gaps(rng, views), classes


def counts_of_varying_depth(rng):
    classes, views = _balanced(rng, 4), []
    for width, depth in ((rng.integers(400, 1500), 600), (rng.integers(12, 40), 2000)):
        profiles = np.exp(rng.normal(0, 1.2, width) + rng.normal(0, 0.6, (4, width)))
        depths = depth * rng.lognormal(0, 0.8, (len(classes), 1))
        views.append(1.0 * rng.poisson(depths * (profiles.T / profiles.sum(axis=1)).T[classes]))
    return _with_gaps(rng, views), classes


def stronger_gradients(rng):
    classes, views = _balanced(rng, rng.integers(2, 6), 300), []
    for width in rng.integers(30, 200, size=2):
        factors = rng.standard_normal((len(classes), rng.integers(1, 4)))
        gradients = 2 * factors @ rng.standard_normal((factors.shape[1], width))
        views.append(_separated(rng, classes, width, 10) + gradients)
    return _with_gaps(rng, views), classes


def stages_along_a_line(rng):
    classes, views = _balanced(rng, rng.integers(4, 7)), []
    for width in rng.integers(20, 100, size=2):
        direction = rng.standard_normal(width)
        steps = 7 * np.outer(classes, direction / np.linalg.norm(direction))
        views.append(rng.normal(steps))
    return _with_gaps(rng, views), classes


def many_faint_columns(rng):
    """A few columns, like the sex chromosomes' genes, are more correlated than any that tell."""
    classes = _balanced(rng, 3, 180, 260)
    views = [_separated(rng, classes, width, 9) for width in rng.integers(1500, 2500, size=2)]
    views[0][:, : rng.integers(5, 10)] += 3 * rng.integers(2, size=(len(classes), 1))
    return _with_gaps(rng, views), classes


def loud_noise_columns(rng):
    classes, views = _balanced(rng, 4), []
    for width in rng.integers(40, 90, size=2):
        noise = rng.normal(0, rng.uniform(5, 9), (len(classes), width))
        views.append(np.hstack([_separated(rng, classes, 20, 9), noise]))
    return _with_gaps(rng, views), classes


def wild_cells(rng):
    classes = _balanced(rng, rng.integers(3, 6))
    views = [_separated(rng, classes, width, 8) for width in rng.integers(20, 80, size=2)]
    for view in views:
        is_wild = rng.random(view.shape) < 0.01
        view[is_wild] = rng.normal(0, 50, is_wild.sum())
    return views, classes


def a_panel_beside_finer_clusters(rng):
    classes = _balanced(rng, 2 * rng.integers(4, 6), 400)
    chances = 0.05 + 0.85 * np.kron(np.eye(2), np.ones(rng.integers(3, 6)))[classes % 2]
    return [1.0 * (rng.random(chances.shape) < chances), _separated(rng, classes, 30, 6)], classes


def rare_signatures_of_events(rng):
    classes = np.repeat(range(3), [rng.integers(400, 700), *rng.integers(25, 50, 2)])
    chances = np.full((3, width := rng.integers(100, 600)), 4 / width)
    chances[1, :12] = chances[2, 12:24] = 0.85
    return [1.0 * (rng.random((len(classes), width)) < chances[classes])], classes


def long_tails_in_some_columns(rng):
    classes = _balanced(rng, rng.integers(3, 6))
    tails = [np.exp(1.5 * _separated(rng, classes, 8, 8)) for _ in range(2)]
    return [np.c_[each, rng.standard_normal((len(classes), 12))] for each in tails], classes


def rings_in_many_columns(rng):
    views, classes = rings(rng)
    axes = np.linalg.qr(rng.standard_normal((rng.integers(15, 60), 2)))[0].T
    return [rng.normal(view @ axes, 0.01) for view in views], classes


def zeros_for_undetected(rng):
    """Log intensities. Faint ones are often 0, and more so in some samples."""
    classes, views = _balanced(rng, 4, 120, 400), []
    for width in rng.integers(100, 800, size=2):
        logs = rng.normal(25, 2, width) + 0.5 * _separated(rng, classes, width, 12)
        limits = rng.normal(22.5, 1, (len(classes), 1)) + rng.normal(0, 1.5, logs.shape)
        views.append(np.where(logs < limits, 0, logs))
    return _with_gaps(rng, views), classes


def zeros_that_mark_the_clusters(rng):
    classes, width = _balanced(rng, 3), rng.integers(30, 200)
    chances = np.where(rng.random((3, width)) < 0.25, 0.9, 0.05)[classes]
    return [rng.normal(20, 1, chances.shape) * (rng.random(chances.shape) > chances)], classes


def principal_components_given(rng):
    classes, views = _balanced(rng, 4, 100, 160), []
    for width in rng.integers(200, 400, size=2):
        table = _separated(rng, classes, width, 9)
        left, sizes, _ = np.linalg.svd(table - table.mean(axis=0), full_matrices=False)
        views.append((left * sizes)[:, : rng.integers(60, 90)])
    return _with_gaps(rng, views), classes


def a_dozen_gradients(rng):
    classes, views = _balanced(rng, rng.integers(2, 6), 300), []
    for width in rng.integers(100, 400, size=2):
        factors = rng.standard_normal((len(classes), 12)) / np.arange(1, 13) ** 0.5
        gradients = 1.2 * factors @ rng.standard_normal((12, width))
        views.append(_separated(rng, classes, width, 10) + gradients)
    return _with_gaps(rng, views), classes


def a_few_loud_columns(rng):
    """The clusters' centres are spread evenly, so the telling columns are not correlated."""
    classes = _balanced(rng, k := rng.integers(4, 6), 300)
    corners = np.linalg.svd(np.eye(k) - 1 / k)[0][:, :-1] * 10 / np.sqrt(2)
    turned = corners @ np.linalg.qr(rng.standard_normal((k - 1, k - 1)))[0]
    return [rng.normal(np.pad(turned, ((0, 0), (0, rng.integers(200, 600))))[classes])], classes


def covariates_in_both_views(rng):
    classes = _balanced(rng, 4, 300)
    covariates = rng.standard_normal((len(classes), rng.integers(1, 4)))
    splits = classes % 2, classes // 2
    return [np.c_[_separated(rng, split, 30, 8), covariates] for split in splits], classes


ALL = [
    one_dominant_cluster,
    unequal_spreads,
    a_split_of_one_view,
    a_telling_panel,
    an_unrelated_category,
    an_irrelevant_table_twice,
    rings,
    rows_in_the_wrong_unit,
    few_telling_columns,
    counts_of_varying_depth,
    stronger_gradients,
    stages_along_a_line,
    many_faint_columns,
    loud_noise_columns,
    wild_cells,
    a_panel_beside_finer_clusters,
    rare_signatures_of_events,
    long_tails_in_some_columns,
    rings_in_many_columns,
    zeros_for_undetected,
    zeros_that_mark_the_clusters,
    principal_components_given,
    a_dozen_gradients,
    a_few_loud_columns,
    covariates_in_both_views,
]
