"""An objective that lives in a user's Python file, loaded as that file would run by itself."""

import ast
import importlib.util
import inspect
import os
import random
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any, Self
from weakref import WeakValueDictionary

import cloudpickle
import optuna

from ...contender import Callback
from ...errors import InputError, require_known
from . import source as sources
from .own_search import OwnSearch, SearchBegan, stopped_at_the_search


def takes_a_trial(objective: Any) -> bool:
    """Whether it can be called with one argument, as a class cannot to any purpose."""
    try:
        inspect.signature(objective).bind(None)
    except TypeError:
        return False
    except ValueError:  # Some compiled functions show no signature.
        return True
    return not isinstance(objective, type)


class Script:
    """Calls `name` in `file`. It pickles with its source, so that every worker runs the same code."""

    def __init__(self, file: Path, name: str, source: bytes, neighbours: sources.Sources) -> None:
        self.file, self.name = file, name
        self._source, self._neighbours = source, neighbours
        self._tree, self._loaded_as = ast.parse(source), (os.getpid(), id(self))
        _loaded[self._loaded_as] = self
        self.notes: list[str] = []
        self._module, reached = self._load()
        self._random_state = random.getstate()
        functions = [key for key, value in vars(self._module).items() if callable(value)]
        require_known(f"function in {file.name} named", name, functions)
        self.function = getattr(self._module, name)
        self.search = reached if reached and self._is_ours(reached) else self._search_as_written()
        self._is_wrapped = bool(self.search.objective) and not takes_a_trial(self.function)
        if self._is_wrapped:  # Such as `lambda trial: objective(trial, rows)`, or an instance of a class.
            self.function = self.search.objective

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

    @staticmethod
    def require_no_clash(scripts: "list[Script]") -> None:
        """One process can hold only one module of a name."""
        seen: sources.Sources = {}
        for name, content in (item for script in scripts for item in script._neighbours.items()):
            if seen.setdefault(name, content) != content:
                raise InputError(f"Two of the scripts import different files named {name}. Rename one.")

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._loaded_as, self.file, self.name, self._source, self._neighbours)

    def __call__(self, trial: optuna.Trial) -> Any:
        with self._as_if_run():
            return self.function(trial)

    @property
    def callbacks(self) -> list[Callback]:
        return [self._as_if_run()(callback) for callback in self.search.callbacks]

    def fingerprint(self) -> str:
        return sources.fingerprint(self.file, self._source, self.name, is_wrapped=self._is_wrapped)

    def former_fingerprint(self) -> str:
        return sources.former_fingerprint(self.file, self._source, self.name)

    def directions(self) -> list[str] | None:
        """Those of the study that the file would run by itself, if it has one."""
        if self.search.study:
            return [each.name.lower() for each in self.search.study.directions]
        found = set()
        for arguments in sources.study_arguments(self._tree, self.name):
            given = self._evaluate(arguments.get("directions") or arguments.get("direction"), "minimize")
            given = None if None in arguments else given  # **options could hold anything.
            each = given if isinstance(given, list | tuple) else [given]
            found.add(tuple(str(getattr(one, "name", one)).lower() for one in each) if given else None)
        if len(found) > 1 or None in found:
            raise InputError(
                f"{self.file.name} leaves it unclear whether to minimize or maximize. Give --direction."
            )
        return next(map(list, found), None)  # pyright: ignore

    def _is_ours(self, search: OwnSearch) -> bool:
        """False where the file's first study tunes another of its functions, which does not use this one."""
        other = getattr(search.objective, "__name__", "")
        if search.objective is self.function or vars(self._module).get(other, self) is not search.objective:
            return True
        return any(getattr(each, "name", "") == self.name for each in sources.definitions(self._tree, other))

    def _search_as_written(self) -> OwnSearch:
        """What can be told from the text of a study that was not reached by running the file."""
        calls = sources.study_arguments(self._tree, self.name)
        arguments = calls[0] if len(calls) == 1 else {}
        sampler, pruner = (self._evaluate(arguments.get(tool), None) for tool in ("sampler", "pruner"))
        if calls and not sampler and f"{sources.CONSTRAINTS}=" in ast.unparse(self._tree):
            raise InputError(
                f"{self.file.name} has constraints, but running it does not reach the study of {self.name}. "
                f"{' '.join(self.notes)} Set them in the objective, with trial.set_constraint."
            )
        if calls:
            self.notes.append(f"No callbacks or enqueued trials are taken from {self.file.name}.")
        return OwnSearch(sampler=sampler, pruner=pruner)

    def _evaluate(self, argument: ast.expr | None, default: Any) -> Any:
        """An argument from a part of the file that has not run. None if it needs more of that part."""
        if argument is None:
            return default
        try:
            return eval(ast.unparse(argument), vars(self._module))
        except Exception:
            return None

    def _load(self) -> tuple[ModuleType, OwnSearch | None]:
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
        stage = "Importing"
        try:
            with self._as_if_run(), stopped_at_the_search():
                exec(compile(self._source, self.file, "exec"), vars(module))
                stage, main = "The main block of", ast.Module(sources.main_block(self._tree, self.name), [])
                exec(compile(main, self.file, "exec"), vars(module))
        except SearchBegan as reached:
            return module, reached.args[0]
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = "".join([f" at line {at.lineno}" for at in frames if at.filename == str(self.file)][-1:])
            cause = f"{type(error).__name__}: {error}"
            if isinstance(error, SystemExit):
                cause = "it exits. It is given no arguments, so any that it parses need defaults."
            self.notes.append(f"{stage} {self.file} failed{place}: {cause}")
            if stage == "Importing":
                raise InputError(self.notes[0]) from error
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


_loaded: WeakValueDictionary[tuple[int, int], Script] = WeakValueDictionary()


def _unpickled(loaded_as: tuple[int, int], *arguments: Any) -> Script:
    """A fork of the process that loaded it has it already."""
    if loaded_as[0] == os.getpid() or not (script := _loaded.get(loaded_as)):
        return Script(*arguments)
    random.setstate(script._random_state)  # The fork has reseeded it, and the script may have seeded it.
    return script
