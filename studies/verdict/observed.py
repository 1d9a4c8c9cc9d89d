"""A verdict that rests on the trials alone: where there are several aims, or no objective to run again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from optuna.trial import FrozenTrial, TrialState

from ...objectives.formatting import counted, number
from ...storage.optuna_adapter.trials import id_of
from ...storage.optuna_adapter.views import TrialsView
from .record import Standing, Verdict


def observed_verdict(spec: dict[str, Any], finished: Mapping[str, Sequence[FrozenTrial]]) -> Verdict | None:
    """The best trial, or with several directions the Pareto front. None while no trial has a result."""
    directions, every = spec["directions"], [trial for trials in finished.values() for trial in trials]
    feasible = [
        trial
        for trial in every
        if trial.state == TrialState.COMPLETE and all(each <= 0 for each in trial.constraints.values())
    ]
    if not feasible:
        return None
    front = sorted(
        TrialsView(directions, lambda: feasible).as_study(None).best_trials, key=lambda at: at.values
    )
    owners = {id_of(trial): name for name, trials in finished.items() for trial in trials}
    share = f"{len(front):,} of {len(every):,} trials"
    verdict = Verdict(
        sentence=f"{share} are on the Pareto front: no other beats them on every aim",
        metric=spec["metric"],
        metric_label=spec["metric_label"],
        metric_names=spec.get("metric_names", []),
        direction=None,
        directions=directions,
        contenders=[Standing(name=name, trials=len(trials)) for name, trials in finished.items()],
        covers={"trials": {name: len(trials) for name, trials in finished.items()}},
        created=max(str(trial.datetime_complete) for trial in feasible).replace(" ", "T"),
    )
    if len(directions) > 1:
        rows = [
            {
                "contender": owners[id_of(trial)],
                "number": trial.number,
                "values": trial.values,
                "params": trial.params,
            }
            for trial in front
        ]
        return replace(verdict, pareto=rows)
    best, (row,) = min(front), verdict.contenders
    return replace(
        verdict,
        sentence=f"the best {spec['metric_label']} of {counted(len(every), 'trial')} is {number(best.value)}",
        direction=directions[0],
        winner=row.name,
        search_score=best.value,
        contenders=[replace(row, standing="winner", search_score=best.value, params=best.params)],
        warnings=["No trial was run again. If the objective is noisy, its best value flatters it."],
    )
