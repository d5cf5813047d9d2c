import sys

from imvc.core import progress
from imvc.report import terminal

AWKWARD = "[red]x[/] :smile: \x1b[2J\x07\r\u202e 样本"
SHOWN = r"[red]x[/] :smile: \x1b[2J\x07\r\u202e 样本"


def test_text_is_neither_markup_nor_control_codes(capsys):
    terminal.say(AWKWARD)
    terminal.print_table([AWKWARD], [[AWKWARD]], title=AWKWARD)
    terminal.error(AWKWARD)
    assert capsys.readouterr() == (f"{SHOWN}\n" * 4, f"Error: {SHOWN}\n")


def test_a_pipe_gets_whole_rows_without_colour(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    terminal.print_table(["name", "n", "share"], [["x" * 300, 1200, 0.5], ["two\nlines", 3, None]])
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert rows == [["name", "n", "share"], ["x" * 300, "1,200", "0.500"], [r"two\nlines", "3"]]


def test_progress_shows_losses_on_a_terminal_and_nothing_in_a_pipe(capsys, monkeypatch):
    def shown():
        with terminal.show_progress("{fit}"):
            progress.report("[solver]", 3, 10, loss=0.125)
        return capsys.readouterr()

    assert shown() == ("", "")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    out, err = shown()
    assert not out
    assert "[solver]  3/10  loss 0.125" in err
