"""Keeping each person in their arm while the policy goes on learning.

A person's random numbers come from their key, and are used with what the policy knew when they first came.
So the same choice comes up at every visit, and its probability is known for any arms that are available.
"""

import hashlib
import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ....algorithms.bandits.memory import Memory
from .contexts import finite

MAX_KEYS = 1_000_000
_MAX_COHORT = 10_000
_STALE = 0.02
"""Newcomers share a cohort until the policy knows this much more, or keeps only `_FADED` of what it knew."""
_FADED = 0.9
_NUMBERS_A_PERSON = 10


@dataclass
class Cohort:
    """People who came at about the same time, and what the policy knew then."""

    name: str
    """Earlier cohorts sort first."""
    arms: list[str]
    memory: Memory
    contexts: dict[str, list[float] | None] = field(default_factory=dict)
    """Each person's first context, by the digest of their key."""
    is_own: bool = False
    """Whether it was formed in this process."""

    def state(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "arms": self.arms,
            "seen": self.memory.seen,
            "sums": self.memory.sums().tolist(),
            "contexts": dict(self.contexts),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], new_memory: Callable[[int], Memory]) -> "Cohort":
        empty = new_memory(len(state["arms"]))
        sums = finite(state["sums"], empty.sums().shape, "the saved sums of each arm")
        memory = empty.with_sums(sums, int(state["seen"]))
        return cls(str(state["name"]), list(state["arms"]), memory, dict(state["contexts"]))


class Cohorts:
    """Past `MAX_KEYS` people, the earliest are forgotten. They would return with the same random numbers."""

    def __init__(self) -> None:
        self.by_name: dict[str, Cohort] = {}
        self._of_person: dict[str, Cohort] = {}
        self._open: Cohort | None = None

    def of(self, person: str) -> Cohort | None:
        return self._of_person.get(person)

    def enrol(self, person: str, context: np.ndarray | None, arms: list[str], memory: Memory) -> Cohort:
        """Put a newcomer in the cohort of what is known now."""
        cohort = self._open
        if cohort is None or _is_stale(cohort, memory) or len(cohort.contexts) >= _MAX_COHORT:
            self._make_room()
            name = f"{time.time_ns():020d}-{uuid.uuid4().hex[:8]}"
            by_name = np.argsort(arms)  # Processes may have added their arms in different orders.
            cohort = Cohort(name, [arms[place] for place in by_name], memory.among(by_name), is_own=True)
            self._open = cohort
            self.by_name[name] = cohort
        cohort.contexts[person] = None if context is None else context.tolist()
        self._of_person[person] = cohort
        return cohort

    def close(self) -> None:
        """The next newcomer starts a cohort, because the arms or the memory have changed."""
        self._open = None

    def disown(self) -> None:
        """In a fork: the parent goes on with its own cohorts."""
        self.close()
        for cohort in self.by_name.values():
            cohort.is_own = False

    def merge(self, cohorts: Iterable[Cohort]) -> None:
        """A person whom two processes enrolled belongs to the earlier cohort, in both."""
        for given in cohorts:
            cohort = self.by_name.setdefault(given.name, given)
            if cohort is not given and len(cohort.contexts) >= len(given.contexts):
                continue
            cohort.contexts |= given.contexts
            for person in given.contexts:
                enrolled_in = self._of_person.setdefault(person, cohort)
                if enrolled_in.name > cohort.name:
                    self._of_person[person] = cohort
        self._make_room()

    def _make_room(self) -> None:
        while len(self._of_person) > MAX_KEYS:
            earliest = self.by_name.pop(min(self.by_name))
            if earliest is self._open:
                self.close()
            for person in earliest.contexts:
                if self._of_person.get(person) is earliest:
                    del self._of_person[person]


def digest(text: str) -> str:
    """A hash of the text that is the same in every process, unlike `hash`."""
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=8).hexdigest()


def _is_stale(cohort: Cohort, memory: Memory) -> bool:
    """Each cohort holds a copy of the memory, so a large memory is copied less often."""
    rewards_since = memory.seen - cohort.memory.seen
    if rewards_since > cohort.memory.seen:
        return True
    is_behind = rewards_since > _STALE * cohort.memory.seen or memory.kept_after(rewards_since) < _FADED
    return is_behind and len(cohort.contexts) * _NUMBERS_A_PERSON >= memory.sums().size
