"""What a policy plays against."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .experience import Experience


@dataclass(frozen=True, kw_only=True, eq=False)
class Environment:
    """Arms come from `means`, from a labelled `table`, or anew for each episode from `prior` or `experience`.

    Rewards are 0 or 1 if `binary`, and otherwise Gaussian with unit noise. Compiled code trusts the sizes.
    """

    arms: int
    steps: int
    binary: bool = True
    means: np.ndarray | None = None
    prior: tuple[float, float] = (1.0, 1.0)
    """Beta's two shapes if `binary`, else a normal's mean and standard deviation."""
    features: int = 0
    """The length of a context. Without a table, each arm's mean is a random linear function of it."""
    table: np.ndarray | None = None
    """Rows of (the one arm that pays, *context), as float32. With `experience`, only contexts are read."""
    experience: Experience | None = None
    """Policies start from it, and arms are drawn from its posterior."""
    min_probability: float = 0.0
    """With this chance for each arm, that arm is played whatever the policy chose."""
    delay: int = 0
    """How many further choices are made before a reward can be seen."""
    batch: int = 1
    """The policy learns only every so many steps."""
    drift: float = 0.0
    """The standard deviation of each mean's random step."""
    turnover: float = 0.0
    """The probability, at each step, that an arm from the prior replaces one."""

    @cached_property
    def given(self) -> np.ndarray:
        """The fixed means, or else each arm's distribution, in the form of `Experience`'s posteriors."""
        if self.experience and self.features:
            return self.experience.slopes_posterior(binary=self.binary)
        if self.experience:
            return self.experience.means_posterior(binary=self.binary)
        if self.features:  # Scaled so that an arm's mean varies as much as the prior says.
            spread = self.prior[1] / np.sqrt(self.width)
            return np.tile(spread * np.eye(self.width, self.width + 1, 1), (self.arms, 1, 1))
        if self.means is None:
            return np.tile(self.prior, (self.arms, 1))
        return self.means

    @property
    def width(self) -> int:
        """A context's length with the constant 1 that leads it."""
        return self.features + 1 if self.features else 0

    @property
    def queue_slots(self) -> int:
        """A power of two that holds every reward still on its way."""
        most_waiting = min(self.delay + self.batch, self.steps)
        return 1 << (most_waiting - 1).bit_length()
