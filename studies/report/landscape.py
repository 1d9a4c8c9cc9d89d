"""The score over a contender's search space: Optuna's slice, contour and parallel plots, restyled."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from optuna import visualization
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial

from ...objectives.formatting import plot_text
from ..search.plan import plan_of
from .colours import GREY
from .figure import axis_for, placed, rings, shortened, thinned
from .history import poor_value, score_axis
from .optuna_plots import as_study, plotted
from .panel import Panel
from .study_data import Aim, is_scored

_MIN_FOR_SLICES, _MIN_FOR_PARALLELS, _MIN_FOR_A_CONTOUR = 8, 15, 25
_MAX_SLICES, _MAX_PARALLELS = 6, 4
_MAX_POINTS = 400
_MAX_LINES = 100
"""Also of a contour's trials: its size grows with their square, and is 2 MB at 400."""


def landscape(
    trials: Sequence[FrozenTrial], chosen: FrozenTrial, names: Sequence[str], aim: Aim, colour: str
) -> list[Panel]:
    """Each plot that there are enough trials for. `names` has the most important parameters first."""
    best_first = sorted(filter(is_scored, trials), key=aim.loss)
    names = [
        name
        for name in names
        if len(_having(trials, name)) >= _MIN_FOR_SLICES and len(_having(best_first, name)) > 3
    ][: 2 * _MAX_SLICES]
    unscored = [trial for trial in trials if not is_scored(trial)]
    panels = [_slice(best_first, unscored, chosen, name, aim, colour) for name in names[:_MAX_SLICES]]
    for pair in combinations(names, 2):
        both = thinned(_having(best_first, *pair), _MAX_LINES)
        if len(both) >= _MIN_FOR_A_CONTOUR and all(_spreads(both, name) for name in pair):
            panels += [_contour(both, chosen, sorted(pair), aim, colour)] * _differ(both, aim)
            break
    common = [name for name in names if len(_having(best_first, name)) == len(best_first)][:_MAX_PARALLELS]
    if len(common) > 1 and len(best_first) >= _MIN_FOR_PARALLELS and _differ(best_first, aim):
        panels.append(_parallels(thinned(best_first, _MAX_LINES), common, aim, colour))
    return panels


def _having(trials: Sequence[FrozenTrial], *names: str) -> list[FrozenTrial]:
    """Those with these parameters, on the scale on which the first of them has each."""

    def scales(trial: FrozenTrial) -> list[Any]:
        return [getattr(trial.distributions[name], "log", "choices") for name in names]

    having = [trial for trial in trials if all(name in trial.params for name in names)]
    return [trial for trial in having if scales(trial) == scales(having[0])]


def _is_choice(trial: FrozenTrial, name: str) -> bool:
    return isinstance(trial.distributions[name], CategoricalDistribution)


def _spreads(trials: Sequence[FrozenTrial], name: str) -> bool:
    return not _is_choice(trials[0], name) and len({trial.params[name] for trial in trials}) > 1


def _differ(best_first: Sequence[FrozenTrial], aim: Aim) -> bool:
    return aim.loss(best_first[0]) < aim.loss(best_first[-1])


def _values(trials: Sequence[FrozenTrial], name: str) -> list[Any]:
    return [str(each.params[name]) if _is_choice(each, name) else each.params[name] for each in trials]


def _axis(trials: Sequence[FrozenTrial], name: str, title: str) -> dict[str, Any]:
    is_log = getattr(trials[0].distributions[name], "log", False)
    return axis_for(title, sorted(_values(trials, name)), log=is_log)


def _capped(trials: Sequence[FrozenTrial], aim: Aim) -> Any:
    """As a study without outliers, which would take up the whole scale."""
    worst = aim.sign * poor_value(trials, aim)
    return as_study(trials, (aim.sign * min(aim.loss(trial), worst) for trial in trials), aim.direction)


