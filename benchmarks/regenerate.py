"""Run the benchmarks, write each one's output to docs/benchmarks/, and update docs/benchmarks.md.

    python benchmarks/regenerate.py [PART...] [--jobs N]

That page shows a part's first table between the comments <!-- PART --> and <!-- end -->. All parts
take about three hours on one core, and need the peers that benchmarks/README.md lists. Parts that
read the clock or have workers run alone, with every core. The others run side by side, on one
thread each.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGE, FOLDER = ROOT / "docs" / "benchmarks.md", ROOT / "docs" / "benchmarks"
THREAD_LIMITS = [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL")]
WITH_STARTS = (
    "pmvc daimc multinmf mic gpmvc imc-grmf pimvc simc-adc imsr os-lf-imvc sumo monet mlmf mofa "
    "mrgcn integrao lmf similarity-nmf dcnmf imsl imf patterns mvec mspl sparse-cocluster wmcfs "
    "dekm okkc elm"
)


class Part(NamedTuple):
    title: str
    commands: list[str]
    is_alone: bool = False


def study(name):
    return [
        f"imvc bench benchmarks/{name}.yaml -o SCRATCH",
        "imvc tables SCRATCH --format markdown",
    ]


PARTS = {
    "accuracy": Part("Every method", ["accuracy.py"]),
    "peers": Part("Beside iMML", ["peers.py"]),
    "other-settings": Part(
        "Beside iMML, with other settings", ["peers.py mrgcn-short opimc-short sumo-plain"]
    ),
    "slow-peers": Part("Beside iMML's slowest", ["peers.py monet integrao"]),
    "default": Part("The default method and its rules", ["ablation.py --peers"], is_alone=True),
    "shortcuts": Part("Shortcuts", ["shortcuts.py"]),
    "bbcsport": Part("The released BBCSport folds", ["bbcsport.py"]),
    "starts": Part(
        "What the solvers add to their starts", [f"starts.py {WITH_STARTS} --up-to 600"]
    ),
    "deep": Part(
        "Deep methods",
        [*study("deep_ablation"), "deep_scene15.py", "deep_imputation.py handwritten"],
    ),
    "complete-view": Part("With one view kept complete", study("one_complete_view")),
    "omics": Part("mofa beside mofapy2, and wnn beside muon", ["omics.py"]),
    "robustness": Part("The default method on other masks, seeds and data", ["robustness.py"]),
    "forms": Part("The default method on real sets that arrive in other forms", ["forms.py"]),
    "tree": Part("The tree of clusters, on real sets", ["tree.py real"]),
    "evidence": Part(
        "Evidence without labels",
        [
            "evidence.py structure synthetic basis report --cases 1 --trials 22",
            "confidence.py check --runs 8",
        ],
    ),
    "memory": Part(
        "Time and memory at 30,000 samples",
        [f"scaling.py {WITH_STARTS} pareto stabmap wnn opimc omvc ee-imvc --shapes 30000x5"],
    ),
    "corners": Part("Awkward shapes", ["corners.py auto snf imsc-agl structured-sparsity"]),
    "streams": Part("Streams", ["streaming.py opimc omvc --data handwritten,reuters,bdgp"]),
    "reading": Part("Reading files", ["reading.py --scale 0.2", "tenx.py"]),
    "functions": Part("The Python functions", ["functions.py"]),
    "numerics": Part("Numerics beside the libraries", ["numerics.py"]),
    "cores": Part("Threads", ["cores.py"], is_alone=True),
    "scale": Part(
        "The default method on the clock",
        [
            "tree.py atlas --scanpy",
            "million.py",
            "peers.py auto --clock wall --threads 2 --cases 1",
        ],
        is_alone=True,
    ),
}


def output_of(command, is_alone, scratch):
    program, *arguments = (scratch if each == "SCRATCH" else each for each in shlex.split(command))
    start = ["-m", "imvc"] if program == "imvc" else [f"benchmarks/{program}"]
    environment = {key: value for key, value in os.environ.items() if key not in THREAD_LIMITS}
    environment |= {} if is_alone else dict.fromkeys(THREAD_LIMITS, "1")
    return subprocess.run(
        [sys.executable, *start, *arguments],
        cwd=ROOT,
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout.strip("\n")


def regenerate(name):
    part = PARTS[name]
    sections = [f"# {part.title}", f"Written by `python benchmarks/regenerate.py {name}`."]
    with tempfile.TemporaryDirectory() as scratch:
        for command in part.commands:
            text = output_of(command, part.is_alone, scratch)
            if not command.startswith("imvc tables"):
                sections.append(f"## `{command.removesuffix(' -o SCRATCH')}`")
            if not command.startswith("imvc bench"):
                sections.append(text if "| --- |" in text else f"```text\n{text}\n```")
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{name}.md").write_text("\n\n".join(sections) + "\n", "utf-8")


def updated(page):
    """Return the page with the first table of each part that it marks."""

    def table(match):
        text = (FOLDER / f"{match[1]}.md").read_text("utf-8")
        first = re.search(r"(^\|.*\n)+", text, re.MULTILINE)[0]
        return f"<!-- {match[1]} -->\n{first}<!-- end -->"

    return re.sub(r"<!-- ([\w-]+) -->\n.*?<!-- end -->", table, page, flags=re.DOTALL)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"by default all: {', '.join(PARTS)}")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part named {', '.join(sorted(unknown))}")
    names = arguments.parts or list(PARTS)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        list(pool.map(regenerate, [name for name in names if not PARTS[name].is_alone]))
    for name in names:
        if PARTS[name].is_alone:
            regenerate(name)
    PAGE.write_text(updated(PAGE.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
