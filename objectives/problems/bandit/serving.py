"""A policy that decides and learns, one visitor at a time."""

import itertools
import json
import math
import os
import reprlib
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, overload
from weakref import WeakSet

import numpy as np

from ....algorithms.bandits.memory import Memory
from ....algorithms.bandits.policy import draw
from ....algorithms.bandits.ranking import Ranker
from ...decisions.columns import AVAILABLE, DRAW, POSITION
from ...errors import InputError, require_known
from .checks import checked_min_probability
from .checksums import Checksums
from .cohorts import Cohorts, digest
from .contexts import Contexts, Numbers, finite, numbered
from .ledger import Ledger, Lesson
from .rules import CONTEXTUAL, RULES, build


class Decision(dict[str, Any]):
    """One row of a log: the `arm`, the `probability` with which it was drawn, and the context's columns.

    Where they apply it also has `position`, `available_arms` and `draw_id`.
    """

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
        salt: str = "",
    ) -> None:
        require_known("policy", name, RULES)
        self.name = name
        self.params = dict(params or {})
        self.min_probability = min_probability
        self.binary = binary
        self.origin = origin
        self.scale = scale
        self.features = features
        self._contexts: Contexts | Numbers | None = None
        if name in CONTEXTUAL:
            self._contexts = contexts or Numbers(features)
        try:
            self._rule, self._forgetting = build(name, self.params, binary=binary)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} cannot take {self.params}: {error}") from error
        self._lock = threading.RLock()
        self._retired: set[str] = set()
        self._checksums = Checksums()
        self._rng = np.random.default_rng()
        self._is_seeded = False
        self.salt = salt
        self._cohorts = Cohorts()
        self._changes: dict[str, int] = {}
        """How often each arm has been reset, retired or brought back. Of two processes, the higher counts."""
        self._set_arms(list(arms), keep=[])
        self._open_ledger()
        _live.add(self)

    def seed(self, seed: int | Sequence[int]) -> Self:
        """Make the choices repeatable, also across saving and loading. Forked processes still choose apart.

        Args:
            seed (int or list of int): The seed, 0 or more.

        Returns:
            This policy.
        """
        self._rng = np.random.default_rng(seed)
        self._is_seeded = True
        return self

    def choose(self, context: Any = None, *, available: Iterable[Any] | None = None, key: Any = None) -> Any:
        """Choose an arm. This is quicker than `decide`, but gives no probability to log.

        Args:
            context (list of float, or dict, optional): What is known of the visitor. A contextual policy
                needs it.
            available (list, optional): The arms to choose from. Default: all.
            key (str or int, optional): A person's identifier. The same key gets the same arm, as long as that
                arm is available. Default: each call draws anew.

        Returns:
            One of `arms`.
        """
        if available is not None or key is not None:
            return self.decide(context, available=available, key=key).arm
        vector = self._contexts.of_choices([context], 1)[0] if self._contexts else None
        with self._lock:
            if self.min_probability and self._rng.random() < self.min_probability * len(self.arms):
                return self.arms[int(self._rng.random() * len(self.arms))]
            return self.arms[self._rule.choose(self._memory, self._rng, vector)]

    @overload
    def decide(
        self, context: Any = None, *, available: Iterable[Any] | None = None, k: None = None, key: Any = None
    ) -> Decision: ...

    @overload
    def decide(
        self, context: Any = None, *, available: Iterable[Any] | None = None, k: int, key: Any = None
    ) -> list[Decision]: ...

    def decide(
        self,
        context: Any = None,
        *,
        available: Iterable[Any] | None = None,
        k: int | None = None,
        key: Any = None,
    ) -> Decision | list[Decision]:
        """Choose an arm, and give the probability with which it was drawn.

        Add a `reward` to each decision, and you have a log that `fit`, `Bandit.from_log` and
        `studies.evaluate` can read.

        Args:
            context (list of float, or dict, optional): What is known of the visitor. A contextual policy
                needs it.
            available (list, optional): The arms to choose from. Default: all.
            k (int, optional): Rank this many different arms, or all if fewer are available. Default: one arm,
                not in a list.
            key (str or int, optional): A person's identifier. The same key gets the same arm, as long as that
                arm is available. Default: each call draws anew.

        Returns:
            A dict of `arm`, `probability` and the context, whose numbers are named context_0, context_1 and
            so on. With `k`, a list of such dicts, each with its `position` from 1. `available` adds
            `available_arms`, and `k` or `key` adds `draw_id`.

        Example:
            >>> from bakeoff.objectives import BanditPolicy
            >>> policy = BanditPolicy("ucb", ["hat", "scarf", "boots"])
            >>> policy.update(["hat", "scarf", "boots"], [1, 0, 0.5])
            >>> [each.arm for each in policy.decide(available=["scarf", "boots"], k=2, key="user 7")]
            ['boots', 'scarf']
        """
        vector = self._contexts.of_choices([context], 1)[0] if self._contexts else None
        with self._lock:
            if available is None and k is None and key is None:
                chances = self._chances(vector)
                place = draw(chances, self._rng)
                decisions = [Decision(arm=self.arms[place], probability=chances.item(place))]
            else:
                decisions = self._ranked(vector, available, k, key)
        if context is not None:
            if hasattr(context, "keys"):
                row = dict(context)
            else:
                row = dict(zip(numbered(len(context)), context, strict=True))
            clash = decisions[0].keys() & row.keys()
            if clash:
                raise InputError(f"The context has a column {clash.pop()!r}, as the decision has. Rename it.")
            for decision in decisions:
                decision.update(row)
        return decisions[0] if k is None else decisions

    def probabilities(
        self, context: Any = None, *, available: Iterable[Any] | None = None
    ) -> dict[Any, float]:
        """Give the chance with which `choose` and `decide` would draw each arm just now.

        Args:
            context (list of float, or dict, optional): What is known of the visitor. A contextual policy
                needs it.
            available (list, optional): The arms to choose from. The others get a chance of 0. Default: all.

        Returns:
            A dict of each arm's probability. They add up to 1.
        """
        vector = self._contexts.of_choices([context], 1)[0] if self._contexts else None
        with self._lock:
            if available is None:
                return dict(zip(self.arms, self._chances(vector).tolist(), strict=True))
            ranker = self._ranker(self._memory, list(self._places), vector, self._offered(available))
            chances = np.zeros(len(self.arms))
            chances[ranker.available] = ranker.chances()
            return dict(zip(self.arms, chances.tolist(), strict=True))

    def update(self, arm: Any, reward: Any, context: Any = None) -> None:
        """Learn from one reward, or from a batch of them. A batch with a mistake in it changes nothing.

        Args:
            arm (str, int or list): The arm that was played, or a list of them. A retired arm is ignored.
            reward (float or list of float): What each earned; from 0 to 1 if the policy is `binary`.
            context (list, dict or DataFrame, optional): For a contextual policy, the context in which the arm
                was played. For a batch, a list of contexts or a DataFrame.
        """
        if isinstance(arm, (str, int)) or not hasattr(arm, "__len__"):
            vector = self._contexts.of_choices([context], 1)[0] if self._contexts else None
            with self._lock:
                name = str(arm)
                self._learn(name, self._checked(name, reward), vector)
            return

        names = [str(played) for played in arm]
        count = len(arm)
        rewards = finite(reward, (count,), f"one finite reward for each of the {count:,} arms given")
        vectors = [None] * count
        if self._contexts and count:
            vectors = self._contexts.of_choices(context, count)
        with self._lock:
            rewards = list(map(self._checked, names, rewards.tolist()))
            for event in zip(names, rewards, vectors, strict=True):
                self._learn(*event)

    def add(self, arm: Any) -> None:
        """Start playing a new arm, of which nothing is known yet.

        Args:
            arm (str or int): A name that is not among `arms`. It may be that of a retired arm.
        """
        with self._lock:
            is_back = str(arm) in self._retired
            changes = self._one_more(arm) if is_back else {}
            self._change_arms([*self.arms, arm], keep=self.arms, changes=changes)

    def retire(self, arm: Any) -> None:
        """Stop playing an arm, and forget what is known of it. Its late rewards are ignored.

        Args:
            arm (str or int): One of `arms`, but not the only one.
        """
        with self._lock:
            others = self._other_than(arm)
            self._change_arms(others, keep=others, changes=self._one_more(arm))
            self._retired.add(str(arm))

    def reset(self, arm: Any) -> None:
        """Forget what is known of an arm but go on playing it, as when its content has been replaced.

        Args:
            arm (str or int): One of `arms`.
        """
        with self._lock:
            self._change_arms(self.arms, keep=self._other_than(arm), changes=self._one_more(arm))

    def _ranked(
        self, vector: Any, available: Iterable[Any] | None, k: int | None, key: Any
    ) -> list[Decision]:
        if k is not None and not (hasattr(k, "__index__") and k >= 1):
            raise InputError(f"k is how many arms to rank, from 1 up; not {k!r}.")
        offered = self._offered(available)
        count = min(k or 1, len(offered))
        if key is None:
            names = list(self._places)
            rng = self._rng
            ranker = self._ranker(self._memory, names, vector, offered)
            shared_draw = None if k is None else rng.bytes(8).hex()
        else:
            shared_draw = digest(_spelt_key(key))
            names, ranker = self._ranker_for(shared_draw, vector, offered, count)
            seed = int(digest(f"{shared_draw} {self.salt} {self.name} {names}"), 16)
            rng = np.random.default_rng(seed)

        about: dict[str, Any] = {}
        if available is not None or len(ranker.available) < len(self.arms):
            among = {names[place] for place in ranker.available.tolist()}
            in_order = [name for name in self._places if name in among]
            about[AVAILABLE] = json.dumps(in_order, ensure_ascii=False)
        if shared_draw:
            about[DRAW] = shared_draw
        decisions = []
        for position, (place, probability) in enumerate(ranker.top(count, rng), start=1):
            slot = {} if k is None else {POSITION: position}
            arm = self.arms[self._places[names[place]]]
            decisions.append(Decision(arm=arm, probability=probability, **slot, **about))
        return decisions

    def _offered(self, available: Iterable[Any] | None) -> set[str]:
        """The names of the available arms. A retired one may still be listed."""
        if available is None:
            return set(self._places)
        if isinstance(available, str | Mapping) or not isinstance(available, Iterable):
            raise InputError(f"available is a list of arms, not {reprlib.repr(available)}.")
        names = set(map(str, available)) - self._retired
        for name in names - self._places.keys():
            require_known("arm", name, self._places)
        if not names:
            raise InputError("No arm is available. List at least one.")
        return names

    def _ranker(self, memory: Memory, names: list[str], vector: Any, offered: set[str]) -> Ranker:
        places = np.array([place for place, name in enumerate(names) if name in offered])
        return Ranker(self._rule, memory, vector, places, at_random=self.min_probability * len(names))

    def _ranker_for(
        self, person: str, vector: Any, offered: set[str], count: int
    ) -> tuple[list[str], Ranker]:
        """The arms that there were when the person first came, and how they are ranked for that person."""
        while True:
            cohort = self._cohorts.of(person)
            if cohort is None:
                cohort = self._cohorts.enrol(person, vector, list(self._places), self._memory)
            if len(offered.intersection(cohort.arms)) >= count:
                return cohort.arms, self._ranker(cohort.memory, cohort.arms, cohort.contexts[person], offered)
            person = digest(person)  # Too few of those arms are left, so for now they are a newcomer.

    def _chances(self, vector: Any) -> np.ndarray:
        chances = self._rule.probabilities(self._memory, vector)
        floor = self.min_probability
        if not floor:
            return chances
        return floor + (1 - floor * len(chances)) * chances

    def _checked(self, name: str, reward: Any) -> float:
        """The reward as a float. An unknown arm or an unusable reward raises `InputError`."""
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
        if not self.binary:
            return
        for reward in rewards:
            if not 0 <= reward <= 1:
                raise InputError(f"This policy was tuned for rewards from 0 to 1, not {reward:g}.")

    def _learn(self, name: str, reward: float, vector: Any) -> None:
        place = self._places.get(name)
        if place is not None:
            self._memory.update(place, (reward - self.origin) / self.scale, vector)
            self._checksums.add(name, reward)

    def _other_than(self, arm: Any) -> list[Any]:
        require_known("arm", str(arm), self._places)
        return [other for other in self.arms if str(other) != str(arm)]

    def _known(self) -> Lesson:
        """The whole memory as a lesson. An arm's life is named by its count of changes and its name."""
        lives = (f"{self._changes.get(name, 0)} {name}" for name in self._places)
        sums = dict(zip(lives, self._memory.sums(), strict=True))
        return Lesson(self._memory.seen, sums, self._checksums.served)

    def _open_ledger(self, others: dict[str, Lesson] | None = None) -> None:
        """All that is known so far is the start, and no experience of this process's own."""
        self._ledger = Ledger(self._known(), self._memory.kept_after, others or {})

    def _one_more(self, arm: Any) -> dict[str, int]:
        """An entry for `_changes` that counts one more change of the arm."""
        return {str(arm): self._changes.get(str(arm), 0) + 1}

    def _change_arms(self, arms: list[Any], *, keep: Sequence[Any], changes: Mapping[str, int]) -> None:
        self._ledger.settle(self._known())
        self._set_arms(arms, keep=keep)
        self._changes.update(changes)
        self._ledger.changes_of_arms += 1
        self._ledger.skip_to(self._known())
        self._cohorts.close()

    def _new_memory(self, arms: int) -> Memory:
        return self._rule.new_memory(arms, self.features, self._forgetting)

    def _set_arms(self, arms: list[Any], *, keep: Sequence[Any]) -> None:
        """Play these arms from now on, remembering only those in `keep`."""
        names = [str(arm) for arm in arms]
        if not names or len(set(names)) < len(names):
            raise InputError(f"A policy needs arms, each with a name of its own; not {reprlib.repr(arms)}.")
        checked_min_probability(self.min_probability, len(arms))
        memory = self._new_memory(len(arms))
        kept = {str(arm) for arm in keep}
        if kept:
            new_places = [place for place, name in enumerate(names) if name in kept]
            old_places = [self._places[names[place]] for place in new_places]
            for key, values in memory.arrays().items():
                values[new_places] = self._memory.arrays()[key][old_places]
            memory = replace(memory, seen=self._memory.seen)
        self._memory = memory
        self._name_arms(arms)

    def _name_arms(self, arms: list[Any]) -> None:
        self.arms = arms
        self._places = {str(arm): place for place, arm in enumerate(arms)}
        self._retired -= self._places.keys()


def _spelt_key(key: Any) -> str:
    """7, 7.0 and "7" are one person. A gap is nobody, and would put all who lack a key in one arm."""
    is_whole_float = isinstance(key, float | np.floating) and key % 1 == 0
    text = str(int(key)) if is_whole_float else str(key)
    if text.strip() in ("", "nan", "NaT", "<NA>"):
        raise InputError(f"A key names one person, unlike {key!r}. Give None where there is none.")
    return text


_live: WeakSet[LivePolicy] = WeakSet()
_held: list[LivePolicy] = []
_forks = itertools.count(1)


def _hold_for_fork() -> None:
    """Lock every policy, so that the child gets none that another thread has half updated."""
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
        policy._ledger.settle(policy._known())
        policy._ledger.fork()
        policy._cohorts.disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_hold_for_fork, after_in_parent=_release_in_parent, after_in_child=_part_from_parent
    )
