"""Thompson sampling: the arm whose draw from its posterior is highest.

`sharpness` counts each reward that many times; above 1, the policy explores less (Chapelle and Li, 2011).
"""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from .compiling import Stage
from .draws import argmax, log_odds_at, log_tilt, normal_pair
from .game import Game
from .lanes import fma, full, maximum, sqrt
from .memory import Tally
from .policy import Policy, bounded
from .quadrature import highest_of_betas, highest_of_normals


@Stage
def beta_thompson(game: Game) -> None:
    successes = game.settings[0]
    failures = game.settings[1]
    sharpness = game.settings[2]
    # The processor overlaps the rounds of two short loops better than those of a long one.
    for arm in range(game.arms):
        game.scores[arm], game.scratch[arm] = normal_pair(game.policy_random)
    top = full(-math.inf)
    for arm in range(game.arms):
        a = fma(game.totals[arm], sharpness, successes)
        b = fma(maximum(game.pulls[arm] - game.totals[arm], 0.0), sharpness, failures)
        draw = log_odds_at(a, b, game.scores[arm], game.scratch[arm])
        if min(successes, failures) < 1:
            draw += log_tilt(game.policy_random, a, b)
        game.scores[arm] = draw
        top = maximum(top, draw)
    game.choice[0] = argmax(game.policy_random, game.scores, game.arms, top)


@dataclass(frozen=True)
class BetaThompson(Policy):
    """For rewards from 0 to 1, from the prior Beta(prior_successes, prior_failures).

    Example:
        >>> known = Tally(pulls=np.array([1000.0, 1000.0]), totals=np.array([100.0, 120.0]))
        >>> BetaThompson().probabilities(known).round(3)
        array([0.077, 0.923])
    """

    prior_successes: float = bounded(1.0, 0.1, 1e9)
    prior_failures: float = bounded(1.0, 0.1, 1e9)
    sharpness: float = bounded(1.0, 0, 1e6)
    stage = beta_thompson

    def _shapes(self, known: Tally) -> tuple[np.ndarray, np.ndarray]:
        a = self.prior_successes + self.sharpness * known.totals
        b = self.prior_failures + self.sharpness * np.maximum(known.pulls - known.totals, 0)
        return a, b

    def probabilities(self, known: Tally, context: Any = None) -> np.ndarray:
        return highest_of_betas(*self._shapes(known))

    def choose(self, known: Tally, rng: np.random.Generator, context: Any = None) -> int:
        a, b = rng.standard_gamma(self._shapes(known))
        return int((a / b).argmax())

    def scores(self, known: Tally, rng: np.random.Generator, context: Any, count: int) -> np.ndarray:
        # Gamma(s) is Gamma(s + 1) × U^(1/s). So like shapes turn the same random numbers into like draws.
        shapes = np.array(self._shapes(known))[:, None]
        size = (2, count, known.arms)
        exponentials = rng.standard_exponential(size)
        a, b = np.log(rng.standard_gamma(shapes + 1, size)) - exponentials / shapes
        return a - b


@Stage
def gaussian_thompson(game: Game) -> None:
    prior_sd = game.settings[0]
    sharpness = game.settings[1]
    top = full(-math.inf)
    for arm in range(game.arms):
        precision = 1 / (prior_sd * prior_sd) + sharpness * game.pulls[arm]
        noise = normal_pair(game.policy_random)[0]
        draw = (sharpness * game.totals[arm] + noise * sqrt(precision)) / precision
        game.scores[arm] = draw
        top = maximum(top, draw)
    game.choice[0] = argmax(game.policy_random, game.scores, game.arms, top)


class GaussianDraws(Policy):
    """Thompson sampling wherever each arm's posterior is normal."""

    @abstractmethod
    def posterior(self, known: Any, context: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each arm's mean and standard deviation."""

    def probabilities(self, known: Any, context: Any = None) -> np.ndarray:
        return highest_of_normals(*self.posterior(known, context))

    def choose(self, known: Any, rng: np.random.Generator, context: Any = None) -> int:
        means, deviations = self.posterior(known, context)
        return int((means + deviations * rng.standard_normal(len(means))).argmax())

    def scores(self, known: Any, rng: np.random.Generator, context: Any, count: int) -> np.ndarray:
        means, deviations = self.posterior(known, context)
        return means + deviations * rng.standard_normal((count, len(means)))


@dataclass(frozen=True)
class GaussianThompson(GaussianDraws):
    """For rewards with unit noise, from the prior N(0, prior_sd²).

    Example:
        >>> known = Tally(pulls=np.array([3.0, 3.0]), totals=np.array([0.0, 2.0]))
        >>> GaussianThompson().probabilities(known).round(2)
        array([0.24, 0.76])
    """

    prior_sd: float = bounded(1.0, 1e-6, 1e9)
    sharpness: float = bounded(1.0, 0, 1e6)
    stage = gaussian_thompson

    def posterior(self, known: Tally, context: Any) -> tuple[np.ndarray, np.ndarray]:
        precision = self.prior_sd**-2 + self.sharpness * known.pulls
        return self.sharpness * known.totals / precision, precision**-0.5
