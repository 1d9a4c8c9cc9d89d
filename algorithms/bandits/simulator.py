"""Play many episodes of one policy, compiled or in plain Python, and say what each cost."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from threading import Event
from typing import Any, Self

import numpy as np

from .environment import Environment
from .lanes import LANES
from .policy import Policy
from .workspace import Workspace
from .world import ARM, CONTEXT, REPLACED, REWARD, TRACE_ROWS

_WORK_BETWEEN_CHECKS = 200_000  # in rows read: a few milliseconds


@dataclass(frozen=True)
class Episodes:
    regrets: np.ndarray
    """Each episode's pseudo-regret: the sum over steps of the best mean less the chosen arm's."""
    period_ends: np.ndarray
    moments: np.ndarray
    """The sums of the episodes' traces, and of their squares."""

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        periods = workspace.game.periods
        steps = workspace.game.steps
        ends = -(-np.arange(1, periods + 1) * steps // max(periods, 1))  # A division that rounds up.
        traces = workspace.by_episode("traces").reshape(workspace.count, periods, TRACE_ROWS)
        traces[:, :, 1:] /= np.diff(ends, prepend=0)[:, None]
        moments = np.array([traces.sum(axis=0).T, np.square(traces).sum(axis=0).T])
        return cls(workspace.by_episode("regrets").sum(axis=1), ends, moments)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        regrets = np.concatenate([part.regrets for part in parts])
        return cls(regrets, parts[0].period_ends, np.sum([part.moments for part in parts], axis=0))

    @property
    def means(self) -> np.ndarray:
        """Curves by period: regret so far, expected reward, share of best choices, then shares by rank."""
        return self.moments[0] / len(self.regrets)

    @property
    def variances(self) -> np.ndarray:
        return np.maximum(self.moments[1] / len(self.regrets) - self.means**2, 0)


def split(episodes: range, most: int) -> list[range]:
    """At most so many nearly equal runs, each of which starts where a group of lanes does."""
    groups = episodes[::LANES]
    count = min(most, len(groups))
    starts = [groups[len(groups) * part // count] for part in range(count)]
    return [range(start, stop) for start, stop in pairwise([*starts, episodes.stop])]


def simulate(
    environment: Environment,
    policy: Policy,
    episodes: range,
    *,
    seed: int | Sequence[int] = 0,
    forgetting: float = 0.0,
    periods: int = 0,
    threads: int = 1,
    check: Callable[[], None] = lambda: None,
) -> Episodes:
    """An episode's arms, contexts and luck follow from `seed` and its number, whatever the policy.

    `periods` is how many stretches of time to trace. `check` is called often, and may raise to stop.
    """
    abandoned = Event()

    def play(workspace: Workspace) -> Episodes:
        moves = 1 + _WORK_BETWEEN_CHECKS // (environment.arms + workspace.game.memory_rows // 8)
        while workspace.moves_left and not abandoned.is_set():
            check()
            workspace.play(moves)
        return Episodes.of(workspace)

    first, *others = (
        Workspace(environment, policy, part, seed=seed, forgetting=forgetting, periods=periods)
        for part in split(episodes, threads)
    )
    with ThreadPoolExecutor(threads) as pool:
        try:
            results = pool.map(play, others)
            return Episodes.joined([play(first), *results])
        finally:
            abandoned.set()


def interpret(
    environment: Environment,
    new_player: Callable[[np.random.Generator], Any],
    episodes: range,
    *,
    seed: int | Sequence[int] = 0,
    periods: int = 0,
    origin: float = 0.0,
    scale: float = 1.0,
    check: Callable[[], None] = lambda: None,
) -> Episodes:
    """Like `simulate`, against the same luck. Each episode has a player, which sees origin + scale × reward.

    A player has `choose()` and `update(arm, reward)`; both take a context last if there are contexts.
    Under turnover, `reset(arm)` tells it of a new arm.
    """
    workspace = Workspace(environment, None, episodes, seed=seed, periods=periods)
    for start in episodes[::LANES]:
        numbers = range(start, min(start + LANES, episodes.stop))
        seeds = [np.random.SeedSequence(seed, spawn_key=[number]) for number in numbers]
        players = [new_player(np.random.default_rng(player_seed)) for player_seed in seeds]
        workspace.play(1)
        for _ in range(environment.steps):
            check()
            _choose(workspace, players)
            seen = workspace.game.seen
            workspace.play(1)
            for arrived in range(seen, workspace.game.seen):
                _deliver(workspace, players, arrived, origin, scale)
    return Episodes.of(workspace)


def _choose(workspace: Workspace, players: Sequence[Any]) -> None:
    if workspace.game.features:
        contexts = workspace.rows["context"][1:].T.astype(float)
        choices = [player.choose(context) for player, context in zip(players, contexts, strict=False)]
    else:
        choices = [player.choose() for player in players]
    last = workspace.game.arms - 1
    for choice in choices:
        if not (hasattr(choice, "__index__") and 0 <= choice <= last):
            raise ValueError(f"choose() must return an arm from 0 to {last}, not {choice!r}.")
    workspace.rows["choice"][0, : len(players)] = choices


def _deliver(workspace: Workspace, players: Sequence[Any], step: int, origin: float, scale: float) -> None:
    """Tell each player the outcome of its choice at `step`."""
    size = CONTEXT + workspace.game.features
    first_row = (step & workspace.game.queue_mask) * size
    entry = workspace.rows["queue"][first_row : first_row + size].astype(float)
    arms = entry[ARM].astype(int).tolist()
    rewards = (origin + scale * entry[REWARD]).tolist()
    for lane, player in enumerate(players):
        if workspace.game.features:
            player.update(arms[lane], rewards[lane], entry[CONTEXT + 1 :, lane])
        else:
            player.update(arms[lane], rewards[lane])
        if workspace.game.turnover and entry[REPLACED, lane] >= 0:
            player.reset(int(entry[REPLACED, lane]))
