"""An objective that lives in a user's Python file, loaded as that file would run by itself."""

import ast
import inspect
import os
import random
import traceback
import weakref
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import optuna

from ...contender import Callback
from ...errors import InputError, require_known
from ...sources import Inspection
from .main_module import read_script
from .neighbours import Sources, make_importable, neighbours
from .own_search import OwnSearch
from .paused import PausedScript


def takes_a_trial(objective: Any) -> bool:
    """Whether the objective can be called with one argument. A class does not count."""
    try:
        inspect.signature(objective).bind(None)
    except TypeError:
        return False
    except ValueError:  # Some compiled functions show no signature.
        return True
    return not isinstance(objective, type)


class Script:
    """Calls `name` in `file`, or what the file's own search makes of it.

    It pickles with its source, so that every worker runs the same code. `asked` are the user's directions.
    """

    def __init__(self, file: Path, name: str, asked: list[str], source: bytes, beside: Sources) -> None:
        self.file = file
        self.name = name
        self.neighbours = beside
        self._asked = asked
        self._source = source
        self._loaded_as = (os.getpid(), id(self))
        _loaded[self._loaded_as] = self
        make_importable(file.parent, beside)
        self._paused = PausedScript(file, source)
        self.close = weakref.finalize(self, self._paused.close)
        self._random_state = random.getstate()
        self.notes = self._notes_on_failure()

        names = self._paused.names
        require_known(f"function in {file.name} named", name, [key for key in names if callable(names[key])])
        self.named = names[name]
        self.search = self._its_search()
        self.directions = self.search.directions or self._directions_elsewhere()
        # A wrapper may negate the value. A direction that contradicts the script's is for the bare function.
        is_contradicted = bool(asked) and asked != self.directions and takes_a_trial(self.named)
        self.function = self.named
        if self.search.objective and not is_contradicted:
            self.function = self.search.objective

    @classmethod
    def named_as(cls, address: str, asked: list[str]) -> Self:
        file, _, name = address.rpartition(":")
        if not file.endswith(".py") or not name.isidentifier():
            raise InputError(
                f"Name the objective as FILE.py:NAME, such as train.py:objective, not {address!r}."
            )
        path, source = read_script(file)
        return cls(path, name, asked, source, neighbours(path.parent, [ast.parse(source)]))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._loaded_as, self.file, self.name, self._asked, self._source, self.neighbours)

    def __call__(self, trial: optuna.trial.BaseTrial) -> Any:
        return self._paused.call(self.function, trial)

    @property
    def callbacks(self) -> list[Callback]:
        return [partial(self._paused.call, callback) for callback in self.search.callbacks]

    def inspected(self, thing: Any) -> Inspection:
        return self._paused.call(Inspection, thing)

    def _its_search(self) -> OwnSearch:
        """The first search that the file begins, unless that search is for another function."""
        search = self._paused.search
        if search.objective is None or self.inspected(search.objective).reaches(self.named):
            return replace(search, trials=search.trials or None)
        if not self._asked and search.directions != ["minimize"]:
            raise InputError(
                f"{self.file.name} tunes another function first, so it is unclear whether to minimize or "
                f"maximize {self.name}. Give --direction, or run the whole script with bakeoff run."
            )
        self.notes.append(
            f"{self.file.name} tunes another function first, so nothing is taken from its study."
        )
        return OwnSearch()

    def _directions_elsewhere(self) -> list[str]:
        forked = self._paused.in_another_process
        if forked is None:
            return []
        if forked.has_constraints:
            raise InputError(
                f"{self.file.name} has constraints, but searches in processes of its own. "
                "Set them in the objective, with trial.set_constraint."
            )
        self.notes.append(
            f"{self.file.name} searches in processes of its own, so only its direction is used."
        )
        return forked.directions

    def _notes_on_failure(self) -> list[str]:
        """A file can do without its main block. Any other failure is refused."""
        error = self._paused.failure
        if error is None:
            return []
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno or 0 for frame in frames if frame.filename == str(self.file)]
        cause = f"{type(error).__name__}: {error}"
        if isinstance(error, SystemExit):
            cause = (
                "it exits. It is given no arguments, so any that it parses need defaults; or use bakeoff run."
            )
        what = f"{self.file} failed at line {lines[-1]}: {cause}"
        if not _is_in_main_block(self._source, lines[0]):
            raise InputError(f"Importing {what}") from error
        return [f"The main block of {what}"]


def _is_in_main_block(source: bytes, line: int) -> bool:
    """Whether the line belongs to a top-level `if` that tests `__name__`."""
    begun = [statement for statement in ast.parse(source).body if statement.lineno <= line]
    if not begun:
        return False
    statement = begun[-1]
    return isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test)


_loaded: weakref.WeakValueDictionary[tuple[int, int], Script] = weakref.WeakValueDictionary()


def _unpickled(loaded_as: tuple[int, int], *arguments: Any) -> Script:
    """The script, loaded anew. A fork of the process that loaded the script has it already."""
    loading_process, _ = loaded_as
    script = _loaded.get(loaded_as)
    if loading_process == os.getpid() or not script:
        return Script(*arguments)
    random.setstate(script._random_state)  # The fork has reseeded it, and the script may have seeded it.
    return script
