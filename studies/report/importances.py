"""Which of a contender's settings set its best trials apart."""

import copy
import warnings
from collections.abc import Sequence

from optuna.importance import PedAnovaImportanceEvaluator
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from ...objectives.formatting import counted
from ...storage.optuna_adapter.views import TrialsView
from .drawing.tables import Mark, strips
from .panel import Panel
from .study_data import Aim, is_scored

MIN_TRIALS = 12
_MIN_SCORED, _MIN_BEST = 4, 5
_SOUND_TRIALS = 50
_MAX_SHOWN = 15


def varied(trials: Sequence[FrozenTrial]) -> list[str]:
    """The parameters that took more than one value."""
    seen: dict[str, set[object]] = {}
    for trial in trials:
        for name, value in trial.params.items():
            if len(values := seen.setdefault(name, set())) < 2:
                values.add(repr(value))
    return [name for name, values in seen.items() if len(values) > 1]


def importances(trials: Sequence[FrozenTrial], aim: Aim, colour: str, title: str) -> tuple[Panel, list[str]]:
    """The panel, which gives the reason if there are none, and the parameters, most important first."""
    scored = [trial for trial in trials if is_scored(trial)]
    pruned = [trial for trial in trials if trial.state == TrialState.PRUNED]
    count, names = len(scored) + len(pruned), varied([*scored, *pruned])
    behind = counted(len(scored), "completed trial") + (f" and {len(pruned):,} pruned" if pruned else "")
    if count < MIN_TRIALS or len(scored) < _MIN_SCORED:
        reason = f"it has {behind}, and they need {MIN_TRIALS} with {_MIN_SCORED} completed"
    elif len({aim.loss(trial) for trial in scored}) == 1:
        reason = f"all {len(scored):,} completed trials have the same score"
    elif len(names) < 2:
        reason = f"only {names[0]} varies" if names else "no setting varies"
    elif not (shares := _shares(scored, pruned, names, aim)):
        reason = "the best trials' settings are spread like the others'"
    else:
        note = f"What sets the best trials apart (PED-ANOVA), from {behind}."
        note += f" Rough with fewer than {_SOUND_TRIALS}." if count < _SOUND_TRIALS else ""
        note += f" The first {_MAX_SHOWN} of {len(shares):,}." if len(shares) > _MAX_SHOWN else ""
        rows = {
            name: [Mark(100 * share, None, colour, ".0f")]
            for name, share in list(shares.items())[:_MAX_SHOWN]
        }
        content = strips(rows, lines={0.0: ""}, label="share of importance, %")
        return Panel(title=title, note=note, view="ranked", content=content), list(shares)
    return Panel(title=title, note=f"No importances: {reason}."), varied(scored)


def _shares(
    scored: list[FrozenTrial], pruned: list[FrozenTrial], names: list[str], aim: Aim
) -> dict[str, float]:
    """Pruned trials count as worse than all others: without them, only settings that work would be seen."""
    ranks = {loss: rank for rank, loss in enumerate(sorted({aim.loss(trial) for trial in scored}))}
    ranked = [_with_loss(trial, ranks[aim.loss(trial)]) for trial in scored]
    ranked += [_with_loss(trial, len(ranks)) for trial in pruned]
    best = min(max(len(ranked) // 10, _MIN_BEST), len(scored), len(ranked) // 3)
    study = TrialsView([StudyDirection.MINIMIZE], lambda: ranked).as_study(None)
    with warnings.catch_warnings(action="ignore"):  # Of rare branches in a conditional space.
        found = PedAnovaImportanceEvaluator(target_quantile=best / len(ranked)).evaluate(study, names)
    total = sum(found.values())
    return {name: value / total for name, value in found.items()} if total > 0 else {}


def _with_loss(trial: FrozenTrial, loss: float) -> FrozenTrial:
    stand_in = copy.copy(trial)
    stand_in.state, stand_in.values = TrialState.COMPLETE, [float(loss)]
    return stand_in
