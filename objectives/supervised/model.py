"""The shipped model of labelled data: members, their blend, and the user's own labels."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ...algorithms.learning.blending import Blend
from ..errors import InputError
from ..model import Model, Predictions
from .member import Member


def class_array(classes: list[Any]) -> np.ndarray:
    """Text and mixed labels stay Python objects, as in pandas."""
    return np.array(
        classes, None if len(set(map(type, classes))) == 1 and not isinstance(classes[0], str) else object
    )


class SupervisedModel(Model):
    """A subclass reads new inputs and makes each member's features from them."""

    own_families: Mapping[str, Any] = {}
    """Those that the user wrote, which no file can hold. A study that has them at hand sets this."""

    def __init__(self, members: list[Member], blend: Blend, classes: list[Any]) -> None:
        self.members, self.blend, self.classes = members, blend, classes

    @abstractmethod
    def values_for(self, member: Member, inputs: Any) -> Any: ...

    def outputs(self, inputs: Any, threads: int = 1) -> np.ndarray:
        """Rows by classes of probabilities, or rows by 1 of numbers."""
        return self.blend(
            np.stack([each.outputs(self.values_for(each, inputs), threads) for each in self.members])
        )

    @property
    def export_notes(self) -> Sequence[str]:  # pyright: ignore[reportIncompatibleVariableOverride]
        holders = sorted({each.family for each in self.members if each.predictors[0].holds_training_rows})
        return [f"The file may hold training rows: {name} keeps some by its nature." for name in holders]

    def as_predictions(
        self, outputs: np.ndarray, carried: pd.DataFrame, notes: Sequence[str] = ()
    ) -> Predictions:
        """`carried` gives the index, and any columns that go before the predictions."""
        columns: dict[str, Any] = {"prediction": outputs[:, 0]}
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
        return {"members": members, "blend": asdict(self.blend), "classes": classes}

    @staticmethod
    def core_from_state(state: dict[str, Any], trust: Sequence[str]) -> tuple[list[Member], Blend, list[Any]]:
        members = [Member.from_state(each, trust=trust) for each in state["members"]]
        classes = [pd.Interval(*each) if isinstance(each, list) else each for each in state["classes"]]
        return members, Blend(**state["blend"]), classes
