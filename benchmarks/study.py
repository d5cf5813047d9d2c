"""A study's outputs: python benchmarks/study.py agreement|calibration|overhead|growth

`agreement` and `calibration` read IMVC_DATA; `agreement` needs lifelines and pingouin.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import imvc
from imvc.io import write_csv

STUDIES = {
    "acc": ("rna cnv rppa mut mirna", "days_to_death,vital_status", "years_to_birth,gender"),
    "cll": ("drugs mutations", "T5,treatedAfter", "Age4Main,IGHV"),
}
# The command without a study's outputs. It still tests for structure and refits, for run.json.
BARE = """
import imvc.report.analysis as a, imvc.report.outputs as o, imvc.commands.cluster as c, imvc.cli
from unittest.mock import Mock
a.rank_markers = a.explain_embedding = a.digest = o.write_outputs = c.print_study = Mock()
imvc.cli.main()
"""


def files_of(name):
    folder = Path(os.environ["IMVC_DATA"], "studies", name)
    return [folder / f"{view}.csv" for view in STUDIES[name][0].split()], folder / "clinical.csv"


def fitted_studies(counts):
    for name, (_, survival, adjust) in STUDIES.items():
        files, clinical = files_of(name)
        views = imvc.read(files)
        read = imvc.read_annotations(clinical, views, survival=survival, adjust=adjust)
        for k in counts:
            yield name, imvc.make("auto", k, random_state=0).fit(views), views, read


def agreement():
    """Print the largest relative difference from another library, for each statistic."""
    import pingouin
    from lifelines import CoxPHFitter, KaplanMeierFitter
    from lifelines.statistics import multivariate_logrank_test
    from lifelines.utils import median_survival_times
    from sklearn.metrics import r2_score
    from statsmodels.stats.multitest import multipletests

    gaps = {}

    def compare(what, ours, theirs):
        ours, theirs = (np.ravel(np.array(each, float)) for each in (ours, theirs))
        ours, theirs = (np.nan_to_num(each, nan=-1, posinf=-1) for each in (ours, theirs))
        gaps.setdefault(what, []).extend(np.abs(ours - theirs) / np.maximum(np.abs(theirs), 1e-300))

    for _, model, views, read in fitted_studies((2, 3)):
        tests, found = imvc.associations(model, read), imvc.survival(model, read)
        compare("q-value", tests["q_value"], multipletests(tests["p_value"], method="fdr_bh")[1])
        table = read.table.assign(cluster=model.labels_)
        for row in tests[tests["test"] != "log-rank"].itertuples():
            own = table[[row.annotation, "cluster"]].dropna().set_axis(["x", "cluster"], axis=1)
            if row.test.startswith("Kruskal"):
                statistic, p_value = pingouin.kruskal(own, "x", "cluster").iloc[0, -2:]
                effect = r2_score(
                    own["x"].rank(), own["x"].rank().groupby(own["cluster"]).transform("mean")
                )
            else:
                own["x"] = own["x"].astype(str)
                other = pingouin.chi2_independence(own, "x", "cluster", correction=False)[2]
                statistic, p_value, effect = other.iloc[0][["chi2", "pval", "cramer"]]
            compare(
                f"{row.test.split()[0]}: statistic, effect",
                [row.statistic, row.effect],
                [statistic, effect],
            )
            if " " not in row.test:
                compare(f"{row.test}: p", row.p_value, p_value)
        table = table.assign(time=read.follow_up.time, event=read.follow_up.event)
        table = table[["time", "event", "cluster", *read.covariates]].dropna(subset="time")
        test = multivariate_logrank_test(table["time"], table["cluster"], table["event"])
        compare("log-rank", found.test[1:3], [test.test_statistic, test.p_value])
        for cluster, own in table.groupby("cluster"):
            curve = KaplanMeierFitter().fit(own["time"], own["event"])
            steps = found.curves[found.curves["cluster"] == cluster]
            compare("Kaplan-Meier", steps["survival"], curve.predict(steps["time"]))
            compare("at risk", steps["at_risk"], curve.event_table["at_risk"][steps["time"]])
            bounds = median_survival_times(curve.confidence_interval_).iloc[0]
            compare(
                "median",
                found.clusters.filter(like="median").loc[cluster],
                [curve.median_survival_time_, *bounds],
            )
        table["cluster"] = table["cluster"].astype("category")
        for kind, cases in (("hazard", table.iloc[:, :3]), ("adjusted", table.dropna())):
            cox = CoxPHFitter().fit(
                pd.get_dummies(cases, drop_first=True),
                "time",
                "event",
                fit_options={"precision": 1e-12, "r_precision": 1e-14},
            )
            theirs = cox.summary.filter(like="cluster", axis=0).filter(regex=r"^exp|^p$")
            compare(f"Cox, {kind}", found.clusters.filter(like=kind).iloc[1:], theirs)
        top = imvc.rank_markers(model, views).query("rank <= 20 and effect != 0").dropna()
        for row in top.itertuples():
            view = views[row.view]
            values, inside = view.values[:, row.column], model.labels_[view.rows] == row.cluster
            compare(
                "Hedges' g",
                row.effect,
                pingouin.compute_effsize(values[inside], values[~inside], eftype="hedges"),
            )
    for what, values in gaps.items():
        print(f"{what:40}{len(values):6} values, largest relative difference {max(values):.1e}")


def calibration():
    """Print the share of p-values below 0.05 when the annotations' rows are shuffled."""
    rng, found = np.random.default_rng(0), []
    for name, model, _, read in fitted_studies((2, 3, 6)):
        for _ in range(200):
            mixed = replace(read, covariates=()).take(rng.permutation(len(read.table)))
            mixed = replace(mixed, table=mixed.table.set_axis(read.table.index))
            found.append(imvc.associations(model, mixed).assign(study=name))
    tests = pd.concat(found).assign(below=lambda table: table["p_value"] < 0.05)
    for key in ("study", "test"):
        print(tests.groupby(key)["below"].agg(["size", "mean"]).round(4))
    print(f"all: {tests['below'].mean():.4f}")
    print(f"tables with any q < 0.05: {np.mean([t['q_value'].min() < 0.05 for t in found]):.4f}")


