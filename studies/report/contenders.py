"""A section for each contender: its best settings, and how the score depends on them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from optuna.trial import FrozenTrial

from ..search.spaces import describe
from .drawing.tables import table
from .importances import importances
from .landscape import landscape
from .panel import Panel, Section
from .study_data import StudyData, is_scored

_HOW_TO_READ = (
    "Plots show search scores, without outliers. A ring marks the best trial; ticks above a slice are "
    "trials without a score, such as pruned ones."
)


def contender_sections(study_data: StudyData) -> list[Section]:
    """Contenders with nothing to plot share one section, and so do blends."""
    blends, own, brief = [], [], []
    for row in study_data.rows:
        name, colour = row["name"], study_data.palette.colour(row["name"])
        if name not in study_data.spec["contenders"]:
            blends += [replace(_members(row), colour=colour)] if row["params"] else []
            continue
        panels = _searched(study_data, study_data.trials.get(name, []), colour)
        if len(study_data.rows) > 1 and [panel.view for panel in panels] == ["listing", "text"]:
            settings, reason = panels
            brief.append(replace(settings, title=name, note=f"{settings.note} {reason.note}", colour=colour))
        elif panels:
            has_plots = any(panel.view == "plot" for panel in panels)
            own.append(Section(name, panels, _HOW_TO_READ if has_plots else "", colour))
    return [
        Section("Ensembles", blends, "Built after the search, from the best trials of the other contenders."),
        *own,
        Section("Contenders with few trials", brief),
    ]


def _members(row: dict[str, Any]) -> Panel:
    members = sorted(row["params"].items(), key=lambda each: -each[1])
    return table(row["name"], ["trial", "weight"], [[name, f"{weight:.3f}"] for name, weight in members])


def _searched(study_data: StudyData, trials: Sequence[FrozenTrial], colour: str) -> list[Panel]:
    if not any(trial.params for trial in trials):
        return []
    scored = [trial for trial in trials if is_scored(trial)]
    panels = []
    for aim in study_data.aims:
        suffix = f" for {aim.label}" if len(study_data.aims) > 1 else ""
        panels += [_settings(min(scored, key=aim.loss), f"Best settings{suffix}")] if scored else []
        panel, names = importances(trials, aim, colour, f"Hyperparameter importances{suffix}")
        panels += [panel, *landscape(trials, names, aim, colour)]
    return panels


def _settings(best: FrozenTrial, title: str) -> Panel:
    rows = [
        [name, "None" if value is None else value, describe(best.distributions[name])]
        for name, value in best.params.items()
    ]
    columns = ["parameter", "value", "searched"]
    return table(title, columns, rows, note=f"The best trial is #{best.number}.", size="half")
