"""How a process ended, in words."""

import signal
import time

_STOPS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGKILL", "SIGHUP") if hasattr(signal, name)
]
_SHELL_SIGNAL_OFFSET = 128
"""A shell reports a signal as this plus the signal's number."""
SIGNAL_DELAY = 0.5
"""A signal to a whole command may reach one of its processes this much later than another."""


def cause_of_exit(status: int) -> str:
    """An exit status in words. After a signal this first waits, in case the whole command is to get it."""
    if -status in _STOPS or status - _SHELL_SIGNAL_OFFSET in _STOPS:
        time.sleep(SIGNAL_DELAY)  # If the command ends too, the trial must not be stored as failed.
    if status >= 0:
        return f"exited with status {status}"
    hint = ", perhaps for want of memory" if -status == signal.SIGKILL else ""
    return f"was killed by signal {-status} ({signal.strsignal(-status)}){hint}"
