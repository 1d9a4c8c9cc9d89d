"""The memory and stages for playing a run of episodes, 64 at a time, on one thread."""

import ctypes
from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from . import memory, world
from .compiling import Stage
from .environment import Environment
from .game import Game
from .greedy import EvenSplit
from .lanes import LANES
from .policy import Policy

# A foreign call gives up the interpreter lock, so threads run side by side.
_Play = ctypes.CFUNCTYPE(None, ctypes.POINTER(Game))


class _Stages(NamedTuple):
    """What runs, in order: when a group of episodes opens, at each step, and for each reward that arrives."""

    opening: list[Stage]
    turn: list[Stage]
    learning: list[Stage]


class Workspace:
    """Making one compiles its stages. Without a `policy`, the caller sets `rows["choice"]` for each step."""

    def __init__(
        self,
        environment: Environment,
        policy: Policy | None,
        episodes: range,
        *,
        seed: int | Sequence[int] = 0,
        forgetting: float = 0.0,
        periods: int = 0,
    ) -> None:
        if episodes.start % LANES:
            raise ValueError(f"Expected episodes from a multiple of {LANES}, got {episodes}.")
        self.count = len(episodes)
        self.groups = len(episodes[::LANES])
        periods = min(periods, environment.steps)
        known = (policy or EvenSplit()).new_memory(environment.arms, environment.features, forgetting)
        if environment.experience:
            known = known.including(environment.experience)
        start = known.rows() | {"weight_sum": np.zeros(1)}
        self.rows = _allocate_rows(environment, start, self.groups, periods)

        # An episode's seeds depend on its number alone, not on how the episodes are shared out.
        seeds = self.rows["seeds"].ravel().view(np.uint64)
        generator = np.random.PCG64(seed).advance(episodes.start * world.SEED_WORDS // 2)
        seeds[:] = generator.random_raw(len(seeds))

        stages = _stages(environment, policy, forgets=forgetting > 0, traced=periods > 0)
        table = () if environment.table is None else environment.table
        settings = astuple(policy) if policy else ()
        self._arrays = self.rows | {  # Kept alive here, since the game holds only their addresses.
            "memory": self.rows[next(iter(start))],
            "start": np.concatenate(list(start.values()), dtype=np.float32),
            "given": np.ascontiguousarray(environment.given, dtype=np.float32),
            "table": np.ascontiguousarray(table, dtype=np.float32),
            "settings": np.array(settings, dtype=np.float64),
            "opening": _addresses(stages.opening),
            "turn": _addresses(stages.turn),
            "learning": _addresses(stages.learning),
        }
        rules = ("arms", "steps", "delay", "batch", "drift", "turnover", "binary", "min_probability")
        self.game = Game(
            **{name: getattr(environment, name) for name in rules},
            **{name: array.ctypes.data for name, array in self._arrays.items()},
            features=environment.width,
            table_rows=len(table),
            memory_rows=len(self._arrays["start"]),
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

    def by_episode(self, name: str) -> np.ndarray:
        """The numbers that each episode has in `regrets` or `traces`."""
        rows = self.rows[name].reshape(self.groups, len(self.rows[name]) // self.groups, LANES)
        return np.concatenate(rows.swapaxes(1, 2), dtype=float)[: self.count]


def _allocate_rows(
    environment: Environment, start: dict[str, np.ndarray], groups: int, periods: int
) -> dict[str, np.ndarray]:
    """All the rows of a game. The policy's come first and lie together, since `start` fills them as one."""
    arms = environment.arms
    width = environment.width
    return allocate(
        **{name: len(values) for name, values in start.items()},
        means=arms,
        scores=arms,
        weights=arms,
        scratch=max(arms, width),
        best=1,
        choice=1,
        anchor=1,
        world_random=4,
        policy_random=4,
        context=width,
        slopes=arms * width,
        seeds=groups * world.SEED_WORDS,
        regrets=groups * 2,
        traces=groups * periods * world.TRACE_ROWS,
        queue=environment.queue_slots * (world.CONTEXT + width),
    )


def allocate(**sizes: int) -> dict[str, np.ndarray]:
    """One zeroed block, cut into so many rows for each name. LLVM expects a row to be aligned to its size."""
    block = np.zeros((sum(sizes.values()) + 1) * LANES, dtype=np.float32)
    offset = -block.ctypes.data // block.itemsize % LANES
    rows = block[offset : offset - LANES].reshape(-1, LANES)
    return dict(zip(sizes, np.split(rows, np.cumsum([*sizes.values()])), strict=False))


def _addresses(stages: list[Stage]) -> np.ndarray:
    """The addresses of the compiled stages, ending with 0."""
    addresses = [stage.address for stage in stages]
    return np.array([*addresses, 0])


def _stages(environment: Environment, policy: Policy | None, *, forgets: bool, traced: bool) -> _Stages:
    setup, changes = _world_stages(environment)

    opening = [world.reset, *setup]
    if environment.features:
        opening += changes
    opening.append(world.find_best)

    turn = []
    if policy:
        turn.append(policy.stage)
    if environment.min_probability:
        turn.append(world.keep_min_probability)
    turn.append(world.pay)
    if traced:
        turn.append(world.trace)
    if changes:
        turn += [*changes, world.find_best]

    learning = []
    if forgets:
        learning.append(memory.forget)
    if policy:
        learning.append(policy.learning)
        if environment.turnover:
            learning.append(memory.start_afresh)
    return _Stages(opening, turn, learning)


def _world_stages(environment: Environment) -> tuple[list[Stage], list[Stage]]:
    """The stages that set up an episode's arms, and the stages that change them after each step."""
    if environment.table is not None and not environment.experience:
        return [], [world.draw_table_row]
    if environment.features:
        contexts = world.draw_context if environment.table is None else world.draw_table_row
        return [world.draw_slopes], [contexts, world.apply_slopes]
    setup = world.draw_means if environment.means is None else world.give_means
    changes = []
    if environment.drift:
        changes.append(world.drift)
    if environment.turnover:
        changes.append(world.turn_over)
    return [setup], changes
