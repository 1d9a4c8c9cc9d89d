"""A section for each contender: its best settings, and how the score depends on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial

from ...objectives.formatting import cell, plot_text
from ..plain import plain
from ..search.plan import plan_of
from ..search.results import is_scored
from ..search.spaces import describe
from ..verdict.parameters import Importances, Parameters
from ..verdict.record import blend_members
from .colours import GREY
from .history import score_axis, worst_inlier
from .page import Panel, Section
from .plots import (
    COLOUR_BAR,
    Axis,
    axis,
    axis_for,
    markers,
    named_ticks,
    plot,
    rings,
    shortened,
    thinned,
    trial_hover,
)
from .study_data import Aim, StudyData, is_cheap
from .tables import Mark, strips, table

_MIN_SCORED = 4
_MIN_FOR_SLICES, _MIN_FOR_PARALLELS, _MIN_FOR_A_CONTOUR = 8, 15, 25
_MAX_SLICES, _MAX_IMPORTANCES, _MAX_PARALLELS = 6, 15, 4
_MAX_CHOICES_NAMED = 6
_MAX_POINTS, _MAX_LINES = 400, 100
"""The second also bounds a contour's trials, as its size grows with their square."""
_HOW_TO_READ = (
    "Plots show search scores, without outliers. A ring marks the trial whose settings are listed. Ticks "
    "above a slice are trials without a full score, such as pruned ones."
)
_OF_CHEAP_TRIALS = " These are the scores of the cheap trials, of which it had more than of full ones."
_OF_BLENDS = "Built after the search from the best trials of the other contenders, each with a weight."


def contender_sections(study: StudyData) -> list[Section]:
    """Contenders with nothing to plot share one section, and so do blends."""
    blends, brief, own = Section("Ensembles", [], _OF_BLENDS), Section("Best settings", []), []
    for name, row in study.rows.items():
        colour = study.palette[name]
        if blend_members(name, row["params"], study.trials):
            weights = sorted(row["params"].items(), key=lambda each: -each[1])
            blends.panels.append(table(name, ["trial", "weight"], weights, colour=colour))
            continue
        section = _contender_section(study, name, row["params"])
        others = section.panels[1:]
        if section.panels and len(study.rows) > 1 and not any(panel.content for panel in others):
            settings = section.panels[0]
            settings.title, settings.colour = name, colour
            settings.note += "".join(f" Importances: {panel.note}" for panel in others)
            brief.panels.append(settings)
        else:
            own.append(section)
    return [blends, brief, *own]


def _contender_section(study: StudyData, name: str, judged_params: dict[str, Any] | None) -> Section:
    trials, section = study.trials.get(name, []), Section(name, [], colour=study.palette[name])
    scored, cheap = (
        list(filter(is_scored, trials)),
        [each for each in trials if is_cheap(each) and not plan_of(each).rung],
    )
    # On a large table or a short budget, even the winner may have had only trials on samples.
    is_judged = judged_params is not None
    samples = [each for each in trials if is_cheap(each)] if is_judged and not scored else []
    if not (tuned := [trial for trial in scored or samples if trial.params]):
        return section
    # The verdict's choice need not have the best search score: it may be older, or checked for luck.
    judged = [trial for trial in tuned if plain(trial.params) == judged_params]
    unscored = [trial for trial in trials if not is_scored(trial) and not plan_of(trial).is_screen]
    if is_screened := len(cheap) > len(scored) or not scored:
        scored, unscored = cheap, []
    parameters = Parameters(trials, [aim.sign for aim in study.aims])
    for aim in study.aims:
        chosen, suffix = min(judged or tuned, key=aim.loss), f" for {aim.label}" if study.aims[1:] else ""
        rows = [
            [key, "None" if value is None else value, describe(chosen.distributions[key])]
            for key, value in chosen.params.items()
        ]
        note = f"Trial #{chosen.number}, " + ("which the verdict judged." if judged else "the best so far.")
        importances = parameters.importances(aim.place)
        section.panels += [
            table(f"Best settings{suffix}", ["parameter", "value", "searched"], rows, note=note, size="half"),
            *Landscape(scored, unscored, chosen, aim, study.palette[name], importances).panels(suffix),
        ]
    if any(panel.view == "plot" for panel in section.panels):
        section.note = _HOW_TO_READ + (_OF_CHEAP_TRIALS if is_screened else "")
    return section


