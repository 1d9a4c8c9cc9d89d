"""The score over a contender's search space: slices, a contour and parallel coordinates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial

from ...objectives.formatting import cell, plot_text
from .colours import GREY, translucent
from .figure import Trace, axis, axis_for, category_axis, compact, figure, labels, shortened, thinned
from .history import poor_loss, score_axis
from .panel import Panel
from .study_data import Aim, is_scored

_MIN_FOR_SLICES, _MIN_FOR_PARALLELS, _MIN_FOR_A_CONTOUR = 8, 15, 25
_MAX_PARAMETERS = 6
_MAX_POINTS, _MAX_LINES = 400, 150
_GRID = 32


@dataclass(frozen=True)
class Dimension:
    """A parameter, over the values that the trials took."""

    name: str
    choices: list[str] | None = None
    low: float = 0.0
    high: float = 1.0
    log: bool = False
    values: Sequence[float] = ()

    @classmethod
    def of(cls, name: str, trials: Sequence[FrozenTrial]) -> Self:
        having = [trial for trial in trials if name in trial.params]
        ranges: list[Any] = [trial.distributions[name] for trial in having]
        values = [trial.params[name] for trial in having]
        if any(isinstance(each, CategoricalDistribution) for each in ranges):
            taken = set(map(str, values))
            choices = dict.fromkeys(map(str, [*getattr(ranges[0], "choices", ()), *values]))
            return cls(name, [each for each in choices if each in taken])
        return cls(name, None, min(values), max(values), all(each.log for each in ranges), values)

    @property
    def axis(self) -> dict[str, Any]:
        if self.choices:
            return category_axis(self.name, self.choices)
        return axis_for(self.name, self.values, log=self.log)

    def coordinates(self, trials: Sequence[FrozenTrial]) -> list[Any]:
        values = [trial.params[self.name] for trial in trials]
        return labels(map(str, values)) if self.choices else compact(values)

    def share(self, value: Any) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        if self.choices:
            return self.choices.index(str(value)) / max(len(self.choices) - 1, 1)
        low, high, value = (math.log(each) if self.log else each for each in (self.low, self.high, value))
        return (value - low) / (high - low) if high > low else 0.5

    def grid(self) -> list[float]:
        return compact((np.geomspace if self.log else np.linspace)(self.low, self.high, _GRID).tolist())

    def ticks(self) -> list[tuple[float, str]]:
        if self.choices:
            return [(self.share(each), shortened(each, 10)) for each in thinned(self.choices, 6)]
        return [(0.0, cell(self.low, 3)), (1.0, cell(self.high, 3))]


def landscape(trials: Sequence[FrozenTrial], names: Sequence[str], aim: Aim, colour: str) -> list[Panel]:
    """Each plot that there are enough trials for. `names` has the most important parameters first."""
    scored = [trial for trial in trials if is_scored(trial)]
    best_first, unscored = sorted(scored, key=aim.loss), [trial for trial in trials if not is_scored(trial)]
    common = [
        name
        for name in names
        if len(_having(trials, name)) >= _MIN_FOR_SLICES and len(_having(scored, name)) > 3
    ]
    dimensions = [Dimension.of(name, scored) for name in common[: 2 * _MAX_PARAMETERS]]
    shown = dimensions[:_MAX_PARAMETERS]
    panels = [
        _slice(_having(best_first, name), _having(unscored, name), Dimension.of(name, trials), aim, colour)
        for name in common[:_MAX_PARAMETERS]
    ]
    for x, y in combinations([each for each in dimensions if not each.choices and each.high > each.low], 2):
        both = _having(best_first, x.name, y.name)
        if len(both) >= _MIN_FOR_A_CONTOUR and aim.loss(both[0]) < aim.loss(both[-1]):
            panels.append(_contour(both, x, y, aim, colour))
            break
    if len(shown) > 1 and len(scored) >= _MIN_FOR_PARALLELS:
        panels.append(_parallels(best_first, shown, aim, colour))
    return panels


def _having(trials: Sequence[FrozenTrial], *names: str) -> list[FrozenTrial]:
    return [trial for trial in trials if all(name in trial.params for name in names)]


def _points(trials: Sequence[FrozenTrial], x: list[Any], y: list[Any], marker: dict[str, Any]) -> Trace:
    hover = "#%{customdata}: %{x}, %{y}<extra></extra>"
    numbers = [trial.number for trial in trials]
    return {
        "x": x,
        "y": y,
        "customdata": numbers,
        "hovertemplate": hover,
        "mode": "markers",
        "marker": marker,
    }


def _ring(x: list[Any], y: list[Any]) -> Trace:
    marker = {"symbol": "circle-open", "size": 13, "color": "#1b2733", "line": {"width": 1.5}}
    return {"x": x[:1], "y": y[:1], "mode": "markers", "marker": marker, "hoverinfo": "skip"}


def _slice(
    best_first: list[FrozenTrial], unscored: list[FrozenTrial], dimension: Dimension, aim: Aim, colour: str
) -> Panel:
    shown = thinned(best_first, _MAX_POINTS)
    x, y = dimension.coordinates(shown), compact(map(aim.value, shown))
    traces = [_points(shown, x, y, {"color": colour, "size": 6, "opacity": 0.55}), _ring(x, y)]
    y_axis, layout = score_axis([best_first], aim)[0], {}
    if unscored:
        ticks = dimension.coordinates(thinned(unscored, _MAX_POINTS))
        marker = {"symbol": "line-ns-open", "size": 8, "color": GREY}
        traces.append(
            {
                "x": ticks,
                "y": [0] * len(ticks),
                "yaxis": "y2",
                "mode": "markers",
                "marker": marker,
                "hoverinfo": "x",
            }
        )
        y_axis["domain"], layout["yaxis2"] = [0, 0.92], {"domain": [0.93, 1], "visible": False}
    plot = figure(traces, dimension.axis | {"title": {"text": ""}}, y_axis, **layout)
    return Panel(title=f"Slice: {dimension.name}", view="plot", content=plot, size="third")


def _contour(best_first: list[FrozenTrial], x: Dimension, y: Dimension, aim: Aim, colour: str) -> Panel:
    """A Gaussian-weighted mean of the trials. Interpolating would draw the other settings' noise as hills."""
    losses = np.array([aim.loss(trial) for trial in best_first])
    values = aim.sign * np.minimum(losses, poor_loss(losses))
    width = max(0.35 * len(values) ** -0.25, 0.04)
    across, up = (
        np.exp(-0.5 * ((np.linspace(0, 1, _GRID)[:, None] - shares) / width) ** 2)
        for shares in ([each.share(trial.params[each.name]) for trial in best_first] for each in (x, y))
    )
    weights = up @ across.T
    means = (up * values) @ across.T / np.maximum(weights, 1e-300)
    surface = {
        "type": "contour",
        "x": x.grid(),
        "y": y.grid(),
        "z": [compact(row) for row in np.where(weights > 0.05, means, None).tolist()],  # pyright: ignore
        "colorscale": [[0, colour], [1, "#f7f9fa"]],
        "reversescale": aim.sign < 0,
        "connectgaps": False,
        "ncontours": 10,
        "line": {"width": 0.5, "color": "white"},
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "hoverinfo": "skip",
    }
    shown = thinned(best_first, _MAX_POINTS)
    at = x.coordinates(shown), y.coordinates(shown)
    dots = _points(shown, *at, {"color": "#1b2733", "size": 4, "opacity": 0.5})
    return Panel(
        title=f"Contour: {x.name} and {y.name}",
        note=f"Smoothed {aim.label}; deeper is better. Blank where no trial is near.",
        view="plot",
        content=figure([surface, dots, _ring(*at)], *(each.axis | {"showgrid": False} for each in (x, y))),
    )


