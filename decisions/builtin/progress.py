"""Reports and shows the progress of downloading and converting a model."""

import time
from collections.abc import Callable
from typing import NamedTuple

import rich.progress
from rich.console import Console

SECONDS_BETWEEN_LINES = 15


class Progress(NamedTuple):
    """`done` and `total` are bytes, and both 0 for a stage that has no measure."""

    stage: str
    done: int = 0
    total: int = 0


Report = Callable[[Progress], None]


class ProgressDisplay:
    """Draws a bar on a terminal. In a log it prints a line for each stage, and another now and then."""

    def __init__(self, console: Console | None = None) -> None:
        self._console = console or Console(stderr=True)
        self._bar: rich.progress.Progress | None = None
        self._stage = ""
        self._printed_at = 0.0

    def show(self, progress: Progress) -> None:
        if progress.stage != self._stage:
            self.clear()
        if self._console.is_interactive:
            self._draw(progress)
        elif not self._stage or time.monotonic() - self._printed_at > SECONDS_BETWEEN_LINES:
            amount = f": {progress.done / 1e6:,.0f} of {progress.total / 1e6:,.0f} MB" if progress.total else ""
            self.say(progress.stage + amount)
        self._stage = progress.stage

    def say(self, line: str) -> None:
        self.clear()
        self._console.out(line, highlight=False)
        self._printed_at = time.monotonic()

    def clear(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar, self._stage = None, ""

    def _draw(self, progress: Progress) -> None:
        if not self._bar:
            self._bar = rich.progress.Progress(
                rich.progress.TextColumn("{task.description}", markup=False),
                rich.progress.BarColumn(),
                *([rich.progress.DownloadColumn(), rich.progress.TimeRemainingColumn()] if progress.total else []),
                console=self._console,
                transient=True,
            )
            self._bar.add_task(progress.stage, total=progress.total or None, completed=progress.done)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=progress.done)
