"""A finished trial, of any rung, that may become a member of the shipped model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...problem import CompletedTrial
from ...timing import ROW_MARGIN
from ..fitted.member import Member
from .contender import CrossValidated, Details


@dataclass(frozen=True)
class Candidate:
    contender: CrossValidated
    trial: CompletedTrial

    @property
    def label(self) -> str:
        return f"{self.contender.name} #{self.trial.number}"

    @cached_property
    def details(self) -> Details:
        return Details.from_attrs(self.trial.details)

    @cached_property
    def arrays(self) -> dict[str, np.ndarray]:
        return self.trial.arrays()

    @property
    def rows(self) -> float:
        """How many rows each of the trial's fits was given."""
        return self.contender.rows_of(self.details)

    @property
    def is_full(self) -> bool:
        return self.contender.is_full(self.details)

    def own_fits(self) -> Member | None:
        """The trial's fits on the folds, where they are stored."""
        if not self.trial.fits:
            return None
        state = self.trial.fits()
        if not state:
            return None
        return Member.from_state(state, trust=self.contender.family.own_classes)

    @property
    def row_seconds(self) -> float:
        """The time to allow for predicting one row."""
        return ROW_MARGIN * (self.details.row_seconds or self.details.predict_seconds)
