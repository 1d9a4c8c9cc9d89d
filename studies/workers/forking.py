"""A first worker forked from the command, so that Optuna and the user's script are loaded only once."""

import logging
import os
import signal
import sys
import threading
import warnings
from contextlib import suppress
from pathlib import Path


class Fork:
    """Runs `program` in a copy of this process. It has the parts of `subprocess.Popen` that a worker needs.

    It inherits every open file, so make it before any database is opened.
    """

    def __init__(self, program: str, marker: str) -> None:
        self.marker, self.returncode, self._waiting = marker, None, threading.Lock()
        (tasks, to_child), (from_child, replies) = os.pipe(), os.pipe()
        sys.stdout.flush()
        with warnings.catch_warnings(action="ignore"):  # Of other threads, which `is_safe` looks for.
            self.pid = os.fork()
        if not self.pid:
            try:
                os.close(to_child)
                os.dup2(tasks, 0)
                os.dup2(replies, 1)
                sys.stdin = os.fdopen(0, closefd=False)
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
                logging.getLogger("bakeoff").handlers.clear()
                # Other processes cannot see this variable in a fork, but they can see its name.
                os.environ[marker] = "1"
                Path("/proc/self/comm").write_text(marker, encoding="ascii")
                exec(program, {})
            finally:
                os._exit(1)
        os.close(tasks)
        os.close(replies)
        self.stdin, self.stdout = os.fdopen(to_child, "wb"), os.fdopen(from_child, "rb")

    @staticmethod
    def is_safe() -> bool:
        """Asked just after a fork. A library that survives one, such as OpenBLAS, has ended its threads."""
        return len(list(Path("/proc/self/task").iterdir())) == 1

    def wait(self) -> int | None:
        with self._waiting, suppress(ChildProcessError):
            if self.returncode is None:
                self.returncode = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return self.returncode
