"""Send what a function prints to its trial's log."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cache
from pathlib import Path

from ...objectives.trial_folder import LOG


@contextmanager
def logging_once_asked(folder: Callable[[], Path], *, has_own_process: bool) -> Iterator[Callable[[], Path]]:
    """Yields `folder` in a form whose first call also begins the log."""
    with ExitStack() as stack:

        @cache
        def open_folder() -> Path:
            stack.enter_context(_printing_to(folder() / LOG, has_own_process))
            return folder()

        yield open_folder


@contextmanager
def _printing_to(file: Path, has_own_process: bool) -> Iterator[None]:
    """In the caller's process, the progress table and other threads must keep their streams."""
    with (
        file.open("a", encoding="utf-8", errors="backslashreplace", buffering=1) as log,
        ExitStack() as stack,
    ):
        if has_own_process:
            sys.stderr.flush()
            for descriptor in 1, 2:
                original = os.dup(descriptor)
                stack.callback(os.close, original)
                stack.callback(os.dup2, original, descriptor)
                os.dup2(log.fileno(), descriptor)
            stack.callback(sys.stderr.flush)
        elif threading.current_thread() is threading.main_thread():
            stack.enter_context(redirect_stdout(log))
        yield
