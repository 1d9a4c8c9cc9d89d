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
    Trace,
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
_MIN_FOR_SLICES = 8
_MIN_FOR_PARALLELS = 15
_MIN_FOR_A_CONTOUR = 25
_MAX_SLICES = 6
_MAX_IMPORTANCES = 15
_MAX_PARALLELS = 4
_MAX_CHOICES_NAMED = 6
_MAX_LABEL_LENGTH = 14
_MAX_POINTS = 400
_MAX_LINES = 100
"""This also bounds a contour's trials, as its size grows with their square."""
_MIN_LINES_IN_COLOUR = 3
_PIXELS_AN_AXIS = 100
_NEAR_BLACK = "#1b2733"
_HOW_TO_READ = (
    "Plots show search scores, without outliers. A ring marks the trial whose settings are listed. Ticks "
    "above a slice are trials without a full score, such as pruned ones."
)
_OF_CHEAP_TRIALS = " These are the scores of the cheap trials, of which it had more than of full ones."
_OF_BLENDS = "Built after the search from the best trials of the other contenders, each with a weight."


def contender_sections(study: StudyData) -> list[Section]:
    """Contenders with nothing to plot share one section, and so do blends."""
    blends = Section("Ensembles", [], _OF_BLENDS)
    brief = Section("Best settings", [])
    with_plots = []
    for name, row in study.rows.items():
        colour = study.palette[name]
        if blend_members(name, row["params"], study.trials):
            weights = sorted(row["params"].items(), key=lambda pair: -pair[1])
            blends.panels.append(table(name, ["trial", "weight"], weights, colour=colour))
            continue
        section = _contender_section(study, name, row["params"])
        others = section.panels[1:]
        if section.panels and len(study.rows) > 1 and not any(panel.content for panel in others):
            settings = section.panels[0]
            settings.title = name
            settings.colour = colour
            settings.note += "".join(f" Importances: {panel.note}" for panel in others)
            brief.panels.append(settings)
        else:
            with_plots.append(section)
    return [blends, brief, *with_plots]


def _contender_section(study: StudyData, name: str, judged_params: dict[str, Any] | None) -> Section:
    trials = study.trials.get(name, [])
    colour = study.palette[name]
    section = Section(name, [], colour=colour)
    scored = list(filter(is_scored, trials))
    candidates = scored
    if not scored and judged_params is not None:
        # On a large table or a short budget, even the winner may have had only trials on samples.
        candidates = list(filter(is_cheap, trials))
    tuned = [trial for trial in candidates if trial.params]
    if not tuned:
        return section
    # The verdict's choice need not have the best search score: it may be older, or checked for luck.
    judged = [trial for trial in tuned if plain(trial.params) == judged_params]

    cheapest = [trial for trial in trials if is_cheap(trial) and not plan_of(trial).rung]
    is_screened = len(cheapest) > len(scored) or not scored
    if is_screened:
        scored = cheapest
        unscored = []
    else:
        unscored = [trial for trial in trials if not is_scored(trial) and not plan_of(trial).is_screen]

    parameters = Parameters(trials, [aim.sign for aim in study.aims])
    for aim in study.aims:
        chosen = min(judged or tuned, key=aim.loss)
        suffix = f" for {aim.label}" if len(study.aims) > 1 else ""
        landscape = Landscape(scored, unscored, chosen, aim, colour, parameters.importances(aim.place))
        section.panels.append(_settings_table(f"Best settings{suffix}", chosen, is_judged=bool(judged)))
        section.panels += landscape.panels(suffix)
    if any(panel.view == "plot" for panel in section.panels):
        section.note = _HOW_TO_READ
        if is_screened:
            section.note += _OF_CHEAP_TRIALS
    return section


