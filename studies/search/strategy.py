"""How a run searches: its sampler, its pruner and its callbacks."""

import copy
import warnings
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from typing import Any, Self, TypeVar

import optuna
from optuna import pruners, samplers
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial

from ...objectives.contender import Callback, Contender
from ...objectives.errors import InputError, require_extra, require_known
from ...storage.optuna_adapter import copies
from ...storage.optuna_adapter.views import TrialsView
from .curve_pruner import CurvePruner
from .guided import GuidedTPESampler
from .users_study import UsersStudy

Tool = TypeVar("Tool", BaseSampler, BasePruner)

SAMPLERS: dict[str, Callable[[int], BaseSampler]] = {
    "guided": lambda _: GuidedTPESampler(),
    "tpe": lambda at_random: samplers.TPESampler(n_startup_trials=at_random),
    "random": lambda _: samplers.RandomSampler(),
    "grid": lambda _: samplers.RandomSampler(),  # `TrialSampler` walks the grid itself.
    "cmaes": lambda _: samplers.CmaEsSampler(warn_independent_sampling=False),
    "gp": lambda at_random: samplers.GPSampler(n_startup_trials=at_random, warn_independent_sampling=False),
    "nsga2": lambda _: samplers.NSGAIISampler(),
    "qmc": lambda _: samplers.QMCSampler(warn_independent_sampling=False),
}
"""Each is made from the number of trials that come before its model does."""
PRUNERS: dict[str, Callable[[], BasePruner]] = {
    "curve": CurvePruner,
    "median": pruners.MedianPruner,
    "hyperband": pruners.HyperbandPruner,
    "halving": pruners.SuccessiveHalvingPruner,
    "none": pruners.NopPruner,
}
STARTUP_TRIALS = 10
"""For an objective whose space is not declared."""
_KINDS = {"sampler": (SAMPLERS, BaseSampler), "pruner": (PRUNERS, BasePruner)}
_DEFAULTS = {"sampler": "guided", "pruner": "curve"}


