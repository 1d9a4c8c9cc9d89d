"""All that the planner knows of a study, and what it answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

FULL = 1000
"""The height of a full trial, above that of any rung."""


class Score(NamedTuple):
    """A trial that gave a value."""

    loss: float
    number: int
    seconds: float
    rung: int = FULL
    is_default: bool = False
    """Whether it has the contender's untuned settings."""
    seconds_in_full: float = 0.0
    """What a screen found that a full trial would take."""
    fixed_seconds: float = 0.0
    """The part of that which no rung saves."""


class Promotion(NamedTuple):
    """A trial that takes a screen's settings higher up."""

    number: int
    source: int
    rung: int
    seconds: float | None = None
    """None while it runs."""
    is_cancelled: bool = False


@dataclass(frozen=True)
class Step:
    """The next trial. With neither `start` nor `source`, the sampler draws its settings."""

    contender: str
    rung: int = FULL
    start: int | None = None
    source: int | None = None
    """The number of the trial whose settings it takes."""
    is_default: bool = False
    """Whether it is the full trial of the untuned settings."""
    seconds: float = 0.0
    """What it is likely to take; 0 if nothing is known."""
    comes_first: bool = False
    is_last_call: bool = False
    """A promotion that will soon no longer fit in the time."""

    def __str__(self) -> str:
        where = "in full" if self.rung == FULL else f"on rung {self.rung}"
        if self.source is not None:
            settings = f"the settings of trial {self.source}"
        elif self.start is not None:
            settings = f"starting point {self.start}"
        else:
            settings = "new settings"
        forecast = f", expected to take {self.seconds:.2f} s" if self.seconds else ""
        return f"{self.contender} {where}, with {settings}{forecast}"


@dataclass(frozen=True, kw_only=True)
class Rival:
    """A contender and its trials so far."""

    name: str
    parameters: int = 1
    priority: float = 1.0
    min_trials: int = 1
    rung_costs: Sequence[float] = ()
    """The cost of each rung below a full trial, as a share of a full trial's."""
    prefers_screens: bool = False
    """Whether it tries settings on the lowest rung even where there is time for full trials."""
    is_open: bool = True
    """Whether it may have more trials."""
    due: Step | None = None
    """A trial that the user has asked for, or that waits to be run again."""
    has_waiting: bool = False
    next_start: int | None = None
    lacks_default: bool = False
    is_too_slow: bool = False
    """Whether this run's clock has cancelled a trial of its lowest rung."""
    started: int = 0
    finished: int = 0
    seconds: float = 0.0
    """Of all its finished trials."""
    screens: Sequence[Score] = ()
    """The trials on the lowest rung. `screens`, `samples` and `full` have the best first."""
    samples: Sequence[Score] = ()
    """The trials on the rungs between the lowest and a full trial."""
    full: Sequence[Score] = ()
    promotions: Sequence[Promotion] = ()
    weight: float = 0.0
    """Its part of the blend that would ship now."""
    least_gain: float | None = None
    """The smallest fall of its loss that the folds can tell from chance. None if the search must not end."""


@dataclass(frozen=True)
class Clock:
    budget: float = math.inf
    """The seconds that the search and the verdict had together."""
    left: float = math.inf
    """What the search still has."""
    trial_share: float = 1.0
    """The part of the budget that a trial of unknown cost may take."""

    @property
    def is_timed(self) -> bool:
        return math.isfinite(self.budget)
