import json
import re
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import imvc
from imvc.report.palettes import GREY

ODD = '<b>&"W\x1b\uffff\n' + "WIDE name " * 12
# Lists each text that leaves its figure, or that runs into another.
MEASURE = """<script>
const faults = [];
for (const svg of document.querySelectorAll("svg")) {
  const frame = svg.getBoundingClientRect(), seen = [];
  for (const text of svg.querySelectorAll("text")) {
    const a = text.getBoundingClientRect();
    const meets = b => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5
      && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
    if (a.left < frame.left || a.right > frame.right || a.top < frame.top
        || a.bottom > frame.bottom || seen.some(meets))
      faults.push([svg.querySelector("title").textContent, text.textContent]);
    seen.push(a);
  }
}
document.body.textContent = JSON.stringify([document.querySelectorAll("svg").length, faults]);
</script>"""


def analysis_of(sizes):
    arrays, mask, truth = imvc.make_blobs(sizes, (200, 8))
    views = imvc.as_views(
        {"a": pd.DataFrame(arrays[0]), ODD: pd.DataFrame(arrays[1]).add_prefix(ODD)}, mask
    )
    rng, n = np.random.default_rng(0), len(truth)
    table = {"days": rng.exponential(3_000, n), "died": rng.integers(2, size=n)}
    table |= {ODD: [f"{ODD}{each}" for each in truth], "level": rng.normal(1e6, 1e5, n)}
    read = imvc.read_annotations(pd.DataFrame(table), views, survival="days,died")
    model = imvc.make("concat", len(sizes), random_state=0, n_init=1).fit(views)
    return imvc.analyze(model, views, read)


@pytest.fixture(scope="module")
def few():
    return analysis_of((40, 30, 20))


@pytest.fixture(scope="module")
def many():
    return analysis_of([600] + [50] * 39)


pytestmark = pytest.mark.filterwarnings("ignore::imvc.ImvcWarning")


def texts(drawing):
    return [unescape(text) for text in re.findall(r">([^<]*)</text>", drawing.svg)]


def test_no_text_overlaps_or_leaves_its_figure(few, many, browser, tmp_path):
    drawings = [each for analysis in (few, many) for each in imvc.draw_figures(analysis).values()]
    page = "<meta charset=utf-8><body>" + "".join(each.svg for each in drawings) + MEASURE
    (tmp_path / "all.html").write_text(page, "utf-8")
    shown = re.search(r"<body>(.*\])", browser(tmp_path / "all.html"))[1]
    assert json.loads(unescape(shown)) == [20, []]


def test_a_saved_figure_is_well_formed_and_holds_only_shapes_and_text(few, tmp_path):
    for name, drawing in imvc.draw_figures(few).items():
        assert re.fullmatch(r"[a-z0-9_-]{1,80}", name)
        drawing.save(tmp_path / f"{name}.svg")
        tags = {
            each.tag.split("}")[1] for each in ElementTree.parse(tmp_path / f"{name}.svg").iter()
        }
        assert tags <= {"svg", "title", "g", "path", "text"}
    with pytest.raises(imvc.ParameterError, match="SVG"):
        drawing.save(tmp_path / "figure.pdf")


def test_a_heat_map_greys_exactly_the_samples_that_lack_the_view(few):
    grid = re.findall(r"<g .*?</g>", imvc.draw_figures(few)["markers-a"].svg, re.S)[2]
    runs = re.findall(r"M(\d+) 0h(\d+)", re.search(f'd="([^"]*)" fill="{GREY}"', grid)[1])
    grey = [int(start) + step for start, length in runs for step in range(int(length))]
    assert sorted(few.digest.shown[grey]) == list(np.flatnonzero(~few.model.mask_[:, 0]))


def test_every_one_of_many_clusters_is_in_the_heat_map_and_has_a_curve(many):
    assert set(many.model.labels_[many.digest.shown]) == set(range(40))
    marked = set(many.markers.query("view == 'a'").dropna()["cluster"])
    assert set(many.digest.heat_maps["a"].clusters) == marked
    figures = imvc.draw_figures(many)
    assert {f"cluster {number}" for number in range(40)} <= set(texts(figures["survival"]))
    assert max(len(each.svg) for each in figures.values()) < 400_000


def test_the_numbers_at_risk_are_counts_of_the_samples(few):
    written = texts(imvc.draw_figures(few)["survival"])
    ticks = [float(text.replace(",", "")) for text in written[1 : written.index("0", 2)]]
    time, start = (
        few.survival.follow_up.time[few.model.labels_ == 1],
        written.index("cluster 1") + 1,
    )
    assert len(ticks) > 2
    assert written[start : start + len(ticks)] == [str((time >= tick).sum()) for tick in ticks]


def test_names_that_make_the_same_file_name_keep_a_figure_each(separated, rng):
    views, _, model = separated
    table = pd.DataFrame(rng.random((120, 3)), columns=["A b", "a/B", "年齢"])
    names = imvc.draw_figures(imvc.analyze(model, views, table))
    assert {name for name in names if name.startswith("map-")} == {"map-a-b", "map-a-b-2", "map-1"}
