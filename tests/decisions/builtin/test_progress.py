from io import StringIO

from rich.console import Console

from decisions.builtin.progress import Progress, ProgressDisplay


def shown(**console):
    output = StringIO()
    terminal = ProgressDisplay(Console(file=output, width=100, **console))
    for done in range(100):
        terminal.show(Progress("Downloading [x]", done * 1_000_000, 100_000_000))
    terminal.show(Progress("Loading"))
    terminal.say("Ready.")
    return output.getvalue()


def test_a_log_gets_a_plain_line_for_each_stage():
    assert shown(force_terminal=False).splitlines() == ["Downloading [x]: 0 of 100 MB", "Loading", "Ready."]


def test_a_terminal_gets_a_bar():
    output = shown(force_terminal=True, force_interactive=True, _environ={"TERM": "xterm"})
    assert "Downloading [x]" in output
    assert "99.0/100.0 MB" in output
