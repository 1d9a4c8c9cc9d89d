"""The winner, ready to make live decisions."""

import copy
import json
import math
import reprlib
import threading
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ....algorithms.bandits.experience import Experience
from ....algorithms.bandits.policy import draw
from ...decisions.learnt import Learnt
from ...errors import InputError, require_known
from ...model import Model, Predictions
from .checks import checked_min_probability
from .rules import CONTEXTUAL, RULES, build
from .vectors import Vectors, finite, numbered

if TYPE_CHECKING:  # A service need not load pandas.
    from ...decisions.records import Records
    from ...reading import ReadOptions, Source
    from .contexts import Contexts

STATE_VERSION = 2
_UNITS = ("binary", "origin", "scale", "features")


class Decision(dict[str, Any]):
    """One row of a log: the `arm`, the `probability` with which it was drawn, and the context's columns."""

    @property
    def arm(self) -> Any:
        return self["arm"]

    @property
    def probability(self) -> float:
        return self["probability"]


class BanditPolicy(Model):
    """A policy that learns as it serves. One instance can serve many threads.

    A contextual policy takes a context last: a sequence of numbers or, if it was tuned on columns, a row as a
    mapping. You usually get a policy from `study.model`, `load_model` or `from_json`.

    Args:
        name: A built-in policy, such as "thompson".
        arms: The arms' names.
        params: The policy's settings; by default the textbook's.
        min_probability: Every arm's chance stays at this or more.
        binary: Whether rewards lie between 0 and 1.
        origin: Other rewards reach the policy as (reward − origin) / scale.
        scale: The noise of such rewards.
        features: The length of a context.
        contexts: How a row becomes a context.

    Example:
        >>> policy = BanditPolicy("ucb", ["old", "new"], min_probability=0.1).seed(0)
        >>> policy.update(["old", "new"], [0, 1])
        >>> policy.decide()
        {'arm': 'new', 'probability': 0.9}
    """

    kind = "bandit"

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
        contexts: "Contexts | None" = None,
    ) -> None:
        require_known("policy", name, RULES)
        self.name, self.params, self.min_probability = name, dict(params or {}), min_probability
        self.binary, self.origin, self.scale, self.features = binary, origin, scale, features
        self._vectors = Vectors(features, contexts) if name in CONTEXTUAL else None
        try:
            self._rule, self._forgetting = build(name, self.params, binary=binary)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} cannot take {self.params}: {error}") from error
        self._lock, self._retired, self._learnt = threading.RLock(), set[str](), Learnt()
        self._rng, self._is_seeded = np.random.default_rng(), False
        self._set_arms(list(arms), keep=[])

    def seed(self, seed: int | Sequence[int]) -> Self:
        """Make choices repeatable, across saving and loading too. Unseeded copies choose independently."""
        self._rng, self._is_seeded = np.random.default_rng(seed), True
        return self

    def choose(self, context: Any = None) -> Any:
        """An arm for this context. Use `decide` where you keep a log."""
        vector = self._vectors and self._vectors.of_choices([context])[0]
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
        vector = self._vectors and self._vectors.of_choices([context])[0]
        with self._lock:
            chances = self._chances(vector)
            place = draw(chances, self._rng)
            decision = Decision(arm=self.arms[place], probability=chances.item(place))
        if context is not None:
            row = dict(
                context if hasattr(context, "keys") else zip(numbered(len(context)), context, strict=True)
            )
            if clash := decision.keys() & row.keys():
                raise InputError(f"The context has a column {clash.pop()!r}, as the decision has. Rename it.")
            decision.update(row)
        return decision

    def probabilities(self, context: Any = None) -> dict[Any, float]:
        """The chance that `choose` and `decide` give each arm just now."""
        vector = self._vectors and self._vectors.of_choices([context])[0]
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
            vector = self._vectors and self._vectors.of_choices([context])[0]
            with self._lock:
                self._learn(name := str(arm), self._checked(name, reward), vector)
            return
        names = [str(each) for each in arm]
        rewards = finite(
            reward, (len(names),), f"one finite reward for each of the {len(names):,} arms given"
        )
        vectors = (
            self._vectors.of_choices(context, len(names)) if self._vectors and names else [None] * len(names)
        )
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

    def fit(
        self,
        log: "Source",
        *,
        action: str = "arm",
        reward: str = "reward",
        propensity: str | None = "probability",
        context: Sequence[str] | None = None,
        options: "ReadOptions | None" = None,
    ) -> Self:
        """Start again, from the experience in a log.

        Args:
            log: A file, a DataFrame or a list of decisions, with a row for each.
            action: The column of the arm that was played.
            reward: The column of what it earned.
            propensity: The column of its probability, or None if each arm's never varied.
            context: For a policy whose contexts are plain numbers, their columns in order.
            options: How to read the file.

        Returns:
            This policy.

        Example:
            >>> log = [{"arm": arm, "probability": 0.5, "reward": arm == "new"} for arm in ["old", "new"]]
            >>> BanditPolicy("ucb", ["old", "new"]).fit(log).choose()
            'new'
        """
        from ...decisions.columns import LogColumns
        from ...decisions.records import read_records

        columns = LogColumns(action=action, reward=reward, propensity=propensity, context=context)
        records = read_records(log, columns, options, with_context=False)
        return self.start_from(records, self._logged_vectors(log, records, options))

    def start_from(self, log: "Records", vectors: np.ndarray) -> Self:
        """`fit`, for a log that has been read."""
        with self._lock:
            arms, places = self._arms_of(log)
            for action, place in zip(log.actions.spellings, places, strict=True):
                if place < 0 and action not in self._retired:
                    raise InputError(
                        f"The log has an action {action!r} that is no arm. Call add() for it first."
                    )
            self._require_rewards(log.rewards.min(), log.rewards.max())
            rows = places[log.actions.codes] >= 0
            codes, rewards = places[log.actions.codes[rows]], (log.rewards[rows] - self.origin) / self.scale
            propensities = None if log.propensities is None else log.propensities[rows]
            self._set_arms(arms, keep=[])
            self._memory = self._memory.including(
                Experience.of(len(arms), codes, rewards, propensities, vectors[rows])
            )
            self._learnt = Learnt.of(log.actions.spellings, log.actions.codes, log.rewards)
        return self

    def for_replay(
        self, source: "Source", log: "Records", options: "ReadOptions | None"
    ) -> tuple[Self, np.ndarray, list[str]]:
        """A copy whose arms are spelt as in `log`; the contexts as it takes them; and notes."""
        twin, notes = copy.copy(self).seed([0, 0xBA2D]), []  # Apart from a seed that drew a simulated log.
        arms, places = twin._arms_of(log)
        if self._learnt.overlaps(log.actions.spellings, log.actions.codes, log.rewards):
            notes.append("The policy has already learnt from this log, so it is replayed from no experience.")
            twin._set_arms(arms, keep=[])
        spelt = dict(zip(places.tolist(), log.actions.spellings, strict=True))
        twin._name_arms([spelt.get(place, arm) for place, arm in enumerate(arms)])
        twin._vectors = self._vectors and Vectors(self.features)
        return twin, self._logged_vectors(source, log, options), notes

    def predictions(
        self, source: Any, *, keep: Sequence[str] = (), options: "ReadOptions | None" = None
    ) -> Predictions:
        """A choice for each row, drawn from the probabilities beside it. Nothing is learnt between rows."""
        import pandas as pd

        from ...reading import read_table, require_columns

        frame, vectors, notes = read_table(source, options, text=keep), [None], []
        kept = frame[require_columns(frame, keep)]
        if self._vectors:
            vectors, notes = self._vectors.of_table(
                source, options, [each for each in frame if each not in kept]
            )
        if not self._memory.seen:
            notes.append("This policy has seen no rewards yet, so every arm is as likely.")
        with self._lock:
            arms = self.arms
            chances = np.broadcast_to([self._chances(each) for each in vectors], (len(frame), len(arms)))
            drawn = self._rng.multinomial(1, chances).argmax(axis=1)
        table = pd.DataFrame(chances, index=frame.index, columns=[f"probability_{arm}" for arm in arms])
        table.insert(0, "prediction", pd.Index(arms)[drawn])
        return Predictions(pd.concat([kept, table], axis=1), notes)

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
            self._learnt.add(name, reward)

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

    def _arms_of(self, log: "Records") -> tuple[list[Any], np.ndarray]:
        """The arms, and the place among them of each logged action, or -1."""
        from ...decisions.records import as_typed, places_of

        actions = log.actions.spellings
        places = places_of(actions, self.arms)
        if (places < 0).any() and self.arms == list(range(len(actions))) and not self._memory.seen:
            return as_typed(actions), np.arange(
                len(actions)
            )  # Arms without names or experience are all alike.
        if (places < 0).all():
            raise InputError(
                f"The policy knows none of the actions in column {log.columns.action!r}; its arms are "
                f"{reprlib.repr(self.arms)}. Is --action right?"
            )
        return self.arms, places

    def _logged_vectors(self, source: "Source", log: "Records", options: "ReadOptions | None") -> np.ndarray:
        if self._vectors is None:
            return np.empty((len(log), 0))
        return self._vectors.of_table(source, options, log.columns.context)[0]

    def state(self) -> dict[str, Any]:
        contexts = self._vectors and self._vectors.contexts
        with self._lock:
            arrays = {key: values.tolist() for key, values in self._memory.arrays().items()}
            return {
                "version": STATE_VERSION,
                "policy": self.name,
                "params": self.params,
                "arms": self.arms,
                "retired": sorted(self._retired),
                "min_probability": self.min_probability,
                **{key: getattr(self, key) for key in _UNITS},
                "contexts": contexts and contexts.to_state(),
                "memory": arrays | {"seen": self._memory.seen},
                "learnt": asdict(self._learnt),
                "generator": self._rng.bit_generator.state if self._is_seeded else None,
            }

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        if state["version"] > STATE_VERSION:
            raise InputError("This policy was saved by a newer bakeoff. Upgrade bakeoff to open it.")
        settings = {key: state[key] for key in ("params", "min_probability", *_UNITS) if key in state}
        if state["contexts"]:
            from .contexts import Contexts

            settings["contexts"] = Contexts.from_state(state["contexts"])
        policy = cls(state["policy"], state["arms"], **settings)
        arrays = {
            key: finite(state["memory"][key], value.shape, f"saved {key} of shape {value.shape}")
            for key, value in policy._memory.arrays().items()
        }
        policy._memory = replace(policy._memory, seen=int(state["memory"]["seen"]), **arrays)
        policy._retired, policy._learnt = set(state.get("retired", ())), Learnt(**state.get("learnt", {}))
        if state["generator"]:
            policy.seed(0)._rng.bit_generator.state = state["generator"]
        return policy

    def to_json(self) -> str:
        """The settings and all that has been learnt, as text for `from_json`."""
        return json.dumps(self.state(), default=lambda number: number.item())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """The policy that wrote `text` with `to_json`."""
        try:
            return cls.from_state(json.loads(text))
        except InputError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                "This is not the text that a policy's to_json gave, or it is cut short."
            ) from error

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)  # A lock cannot be copied.

    def __repr__(self) -> str:
        return f"<BanditPolicy {self.name} {self.params}: {self._memory.seen:,} rewards seen>"
