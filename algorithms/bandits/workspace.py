"""The memory and stages for playing a run of episodes, 64 at a time, on one thread."""

import ctypes
from dataclasses import astuple
from itertools import accumulate

import numpy as np

from . import memory, world
from .compiling import Stage
from .environment import Environment
from .game import GameStruct
from .greedy import EvenSplit
from .lanes import LANES
from .policy import Policy

_CACHE_LINE = 64
# A foreign call gives up the interpreter lock, so threads run side by side.
_Play = ctypes.CFUNCTYPE(None, ctypes.POINTER(GameStruct))


class Workspace:
    """Without a `policy`, the caller writes `rows["choice"]` before each step."""

    def __init__(
        self,
        environment: Environment,
        policy: Policy | None,
        groups: range,
        *,
        seed: np.random.SeedSequence,
        forgetting: float = 0.0,
        periods: int = 0,
    ) -> None:
        self.groups, self.periods = len(groups), periods
        arms, width = environment.arms, environment.width
        known = (policy or EvenSplit()).new_memory(arms, environment.features, forgetting)
        known = known.including(environment.experience) if environment.experience else known
        own = policy.rows(environment) if policy else {}
        start = known.rows() | {name: np.zeros(size) for name, size in own.items()}
        sizes = {name: len(values) for name, values in start.items()}
        self.memory_rows = sum(sizes.values())
        sizes |= {"means": arms, "scores": arms, "best": 1, "choice": 1, "context": width}
        sizes |= {"world_random": 4, "policy_random": 4}
        sizes |= {"slopes": arms * width, "queue": environment.queue_slots * (world.CONTEXT + width)}
        sizes |= {"regrets": 2 * self.groups, "traces": self.groups * periods * world.TRACE_ROWS}
        self.rows = _allocate(sizes)
        stages = _stages(environment, policy, forgets=forgetting > 0, traced=periods > 0)
        table = () if environment.table is None else environment.table
        # An episode's seeds depend on its number alone, not on how the episodes are shared out.
        draws = world.SEED_WORDS * LANES // 2
        generator = np.random.PCG64(seed).advance(groups.start * draws)
        self._arrays = self.rows | {
            "seeds": generator.random_raw(self.groups * draws),
            "memory": self.rows[next(iter(start))],
            "start": np.concatenate(list(start.values()), dtype=np.float32),
            "given": np.ascontiguousarray(environment.given, dtype=np.float32),
            "table": np.ascontiguousarray(table, dtype=np.float32),
            "settings": np.array(astuple(policy) if policy else (), dtype=np.float64),
            **{name: np.array([*(stage.address for stage in listed), 0]) for name, listed in stages.items()},
        }
        rules = "arms", "steps", "delay", "batch", "drift", "turnover", "binary", "min_probability"
        self.game = GameStruct(
            **{name: getattr(environment, name) for name in rules},
            **{name: np.asarray(array).ctypes.data for name, array in self._arrays.items()},
            features=width,
            table_rows=len(table),
            memory_rows=self.memory_rows,
            seen_before=known.seen,
            queue_mask=environment.queue_slots - 1,
            forgetting=forgetting,
            periods=periods,
            step=-1,
        )
        self._play = _Play(world.play.address)
        self.moves_left = self.groups * (environment.steps + 1)
        """Opening a group is a move, and so is each step."""

    def play(self, moves: int) -> None:
        self.game.quota = min(moves, self.moves_left)
        self.moves_left -= self.game.quota
        self._play(self.game)

    def regrets(self) -> np.ndarray:
        return self.rows["regrets"].reshape(self.groups, 2, LANES).sum(axis=1, dtype=np.float64).ravel()

    def traces(self) -> np.ndarray:
        """Episodes by periods by what `world.trace` counts."""
        traces = self.rows["traces"].reshape(self.groups, self.periods, world.TRACE_ROWS, LANES)
        return traces.transpose(0, 3, 1, 2).reshape(self.groups * LANES, self.periods, world.TRACE_ROWS)


def prepare(environment: Environment, policy: Policy, *, forgetting: float = 0.0) -> None:
    """Compile, or load, all that this policy needs here."""
    for listed in _stages(environment, policy, forgets=forgetting > 0, traced=False).values():
        for stage in world.play, *listed:
            _ = stage.address


def _allocate(sizes: dict[str, int]) -> dict[str, np.ndarray]:
    """One zeroed block that starts on a cache line, cut into so many rows for each name."""
    length = sum(sizes.values()) * LANES
    block = np.zeros(length + _CACHE_LINE, dtype=np.float32)
    rows = block[-block.ctypes.data % _CACHE_LINE // block.itemsize :][:length].reshape(-1, LANES)
    ends = accumulate(sizes.values())
    return {name: rows[end - size : end] for (name, size), end in zip(sizes.items(), ends, strict=True)}


def _stages(
    environment: Environment, policy: Policy | None, *, forgets: bool, traced: bool
) -> dict[str, list[Stage]]:
    if environment.table is not None and not environment.experience:
        setup, changes = [], [world.draw_table_row]
    elif environment.features:
        contexts = world.draw_context if environment.table is None else world.draw_table_row
        setup, changes = [world.draw_slopes], [contexts, world.apply_slopes]
    else:
        setup = [world.draw_means if environment.means is None else world.give_means]
        changes = [world.drift] * bool(environment.drift) + [world.turn_over] * bool(environment.turnover)
    opening = [world.reset, *setup, *(changes if environment.features else []), world.find_best]
    turn = [world.keep_min_probability] * bool(environment.min_probability)
    turn += [world.pay_bernoulli if environment.binary else world.pay_gaussian, *[world.trace] * traced]
    turn += [*changes, world.find_best] if changes else []
    learning = [memory.forget] * forgets
    if policy:
        turn = [policy.stage, *turn]
        learning += [policy.learning] + [memory.start_afresh] * bool(environment.turnover)
    return {"opening": opening, "turn": turn, "learning": learning}
