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


def _index_arguments(index: pd.Index) -> tuple[Any, ...]:
    name = tuple(index.names) if index.nlevels > 1 else index.name
    return index.tolist(), None, False, name


def _string_dtype_arguments(dtype: pd.StringDtype) -> tuple[Any, ...]:
    if dtype.na_value is pd.NA:
        return ()
    return None, np.nan


# Transformers often keep these, and skops cannot write them. Each is stored as its constructor's arguments.
_PANDAS_ARGUMENTS: dict[type, Callable[[Any], tuple[Any, ...]]] = {
    pd.Index: _index_arguments,
    pd.Series: lambda series: (series.tolist(), series.index, series.dtype, series.name),
    pd.DataFrame: lambda frame: (dict(frame.items()),),
    pd.Timestamp: lambda timestamp: (timestamp.isoformat(),),
    pd.CategoricalDtype: lambda dtype: (dtype.categories, dtype.ordered),
    pd.StringDtype: _string_dtype_arguments,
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
    """The stored estimator. Refuses it if it uses code that is neither harmless nor named in `trust`."""
    named = skops.io.get_untrusted_types(data=stored)
    unknown = [name for name in named if not (name in trust or _is_harmless(name))]
    if unknown:
        raise InputError(
            f"This model uses {', '.join(unknown)}, and loading it would run that code. If it is yours, "
            f"name it: trust={unknown} in Python, or --trust {' --trust '.join(unknown)}"
        )
    try:
        return skops.io.loads(stored, trusted=named)
    except (ImportError, AttributeError) as error:
        raise InputError(f"This model needs code that cannot be imported here: {error}") from error


def types_to_trust(estimator: Any) -> list[str]:
    """The types that skops must be told to trust to load this estimator."""
    stored, _ = dumped_and_opened(estimator)
    return skops.io.get_untrusted_types(data=stored)


def dumped_and_opened(estimator: Any) -> tuple[bytes, Any]:
    """The estimator's bytes, and a copy loaded from them. Refuses an estimator that does not load again."""
    try:
        stored = skops.io.dumps(estimator)
        named = skops.io.get_untrusted_types(data=stored)
        return stored, skops.io.loads(stored, trusted=named)
    except Exception as error:
        raise InputError(
            f"This estimator could not be stored and opened again: {error}. Write each lambda as a def, "
            "define functions and classes at the top level of a file or notebook, and keep what they learn "
            "in numbers, text, arrays or data frames."
        ) from error


def _is_harmless(name: str) -> bool:
    if name in _HARMLESS:
        return True
    if name.startswith("numpy."):
        return _is_numpy_scalar_type(name)
    if name.startswith("sklearn."):
        return _is_sklearn_class_or_feature_score(name)
    return False


def _is_numpy_scalar_type(name: str) -> bool:
    member = vars(np).get(name.removeprefix("numpy."))
    return isinstance(member, type) and issubclass(member, np.generic)


def _is_sklearn_class_or_feature_score(name: str) -> bool:
    try:
        member = resolve_name(name)
    except (ImportError, AttributeError, ValueError):
        return False
    module = getattr(member, "__module__", None) or ""
    if isinstance(member, type):
        return module.startswith("sklearn.")
    return module.startswith("sklearn.feature_selection.")


def _call_state(module: str, name: str, arguments: tuple[Any, ...], context: Any) -> dict[str, Any]:
    """What skops loads by calling the class `module.name` with `arguments`."""
    return {
        "__module__": module,
        "__class__": name,
        "__loader__": "ConstructorFromReduceNode",
        "content": get_state(arguments, context),
    }


def _constructor_state(kind: type, value: Any, context: Any) -> dict[str, Any]:
    return _call_state("pandas", kind.__name__, _PANDAS_ARGUMENTS[kind](value), context)


def _dict_state(value: dict[Any, Any], context: Any) -> dict[str, Any]:
    """skops writes keys as text, from which False, None, a tuple or a date does not come back."""
    has_safe_keys = all(isinstance(key, str) for key in value) or all(type(key) is int for key in value)
    if has_safe_keys or type(value) is not dict:
        return _plain_dict_state(value, context)
    arguments = (list(value.items()),)
    return _call_state("builtins", "dict", arguments, context)


_plain_dict_state = _get_state.dispatch(dict)
_get_state.register(dict)(_dict_state)  # pyright: ignore[reportArgumentType]
for _kind in _PANDAS_ARGUMENTS:
    _get_state.register(_kind)(partial(_constructor_state, _kind))  # pyright: ignore[reportArgumentType]
