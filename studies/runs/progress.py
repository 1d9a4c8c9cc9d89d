"""What a run shows on standard error: a live table on a terminal, one line in a notebook, lines elsewhere."""

import importlib
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bars

from ...objectives.formatting import counted, number
from ...objectives.keywords import for_the_reader
from ...objectives.preparation import Advance
from ...storage.database import Database
from ...storage.errors import StorageError
from .. import terminal
from ..records.listing import Tally, read_tally
from ..search.budget import FRAME_INTERVAL, LINE_INTERVAL
from ..search.job import Job


def _is_in_a_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


class _NotebookLine:
    """One line of a cell's output, which is replaced."""

    def __init__(self) -> None:
        self._handle = importlib.import_module("IPython.display").display(
            {"text/plain": ""}, raw=True, display_id=True
        )

    def show(self, text: str) -> None:
        self._handle.update({"text/plain": text}, raw=True)


class Progress:
    def __init__(self, *, shown: bool) -> None:
        self._console = terminal.console(stderr=True)
        self._console.quiet = not shown
        self._activity = "Searching"
        self._in_notebook = shown and _is_in_a_notebook()

    def say(self, text: str) -> None:
        self._console.print(terminal.safe(for_the_reader(text)))

    @contextmanager
    def bar(self, title: str, total: int) -> Iterator[Advance]:
        """On a terminal a bar, and elsewhere a line now and then."""
        screen = self._console
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        is_hidden = screen.quiet or not screen.is_terminal or self._in_notebook
        line = _NotebookLine() if self._in_notebook else None
        with Bars(*columns, TimeRemainingColumn(), console=screen, transient=True, disable=is_hidden) as bars:
            task = bars.add_task(terminal.safe(title).plain, total=total)
            said_at = time.monotonic()

            def advance(done: int) -> None:
                nonlocal said_at
                bars.advance(task, done)
                if is_hidden and time.monotonic() - said_at > (FRAME_INTERVAL if line else LINE_INTERVAL):
                    said_at = time.monotonic()
                    (line.show if line else self.say)(f"{title}: {bars.tasks[0].percentage:.0f}%")

            yield advance
        if line:
            line.show("")

    def judging(self) -> None:
        self._activity = "Giving the verdict"

    @contextmanager
    def watching(self, job: Job, database: Database) -> Iterator[None]:
        over, is_live = threading.Event(), self._console.is_terminal and not self._in_notebook
        line = _NotebookLine() if self._in_notebook else None
        live = Live(console=self._console, transient=True, auto_refresh=False)

        def watch() -> None:
            while not over.wait(FRAME_INTERVAL if is_live or line else LINE_INTERVAL):
                with suppress(StorageError):
                    tally = database.read(read_tally, job.record)
                    if is_live and not over.is_set():
                        live.update(self._frame(job, tally), refresh=True)
                    elif not over.is_set():
                        (line.show if line else self.say)(self._line(job, tally) + _leader(job, tally))

        with live if is_live else nullcontext():
            try:
                if not self._console.quiet:
                    threading.Thread(target=watch, daemon=True).start()
                yield
            finally:
                over.set()
                if line:
                    line.show("")

    def _line(self, job: Job, tally: Tally) -> str:
        done = sum(map(tally.finished, tally.counts))
        parts = [f"{done:,} of {counted(job.trials, 'trial')}" if job.trials else counted(done, "trial")]
        parts += [f"{failed:,} failed"] if (failed := tally.totals["failed"]) else []
        parts += [f"{max(job.seconds_left, 0):,.0f} s left"] if job.is_timed else []
        return f"{self._activity}: {', '.join(parts)}"

    def _frame(self, job: Job, tally: Tally) -> RenderableType:
        rows = [
            (name, tally.finished(name), number(tally.best.get(name)), "running" if each["running"] else " ")
            for name, each in tally.counts.items()
        ]
        columns = ["contender", "trials", f"best {job.problem.metric_label}", ""]
        return Group(terminal.safe(self._line(job, tally)), terminal.table(columns, rows))


def _leader(job: Job, tally: Tally) -> str:
    likeliest = next(iter(job.contenders))
    # On a large table, only the weakest contenders may be quick enough for complete trials.
    if not tally.best or (job.contenders[likeliest].ladder and likeliest not in tally.best):
        return ""
    name = (min if job.problem.direction == "minimize" else max)(tally.best, key=tally.best.__getitem__)
    return f"; {name} leads with {job.problem.metric_label} {number(tally.best[name])}"
