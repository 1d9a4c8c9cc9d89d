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


@dataclass(frozen=True, kw_only=True)
class Decision:
    """With neither `threshold` nor `top`, the model's own decisions stand."""

    threshold: Annotated[
        float | None, Option("Predict the class where its probability is above this.", "0.3")
    ] = None
    top: Annotated[
        str | float | None, Option("Predict the class for its likeliest rows: a share, or a count.", "5%|N")
    ] = None
    label: Annotated[
        Any, Option("That class; of two, by default the positive one.", "LABEL", flag="--class")
    ] = None

    def __post_init__(self) -> None:
        if self.threshold is not None and self.top is not None:
            raise InputError("--threshold and --top are two ways to decide. Give one.")
        if self.threshold is not None and not (isinstance(self.threshold, Real) and 0 <= self.threshold <= 1):
            raise InputError(f"--threshold is a probability from 0 to 1, unlike {self.threshold!r}.")
        if self.top is not None:
            self._count_of(1)

    def __bool__(self) -> bool:
        return self.threshold is not None or self.top is not None

    def place_of_class(self, model: Any) -> int | None:
        """That of `label`, or else of the positive one of two."""
        from ..features.labels import LabelIndex

        if self.label is None:
            return model.claim.positive_among(model.classes) if len(model.classes) == 2 else None
        if not model.classes:
            raise InputError(f"This model predicts numbers, so there is no class {self.label!r}.")
        if (place := LabelIndex(model.classes).find(self.label)) < 0:
            require_known("class", str(self.label), list(map(str, model.classes)))
        return place

    def decide(self, model: Any, probabilities: "np.ndarray") -> "np.ndarray":
        """Each row's class. One that is not flagged gets the likeliest of the others."""
        import numpy as np

        if not model.classes:
            raise InputError(
                "This model predicts numbers, which take no threshold and give no flags to score."
            )
        if (place := self.place_of_class(model)) is None:
            raise InputError(f"There are {len(model.classes)} classes. Say which to look for, with --class.")
        own = probabilities[:, place]
        is_flagged = self._are_on_top(own) if self.threshold is None else own > self.threshold
        others = np.where(np.arange(len(model.classes)) == place, -1, probabilities)
        return np.where(is_flagged, place, others.argmax(axis=1))

    def applied(self, model: Any, parts: Iterable["Predictions"]) -> Iterator["Predictions"]:
        """For numbers, `top` adds the column `flagged`. A row without a prediction stays so."""
        import pandas as pd

        if not self:
            yield from parts
            return
        if not hasattr(model, "claim"):
            raise InputError("--threshold and --top are for a model of labelled rows, clips or images.")
        if self.top is not None:
            parts = list(parts)
            parts = [replace(parts[-1], table=pd.concat([part.table for part in parts]))]
        for part in parts:
            yield replace(part, table=self._decided(model, part.table))

    def _decided(self, model: Any, table: Any) -> Any:
        import pandas as pd

        from ..supervised.fitted.model import class_array

        if not model.classes and self.top is not None:
            return table.assign(flagged=self._are_on_top(table["prediction"].to_numpy(float)))
        places = self.decide(model, table[[f"probability_{each}" for each in model.classes]].to_numpy())
        labels = pd.Series(class_array(model.classes)[places], table.index)
        is_predicted = table["prediction"].notna().to_numpy()
        return table.assign(
            prediction=labels if is_predicted.all() else labels.astype(object).where(is_predicted)
        )

    def _are_on_top(self, values: "np.ndarray") -> "np.ndarray":
        """Of equal ones, the earlier rows."""
        import numpy as np

        known = int(np.isfinite(values).sum())
        is_on_top = np.zeros(len(values), bool)
        is_on_top[np.argsort(-values, kind="stable")[: min(self._count_of(known), known)]] = True
        return is_on_top

    def _count_of(self, rows: int) -> int:
        found = re.fullmatch(r"(\d+\.?\d*|\.\d+)(e-\d+)? ?(%?)", str(self.top))
        amount = float(found[1] + (found[2] or "")) if found else math.nan
        if found and found[3] and 0 < amount <= 100:
            return math.ceil(round(rows * amount / 100, 6))
        if 0 < amount < 1 or (amount == 1 and isinstance(self.top, float)):
            return math.ceil(round(rows * amount, 6))
        if amount >= 1 and amount.is_integer() and not (found and found[3]):
            return int(amount)
        raise InputError(f"--top takes a share such as 5% or a count such as 100, not {self.top!r}.")
