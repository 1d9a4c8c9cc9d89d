"""A verdict that rests on the trials alone: where there are several aims, or no objective to run again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from optuna.trial import FrozenTrial, TrialState

from ...objectives.formatting import counted, number
from ...storage.optuna_adapter.trials import id_of
from ...storage.optuna_adapter.views import TrialsView
from ..search.results import is_feasible
from .front import Row
from .record import Standing, Verdict


def pareto_front(trials: Sequence[FrozenTrial], directions: Sequence[str]) -> list[FrozenTrial]:
    """The trials that no other beats on every aim."""
    study = TrialsView(directions, lambda: trials).as_study(None)
    return sorted(study.best_trials, key=lambda trial: trial.values)


def front_rows(front: Sequence[FrozenTrial], finished: Mapping[str, Sequence[FrozenTrial]]) -> list[Row]:
    owners = {id_of(trial): name for name, trials in finished.items() for trial in trials}
    return [
        {
            "contender": owners[id_of(trial)],
            "number": trial.number,
            "values": trial.values,
            "params": trial.params,
        }
        for trial in front
    ]


def observed_verdict(spec: dict[str, Any], finished: Mapping[str, Sequence[FrozenTrial]]) -> Verdict | None:
    """The best trial, or with several directions the Pareto front. None while no trial has a result."""
    directions = spec["directions"]
    every = [trial for trials in finished.values() for trial in trials]
    feasible = [trial for trial in every if trial.state == TrialState.COMPLETE and is_feasible(trial)]
    if not feasible:
        return None
    front = pareto_front(feasible, directions)
    verdict = Verdict(
        sentence=f"{len(front):,} of {len(every):,} trials are on the Pareto front: "
        "no other beats them on every aim",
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
        return replace(verdict, pareto=front_rows(front, finished))
    best = min(front)
    (row,) = verdict.contenders
    return replace(
        verdict,
        sentence=f"the best {spec['metric_label']} of {counted(len(every), 'trial')} is {number(best.value)}",
        direction=directions[0],
        winner=row.name,
        search_score=best.value,
        contenders=[replace(row, standing="winner", search_score=best.value, params=best.params)],
        warnings=["No trial was run again. If the objective is noisy, its best value flatters it."],
    )
