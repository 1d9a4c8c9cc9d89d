"""What a call of an objective came to: finite values, a failure with its reason, or Ctrl-C."""

import math
import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...objectives.contender import TrialFailed
from ...objectives.sources import LIBRARY_FOLDERS
from ...objectives.trial_folder import quote_of
from ...storage.address import Address

_MAX_REASON_LENGTH = 2000


class Escaped(Exception):
    """Raised from an error in the user's code, which ends the search as it would end Optuna's."""


def checked_values(returned: Any, count: int) -> list[float]:
    """What an objective returned, as `count` finite numbers. Anything else fails the trial."""
    try:
        numbers = returned if np.ndim(returned) else [returned]
        values = [float(number) for number in numbers]
    except (TypeError, ValueError):
        raise TrialFailed(f"the objective returned {returned!r}, which is not a number") from None
    if len(values) != count:
        raise TrialFailed(
            f"the objective returned {len(values)} values and the study has {count} directions; "
            "give --direction once for each value"
        )
    if not all(map(math.isfinite, values)):
        raise TrialFailed(f"the objective returned {returned!r}, which is not finite")
    return values


def failure_reason(error: BaseException, address: Address, folder: Path | None = None) -> str:
    """The error, its place in the code and the end of the log in `folder`, without any password."""
    reason = str(error)
    if not isinstance(error, TrialFailed):
        frames = traceback.extract_tb(error.__traceback__)
        # The user's own line says more than one deep in a library.
        users_frames = [frame for frame in frames if not frame.filename.startswith(LIBRARY_FOLDERS)]
        place = (users_frames or frames)[-1]
        reason = f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
    return with_output(reason, address, folder)


def with_output(reason: str, address: Address, folder: Path | None) -> str:
    output = quote_of(folder) if folder else ""
    return address.redact(reason)[:_MAX_REASON_LENGTH] + address.redact(output)


@contextmanager
def reraising_interrupts() -> Iterator[None]:
    """Some libraries catch Ctrl-C and return a half-trained model, whose score must not be stored."""
    handlers: dict[int, Any] = {}
    if threading.current_thread() is threading.main_thread():
        for number in signal.SIGINT, signal.SIGTERM:
            handler = signal.getsignal(number)
            if callable(handler):
                handlers[number] = handler
    interrupted = False

    def note(number: int, frame: Any) -> None:
        nonlocal interrupted
        try:
            handlers[number](number, frame)
        except KeyboardInterrupt:
            interrupted = True
            raise

    try:
        for number in handlers:
            signal.signal(number, note)
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if interrupted:
            raise KeyboardInterrupt
