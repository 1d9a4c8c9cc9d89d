"""Replay: the value of a policy that learns as it goes, from a log of another policy's choices."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ..statistics.intervals import Estimate
from .estimators import snips

_SEED = [0x4E9, 0x1A7]
"""Apart from any plain seed, with which a simulated log may have drawn its own actions."""


@runtime_checkable
class Learner(Protocol):
    """What the simulator, a service and replay all ask of a policy. Without contexts, none is passed."""

    def choose(self, *context: Any) -> Any: ...

    def update(self, arm: Any, reward: float, *context: Any) -> None: ...


@dataclass(frozen=True)
class Replay:
    mean: Estimate
    """The mean reward of this run; another run of a learner would take another path."""
    rows: np.ndarray
    """The rows that counted as the learner's own decisions, in order."""
    choices: list[Any]
    """What the learner chose when it was shown each row."""


def replay(
    learner: Any,
    actions: np.ndarray,
    rewards: np.ndarray,
    propensities: np.ndarray,
    contexts: Any = None,
    keywords: Callable[[int], Mapping[str, Any]] = lambda row: {},
) -> Replay:
    """Show a learner each row, and let it learn from those that count as its own decisions.

    A row counts if the learner picks the logged action, and then with the chance min(propensities) /
    propensity. Such rows are distributed as a live run (Li, Chu, Langford and Wang, 2011). The mean weighs
    every pick of the logged action by 1 / propensity, counted or not (Dudík, Erhan, Langford and Li, 2012).

    Args:
        learner: Has `choose()` and `update(arm, reward)`, each with a context last if there are any.
        actions: Each row's logged action, as `choose` names it.
        rewards: What each earned.
        propensities: The probability with which each was taken.
        contexts: Each row's context.
        keywords: For a row's number, further arguments of `choose`, such as the arms that were available.

    Returns:
        The mean reward with its interval, and the rows that counted.

    Example:
        >>> class AlwaysFirst:
        ...     def choose(self): return 0
        ...     def update(self, arm, reward): pass
        >>> found = replay(AlwaysFirst(), np.array([0, 1, 0]), np.array([1, 0, 0]), np.full(3, 0.5))
        >>> found.mean.value, found.rows.tolist()
        (0.5, [0, 2])
    """
    if not isinstance(learner, Learner):
        raise TypeError(f"A learner has choose() and update(arm, reward), unlike {learner!r}.")
    actions = np.asarray(actions)
    rewards = np.asarray(rewards, float)
    propensities = np.asarray(propensities)
    if not len(actions) == len(rewards) == len(propensities) > 0 or not (propensities > 0).all():
        raise ValueError("Expected an action, a reward and a propensity above 0 for each row.")
    may_count = np.random.default_rng(_SEED).random(len(actions)) * propensities <= propensities.min()
    choices = []
    counted = []
    matches = np.zeros(len(actions))
    for row, (action, reward) in enumerate(zip(actions.tolist(), rewards.tolist(), strict=True)):
        context = () if contexts is None else (contexts[row],)
        choice = learner.choose(*context, **keywords(row))
        choices.append(choice)
        if choice == action:
            matches[row] = 1
            if may_count[row]:
                learner.update(action, reward, *context)
                counted.append(row)
    return Replay(snips(rewards, matches / propensities), np.array(counted, dtype=int), choices)
