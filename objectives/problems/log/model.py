"""The policy that a log study ships."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ....algorithms.offpolicy.feedback import blocks
from ....algorithms.offpolicy.policies import Policy
from ...decisions.records import as_typed
from ...errors import InputError
from ...features import TableEncoder
from ...model import Model, Predictions
from ...predictors.base import Stored
from ...public import Returned
from ...reading import ReadOptions, kept_columns

PREFIX = "probability_"
MAX_PREDICTED_CELLS = 200_000_000


@dataclass(frozen=True)
class LogPolicy(Stored, Model, Returned):
    """The policy that won a study of an `objectives.Log`: each action's probability, given a row's context.

    Get it from `Study.model` or `load_model`. Call `predictions` to act on new rows, or pass the policy to
    `studies.evaluate`. It does not learn any further. Attributes that are not listed here are internal.

    Attributes:
        actions (list of str): The actions that it chooses among.

    Example:
        >>> import pandas as pd
        >>> from bakeoff import objectives, studies
        >>> log = pd.DataFrame({"banner": ["a", "b"] * 150, "click": [0, 1] * 150, "p": 0.5})
        >>> problem = objectives.Log(log, action="banner", reward="click", propensity="p", policies="linear")
        >>> policy = studies.tune(problem, trials=2, workers=0, progress=False).model
        >>> policy.predictions(pd.DataFrame({"visitor": [1]})).table.prediction.tolist()
        ['b']
    """

    _in_help = ("predictions",)

    kind: ClassVar[str] = "log"
    export_notes = (
        "The file holds each logged row's action and a hash of its context, so that the policy is never "
        "evaluated on those rows.",
    )

    encoder: TableEncoder
    actions: list[str]
    policy: Policy
    # The same settings fitted without the sealed rows; None where `policy` imitates the logging policy.
    search_policy: Policy | None
    hashes: np.ndarray  # Of each row of the study's log.
    is_sealed: np.ndarray
    caveats: list[str]
    logged: np.ndarray = field(default_factory=lambda: np.empty(0, np.int16))  # Each such row's action.

    def predictions(
        self, source: Any, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Predictions:
        """Give each action's probability for each row. To act as the policy does, draw from those.

        Args:
            source (str, Path or DataFrame): A row for each decision, with the context's columns.
            keep (list of str, optional): Columns to copy into the result, such as an id.
            options (ReadOptions, optional): How to read an ambiguous file. Default: all is inferred.

        Returns:
            A `Predictions`, whose `table` has the likeliest action as `prediction`, and each
            `probability_ACTION`.
        """
        sheet = self.encoder.read(source, options, keep)
        if len(sheet) * len(self.actions) > MAX_PREDICTED_CELLS:
            raise InputError(
                f"{len(sheet):,} rows of {len(self.actions):,} probabilities are past the limit of "
                f"{MAX_PREDICTED_CELLS:,} cells. Predict for fewer rows at a time."
            )
        encoded = self.encoder.encode(sheet)
        probabilities = np.empty((len(sheet), len(self.actions)))
        for rows in blocks(*probabilities.shape):
            probabilities[rows] = self.policy.probabilities(encoded.matrix[rows])
        table = pd.DataFrame(probabilities, columns=[PREFIX + action for action in self.actions], copy=False)
        table.insert(0, "prediction", pd.Index(as_typed(self.actions))[probabilities.argmax(axis=1)])
        if isinstance(source, pd.DataFrame) and len(source) == len(table):
            table.index = source.index
        kept = kept_columns(sheet, keep)
        return Predictions(table, [*self.caveats, *encoded.notes]).keeping(kept)
