"""The shipped model of labelled data: members, their blend, and the user's own labels."""

import copy
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from ....algorithms.learning.blending import Blend
from ....algorithms.learning.calibration import softmax
from ...errors import InputError
from ...formatting import listed
from ...model import Model, Predictions
from ...predictors.base import Stored
from ...predictors.estimator import Fitted
from ...public import Returned
from ...read_options import ReadOptions
from .claim import Claim
from .forking import usable_threads
from .member import Member
from .outcomes import Labelled, Outcomes
from .spread import Spread


def class_array(classes: list[Any]) -> np.ndarray:
    """Text and mixed labels stay Python objects, as in pandas."""
    are_alike = len(set(map(type, classes))) == 1 and not isinstance(classes[0], str)
    if are_alike:
        return np.array(classes)
    return np.array(classes, object)


@dataclass(eq=False, repr=False)
class SupervisedModel(Stored, Model, Returned):
    """A subclass reads new inputs and makes each member's features from them."""

    members: list[Member]
    blend: Blend
    classes: list[Any]
    spread: Spread | None = field(default=None, kw_only=True)
    own_families: Mapping[str, Any] = field(default_factory=dict, init=False)
    """The families that the user wrote, which no file can hold. A study that has them at hand sets this."""
    claim: Claim = field(default=Claim(), init=False)
    """What the study says of the model. Whoever opens the model sets this."""
    _level: float | None = field(default=None, init=False)

    @abstractmethod
    def values_for(self, member: Member, inputs: Any) -> Any: ...

    def take_claim(self, state: dict[str, Any]) -> None:
        self.claim = Claim.from_state(state)

    def labelled(self, source: Any, columns: Sequence[str], options: ReadOptions | None) -> Labelled:
        """The outcomes on the rows of `source` that have a label, with those rows' `columns`."""
        raise InputError("This model takes a matrix, which holds no labels. Score its predictions yourself.")

    def outcomes(
        self, y: np.ndarray, answers: np.ndarray, units: Any = None, weights: Any = None
    ) -> Outcomes:
        """The labels `y` beside what the method `answers` gave for their rows."""
        units = np.arange(len(y)) if units is None else units
        if not self.classes:
            return Outcomes(y, answers[:, :1], None, units, weights)
        return Outcomes(y.astype(int), answers[:, :-1], answers[:, -1].astype(int), units, weights)

    def exposure_of(self, inputs: Any) -> np.ndarray | None:
        """Each row's exposure over the mean, where the members predict a count at the mean exposure."""
        return None

    def outputs(self, inputs: Any, threads: int = 1) -> np.ndarray:
        """Rows by classes of probabilities, or rows by 1 of numbers, and then any interval's two ends."""
        threads = usable_threads(threads)
        by_member = [member.outputs(self.values_for(member, inputs), threads) for member in self.members]
        outputs = self.blend(np.stack(by_member))
        exposure = self.exposure_of(inputs)
        if exposure is not None:
            outputs = outputs * exposure[:, None]
        if not (self.spread and self._level):
            return outputs
        usual = self.spread.usual_errors(self.values_for(self.spread.member, inputs), outputs[:, 0], threads)
        return np.hstack([outputs, self.spread.bounds(outputs[:, 0], usual, self._level)])

    @property
    def _own_estimator(self) -> Fitted | None:
        """The user's classifier, where that is the whole model."""
        first, *others = (fit for member in self.members for fit in member.predictors)
        if not self.classes or others or self.members[0].group_effects:
            return None
        if isinstance(first, Fitted) and first.is_as_given:
            return first
        return None

    @property
    def has_own_rule(self) -> bool:
        """Whether a user's estimator names the classes, and no threshold of ours."""
        own = self._own_estimator
        if not own:
            return False
        return bool(own.scores_its_rule or not (self.blend.class_factors or self.blend.costs))

    def answers(self, inputs: Any, threads: int = 1) -> np.ndarray:
        """`outputs`; and for classes, each row's decision as one more column."""
        outputs = self.outputs(inputs, threads)
        if not self.classes:
            return outputs
        decided = self.blend.decide(outputs)
        if self.has_own_rule:
            own = self._own_estimator
            assert own
            values = self.values_for(self.members[0], inputs)
            if not own.scores_its_rule:
                decided = own.named_classes(values)
            elif hasattr(own.estimator, "predict_proba"):
                outputs = softmax(own.log_odds(values))
        return np.column_stack([outputs, decided])

    def with_interval(self, level: float) -> Self:
        """Add a range to each prediction of a numeric target.

        Args:
            level (float): The share of true values that the ranges should hold, between 0 and 1, such as 0.9.

        Returns:
            A copy of this model, whose `predictions` and `stream` also have the columns `lower` and `upper`.
        """
        if self.classes:
            raise InputError("--interval is for numbers. For classes, the probabilities say how sure it is.")
        if not self.spread:
            raise InputError(
                "This model has no intervals. It lacks them under --no-calibrate, and after its own fit. "
                "One from an earlier release gets them if you resume its study with more trials."
            )
        model = copy.copy(self)
        model._level = self.spread.checked(level)
        return model

    @property
    def export_notes(self) -> Sequence[str]:  # pyright: ignore[reportIncompatibleVariableOverride]
        holders = {member.family for member in self.members if member.predictors[0].holds_training_rows}
        if not holders:
            return []
        keep = "keeps some by its nature" if len(holders) == 1 else "keep some by their nature"
        return [f"The file may hold training rows: {listed(sorted(holders))} {keep}."]

    def as_predictions(
        self, outputs: np.ndarray, carried: pd.DataFrame, notes: Sequence[str] = ()
    ) -> Predictions:
        """`outputs` are as `answers` gives them. `carried` has the index, and any columns that go first."""
        columns: dict[str, Any]
        if self.classes:
            columns = {"prediction": class_array(self.classes)[outputs[:, -1].astype(int)]}
            for place, label in enumerate(self.classes):
                columns[f"probability_{label}"] = outputs[:, place]
        else:
            columns = dict(zip(["prediction", "lower", "upper"], outputs.T, strict=False))
        return Predictions(pd.DataFrame(columns, index=carried.index), notes).keeping(carried)

    def state(self) -> dict[str, Any]:
        classes = [_stored_label(label) for label in self.classes]
        return super().state() | {"classes": classes}

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        classes = [_opened_label(stored) for stored in state["classes"]]
        return super().from_state(state | {"classes": classes}, trust=trust)


def _stored_label(label: Any) -> Any:
    """A class as a JSON value. A pandas interval becomes a list."""
    if isinstance(label, pd.Interval):
        return [label.left, label.right, label.closed]
    return label


def _opened_label(stored: Any) -> Any:
    if isinstance(stored, list):
        return pd.Interval(*stored)
    return stored
