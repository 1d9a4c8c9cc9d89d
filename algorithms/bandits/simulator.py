"""Play many episodes of one policy, and say what each cost."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from threading import Event

import numpy as np

from .environment import Environment
from .lanes import LANES
from .policy import Policy
from .workspace import Workspace
from .world import RANKS

_WORK_BETWEEN_CHECKS = 200_000  # in rows read: a few milliseconds


@dataclass(frozen=True)
class Episodes:
    regrets: np.ndarray
    """Each episode's pseudo-regret: the sum over steps of the best mean less the chosen arm's."""
    traces: np.ndarray
    steps: int

    @property
    def period_ends(self) -> np.ndarray:
        periods = self.traces.shape[1]
        return -(-np.arange(1, periods + 1) * self.steps // periods)

    @property
    def regret_so_far(self) -> np.ndarray:
        """Episodes by periods, like `reward` and `best_rate`."""
        return self.traces[:, :, 0].astype(float)

    @property
    def reward(self) -> np.ndarray:
        """The chosen arms' true mean: the reward without its noise."""
        return self.traces[:, :, 1] / np.diff(self.period_ends, prepend=0)

    @property
    def best_rate(self) -> np.ndarray:
        return self.traces[:, :, 2] / np.diff(self.period_ends, prepend=0)

    @property
    def shares(self) -> np.ndarray:
        """Periods by rank: the share of pulls that went to the truly best arm, the second best and so on."""
        pulls = self.traces[:, :, -RANKS:].sum(axis=0, dtype=float)
        return pulls / pulls.sum(axis=1, keepdims=True)


def groups_of(episodes: range) -> range:
    if not episodes or episodes.start % LANES or episodes.step != 1:
        raise ValueError(f"Expected consecutive episodes from a multiple of {LANES}, got {episodes}.")
    return range(episodes.start // LANES, -(-episodes.stop // LANES))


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
    groups, periods = groups_of(episodes), min(periods, environment.steps)
    shares = min(threads, len(groups))
    cuts = [len(groups) * share // shares for share in range(shares + 1)]
    sequence = np.random.SeedSequence(seed)
    workspaces = [
        Workspace(
            environment, policy, groups[start:stop], seed=sequence, forgetting=forgetting, periods=periods
        )
        for start, stop in pairwise(cuts)
    ]
    moves = 1 + _WORK_BETWEEN_CHECKS // (environment.arms + workspaces[0].memory_rows // 8)
    abandoned = Event()

    def finish(workspace: Workspace) -> None:
        while workspace.moves_left and not abandoned.is_set():
            check()
            workspace.play(moves)

    with ThreadPoolExecutor(shares) as pool:
        try:
            others = [pool.submit(finish, workspace) for workspace in workspaces[1:]]
            finish(workspaces[0])
            for other in others:
                other.result()
        finally:
            abandoned.set()
    regrets = np.concatenate([workspace.regrets() for workspace in workspaces])
    traces = np.concatenate([workspace.traces() for workspace in workspaces])
    return Episodes(regrets[: len(episodes)], traces[: len(episodes)], environment.steps)
