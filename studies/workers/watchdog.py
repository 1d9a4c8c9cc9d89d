"""Run beside each worker, to end it and its children if the supervisor is killed.

The worker cannot do so itself: a trial may hold the interpreter's lock for hours.
"""

import signal
import sys
from contextlib import suppress

_MAX_HEAD_START = 10
"""A worker starts just before its watchdog: at most so many seconds."""


def kill_worker(worker: int | None, marker: str) -> None:
    """Kill a worker, every process with `marker` as its name or a variable, and their children.

    A worker's descendants inherit its marker. So they are found even after it has crashed or they have
    left its process group, and the worker can stay in the command's group, where Ctrl-Z pauses it.
    """
    import psutil

    since = psutil.Process().create_time() - _MAX_HEAD_START  # Older processes cannot be the worker's.

    def is_marked(process: psutil.Process) -> bool:
        return process.create_time() > since and marker in [process.name(), *process.environ()]

    doomed = set()
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if pid == worker or is_marked(process):
                process.suspend()  # Or it could start another child meanwhile.
                doomed.add(process)
                doomed.update(process.children(recursive=True))
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.stdin.read()  # Only the supervisor holds the other end.
    kill_worker(int(sys.argv[1]), sys.argv[2])
