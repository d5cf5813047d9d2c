import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("name", ["reference.md", "numerics.md"])
def test_the_reference_is_current(name):
    render = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["PAGES"][name]
    current = (ROOT / "docs" / name).read_text("utf-8") == render()
    assert current, "Run: python docs/make_reference.py"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_benchmark_page_shows_the_generated_tables():
    script = runpy.run_path(str(ROOT / "benchmarks" / "regenerate.py"))
    page = script["PAGE"].read_text("utf-8")
    assert "<!-- end -->" in page
    assert script["updated"](page) == page, "Run: python benchmarks/regenerate.py PART"
    assert {path.stem for path in script["FOLDER"].iterdir()} == set(script["PARTS"])
