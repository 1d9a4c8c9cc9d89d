"""The report's charts: how the tuned policies behaved, and how their settings matter."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ....algorithms.bandits.simulator import Episodes
from ....algorithms.bandits.world import RANKS
from ....algorithms.statistics.intervals import student_quantile
from ...contender import Run
from ...findings import Chart, Finding, Listing, Series
from ...formatting import number
from ...problem import ContenderTrials
from ...space import Float, Params
from .contenders import PolicyContender
from .rules import BASELINE
from .simulation import Simulation

_SECTION = "How the policies behave"
_SWEPT = {"epsilon": ("epsilon_greedy", "epsilon_softmax"), "temperature": ("softmax", "epsilon_softmax")}
_POINTS = 13
_LOPSIDED_RATIO = 10
"""Final regrets that differ by this factor are drawn on a logarithmic axis."""
_SWEEP_DIVISOR = 8
"""Each point of a sweep plays a trial's episodes over this, and at least `_MIN_SWEEP_EPISODES`."""
_MIN_SWEEP_EPISODES = 64


def behaviour(simulation: Simulation, played: Mapping[str, Episodes]) -> Iterator[Finding]:
    """How each policy fared on the sealed episodes. `played` has the winner first."""
    yield from _curves(simulation, played)
    winner = next(iter(played))
    yield _shares(simulation, winner, played[winner])
    yield _single_episodes(played)


def _curves(simulation: Simulation, played: Mapping[str, Episodes]) -> Iterator[Chart]:
    views = [
        ("Regret over time", "regret so far", 0, simulation.noise),
        ("Reward over time", "expected reward", simulation.origin, simulation.noise),
        ("How often the best arm is chosen", "share of choices", 0, 1),
    ]
    # The even split's straight line can flatten all the others.
    first_and_last = np.array([episodes.means[0, [0, -1]] for episodes in played.values()])
    final_regrets = first_and_last[:, 1]
    is_lopsided = bool(first_and_last.all() and final_regrets.max() > _LOPSIDED_RATIO * final_regrets.min())
    for curve, (title, label, origin, scale) in enumerate(views):
        series = []
        for name, episodes in played.items():
            means = origin + scale * episodes.means[curve]
            variances = scale**2 * episodes.variances[curve]
            series.append(_banded(name, episodes.period_ends, means, variances, len(episodes.regrets)))
        yield Chart(
            title=title,
            note=f"Means over all sealed episodes, with 95% intervals. {BASELINE} splits evenly to the end.",
            section=_SECTION,
            kind="line",
            series=series,
            x_label="step",
            y_label=label,
            log_y=curve == 0 and is_lopsided,
        )


def _single_episodes(played: Mapping[str, Episodes]) -> Listing:
    rows = []
    for name, episodes in played.items():
        quantiles = np.quantile(episodes.regrets, [0.5, 0.95, 0.99])
        rows.append([name, *(number(regret, digits=3) for regret in quantiles)])
    return Listing(
        title="Regret of a single episode",
        note="You will live through one episode, not the mean. A greedy policy can win on average and still "
        "lock on to a wrong arm now and then.",
        section=_SECTION,
        columns=["policy", "median", "95th percentile", "99th percentile"],
        rows=rows,
    )


def _shares(simulation: Simulation, name: str, played: Episodes) -> Chart:
    means = simulation.means
    count = len(simulation.names)
    if means is None or simulation.settings.drift:
        labels = ["the best arm", *(f"rank {rank}" for rank in range(2, count + 1))]
    else:
        prefix = "" if isinstance(simulation.settings.arms, dict) else "arm "
        order = np.argsort(-means, kind="stable")
        labels = [f"{prefix}{simulation.names[arm]} ({means[arm]:.4g})" for arm in order]
    if count > RANKS:
        labels[RANKS - 1 :] = [f"the other {count - RANKS + 1}"]
    ends = played.period_ends.tolist()
    shares = played.means[-RANKS:]
    if simulation.is_labelled:  # All wrong classes are equally bad.
        labels = ["the right class", "another"]
        shares = [shares[0], 1 - shares[0]]
    return Chart(
        title=f"Where {name} sends its choices",
        note="Arms are in order of their true mean.",
        section=_SECTION,
        kind="stacked_area",
        series=[Series(label, ends, shares[rank].tolist()) for rank, label in enumerate(labels)],
        x_label="step",
        y_label="share of choices",
    )


def sweeps(
    policies: Mapping[str, PolicyContender], searches: Sequence[ContenderTrials], run: Run
) -> Iterator[Chart]:
    """Regret against ε and against temperature, on the search's seeds."""
    for parameter, label in ("epsilon", "ε"), ("temperature", "temperature"):
        series = []
        for search in searches:
            if search.name not in _SWEPT[parameter]:
                continue
            policy = policies[search.name]
            best = search.best.params
            series.append(_sweep(search.name, policy, best, parameter, run))
            if "half_life" in best:
                fixed = {key: value for key, value in best.items() if key != "half_life"}
                series.append(_sweep(f"{search.name}, fixed ε", policy, fixed, parameter, run))
        if series:
            yield Chart(
                title=f"Regret against {label}",
                note="Other settings stay at each policy's best. Bands are 95% intervals of the mean.",
                section="How the settings matter",
                kind="line",
                series=series,
                x_label=label,
                y_label="mean regret",
                log_x=True,
            )


def episodes_to_sweep(simulation: Simulation, name: str) -> int:
    curves = sum(name in names for names in _SWEPT.values())
    if name == "epsilon_greedy":  # A decaying ε gets a second curve, with ε fixed.
        curves += 1
    return curves * _POINTS * _episodes(simulation)


def _episodes(simulation: Simulation) -> int:
    return max(simulation.episodes // _SWEEP_DIVISOR, _MIN_SWEEP_EPISODES)


def _sweep(label: str, policy: PolicyContender, params: Params, parameter: str, run: Run) -> Series:
    values = policy.space.ranges[parameter]
    assert isinstance(values, Float)
    points = np.geomspace(values.low, values.high, _POINTS)
    episodes = range(_episodes(policy.simulation))
    regrets = [policy.play(params | {parameter: point}, episodes, run).regrets for point in points]
    return _banded(label, points, np.mean(regrets, axis=1), np.var(regrets, axis=1), len(episodes))


def _banded(name: str, x: np.ndarray, means: np.ndarray, variances: np.ndarray, count: int) -> Series:
    """Means of `count` episodes, with their 95% intervals."""
    margin = student_quantile(count) * np.sqrt(variances / (count - 1))
    style = "reference" if name == BASELINE else "plain"
    return Series(
        name, x.tolist(), means.tolist(), (means - margin).tolist(), (means + margin).tolist(), style
    )
