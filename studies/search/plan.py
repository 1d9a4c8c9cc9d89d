"""What a trial is to be. That is decided before it starts, and stored with it."""

import copy
from dataclasses import asdict, dataclass

from optuna.trial import FrozenTrial, TrialState

from ...algorithms.planning.state import FULL

PLAN = "bakeoff:plan"


@dataclass(frozen=True)
class Plan:
    """With neither `start` nor `promoted_from`, the sampler draws the settings."""

    is_screen: bool = False
    """Whether the trial is below a full one on the contender's ladder. It ends as pruned, with its value."""
    rung: int = 0
    """A screen's place on that ladder."""
    start: int | None = None
    """The trial's place among the contender's starting points."""
    promoted_from: int | None = None
    """The number of the screen whose settings it takes higher, or of a copied trial that it runs again."""
    is_default: bool = False
    """Whether the trial has the family's untuned settings, which a changed space may leave out."""
    seconds_in_full: float | None = None
    """What a screen found that a full trial would take."""
    fixed_seconds: float = 0.0
    """The part of `seconds_in_full` that no rung saves."""

    @property
    def height(self) -> int:
        return self.rung if self.is_screen else FULL

    @property
    def is_given(self) -> bool:
        return self.start is not None or self.promoted_from is not None

    def store_in(self, trial: FrozenTrial) -> None:
        trial.system_attrs[PLAN] = asdict(self)


def plan_of(trial: FrozenTrial) -> Plan:
    return Plan(**trial.system_attrs.get(PLAN, {}))


def as_complete(screen: FrozenTrial) -> FrozenTrial:
    """A screen that gave its value is stored as pruned. Among other screens, it counts as complete."""
    if screen.state != TrialState.PRUNED or plan_of(screen).seconds_in_full is None:
        return screen
    shown = copy.copy(screen)
    shown.state = TrialState.COMPLETE
    shown.intermediate_values = {}
    return shown
