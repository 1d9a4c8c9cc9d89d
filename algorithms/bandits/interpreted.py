"""Play policies written in plain Python against the compiled environment, and so against the same luck."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .environment import Environment
from .lanes import LANES
from .simulator import Episodes, groups_of
from .workspace import Workspace
from .world import ARM, CONTEXT, REPLACED, REWARD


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
    """Like `simulate`. Each episode has a player of its own, which sees origin + scale × reward.

    A player has `choose()` and `update(arm, reward)`; both take a context last if there are contexts.
    Under turnover, `reset(arm)` tells it of a new arm.
    """
    groups, periods = groups_of(episodes), min(periods, environment.steps)
    workspace = Workspace(environment, None, groups, seed=np.random.SeedSequence(seed), periods=periods)
    for start in episodes[::LANES]:
        numbers = range(start, min(start + LANES, episodes.stop))
        seeds = [np.random.SeedSequence(seed, spawn_key=[number]) for number in numbers]
        players = [new_player(np.random.default_rng(own)) for own in seeds]
        workspace.play(1)
        for _ in range(environment.steps):
            check()
            _choose(workspace, players)
            seen = workspace.game.seen
            workspace.play(1)
            for arrived in range(seen, workspace.game.seen):
                _deliver(workspace, players, arrived, origin, scale)
    return Episodes(
        workspace.regrets()[: len(episodes)], workspace.traces()[: len(episodes)], environment.steps
    )


def _choose(workspace: Workspace, players: Sequence[Any]) -> None:
    if workspace.game.features:
        contexts = workspace.rows["context"][1:].T.astype(float)
        choices = [player.choose(context) for player, context in zip(players, contexts, strict=False)]
    else:
        choices = [player.choose() for player in players]
    for choice in choices:
        if not (hasattr(choice, "__index__") and 0 <= operator.index(choice) < workspace.game.arms):
            raise ValueError(
                f"choose() must return an arm from 0 to {workspace.game.arms - 1}, not {choice!r}."
            )
    workspace.rows["choice"][0, : len(players)] = choices


def _deliver(workspace: Workspace, players: Sequence[Any], step: int, origin: float, scale: float) -> None:
    size = CONTEXT + workspace.game.features
    entry = workspace.rows["queue"][(step & workspace.game.queue_mask) * size :][:size].astype(float)
    arms, rewards = entry[ARM].astype(int).tolist(), (origin + scale * entry[REWARD]).tolist()
    for lane, player in enumerate(players):
        if workspace.game.features:
            player.update(arms[lane], rewards[lane], entry[CONTEXT + 1 :, lane])
        else:
            player.update(arms[lane], rewards[lane])
        if workspace.game.turnover and entry[REPLACED, lane] >= 0:
            player.reset(int(entry[REPLACED, lane]))