@dataclass
class Landscape:
    """The score over one contender's search space."""

    scored: list[FrozenTrial]
    unscored: list[FrozenTrial]
    chosen: FrozenTrial
    aim: Aim
    colour: str
    importances: Importances

    def __post_init__(self) -> None:
        self.scored = sorted(self.scored, key=self.aim.loss)

    def panels(self, suffix: str = "") -> list[Panel]:
        """Each plot that there are enough trials for, of the most important parameters."""
        scored, shares = self.scored, self.importances.shares
        names = [
            name
            for name in shares or _varied(scored)
            if len(_having(scored + self.unscored, name)) >= _MIN_FOR_SLICES
            and len(_having(scored, name)) >= _MIN_SCORED
        ][: 2 * _MAX_SLICES]
        title = f"Hyperparameter importances{suffix}"
        panels = [self._ranking(title)] if len(self.chosen.params) > 1 or shares else []
        panels += map(self._slice, names[:_MAX_SLICES])
        for pair in combinations(names, 2):
            both = thinned(_having(scored, *pair), _MAX_LINES)
            if len(both) >= _MIN_FOR_A_CONTOUR and all(_is_varied_number(both, name) for name in pair):
                panels += [self._contour(both, *sorted(pair))] if self._scores_differ(both) else []
                break
        common = [name for name in names if len(_having(scored, name)) == len(scored)][:_MAX_PARALLELS]
        if len(common) > 1 and len(scored) >= _MIN_FOR_PARALLELS and self._scores_differ(scored):
            panels.append(self._parallels(thinned(scored, _MAX_LINES), sorted(common)))
        return panels

    def _ranking(self, title: str) -> Panel:
        shares, note = self.importances
        if not shares:
            return Panel(title, note=note)
        note = f"How much each moves the score, over the whole of the ranges. {note}"
        note += f" The first {_MAX_IMPORTANCES} of {len(shares):,}." if len(shares) > _MAX_IMPORTANCES else ""
        shown = list(shares.items())[:_MAX_IMPORTANCES]
        rows = {name: [Mark(100 * share, None, self.colour, f"{share:.0%}")] for name, share in shown}
        return strips(title, rows, "share of importance, %", note=note)

    def _slice(self, name: str) -> Panel:
        every, scored = _having(self.scored + self.unscored, name), _having(self.scored, name)
        shown, ticks = thinned(scored, _MAX_POINTS), _values(thinned(every[len(scored) :], _MAX_POINTS), name)
        numbers = self.chosen.number, plan_of(self.chosen).promoted_from
        ringed = [trial for trial in scored if trial.number in numbers]
        dots = markers(_values(shown, name), map(self.aim.value, shown), self.colour, 6, opacity=0.6)
        ring = rings(_values(ringed, name), map(self.aim.value, ringed), self.colour)
        rug = markers(ticks, [0] * len(ticks), GREY, 8, symbol="line-ns-open")
        traces = [dots | trial_hover(shown), ring, rug | {"yaxis": "y2", "hoverinfo": "x"}]
        y_axis = score_axis([self.scored], self.aim)[0] | {"domain": [0, 0.92]}
        layout = {"yaxis2": {"domain": [0.93, 1], "visible": False}}
        return plot(f"Slice: {name}", traces, _axis(every, name, ""), y_axis, layout, size="third")

    def _contour(self, trials: Sequence[FrozenTrial], x_name: str, y_name: str) -> Panel:
        x, y = _values(trials, x_name), _values(trials, y_name)
        columns, rows = sorted(set(x)), sorted(set(y))
        grid = np.full((len(rows), len(columns)), np.inf)
        np.minimum.at(grid, (np.searchsorted(rows, y), np.searchsorted(columns, x)), self._losses(trials))
        surface = {
            "type": "contour",
            "x": columns,
            "y": rows,
            "z": plain(self.aim.sign * grid),
            "connectgaps": True,
            "contours": {"coloring": "heatmap"},
            "colorscale": [[0, self.colour], [1, "#f7f9fa"]],
            "reversescale": self.aim.sign < 0,
            "colorbar": COLOUR_BAR,
            "line": {"width": 0},
            "hoverinfo": "x+y+z",
        }
        ringed = _having([self.chosen], x_name, y_name)
        ring = rings(_values(ringed, x_name), _values(ringed, y_name), "#1b2733")
        traces = [surface, markers(x, y, "#1b2733", 4, opacity=0.6) | trial_hover(trials), ring]
        note = f"Deeper is a better {self.aim.label}. "
        note += "The other settings vary too, so trust only the broad slopes."
        axes = _axis(trials, x_name, x_name), _axis(trials, y_name, y_name)
        return plot(f"Contour: {x_name} and {y_name}", traces, *axes, note=note)

    def _parallels(self, trials: Sequence[FrozenTrial], names: list[str]) -> Panel:
        """A vertical axis from 0 to 1 for the score and for each parameter, with the best lines on top."""
        scores = (self.aim.sign * self._losses(trials)).tolist()
        columns = [(scores, scores)]
        columns += [(_values(trials, name), [_position(each, name) for each in trials]) for name in names]
        heights, labels = [], []
        for place, (values, positions) in enumerate(columns):
            heights.append(np.interp(positions, [min(positions), max(positions)], [0, 1]).round(4).tolist())
            ticks = dict(zip(heights[-1], values, strict=True))
            for y, value in ticks.items():
                if y in (0, 1) or (isinstance(value, str) and len(ticks) <= _MAX_CHOICES_NAMED):
                    text, shift = plot_text(shortened(cell(value, 3), 14)), 10 if y else -10
                    labels.append({"x": place, "y": y, "yshift": shift, "text": text, "showarrow": False})
        good = max(len(trials) // 10, 3)
        best = {"line": {"color": self.colour, "width": 2}, "opacity": 0.9}
        rest = {"line": {"color": GREY, "width": 1}, "opacity": 0.25}
        lines = [{"y": y, "mode": "lines"} for y in zip(*heights, strict=True)]
        lines = [line | rest for line in lines[good:]] + [line | best for line in reversed(lines[:good])]
        x_axis = named_ticks([self.aim.label, *names], 14, showline=False, range=[-0.4, len(names) + 0.4])
        y_axis = axis(visible=False, range=[-0.12, 1.12])
        layout = {"annotations": labels, "hovermode": False, "meta": {"min_width": 100 * len(columns)}}
        note = f"A line for each trial; the best {good} are in colour."
        return plot("Parallel coordinates", lines, x_axis, y_axis, layout, note=note)

    def _scores_differ(self, best_first: Sequence[FrozenTrial]) -> bool:
        return self.aim.loss(best_first[0]) < self.aim.loss(best_first[-1])

    def _losses(self, trials: Sequence[FrozenTrial]) -> np.ndarray:
        """With outliers capped, as they would take up the whole scale."""
        losses = np.array(list(map(self.aim.loss, trials)))
        return np.minimum(losses, worst_inlier(losses))


def _varied(trials: Sequence[FrozenTrial]) -> list[str]:
    """The parameters that took more than one value."""
    seen: dict[str, set[Any]] = {}
    for trial in trials:
        for name, value in trial.params.items():
            seen.setdefault(name, set()).add(value if isinstance(value, float) else repr(value))
    return [name for name, values in seen.items() if len(values) > 1]


def _scale(trial: FrozenTrial, name: str) -> str:
    distribution = trial.distributions[name]
    if isinstance(distribution, CategoricalDistribution):
        return "choices"
    return "log" if getattr(distribution, "log", False) else "linear"


def _having(trials: Sequence[FrozenTrial], *names: str) -> list[FrozenTrial]:
    """Those with these parameters, on the scale on which the first of them has each."""
    having = list(trials)
    for name in names:
        having = [trial for trial in having if name in trial.params]
        having = [trial for trial in having if _scale(trial, name) == _scale(having[0], name)]
    return having


def _is_varied_number(trials: Sequence[FrozenTrial], name: str) -> bool:
    return _scale(trials[0], name) != "choices" and len(set(_values(trials, name))) > 1


def _values(trials: Sequence[FrozenTrial], name: str) -> list[Any]:
    return [
        str(each.params[name]) if _scale(each, name) == "choices" else each.params[name] for each in trials
    ]


def _position(trial: FrozenTrial, name: str) -> float:
    """Along the parameter's axis, where choices stand in the order in which they were declared."""
    value = trial.distributions[name].to_internal_repr(trial.params[name])
    return math.log(value) if _scale(trial, name) == "log" else value


def _axis(trials: Sequence[FrozenTrial], name: str, title: str) -> Axis:
    in_order = sorted(trials, key=lambda trial: _position(trial, name))
    return axis_for(title, _values(in_order, name), log=_scale(trials[0], name) == "log")
