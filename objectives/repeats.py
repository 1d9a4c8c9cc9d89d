"""How a verdict runs finished trials again."""

from typing import Protocol


class Repeats(Protocol):
    """Repeats are not trials: no sampler sees them. They are stored as they end, for later verdicts too."""

    trial_count: int
    """How many trials the study has finished."""

    @property
    def failures(self) -> list[str]:
        """The reason of each that failed."""
        ...

    def stored(self, contender: str, purpose: str) -> dict[int, list[float]]:
        """The values so far, by the number of the trial. That of a failure is NaN."""
        ...

    def run(self, contender: str, number: int, purpose: str) -> None:
        """Run that trial's settings once more, under a trial number that is new."""
        ...
