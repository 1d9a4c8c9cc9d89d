"""A study as plain data and as DataFrames."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..storage.catalogue import Record
from .plain import plain
from .search.history import FAIL_REASON, PRUNE_REASON, History
from .tally import STATES, Tally
from .verdict.record import Standing, Verdict

if TYPE_CHECKING:
    import pandas as pd

_STATE_WORDS = {state: word for word, state in STATES.items()}


def summary(record: Record, tally: Tally, verdicts: Sequence[Verdict]) -> dict[str, Any]:
    """The latest verdict as it was given, with the trial counts as they are now."""
    spec = record.spec
    verdict = verdicts[-1] if verdicts else _no_verdict_yet(record, tally)
    shown = {
        "name": record.name,
        "kind": spec["kind"],
        "trials": tally.totals,
        **plain(verdict),
        "notes": spec["notes"],
    }
    for row in shown["contenders"]:
        row |= row.pop("extras")
    judged = sum(shown.pop("covers").get("trials", {}).values())
    if verdicts and (newer := sum(map(tally.finished, tally.counts)) - judged) > 0:
        shown["warnings"].append(f"{newer:,} trials have finished since this verdict; resume for a new one.")
    return shown


def _no_verdict_yet(record: Record, tally: Tally) -> Verdict:
    spec = record.spec
    return Verdict(
        sentence="no verdict yet: the study is running or was stopped",
        metric=spec["metric"],
        metric_label=spec["metric_label"],
        direction=spec["directions"][0] if len(spec["directions"]) == 1 else None,
        directions=spec["directions"],
        baseline=spec["baseline"],
        contenders=[
            Standing(name=name, trials=tally.finished(name), search_score=tally.best.get(name))
            for name in tally.counts
        ],
    )


def leaderboard(shown: dict[str, Any]) -> "pd.DataFrame":
    import pandas as pd

    columns = ["name", "standing", "score", "interval", "difference", "difference_interval", "default_score"]
    columns += ["search_score", "trials", "predict_seconds", "params"]
    return pd.DataFrame(shown["contenders"], columns=columns)


def trials_table(history: History, objectives: int) -> "pd.DataFrame":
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
            **{f"params_{key}": value for key, value in trial.params.items()},
            **{f"user_attrs_{key}": value for key, value in trial.user_attrs.items()},
        }
        for name, track in history.tracks.items()
        for trial in sorted([*track.finished, *track.unfinished], key=lambda each: each.number)
        if trial.state.name in _STATE_WORDS
    ]
    fixed = ["contender", "number", "state", *values, "started", "seconds", "reason"]
    return pd.DataFrame(rows, columns=[*fixed, *sorted({key for row in rows for key in row} - set(fixed))])
