"""`Table(X, y)`: labels, weights and groups that are given beside the features, as scikit-learn has them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...settings import path_of
from .settings import TableSettings


def is_array(given: Any) -> bool:
    """As opposed to a column's name."""
    return hasattr(given, "__len__") and not isinstance(given, str)


def as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if path_of(data):
        raise InputError(
            "With a file, name its columns: the target, the weight and the group are not arrays."
        )
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    if not isinstance(data, dict) and np.ndim(data) != 2 and not isinstance(next(iter(data), None), dict):
        raise InputError(f"X must be rows by columns, not of shape {np.shape(data)}.")
    return pd.DataFrame(data).infer_objects()


def with_columns(settings: TableSettings, frame: pd.DataFrame | None = None) -> TableSettings:
    """The same settings with each array made a column of `frame`, by default the data, and named."""
    arrays = {
        role: each for role in ("target", "weight", "group") if is_array(each := getattr(settings, role))
    }
    if not arrays:
        return settings
    frame, names = (as_frame(settings.data) if frame is None else frame).copy(deep=False), {}
    for role, values in arrays.items():
        names[role] = own if isinstance(own := getattr(values, "name", None), str) and own else role
        if role == "target" and own is not None and own in frame:
            raise InputError(f"X has a column {own!r}, which is y's name too. Drop it from X, or rename y.")
        # A weight or a group that was taken from X is no feature either.
        while names[role] in frame and not np.array_equal(frame[names[role]], values):
            names[role] += "_"
        frame[names[role]] = _column(values, role, frame.index)
    test = settings.test
    if isinstance(test, tuple):
        rows = as_frame(test[0])
        test = rows.assign(**{names.get("target", settings.target): _column(test[1], "target", rows.index)})
    return replace(settings, data=frame, test=test, **names)


def _column(values: Any, role: str, index: pd.Index) -> Any:
    """By position, as in scikit-learn, whatever index a Series has."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if np.shape(values) not in ((len(index),), (len(index), 1)):
        raise InputError(
            f"The {role} needs a value for each of X's {len(index):,} rows, not the shape {np.shape(values)}."
        )
    return values.array if isinstance(values, pd.Series) else np.ravel(values)
