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
    """Its cause is an error of the user's code, which ends the search as it would end Optuna's."""


def checked_values(returned: Any, count: int) -> list[float]:
    try:
        values = [float(value) for value in (returned if np.ndim(returned) else [returned])]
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
        place = ([each for each in frames if not each.filename.startswith(LIBRARY_FOLDERS)] or frames)[-1]
        reason = f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
    return with_output(reason, address, folder)


def with_output(reason: str, address: Address, folder: Path | None) -> str:
    return address.redact(reason)[:_MAX_REASON_LENGTH] + address.redact(quote_of(folder) if folder else "")


@contextmanager
def reraising_interrupts() -> Iterator[None]:
    """Some libraries catch Ctrl-C and return a half-trained model, whose score must not be stored."""
    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    handlers: dict[int, Any] = {
        each: handler for each in numbers if callable(handler := signal.getsignal(each))
    }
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
