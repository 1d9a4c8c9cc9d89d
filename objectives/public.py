"""Base classes that keep internal members out of the help() of what users hold."""

import inspect
from abc import ABCMeta
from collections.abc import Sequence
from typing import Any, ClassVar


class _ListingOnlyHelp(ABCMeta):
    """help() learns a class's members from dir()."""

    def __dir__(cls) -> list[str]:
        # The list is not inherited, so a user's own subclass shows all that it may override.
        return list(vars(cls).get("_in_help", super().__dir__()))


class Public(metaclass=_ListingOnlyHelp):
    """A class that users hold. Its help() lists only the members that it names in `_in_help`."""

    _in_help: ClassVar[Sequence[str]]


class Returned(Public):
    """A class that only bakeoff makes, so that its help() shows no constructor either."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # None leaves a user's own subclass its real signature.
        cls.__signature__ = inspect.Signature() if "_in_help" in vars(cls) else None
