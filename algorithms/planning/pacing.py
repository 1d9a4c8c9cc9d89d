"""Steering a booster's learning rate so that its fit ends on time.

A booster is about as good after 200 rounds at a rate of 0.1 as after 100 at 0.2: what counts most is the sum
of its rates, here called its distance. Smaller steps are a little better, so the time decides their size.
"""

from dataclasses import dataclass

_LEAST_SHARE = 0.5


@dataclass(frozen=True)
class Course:
    distance: float
    """Where the fit ends, given time."""
    trial_distance: float
    """The distance of the trial that this fit repeats on more rows."""
    lowest_rate: float
    highest_rate: float

    def rate(self, covered: float, rounds_left: float) -> float:
        """The learning rate that ends the course in the rounds that there is time for."""
        needed = (self.distance - covered) / max(rounds_left, 1)
        return min(max(needed, self.lowest_rate), self.highest_rate)

    def may_stop(self, covered: float) -> bool:
        """Whether the fit is likely to beat the trial's own by now. The first rounds gain the most."""
        return covered >= _LEAST_SHARE * self.trial_distance
