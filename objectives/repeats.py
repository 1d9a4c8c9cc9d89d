"""How a verdict runs finished trials again."""

import math
from typing import NamedTuple, Protocol


class Repeat(NamedTuple):
    """One more run of a trial's settings. It is not a trial: no sampler sees it."""

    contender: str
    number: int
    purpose: str
    value: float = math.nan
    failure: str | None = None


class Repeats(Protocol):
    trial_count: int
    """How many trials the study has finished."""
    done: list[Repeat]
    """They are stored as they end, so those of earlier verdicts are here too."""

    def run(self, repeat: Repeat) -> None:
        """Run it under a new trial number, and add it to `done` with its outcome."""
