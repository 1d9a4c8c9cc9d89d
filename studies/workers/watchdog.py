"""Run beside each worker, to end it and its children if the supervisor is killed.

The worker cannot do so itself: a trial may hold the interpreter's lock for hours.
"""

import signal
import sys
from contextlib import suppress


def kill_family(pid: int) -> None:
    import psutil

    with suppress(psutil.Error):
        head = psutil.Process(pid)
        head.suspend()  # Or it could start another child meanwhile.
        for member in [*head.children(recursive=True), head]:
            with suppress(psutil.Error):
                member.kill()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.stdin.read()  # Only the supervisor holds the other end.
    kill_family(int(sys.argv[1]))