def _parallels(best_first: list[FrozenTrial], dimensions: list[Dimension], aim: Aim, colour: str) -> Panel:
    """Drawn as plain lines: Plotly's own needs WebGL and eval, and does not print."""
    poor = aim.sign * poor_loss(np.array([aim.loss(trial) for trial in best_first]))
    low, high = sorted([aim.value(best_first[0]), poor])
    score = Dimension(aim.label, None, low, high)

    def lines(trials: Sequence[FrozenTrial], shade: str, width: float) -> Trace:
        heights = []
        for trial in thinned(trials, _MAX_LINES):
            heights += [
                round(each.share(trial.params[each.name]), 3) if each.name in trial.params else None
                for each in dimensions
            ]
            heights += [round(min(max(score.share(aim.value(trial)), 0), 1), 3), None]
        places = [*range(len(dimensions) + 1), None] * (len(heights) // (len(dimensions) + 2))
        line = {"color": shade, "width": width}
        return {"x": places, "y": heights, "mode": "lines", "line": line, "hoverinfo": "skip"}

    good = min(max(len(best_first) // 10, 3), 30)
    traces = [
        lines(best_first[good:], translucent(GREY, 0.22), 1),
        lines(best_first[1:good], translucent(colour, 0.6), 1.5),
        lines(best_first[:1], colour, 3.5),
    ]
    axes = [*dimensions, score]
    shifts = {0.0: -10, 1.0: 10}
    ticks = [
        {
            "x": place,
            "y": height,
            "text": plot_text(label),
            "showarrow": False,
            "yshift": shifts.get(height, 0),
        }
        | {"bgcolor": "rgba(255,255,255,0.8)", "font": {"size": 10}}
        for place, each in enumerate(axes)
        for height, label in each.ticks()
    ]
    names = {
        "tickvals": list(range(len(axes))),
        "ticktext": [plot_text(shortened(each.name, 18)) for each in axes],
    }
    x_axis = axis(range=[-0.5, len(axes) - 0.5], showline=False, gridcolor="#b6bfc8", **names)
    return Panel(
        title="Parallel coordinates",
        note=f"A line for each trial: the best {good} in colour, the very best bold.",
        view="plot",
        content=figure(traces, x_axis, axis(range=[-0.1, 1.1], visible=False), annotations=ticks),
    )
