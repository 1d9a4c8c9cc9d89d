"""The winner, ready to make live decisions."""

import json
import reprlib
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...errors import InputError, require_known
from ...model import Model, Predictions
from .rules import CONTEXTUAL, RULES, build

if TYPE_CHECKING:
    from ...reading import ReadOptions
    from .contexts import Contexts

STATE_VERSION = 1


class BanditPolicy(Model):
    """`choose` an arm, `update` with its reward, and log `probabilities`. It starts with no experience.

    A context is a sequence of numbers or, for a policy tuned on a table, a row as a mapping.
    """

    kind = "bandit"

    def __init__(
        self,
        name: str,
        arms: Sequence[Any],
        *,
        params: Mapping[str, Any] | None = None,
        binary: bool = True,
        origin: float = 0.0,
        scale: float = 1.0,
        features: int = 0,
        contexts: "Contexts | None" = None,
    ) -> None:
        require_known("policy", name, RULES)
        self.name, self.arms, self.params = name, list(arms), dict(params or {})
        self._units = {"binary": binary, "origin": origin, "scale": scale, "features": features}
        self._contexts, self._places = contexts, {str(arm): place for place, arm in enumerate(arms)}
        try:
            self._rule, forgetting = build(name, self.params, binary=binary)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} cannot take {self.params}: {error}") from error
        self._known = self._rule.new_memory(len(arms), features, forgetting)
        self._rng, self._is_seeded = np.random.default_rng(), False

    def seed(self, seed: int) -> Self:
        """Make choices repeatable, across saving and loading too. Unseeded copies choose independently."""
        self._rng, self._is_seeded = np.random.default_rng(seed), True
        return self

    def choose(self, context: Any = None) -> Any:
        return self.arms[self._rule.choose(self._known, self._rng, self._vectors([context])[0])]

    def probabilities(self, context: Any = None) -> dict[Any, float]:
        """The chance that `choose` gives each arm just now."""
        chances = self._rule.probabilities(self._known, self._vectors([context])[0])
        return dict(zip(self.arms, chances.tolist(), strict=True))

    def update(self, arm: Any, reward: Any, context: Any = None) -> None:
        """Learn from one reward, or from sequences of them. A bad batch changes nothing."""
        arms, rewards, contexts = (arm, reward, context) if np.ndim(arm) else ([arm], [reward], [context])
        places = np.array([self._place(each) for each in arms], dtype=np.intp)
        rewards = _finite(
            rewards, (len(places),), f"one finite reward for each of the {len(places):,} arms given"
        )
        if self._units["binary"] and (outside := rewards[(rewards < 0) | (rewards > 1)]).size:
            raise InputError(f"This policy was tuned for rewards from 0 to 1, not {outside[0]:g}.")
        if len(places):
            vectors = self._vectors(contexts, len(places))
            self._known.update(places, (rewards - self._units["origin"]) / self._units["scale"], vectors)

    def reset(self, arm: Any) -> None:
        """Forget what is known of an arm, because a new one has taken its place."""
        place, fresh = self._place(arm), self._rule.new_memory(len(self.arms), self._units["features"], 0.0)
        for key, values in vars(fresh).items():
            if isinstance(values, np.ndarray):
                getattr(self._known, key)[place] = values[place]

    def _place(self, arm: Any) -> int:
        if str(arm) not in self._places:
            require_known("arm", str(arm), self._places)
        return self._places[str(arm)]

    def _vectors(self, contexts: Any, count: int = 1) -> Any:
        if self.name not in CONTEXTUAL:
            return [None]
        if not self._contexts:
            shape = count, self._units["features"]
            return _finite(contexts, shape, f"a context of {shape[1]} finite numbers for each choice")
        import pandas as pd

        is_rows = isinstance(contexts, pd.DataFrame) or all(
            hasattr(row, "keys") for row in contexts or [None]
        )
        if not is_rows or len(contexts) != count:
            raise InputError(
                f"Each choice needs a context: a row with {', '.join(self._contexts.schema.columns)}."
            )
        vectors, notes = self._contexts.vectors(self._contexts.schema.read(pd.DataFrame(contexts)))
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return vectors

    def predictions(
        self, source: Any, *, keep: Sequence[str] = (), options: "ReadOptions | None" = None
    ) -> Predictions:
        """A choice for each row, drawn from the probabilities beside it. Nothing is learnt between rows."""
        import pandas as pd

        from ...reading import read_table, require_columns

        notes = (
            [] if self._known.seen else ["This policy has seen no rewards yet, so every arm is as likely."]
        )
        if self._contexts and self.name in CONTEXTUAL:
            frame = self._contexts.schema.read(source, options, keep=keep)
            vectors, more = self._contexts.vectors(frame)
            notes += more
        else:
            frame = read_table(source, options, text=keep)
            vectors = self._vectors(frame.drop(columns=require_columns(frame, list(keep))), len(frame))
        distinct = [self._rule.probabilities(self._known, vector) for vector in vectors]
        chances = np.broadcast_to(distinct, (len(frame), len(self.arms)))
        table = pd.DataFrame(chances, index=frame.index, columns=[f"probability_{arm}" for arm in self.arms])
        table.insert(0, "prediction", np.array(self.arms)[self._rng.multinomial(1, chances).argmax(axis=1)])
        return Predictions(pd.concat([frame[require_columns(frame, list(keep))], table], axis=1), notes)

    def state(self) -> dict[str, Any]:
        return {
            "version": STATE_VERSION,
            "policy": self.name,
            "params": self.params,
            "arms": self.arms,
            **self._units,
            "contexts": self._contexts.to_state() if self._contexts else None,
            "memory": {key: np.asarray(value).tolist() for key, value in vars(self._known).items()},
            "generator": self._rng.bit_generator.state if self._is_seeded else None,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        if state["version"] > STATE_VERSION:
            raise InputError("This policy was saved by a newer bakeoff. Upgrade bakeoff to open it.")
        contexts = None
        if state["contexts"]:
            from .contexts import Contexts

            contexts = Contexts.from_state(state["contexts"])
        units = {key: state[key] for key in ("binary", "origin", "scale", "features")}
        policy = cls(state["policy"], state["arms"], params=state["params"], contexts=contexts, **units)
        arrays = {
            key: _finite(state["memory"][key], value.shape, f"saved {key} of shape {value.shape}")
            for key, value in vars(policy._known).items()
            if isinstance(value, np.ndarray)
        }
        policy._known = replace(policy._known, seen=int(state["memory"]["seen"]), **arrays)
        if state["generator"]:
            policy.seed(0)._rng.bit_generator.state = state["generator"]
        return policy

    def to_json(self) -> str:
        """The settings and all that has been learnt."""
        return json.dumps(self.state(), default=lambda number: number.item())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            return cls.from_state(json.loads(text))
        except InputError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                "This is not the text that a policy's to_json gave, or it is cut short."
            ) from error

    def __repr__(self) -> str:
        return f"<BanditPolicy {self.name} {self.params}: {self._known.seen:,} rewards seen>"


def _finite(given: Any, shape: tuple[int, ...], wanted: str) -> np.ndarray:
    with suppress(TypeError, ValueError):
        values = np.array(given, dtype=float)
        if values.shape == shape and np.isfinite(values).all():
            return values
    raise InputError(f"Expected {wanted}, not {reprlib.repr(given)}.")