@dataclass(frozen=True)
class Strategy:
    """What the user chose. Where that is None, each contender's own choice holds, and then the default."""

    sampler: str | BaseSampler | None = None
    pruner: str | BasePruner | None = None
    callbacks: Sequence[Callback] = ()
    defaults: Mapping[str, str] = field(default_factory=_DEFAULTS.copy)
    """The sampler, and the pruner of a user's own objective. A study keeps those that it began with."""
    _in_use: dict[tuple[int, str], Any] = field(default_factory=dict, repr=False)
    """Samplers and pruners that last from trial to trial, by their id and contender. They may keep state."""
    _users: dict[str, UsersStudy] = field(default_factory=dict, repr=False)

    @classmethod
    def chosen(cls, options: Mapping[str, Any], stored: Mapping[str, Any]) -> Self:
        """From a run's options, and for what they leave out, from the study's spec."""
        sampler = _chosen_tool("sampler", options, stored)
        pruner = _chosen_tool("pruner", options, stored)
        callbacks = options.get("callbacks") or ()
        if not (isinstance(callbacks, Sequence) and all(map(callable, callbacks))):
            raise InputError(
                f"The callbacks must be a list of functions of (study, trial), not {callbacks!r}."
            )
        defaults = stored.get("defaults", _DEFAULTS)
        return cls(copies.picklable(sampler), pruner, callbacks, defaults)

    def check(self, contenders: Mapping[str, Contender], directions: int) -> None:
        """Refuse a sampler that would fail in every trial."""
        for contender in contenders.values():
            name = _name(self.sampler or contender.sampler)
            if name in ("gp", "GPSampler") and not find_spec("torch"):
                require_extra("torch", "images")
            if directions > 1 and name in ("cmaes", "CmaEsSampler"):
                raise InputError("CMA-ES takes one direction. For several, give --sampler guided or nsga2.")

    def spec(self, contenders: Mapping[str, Contender]) -> dict[str, Any]:
        """The user's choices by name, and the name of the sampler that is in use."""
        chosen = {}
        if self.sampler:
            chosen["sampler"] = _name(self.sampler)
        if self.pruner:
            chosen["pruner"] = _name(self.pruner)
        of_contenders = [_name(contender.sampler) for contender in contenders.values() if contender.sampler]
        in_use = chosen.get("sampler") or ", ".join(dict.fromkeys(of_contenders)) or self.defaults["sampler"]
        return {"chosen": chosen, "defaults": dict(self.defaults), "sampler": in_use}

    def inexact(self, contenders: Mapping[str, Contender]) -> list[str]:
        """The samplers and pruners whose state bakeoff cannot restore."""
        tools = [self.sampler or contender.sampler for contender in contenders.values()]
        tools += [self.pruner or contender.pruner for contender in contenders.values()]
        objects = [tool for tool in tools if tool and type(tool) not in (str, GuidedTPESampler, CurvePruner)]
        others = [tool for tool in objects if not copies.is_optunas(tool)]
        return list(dict.fromkeys(map(_name, others)))

    def users_study(self, contender: Contender, viewed: optuna.Study) -> UsersStudy | None:
        """None where no code of the user's holds a study. `viewed` gives the name and the directions."""
        is_held = contender.own_study or contender.callbacks or self.callbacks
        if is_held and contender.name not in self._users:
            study = contender.own_study or self._like(viewed, contender)
            self._users.setdefault(contender.name, UsersStudy(study))
        return self._users.get(contender.name)

    def _like(self, viewed: optuna.Study, contender: Contender) -> optuna.Study:
        """An empty study with the name and the directions of `viewed`, for callbacks to hold."""
        sampler = self.sampler or self.defaults["sampler"]
        if isinstance(sampler, str):
            sampler = copy.deepcopy(named_sampler(sampler, STARTUP_TRIALS))
        pruner = self.pruner or contender.pruner or self.defaults["pruner"]
        if isinstance(pruner, str):
            pruner = PRUNERS[pruner]()
        return optuna.Study(viewed.study_name, TrialsView(viewed.directions, list), sampler, pruner)

    def replacement(self, kind: str, contender: Contender) -> Any:
        """The sampler or pruner that a callback has put in place of the study's, if any."""
        users = self._users.get(contender.name)
        if users is None:
            return None
        return users.replaced.get(kind)

    def sampler_for(
        self, contender: Contender, number: int, *, study_seed: int, trial_seed: int, at_random: int
    ) -> BaseSampler:
        """The sampler for the trial of that number. `at_random` trials come before a model is used."""
        sampler = self.replacement("sampler", contender) or self.sampler or contender.sampler
        sampler = sampler or self.defaults["sampler"]
        if isinstance(sampler, str):
            sampler = named_sampler(sampler, at_random)
        if type(sampler) is GuidedTPESampler:
            # It seeds each trial itself, and is quicker if it is kept.
            key = id(sampler), contender.name
            if key not in self._in_use:
                self._in_use[key] = sampler.seeded(study_seed, zlib.crc32(contender.name.encode()))
            return self._in_use[key]
        if copies.is_optunas(sampler):
            return copies.sampler_for(sampler, number, trial_seed)
        is_new = (id(sampler), contender.name) not in self._in_use
        sampler = self._kept(sampler, contender.name)
        if is_new and number:
            sampler.reseed_rng()  # Or its seed would repeat the points of an earlier run or another worker.
        return sampler

    def pruner_for(
        self, contender: Contender, direction: str, first: FrozenTrial | None
    ) -> BasePruner | None:
        """None for a contender whose steps are paired, unless a pruner was chosen."""
        pruner = self.replacement("pruner", contender) or self.pruner or contender.pruner
        if pruner is None and contender.reports_curves:
            pruner = self.defaults["pruner"]
        if isinstance(pruner, str):
            pruner = PRUNERS[pruner]()
        if type(pruner) is CurvePruner:
            return pruner
        if not pruner:
            return pruner
        if copies.is_optunas(pruner):
            return copies.pruner_for(pruner, direction, first)
        return self._kept(pruner, contender.name)

    def _kept(self, tool: Tool, contender: str) -> Tool:
        """The first contender to ask gets the user's own object; the others, copies of it as it was then."""
        key = (id(tool), contender)
        key_of_unused = (id(tool), "")
        if key not in self._in_use:
            unused = self._in_use.get(key_of_unused)
            self._in_use[key] = copy.deepcopy(unused) if unused else tool
            with suppress(TypeError):  # It cannot be copied, so the contenders share it.
                self._in_use[key_of_unused] = unused or copy.deepcopy(tool)
        return self._in_use[key]


def _chosen_tool(kind: str, options: Mapping[str, Any], stored: Mapping[str, Any]) -> Any:
    """The "sampler" or "pruner" that the options give, or else the one that the study's spec names."""
    known, base = _KINDS[kind]
    tool = options.get(kind)
    if tool is None:
        tool = stored.get("chosen", {}).get(kind)
        if tool and tool not in known:
            raise InputError(
                f"This study's {kind}, {tool}, was given in Python. "
                f"Pass it again as {kind}=, or name another with --{kind}."
            )
    if isinstance(tool, str):
        require_known(kind, tool, known)
    elif not isinstance(tool, base | None):
        raise InputError(f"The {kind} must be a name or an instance of {base.__name__}, not {tool!r}.")
    return tool


@cache
def named_sampler(name: str, at_random: int) -> BaseSampler:
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        return SAMPLERS[name](at_random)


def _name(tool: object) -> str:
    return tool if isinstance(tool, str) else type(tool).__name__
