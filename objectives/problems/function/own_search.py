"""Catch the search that a script would run by itself, at the moment that it begins."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import optuna

from ...contender import Callback


@dataclass(frozen=True)
class OwnSearch:
    """The script's study as it stands then, in memory, and what it passes to `optimize`."""

    study: optuna.Study | None = None
    sampler: optuna.samplers.BaseSampler | None = None
    pruner: optuna.pruners.BasePruner | None = None
    """Each is None where the script leaves it to Optuna."""
    objective: Any = None
    callbacks: Sequence[Callback] = ()
    budget: int | float | None = None
    """Its trials, or else its seconds as a float."""


class SearchBegan(BaseException):
    """Carries the `OwnSearch` past the script's own `except Exception`."""


@contextmanager
def stopped_at_the_search() -> Iterator[None]:
    """Meanwhile, studies are made in memory, and `optimize` or `ask` raises `SearchBegan`."""
    create_study, is_loading = optuna.create_study, True
    left_to_optuna: list[Any] = []

    def in_memory(**options: Any) -> optuna.Study:
        if not is_loading:  # The script has imported this stand-in by name.
            return create_study(**options)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        options["storage"] = None
        study = create_study(**options)
        optuna.logging.set_verbosity(verbosity)
        left_to_optuna.extend(getattr(study, kind) for kind in ("sampler", "pruner") if not options.get(kind))
        return study

    def optimize(
        study: optuna.Study,
        func: Any = None,
        n_trials: int | None = None,
        timeout: float | None = None,
        n_jobs: int = 1,
        catch: Any = (),
        callbacks: Sequence[Callback] | None = None,
        *_: Any,
        **__: Any,
    ) -> None:
        sampler = None if study.sampler in left_to_optuna else study.sampler
        pruner = None if study.pruner in left_to_optuna else study.pruner
        budget = int(n_trials) if n_trials else timeout and float(timeout)
        raise SearchBegan(OwnSearch(study, sampler, pruner, func, list(callbacks or ()), budget))

    stand_ins = [(module, "create_study", in_memory) for module in (optuna, optuna.study)]
    stand_ins += [(module, "delete_study", lambda **_: None) for module in (optuna, optuna.study)]
    stand_ins += [
        (optuna.Study, "optimize", optimize),
        (optuna.Study, "ask", lambda it, *_, **__: optimize(it)),
    ]
    with ExitStack() as stack:
        for owner, name, stand_in in stand_ins:  # `unittest.mock` would take longer to import than this.
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, stand_in)
        try:
            yield
        finally:
            is_loading = False
