"""A worker in a process of its own, so that a trial can hang or crash without taking the study along.

It is started afresh, since a fork after a threaded fit hangs. Its orders, with the database's password,
travel through a pipe.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from . import watchdog

EXITED = "exited"
_BOOTSTRAP = f"""# bakeoff worker
import gc, pickle, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
if sys.stdin.buffer.peek():
    sys.path[:], sys.argv[:] = pickle.load(sys.stdin.buffer)
    gc.disable()  # Imports make no garbage, and looking for it slows them.
    from {__package__} import worker
    from {__package__}.process_main import serve
    gc.freeze()
    gc.enable()
    serve()
"""


class WorkerProcess:
    """Puts `(self, kind, content)` on `inbox` for each message, and `EXITED` when the process is gone."""

    def __init__(
        self, inbox: SimpleQueue[tuple["WorkerProcess", str, Any]], environment: Mapping[str, str]
    ) -> None:
        with _deaf_to(signal.SIGINT):
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOTSTRAP],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, **environment},
            )
            self._watchdog = subprocess.Popen(
                [sys.executable, "-P", Path(watchdog.__file__), str(self._process.pid)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
            )
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        # The command's other arguments may hold the password, and an objective may log its own.
        self.send(pickle.dumps((sys.path, sys.argv[:1])))
        threading.Thread(target=self._speak, daemon=True).start()
        threading.Thread(target=self._listen, args=(inbox,), daemon=True).start()
        threading.Thread(target=lambda: inbox.put((self, EXITED, self._process.wait())), daemon=True).start()

    def send(self, pickled: bytes) -> None:
        self._outbox.put(pickled)

    def kill(self) -> None:
        """End the process and any that its trial started."""
        if self._process.returncode is None:
            watchdog.kill_family(self._process.pid)
        with self._watchdog:
            self._watchdog.kill()
        self._process.wait()
        self._outbox.put(None)

    def _speak(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            while (pickled := self._outbox.get()) is not None:
                pipe.write(pickled)
                pipe.flush()

    def _listen(self, inbox: SimpleQueue[tuple["WorkerProcess", str, Any]]) -> None:
        assert self._process.stdout
        with suppress(EOFError, pickle.UnpicklingError), self._process.stdout as pipe:
            while True:
                inbox.put((self, *pickle.load(pipe)))


@contextmanager
def _deaf_to(number: signal.Signals) -> Iterator[None]:
    """A child started here is born with the signal blocked, so Ctrl-C cannot catch it starting up."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [number])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
