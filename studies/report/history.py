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

_MAX_POINTS, _MAX_STEPS, _MAX_REASONS = 2500, 300, 20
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
        (trial.datetime_start.timestamp(), trial.datetime_complete.timestamp(), at)
        for at, (_, trial) in enumerate(in_order)
        if trial.datetime_start and trial.datetime_complete
    ]
    ended, idle, busy_until = {}, 0.0, 0.0
    for start, end, at in sorted(spans):
        idle += max(start - busy_until, 0.0)
        busy_until = max(busy_until, start, end)
        ended[at] = max(start, end) - idle
    return [Moment(*each, at + 1, ended.get(at, 0.0)) for at, each in enumerate(in_order)]


def search_panels(study: StudyData) -> list[Panel]:
    # The baseline is far from the rest, and has no search to show.
    names = [name for name in study.trials if name != study.baseline] or list(study.trials)
    every = moments(study.in_order)
    tracks = {name: [each for each in every if each.contender == name] for name in names}
    panels = [panel for aim in study.aims for panel in progress(tracks, aim, study.palette)]
    panels += _cheap_progress(tracks, study.aims[0], study.palette)
    if tried := {name: trials for name, trials in study.trials.items() if trials}:
        panels += [_time_spent(study, tried)] if len(tried) > 1 else []
        panels += [_trial_counts(tried), *_failures(study)]
    return panels


