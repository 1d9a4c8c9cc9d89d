"""Stages of the simulator: compiled one by one on first use, and kept on disk for later runs."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .game import Game

_helpers: list[Callable[..., Any]] = []


def inlined(function: Callable[..., Any]) -> Any:
    """A helper of stages. It cannot be called from Python."""
    _helpers.append(function)
    return function


def load_numba() -> Any:
    """Numba, knowing of every helper. It is loaded only to simulate: a policy that serves does without."""
    import numba.extending

    while _helpers:
        numba.extending.register_jitable(forceinline=True, error_model="numpy")(_helpers.pop())
    return numba


class Stage:
    """A function of the game. Stages call each other by address, so a new policy compiles only itself."""

    def __init__(self, function: Callable[[Game], None]) -> None:
        self._function = function

    @functools.cached_property
    def _compiled(self) -> Any:
        from .lowering import GAME

        numba = load_numba()
        # Numba watches only the file that defines a function, not the files of the helpers inlined in it.
        # It names cache entries after the function, so a name that follows every source cannot go stale.
        self._function.__qualname__ = f"{self._function.__name__}_{_sources_digest()}"
        build = functools.partial(numba.cfunc, numba.void(GAME), error_model="numpy")
        try:
            return build(cache=True)(self._function)
        except (RuntimeError, OSError):  # There is nowhere to write.
            return build(cache=False)(self._function)

    @property
    def address(self) -> int:
        return self._compiled.address


@functools.cache
def _sources_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]
