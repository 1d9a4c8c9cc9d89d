"""Other decisions from the same predictions: at another threshold, or for the top rows."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Annotated, Any

from ..errors import InputError, require_known
from ..settings import Option

if TYPE_CHECKING:  # The command line imports this module for its options, so it loads nothing heavy.
    import numpy as np

    from ..model import Predictions

_TOP = re.compile(r"(?P<amount>(\d+\.?\d*|\.\d+)(e-\d+)?) ?(?P<percent>%?)")
_DECIMALS = 6
"""A share of the rows is rounded to these before it is rounded up, so that 7% of 100 rows is not 8."""


@dataclass(frozen=True, kw_only=True)
class Decision:
    """How to turn probabilities into classes. With neither `threshold` nor `top`, the model decides."""

    threshold: Annotated[
        float | None,
        Option(
            "Predict the positive class wherever its probability is above this number from 0 to 1. By "
            "default the model's own threshold decides.",
            "P",
        ),
    ] = None
    top: Annotated[
        str | float | None,
        Option(
            "Predict the positive class only for the rows where it is likeliest: a share such as 5%, or a "
            "count such as 100. If the model predicts numbers, the highest are marked in the column "
            "flagged. By default the model decides each row alone.",
            "5%|N",
        ),
    ] = None
    label: Annotated[
        Any,
        Option(
            "The class to treat as the positive one. By default the study's positive class; among three or "
            "more classes, --threshold and --top need it named.",
            "LABEL",
            flag="--class",
            type_name="str or int",
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.threshold is not None and self.top is not None:
            raise InputError("--threshold and --top are two ways to decide. Give one.")
        if self.threshold is not None and not (isinstance(self.threshold, Real) and 0 <= self.threshold <= 1):
            raise InputError(f"--threshold is a probability from 0 to 1, unlike {self.threshold!r}.")
        if self.top is not None:
            self._count_of(1)  # Refuses a `top` that is neither a share nor a count.

    def __bool__(self) -> bool:
        return self.threshold is not None or self.top is not None

    def place_of_class(self, model: Any) -> int | None:
        """The place of `label` among the model's classes, or else that of the positive class of two."""
        from ..features.labels import LabelIndex

        if self.label is None:
            if len(model.classes) != 2:
                return None
            return model.claim.positive_among(model.classes)
        if not model.classes:
            raise InputError(f"This model predicts numbers, so there is no class {self.label!r}.")
        place = LabelIndex(model.classes).find(self.label)
        if place < 0:
            require_known("class", str(self.label), list(map(str, model.classes)))
        return place

    def decide(self, model: Any, probabilities: "np.ndarray") -> "np.ndarray":
        """Each row's class. A row that is not flagged gets the likeliest of the other classes."""
        import numpy as np

        if not model.classes:
            raise InputError(
                "This model predicts numbers, which take no threshold and give no flags to score."
            )
        place = self.place_of_class(model)
        if place is None:
            raise InputError(f"There are {len(model.classes)} classes. Say which to look for, with --class.")
        if self.threshold is None:
            is_flagged = self._are_on_top(probabilities[:, place])
        else:
            is_flagged = probabilities[:, place] > self.threshold
        others = np.where(np.arange(len(model.classes)) == place, -1, probabilities)
        return np.where(is_flagged, place, others.argmax(axis=1))

    def applied(self, model: Any, parts: Iterable["Predictions"]) -> Iterator["Predictions"]:
        """The parts of a prediction, decided anew.

        For numbers, `top` adds the column `flagged`. A row without a prediction stays so.
        """
        import pandas as pd

        if not self:
            yield from parts
            return
        if not hasattr(model, "claim"):
            raise InputError("--threshold and --top are for a model of labelled rows, clips or images.")
        if self.top is not None:  # The top rows are those of all parts together.
            parts = list(parts)
            whole = pd.concat([part.table for part in parts])
            parts = [replace(parts[-1], table=whole)]
        for part in parts:
            yield replace(part, table=self._decided(model, part.table))

    def _decided(self, model: Any, table: Any) -> Any:
        import pandas as pd

        from ..supervised.fitted.model import class_array

        if not model.classes and self.top is not None:
            return table.assign(flagged=self._are_on_top(table["prediction"].to_numpy(float)))
        columns = [f"probability_{label}" for label in model.classes]
        places = self.decide(model, table[columns].to_numpy())
        labels = pd.Series(class_array(model.classes)[places], table.index)
        is_predicted = table["prediction"].notna().to_numpy()
        if not is_predicted.all():
            labels = labels.astype(object).where(is_predicted)
        return table.assign(prediction=labels)

    def _are_on_top(self, values: "np.ndarray") -> "np.ndarray":
        """Which values are among the `top` highest. Of equal values, the earlier ones are."""
        import numpy as np

        known = int(np.isfinite(values).sum())
        count = min(self._count_of(known), known)
        highest_first = np.argsort(-values, kind="stable")
        is_on_top = np.zeros(len(values), bool)
        is_on_top[highest_first[:count]] = True
        return is_on_top

    def _count_of(self, rows: int) -> int:
        """How many of that many rows `top` asks for."""
        match = _TOP.fullmatch(str(self.top))
        if match:
            amount = float(match["amount"])
            is_percentage = bool(match["percent"])
            if is_percentage and 0 < amount <= 100:
                return math.ceil(round(rows * amount / 100, _DECIMALS))
            is_share = 0 < amount < 1 or (amount == 1 and isinstance(self.top, float))
            if is_share:
                return math.ceil(round(rows * amount, _DECIMALS))
            if amount >= 1 and amount.is_integer() and not is_percentage:
                return int(amount)
        raise InputError(f"--top takes a share such as 5% or a count such as 100, not {self.top!r}.")
