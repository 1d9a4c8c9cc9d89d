"""Run beside each worker, to end it and its children if the supervisor is killed.

The worker cannot do so itself: a trial may hold the interpreter's lock for hours.
"""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

_MAX_HEAD_START = 10
"""A worker starts just before its watchdog: at most so many seconds."""
_SECONDS_TO_LOG = 0.2


def kill_worker(worker: int | None, marker: str) -> None:
    """Kill a worker, every process with `marker` as its name or a variable, and their children.

    A worker's descendants inherit its marker. So they are found even after it has crashed or they have
    left its process group, and the worker can stay in the command's group, where Ctrl-Z pauses it.
    """
    import psutil

    doomed = set()
    for process in _marked(worker, marker):
        with suppress(psutil.Error):
            process.suspend()  # Or it could start another child meanwhile.
            doomed.add(process)
            doomed.update(process.children(recursive=True))
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()


def _let_worker_log_last_lines(worker: int, marker: str) -> None:
    """Pause a trial's programs before their worker.

    Otherwise a program could print its value and save its checkpoint while nobody writes its log. It would
    not print that value again when it resumes.
    """
    import psutil

    has_programs = False
    for process in _marked(worker, marker):
        if process.pid != worker:
            has_programs = True
            with suppress(psutil.Error):
                process.suspend()
    if has_programs:
        time.sleep(_SECONDS_TO_LOG)


def _marked(worker: int | None, marker: str) -> Iterator["psutil.Process"]:
    """The worker, and every process with `marker` as its name or a variable."""
    import psutil

    since = psutil.Process().create_time() - _MAX_HEAD_START  # Older processes cannot be the worker's.

    def is_marked(process: psutil.Process) -> bool:
        return process.create_time() > since and marker in [process.name(), *process.environ()]

    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if pid == worker or is_marked(process):
                yield process


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.stdin.read()  # Only the supervisor holds the other end.
    orphan = int(sys.argv[1])
    _let_worker_log_last_lines(orphan, marker=sys.argv[2])
    kill_worker(orphan, marker=sys.argv[2])
