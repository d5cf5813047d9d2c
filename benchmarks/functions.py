"""CPU seconds of every public function that takes data or a fitted model, small and large.

    python benchmarks/functions.py [--samples 400,20000]

The data is three made-up views with six clusters. `bench` and the partitioned functions have
benchmarks of their own.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from markdown_tables import show

import imvc

K = 6


def timed(n, folder):
    seconds = {}

    def run(function, *args, name=None, **options):
        start = time.process_time()
        result = function(*args, **options)
        seconds[name or function.__name__] = time.process_time() - start
        return result

    arrays, mask, truth = run(imvc.make_blobs, [n // K] * K, (200, 60, 15), separation=6)
    ids, rng = (
        pd.Index([f"s{row}" for row in range(len(mask))], name="id"),
        np.random.default_rng(0),
    )
    for position, (array, rows) in enumerate(zip(arrays, mask.T, strict=True)):
        pd.DataFrame(array, ids).add_prefix("f")[rows].round(4).to_csv(folder / f"v{position}.csv")
    notes = pd.DataFrame({"type": truth.astype(str), "age": rng.normal(60, 9, len(ids))}, ids)
    notes = notes.assign(days=rng.exponential(900, len(ids)), died=rng.integers(2, size=len(ids)))
    run(imvc.simulate_missing, mask.shape, 0.3)
    run(imvc.as_views, arrays, mask)
    views = run(imvc.read, sorted(folder.glob("*.csv")))
    model = run(imvc.make("auto", K, random_state=0).fit, views)
    run(getattr, model, "confidence_", name="confidence_")
    run(imvc.split_markers, run(imvc.make(random_state=0).fit, views, name="fit, with no k"), views)
    run(model.predict, views)
    run(model.transform, views)
    run(model.save, folder / "model.imvc")
    run(imvc.load, folder / "model.imvc")
    run(imvc.score, truth, model.labels_)
    run(imvc.impute, views)
    run(imvc.find_structure, views)
    run(imvc.compare, ["auto", "concat"], views, n_clusters=K)
    run(imvc.plot_k, run(imvc.choose_k, model, views))
    run(imvc.plot_stability, run(imvc.stability, model, views))
    for name in ["rank_markers", "explain_embedding", "plot_markers", "render_report"]:
        run(getattr(imvc, name), model, views)
    run(imvc.recurrence, run(model.assign, views), views, run(imvc.markers, model, views))
    for name in [
        "view_contributions",
        "plot_contributions",
        "plot_map",
        "plot_patterns",
        "plot_sizes",
    ]:
        run(getattr(imvc, name), model)
    run(imvc.read_annotations, notes, views)
    run(imvc.associations, model, notes)
    run(imvc.cluster_traits, model, notes)
    run(imvc.survival, model, notes, "days,died")
    analysis = run(imvc.analyze, model, views, notes)
    run(imvc.describe_methods, analysis)
    run(imvc.draw_figures, analysis)
    run(imvc.write_analysis, folder / "out", analysis)
    run(imvc.add_results, anndata.AnnData(obs=notes), model)
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", default="400,20000")
    warnings.simplefilter("ignore", imvc.ImvcWarning)
    sizes, table = [int(n) for n in parser.parse_args().samples.split(",")], {}
    # The first run loads the code.
    for n in [sizes[0], *sizes]:
        with tempfile.TemporaryDirectory() as scratch:
            table[f"{n:,} samples"] = timed(n, Path(scratch))
    table = pd.DataFrame(table).rename_axis("function")
    show(table.sort_values(table.columns[-1], ascending=False), "CPU seconds", 2)
