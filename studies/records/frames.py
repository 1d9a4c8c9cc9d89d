"""A study's leaderboard and trials as DataFrames."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...storage.optuna_adapter.studies import FOLDER
from ..search.history import FAIL_REASON, PRUNE_REASON, History
from .listing import STATES

if TYPE_CHECKING:
    import pandas as pd

_STATE_WORDS = {state: word for word, state in STATES.items()}


def leaderboard(shown: dict[str, Any]) -> "pd.DataFrame":
    import pandas as pd

    columns = ["name", "standing", "score", "interval", "difference", "difference_interval", "default_score"]
    columns += ["search_score", "trials", "predict_seconds", "params"]
    return pd.DataFrame(shown["contenders"], columns=columns)


def trials_table(history: History, objectives: int, folders: Path) -> "pd.DataFrame":
    import pandas as pd

    values = ["value"] if objectives == 1 else [f"value_{index}" for index in range(objectives)]
    rows = [
        {
            "contender": name,
            "number": trial.number,
            "state": _STATE_WORDS[trial.state.name],
            **dict(zip(values, trial.values or [], strict=False)),
            "started": trial.datetime_start,
            "seconds": trial.duration and trial.duration.total_seconds(),
            "reason": trial.system_attrs.get(FAIL_REASON) or trial.system_attrs.get(PRUNE_REASON),
            **({"trial_dir": str(folders / own)} if (own := trial.system_attrs.get(FOLDER)) else {}),
            **{f"params_{key}": value for key, value in trial.params.items()},
            **{f"user_attrs_{key}": value for key, value in trial.user_attrs.items()},
        }
        for name, track in history.tracks.items()
        for trial in sorted([*track.finished, *track.unfinished], key=lambda each: each.number)
        if trial.state.name in _STATE_WORDS
    ]
    fixed = ["contender", "number", "state", *values, "started", "seconds", "reason"]
    return pd.DataFrame(rows, columns=[*fixed, *sorted({key for row in rows for key in row} - set(fixed))])
