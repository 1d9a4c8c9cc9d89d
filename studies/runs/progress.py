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
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _NotebookLine:
    """One line of a cell's output, which is replaced."""

    def __init__(self) -> None:
        display = importlib.import_module("IPython.display").display
        self._handle = display({"text/plain": ""}, raw=True, display_id=True)

    def show(self, text: str) -> None:
        self._handle.update({"text/plain": text}, raw=True)


class Progress:
    """A run's messages and progress. Nothing is printed unless `shown`."""

    def __init__(self, *, shown: bool) -> None:
        self._console = terminal.console(stderr=True)
        self._console.quiet = not shown
        self._activity = "Searching"
        self._in_notebook = shown and _is_in_a_notebook()

    def say(self, text: str) -> None:
        self._console.print(terminal.safe(for_the_reader(text)))

    @contextmanager
    def bar(self, title: str, total: int) -> Iterator[Advance]:
        """Show how far a task has come: as a bar on a terminal, and elsewhere as a line now and then."""
        screen = self._console
        columns = [
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
        ]
        is_hidden = screen.quiet or not screen.is_terminal or self._in_notebook
        line = _NotebookLine() if self._in_notebook else None
        show = line.show if line else self.say
        interval = FRAME_INTERVAL if line else LINE_INTERVAL

        with Bars(*columns, console=screen, transient=True, disable=is_hidden) as bars:
            task = bars.add_task(terminal.safe(title).plain, total=total)
            said_at = time.monotonic()

            def advance(done: int) -> None:
                nonlocal said_at
                bars.advance(task, done)
                if is_hidden and time.monotonic() - said_at > interval:
                    said_at = time.monotonic()
                    show(f"{title}: {bars.tasks[0].percentage:.0f}%")

            yield advance
        if line:
            line.show("")

    def judging(self) -> None:
        self._activity = "Giving the verdict"

    @contextmanager
    def watching(self, job: Job, database: Database) -> Iterator[None]:
        """Show the state of the search, which a thread reads from the database, until the block ends."""
        over = threading.Event()
        is_live = self._console.is_terminal and not self._in_notebook
        line = _NotebookLine() if self._in_notebook else None
        show = line.show if line else self.say
        interval = FRAME_INTERVAL if is_live or line else LINE_INTERVAL
        live = Live(console=self._console, transient=True, auto_refresh=False)

        def watch() -> None:
            while not over.wait(interval):
                with suppress(StorageError):
                    tally = database.read(read_tally, job.record)
                    if over.is_set():
                        return
                    if is_live:
                        live.update(self._frame(job, tally), refresh=True)
                    else:
                        show(self._line(job, tally) + _leader(job, tally))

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
        parts = []
        if job.trials:
            parts.append(f"{done:,} of {counted(job.trials, 'trial')}")
        else:
            parts.append(counted(done, "trial"))
        if failed := tally.totals["failed"]:
            parts.append(f"{failed:,} failed")
        if job.is_timed:
            parts.append(f"{max(job.seconds_left, 0):,.0f} s left")
        return f"{self._activity}: {', '.join(parts)}"

    def _frame(self, job: Job, tally: Tally) -> RenderableType:
        rows = []
        for name, counts in tally.counts.items():
            status = "running" if counts["running"] else " "
            rows.append((name, tally.finished(name), number(tally.best.get(name)), status))
        columns = ["contender", "trials", f"best {job.problem.metric_label}", ""]
        return Group(terminal.safe(self._line(job, tally)), terminal.table(columns, rows))


def _leader(job: Job, tally: Tally) -> str:
    """A clause that names the leading contender, or nothing while that would mislead."""
    likeliest = next(iter(job.contenders))
    # On a large table, only the weakest contenders may be quick enough for complete trials.
    if not tally.best or (job.contenders[likeliest].ladder and likeliest not in tally.best):
        return ""
    best_of = min if job.problem.direction == "minimize" else max
    name = best_of(tally.best, key=lambda contender: tally.best[contender])
    return f"; {name} leads with {job.problem.metric_label} {number(tally.best[name])}"
