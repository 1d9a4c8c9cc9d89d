"""A policy that decides and learns, one visitor at a time."""

import itertools
import math
import os
import reprlib
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self
from weakref import WeakSet

import numpy as np

from ....algorithms.bandits.policy import draw
from ...errors import InputError, require_known
from .checks import checked_min_probability
from .checksums import Checksums
from .contexts import Contexts, Numbers, finite, numbered
from .rules import CONTEXTUAL, RULES, build


class Decision(dict[str, Any]):
    """One row of a log: the `arm`, the `probability` with which it was drawn, and the context's columns."""

    @property
    def arm(self) -> Any:
        return self["arm"]

    @property
    def probability(self) -> float:
        return self["probability"]


class LivePolicy:
    """The part of `BanditPolicy` that a service calls."""

    def __init__(
        self,
        name: str,
        arms: Sequence[Any],
        *,
        params: Mapping[str, Any] | None = None,
        min_probability: float = 0.0,
        binary: bool = True,
        origin: float = 0.0,
        scale: float = 1.0,
        features: int = 0,
        contexts: Contexts | None = None,
    ) -> None:
        require_known("policy", name, RULES)
        self.name, self.params, self.min_probability = name, dict(params or {}), min_probability
        self.binary, self.origin, self.scale, self.features = binary, origin, scale, features
        self._contexts = (contexts or Numbers(features)) if name in CONTEXTUAL else None
        try:
            self._rule, self._forgetting = build(name, self.params, binary=binary)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} cannot take {self.params}: {error}") from error
        self._lock, self._retired, self._checksums = threading.RLock(), set[str](), Checksums()
        self._rng, self._is_seeded = np.random.default_rng(), False
        self._set_arms(list(arms), keep=[])
        _live.add(self)

    def seed(self, seed: int | Sequence[int]) -> Self:
        """Make choices repeatable, across saving and loading too. Forks and unseeded copies choose apart."""
        self._rng, self._is_seeded = np.random.default_rng(seed), True
        return self

    def choose(self, context: Any = None) -> Any:
        """An arm for this context. Use `decide` where you keep a log."""
        vector = self._contexts and self._contexts.of_choices([context], 1)[0]
        with self._lock:
            if self.min_probability and self._rng.random() < self.min_probability * len(self.arms):
                return self.arms[int(self._rng.random() * len(self.arms))]
            return self.arms[self._rule.choose(self._memory, self._rng, vector)]

    def decide(self, context: Any = None) -> Decision:
        """An arm, with the probability with which it was drawn.

        Returns:
            A dict of `arm`, `probability` and the context. With a `reward` added, it is a row of the log that
            `fit`, `Bandit.from_log` and `studies.evaluate` read. Numbers are named context_0, context_1...
        """
        vector = self._contexts and self._contexts.of_choices([context], 1)[0]
        with self._lock:
            chances = self._chances(vector)
            place = draw(chances, self._rng)
            decision = Decision(arm=self.arms[place], probability=chances.item(place))
        if context is not None:
            is_row = hasattr(context, "keys")
            row = dict(context if is_row else zip(numbered(len(context)), context, strict=True))
            if clash := decision.keys() & row.keys():
                raise InputError(f"The context has a column {clash.pop()!r}, as the decision has. Rename it.")
            decision.update(row)
        return decision

    def probabilities(self, context: Any = None) -> dict[Any, float]:
        """The chance that `choose` and `decide` give each arm just now."""
        vector = self._contexts and self._contexts.of_choices([context], 1)[0]
        with self._lock:
            return dict(zip(self.arms, self._chances(vector).tolist(), strict=True))

    def update(self, arm: Any, reward: Any, context: Any = None) -> None:
        """Learn from one reward, or from sequences of them. A bad batch changes nothing.

        Args:
            arm: The arm that was played. A late reward of a retired arm is ignored.
            reward: What it earned.
            context: The context in which it was played; for a batch, a sequence of them or a DataFrame.
        """
        if isinstance(arm, (str, int)) or not hasattr(arm, "__len__"):
            vector = self._contexts and self._contexts.of_choices([context], 1)[0]
            with self._lock:
                self._learn(name := str(arm), self._checked(name, reward), vector)
            return
        names, count = [str(each) for each in arm], len(arm)
        rewards = finite(reward, (count,), f"one finite reward for each of the {count:,} arms given")
        vectors = self._contexts.of_choices(context, count) if self._contexts and count else [None] * count
        with self._lock:
            rewards = list(map(self._checked, names, rewards.tolist()))
            for event in zip(names, rewards, vectors, strict=True):
                self._learn(*event)

    def add(self, arm: Any) -> None:
        """Bring in a new arm, of which nothing is known yet."""
        with self._lock:
            self._set_arms([*self.arms, arm], keep=self.arms)

    def retire(self, arm: Any) -> None:
        """Stop playing an arm, and forget it."""
        with self._lock:
            others = self._other_than(arm)
            self._set_arms(others, keep=others)
            self._retired.add(str(arm))

    def reset(self, arm: Any) -> None:
        """Forget what is known of an arm, because a new one has taken its place."""
        with self._lock:
            self._set_arms(self.arms, keep=self._other_than(arm))

    def _chances(self, vector: Any) -> np.ndarray:
        chances, least = self._rule.probabilities(self._memory, vector), self.min_probability
        return least + (1 - least * len(chances)) * chances if least else chances

    def _checked(self, name: str, reward: Any) -> float:
        if name not in self._places and name not in self._retired:
            require_known("arm", name, self._places)
        try:
            value = float(reward)
        except (TypeError, ValueError):
            value = math.nan
        if not 0 <= value <= 1:
            self._require_rewards(finite(reward, (), "a finite reward").item())
        return value

    def _require_rewards(self, *rewards: float) -> None:
        if self.binary and (outside := [each for each in rewards if not 0 <= each <= 1]):
            raise InputError(f"This policy was tuned for rewards from 0 to 1, not {outside[0]:g}.")

    def _learn(self, name: str, reward: float, vector: Any) -> None:
        if (place := self._places.get(name)) is not None:
            self._memory.update(place, (reward - self.origin) / self.scale, vector)
            self._checksums.add(name, reward)

    def _other_than(self, arm: Any) -> list[Any]:
        require_known("arm", str(arm), self._places)
        return [each for each in self.arms if str(each) != str(arm)]

    def _set_arms(self, arms: list[Any], *, keep: Sequence[Any]) -> None:
        """Play these arms from now on, remembering only those in `keep`."""
        names = [str(arm) for arm in arms]
        if not 0 < len(set(names)) == len(names):
            raise InputError(f"A policy needs arms, each with a name of its own; not {reprlib.repr(arms)}.")
        checked_min_probability(self.min_probability, len(arms))
        memory = self._rule.new_memory(len(arms), self.features, self._forgetting)
        if kept := {str(arm) for arm in keep}:
            new = [place for place, name in enumerate(names) if name in kept]
            for key, values in memory.arrays().items():
                values[new] = self._memory.arrays()[key][[self._places[names[place]] for place in new]]
            memory = replace(memory, seen=self._memory.seen)
        self._memory = memory
        self._name_arms(arms)

    def _name_arms(self, arms: list[Any]) -> None:
        self.arms, self._places = arms, {str(arm): place for place, arm in enumerate(arms)}
        self._retired -= self._places.keys()


_live: WeakSet[LivePolicy] = WeakSet()
_held: list[LivePolicy] = []
_forks = itertools.count(1)


def _hold_for_fork() -> None:
    """So that the child gets no policy that another thread has half updated."""
    for policy in list(_live):
        policy._lock.acquire()
        _held.append(policy)


def _release_in_parent() -> None:
    next(_forks)
    while _held:
        _held.pop()._lock.release()


def _part_from_parent() -> None:
    """A child would otherwise draw the same arms as its parent and its siblings."""
    place = next(_forks)
    while _held:
        policy = _held.pop()
        policy._lock = threading.RLock()
        seed = [policy._rng.integers(2**63), place] if policy._is_seeded else None
        policy._rng = np.random.default_rng(seed)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_hold_for_fork, after_in_parent=_release_in_parent, after_in_child=_part_from_parent
    )
