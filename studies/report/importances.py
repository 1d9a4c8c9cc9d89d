"""Which of a contender's settings set its best trials apart."""

import warnings
from collections.abc import Sequence

from optuna.importance import PedAnovaImportanceEvaluator
from optuna.trial import FrozenTrial, TrialState

from ...objectives.formatting import counted
from .drawing.tables import Mark, strips
from .optuna_plots import as_study
from .panel import Panel
from .study_data import Aim, is_scored

_MIN_TRIALS = 12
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


def importances(
    trials: Sequence[FrozenTrial], aim: Aim, colour: str, title: str
) -> tuple[list[Panel], list[str]]:
    """The panel, if there are enough trials, and the parameters, most important first."""
    scored = [trial for trial in trials if is_scored(trial)]
    pruned = [trial for trial in trials if trial.state == TrialState.PRUNED]
    count, names = len(scored) + len(pruned), varied([*scored, *pruned])
    behind = counted(len(scored), "completed trial") + (f" and {len(pruned):,} pruned" if pruned else "")
    is_telling = len(scored) >= _MIN_SCORED and len(set(map(aim.loss, scored))) > 1 and len(names) > 1
    if count < _MIN_TRIALS or not is_telling or not (shares := _shares(scored, pruned, names, aim)):
        return [], varied(scored)
    note = f"What sets the best trials apart (PED-ANOVA), from {behind}."
    note += f" Rough with fewer than {_SOUND_TRIALS}." if count < _SOUND_TRIALS else ""
    note += f" The first {_MAX_SHOWN} of {len(shares):,}." if len(shares) > _MAX_SHOWN else ""
    rows = {
        name: [Mark(100 * shares[name], None, colour, f"{shares[name]:.0%}")]
        for name in [*shares][:_MAX_SHOWN]
    }
    content = strips(rows, lines={0.0: ""}, label="share of importance, %")
    return [Panel(title=title, note=note, view="ranked", content=content)], list(shares)


def _shares(
    scored: list[FrozenTrial], pruned: list[FrozenTrial], names: list[str], aim: Aim
) -> dict[str, float]:
    """Pruned trials count as worse than all others: without them, only settings that work would be seen."""
    ranks = {loss: rank for rank, loss in enumerate(sorted({aim.loss(trial) for trial in scored}))}
    ranked = [*(ranks[aim.loss(trial)] for trial in scored), *[len(ranks)] * len(pruned)]
    best = min(max(len(ranked) // 10, _MIN_BEST), len(scored), len(ranked) // 3)
    study = as_study([*scored, *pruned], ranked, "minimize")
    with warnings.catch_warnings(action="ignore"):  # Of rare branches in a conditional space.
        found = PedAnovaImportanceEvaluator(target_quantile=best / len(ranked)).evaluate(study, names)
    total = sum(found.values())
    return {name: value / total for name, value in found.items()} if total > 0 else {}
