"""The entry point: turns every mistake of the user's into one message and exit status 2."""

import gc
import io
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any

from ...objectives import keywords
from ...objectives.errors import InputError, missing_library
from ...storage.address import without_password
from ...storage.errors import StorageError

MISTAKE = 2
_STOPS = (signal.SIGINT, signal.SIGTERM)
_BY_SIGNAL = 128
"""A shell reports an end by a signal as this plus the signal's number."""
_STOPPED = _BY_SIGNAL + signal.SIGINT
_RESEND_SECONDS = 0.01
"""How soon a signal that Python has dropped is raised again."""
_GC_THRESHOLD = 10_000
"""At the usual 700, a tenth of the start-up goes to collecting garbage among imports."""


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status. SIGTERM stops it as Ctrl-C does."""
    received = 0  # The number of the latest signal.
    own_pid = os.getpid()

    def stop_as_for_ctrl_c(number: int, _frame: FrameType | None) -> None:
        nonlocal received
        if os.getpid() != own_pid:  # A child that an objective forked inherits this handler.
            os._exit(_BY_SIGNAL + number)
        received = number
        raise KeyboardInterrupt

    def unraisable(report: "sys.UnraisableHookArgs") -> None:
        if report.exc_type is KeyboardInterrupt:  # It landed in a destructor, and Python dropped it.
            threading.Timer(_RESEND_SECONDS, signal.raise_signal, [received or signal.SIGINT]).start()
        elif not received:
            sys.__unraisablehook__(report)

    sys.unraisablehook = unraisable
    gc.set_threshold(_GC_THRESHOLD)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows a file or a pipe would get the local code page, which cannot hold every label.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        try:
            for number in _STOPS:
                signal.signal(number, stop_as_for_ctrl_c)
            code = run(sys.argv[1:], was_stopped=lambda: bool(received))
        finally:
            for number in _STOPS:
                signal.signal(number, signal.SIG_DFL)
    except BaseException as error:
        # Code that is interrupted, an import above all, may turn the interruption into any other error.
        if not (received or isinstance(error, KeyboardInterrupt)):
            raise
        code = _STOPPED
    gc.freeze()  # Or Python spends a tenth of a second on collecting what is about to vanish.
    if received and code == _STOPPED:
        code = _BY_SIGNAL + received
    sys.exit(code)


def run(words: Sequence[str], *, was_stopped: Callable[[], bool] = bool) -> int:
    """Run a command in this process, and return its exit status."""
    before = keywords.speaks_of_flags
    keywords.speaks_of_flags = True
    try:
        return _run(words, was_stopped)
    finally:
        keywords.speaks_of_flags = before


def _run(words: Sequence[str], was_stopped: Callable[[], bool]) -> int:
    started = time.monotonic()
    import typer

    from .app import command_for

    command = command_for(words)
    try:
        return command(list(words) or ["--help"], "bakeoff", standalone_mode=False, obj=started) or 0
    except typer.Abort:
        return 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        message = _explanation(error)
        if message is None:
            raise
    if was_stopped():
        return _STOPPED
    for word in words:
        if url := re.search(r"[\w+]+://.*(@|passw).*", word, re.DOTALL):
            message = message.replace(url[0], without_password(url[0]))
    from .. import terminal

    terminal.console(stderr=True).print(terminal.safe(f"Error: {message}"))
    return MISTAKE


def _explanation(error: Any) -> str | None:
    """The message for a user's mistake, or None for a fault of ours, which keeps its traceback."""
    error = missing_library(error) or error
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, InputError | StorageError | OSError):
        return str(error)
    if hasattr(error, "format_message"):  # Typer's releases share no class for a usage error.
        context = getattr(error, "ctx", None)
        hint = f" See {context.command_path} --help." if context else ""
        message = error.format_message()
        if not message.endswith((".", "?", ")")):
            message += "."
        return message + hint
    return None
