"""Where the features of labelled rows come from: a table, a matrix, clips or images."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...contender import Run
from ...space import Params, Space
from ..data.rows import Features, Shape
from ..family import Family

BASELINE = "baseline"
"""The name of the family that reads no feature."""


class FeatureSource(ABC):
    """Makes the features that each family is given. It never sees a label."""

    row_word = "rows"
    """What messages call the rows, such as "clips"."""
    may_screen = True
    """False where making the features, which a screen cannot save, takes much of a trial."""
    max_latency: float | None = None
    """The seconds that the members may take to predict one row, once its features are made."""
    backbone_bytes = 0
    """The size of the pretrained weights that the model may have to carry."""
    test_digest = ""
    """The digest of the file that the sealed rows come from, where that is not the data itself."""

    @abstractmethod
    def features(self, family: Family, params: Params, run: Run = Run()) -> Features:
        """The features of all rows. Equal front ends get the same object, since folds are cached on it.

        Where features are slow to make, this raises `OutOfTime` at `run.deadline`.
        """

    def front_end(self, family: Family, shape: Shape) -> tuple[Space, Params]:
        """The parameters of the features themselves, such as a spectrogram's window, and their defaults."""
        return Space(), {}

    def front_end_starts(self, family: Family) -> Sequence[Params]:
        """Other values of the front end's parameters, each to be tried early with the family's default."""
        return ()

    def rows_as_given(self, rows: np.ndarray) -> Any:
        """The X that a user's scorer gets for these rows."""
        return None

    def encoded_rows(self, X: Any) -> Any:
        """The features of rows that are in the form of `rows_as_given`."""
        return X

    def lucky_rows(self, members: Sequence[tuple[str, float]]) -> float:
        """On how many more rows a rival must be right, to beat these contenders with these weights."""
        return 0.0
