"""How the search went: scores by trial and by time, where the time went, and what failed."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from optuna.trial import FrozenTrial, TrialState

from ...objectives.formatting import counted, duration
from ..search.history import FAIL_REASON
from ..search.plan import plan_of
from ..search.results import is_scored
from .colours import Palette
from .page import Panel
from .plots import Axis, Trace, axis, markers, plot, rings, thinned, trial_hover
from .study_data import Aim, StudyData, is_cheap
from .tables import Mark, strips, table

_MAX_POINTS = 2500
_MIN_POINTS_A_TRACK = 50
_MANY_POINTS = 300
"""From so many on, a track's points are smaller and fainter."""
_MAX_STEPS = 300
_MAX_REASONS = 20
_MAX_SECONDS_IN_SECONDS = 180
_MAX_SECONDS_IN_MINUTES = 7200
_AXIS_MARGIN = 0.05
_INLIER_REACH = 3
_TRIAL_KINDS = {
    "cheap": "Cheap trials count as pruned in Optuna and in bakeoff show.",
    "promoted": "Promoted ones ran again in full.",
    "completed": "",
    "pruned": "A pruned trial was stopped early, as it was behind or the time was up.",
    "failed": "",
}


class Moment(NamedTuple):
    """A trial, with its contender, its place in the study and the search time at which it ended."""

    contender: str
    trial: FrozenTrial
    place: int
    seconds: float


def moments(in_order: Sequence[tuple[str, FrozenTrial]]) -> list[Moment]:
    """The clock stands still while no trial runs, so a night between two runs takes no room."""
    spans = [
        (trial.datetime_start.timestamp(), trial.datetime_complete.timestamp(), index)
        for index, (_, trial) in enumerate(in_order)
        if trial.datetime_start and trial.datetime_complete
    ]
    ended = {}
    idle = 0.0
    busy_until = 0.0
    for start, end, index in sorted(spans):
        idle += max(start - busy_until, 0.0)
        busy_until = max(busy_until, start, end)
        ended[index] = max(start, end) - idle
    return [
        Moment(name, trial, place=index + 1, seconds=ended.get(index, 0.0))
        for index, (name, trial) in enumerate(in_order)
    ]


def search_panels(study: StudyData) -> list[Panel]:
    # The baseline is far from the rest, and has no search to show.
    names = [name for name in study.trials if name != study.baseline] or list(study.trials)
    every = moments(study.in_order)
    tracks = {name: [moment for moment in every if moment.contender == name] for name in names}
    panels = [panel for aim in study.aims for panel in progress(tracks, aim, study.palette)]
    panels += _cheap_progress(tracks, study.aims[0], study.palette)
    tried = {name: trials for name, trials in study.trials.items() if trials}
    if len(tried) > 1:
        panels.append(_time_spent(study, tried))
    if tried:
        panels += [_trial_counts(tried), *_failures(study)]
    return panels


