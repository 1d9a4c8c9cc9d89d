"""Where the trials and the time went, and what failed."""

import re
from collections import Counter
from collections.abc import Sequence

from optuna.trial import FrozenTrial, TrialState

from ...objectives.formatting import duration
from ..search.history import FAIL_REASON
from ..search.plan import plan_of
from .colours import INK
from .drawing.tables import Mark, strips, table
from .panel import Panel
from .study_data import StudyData

_MAX_REASONS = 20
_KINDS = {
    "cheap": "Cheap trials count as pruned in Optuna and in bakeoff show.",
    "promoted": "Promoted ones ran again in full.",
    "completed": "",
    "pruned": "A pruned trial was stopped early, as it was behind or the time was up.",
    "failed": "",
}


def effort_panels(study_data: StudyData) -> list[Panel]:
    tried = {name: trials for name, trials in study_data.trials.items() if trials}
    return [*_time(study_data, tried), _counts(tried), *_failures(study_data)] if tried else []


def _seconds(trials: Sequence[FrozenTrial]) -> float:
    return sum(max(trial.duration.total_seconds(), 0) for trial in trials if trial.duration)


def _time(study_data: StudyData, tried: dict[str, list[FrozenTrial]]) -> list[Panel]:
    spent = [(name, _seconds(trials), study_data.palette.colour(name)) for name, trials in tried.items()]
    spent.sort(key=lambda each: -each[1])
    spent.append(("verdicts and final fits", sum(each.seconds for each in study_data.verdicts), INK))
    total = sum(seconds for _, seconds, _ in spent)
    rows = {
        name: [Mark(100 * took / total, None, colour, duration(took))] for name, took, colour in spent if took
    }
    content = strips(rows, lines={0.0: ""}, label="share of the time, %")
    note = "Summed over all workers, so it can exceed the time on the clock."
    return [Panel(title="Where the time went", note=note, view="ranked", content=content)] * (len(tried) > 1)


def _kind(trial: FrozenTrial) -> str:
    if plan_of(trial).is_screen and trial.values:
        return "cheap"
    return {TrialState.COMPLETE: "completed", TrialState.PRUNED: "pruned"}.get(trial.state, "failed")


def _counts(tried: dict[str, list[FrozenTrial]]) -> Panel:
    counts = {name: Counter(map(_kind, trials)) for name, trials in tried.items()}
    for name, trials in tried.items():
        counts[name]["promoted"] = sum(plan_of(trial).promoted_from is not None for trial in trials)
    kinds = [kind for kind in _KINDS if any(each[kind] for each in counts.values())]
    rows = [
        [name, *(counts[name][kind] for kind in kinds), duration(_seconds(tried[name]))] for name in tried
    ]
    note = " ".join(filter(None, map(_KINDS.get, kinds)))
    return table("Trials", ["contender", *kinds, "time"], rows, note=note, size="half")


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