def _settings_table(title: str, trial: FrozenTrial, *, is_judged: bool) -> Panel:
    rows = []
    for name, value in trial.params.items():
        shown = "None" if value is None else value
        rows.append([name, shown, describe(trial.distributions[name])])
    role = "which the verdict judged" if is_judged else "the best so far"
    note = f"Trial #{trial.number}, {role}."
    return table(title, ["parameter", "value", "searched"], rows, note=note, size="half")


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
        scored = self.scored
        shares = self.importances.shares
        candidates = shares or _varied(scored)
        names = list(filter(self._has_enough_trials, candidates))[: 2 * _MAX_SLICES]
        panels = []
        if len(self.chosen.params) > 1 or shares:
            panels.append(self._ranking(f"Hyperparameter importances{suffix}"))
        panels += map(self._slice, names[:_MAX_SLICES])
        if contour := self._first_contour(names):
            panels.append(contour)
        common = [name for name in names if len(_having(scored, name)) == len(scored)][:_MAX_PARALLELS]
        if len(common) > 1 and len(scored) >= _MIN_FOR_PARALLELS and self._scores_differ(scored):
            panels.append(self._parallels(thinned(scored, _MAX_LINES), sorted(common)))
        return panels

    def _has_enough_trials(self, name: str) -> bool:
        if len(_having(self.scored + self.unscored, name)) < _MIN_FOR_SLICES:
            return False
        return len(_having(self.scored, name)) >= _MIN_SCORED

    def _first_contour(self, names: Sequence[str]) -> Panel | None:
        """The contour of the first two numeric parameters that enough trials share, unless it is flat."""
        for pair in combinations(names, 2):
            both = thinned(_having(self.scored, *pair), _MAX_LINES)
            if len(both) >= _MIN_FOR_A_CONTOUR and all(_is_varied_number(both, name) for name in pair):
                if not self._scores_differ(both):
                    return None
                return self._contour(both, *sorted(pair))
        return None

    def _ranking(self, title: str) -> Panel:
        shares, note = self.importances
        if not shares:
            return Panel(title, note=note)
        note = f"How much each moves the score, over the whole of the ranges. {note}"
        if len(shares) > _MAX_IMPORTANCES:
            note += f" The first {_MAX_IMPORTANCES} of {len(shares):,}."
        shown = list(shares.items())[:_MAX_IMPORTANCES]
        rows = {name: [Mark(100 * share, None, self.colour, f"{share:.0%}")] for name, share in shown}
        return strips(title, rows, "share of importance, %", note=note)

    def _slice(self, name: str) -> Panel:
        every = _having(self.scored + self.unscored, name)
        scored = _having(self.scored, name)
        unscored = every[len(scored) :]
        shown = thinned(scored, _MAX_POINTS)
        ticks = _values(thinned(unscored, _MAX_POINTS), name)
        numbers = (self.chosen.number, plan_of(self.chosen).promoted_from)
        ringed = [trial for trial in scored if trial.number in numbers]
        dots = markers(_values(shown, name), map(self.aim.value, shown), self.colour, 6, opacity=0.6)
        ring = rings(_values(ringed, name), map(self.aim.value, ringed), self.colour)
        rug = markers(ticks, [0] * len(ticks), GREY, 8, symbol="line-ns-open")
        traces = [dots | trial_hover(shown), ring, rug | {"yaxis": "y2", "hoverinfo": "x"}]
        y_axis, _ = score_axis([self.scored], self.aim)
        y_axis["domain"] = [0, 0.92]
        layout = {"yaxis2": {"domain": [0.93, 1], "visible": False}}
        return plot(f"Slice: {name}", traces, _axis(every, name, ""), y_axis, layout, size="third")

    def _contour(self, trials: Sequence[FrozenTrial], x_name: str, y_name: str) -> Panel:
        x = _values(trials, x_name)
        y = _values(trials, y_name)
        columns = sorted(set(x))
        rows = sorted(set(y))
        grid = np.full((len(rows), len(columns)), np.inf)
        cells = (np.searchsorted(rows, y), np.searchsorted(columns, x))
        np.minimum.at(grid, cells, self._losses(trials))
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
        ring = rings(_values(ringed, x_name), _values(ringed, y_name), _NEAR_BLACK)
        dots = markers(x, y, _NEAR_BLACK, 4, opacity=0.6) | trial_hover(trials)
        note = f"Deeper is a better {self.aim.label}. "
        note += "The other settings vary too, so trust only the broad slopes."
        x_axis = _axis(trials, x_name, x_name)
        y_axis = _axis(trials, y_name, y_name)
        return plot(f"Contour: {x_name} and {y_name}", [surface, dots, ring], x_axis, y_axis, note=note)

    def _parallels(self, trials: Sequence[FrozenTrial], names: list[str]) -> Panel:
        """A vertical axis from 0 to 1 for the score and for each parameter, with the best lines on top."""
        scores = (self.aim.sign * self._losses(trials)).tolist()
        columns = [(scores, scores)]
        for name in names:
            columns.append((_values(trials, name), [_position(trial, name) for trial in trials]))
        heights_by_axis = []
        labels = []
        for place, (values, positions) in enumerate(columns):
            heights = np.interp(positions, [min(positions), max(positions)], [0, 1]).round(4).tolist()
            heights_by_axis.append(heights)
            labels += _labels_of_an_axis(place, heights, values)

        in_colour = max(len(trials) // 10, _MIN_LINES_IN_COLOUR)
        lines = self._lines(heights_by_axis, in_colour)
        x_axis = named_ticks(
            [self.aim.label, *names], _MAX_LABEL_LENGTH, showline=False, range=[-0.4, len(names) + 0.4]
        )
        y_axis = axis(visible=False, range=[-0.12, 1.12])
        min_width = _PIXELS_AN_AXIS * len(columns)
        layout = {"annotations": labels, "hovermode": False, "meta": {"min_width": min_width}}
        note = f"A line for each trial; the best {in_colour} are in colour."
        return plot("Parallel coordinates", lines, x_axis, y_axis, layout, note=note)

    def _lines(self, heights_by_axis: Sequence[Sequence[float]], in_colour: int) -> list[Trace]:
        """A line for each trial. The first `in_colour` trials are drawn last, to lie on top."""
        coloured = {"line": {"color": self.colour, "width": 2}, "opacity": 0.9}
        grey = {"line": {"color": GREY, "width": 1}, "opacity": 0.25}
        lines = [{"y": y, "mode": "lines"} for y in zip(*heights_by_axis, strict=True)]
        below = [line | grey for line in lines[in_colour:]]
        on_top = [line | coloured for line in reversed(lines[:in_colour])]
        return below + on_top

    def _scores_differ(self, best_first: Sequence[FrozenTrial]) -> bool:
        return self.aim.loss(best_first[0]) < self.aim.loss(best_first[-1])

    def _losses(self, trials: Sequence[FrozenTrial]) -> np.ndarray:
        """With outliers capped, as they would take up the whole scale."""
        losses = np.array(list(map(self.aim.loss, trials)))
        return np.minimum(losses, worst_inlier(losses))


def _labels_of_an_axis(place: int, heights: Sequence[float], values: Sequence[Any]) -> list[dict[str, Any]]:
    """Annotations for both ends of a parallel axis, and for each choice if there are few."""
    ticks = dict(zip(heights, values, strict=True))
    labels = []
    for y, value in ticks.items():
        is_an_end = y in (0, 1)
        is_named_choice = isinstance(value, str) and len(ticks) <= _MAX_CHOICES_NAMED
        if is_an_end or is_named_choice:
            text = plot_text(shortened(cell(value, 3), _MAX_LABEL_LENGTH))
            shift = 10 if y else -10
            labels.append({"x": place, "y": y, "yshift": shift, "text": text, "showarrow": False})
    return labels


def _varied(trials: Sequence[FrozenTrial]) -> list[str]:
    """The parameters that took more than one value."""
    seen: dict[str, set[Any]] = {}
    for trial in trials:
        for name, value in trial.params.items():
            key = value if isinstance(value, float) else repr(value)
            seen.setdefault(name, set()).add(key)
    return [name for name, values in seen.items() if len(values) > 1]


def _scale(trial: FrozenTrial, name: str) -> str:
    distribution = trial.distributions[name]
    if isinstance(distribution, CategoricalDistribution):
        return "choices"
    return "log" if getattr(distribution, "log", False) else "linear"


def _having(trials: Sequence[FrozenTrial], *names: str) -> list[FrozenTrial]:
    """The trials that have these parameters, each on the same scale as in the first such trial."""
    having = list(trials)
    for name in names:
        having = [trial for trial in having if name in trial.params]
        having = [trial for trial in having if _scale(trial, name) == _scale(having[0], name)]
    return having


def _is_varied_number(trials: Sequence[FrozenTrial], name: str) -> bool:
    return _scale(trials[0], name) != "choices" and len(set(_values(trials, name))) > 1


def _value(trial: FrozenTrial, name: str) -> Any:
    """A parameter's value as it is plotted: a choice as text."""
    value = trial.params[name]
    return str(value) if _scale(trial, name) == "choices" else value


def _values(trials: Sequence[FrozenTrial], name: str) -> list[Any]:
    return [_value(trial, name) for trial in trials]


def _position(trial: FrozenTrial, name: str) -> float:
    """Along the parameter's axis, where choices stand in the order in which they were declared."""
    value = trial.distributions[name].to_internal_repr(trial.params[name])
    return math.log(value) if _scale(trial, name) == "log" else value


def _axis(trials: Sequence[FrozenTrial], name: str, title: str) -> Axis:
    in_order = sorted(trials, key=lambda trial: _position(trial, name))
    return axis_for(title, _values(in_order, name), log=_scale(trials[0], name) == "log")
