import itertools
from pathlib import Path

import pytest

from imvc.io.results.folder import OutputError, ResultFile, ResultFolder

NAMES = ["a.csv", "b.csv", "plots/c.png"]


def tree(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_text() for p in folder.rglob("*") if p.is_file()
    }


def write(folder, names, text, **options):
    with ResultFolder(folder, NAMES, **options).writing() as staging:
        for name in names:
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(text)


def test_force_replaces_the_whole_result_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, NAMES, "old")
    (tmp_path / "plots/mine.png").write_text("mine")
    (tmp_path / "a.csv").chmod(0o600)
    write(tmp_path, ["a.csv"], "new", force=True)
    assert tree(tmp_path) == {"a.csv": "new", "notes.txt": "mine", "plots/mine.png": "mine"}
    assert (tmp_path / "a.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("failing", range(5))
def test_an_interrupt_at_any_move_restores_the_earlier_result(tmp_path, monkeypatch, failing):
    write(tmp_path, NAMES, "old")
    before, moves, rename = tree(tmp_path), itertools.count(), Path.rename

    def interrupted(source, target):
        rename(source, target)
        visible = {text for name, text in tree(tmp_path).items() if not name.startswith(".")}
        assert len(visible) <= 1
        if next(moves) == failing:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, NAMES[:2], "new", force=True)
    assert tree(tmp_path) == before


def test_a_result_that_appears_during_the_work_is_kept(tmp_path):
    slow = ResultFolder(tmp_path / "deep/out", NAMES)
    write(tmp_path / "deep/out", ["a.csv"], "first")
    with pytest.raises(OutputError, match="force=True"), slow.writing() as staging:
        (staging / "a.csv").write_text("second")
    assert tree(tmp_path) == {"deep/out/a.csv": "first"}


def test_force_replaces_neither_an_input_nor_a_folder(tmp_path):
    (tmp_path / "a.csv").write_text("data")
    with pytest.raises(OutputError, match="is an input"):
        ResultFolder(tmp_path, NAMES, force=True, inputs=[tmp_path / "a.csv"])
    with pytest.raises(OutputError, match="is not a folder"):
        ResultFolder(tmp_path / "a.csv/out", NAMES, force=True)
    (tmp_path / "b.csv").mkdir()
    with pytest.raises(OutputError, match="is not a file"):
        ResultFolder(tmp_path, NAMES, force=True)


def test_a_single_file_has_the_same_guarantees(tmp_path):
    with ResultFile(tmp_path / "new/a.csv").writing() as path:
        path.write_text("old")
    with pytest.raises(OutputError, match="force=True"):
        ResultFile(tmp_path / "new/a.csv")
    again = ResultFile(tmp_path / "new/a.csv", force=True)
    with pytest.raises(OutputError, match="No space"), again.writing() as path:
        path.write_text("ha")
        raise OSError(28, "No space left on device")
    assert tree(tmp_path) == {"new/a.csv": "old"}
