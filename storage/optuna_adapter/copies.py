"""Copies of Optuna's samplers and pruners that hold no state, so that a resumed study goes on exactly."""

import copy
import itertools
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, TypeVar

import numpy as np
import optuna
from optuna.pruners import BasePruner, HyperbandPruner, SuccessiveHalvingPruner
from optuna.samplers import BaseSampler, GridSampler, QMCSampler
from optuna.trial import FrozenTrial

from .views import TrialsView

T = TypeVar("T")
_LOCK = type(threading.Lock())
_SEED_LIMIT = 2**32
"""A seed of this size or more was not given: a sampler without one draws 64 bits."""


def is_optunas(tool: object) -> bool:
    """Whether a sampler or pruner is Optuna's own, and so are those that it wraps."""
    wrapped = [part for part in vars(tool).values() if isinstance(part, BaseSampler | BasePruner)]
    return type(tool).__module__.startswith("optuna.") and all(map(is_optunas, wrapped))


def holds_a_lock(tool: object) -> bool:
    return is_optunas(tool) and any(isinstance(part, _LOCK) for part in vars(tool).values())


def picklable(tool: T) -> T:
    """A copy without the lock that the genetic samplers hold."""
    return _copied(tool, lambda part: part)


def sampler_for(sampler: BaseSampler, number: int, seed: int) -> BaseSampler:
    """A copy for one trial. Its draws depend on `seed`, on its own seed if any, and on nothing else."""
    if isinstance(sampler, GridSampler):  # It draws only the order of points that others have displaced.
        return sampler
    places = itertools.count(1)

    def reseed(part: Any) -> Any:
        if hasattr(type(part), "rng"):  # It makes its generator when first asked, unless given a seed.
            _reseed(part, [seed, next(places)])
        if isinstance(part, QMCSampler):
            # It counts its points in the study, and so would skip that of an interrupted trial.
            part._find_sample_id = lambda study, search_space: max(number - 1, 0)
            if getattr(part, "_seed", 0) >= _SEED_LIMIT:
                part._seed = 0
        return part

    return _copied(sampler, reseed)


def pruner_for(pruner: BasePruner, direction: str, first: FrozenTrial | None) -> BasePruner:
    """A copy for one trial. An "auto" resource comes from the `first` complete trial, as in Optuna."""

    def settle(part: Any) -> Any:
        if first and isinstance(part, HyperbandPruner | SuccessiveHalvingPruner):
            shown = [first]
            study = TrialsView([direction], lambda: shown).as_study(None, part)
            part.prune(study, first)
        return part

    return _copied(pruner, settle)


def constraints_of(sampler: object) -> Callable[[FrozenTrial], Sequence[float]] | None:
    """The `constraints_func` that a sampler was given."""
    inner = getattr(sampler, "_base_sampler", None)
    if inner:
        return constraints_of(inner)
    return getattr(sampler, "_constraints_func", None)


def settings_of(tool: Any) -> Any:
    """As plain data, how a sampler or pruner was set up. Of any but Optuna's own, only the class shows."""
    if isinstance(tool, np.random.RandomState):
        return tool.get_state()[1][:2].tolist()  # pyright: ignore
    if isinstance(tool, dict):
        return [settings_of(item) for item in tool.items()]
    if isinstance(tool, list | tuple):
        return [settings_of(item) for item in tool]
    if type(tool).__module__.startswith("optuna.") and hasattr(tool, "__dict__"):
        given = dict(vars(tool))
        if (given.get("_seed") or 0) >= _SEED_LIMIT:
            del given["_seed"]
        if isinstance(tool, GridSampler):
            del given["_rng"]
        return [type(tool).__name__, settings_of(given)]
    if isinstance(tool, str | int | float | np.generic | None):
        return repr(tool)
    return type(tool).__name__


def _reseed(holder: Any, seed: list[int]) -> None:
    """Give a copied holder a generator of its own, as it shares the present one with its original."""
    generators = [part for part in vars(holder).values() if isinstance(part, np.random.RandomState)]
    own_seed = [number for generator in generators for number in generator.get_state()[1][:2]]  # pyright: ignore
    holder.rng  # noqa: B018  Reading it makes the generator, if there is none yet.
    for name, part in vars(holder).items():
        if isinstance(part, np.random.RandomState):
            setattr(holder, name, np.random.RandomState(np.random.PCG64([*seed, *own_seed])))


def _copied(tool: Any, finish: Callable[[Any], Any]) -> Any:
    """Copy Optuna's objects within `tool` and pass each through `finish`. A user's objects are shared."""
    if isinstance(tool, _LOCK):
        return nullcontext()
    if isinstance(tool, list):
        return list(tool)
    is_part = type(tool).__module__.startswith("optuna.") and hasattr(tool, "__dict__")
    if not is_part or isinstance(tool, FrozenTrial | optuna.Study):
        return tool
    clone = copy.copy(tool)
    vars(clone).update({name: _copied(part, finish) for name, part in vars(tool).items()})
    return finish(clone)