def progress(
    tracks: Mapping[str, list[Moment]],
    aim: Aim,
    palette: Palette,
    is_shown: Callable[[FrozenTrial], bool] = is_scored,
) -> list[Panel]:
    """Scores and the best so far, by trial and by time."""
    shown = {name: [each for each in track if is_shown(each.trial)] for name, track in tracks.items()}
    if not (shown := {name: track for name, track in shown.items() if track}):
        return []
    total = sum(map(len, shown.values()))
    y_axis, off_scale = score_axis([[each.trial for each in track] for track in shown.values()], aim)
    key = {name: palette[name] for name in shown} if len(shown) > 1 else {}

    def view(by: str, label: str, x_of: Callable[[Moment], float], note: str) -> Panel:
        dots, lines = [], []
        for name, track in shown.items():
            track = sorted(track, key=x_of)
            losses = np.minimum.accumulate([aim.loss(each.trial) for each in track])
            records = thinned(np.flatnonzero(np.diff(losses, prepend=np.inf)).tolist(), _MAX_STEPS)
            sample = thinned(range(len(track)), max(_MAX_POINTS * len(track) // total, 50))
            dots.append(_dots(name, [track[at] for at in sorted({*sample, *records})], x_of, aim, palette))
            x = [*(x_of(track[at]) for at in records), max(map(x_of, tracks[name]))]
            y = (aim.sign * losses[[*records, -1]]).tolist()
            style = {"mode": "lines", "line": {"color": palette[name], "shape": "hv"}, "hoverinfo": "skip"}
            lines.append({"x": x, "y": y, "legendgroup": name, **style})
        x_axis = axis(label, rangemode="tozero")
        return plot(f"Search {aim.label} by {by}", dots + lines, x_axis, y_axis, note=note, key=key)

    sampled = ", evenly sampled" if total > _MAX_POINTS else ""
    note = f"Points are completed trials{sampled}; lines, the best so far."
    note += f" Off the scale: {counted(off_scale, 'poor trial')}." if off_scale else ""
    longest = max(each.seconds for track in tracks.values() for each in track)
    unit, length = ("hours", 3600) if longest > 7200 else ("minutes", 60) if longest > 180 else ("seconds", 1)
    pauses = "Time in which no trial ran is left out."
    return [
        view("trial", "trial", lambda moment: moment.place, note),
        view("time", f"{unit} of search", lambda moment: moment.seconds / length, pauses),
    ]


def _dots(
    name: str, track: list[Moment], x_of: Callable[[Moment], float], aim: Aim, palette: Palette
) -> Trace:
    trials = [each.trial for each in track]
    size, opacity = (6, 0.55) if len(track) < 300 else (4, 0.35)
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
            numbers = {plan_of(each.trial).promoted_from for each in track}
            promoted = [each for each in track if each.trial.number in numbers and is_cheap(each.trial)]
            x, y = [each.place for each in promoted], [aim.value(each.trial) for each in promoted]
            panel.content["data"].append(rings(x, y, palette[name]) | {"legendgroup": name})
    return panels


def score_axis(groups: Sequence[Sequence[FrozenTrial]], aim: Aim) -> tuple[Axis, int]:
    """An axis that outliers among trials or groups cannot flatten, and how many trials it leaves off."""
    losses = np.array([aim.loss(trial) for group in groups for trial in group])
    bests = np.array([min(map(aim.loss, group)) for group in groups])
    best, worst = losses.min(), max(worst_inlier(losses), worst_inlier(bests))
    margin = 0.05 * (worst - best)
    if not (off_scale := int((losses > worst + margin).sum())):
        return axis(aim.label), 0
    limits = sorted(float(aim.sign * end) for end in (best - margin, worst + margin))
    return axis(aim.label, range=limits), off_scale


def worst_inlier(losses: np.ndarray) -> float:
    """The worst loss within three times the upper quartile's distance from the best."""
    best, upper = np.quantile(losses, [0, 0.75])
    return losses[losses <= best + 3 * (upper - best)].max() if upper > best else losses.max()


def _seconds(trials: Sequence[FrozenTrial]) -> float:
    return sum(max(trial.duration.total_seconds(), 0) for trial in trials if trial.duration)


def _time_spent(study: StudyData, tried: dict[str, list[FrozenTrial]]) -> Panel:
    spent = {name: _seconds(trials) for name, trials in tried.items()}
    spent = dict(sorted(spent.items(), key=lambda each: -each[1]))
    spent["verdicts and final fits"] = sum(each.seconds for each in study.verdicts)
    rows = {
        name: [Mark(100 * took / sum(spent.values()), None, study.palette[name], duration(took))]
        for name, took in spent.items()
        if took
    }
    note = "Summed over all workers, so it can exceed the time on the clock."
    return strips("Where the time went", rows, "share of the time, %", note=note)


def _trial_counts(tried: dict[str, list[FrozenTrial]]) -> Panel:
    states = {TrialState.COMPLETE: "completed", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}
    counts = {}
    for name, trials in tried.items():
        counts[name] = Counter("cheap" if is_cheap(trial) else states[trial.state] for trial in trials)
        counts[name]["promoted"] = sum(plan_of(trial).promoted_from is not None for trial in trials)
    kinds = [kind for kind in _TRIAL_KINDS if any(each[kind] for each in counts.values())]
    rows = [
        [name, *(counts[name][kind] for kind in kinds), duration(_seconds(tried[name]))] for name in tried
    ]
    note = " ".join(filter(None, map(_TRIAL_KINDS.get, kinds)))
    return table("Trials", ["contender", *kinds, "time"], rows, note=note, size="half")


def _failures(study: StudyData) -> list[Panel]:
    """Reasons that differ only in their numbers count as one."""
    counts, firsts = Counter(), {}
    for name, trial in study.in_order:
        if trial.state == TrialState.FAIL:
            reason = str(trial.system_attrs.get(FAIL_REASON, "no reason was recorded"))
            alike = name, re.sub(r"-?\d[\d.e+-]*", "0", reason)
            counts[alike] += 1
            firsts.setdefault(alike, (f"#{trial.number}", reason))
    rows = [[alike[0], count, *firsts[alike]] for alike, count in counts.most_common(_MAX_REASONS)]
    note = f"The {len(rows)} commonest of {len(counts):,} reasons. " if len(rows) < len(counts) else ""
    note += f"For every trial with its settings: {study.command('trials', '-o', 'trials.csv')}"
    return [table("Failures", ["contender", "trials", "first", "reason"], rows, note=note)] if rows else []
