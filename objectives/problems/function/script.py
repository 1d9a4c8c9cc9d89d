"""An objective that lives in a user's Python file, loaded as that file would run by itself."""

import ast
import importlib.util
import os
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, Self
from unittest.mock import patch

import cloudpickle
import optuna

from ...errors import InputError, require_known
from . import source as sources


class _OwnSearch(BaseException):
    """The file has begun a search of its own."""


class Script:
    """Calls `name` in `file`. It pickles with its source, so that every worker runs the same code."""

    def __init__(self, file: Path, name: str, source: bytes, neighbours: sources.Sources) -> None:
        self.file, self.name = file, name
        self._source, self._neighbours = source, neighbours
        self._module, self._own_study = self._load()
        functions = [key for key, value in vars(self._module).items() if callable(value)]
        require_known(f"function in {file.name} named", name, functions)
        self.function = getattr(self._module, name)

    @classmethod
    def named(cls, address: str) -> Self:
        file, _, name = address.rpartition(":")
        if not file.endswith(".py") or not name.isidentifier():
            raise InputError(
                f"Name the objective as FILE.py:NAME, such as train.py:objective, not {address!r}."
            )
        if not (path := Path(file).expanduser().resolve()).is_file():
            raise InputError(f"There is no file {file}.")
        source = path.read_bytes()
        try:
            tree = ast.parse(source, path.name)
        except (SyntaxError, ValueError) as error:
            raise InputError(f"{file} is not valid Python: {error}") from None
        return cls(path, name, source, sources.neighbours(path.parent, [tree]))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.file, self.name, self._source, self._neighbours)

    def __call__(self, trial: optuna.Trial) -> Any:
        with self._as_if_run():
            return self.function(trial)

    @cached_property
    def fingerprint(self) -> str:
        return sources.fingerprint(self.file, self._source, self.name)

    def own_directions(self) -> list[str] | None:
        """Those of the study that the file would run by itself, if it has one."""
        if self._own_study:
            return [each.name.lower() for each in self._own_study.directions]
        found = set()
        for arguments in sources.study_arguments(self._source, self.name):
            given = self._evaluate(arguments.get("directions") or arguments.get("direction"), "minimize")
            given = None if None in arguments else given  # **options could hold anything.
            each = given if isinstance(given, list | tuple) else [given]
            found.add(tuple(str(getattr(one, "name", one)).lower() for one in each) if given else None)
        if len(found) > 1 or None in found:
            raise InputError(
                f"{self.file.name} leaves it unclear whether to minimize or maximize. Give --direction."
            )
        return next(map(list, found), None)  # pyright: ignore

    def own_pruner(self) -> optuna.pruners.BasePruner | None:
        if self._own_study:
            return self._own_study.pruner
        calls = sources.study_arguments(self._source, self.name)
        pruner = self._evaluate(calls[0].get("pruner"), None) if len(calls) == 1 else None
        return pruner if isinstance(pruner, optuna.pruners.BasePruner) else None

    def _evaluate(self, argument: ast.expr | None, default: Any) -> Any:
        """An argument from a part of the file that has not run. None if it needs more of that part."""
        if argument is None:
            return default
        try:
            return eval(ast.unparse(argument), vars(self._module))
        except Exception:
            return None

    def _load(self) -> tuple[ModuleType, optuna.Study | None]:
        # Under its own name where that is free, so that its classes can be pickled as usual.
        name = self.file.stem.replace(".", "_")
        name = f"_objective_{name}" if name in sys.modules else name
        spec = importlib.util.spec_from_file_location(name, self.file)
        assert spec
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        # Or each process of `n_jobs` would import the file, and run the file's own study.
        cloudpickle.register_pickle_by_value(module)
        if (folder := str(self._folder_of_neighbours())) not in sys.path:
            sys.path.insert(0, folder)
        try:
            with self._as_if_run(), _own_search_stopped():
                exec(compile(self._source, self.file, "exec"), vars(module))
        except _OwnSearch as reached:
            return module, reached.args[0]
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = "".join([f" at line {at.lineno}" for at in frames if at.filename == str(self.file)][-1:])
            cause = f"{type(error).__name__}: {error}"
            if isinstance(error, SystemExit):
                cause = "it exits. It is given no arguments, so any that it parses need defaults."
            raise InputError(f"Importing {self.file} failed{place}: {cause}") from error
        return module, None

    def _folder_of_neighbours(self) -> Path:
        """Its own; or, on another machine or after an edit, a new one with the files that came along."""
        here = {self.file.parent / name: content for name, content in self._neighbours.items()}
        if all(path.is_file() and path.read_bytes() == content for path, content in here.items()):
            return self.file.parent
        folder = Path(tempfile.mkdtemp(prefix="bakeoff-objective-"))
        for name, content in self._neighbours.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder

    @contextmanager
    def _as_if_run(self) -> Iterator[None]:
        """It sees no arguments of ours, and what it or its programs print stays out of our results."""
        with ExitStack() as stack:
            sys.stdout.flush()
            stack.callback(os.close, stdout := os.dup(1))
            stack.callback(os.dup2, stdout, 1)
            os.dup2(2, 1)
            stack.callback(setattr, sys, "argv", sys.argv)
            sys.argv = [str(self.file)]
            stack.enter_context(redirect_stdout(sys.stderr))
            yield


@contextmanager
def _own_search_stopped() -> Iterator[None]:
    """A script may end by running its own study. That one is kept in memory, and stopped at the start."""
    create_study, is_importing = optuna.create_study, True

    def in_memory(**options: Any) -> optuna.Study:
        if is_importing:
            options.pop("storage", None)
        return create_study(**options)

    def stop(study: optuna.Study, *_: Any, **__: Any) -> None:
        raise _OwnSearch(study)

    with ExitStack() as stack:
        for module in (optuna, optuna.study):
            stack.enter_context(patch.multiple(module, create_study=in_memory, delete_study=lambda **_: None))
        stack.enter_context(patch.multiple(optuna.Study, optimize=stop, ask=stop))
        try:
            yield
        finally:
            is_importing = False