def progress(
    tracks: Mapping[str, list[Moment]],
    aim: Aim,
    palette: Palette,
    is_shown: Callable[[FrozenTrial], bool] = is_scored,
) -> list[Panel]:
    """Scores and the best so far, by trial and by time."""
    shown = {name: [moment for moment in track if is_shown(moment.trial)] for name, track in tracks.items()}
    shown = {name: track for name, track in shown.items() if track}
    if not shown:
        return []
    total = sum(map(len, shown.values()))
    y_axis, off_scale = score_axis([[moment.trial for moment in track] for track in shown.values()], aim)
    key = {}
    if len(shown) > 1:
        key = {name: palette[name] for name in shown}

    def view(by: str, label: str, x_of: Callable[[Moment], float], note: str) -> Panel:
        dots = []
        lines = []
        for name, track in shown.items():
            track = sorted(track, key=x_of)
            best_so_far = np.minimum.accumulate([aim.loss(moment.trial) for moment in track])
            gains = np.flatnonzero(np.diff(best_so_far, prepend=np.inf))
            records = thinned(gains.tolist(), _MAX_STEPS)

            count = max(_MAX_POINTS * len(track) // total, _MIN_POINTS_A_TRACK)
            sample = thinned(range(len(track)), count)
            drawn = [track[index] for index in sorted({*sample, *records})]
            dots.append(_dots(name, drawn, x_of, aim, palette))

            # The line goes on to the contender's last trial, shown or not.
            x = [x_of(track[index]) for index in records]
            x.append(max(map(x_of, tracks[name])))
            y = (aim.sign * best_so_far[[*records, -1]]).tolist()
            style = {"mode": "lines", "line": {"color": palette[name], "shape": "hv"}, "hoverinfo": "skip"}
            lines.append({"x": x, "y": y, "legendgroup": name, **style})
        x_axis = axis(label, rangemode="tozero")
        return plot(f"Search {aim.label} by {by}", dots + lines, x_axis, y_axis, note=note, key=key)

    sampled = ", evenly sampled" if total > _MAX_POINTS else ""
    note = f"Points are completed trials{sampled}; lines, the best so far."
    if off_scale:
        note += f" Off the scale: {counted(off_scale, 'poor trial')}."
    longest = max(moment.seconds for track in tracks.values() for moment in track)
    unit, length = _unit_of_time(longest)
    pauses = "Time in which no trial ran is left out."
    return [
        view("trial", "trial", lambda moment: moment.place, note),
        view("time", f"{unit} of search", lambda moment: moment.seconds / length, pauses),
    ]


def _unit_of_time(seconds: float) -> tuple[str, int]:
    """The name of the unit for an axis of this length, and the seconds in that unit."""
    if seconds > _MAX_SECONDS_IN_MINUTES:
        return "hours", 3600
    if seconds > _MAX_SECONDS_IN_SECONDS:
        return "minutes", 60
    return "seconds", 1


def _dots(
    name: str, track: list[Moment], x_of: Callable[[Moment], float], aim: Aim, palette: Palette
) -> Trace:
    trials = [moment.trial for moment in track]
    is_crowded = len(track) >= _MANY_POINTS
    size = 4 if is_crowded else 6
    opacity = 0.35 if is_crowded else 0.55
    style = {"symbol": palette.symbols.get(name, "circle"), "opacity": opacity}
    dots = markers(map(x_of, track), map(aim.value, trials), palette[name], size, **style)
    return dots | trial_hover(trials, name) | {"legendgroup": name}


def _cheap_progress(tracks: Mapping[str, list[Moment]], aim: Aim, palette: Palette) -> list[Panel]:
    """The cheap trials' history, with a ring round those that were then run in full."""
    panels = progress(tracks, aim, palette, is_cheap)[:1]
    for panel in panels:
        panel.title = "Cheap and promoted trials"
        panel.note = (
            "A cheap trial uses fewer rows, folds or rounds, so its score compares only with others of its "
            "contender. A ring marks one that was promoted to a full trial."
        )
        for name, track in tracks.items():
            numbers = {plan_of(moment.trial).promoted_from for moment in track}
            promoted = [
                moment for moment in track if moment.trial.number in numbers and is_cheap(moment.trial)
            ]
            x = [moment.place for moment in promoted]
            y = [aim.value(moment.trial) for moment in promoted]
            panel.content["data"].append(rings(x, y, palette[name]) | {"legendgroup": name})
    return panels


def score_axis(groups: Sequence[Sequence[FrozenTrial]], aim: Aim) -> tuple[Axis, int]:
    """An axis that outliers among trials or groups cannot flatten, and how many trials it leaves off."""
    losses = np.array([aim.loss(trial) for group in groups for trial in group])
    bests = np.array([min(map(aim.loss, group)) for group in groups])
    best = losses.min()
    worst = max(worst_inlier(losses), worst_inlier(bests))
    margin = _AXIS_MARGIN * (worst - best)
    off_scale = int((losses > worst + margin).sum())
    if not off_scale:
        return axis(aim.label), 0
    limits = sorted(float(aim.sign * end) for end in (best - margin, worst + margin))
    return axis(aim.label, range=limits), off_scale


def worst_inlier(losses: np.ndarray) -> float:
    """The worst loss within three times the upper quartile's distance from the best."""
    best, upper = np.quantile(losses, [0, 0.75])
    if upper > best:
        limit = best + _INLIER_REACH * (upper - best)
        return losses[losses <= limit].max()
    return losses.max()


def _seconds(trials: Sequence[FrozenTrial]) -> float:
    return sum(max(trial.duration.total_seconds(), 0) for trial in trials if trial.duration)


def _time_spent(study: StudyData, tried: dict[str, list[FrozenTrial]]) -> Panel:
    spent = {name: _seconds(trials) for name, trials in tried.items()}
    spent = dict(sorted(spent.items(), key=lambda pair: -pair[1]))
    spent["verdicts and final fits"] = sum(verdict.seconds for verdict in study.verdicts)
    total = sum(spent.values())
    rows = {
        name: [Mark(100 * took / total, None, study.palette[name], duration(took))]
        for name, took in spent.items()
        if took
    }
    note = "Summed over all workers, so it can exceed the time on the clock."
    return strips("Where the time went", rows, "share of the time, %", note=note)


def _kind_of(trial: FrozenTrial) -> str:
    if is_cheap(trial):
        return "cheap"
    kinds = {TrialState.COMPLETE: "completed", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}
    return kinds[trial.state]


def _trial_counts(tried: dict[str, list[FrozenTrial]]) -> Panel:
    counts = {}
    for name, trials in tried.items():
        counts[name] = Counter(map(_kind_of, trials))
        counts[name]["promoted"] = sum(plan_of(trial).promoted_from is not None for trial in trials)
    kinds = [kind for kind in _TRIAL_KINDS if any(by_kind[kind] for by_kind in counts.values())]
    rows = [
        [name, *(counts[name][kind] for kind in kinds), duration(_seconds(tried[name]))] for name in tried
    ]
    note = " ".join(filter(None, map(_TRIAL_KINDS.get, kinds)))
    return table("Trials", ["contender", *kinds, "time"], rows, note=note, size="half")


def _failures(study: StudyData) -> list[Panel]:
    """A table of the reasons why trials failed. Reasons that differ only in their numbers count as one."""
    counts = Counter()
    firsts = {}
    for name, trial in study.in_order:
        if trial.state == TrialState.FAIL:
            reason = str(trial.system_attrs.get(FAIL_REASON, "no reason was recorded"))
            pattern = re.sub(r"-?\d[\d.e+-]*", "0", reason)
            counts[name, pattern] += 1
            firsts.setdefault((name, pattern), (f"#{trial.number}", reason))
    if not counts:
        return []
    commonest = counts.most_common(_MAX_REASONS)
    rows = [[name, count, *firsts[name, pattern]] for (name, pattern), count in commonest]
    note = f"For every trial with its settings: {study.command('trials', '-o', 'trials.csv')}"
    if len(rows) < len(counts):
        note = f"The {len(rows)} commonest of {len(counts):,} reasons. {note}"
    return [table("Failures", ["contender", "trials", "first", "reason"], rows, note=note)]
