"""A study's leaderboard and trials as DataFrames."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...storage.optuna_adapter.studies import FOLDER
from ..search.history import FAIL_REASON, PRUNE_REASON, History
from .listing import STATES

if TYPE_CHECKING:
    import pandas as pd
    from optuna.trial import FrozenTrial

_STATE_WORDS = {state: word for word, state in STATES.items()}
_LEADERBOARD_COLUMNS = [
    "name",
    "standing",
    "score",
    "interval",
    "difference",
    "difference_interval",
    "default_score",
    "search_score",
    "trials",
    "predict_seconds",
    "params",
]


def leaderboard(shown: dict[str, Any]) -> "pd.DataFrame":
    """A row for each contender in a study's summary."""
    import pandas as pd

    board = pd.DataFrame(shown["contenders"], columns=_LEADERBOARD_COLUMNS)
    return board.assign(undecided=board["name"].isin(shown["undecided"]))


def trials_table(history: History, objectives: int, folders: Path) -> "pd.DataFrame":
    """A row for each trial that has started. `folders` is where the trials' folders are."""
    import pandas as pd

    value_columns = ["value"]
    if objectives != 1:
        value_columns = [f"value_{index}" for index in range(objectives)]

    rows = []
    for contender, track in history.tracks.items():
        for trial in sorted([*track.finished, *track.unfinished], key=lambda trial: trial.number):
            if trial.state.name in _STATE_WORDS:
                rows.append(_trial_row(contender, trial, value_columns, folders))

    fixed = ["contender", "number", "state", *value_columns, "started", "seconds", "reason"]
    further = {key for row in rows for key in row} - set(fixed)
    return pd.DataFrame(rows, columns=[*fixed, *sorted(further)])


def _trial_row(
    contender: str, trial: "FrozenTrial", value_columns: list[str], folders: Path
) -> dict[str, Any]:
    row = {
        "contender": contender,
        "number": trial.number,
        "state": _STATE_WORDS[trial.state.name],
        **dict(zip(value_columns, trial.values or [], strict=False)),
        "started": trial.datetime_start,
        "seconds": None if trial.duration is None else trial.duration.total_seconds(),
        "reason": trial.system_attrs.get(FAIL_REASON) or trial.system_attrs.get(PRUNE_REASON),
    }
    if folder := trial.system_attrs.get(FOLDER):
        row["trial_dir"] = str(folders / folder)
    for key, value in trial.params.items():
        row[f"params_{key}"] = value
    for key, value in trial.user_attrs.items():
        row[f"user_attrs_{key}"] = value
    return row
