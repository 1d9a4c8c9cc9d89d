"""Optuna's own plots, on the trials and values that a report picks, as JSON that is safe to show."""

import copy
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import optuna
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from ...objectives.formatting import plot_text
from ...storage.optuna_adapter.views import TrialsView
from .figure import Figure

_SHOWN_KEYS = ("text", "ticktext", "customdata")


def as_study(trials: Sequence[FrozenTrial], values: Iterable[float], direction: str) -> optuna.Study:
    """A study in memory of these trials, numbered from 0, each completed with its value from `values`."""
    stand_ins = list(map(copy.copy, trials))
    for place, (trial, value) in enumerate(zip(stand_ins, values, strict=True)):
        trial.number = place
        trial.state, trial.values, trial.system_attrs = TrialState.COMPLETE, [float(value)], {}
    return TrialsView([StudyDirection[direction.upper()]], lambda: stand_ins).as_study(None)


def plotted(plot: Callable[..., Any], study: optuna.Study, **options: Any) -> Figure:
    """Without its title, theme and size, which the page supplies."""
    drawn = _escaped(json.loads(plot(study, **options).update_layout(template=None).to_json()))
    for key in "title", "template", "plot_bgcolor", "width":
        drawn["layout"].pop(key, None)
    return drawn


def _escaped(value: Any, *, is_shown: bool = False) -> Any:
    if isinstance(value, dict):
        return {key: _escaped(each, is_shown=key in _SHOWN_KEYS) for key, each in value.items()}
    if isinstance(value, list):
        return [_escaped(each, is_shown=is_shown) for each in value]
    return plot_text(value) if is_shown and isinstance(value, str) else value
