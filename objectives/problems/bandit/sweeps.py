"""Regret against ε and against temperature, with each policy's other settings held at its best."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from ...contender import OutOfTime, Run
from ...findings import Chart, Series
from ...problem import ContenderTrials
from ...space import Float, Params
from .charts import banded
from .contenders import PolicyContender
from .simulation import Simulation

_SWEPT = {"epsilon": ("epsilon_greedy", "epsilon_softmax"), "temperature": ("softmax", "epsilon_softmax")}
_LABELS = {"epsilon": "ε", "temperature": "temperature"}
_POINTS = 13


def _episodes(simulation: Simulation) -> int:
    return max(simulation.episodes // 8, 64)


def episodes_needed(simulation: Simulation, name: str) -> int:
    curves = sum(name in names for names in _SWEPT.values()) + (name == "epsilon_greedy")
    return curves * _POINTS * _episodes(simulation)


def curves(
    policies: Mapping[str, PolicyContender], searches: Sequence[ContenderTrials], run: Run
) -> list[Chart]:
    """They are played on the search's seeds, and left out when time is up."""
    charts = []
    with suppress(OutOfTime):
        for parameter, names in _SWEPT.items():
            series = [
                _sweep(label, policies[search.name], params, parameter, run)
                for search in searches
                if search.name in names
                for label, params in _variants(search).items()
            ]
            if series:
                chart = Chart(
                    title=f"Regret against {_LABELS[parameter]}",
                    note="Other settings stay at each policy's best. Bands are 95% intervals of the mean.",
                    section="How the settings matter",
                    kind="line",
                    series=series,
                    x_label=_LABELS[parameter],
                    y_label="mean regret",
                    log_x=True,
                )
                charts.append(chart)
    return charts


def _variants(search: ContenderTrials) -> dict[str, Params]:
    best = search.best.params
    if "half_life" not in best:
        return {search.name: best}
    fixed = {key: value for key, value in best.items() if key != "half_life"}
    return {search.name: best, f"{search.name}, fixed ε": fixed}


def _sweep(label: str, policy: PolicyContender, params: Params, parameter: str, run: Run) -> Series:
    values = policy.space.ranges[parameter]
    assert isinstance(values, Float)
    points, episodes = np.geomspace(values.low, values.high, _POINTS), range(_episodes(policy.simulation))
    regrets = [policy.play(params | {parameter: point}, episodes, run).regrets for point in points]
    return banded(label, points, np.mean(regrets, axis=1), np.var(regrets, axis=1), len(episodes))
