"""How the tuned policies behaved on the sealed episodes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ....algorithms.bandits.simulator import Episodes
from ....algorithms.bandits.world import RANKS
from ....algorithms.statistics.intervals import student_quantile
from ...findings import Chart, Finding, Listing, Series
from ...formatting import number
from .rules import BASELINE
from .simulation import Simulation

_SECTION = "How the policies behave"


@dataclass(frozen=True)
class Course:
    """How a policy's episodes went, period by period."""

    regrets: np.ndarray
    ends: np.ndarray
    means: np.ndarray
    """Of the regret so far, the reward and the share of best choices; so is `variances`."""
    variances: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, parts: Iterable[Episodes]) -> Self:
        """Each part is summed up before the next is played, so memory does not grow with the episodes."""
        regrets, ends, moments, shares = [], np.empty(0), 0, 0
        for part in parts:
            views, count = np.array([part.regret_so_far, part.reward, part.best_rate]), len(part.regrets)
            moments, shares = moments + np.array([views, views**2]).sum(axis=2), shares + count * part.shares
            regrets, ends = [*regrets, part.regrets], part.period_ends
        total = sum(map(len, regrets))
        means, squares = np.divide(moments, total)
        return cls(
            np.concatenate(regrets), ends, means, np.maximum(squares - means**2, 0), np.divide(shares, total)
        )


def banded(name: str, x: np.ndarray, means: np.ndarray, variances: np.ndarray, count: int) -> Series:
    """Means of `count` episodes, with their 95% intervals."""
    margin = student_quantile(count) * np.sqrt(variances / (count - 1))
    style = "reference" if name == BASELINE else "plain"
    return Series(
        name, x.tolist(), means.tolist(), (means - margin).tolist(), (means + margin).tolist(), style
    )


def behaviour(simulation: Simulation, played: Mapping[str, Course]) -> list[Finding]:
    """`played` has the winner first."""
    views = {
        "Regret over time": ("regret so far", 0, simulation.noise),
        "Reward over time": ("expected reward", simulation.origin, simulation.noise),
        "How often the best arm is chosen": ("share of choices", 0, 1),
    }
    # The even split's straight line can flatten all the others.
    ends = np.array([each.means[0, [0, -1]] for each in played.values()])
    is_lopsided = bool(ends.all() and ends[:, 1].max() > 10 * ends[:, 1].min())
    over_time = [
        Chart(
            title=title,
            note=f"Means over all sealed episodes, with 95% intervals. {BASELINE} splits evenly to the end.",
            section=_SECTION,
            kind="line",
            series=[
                banded(
                    name,
                    each.ends,
                    origin + scale * each.means[view],
                    scale**2 * each.variances[view],
                    len(each.regrets),
                )
                for name, each in played.items()
            ],
            x_label="step",
            y_label=label,
            log_y=label == "regret so far" and is_lopsided,
        )
        for view, (title, (label, origin, scale)) in enumerate(views.items())
    ]
    return [*over_time, _shares(simulation, *next(iter(played.items()))), _tails(played)]


def _shares(simulation: Simulation, name: str, played: Course) -> Chart:
    means, count = simulation.means, len(simulation.names)
    if means is None or simulation.settings.drift:
        labels = ["the best arm", *(f"rank {rank}" for rank in range(2, count + 1))]
    else:
        prefix = "" if isinstance(simulation.settings.arms, dict) else "arm "
        labels = [
            f"{prefix}{simulation.names[arm]} ({means[arm]:.4g})" for arm in np.argsort(-means, kind="stable")
        ]
    if count > RANKS:
        labels[RANKS - 1 :] = [f"the other {count - RANKS + 1}"]
    ends, shares = played.ends.tolist(), played.shares
    if simulation.data and not simulation.log:  # All wrong classes are equally bad.
        labels, shares = ["the right class", "another"], np.column_stack([shares[:, 0], 1 - shares[:, 0]])
    return Chart(
        title=f"Where {name} sends its choices",
        note="Arms are in order of their true mean.",
        section=_SECTION,
        kind="stacked_area",
        series=[Series(label, ends, shares[:, rank].tolist()) for rank, label in enumerate(labels)],
        x_label="step",
        y_label="share of choices",
    )


def _tails(played: Mapping[str, Course]) -> Listing:
    return Listing(
        title="Regret of a single episode",
        note="You will live through one episode, not the mean. A greedy policy can win on average and still "
        "lock on to a wrong arm now and then.",
        section=_SECTION,
        columns=["policy", "median", "95th percentile", "99th percentile"],
        rows=[
            [name, *(number(at, digits=3) for at in np.quantile(each.regrets, [0.5, 0.95, 0.99]))]
            for name, each in played.items()
        ],
    )
