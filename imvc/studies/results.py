"""Run a study and present its results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from imvc.io.results.folder import ResultFolder
from imvc.io.results.writers import write_csv
from imvc.report.text_tables import TextTable
from imvc.studies import summary
from imvc.studies.harness import run_study
from imvc.studies.journal import JOURNAL
from imvc.studies.runs import INPUT, RESULTS, read_runs
from imvc.studies.study import read_study
from imvc.studies.tables import rank_table, score_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FILES = [RESULTS, "ranks.csv", "tests.csv", "inputs.csv", "tables.md", "tables.tex", "rates.png"]


@dataclass(frozen=True, eq=False, repr=False)
class StudyResults:
    """The runs of a study, a row each in the DataFrame `runs`, and summaries of them.

    `score` is one of accuracy, nmi, purity, ari, f_score, seconds, cpu_seconds, peak_memory_mb
    and added_memory_mb. `against` is the method that tests compare with; by default the first.
    """

    runs: pd.DataFrame

    @classmethod
    def read(cls, *folders: str | Path) -> StudyResults:
        """Join finished result folders. Where they overlap, the last one counts."""
        return cls(read_runs(folders))

    def means(self, score: str = "accuracy") -> pd.DataFrame:
        """Return the mean and deviation of each method under each data set, protocol and rate."""
        return summary.means(self.runs, score)

    def ranks(self, score: str = "accuracy") -> pd.DataFrame:
        """Return the mean ranks, best first."""
        return summary.mean_ranks(self.runs, score)

    def tests(self, score: str = "accuracy", against: str | None = None) -> pd.DataFrame:
        """Return the paired significance tests."""
        return summary.paired_tests(self.runs, score, against)

    def inputs(self) -> pd.DataFrame:
        """Return each data set's shape, and the names and checksums of its files."""
        return self.runs[["dataset", *INPUT]].drop_duplicates(ignore_index=True)

    def tables(self, score: str = "accuracy", against: str | None = None) -> list[TextTable]:
        """Return the table of scores, with the data sets side by side, and that of ranks."""
        return [score_table(self.runs, score), rank_table(self.runs, score, against)]

    def markdown(self, score: str = "accuracy", against: str | None = None) -> str:
        """Return `tables` as Markdown."""
        return "\n".join(table.markdown() for table in self.tables(score, against))

    def latex(self, score: str = "accuracy", against: str | None = None) -> str:
        """Return `tables` as LaTeX."""
        return "\n".join(table.latex() for table in self.tables(score, against))

    def plot(self, score: str = "accuracy") -> Figure:
        """Return a figure of the score against the missing rate."""
        from imvc.studies.plot import plot_rates

        return plot_rates(self.runs, score)

    def save(
        self,
        folder: str | Path,
        score: str = "accuracy",
        against: str | None = None,
        *,
        force: bool = False,
    ) -> None:
        """Write the runs and their inputs, and the tables, ranks, tests and plot of `score`."""
        target = ResultFolder(folder, _FILES, force=force)
        tables = self.tables(score, against)
        frames = (self.runs, self.ranks(score), self.tests(score, against), self.inputs())
        with target.writing() as staging:
            for name, frame in zip(_FILES, frames, strict=False):
                write_csv(staging / name, dict(frame.items()))
            for name, form in (("tables.md", TextTable.markdown), ("tables.tex", TextTable.latex)):
                (staging / name).write_text("\n".join(map(form, tables)), encoding="utf-8")
            self.plot(score).savefig(staging / "rates.png", dpi=110)

    def __repr__(self) -> str:
        return self.markdown()


def bench(
    study: str | Path | Mapping[str, Any],
    output: str | Path | None = None,
    *,
    methods: Sequence[str] | None = None,
    data: Sequence[str] | None = None,
    repeats: int | None = None,
    timeout: float | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    retry: bool = False,
    force: bool = False,
) -> StudyResults:
    """Run methods x grids x data sets x protocols x rates x repeats, on the same masks.

    Parameters
    ----------
    study : path or dict
        A study file, or its contents.
    output : path or None
        The folder for the results. Runs that it already holds are not repeated.
    methods, data : list of str or None
        Run only these methods (or families) and data sets of the study.
    repeats, timeout
        Replace the study's values.
    jobs : int
        Local worker processes; -1 for one on each core.
    scheduler : str or None
        The address of a Dask scheduler. An active Dask client is used without it.
    retry : bool
        Repeat the runs that failed or timed out.
    force : bool
        Repeat every run, and replace files in `output` that no study wrote.
    """
    planned = read_study(study, repeats=repeats, timeout=timeout)
    journal = None
    if output is not None:
        journal = Path(output) / JOURNAL
        ResultFolder(output, _FILES, force=force or journal.exists())
    runs = run_study(
        planned,
        journal,
        methods=methods,
        data=data,
        jobs=jobs,
        scheduler=scheduler,
        retry=retry,
        force=force,
    )
    results = StudyResults(runs)
    if output is not None:
        results.save(output, force=True)
    return results
