import re
import shlex
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from typer.testing import CliRunner

import imvc
from imvc.cli import app
from imvc.numerics.layout import neighbor_layout
from imvc.numerics.neighbors import nearest_neighbors

MARKUP = '"><img src=x onerror=alert(1)>$^{{7*7}}$'
SECTIONS = (
    "findings sizes tree survival annotations patterns map separation views "
    "omissions markers dimensions k methods"
)


@pytest.fixture(scope="module")
def oddly_named():
    arrays, mask, _ = imvc.make_blobs((40, 30, 20), (2, 6))
    frames = {MARKUP: pd.DataFrame(arrays[0]), "b": pd.DataFrame(arrays[1]).add_prefix(MARKUP)}
    views = imvc.as_views(frames, mask)
    return imvc.choose_k(imvc.make(random_state=0), views, range(2, 5)), views


def sections(page):
    return [name for name in re.findall(r'<section id="(\w+)"', page) if name != "convergence"]


def test_the_page_in_a_browser(oddly_named, browser, tmp_path, rng):
    choice, views = oddly_named
    table = {
        MARKUP: rng.choice([MARKUP, "b"], 90),
        "t": rng.random(90),
        "e": rng.integers(2, size=90),
    }
    table = pd.DataFrame(table | {f"{MARKUP}!": 1})
    read = imvc.read_annotations(table, views, survival="t,e", adjust=[MARKUP])
    options = {"annotations": read, "choice": choice, "command": MARKUP}
    imvc.write_report(tmp_path / "report.html", choice.model, views, **options)
    page = browser(tmp_path / "report.html")
    assert sections(page) == SECTIONS.split()
    assert page.count('<figure class="drawing">') == 10
    assert "&lt;img src=x onerror=alert(1)&gt;$^{{7*7}}$</pre>" in page
    assert not re.search(r"<(img|script|link|iframe)|https?:", re.sub(r'title="[^"]*"', "", page))


def test_a_section_with_nothing_to_show_is_left_out():
    (points,), _, _ = imvc.make_blobs((20, 20), (5,))
    kernel = [imvc.Table("gram", points @ points.T, kind=imvc.Kind.KERNELS)]
    page = imvc.render_report(imvc.make("mkkm-ik", 2, random_state=0).fit(kernel), kernel)
    assert sections(page) == ["findings", "sizes", "map", "separation", "views", "methods"]


@pytest.mark.parametrize("spell", [str, lambda name: name.replace("-", ".")])
def test_the_report_names_no_sample(spell, rng):
    (points,), _, _ = imvc.make_blobs((20, 20), (5,))
    ids = [f"SECRET-{number}" for number in range(40)]
    similarity = pd.DataFrame(points @ points.T, ids, list(map(spell, ids)))
    plain = pd.DataFrame(points, ids).mul(np.arange(40) > 0, axis=0)
    views = imvc.as_views({"similarity": similarity, "plain": plain})
    table = pd.DataFrame({"mother": rng.choice(ids[:3], 40), "age": rng.random(40)}, ids)
    model = imvc.make("concat", 2, random_state=0).fit(views)
    page = imvc.render_report(model, views, annotations=table)
    assert "Markers in similarity" in page
    assert "SECRET" not in page


def test_a_reason_for_caution_comes_first(rng):
    views = [rng.standard_normal((150, 8)), rng.standard_normal((150, 8))]
    with pytest.warns(imvc.ImvcWarning):
        choice = imvc.choose_k(imvc.make("concat", random_state=0), views, (2, 3))
    page = imvc.render_report(choice.model, views, choice=choice)
    assert re.search(r"<li(.*?)</strong>", page)[1].endswith("shows no cluster structure.")
    assert "placed with confidence" not in page


