"""What Python callers may give in place of names: arrays as in `Table(X, y)`, and their own estimators."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ... import families
from ...errors import InputError
from ...families.estimator import Estimator
from ...settings import path_of
from ...supervised.family import Family
from .settings import TableSettings

ROLES = ("target", "weight", "group")


def is_array(given: Any) -> bool:
    """Whether `given` holds values, as opposed to a column's name."""
    return hasattr(given, "__len__") and not isinstance(given, str)


def as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if path_of(data):
        raise InputError("With a file, name its columns as the target, the weight and the group.")
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    are_records = is_array(data) and isinstance(next(iter(data), None), dict)
    if not isinstance(data, dict) and not are_records and np.ndim(data) != 2:
        raise InputError(f"X must be rows by columns, not of shape {np.shape(data)}.")
    return pd.DataFrame(data).infer_objects()


def with_columns(settings: TableSettings, frame: pd.DataFrame | None = None) -> TableSettings:
    """The same settings with each array made a column of `frame`, by default the data, and named."""
    arrays = {role: getattr(settings, role) for role in ROLES if is_array(getattr(settings, role))}
    if not arrays:
        return settings
    if frame is None:
        frame = as_frame(settings.data)
    frame = frame.copy(deep=False)
    names = {}
    for role, values in arrays.items():
        names[role] = _name_for(values, role, frame)
        frame[names[role]] = _column(values, role, frame.index)
    test = settings.test
    if isinstance(test, tuple):
        rows = as_frame(test[0])
        target = names.get("target", settings.target)
        test = rows.assign(**{target: _column(test[1], "target", rows.index)})
    return replace(settings, data=frame, test=test, **names)


def _name_for(values: Any, role: str, frame: pd.DataFrame) -> str:
    """The name of the column that `values` become: that of a Series, and else the role's."""
    given = getattr(values, "name", None)
    if role == "target" and given is not None and given in frame:
        raise InputError(f"X has a column {given!r}, which is y's name too. Drop it from X, or rename y.")
    name = given if isinstance(given, str) and given else role
    # A weight or a group that was taken from X keeps its name, so that it is no feature either.
    while name in frame and not np.array_equal(frame[name], values):
        name += "_"
    return name


def _column(values: Any, role: str, index: pd.Index) -> Any:
    """The values as a column. Rows match by position, as in scikit-learn, whatever index a Series has."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if np.shape(values) not in ((len(index),), (len(index), 1)):
        raise InputError(
            f"The {role} needs a value for each of X's {len(index):,} rows, not the shape {np.shape(values)}."
        )
    return values.array if isinstance(values, pd.Series) else np.ravel(values)


def chosen_families(models: Any) -> Sequence[str | Family]:
    """The families that the `models` setting asks for."""
    if models is None:
        return [name for name in families.DEFAULT if families.built_in()[name].is_installed]
    if isinstance(models, str):
        return [name.strip() for name in models.split(",")]
    if isinstance(models, Family) or hasattr(models, "fit"):
        models = [models]
    return [_as_family(model) for model in models]


def _as_family(model: Any) -> str | Family:
    """A bare scikit-learn estimator races with its own settings."""
    return model if isinstance(model, str | Family) else Estimator(model)
