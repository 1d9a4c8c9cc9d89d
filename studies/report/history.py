"""How the search went: scores by trial and by time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from optuna import visualization
from optuna.trial import FrozenTrial

from ...objectives.formatting import counted, plot_text
from ..search.plan import plan_of
from .colours import Palette
from .figure import Trace, axis, figure, rings, thinned
from .optuna_plots import as_study, plotted
from .panel import Panel
from .study_data import Aim, StudyData, cheap_trials, is_scored

_MAX_POINTS = 2500
_MAX_STEPS = 300


class Moment(NamedTuple):
    """A trial, with its place in the study and the search time at which it ended."""

    place: int
    seconds: float
    trial: FrozenTrial


def moments(trials: Sequence[FrozenTrial]) -> list[Moment]:
    """The clock stands still while no trial runs, so a night between two runs takes no room."""
    spans = {
        place: (trial.datetime_start.timestamp(), trial.datetime_complete.timestamp())
        for place, trial in enumerate(trials)
        if trial.datetime_start and trial.datetime_complete
    }
    ended, idle, busy_until = {}, 0.0, 0.0
    for place, (start, end) in sorted(spans.items(), key=lambda each: each[1]):
        idle += max(start - busy_until, 0.0)
        busy_until = max(busy_until, start, end)
        ended[place] = max(start, end) - idle
    return [Moment(place + 1, ended.get(place, 0.0), trial) for place, trial in enumerate(trials)]


def history_panels(study_data: StudyData) -> list[Panel]:
    tracks: dict[str, list[Moment]] = {name: [] for name in study_data.trials}
    every = moments([trial for _, trial in study_data.in_order])
    for (name, _), moment in zip(study_data.in_order, every, strict=True):
        tracks[name].append(moment)
    if len(tracks) > 1:  # The baseline is far from the rest, and has no search to show.
        tracks.pop(study_data.spec["baseline"], None)
    plots = [plot for aim in study_data.aims for plot in progress(tracks, aim, study_data.palette)]
    return plots + _screening(tracks, study_data.aims[0], study_data.palette)


def _screening(tracks: Mapping[str, list[Moment]], aim: Aim, palette: Palette) -> list[Panel]:
    """The cheap trials' history, with a ring round those that were then run in full."""
    cheap = {
        name: [each._replace(trial=screen) for each in track for screen in cheap_trials([each.trial])]
        for name, track in tracks.items()
    }
    if not (panels := progress(cheap, aim, palette)):
        return []
    for name, track in cheap.items():
        numbers = {plan_of(each.trial).promoted_from for each in tracks[name]}
        promoted = [each for each in track if each.trial.number in numbers]
        x, y = [each.place for each in promoted], [aim.value(each.trial) for each in promoted]
        panels[0].content["data"].append(rings(x, y, palette.colour(name)) | {"legendgroup": name})
    note = (
        "A cheap trial uses fewer rows, folds or rounds, so its score compares only with others of its "
        "contender. A ring marks one that was promoted to a full trial."
    )
    return [replace(panels[0], title="Cheap and promoted trials", note=note)]


def progress(tracks: Mapping[str, list[Moment]], aim: Aim, palette: Palette) -> list[Panel]:
    """Scores and the best so far, by trial and by time."""
    scored = {name: [each for each in track if is_scored(each.trial)] for name, track in tracks.items()}
    scored = {name: track for name, track in scored.items() if track}
    if not scored:
        return []
    total = sum(map(len, scored.values()))
    y_axis, off_scale = score_axis([[each.trial for each in track] for track in scored.values()], aim)
    sampled = ", evenly sampled" if total > _MAX_POINTS else ""
    note = f"Points are completed trials{sampled}; lines, the best so far."
    note += f" Off the scale: {counted(off_scale, 'poor trial')}." if off_scale else ""
    longest = max(each.seconds for track in tracks.values() for each in track)
    unit, length = ("hours", 3600) if longest > 7200 else ("minutes", 60) if longest > 180 else ("seconds", 1)
    views = [
        ("trial", "trial", lambda moment: moment.place),
        ("time", f"{unit} of search", lambda moment: moment.seconds / length),
    ]
    panels = []
    for by, label, x_of in views:
        traces = []
        for name, track in scored.items():
            traces += _track(
                name, tracks[name], x_of, aim, palette, max(_MAX_POINTS * len(track) // total, 50)
            )
        traces.sort(key=lambda trace: trace["mode"] == "lines")  # No line is buried under others' points.
        panels.append(
            Panel(
                title=f"Search {aim.label} by {by}",
                note=note if by == "trial" else "Time in which no trial ran is left out.",
                view="plot",
                content=figure(traces, axis(label, rangemode="tozero"), y_axis),
                key=[(name, palette.colour(name)) for name in scored] if len(scored) > 1 else (),
            )
        )
    return panels


def score_axis(groups: Sequence[Sequence[FrozenTrial]], aim: Aim) -> tuple[dict[str, Any], int]:
    """An axis that outliers cannot flatten, and how many trials it leaves off."""
    trials, bests = (
        [trial for group in groups for trial in group],
        [min(each, key=aim.loss) for each in groups],
    )
    losses = np.array(list(map(aim.loss, trials)))
    best, worst = losses.min(), max(aim.sign * poor_value(each, aim) for each in (trials, bests))
    margin = 0.05 * (worst - best)
    if not (off_scale := int((losses > worst + margin).sum())):
        return axis(aim.label), 0
    limits = sorted(float(aim.sign * end) for end in (best - margin, worst + margin))
    return axis(aim.label, range=limits), off_scale


def poor_value(trials: Sequence[FrozenTrial], aim: Aim) -> float:
    """The worst score that is no outlier: within three times the upper quartile's distance from the best."""
    losses = np.array(list(map(aim.loss, trials)))
    best, upper = np.quantile(losses, [0, 0.75])
    return aim.sign * float(
        losses[losses <= best + 3 * (upper - best)].max() if upper > best else losses.max()
    )


def _track(
    name: str, track: list[Moment], x_of: Callable[[Moment], float], aim: Aim, palette: Palette, most: int
) -> list[Trace]:
    """A sample of the trials that keeps those that were the best so far."""
    scored = sorted((each for each in track if is_scored(each.trial)), key=x_of)
    losses = np.minimum.accumulate([aim.loss(each.trial) for each in scored])
    records = np.flatnonzero(np.diff(losses, prepend=np.inf)).tolist()
    shown = [scored[at] for at in sorted({*thinned(range(len(scored)), most), *thinned(records, _MAX_STEPS)})]
    trials, x = [each.trial for each in shown], list(map(x_of, shown))
    study = as_study(trials, map(aim.value, trials), aim.direction)
    dots, line, *_ = plotted(visualization.plot_optimization_history, study)["data"]
    colour, (size, opacity) = palette.colour(name), (6, 0.55) if len(x) < 300 else (4, 0.35)
    dots |= {
        "x": x,
        "customdata": [trial.number for trial in trials],
        "hovertemplate": plot_text(name) + " #%{customdata}: %{y}<extra></extra>",
        "marker": {"color": colour, "symbol": palette.symbol(name), "size": size, "opacity": opacity},
    }
    line |= {
        "x": [*x, max(map(x_of, track))],
        "y": [*line["y"], line["y"][-1]],
        "line": {"color": colour, "shape": "hv", "width": 2},
        "hoverinfo": "skip",
    }
    return [trace | {"legendgroup": name} for trace in (dots, line)]