@pytest.mark.parametrize(
    "case", ["one cluster", "many clusters", "tiny", "constant", "sparse", "one column", "kernel"]
)
def test_awkward_data_gives_a_whole_page(case, rng):
    arrays, _, _ = imvc.make_blobs((40, 40), (5, 5))
    kernel = imvc.Table("gram", arrays[0] @ arrays[0].T, kind=imvc.Kind.KERNELS)
    views, k, method = {
        "one cluster": (arrays, 1, "concat"),
        "many clusters": (arrays, 50, "concat"),
        "tiny": ([each[:3] for each in arrays], 3, "concat"),
        "constant": ([np.ones((30, 4))], 1, "concat"),
        "sparse": ([sparse.random_array((80, 300), density=0.03, rng=rng)], 2, "concat"),
        "one column": ([arrays[0][:, :1]], 2, "concat"),
        "kernel": ([kernel], 2, "mkkm-ik"),
    }[case]
    with warnings.catch_warnings(action="ignore", category=imvc.ImvcWarning):
        choice = imvc.choose_k(imvc.make(method, random_state=0), views, [k])
    n = len(choice.model.labels_)
    table = {
        "t": rng.integers(9, size=n),
        "e": np.arange(n) % 2,
        "x": rng.random(n),
        "c": np.arange(n) % 3,
    }
    read = imvc.read_annotations(pd.DataFrame(table), choice.model, survival="t,e")
    page = imvc.render_report(choice.model, views, annotations=read, choice=choice)
    assert {"findings", "sizes", "survival", "map", "k", "methods"} <= set(sections(page))
    assert not re.search(r"\b(nan|inf)\b", page)


def test_the_map_keeps_clusters_together():
    (points,), _, truth = imvc.make_blobs([20] * 12, [30])
    neighbors, _ = nearest_neighbors(neighbor_layout(points, np.random.default_rng(0)), 5)
    assert np.mean(truth[neighbors] == truth[:, None]) > 0.95


def test_plots_draw_the_models_own_figures(oddly_named):
    choice, views = oddly_named
    model, stability = choice.model, imvc.stability(choice.model, views, runs=2)
    bars = {
        imvc.plot_sizes(model): np.bincount(model.labels_),
        imvc.plot_k(choice): choice.table["score"],
        imvc.plot_stability(stability): stability.clusters["stability"],
    }
    for figure, heights in bars.items():
        assert [bar.get_height() for bar in figure.axes[0].patches] == pytest.approx(list(heights))
    named = [imvc.plot_patterns(model), imvc.plot_contributions(model)]
    named += [imvc.plot_markers(model, views), imvc.plot_map(model, "pattern")]
    for figure in [*named, imvc.plot_map(model), imvc.plot_convergence(model)]:
        assert figure._repr_png_().startswith(b"\x89PNG")
    assert sum(bar.get_width() for bar in named[0].axes[0].patches) == views.n_samples


def test_the_report_does_not_load_matplotlib():
    code = "import sys, imvc.report.html; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def run_page(name):
    names, text = {}, (Path(__file__).parents[2] / "docs" / name).read_text("utf-8")
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            exec(block, names)
        for line in block.splitlines() * (language == "sh"):
            serial = ["--jobs", "1"] * ("--runs" in line)
            result = CliRunner().invoke(app, shlex.split(line)[1:] + serial, catch_exceptions=False)
            assert result.exit_code == 0, result.output
    return names


def test_the_tutorial_and_the_manual_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_page("evidence.md")["choice"].n_clusters == 3
    run_page("tutorial.md")
    assert run_page("outcomes.md")["second"].recurrence is not None
    assert "220 samples were put in 3 clusters" in Path("out/report.html").read_text("utf-8")
    tests = pd.read_csv("out/associations.csv", index_col="annotation")
    assert set(tests.index[tests["q_value"] < 0.05]) == {"survival", "stage"}
    assert list(pd.read_csv("validation/marker_recurrence.csv")["recurs"]) == ["yes"] * 3
    outcomes = pd.read_csv("validation/outcome_recurrence.csv").query("annotation == 'survival'")
    assert "yes" in set(outcomes["recurs"]) <= {"yes", "unclear"}
    assert Path("out/figures/map-age.svg").exists()
    labels = pd.read_csv("out/labels.csv", index_col="sample")["cluster"]
    assert pd.read_csv("stability/sample_stability.csv", index_col="sample")["cluster"].equals(
        labels
    )
    assert pd.read_csv("stability/cluster_stability.csv")["stability"].min() > 0.75
    assert list(pd.read_csv("comparison/comparison.csv")["method"]) == [
        "auto",
        "concat",
        "consensus",
    ]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_single_cell_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_page("single-cell.md")
    written = [
        names["mudata"].read_h5mu("clustered.h5mu"),
        names["anndata"].read_h5ad("placed.h5ad"),
    ]
    for results in (written, [names["cells"], names["thursday"]]):
        labels = pd.concat([each.obs["imvc"].astype(str) for each in results])
        assert imvc.score(names["obs"]["type"][labels.index], labels)["ari"] > 0.95
