"""A script that has run up to its search and waits there, with its `with` blocks and its files open."""

import contextvars
import gc
import io
import json
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import optuna
from greenlet import GreenletExit, getcurrent, greenlet

from .main_module import MainModule
from .own_search import OwnSearch, Takeover

_loading: list["PausedScript"] = []


class _SearchElsewhere(Exception):
    """Ends a thread or a process in which the script begins its search."""


class ForkedSearch(NamedTuple):
    """What is known of a search that the script begins in another process."""

    directions: list[str]
    has_constraints: bool


def pause_loading_script(directions: Sequence[Any]) -> None:
    """For a script that starts a study of ours: that is as far as it is run."""
    if _loading:
        _loading[-1].pause(OwnSearch(optuna.create_study(directions=directions or None)))


class PausedScript:
    """The script has a greenlet of its own. Unlike a thread, that shares signals and thread-local state."""

    def __init__(self, file: Path, source: bytes) -> None:
        self._main = MainModule(file, source, [str(file)])
        self.names = self._main.names
        self.search = OwnSearch()
        self.failure: BaseException | None = None
        self._process_id = os.getpid()
        self._thread_id = threading.get_ident()
        self._stdout: Any = None
        self._takeover = Takeover(self.pause, self.pause, finds_duplicates=False)
        self._greenlet = greenlet(self._execute)
        self._greenlet.gr_context = contextvars.copy_context()
        self._files: list[io.IOBase] = []
        with tempfile.TemporaryFile(buffering=0) as self._from_forks:
            self._run_to_the_search()
            self._from_forks.seek(0)
            line = self._from_forks.readline()
            self.in_another_process = ForkedSearch(*json.loads(line)) if line else None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function as if from the line where the script waits."""
        with self._entered():
            context = self._greenlet.gr_context or contextvars.Context()
            return context.copy().run(function, *arguments)

    def close(self) -> None:
        """Leave the script's `with` blocks. In a fork they are still the parent's."""
        is_at_home = os.getpid() == self._process_id and threading.get_ident() == self._thread_id
        if self._greenlet and is_at_home:
            self._greenlet.parent = getcurrent()
            with self._entered(), self._takeover.installed(), suppress(Exception, SystemExit):
                self._greenlet.throw()

    def pause(self, search: OwnSearch) -> None:
        if os.getpid() != self._process_id:
            forked = ForkedSearch(search.directions, has_constraints=bool(search.constraints))
            self._from_forks.write(f"{json.dumps(forked)}\n".encode())
            raise _SearchElsewhere("bakeoff runs this search")
        if not self.search.study:
            self.search = search
        if getcurrent() is not self._greenlet:
            raise _SearchElsewhere("bakeoff runs this search")
        if self not in _loading:
            raise GreenletExit  # It is being closed, and has swallowed that once.
        self._greenlet.parent.switch()  # pyright: ignore[reportOptionalMemberAccess]

    def _run_to_the_search(self) -> None:
        earlier = _open_files()
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # Or it announces a study in memory.
        _loading.append(self)
        try:
            # In a process of joblib's, its search could not be stopped.
            with self._entered(), self._takeover.installed(), joblib.parallel_config("threading"):
                self._greenlet.switch()
                self._files = [file for file in _open_files() if file not in earlier]
        finally:
            _loading.pop()
            optuna.logging.set_verbosity(verbosity)
        if not self.search.study and self._takeover.latest:
            self.search = self._takeover.search_of(self._takeover.latest)

    def _execute(self) -> None:
        try:
            self._main.execute()
        except (Exception, SystemExit) as error:
            has_ended = isinstance(error, _SearchElsewhere) or getattr(error, "code", 1) in (0, None)
            self.failure = None if has_ended else error

    @contextmanager
    def _entered(self) -> Iterator[None]:
        """What the script or its programs print stays out of our results."""
        with ExitStack() as stack:
            sys.stdout.flush()
            stdout = os.dup(1)
            stack.callback(os.close, stdout)
            stack.callback(os.dup2, stdout, 1)
            os.dup2(2, 1)
            stderr = sys.stderr
            stack.enter_context(redirect_stdout(self._stdout or stderr))
            stack.enter_context(self._main.entered())
            try:
                yield
            finally:
                self._stdout = None if sys.stdout is stderr else sys.stdout
                self._flush()

    def _flush(self) -> None:
        """A worker may be killed, and a fork would write the same buffer twice."""
        for file in self._files:
            with suppress(ValueError, OSError):
                file.flush()


def _open_files() -> list[Any]:
    kinds = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
    return [thing for thing in gc.get_objects() if type(thing) in kinds]