def _slice(
    best_first: Sequence[FrozenTrial],
    unscored: Sequence[FrozenTrial],
    chosen: FrozenTrial,
    name: str,
    aim: Aim,
    colour: str,
) -> Panel:
    having = _having([*best_first, *unscored], name)
    shown = thinned([trial for trial in having if is_scored(trial)], _MAX_POINTS)
    plot = plotted(
        visualization.plot_slice, as_study(shown, map(aim.value, shown), aim.direction), params=[name]
    )
    x_axis, dots = _axis(having, name, ""), plot["data"][0]
    shown = [shown[place] for place in dots["marker"]["color"]]  # Optuna sorts them, and shades by number.
    dots |= {
        "x": placed(_values(shown, name), x_axis),
        "customdata": [trial.number for trial in shown],
        "hovertemplate": "#%{customdata}: %{x}, %{y}<extra></extra>",
        "marker": {"color": colour, "size": 6, "opacity": 0.6},
    }
    ringed = [
        trial
        for trial in having
        if trial.number in (chosen.number, plan_of(chosen).promoted_from) and is_scored(trial)
    ]
    ticks = placed(
        _values(thinned([each for each in having if not is_scored(each)], _MAX_POINTS), name), x_axis
    )
    plot["data"] = [
        dots,
        rings(placed(_values(ringed, name), x_axis), list(map(aim.value, ringed)), colour),
        {"x": ticks, "y": [0] * len(ticks), "yaxis": "y2", "mode": "markers", "hoverinfo": "x"}
        | {"marker": {"symbol": "line-ns-open", "size": 8, "color": GREY}},
    ]
    y_axis = score_axis([best_first], aim)[0] | {"domain": [0, 0.92]}
    plot["layout"] = {"xaxis": x_axis, "yaxis": y_axis, "yaxis2": {"domain": [0.93, 1], "visible": False}}
    return Panel(title=f"Slice: {name}", view="plot", content=plot, size="third")


def _contour(
    trials: Sequence[FrozenTrial], chosen: FrozenTrial, pair: list[str], aim: Aim, colour: str
) -> Panel:
    plot = plotted(visualization.plot_contour, _capped(trials, aim), params=pair)
    surface, dots, *_ = plot["data"]
    surface |= {
        "colorscale": [[0, colour], [1, "#f7f9fa"]],
        "reversescale": aim.sign < 0,
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "line": {"width": 0},
    }
    dots["marker"] = {"color": "#1b2733", "size": 4, "opacity": 0.6}
    x, y = ([chosen.params[name]] if {*pair} <= chosen.params.keys() else [] for name in pair)
    plot["data"] = [surface, dots, rings(x, y, "#1b2733")]
    for key, name in zip(("xaxis", "yaxis"), pair, strict=True):
        plot["layout"][key] |= _axis(trials, name, name)
    note = f"Deeper is a better {aim.label}. The other settings vary too, so trust only the broad slopes."
    return Panel(title=f"Contour: {' and '.join(pair)}", note=note, view="plot", content=plot)


def _parallels(best_first: Sequence[FrozenTrial], names: list[str], aim: Aim, colour: str) -> Panel:
    study = _capped(best_first, aim)
    plot = plotted(visualization.plot_parallel_coordinate, study, params=names, target_name=aim.label)
    lines = [trace for trace in plot["data"] if trace["mode"] == "lines"]
    # The first axis holds the score. The best lines go last, so that they lie on top.
    plot["data"] = lines = sorted(lines, key=lambda trace: -aim.sign * trace["y"][0])
    good = max(len(lines) // 10, 3)
    for place, trace in enumerate(lines, good - len(lines)):
        trace |= (
            {"line": {"color": colour, "width": 2}, "opacity": 0.9}
            if place >= 0
            else {"line": {"color": GREY, "width": 1}, "opacity": 0.25}
        )
    layout = plot["layout"]
    layout["annotations"] = [
        each | {"font": {}, "xanchor": "center", "xshift": 0, "yshift": 10 if each["y"] else -10}
        for each in layout["annotations"]
        if min(each["y"], 1 - each["y"]) < 1e-9
    ]
    labels = [plot_text(shortened(label, 14)) for label in (aim.label, *sorted(names))]
    layout["xaxis"] |= {"ticktext": labels, "showline": False, "range": [-0.4, len(names) + 0.4]}
    layout["yaxis"]["range"] = [-0.12, 1.12]
    note = f"A line for each trial; the best {good} are in colour."
    return Panel(title="Parallel coordinates", note=note, view="plot", content=plot)