def made_up(n_samples, n_features, k):
    arrays, mask, truth = imvc.make_blobs([n_samples // k] * k, [n_features // 2] * 2)
    rng, n = np.random.default_rng(0), len(truth)
    ids = pd.Index([f"s{number}" for number in range(n)], name="sample")
    frames = {
        name: pd.DataFrame(values.astype(np.float32), ids).add_prefix(name)[has]
        for name, values, has in zip("ab", arrays, mask.T, strict=True)
    }
    clinical = {
        "days": rng.exponential(1_000 / (1 + truth % 3)).round(),
        "died": rng.integers(2, size=n),
        "age": rng.normal(60 + truth % 5, 10),
        "type": np.char.add("type ", np.where(rng.random(n) < 0.9, truth, 0).astype(str)),
        **{f"trait {number}": rng.choice(list("abc"), n) for number in range(8)},
    }
    return frames, pd.DataFrame(clinical, ids)


def cpu_seconds(*command, **options):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True, **options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def overhead():
    """Print the command's CPU time without annotations, and without a study's outputs."""
    with tempfile.TemporaryDirectory() as folder:
        cases = {name: (files_of(name)[0], 3) for name in STUDIES}
        for shape in ((2_000, 200, 10), (500, 20_000, 5), (400, 20_000, 40), (100_000, 100, 40)):
            paths = [Path(folder, f"{name}-{shape[0]}.csv") for name in "ab"]
            for path, frame in zip(paths, made_up(*shape)[0].values(), strict=True):
                write_csv(path, {"sample": frame.index, **dict(frame.round(3).items())})
            cases["{:,} x {:,}, k = {}".format(*shape)] = paths, shape[2]
        for name, (files, k) in cases.items():
            line = ["cluster", *files, "-k", k, "-o", Path(folder, "out"), "--force"]
            runs = [
                [cpu_seconds(*way, *line) for way in (["-m", "imvc"], ["-c", BARE])]
                for _ in range(3)
            ]
            full, bare = np.min(runs, axis=0)
            print(
                f"{name:26}{full:6.2f} s against {bare:6.2f} s: {full / bare - 1:+.0%}", flush=True
            )


def growth():
    """Print the time and the peak memory of every output, with annotations and survival."""
    for shape in (
        (25_000, 100, 40),
        (50_000, 100, 40),
        (100_000, 100, 40),
        (500, 5_000, 10),
        (500, 10_000, 10),
        (500, 20_000, 10),
    ):
        frames, clinical = made_up(*shape)
        views = imvc.as_views(frames)
        model = imvc.make("auto", shape[2], random_state=0).fit(views)
        measured = []
        for is_traced in (False, True):
            with tempfile.TemporaryDirectory() as folder:
                if is_traced:
                    tracemalloc.start()
                start = time.process_time()
                read = imvc.read_annotations(clinical, views, survival="days,died")
                imvc.write_analysis(folder, imvc.analyze(model, views, read))
                measured.append(
                    tracemalloc.get_traced_memory()[1] if is_traced else time.process_time() - start
                )
                tracemalloc.stop()
        print(
            "{:7,} x {:6,}, k = {}: ".format(*shape),
            f"{measured[0]:.1f} s, {measured[1] / 1e6:.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    tasks = {each.__name__: each for each in (agreement, calibration, overhead, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    warnings.simplefilter("ignore")
    tasks[parser.parse_args().task]()
