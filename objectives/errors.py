"""The error for a mistake that the user can mend, and the checks that most inputs share."""

import importlib
import re
from collections.abc import Collection
from types import ModuleType
from typing import Any

from .keywords import for_the_reader
from .suggesting import did_you_mean

MAX_NAME_LENGTH = 100
_MAX_NAMES_SHOWN = 12
_BOOSTER_REMEDIES = {
    "xgboost": "Run: pip install xgboost-cpu (on macOS, or for a GPU: pip install xgboost).",
    "catboost": "Run: pip install catboost. It may have no release yet for the newest Python.",
}
_OPENMP_REMEDIES = {
    r"libomp\.dylib": "brew install libomp",
    r"libgomp\.so.*cannot open": "apt-get install libgomp1",
}


class InputError(ValueError):
    """The `ValueError` for a mistake in your data or options. Its message gives the cause and the remedy.

    Example:
        >>> from bakeoff import objectives
        >>> objectives.Bandit([0.1, 0.2], policies=["tompson"])
        Traceback (most recent call last):
        bakeoff.objectives.errors.InputError: There is no policy 'tompson'. Did you mean 'thompson'? ...
    """

    def __str__(self) -> str:
        return for_the_reader(super().__str__())


def require_known(what: str, name: str, known: Collection[str], *, unlisted: Collection[str] = ()) -> None:
    """Refuse a name that is not in `known`, suggesting the nearest one.

    The names in `unlisted` are accepted too. The message suggests one only if it is spelt almost the same.
    """
    if name in known or name in unlisted:
        return
    hint = did_you_mean(name, known, unlisted)
    shown = ", ".join(list(known)[:_MAX_NAMES_SHOWN])
    if len(known) > _MAX_NAMES_SHOWN:
        shown += f" and {len(known) - _MAX_NAMES_SHOWN:,} more"
    choices = f" Choose from: {shown}." if known else " There are none."
    raise InputError(f"There is no {what} {name!r}.{hint}{choices}")


def require_name(what: str, name: Any, remedy: str = "Give another.") -> None:
    """Refuse a name that cannot be part of an Optuna study's, which is STUDY/CONTENDER."""
    is_text = isinstance(name, str) and name.isprintable() and name == name.strip()
    if not (is_text and 0 < len(name) <= MAX_NAME_LENGTH and "/" not in name):
        raise InputError(
            f"A {what}'s name has 1 to {MAX_NAME_LENGTH} printable characters, no '/' and no space at "
            f"either end; {name!r} will not do. {remedy}"
        )


def given_in_python(contender: str) -> InputError:
    """The error for a study that cannot go on without a contender that was never stored."""
    return InputError(f"The contender {contender!r} was given in Python. Call tune() with it again to go on.")


def require_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {module}, which is not installed. "
            f'In the bakeoff folder, run: pip install ".[{extra}]"'
        ) from error


def missing_library(error: BaseException) -> InputError | None:
    """What to install, where `error` comes from a booster or its OpenMP runtime not being there."""
    if isinstance(error, ModuleNotFoundError) and error.name in _BOOSTER_REMEDIES:
        return InputError(f"This needs {error.name}, which is not installed. {_BOOSTER_REMEDIES[error.name]}")
    # XGBoost's message names the runtime of every system, and then quotes the loader's own.
    _, _, loaders_message = str(error).rpartition("Error message(s)")
    for pattern, command in _OPENMP_REMEDIES.items():
        if re.search(pattern, loaders_message):
            return InputError(f"The boosters need the OpenMP runtime, which is missing. Run: {command}")
    return None
