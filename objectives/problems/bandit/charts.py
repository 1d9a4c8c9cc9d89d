"""How the tuned policies behaved on the sealed episodes."""

from collections.abc import Mapping

import numpy as np

from ....algorithms.bandits.simulator import Episodes
from ....algorithms.bandits.world import RANKS
from ....algorithms.statistics.comparison import student_quantile
from ...findings import Chart, Finding, Listing, Series
from ...formatting import number
from .rules import BASELINE
from .setting import Setting

_SECTION = "How the policies behave"


def banded(name: str, x: np.ndarray, values: np.ndarray) -> Series:
    """The mean of `values` (episodes by x), with its 95% interval."""
    mean, count = values.mean(axis=0), len(values)
    margin = student_quantile(count) * values.std(axis=0, ddof=1) / np.sqrt(count)
    style = "reference" if name == BASELINE else "plain"
    return Series(name, x.tolist(), mean.tolist(), (mean - margin).tolist(), (mean + margin).tolist(), style)


def behaviour(setting: Setting, played: Mapping[str, Episodes]) -> list[Finding]:
    """`played` has the winner first."""
    views = {
        "Regret over time": ("regret so far", lambda each: each.regret_so_far * setting.noise),
        "Reward over time": ("expected reward", lambda each: setting.origin + each.reward * setting.noise),
        "How often the best arm is chosen": ("share of choices", lambda each: each.best_rate),
    }
    # The even split's straight line can flatten all the others.
    ends = np.array([each.regret_so_far[:, [0, -1]].mean(axis=0) for each in played.values()])
    is_lopsided = bool(ends.all() and ends[:, 1].max() > 10 * ends[:, 1].min())
    over_time = [
        Chart(
            title=title,
            note=f"Means over sealed episodes, with 95% intervals. {BASELINE} splits evenly to the end.",
            section=_SECTION,
            kind="line",
            series=[banded(name, each.period_ends, view(each)) for name, each in played.items()],
            x_label="step",
            y_label=label,
            log_y=label == "regret so far" and is_lopsided,
        )
        for title, (label, view) in views.items()
    ]
    return [*over_time, _shares(setting, *next(iter(played.items()))), _tails(played)]


def _shares(setting: Setting, name: str, played: Episodes) -> Chart:
    means, count = setting.means, len(setting.names)
    if means is None or setting.drift or setting.features:
        labels = ["the best arm", *(f"rank {rank}" for rank in range(2, count + 1))]
    else:
        prefix = "" if isinstance(setting.arms, dict) else "arm "
        labels = [
            f"{prefix}{setting.names[arm]} ({means[arm]:.4g})" for arm in np.argsort(-means, kind="stable")
        ]
    if count > RANKS:
        labels[RANKS - 1 :] = [f"the other {count - RANKS + 1}"]
    ends, shares = played.period_ends.tolist(), played.shares
    if setting.binary and setting.features:  # All wrong classes are equally bad.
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


def _tails(played: Mapping[str, Episodes]) -> Listing:
    return Listing(
        title="Regret of a single episode",
        note="You will live through one episode, not the mean. A greedy policy can win on average and still "
        "lock on to a wrong arm now and then.",
        section=_SECTION,
        columns=["policy", "mean", "median", "95th percentile", "99th percentile"],
        rows=[
            [name, *map(number, [each.regrets.mean(), *np.quantile(each.regrets, [0.5, 0.95, 0.99])])]
            for name, each in played.items()
        ],
    )
