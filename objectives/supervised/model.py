"""The shipped model of labelled data: members, their blend, and the user's own labels."""

import copy
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import pandas as pd

from ...algorithms.learning.blending import Blend
from ..errors import InputError
from ..model import Model, Predictions
from .member import Member
from .spread import Spread


def class_array(classes: list[Any]) -> np.ndarray:
    """Text and mixed labels stay Python objects, as in pandas."""
    return np.array(
        classes, None if len(set(map(type, classes))) == 1 and not isinstance(classes[0], str) else object
    )


class SupervisedModel(Model):
    """A subclass reads new inputs and makes each member's features from them."""

    own_families: Mapping[str, Any] = {}
    """Those that the user wrote, which no file can hold. A study that has them at hand sets this."""

    spread: Spread | None = None
    _level: float | None = None

    def __init__(self, members: list[Member], blend: Blend, classes: list[Any]) -> None:
        self.members, self.blend, self.classes = members, blend, classes

    @abstractmethod
    def values_for(self, member: Member, inputs: Any) -> Any: ...

    def outputs(self, inputs: Any, threads: int = 1) -> np.ndarray:
        """Rows by classes of probabilities, or rows by 1 of numbers, and then any interval's two ends."""
        outputs = self.blend(
            np.stack([each.outputs(self.values_for(each, inputs), threads) for each in self.members])
        )
        if not (self.spread and self._level):
            return outputs
        usual = self.spread.usual_errors(self.values_for(self.spread.member, inputs), outputs[:, 0], threads)
        return np.hstack([outputs, self.spread.bounds(outputs[:, 0], usual, self._level)])

    def with_interval(self, level: float) -> Self:
        """This model, with `lower` and `upper` among its predictions.

        Args:
            level: The share of new rows whose value should lie between them, such as 0.9.
        """
        if self.classes:
            raise InputError("--interval is for numbers. For classes, the probabilities say how sure it is.")
        if not self.spread:
            raise InputError("This model was stored without intervals. Resume its study with more trials.")
        model = copy.copy(self)
        model._level = self.spread.checked(level)
        return model

    @property
    def export_notes(self) -> Sequence[str]:  # pyright: ignore[reportIncompatibleVariableOverride]
        holders = sorted({each.family for each in self.members if each.predictors[0].holds_training_rows})
        return [f"The file may hold training rows: {name} keeps some by its nature." for name in holders]

    def as_predictions(
        self, outputs: np.ndarray, carried: pd.DataFrame, notes: Sequence[str] = ()
    ) -> Predictions:
        """`carried` gives the index, and any columns that go before the predictions."""
        columns: dict[str, Any] = dict(zip(["prediction", "lower", "upper"], outputs.T, strict=False))
        if self.classes:
            columns = {"prediction": class_array(self.classes)[self.blend.decide(outputs)]}
            columns |= {f"probability_{label}": outputs[:, at] for at, label in enumerate(self.classes)}
        if clash := [name for name in carried if name in columns]:
            raise InputError(
                f"The column {clash[0]!r} cannot be kept: the predictions have one of that name."
            )
        return Predictions(
            pd.concat([carried, pd.DataFrame(columns, index=carried.index)], axis="columns"), notes
        )

    def state(self) -> dict[str, Any]:
        members = [member.state() for member in self.members]
        classes = [
            [each.left, each.right, each.closed] if isinstance(each, pd.Interval) else each
            for each in self.classes
        ]
        spread = {"spread": self.spread.state()} if self.spread else {}
        return {"members": members, "blend": asdict(self.blend), "classes": classes} | spread

    def with_spread_from(self, state: dict[str, Any], trust: Sequence[str]) -> Self:
        self.spread = Spread.from_state(state["spread"], trust) if "spread" in state else None
        return self

    @staticmethod
    def core_from_state(state: dict[str, Any], trust: Sequence[str]) -> tuple[list[Member], Blend, list[Any]]:
        members = [Member.from_state(each, trust=trust) for each in state["members"]]
        classes = [pd.Interval(*each) if isinstance(each, list) else each for each in state["classes"]]
        blend = {"class_factors" if key == "favour" else key: value for key, value in state["blend"].items()}
        return members, Blend(**blend), classes  # 0.1.0 called them "favour".
