"""Features that are fitted on a fold's training rows, as a trial's parameters ask."""

from dataclasses import dataclass

from ..contender import Run
from ..space import Params
from .family import Predictor
from .rows import Rows


@dataclass(frozen=True)
class Generated:
    train: Rows
    seconds: float = 0.0
    """What they took to fit."""

    def rows(self, held_out: Rows) -> Rows:
        return held_out

    def wrap(self, predictor: Predictor) -> Predictor:
        """A predictor of the generated features, as one of the raw ones."""
        return predictor


def generate(train: Rows, params: Params, run: Run) -> Generated:
    return Generated(train)
