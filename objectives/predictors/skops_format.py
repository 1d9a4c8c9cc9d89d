"""A user's estimator as bytes, in skops's format. Loading runs only code that is listed here or trusted."""

from collections.abc import Callable, Sequence
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
import skops.io
from skops.io._utils import _get_state, get_state

from ..errors import InputError

# Transformers often keep these, and skops cannot write them. Each is stored as its constructor's arguments.
_PANDAS_ARGUMENTS: dict[type, Callable[[Any], tuple[Any, ...]]] = {
    pd.Index: lambda it: (it.tolist(), None, False, tuple(it.names) if it.nlevels > 1 else it.name),
    pd.Series: lambda it: (it.tolist(), it.index, it.dtype, it.name),
    pd.DataFrame: lambda it: (dict(it.items()),),
    pd.Timestamp: lambda it: (it.isoformat(),),
    pd.CategoricalDtype: lambda it: (it.categories, it.ordered),
    pd.StringDtype: lambda it: () if it.na_value is pd.NA else (None, np.nan),
}
_HARMLESS = {
    *(f"pandas.{kind.__name__}" for kind in _PANDAS_ARGUMENTS),
    "builtins.dict",
    "collections.OrderedDict",
    "functools.partial",  # The function in it needs trust of its own.
    "numpy.dtype",
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
    "scipy.interpolate._bsplines.BSpline",
    "scipy.interpolate._bsplines._BSpline",
    "sklearn.utils.validation.check_array",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRegressor",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRegressor",
    "catboost.core.CatBoostClassifier",
    "catboost.core.CatBoostRegressor",
}


def loads(stored: bytes, trust: Sequence[str]) -> Any:
    named = skops.io.get_untrusted_types(data=stored)
    if unknown := [name for name in named if not (name in trust or _is_harmless(name))]:
        raise InputError(
            f"This model uses {', '.join(unknown)}, and loading it would run that code. If it is yours, "
            f"name it: trust={unknown} in Python, or --trust {' --trust '.join(unknown)}"
        )
    try:
        return skops.io.loads(stored, trusted=named)
    except (ImportError, AttributeError) as error:
        raise InputError(f"This model needs code that cannot be imported here: {error}") from error


def types_to_trust(estimator: Any) -> list[str]:
    """Those that loading this estimator takes."""
    return skops.io.get_untrusted_types(data=dumped_and_opened(estimator)[0])


def dumped_and_opened(estimator: Any) -> tuple[bytes, Any]:
    """Refuses one that could not be loaded again."""
    try:
        stored = skops.io.dumps(estimator)
        return stored, skops.io.loads(stored, trusted=skops.io.get_untrusted_types(data=stored))
    except Exception as error:
        raise InputError(
            f"This estimator could not be stored and opened again: {error}. Write each lambda as a def, "
            "define functions and classes at the top level of a file or notebook, and keep what they learn "
            "in numbers, text, arrays or data frames."
        ) from error


def _is_harmless(name: str) -> bool:
    """Beside the list: NumPy's scalar types, scikit-learn's own classes, and its scores of features."""
    if name in _HARMLESS or not name.startswith(("sklearn.", "numpy.")):
        return name in _HARMLESS
    if name.startswith("numpy."):
        found = vars(np).get(name.removeprefix("numpy."))
        return isinstance(found, type) and issubclass(found, np.generic)
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError):
        return False
    home = getattr(found, "__module__", None) or ""
    return home.startswith("sklearn." if isinstance(found, type) else "sklearn.feature_selection.")


def _constructor_state(kind: type, value: Any, context: Any) -> dict[str, Any]:
    call = {"__module__": "pandas", "__class__": kind.__name__, "__loader__": "ConstructorFromReduceNode"}
    return call | {"content": get_state(_PANDAS_ARGUMENTS[kind](value), context)}


def _dict_state(value: dict[Any, Any], context: Any) -> dict[str, Any]:
    """skops writes keys as text, from which False, None, a tuple or a date does not come back."""
    is_safe = all(isinstance(key, str) for key in value) or all(type(key) is int for key in value)
    if is_safe or type(value) is not dict:
        return _plain_dict_state(value, context)
    call = {"__module__": "builtins", "__class__": "dict", "__loader__": "ConstructorFromReduceNode"}
    return call | {"content": get_state((list(value.items()),), context)}


_plain_dict_state = _get_state.dispatch(dict)
_get_state.register(dict)(_dict_state)  # pyright: ignore[reportArgumentType]
for _kind in _PANDAS_ARGUMENTS:
    _get_state.register(_kind)(partial(_constructor_state, _kind))  # pyright: ignore[reportArgumentType]
