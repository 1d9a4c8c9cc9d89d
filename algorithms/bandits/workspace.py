"""The memory and stages for playing a run of episodes, 64 at a time, on one thread."""

import ctypes
from collections.abc import Sequence
from dataclasses import astuple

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
        self.count, self.groups = len(episodes), len(episodes[::LANES])
        arms, width, periods = environment.arms, environment.width, min(periods, environment.steps)
        known = (policy or EvenSplit()).new_memory(arms, environment.features, forgetting)
        known = known.including(environment.experience) if environment.experience else known
        start = known.rows() | {"weight_sum": np.zeros(1)}
        sizes = {name: len(values) for name, values in start.items()}
        sizes |= {"means": arms, "scores": arms, "weights": arms, "scratch": max(arms, width)}
        sizes |= {"best": 1, "choice": 1, "anchor": 1, "world_random": 4, "policy_random": 4}
        sizes |= {"context": width, "slopes": arms * width, "seeds": self.groups * world.SEED_WORDS}
        sizes |= {"regrets": self.groups * 2, "traces": self.groups * periods * world.TRACE_ROWS}
        self.rows = allocate(**sizes, queue=environment.queue_slots * (world.CONTEXT + width))

        # An episode's seeds depend on its number alone, not on how the episodes are shared out.
        seeds = self.rows["seeds"].ravel().view(np.uint64)
        seeds[:] = (
            np.random.PCG64(seed).advance(episodes.start * world.SEED_WORDS // 2).random_raw(len(seeds))
        )

        stages = _stages(environment, policy, forgets=forgetting > 0, traced=periods > 0)
        table = () if environment.table is None else environment.table
        self._arrays = self.rows | {  # Kept alive here, since the game holds only their addresses.
            "memory": self.rows[next(iter(start))],
            "start": np.concatenate(list(start.values()), dtype=np.float32),
            "given": np.ascontiguousarray(environment.given, dtype=np.float32),
            "table": np.ascontiguousarray(table, dtype=np.float32),
            "settings": np.array(astuple(policy) if policy else (), dtype=np.float64),
            **{name: np.array([*(stage.address for stage in listed), 0]) for name, listed in stages.items()},
        }
        rules = "arms", "steps", "delay", "batch", "drift", "turnover", "binary", "min_probability"
        self.game = Game(
            **{name: getattr(environment, name) for name in rules},
            **{name: array.ctypes.data for name, array in self._arrays.items()},
            features=width,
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


def allocate(**sizes: int) -> dict[str, np.ndarray]:
    """One zeroed block, cut into so many rows for each name. LLVM expects a row to be aligned to its size."""
    block = np.zeros((sum(sizes.values()) + 1) * LANES, dtype=np.float32)
    offset = -block.ctypes.data // block.itemsize % LANES
    rows = block[offset : offset - LANES].reshape(-1, LANES)
    return dict(zip(sizes, np.split(rows, np.cumsum([*sizes.values()])), strict=False))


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
    turn += [world.pay, *[world.trace] * traced]
    turn += [*changes, world.find_best] if changes else []
    learning = [memory.forget] * forgets
    if policy:
        turn = [policy.stage, *turn]
        learning += [policy.learning] + [memory.start_afresh] * bool(environment.turnover)
    return {"opening": opening, "turn": turn, "learning": learning}
