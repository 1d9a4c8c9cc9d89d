"""What a problem may use to get ready for a run, once the run's budget is known."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

log = logging.getLogger(__name__)

Advance = Callable[[int], None]
"""Takes how many more items are done."""


def _no_bar(title: str, total: int) -> AbstractContextManager[Advance]:
    return nullcontext(lambda done: None)


@dataclass
class Preparation:
    """The argument of `Problem.prepare`: the time, cores and progress display for work before the trials."""

    seconds: float = math.inf
    """What was left of the run's budget at the start. It does not count down: see `seconds_used`."""
    cores: int = 1
    decided: Mapping[str, Any] | None = None
    """The problem's stored decisions, such as its pretrained encoders, to keep to. None for a new study."""
    say: Callable[[str], None] = log.info
    bar: Callable[[str, int], AbstractContextManager[Advance]] = _no_bar
    """Shows the progress of some work, given its title and its number of items."""
    free_seconds: float = 0.0
    """The time spent on downloads, which the budget is not charged for."""
    _started: float = field(default_factory=time.monotonic, init=False)

    @property
    def seconds_used(self) -> float:
        return time.monotonic() - self._started - self.free_seconds

    @contextmanager
    def free_of_charge(self) -> Iterator[None]:
        """The time within this block does not count against the budget."""
        started = time.monotonic()
        try:
            yield
        finally:
            self.free_seconds += time.monotonic() - started
