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
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any, Literal, NamedTuple

from . import watchdog
from .forking import Fork

_BOOTSTRAP = f"""# bakeoff worker
import gc, pickle, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
if sys.stdin.buffer.peek():
    sys.path[:], sys.argv[:], log_level = pickle.load(sys.stdin.buffer)
    gc.disable()  # Imports make no garbage, and looking for it slows them.
    from {__package__} import worker
    from {__package__}.process_main import serve
    gc.freeze()
    gc.enable()
    serve(log_level)
"""


_forked: list[Fork] = []


def fork_ahead() -> None:
    """Have the next worker be a copy of this process as it is now, if that is safe. Linux only."""
    with _blocking(signal.SIGINT):
        fork = Fork(_BOOTSTRAP, _new_marker())
    if Fork.is_safe():
        _forked.append(fork)
    else:
        os.kill(fork.pid, signal.SIGKILL)
        fork.wait()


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
        fork = _forked.pop() if _forked and not environment else None
        self._marker = fork.marker if fork else _new_marker()
        with _blocking(signal.SIGINT):
            self._process = fork or subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOTSTRAP],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, **environment, self._marker: "1"},
            )
            self._watchdog = subprocess.Popen(
                [sys.executable, "-P", watchdog.__file__, str(self._process.pid), self._marker],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                start_new_session=True,  # So that it survives a kill of the command's process group.
            )
        self.pid = self._process.pid
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        # The command's other arguments may hold the password, and an objective may log its own.
        self.send(pickle.dumps((sys.path, sys.argv[:1], logging.getLogger("bakeoff").getEffectiveLevel())))
        self._inbox = inbox
        for work in (self._write_tasks, self._read_messages, self._wait_for_exit):
            threading.Thread(target=work, daemon=True).start()

    def send(self, pickled: bytes) -> None:
        self._outbox.put(pickled)

    def kill(self) -> None:
        """End the process and any that its trial started."""
        watchdog.kill_worker(self.pid if self._process.returncode is None else None, self._marker)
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
def _blocking(number: signal.Signals) -> Iterator[None]:
    """A child started here inherits the blocked signal, so Ctrl-C cannot interrupt its start-up."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [number])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
