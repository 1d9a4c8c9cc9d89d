"""A section for each contender: its best settings, and how the score depends on them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from optuna.trial import FrozenTrial

from ..plain import plain
from ..search.plan import plan_of
from ..search.spaces import describe
from .drawing.tables import table
from .importances import importances
from .landscape import landscape
from .panel import Panel, Section
from .study_data import StudyData, cheap_trials, is_scored

_HOW_TO_READ = (
    "Plots show search scores, without outliers. A ring marks the trial whose settings are listed. Ticks "
    "above a slice are trials without a full score, such as pruned ones."
)
_OF_CHEAP_TRIALS = " These are the scores of the cheap trials, of which it had more than of full ones."
_OF_BLENDS = "Built after the search from the best trials of the other contenders, each with a weight."


def contender_sections(study_data: StudyData) -> list[Section]:
    """Contenders with nothing to plot share one section, and so do blends."""
    blends, own, brief = [], [], []
    for row in study_data.rows:
        name, colour = row["name"], study_data.palette.colour(row["name"])
        if study_data.members(row):
            weights = sorted(row["params"].items(), key=lambda each: -each[1])
            blends.append(replace(table(name, ["trial", "weight"], [*map(list, weights)]), colour=colour))
        elif len(panels := _searched(study_data, row, colour)) == 1 and len(study_data.rows) > 1:
            brief.append(replace(panels[0], title=name, colour=colour))
        else:
            has_plots = any(panel.view == "plot" for panel in panels)
            note = _HOW_TO_READ + _OF_CHEAP_TRIALS * _is_screened(study_data.trials.get(name, []))
            own.append(Section(name, panels, note * has_plots, colour))
    return [Section("Ensembles", blends, _OF_BLENDS), Section("Best settings", brief), *own]


def _is_screened(trials: Sequence[FrozenTrial]) -> bool:
    return len(cheap_trials(trials)) > sum(map(is_scored, trials))


def _searched(study_data: StudyData, row: dict[str, Any], colour: str) -> list[Panel]:
    trials, panels = study_data.trials.get(row["name"], []), []
    if not (scored := [trial for trial in trials if is_scored(trial) and trial.params]):
        return []
    # The verdict's choice need not have the best search score: it may be older, or checked for luck.
    judged = [trial for trial in scored if plain(trial.params) == row["params"]]
    trials = (
        cheap_trials(trials)
        if _is_screened(trials)
        else [each for each in trials if not plan_of(each).is_screen]
    )
    for aim in study_data.aims:
        suffix, chosen = f" for {aim.label}" * (len(study_data.aims) > 1), min(judged or scored, key=aim.loss)
        rows = [
            [name, "None" if value is None else value, describe(chosen.distributions[name])]
            for name, value in chosen.params.items()
        ]
        note = f"Trial #{chosen.number}, " + ("which the verdict judged." if judged else "the best so far.")
        ranking, names = importances(trials, aim, colour, f"Hyperparameter importances{suffix}")
        panels += [
            table(f"Best settings{suffix}", ["parameter", "value", "searched"], rows, note=note, size="half"),
            *ranking,
            *landscape(trials, chosen, names, aim, colour),
        ]
    return panels
