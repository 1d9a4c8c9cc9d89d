"""A worker in a process of its own, so that a trial can hang or crash without taking the study along.

It is started afresh, since a fork after a threaded fit hangs; `fork_ahead` is the exception. Its tasks hold
the database's password, so they travel through a pipe and not on its command line.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import uuid
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Literal, NamedTuple

import psutil

from ...objectives.supervised.fitted.forking import allow_threads
from . import watchdog

_BOOTSTRAP = f"""# bakeoff worker
import gc, os, pickle, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
tasks = os.fdopen(os.dup(0), "rb")
if tasks.peek():
    sys.path[:], sys.argv[:], environment, log_level = pickle.load(tasks)
    os.environ.update(environment)
    gc.disable()  # Imports make no garbage, and looking for it slows them.
    from {__package__} import worker
    from {__package__}.process_main import serve
    gc.freeze()
    gc.enable()
    serve(tasks, log_level)
"""

_unused_forks: list["_Fork"] = []


def fork_ahead(count: int, *, has_run_user_code: bool) -> None:
    """Make the next `count` workers copies of this process, which spares them its imports. Linux only.

    A fork inherits every open file, so call this before any database is opened. Nothing is forked if a
    thread could be missed in the copy.
    """
    if has_run_user_code:
        fork = _Fork()
        _unused_forks.append(fork)
        # A library that survives a fork, such as OpenBLAS, has just ended its threads.
        if psutil.Process().num_threads() > 1:
            os.kill(_unused_forks.pop().pid, signal.SIGKILL)
            fork.wait()
    elif threading.active_count() == 1:
        # The only other threads are those of BLAS and Arrow, which both start theirs again. OpenMP has
        # started none, since the check of the split runs on one core.
        for _ in range(count):
            _unused_forks.append(_Fork())


class _Fork:
    """A copy of this process that runs `_BOOTSTRAP`, with the parts of `subprocess.Popen` that we use."""

    def __init__(self) -> None:
        self.marker = _new_marker()
        self.returncode: int | None = None
        self._waiting = threading.Lock()
        tasks, to_child = os.pipe()
        from_child, replies = os.pipe()
        self.stdin = os.fdopen(to_child, "wb")
        self.stdout = os.fdopen(from_child, "rb")
        sys.stdout.flush()
        with _blocking_interrupts(), warnings.catch_warnings(action="ignore"):  # Python warns of threads.
            self.pid = os.fork()
            if not self.pid:
                signal.signal(signal.SIGINT, signal.SIG_IGN)
        if not self.pid:
            try:
                self._become_worker(tasks, replies)
            finally:
                os._exit(1)
        os.close(tasks)
        os.close(replies)

    def _become_worker(self, tasks: int, replies: int) -> None:
        for fork in (self, *_unused_forks):  # Or they would not see their supervisor end.
            fork.stdin.close()
            fork.stdout.close()
        os.dup2(tasks, 0)
        os.dup2(replies, 1)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        logging.getLogger("bakeoff").handlers.clear()
        # Other processes cannot see this variable in a fork, but they can see its name.
        os.environ[self.marker] = "1"
        Path("/proc/self/comm").write_text(self.marker, encoding="ascii")
        allow_threads()
        exec(_BOOTSTRAP, {})

    def wait(self) -> int | None:
        with self._waiting, suppress(ChildProcessError):
            if self.returncode is None:
                _, status = os.waitpid(self.pid, 0)
                self.returncode = os.waitstatus_to_exitcode(status)
        return self.returncode


def _new_marker() -> str:
    return f"BAKEOFF{uuid.uuid4().hex[:8].upper()}"  # A process's name has 15 characters.


class Message(NamedTuple):
    sender: "WorkerProcess"
    kind: Literal["event", "done", "error", "exited"]
    content: Any
    """The event, the task's result, the exception or the exit status."""


class WorkerProcess:
    """Starts the process, and puts each of its messages on `inbox`."""

    def __init__(self, inbox: SimpleQueue[Message], environment: Mapping[str, str]) -> None:
        fork = _unused_forks.pop() if _unused_forks else None
        self._marker = fork.marker if fork else _new_marker()
        with _blocking_interrupts():
            self._process = fork or subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOTSTRAP],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, self._marker: "1"},
            )
            self._watchdog = subprocess.Popen(
                [sys.executable, "-P", watchdog.__file__, str(self._process.pid), self._marker],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                start_new_session=True,  # So that it survives a kill of the command's process group.
            )
        self.pid = self._process.pid
        self._inbox = inbox
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        log_level = logging.getLogger("bakeoff").getEffectiveLevel()
        # The command's other arguments may hold the password, and an objective may log its own.
        self.send(pickle.dumps((sys.path, sys.argv[:1], environment, log_level)))
        for work in (self._write_tasks, self._read_messages, self._wait_for_exit):
            threading.Thread(target=work, daemon=True).start()

    def send(self, pickled: bytes) -> None:
        self._outbox.put(pickled)

    def terminate(self) -> None:
        """Ask the process to end, which it does once its trial's program has ended."""
        if self.is_alive:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGTERM)

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    def kill(self) -> None:
        """End the process and any that its trial started."""
        pid = self.pid if self.is_alive else None
        watchdog.kill_worker(pid, self._marker)
        with self._watchdog:
            self._watchdog.kill()
        self._process.wait()
        self._outbox.put(None)

    def _write_tasks(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            while (pickled := self._outbox.get()) is not None:
                pipe.write(pickled)
                pipe.flush()

    def _read_messages(self) -> None:
        assert self._process.stdout
        with suppress(EOFError, pickle.UnpicklingError), self._process.stdout as pipe:
            while True:
                kind, content = pickle.load(pipe)
                if kind == "log":
                    logging.getLogger(content.name).handle(content)
                else:
                    self._inbox.put(Message(self, kind, content))

    def _wait_for_exit(self) -> None:
        self._inbox.put(Message(self, "exited", self._process.wait()))


@contextmanager
def _blocking_interrupts() -> Iterator[None]:
    """A child started here inherits the blocked signal, so Ctrl-C cannot interrupt its start-up."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
