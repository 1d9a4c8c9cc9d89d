"""The first few of the arms that are available, with the chance that each had of its place.

A policy ranks all arms at random, and those that are not available are struck out. So with the same random
numbers, an arm keeps its lead whichever others come and go.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .memory import Memory
from .policy import Policy

_RANKINGS = 1000
_LEAST_CHANCE = 1e-9


@dataclass(frozen=True)
class Ranker:
    policy: Policy
    known: Memory
    context: Any
    available: np.ndarray
    """The places of the arms to choose from."""
    at_random: float
    """The chance of ignoring the policy, and ranking the arms at random."""

    def chances(self) -> np.ndarray:
        """Each available arm's chance of the first place."""
        count = len(self.available)
        if count == 1:
            return np.ones(1)
        by_policy = self.policy.probabilities(self.known.among(self.available), self.context)
        return self.at_random / count + (1 - self.at_random) * by_policy

    def top(self, k: int, rng: np.random.Generator) -> list[tuple[int, float]]:
        """The first `k` arms, each with the probability of its standing in its place.

        Later places have no formula. The ranking is one of many that are drawn, and the probability is the
        share of those that agree. All being alike, it is exactly the chance of picking one that does.

        Example:
            >>> from bakeoff.algorithms.bandits.greedy import EpsilonGreedy
            >>> from bakeoff.algorithms.bandits.memory import Tally
            >>> known = Tally(pulls=np.full(3, 10.0), totals=np.array([9.0, 2.0, 5.0]))
            >>> ranker = Ranker(EpsilonGreedy(0.5), known, None, available=np.array([1, 2]), at_random=0)
            >>> ranker.top(2, np.random.default_rng(0))
            [(2, 0.75), (1, 0.75)]
        """
        at_random = 1 - (1 - self.at_random) * (1 - self.policy.at_random(self.known))
        is_random = rng.random() < at_random
        luck = rng.random(self.known.arms)[self.available]
        scores = self._scores(rng, 1)
        order = _ranking(scores[0], luck, is_random=is_random)

        chances = [max(self.chances().item(order[0]), _LEAST_CHANCE)]
        if k > 1:
            scores = np.concatenate([scores, self._scores(rng, _RANKINGS - 1)])
        for place in range(1, k):
            agreeing = _share_in_place(scores, order[place], place)
            chances.append(at_random / len(order) + (1 - at_random) * agreeing)
        return list(zip(self.available[order[:k]].tolist(), chances, strict=True))

    def _scores(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self.policy.scores(self.known, rng, self.context, count)[:, self.available]


def _ranking(scores: np.ndarray, luck: np.ndarray, *, is_random: bool) -> np.ndarray:
    """The places by falling score, with luck breaking ties; or by luck alone."""
    if is_random:
        return np.argsort(luck)
    return np.lexsort((luck, -scores))


def _share_in_place(scores: np.ndarray, arm: int, place: int) -> float:
    """How often rows of scores rank the arm there, counting from 0, when ties are broken at random."""
    arm_scores = scores[:, [arm]]
    ahead = np.count_nonzero(scores > arm_scores, axis=1)
    tied = np.count_nonzero(scores == arm_scores, axis=1)
    may_stand_there = (ahead <= place) & (place < ahead + tied)
    return float(np.mean(may_stand_there / tied))
