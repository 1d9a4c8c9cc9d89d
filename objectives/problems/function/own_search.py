"""Take over the searches that a script starts. All else that it does with Optuna is Optuna's own work."""

import gc
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakSet

import joblib
import optuna
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler
from optuna.storages import InMemoryStorage

from ...contender import Callback
from .stand_in import StandIn

TRIAL_THREADS = "bakeoff trials"
"""The name of the threads in which `n_jobs` trials run at once."""


@dataclass(frozen=True)
class OwnSearch:
    """A script's study, and what it passes to `optimize`."""

    study: optuna.Study | None = None
    sampler: BaseSampler | None = None
    pruner: BasePruner | None = None
    """Each is None where the script leaves it to Optuna."""
    has_database: bool = False
    earlier_trials: int = 0
    """How many of the study's trials are from that database."""
    objective: Any = None
    callbacks: Sequence[Callback] = ()
    trials: int | None = None
    timeout: float | None = None
    jobs: int = 1
    catch: tuple[type[BaseException], ...] = ()

    @property
    def directions(self) -> list[str]:
        if not self.study:
            return []
        return [direction.name.lower() for direction in self.study.directions]

    @property
    def constraints(self) -> list[Any]:
        """The constraint functions that the sampler, or a sampler inside it, was given."""
        samplers = [self.sampler] if self.sampler else []
        functions = []
        for sampler in samplers:  # The list grows as inner samplers are found.
            parts = vars(sampler)
            samplers += [part for part in parts.values() if isinstance(part, BaseSampler)]
            functions += [part for name, part in parts.items() if "constraints_func" in name and part]
        return functions


class Takeover:
    """While it is installed, `optimize` and `ask` call the handlers, and databases are only read.

    What a handler does with Optuna, an objective's own inner studies included, is left alone, except that
    a database stays unwritten.
    """

    def __init__(
        self,
        on_optimize: Callable[[OwnSearch], None],
        on_ask: Callable[[OwnSearch], None],
        *,
        finds_duplicates: bool,
    ) -> None:
        self._on_optimize = on_optimize
        self._on_ask = on_ask
        self._finds_duplicates = finds_duplicates
        self._stand_ins: dict[Any, StandIn] = {}
        self._databases: dict[int, tuple[optuna.Study, StandIn]] = {}
        self._left_to_optuna: WeakSet[Any] = WeakSet()
        self._thread = threading.local()
        self._undoing = ExitStack()
        self.latest: optuna.Study | None = None
        """The study that the script made or loaded last."""

    def search_of(self, study: optuna.Study) -> OwnSearch:
        _, database = self._databases.get(id(study), (study, None))
        sampler = None if study.sampler in self._left_to_optuna else study.sampler
        pruner = None if study.pruner in self._left_to_optuna else study.pruner
        earlier_trials = database.copied.get(study.study_name, 0) if database else 0
        return OwnSearch(
            study,
            sampler=sampler,
            pruner=pruner,
            has_database=database is not None,
            earlier_trials=earlier_trials,
        )

    @contextmanager
    def installed(self) -> Iterator[None]:
        # Every function of Optuna's that takes a storage passes it through `get_storage`.
        replacements = [
            (optuna.Study, "__init__", self._init),
            (optuna.Study, "optimize", self._optimize),
            (optuna.Study, "ask", self._ask),
        ]
        with self._undoing as stack:
            stack.callback(setattr, optuna.storages, "get_storage", optuna.storages.get_storage)
            optuna.storages.get_storage = self._get_storage
            for owner, name, replacement in replacements:  # `unittest.mock` is slow to import.
                original = getattr(owner, name)
                stack.callback(setattr, owner, name, original)
                setattr(owner, name, self._unless_handling(replacement, original))
            yield

    def _unless_handling(self, replacement: Callable[..., Any], original: Any) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            if self._is_handling:
                return original(*arguments, **keywords)
            with self.handling():
                return replacement(original, *arguments, **keywords)

        return call

    @property
    def _is_handling(self) -> bool:
        is_trial_thread = threading.current_thread().name.startswith(TRIAL_THREADS)
        return getattr(self._thread, "is_handling", is_trial_thread)

    @contextmanager
    def handling(self) -> Iterator[None]:
        """Meanwhile, this thread has Optuna as it is."""
        before = self._is_handling
        self._thread.is_handling = True
        try:
            yield
        finally:
            self._thread.is_handling = before

    def _get_storage(self, storage: Any) -> Any:
        if storage is None:
            return InMemoryStorage()
        if isinstance(storage, InMemoryStorage) or type(storage).__module__.startswith("bakeoff."):
            return storage
        if not self._stand_ins and threading.current_thread() is threading.main_thread():
            # Another process would find the real database, and not what stands in for it.
            self._undoing.enter_context(joblib.parallel_config("threading"))
        key = getattr(storage, "url", storage)
        if key not in self._stand_ins:
            self._stand_ins[key] = StandIn(storage, finds_duplicates=self._finds_duplicates)
        return self._stand_ins[key]

    def _init(
        self, init: Any, study: Any, study_name: str, storage: Any, sampler: Any = None, pruner: Any = None
    ) -> None:
        storage = self._get_storage(storage)
        init(study, study_name, storage, sampler, pruner)
        if type(study) is not optuna.Study:
            return  # One of ours, or of Optuna's inner workings.
        self.latest = study
        if isinstance(storage, StandIn):
            self._databases[id(study)] = study, storage
        if sampler is None:
            self._left_to_optuna.add(study.sampler)
        if pruner is None:
            self._left_to_optuna.add(study.pruner)

    def _optimize(
        self,
        _: Any,
        study: optuna.Study,
        func: Any,
        n_trials: int | None = None,
        timeout: float | None = None,
        n_jobs: int = 1,
        catch: Any = (),
        callbacks: Iterable[Callback] | None = None,
        gc_after_trial: bool = False,
        show_progress_bar: bool = False,
    ) -> None:
        callbacks = list(callbacks or ())
        if gc_after_trial:
            callbacks.insert(0, lambda *_: gc.collect())
        if n_trials is not None:
            n_trials = int(n_trials)
        if timeout is not None:
            timeout = float(timeout)
        if not isinstance(catch, Iterable):
            catch = [catch]
        search = replace(
            self.search_of(study),
            objective=func,
            callbacks=callbacks,
            trials=n_trials,
            timeout=timeout,
            jobs=n_jobs,
            catch=tuple(catch),
        )
        self._on_optimize(search)

    def _ask(self, ask: Any, study: optuna.Study, *arguments: Any, **keywords: Any) -> Any:
        self._on_ask(self.search_of(study))
        return ask(study, *arguments, **keywords)
