"""The error for a mistake that the user can mend, and the checks that most inputs share."""

import difflib
import importlib
from collections.abc import Collection
from types import ModuleType

_MAX_NAMES_SHOWN = 12


class InputError(ValueError):
    """A user's mistake. The message gives the cause and the remedy; the command line shows nothing else."""


def require_known(what: str, name: str, known: Collection[str]) -> None:
    """Refuse a name that is not in `known`, suggesting the nearest one."""
    if name in known:
        return
    by_folded = {option.casefold(): option for option in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    shown = ", ".join(list(known)[:_MAX_NAMES_SHOWN]) + (", ..." if len(known) > _MAX_NAMES_SHOWN else "")
    choices = f" Choose from: {shown}." if known else " There are none."
    raise InputError(f"There is no {what} {name!r}.{hint}{choices}")


def require_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {module}, which is not installed. "
            f'In the bakeoff folder, run: pip install ".[{extra}]"'
        ) from error
