"""Made-up and shuffled data sets that have no clusters, for `evidence.py structure`."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit

import imvc
from imvc.io import read_dataset
from imvc.numerics.linalg import dense


def mixed(rng, position, width):
    signal = position @ rng.normal(size=(position.shape[1], width))
    return signal + rng.choice([0.2, 0.5, 1, 2]) * rng.normal(size=signal.shape)


def noise(rng, position, width):
    draw = rng.choice([rng.standard_normal, rng.random, rng.standard_exponential])
    return draw((len(position), width))


def factors(rng, position, width):
    return mixed(rng, position, width)


def gradient(rng, position, width):
    return mixed(rng, 3 * position.argsort(axis=0).argsort(axis=0) / len(position), width)


def curve(rng, position, width):
    """An arc of up to a full turn, a helix or a parabola."""
    t = position[:, 0].argsort().argsort() / len(position) + rng.normal(0, 0.02, len(position))
    turn = t * rng.uniform(2, 6.3)
    shapes = (
        [np.cos(turn), np.sin(turn)],
        [np.cos(turn), np.sin(turn), 2 * t],
        [t, (2 * t - 1) ** 2],
    )
    return mixed(rng, 3 * np.transpose(shapes[rng.integers(3)]), width)


def heavy_tails(rng, position, width):
    values = mixed(rng, position, width)
    shape = (len(values), rng.choice([1, width]))
    return values / np.sqrt(rng.chisquare(rng.choice([2, 3, 5]), shape))


def skew(rng, position, width):
    values = mixed(rng, position, width)
    return np.exp(rng.uniform(0.5, 1.5) * values / values.std(axis=0))


def counts(rng, position, width):
    effects = rng.uniform(0, 0.6) * position @ rng.normal(size=(position.shape[1], width))
    profiles = np.exp(rng.normal(0, 1.2, width) + effects)
    depths = width * rng.choice([0.3, 3, 50]) * rng.lognormal(0, 0.7, (len(position), 1))
    means = depths * profiles / profiles.sum(axis=1, keepdims=True)
    return rng.poisson(means * rng.gamma(3, 1 / 3, means.shape)).astype(float)


def binary(rng, position, width):
    odds = rng.uniform(0, 1) * mixed(rng, position, width) + rng.normal(-1.5, 1, width)
    return 1.0 * (rng.random(odds.shape) < expit(odds))


def ordinal(rng, position, width):
    values = mixed(rng, position, width)
    return np.clip(np.round(values / values.std(axis=0) + rng.uniform(1, 3, width)), 0, 4)


def shuffle_columns(views, rng):
    return views.with_views(replace(v, values=rng.permuted(dense(v.values), axis=0)) for v in views)


def shuffled(rng):
    paths = sorted(Path(os.environ["IMVC_DATA"], "field").glob("*.npz"))
    data = read_dataset(paths[rng.integers(len(paths))])
    views = data.views.hide(data.masks[0])
    return shuffle_columns(views.take(np.sort(rng.permutation(views.n_samples)[:1_000])), rng)


KINDS = [noise, factors, gradient, curve, heavy_tails, skew, counts, binary, ordinal, shuffled]


def without_structure(seed):
    """Return the name of a kind of data, and one to three views of it that share their factors."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    if kind is shuffled:
        return kind.__name__, shuffled(rng)
    n, n_views = rng.choice([40, 80, 150, 300, 600, 3_000]), rng.integers(1, 4)
    position = rng.normal(size=(n, rng.choice([1, 1, 2, 3, 6, 12])))
    widths = rng.choice([3, 5, 10, 11, 20, 50, 200, 1_000][: 8 - (n > 600)], n_views)
    views = [kind(rng, position, width) for width in widths]
    rate = rng.choice([0, 0.3]) * (n_views > 1)
    mask = imvc.simulate_missing((n, n_views), rate, random_state=seed).mask
    return kind.__name__, imvc.as_views(views, mask)
