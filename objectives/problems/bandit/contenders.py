"""A policy as a contender: built in and compiled, or the user's own class."""

import copy
import inspect
import math
import re
import time
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ....algorithms.bandits.lanes import LANES
from ....algorithms.bandits.simulator import Episodes, interpret, simulate, split
from ....algorithms.bandits.workspace import Workspace
from ...contender import Contender, Evaluation, Run
from ...errors import InputError
from ...space import Params, Space
from .rules import RULES, build
from .simulation import Simulation
from .spaces import space_of

SEARCH = 0
SEALED = 1
"""The two streams of episodes. Each number is part of its stream's seed."""
_MAX_BLOCKS = 8


class PolicyContender(Contender):
    def __init__(self, name: str, simulation: Simulation) -> None:
        self.name = name
        self.simulation = simulation
        self.environment = simulation.environment

    def without_floor(self) -> Self:
        """A copy that need not keep every arm's chance at `min_probability`."""
        free = copy.copy(self)
        free.environment = replace(self.environment, min_probability=0.0)
        return free

    def compile(self, params: Params, periods: int = 0) -> None:
        """Compiling cannot be cut short, so it is done first, and its time is not counted."""

    @abstractmethod
    def _play(self, params: Params, episodes: range, run: Run, **shared: Any) -> Episodes: ...

    def play(
        self, params: Params, episodes: range, run: Run, *, seed: Sequence[int] = (), periods: int = 0
    ) -> Episodes:
        """Play the episodes. `regrets` come in the user's units, and traces in the simulator's."""
        seed = seed or [self.simulation.settings.seed, SEARCH]
        played = self._play(params, episodes, run, seed=seed, periods=periods, check=run.check_time)
        return replace(played, regrets=played.regrets * self.simulation.noise)

    def evaluate(self, params: Params, run: Run = Run()) -> Evaluation:
        run.check_time()
        started = time.monotonic()
        self.compile(params)
        run = replace(run, deadline=run.deadline + time.monotonic() - started)
        blocks = split(range(self.simulation.episodes), _MAX_BLOCKS)
        at_once = math.ceil(run.threads * LANES / len(blocks[0]))  # One block alone could leave threads idle.
        regrets = np.empty(0)
        for index, block in enumerate(blocks):
            if index % at_once == 0:
                last_block = blocks[index : index + at_once][-1]
                episodes = range(block.start, last_block.stop)
                regrets = np.append(regrets, self.play(params, episodes, run).regrets)
            run.report(float(regrets[block].mean()))
        return Evaluation(float(regrets.mean()), {"regret_p95": float(np.quantile(regrets, 0.95))})


class BuiltInPolicy(PolicyContender):
    min_trials = 2  # A textbook default, such as UCB1's, can be many times worse than the next start.

    def __init__(self, name: str, simulation: Simulation) -> None:
        super().__init__(name, simulation)
        self.space, self.starts = space_of(name, simulation)

    def compile(self, params: Params, periods: int = 0) -> None:
        policy, forgetting = build(self.name, params, binary=self.environment.binary)
        Workspace(self.environment, policy, range(0), forgetting=forgetting, periods=periods)

    def _play(self, params: Params, episodes: range, run: Run, **shared: Any) -> Episodes:
        environment = self.environment
        policy, forgetting = build(self.name, params, binary=environment.binary)
        return simulate(environment, policy, episodes, forgetting=forgetting, threads=run.threads, **shared)


class UserPolicy(PolicyContender):
    """A class with `__init__(arms, rng, **params)`, `choose` and `update`, and perhaps a `space`."""

    def __init__(self, player: Any, simulation: Simulation) -> None:
        needed = ["choose", "update"]
        if simulation.settings.turnover:
            needed.append("reset")
        if not inspect.isclass(player) or not all(callable(getattr(player, name, None)) for name in needed):
            raise InputError(f"A policy is a name, or a class with {', '.join(needed)}; not {player!r}.")
        snake_case = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", player.__name__).lower()
        name = getattr(player, "name", None) or snake_case
        if name in RULES or not str(name).isidentifier():
            raise InputError(f"{name!r} is built in or no plain word. Set `name` on {player.__name__}.")
        super().__init__(name, simulation)
        self.player: Any = player
        self._sizes = {"arms": len(simulation.names)}
        if simulation.features:
            self._sizes["features"] = simulation.features
        space = getattr(player, "space", {})
        self.space = space if isinstance(space, Space) else Space(space)
        signature = inspect.signature(player)
        try:
            signature.bind(rng=None, **self._sizes, **self.space.ranges)
        except TypeError as error:
            wanted = ", ".join([*self._sizes, "rng", *self.space.ranges])
            raise InputError(f"{player.__name__}.__init__ must take {wanted}: {error}.") from error
        defaults = {
            key: parameter.default
            for key, parameter in signature.parameters.items()
            if parameter.default is not parameter.empty
        }
        if self.space.ranges.keys() <= defaults.keys():
            self.starts = [{key: defaults[key] for key in self.space.ranges}]

    def _play(self, params: Params, episodes: range, run: Run, **shared: Any) -> Episodes:
        simulation = self.simulation

        def new_player(rng: np.random.Generator) -> Any:
            player = self.player(rng=rng, **self._sizes, **params)
            log = simulation.log
            if log:
                run.check_time()
                columns: list[Any] = [log.actions.codes.tolist(), log.rewards.tolist()]
                if simulation.features:
                    columns.append(simulation.vectors)
                for event in zip(*columns, strict=True):
                    player.update(*event)
            return player

        return interpret(
            self.environment, new_player, episodes, origin=simulation.origin, scale=simulation.noise, **shared
        )
