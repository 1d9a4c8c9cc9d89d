"""Team-draft interleaving: compare two rankers by the clicks on one list that both have drafted."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import numpy as np
from scipy import stats

from .statistics.intervals import LEVEL

Item = TypeVar("Item", bound=Hashable)
Team = Literal["a", "b"]


@dataclass(frozen=True)
class Interleaved(Generic[Item]):
    items: list[Item]
    teams: list[Team | None]
    """Who drafted each item; None where one ranking had run out and the other only filled the list."""


@dataclass(frozen=True)
class Preference:
    wins_a: int
    wins_b: int
    ties: int
    share_a: float
    """A's share of the impressions that either side won."""
    interval: tuple[float, float]
    p_value: float
    winner: Team | None
    """None unless the preference is significant at 5%."""


def team_draft(
    a: Sequence[Item], b: Sequence[Item], rng: np.random.Generator, *, length: int | None = None
) -> Interleaved[Item]:
    """In each round a coin says who picks first, and each side takes its best item not yet shown.

    Radlinski, Kurup and Joachims (2008). A round that only one side can play is credited to neither,
    or the longer ranking would win under random clicks.

    Args:
        a: One ranking, best first.
        b: The other.
        rng: It tosses the coins.
        length: How many items to show; by default all.

    Returns:
        The list to show, and who drafted each item.

    Example:
        >>> team_draft(["x", "y"], ["z", "x"], np.random.default_rng(0), length=2)
        Interleaved(items=['z', 'x'], teams=['b', 'a'])
    """
    if length is not None and length < 0:
        raise ValueError(f"The length must not be negative, got {length!r}.")
    drafted: dict[Item, Team | None] = {}
    # Lazy, so that each skips what the other has taken meanwhile.
    left = {
        "a": (item for item in a if item not in drafted),
        "b": (item for item in b if item not in drafted),
    }
    while length is None or len(drafted) < length:
        order: tuple[Team, Team] = ("a", "b") if rng.random() < 0.5 else ("b", "a")
        picks = []
        for team in order:
            for item in left[team]:
                drafted[item] = team
                picks.append(item)
                break
        if not picks:
            break
        if len(picks) == 1:
            drafted[picks[0]] = None
    return Interleaved(list(drafted)[:length], list(drafted.values())[:length])


def preference_test(impressions: Iterable[tuple[Interleaved[Item], Iterable[Item]]]) -> Preference:
    """The exact sign test of which ranking users prefer. The side with more clicks wins an impression.

    Args:
        impressions: Pairs of the list that was shown and the items that were clicked.

    Returns:
        Each side's wins, the p-value, and the `winner` if there is one.

    Example:
        >>> shown = team_draft(["x"], ["z"], np.random.default_rng(0))
        >>> preference_test([(shown, ["z"])] * 10).winner
        'b'
    """
    margins = []
    for shown, clicked in impressions:
        teams = dict(zip(shown.items, shown.teams, strict=True))
        clicks = set(clicked)
        strays = clicks - teams.keys()
        if strays:
            raise ValueError(f"{strays.pop()!r} was clicked in impression {len(margins)} but not shown.")
        credited = [teams[item] for item in clicks]
        margins.append(credited.count("a") - credited.count("b"))
    wins_a = sum(margin > 0 for margin in margins)
    wins_b = sum(margin < 0 for margin in margins)
    ties = len(margins) - wins_a - wins_b
    if wins_a + wins_b == 0:
        return Preference(0, 0, ties, 0.5, (0.0, 1.0), 1.0, None)
    test = stats.binomtest(wins_a, wins_a + wins_b)
    low, high = test.proportion_ci(LEVEL)
    winner: Team | None = "a" if wins_a > wins_b else "b"
    if test.pvalue > 1 - LEVEL:
        winner = None
    return Preference(
        wins_a, wins_b, ties, float(test.statistic), (float(low), float(high)), float(test.pvalue), winner
    )
