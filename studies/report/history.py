"""How the search went: scores by trial and by time, and what failed."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from optuna.trial import FrozenTrial, TrialState

from ...objectives.formatting import counted, duration, plot_text
from ..search.history import FAIL_REASON
from .colours import Palette
from .drawing.tables import table
from .figure import Trace, axis, compact, figure, thinned
from .panel import Panel
from .study_data import Aim, StudyData, is_scored

_MAX_POINTS = 2500
_MAX_STEPS = 300
_MAX_REASONS = 20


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
    return [*plots, *_effort(study_data), *_failures(study_data)]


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
    note += (
        f" {counted(off_scale, 'poor trial')} lie{'s' * (off_scale == 1)} off the scale." if off_scale else ""
    )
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
            points = sorted((x_of(each), aim.value(each.trial), each.trial.number) for each in track)
            end = max(map(x_of, tracks[name]))
            most = max(_MAX_POINTS * len(track) // total, 50)
            traces += _track(name, points, end, aim, palette, most)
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
    losses = np.array([aim.loss(trial) for group in groups for trial in group])
    bests = np.array([min(map(aim.loss, group)) for group in groups])
    best, worst = losses.min(), max(poor_loss(losses), poor_loss(bests))
    margin = 0.05 * (worst - best)
    if not (off_scale := int((losses > worst + margin).sum())):
        return axis(aim.label), 0
    limits = sorted(float(aim.sign * end) for end in (best - margin, worst + margin))
    return axis(aim.label, range=limits), off_scale


def poor_loss(losses: np.ndarray) -> float:
    """The worst loss that is no outlier: within three times the upper quartile's distance from the best."""
    best, upper = np.quantile(losses, [0, 0.75])
    return float(losses[losses <= best + 3 * (upper - best)].max() if upper > best else losses.max())


def _track(
    name: str, points: list[tuple[float, float, int]], end: float, aim: Aim, palette: Palette, most: int
) -> list[Trace]:
    steps = points[:1]
    for point in points:
        if aim.sign * point[1] < aim.sign * steps[-1][1]:
            steps.append(point)
    steps = list(thinned(steps, _MAX_STEPS))
    x, y, numbers = zip(*sorted({*thinned(points, most), *steps}), strict=True)
    common, colour = {"name": plot_text(name), "legendgroup": plot_text(name)}, palette.colour(name)
    size, opacity = (6, 0.55) if len(x) < 300 else (4, 0.35)
    dots = {
        "x": compact(x),
        "y": compact(y),
        "customdata": numbers,
        "hovertemplate": plot_text(name) + " #%{customdata}: %{y}<extra></extra>",
        "mode": "markers",
        "marker": {"color": colour, "symbol": palette.symbol(name), "size": size, "opacity": opacity},
    }
    line = {
        "x": compact([*(step[0] for step in steps), end]),
        "y": compact(step[1] for step in (*steps, steps[-1])),
        "mode": "lines",
        "line": {"color": colour, "shape": "hv", "width": 2},
        "hoverinfo": "skip",
    }
    return [common | dots, common | line]


def _effort(study_data: StudyData) -> list[Panel]:
    states = TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL
    rows = [
        [
            name,
            *(sum(trial.state == state for trial in trials) for state in states),
            duration(sum(max(trial.duration.total_seconds(), 0) for trial in trials if trial.duration)),
        ]
        for name, trials in study_data.trials.items()
        if trials
    ]
    columns = ["contender", "completed", "pruned", "failed", "time"]
    note = "A pruned trial was stopped early, as it was behind or the time was up."
    return [table("Where the budget went", columns, rows, note=note)] if rows else []


def _failures(study_data: StudyData) -> list[Panel]:
    """Reasons that differ only in their numbers count as one."""
    alike: dict[tuple[str, str], list[FrozenTrial]] = {}
    for name, trial in study_data.in_order:
        if trial.state == TrialState.FAIL:
            alike.setdefault((name, re.sub(r"-?\d[\d.e+-]*", "0", _reason(trial))), []).append(trial)
    commonest = sorted(alike.items(), key=lambda each: -len(each[1]))[:_MAX_REASONS]
    rows = [
        [name, len(trials), f"#{trials[0].number}", _reason(trials[0])] for (name, _), trials in commonest
    ]
    note = f"The {len(rows)} commonest of {len(alike):,} reasons. " if len(rows) < len(alike) else ""
    note += f"For every trial with its settings: {study_data.command('trials', '-o', 'trials.csv')}"
    return [table("Failures", ["contender", "trials", "first", "reason"], rows, note=note)] if rows else []


def _reason(trial: FrozenTrial) -> str:
    return str(trial.system_attrs.get(FAIL_REASON, "no reason was recorded"))
