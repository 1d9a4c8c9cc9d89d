"""The policy that a study ships: it serves, starts from logs, predicts for tables and stores itself."""

import copy
import json
import reprlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ....algorithms.bandits.experience import Experience
from ...decisions.columns import LogColumns
from ...errors import InputError
from ...model import Model, Predictions
from ...public import Public
from ...read_options import ReadOptions
from .checksums import Checksums
from .contexts import Contexts, Numbers, finite, numbered
from .sharing import SharedPolicy

if TYPE_CHECKING:  # A service need not load pandas.
    from ...decisions.records import Records
    from ...reading import Source

STATE_VERSION = 2
_STORED = ("params", "min_probability", "binary", "origin", "scale", "features")
_REPLAY_SEED = (0, 0xBA2D)  # Unlike a simulated log's own seed.


class BanditPolicy(SharedPolicy, Model, Public):
    """A policy that chooses among arms, such as the versions of a page, and learns from their rewards.

    You usually get one from `Study.model`, `load_model` or `from_json`. One instance can serve many threads.
    A contextual policy ("linucb" or "linear_thompson") also takes a context, which describes the visitor: a
    list of numbers or, if it was tuned on columns, a dict.

    Its methods are:

    - To choose: `decide`, `choose`, `probabilities`, `predictions` and `seed`.
    - To learn: `update`, and `fit` for a whole log.
    - To change the arms: `add`, `retire` and `reset`.
    - To save and restore: `to_json` and `from_json`.
    - To share what several processes learn: `sync`, or `experience` and `merge`.

    Args:
        name (str): The rule: "thompson", "ucb", "epsilon_greedy", "softmax", "epsilon_softmax", "linucb",
            "linear_thompson", or "ab_test" for an even split.
        arms (list): The arms' names or numbers, all different.
        params (dict, optional): The rule's settings, such as `{"exploration": 0.5}` for "ucb". Default: the
            textbook settings.
        min_probability (float): The least chance that each arm keeps, from 0 to 1 / the number of arms.
            Default: 0.
        binary (bool): Whether all rewards are from 0 to 1, as clicks are. Any other reward is then refused.
            Default: True.
        origin (float): A typical reward. The rule learns from (reward − origin) / scale. Default: 0.
        scale (float): The standard deviation of the rewards' noise, where they are not binary. Default: 1.
        features (int): For a contextual policy, how many numbers a context has. Default: 0.
        contexts (optional): Leave this out. A study that was tuned on columns sets it.
        salt (str): Any text. Give each of several experiments its own, so that the same `key` is assigned
            independently in each. Default: "".

    Attributes:
        arms (list): The arms that are being played.

    Example:
        >>> from bakeoff.objectives import BanditPolicy
        >>> policy = BanditPolicy("ucb", ["old", "new"], min_probability=0.1).seed(0)
        >>> policy.update(["old", "new"], [0, 1])
        >>> policy.decide()
        {'arm': 'new', 'probability': 0.9}
    """

    _in_help = (
        "decide",
        "choose",
        "probabilities",
        "predictions",
        "seed",
        "update",
        "fit",
        "add",
        "retire",
        "reset",
        "to_json",
        "from_json",
        "sync",
        "experience",
        "merge",
    )
    kind = "bandit"

    def fit(
        self,
        log: "Source",
        *,
        action: str = "arm",
        reward: str = "reward",
        propensity: str | None = "probability",
        context: Sequence[str] | None = None,
        options: ReadOptions | None = None,
    ) -> Self:
        """Forget all rewards so far, and learn from a log instead. The default columns are those of `decide`.

        Args:
            log (str, Path, DataFrame or list of dict): The log, with a row for each decision.
            action (str): The column of the arm that was played. Default: "arm".
            reward (str): The column of what that arm earned. Default: "reward".
            propensity (str or None): The column of the probability with which that arm was chosen, or None if
                each arm's probability never varied. Default: "probability".
            context (list of str, optional): For a policy whose contexts are plain numbers, their columns in
                order. Default: context_0, context_1 and so on.
            options (ReadOptions, optional): How to read an ambiguous file. Default: all is inferred.

        Returns:
            This policy.

        Example:
            >>> log = [{"arm": arm, "probability": 0.5, "reward": arm == "new"} for arm in ["old", "new"]]
            >>> BanditPolicy("ucb", ["old", "new"]).fit(log).choose()
            'new'
        """
        from ...decisions.records import read_records

        columns = LogColumns(action=action, reward=reward, propensity=propensity, context=context)
        records = read_records(log, columns, options, with_context=False)
        return self.start_from(records, self._logged_vectors(records))

    def start_from(self, log: "Records", vectors: np.ndarray) -> Self:
        """`fit`, for a log that has been read."""
        with self._lock:
            arms, places = self._arms_of(log)
            unknown = [name for name, place in zip(log.actions.spellings, places, strict=True) if place < 0]
            new = [name for name in unknown if name not in self._retired]
            if new:
                raise InputError(f"The log has an action {new[0]!r} that is no arm. Call add() for it first.")
            self._require_rewards(log.rewards.min(), log.rewards.max())
            rows = places[log.actions.codes] >= 0
            codes = places[log.actions.codes[rows]]
            rewards = (log.rewards[rows] - self.origin) / self.scale
            propensities = None if log.propensities is None else log.propensities[rows]
            experience = Experience.of(len(arms), codes, rewards, propensities, vectors[rows])
            self._change_arms(arms, keep=[], changes={})
            self._memory = self._memory.including(experience)
            self._checksums = Checksums.of(log.actions.spellings, log.actions.codes, log.rewards)
            self._ledger.skip_to(self._known())  # What was merged before is not merged again.
        return self

    def for_replay(self, log: "Records") -> tuple[Self, np.ndarray, list[str]]:
        """A copy whose arms are spelt as in `log`; the contexts as it takes them; and notes."""
        replica = copy.copy(self).seed(_REPLAY_SEED)
        notes = []
        arms, places = replica._arms_of(log)
        if self._checksums.overlaps(log.actions.spellings, log.actions.codes, log.rewards):
            notes.append("The policy has already learnt from this log, so it is replayed from no experience.")
            replica._set_arms(arms, keep=[])
        spelt = dict(zip(places.tolist(), log.actions.spellings, strict=True))
        replica._name_arms([spelt.get(place, arm) for place, arm in enumerate(arms)])
        replica._contexts = Numbers(self.features) if self._contexts else None
        return replica, self._logged_vectors(log), notes

    def predictions(
        self, source: Any, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Predictions:
        """Draw an arm for each row of a table. Nothing is learnt between rows.

        Args:
            source (str, Path or DataFrame): A row for each choice, with any context's columns.
            keep (list of str, optional): Columns to copy into the result, such as an id.
            options (ReadOptions, optional): How to read an ambiguous file. Default: all is inferred.

        Returns:
            A `Predictions`, whose `table` has the drawn arm as `prediction`, and each `probability_ARM`.
        """
        import pandas as pd

        from ...reading import read_table, require_columns

        frame = read_table(source, options, text=keep)
        kept = frame.loc[:, require_columns(frame, keep)]
        vectors = [None]
        notes = []
        if self._contexts:
            is_log = set(numbered(self.features)) <= set(frame)
            columns = None
            if not is_log:
                columns = [column for column in frame if column not in kept]
            vectors, notes = self._contexts.of_table(source, options, columns)
        if not self._memory.seen:
            notes.append("This policy has seen no rewards yet, so every arm is as likely.")
        with self._lock:
            arms = self.arms
            chances = [self._chances(vector) for vector in vectors]
            chances = np.broadcast_to(chances, (len(frame), len(arms)))
            drawn = self._rng.multinomial(1, chances).argmax(axis=1)
        table = pd.DataFrame(chances, index=frame.index, columns=[f"probability_{arm}" for arm in arms])
        table.insert(0, "prediction", pd.Index(arms)[drawn])
        return Predictions(table, notes).keeping(kept)

    def _arms_of(self, log: "Records") -> tuple[list[Any], np.ndarray]:
        """The arms, and the place among them of each logged action, or -1."""
        from ...decisions.records import as_typed, places_of

        actions = log.actions.spellings
        places = places_of(actions, self.arms)
        if (places < 0).any() and self.arms == list(range(len(actions))) and not self._memory.seen:
            return as_typed(actions), np.arange(len(actions))  # Unnamed, untried arms are all alike.
        if (places < 0).all():
            raise InputError(
                f"The policy knows none of the actions in column {log.columns.action!r}; its arms are "
                f"{reprlib.repr(self.arms)}. Is --action right?"
            )
        return self.arms, places

    def _logged_vectors(self, log: "Records") -> np.ndarray:
        if self._contexts is None:
            return np.empty((len(log), 0))
        if isinstance(self._contexts, Contexts):
            return self._contexts.vectors(log.read_by(self._contexts.encoder))[0]
        return self._contexts.of_table(log.source, log.options, log.columns.context)[0]

    def state(self) -> dict[str, Any]:
        with self._lock:
            arrays = {key: values.tolist() for key, values in self._memory.arrays().items()}
            return {
                "version": STATE_VERSION,
                "policy": self.name,
                "arms": self.arms,
                "retired": sorted(self._retired),
                **{key: getattr(self, key) for key in _STORED},
                "contexts": self._contexts.state() if isinstance(self._contexts, Contexts) else None,
                "memory": arrays | {"seen": self._memory.seen},
                "learnt": asdict(self._checksums),
                "generator": self._rng.bit_generator.state if self._is_seeded else None,
                **self._shared_state(),
            }

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        if state["version"] > STATE_VERSION:
            raise InputError("This policy was saved by a newer bakeoff. Upgrade bakeoff to open it.")
        settings = {key: state[key] for key in _STORED if key in state}
        contexts = Contexts.from_state(state["contexts"]) if state["contexts"] else None
        policy = cls(state["policy"], state["arms"], contexts=contexts, **settings)
        arrays = {
            key: finite(state["memory"][key], value.shape, f"saved {key} of shape {value.shape}")
            for key, value in policy._memory.arrays().items()
        }
        policy._memory = replace(policy._memory, seen=int(state["memory"]["seen"]), **arrays)
        policy._retired = set(state.get("retired", ()))
        policy._checksums = Checksums(**state.get("learnt", {}))
        policy._restore_shared(state)
        if state["generator"]:
            policy.seed(0)
            policy._rng.bit_generator.state = state["generator"]
        return policy

    def to_json(self) -> str:
        """Save the policy's settings and all that it has learnt.

        Returns:
            JSON text for `from_json`.
        """
        return json.dumps(self.state(), default=lambda number: number.item())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Restore a saved policy.

        Args:
            text (str or bytes): What `to_json` returned.

        Returns:
            A new policy, with the settings and the experience of the saved one.

        Example:
            >>> saved = BanditPolicy("ucb", ["old", "new"]).to_json()
            >>> BanditPolicy.from_json(saved).arms
            ['old', 'new']
        """
        try:
            return cls.from_state(json.loads(text))
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError("This is not what a policy's to_json gave, or it is cut short.") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)  # A lock cannot be copied.

    def __repr__(self) -> str:
        return f"<BanditPolicy {self.name} {self.params}: {self._memory.seen:,} rewards seen>"
