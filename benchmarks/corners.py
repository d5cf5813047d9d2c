"""One table of every method's CPU seconds on awkward shapes, and its growth in n and d.

    python benchmarks/corners.py
    python benchmarks/corners.py kernel nemo --timeout 30

All fits share one process and one thread, so the sweep is quick but says nothing of memory; for
that, and for the full sizes, see scaling.py. An exponent is the log-log slope between a shape and
a quarter of it. Needs a Unix timer.
"""

import argparse
import signal
import time
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
from scaling import Shape
from threadpoolctl import threadpool_limits

import imvc
from imvc.studies.trial import TimeIsUpError

CORNERS = {
    "plain": Shape(4_000, (64, 128, 32)),
    "wide": Shape(500, (20_000, 48)),
    "sparse": Shape(2_000, (20_000, 50), counts=True),
    "12 views": Shape(1_000, (40,) * 12),
    "100 clusters": Shape(1_500, (64, 128, 32), k=100),
    "patterns": Shape(2_000, (20,) * 10, missing=0.5),
}
GROWTH = {"n": "plain", "d": "wide"}
NEED_A_COMPLETE_VIEW = {"mikc-ock"}
WARM_UP = Shape(60, (8, 8), k=3)

sample = cache(Shape.sample)


def stop(*_):
    raise TimeIsUpError


def cpu_seconds(method, shape, timeout):
    """Return the time of one fit: infinite if it was stopped, NaN if the data was refused."""
    shape = replace(shape, first_is_complete=method in NEED_A_COMPLETE_VIEW)
    model, (views, _) = imvc.make(method, shape.k, random_state=0), sample(shape)
    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, timeout)
    try:
        model.fit(views)
    except TimeIsUpError:
        return np.inf
    except imvc.ImvcError:
        return np.nan
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - start


def cells(method, timeout):
    cpu_seconds(method, WARM_UP, 60)
    seconds = {name: cpu_seconds(method, shape, timeout) for name, shape in CORNERS.items()}
    for value in seconds.values():
        yield (
            "refused"
            if np.isnan(value)
            else f"> {timeout:g}"
            if value > timeout
            else f"{value:.2f}"
        )
    for along, name in GROWTH.items():
        if np.isfinite(seconds[name]):
            quarter = cpu_seconds(method, CORNERS[name].scaled(along, 0.25), timeout)
            yield f"{np.log(seconds[name] / quarter) / np.log(4):.1f}"
        else:
            yield "-"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("methods", nargs="*", help="methods or families; by default all but deep")
    parser.add_argument("--timeout", type=float, default=5, help="CPU seconds for one fit")
    args = parser.parse_args()
    known = imvc.list_methods()
    methods = [] if args.methods else [m.name for m in known if m.family != "deep"]
    for name in args.methods:
        methods += [m.name for m in known if m.family == name] or [name]
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, stop)
    header = ["method", *CORNERS, *(f"growth in {along}" for along in GROWTH)]
    print("|", " | ".join(header), "|\n|" + " --- |" * len(header))
    with threadpool_limits(1):
        for method in methods:
            print(f"| `{method}` |", " | ".join(cells(method, args.timeout)), "|", flush=True)


if __name__ == "__main__":
    main()
