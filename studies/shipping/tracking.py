"""Log a study to MLflow: a run for its verdict, with a nested run for each finished trial."""

import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from mlflow import MlflowClient, MlflowException, get_tracking_uri
from mlflow.entities import Metric, Param
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import SQLAlchemyError

from ...objectives.errors import InputError
from ...storage.address import without_password
from ...storage.errors import StorageError
from ..records.stored import names
from ..search.history import FAIL_REASON, PRUNE_REASON, History
from ..verdict.record import Verdict

_KEY = "bakeoff.key"
"""The tag by which a run is found again. It holds times and not ids, which change when a study is copied."""
_STATUS = {TrialState.COMPLETE: "FINISHED", TrialState.PRUNED: "KILLED", TrialState.FAIL: "FAILED"}
_MAX_TEXT = 5000
"""The characters kept of a tag's or a parameter's value."""
_MAX_NAME = 240
"""The characters kept of a parameter's or a metric's name."""


@dataclass(frozen=True)
class Tracked:
    """Where a study is in MLflow. Get it from `Study.track`.

    Attributes:
        experiment_id (str): The id of MLflow's experiment.
        run_id (str): The id of the verdict's run, under which the trials' runs are nested.
        added_runs (int): How many runs this call added. It is 0 if all had been logged before.
    """

    experiment_id: str
    run_id: str
    added_runs: int


def track(
    study: str,
    verdict: Verdict,
    history: History,
    write_artifacts: Callable[[Path], None],
    uri: str | None,
    experiment: str,
) -> Tracked:
    """Log what is not logged yet. `write_artifacts` fills a folder for the verdict's run, if that is new."""
    # By default MLflow tries a server that is down for four minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")  # Two lines for every run.
    with suppress(StorageError):  # Most of MLflow's URIs name no database.
        if names(storage=uri or get_tracking_uri()):
            raise InputError("MLflow needs a database of its own, such as sqlite:///mlflow.db.")
    try:
        target = _Experiment(MlflowClient(uri), experiment)
        parent = _log_verdict(target, study, verdict, write_artifacts)
        for name, trials in history.tracks.items():
            for trial in trials.finished:
                _log_trial(target, f"{study}/{name}", trial, verdict, parent)
    except (MlflowException, SQLAlchemyError, ImportError, OSError) as error:
        cause = re.sub(r"[\w+]+://\S*@\S+", lambda url: without_password(url[0]), str(error))
        raise InputError(f"Cannot log to MLflow: {cause.splitlines()[0]}") from None
    return Tracked(target.id, parent, target.added)


class _Experiment:
    """An MLflow experiment, to which no run is logged twice."""

    def __init__(self, client: MlflowClient, name: str) -> None:
        self._client = client
        self.added = 0
        existing = client.get_experiment_by_name(name)
        self.id: str = existing.experiment_id if existing else client.create_experiment(name)
        pages = [client.search_runs([self.id])]
        while token := pages[-1].token:
            pages.append(client.search_runs([self.id], page_token=token))
        self._known = {run.data.tags.get(_KEY): run.info for page in pages for run in page}

    def log(
        self,
        name: str,
        period: tuple[datetime, datetime],
        *,
        params: Mapping[str, Any],
        metrics: Sequence[tuple[str, float | None, int]],
        tags: Mapping[str, str | None],
        status: str = "FINISHED",
        write_artifacts: Callable[[Path], None] | None = None,
    ) -> str:
        """Log a run, and return its id. Each metric is a name, a value and a step.

        A run is ended last, so one that is still running was interrupted, and is logged again.
        """
        client = self._client
        start, end = (round(1000 * moment.timestamp()) for moment in period)
        key = f"{name} at {start}"
        run = self._known.get(key)
        if run and run.status != "RUNNING":
            return run.run_id
        if not run:
            tags = {tag: text[:_MAX_TEXT] for tag, text in tags.items() if text} | {_KEY: key}
            run = client.create_run(self.id, start, tags, name).info

        metric_names = [metric for metric, _, _ in metrics]
        legal = _legal_names([*params, *metric_names])
        points = [
            Metric(legal[metric], value, end, step) for metric, value, step in metrics if value is not None
        ]
        texts = {legal[param]: str(value)[:_MAX_TEXT] for param, value in params.items()}
        settings = [Param(param, text) for param, text in texts.items()]
        client.log_batch(run.run_id, points, settings, synchronous=True)
        if write_artifacts:
            with tempfile.TemporaryDirectory() as folder:
                write_artifacts(Path(folder))
                client.log_artifacts(run.run_id, folder)
        client.set_terminated(run.run_id, status, end)
        self.added += 1
        return run.run_id


def _log_verdict(
    target: _Experiment, study: str, verdict: Verdict, write_artifacts: Callable[[Path], None]
) -> str:
    metric = verdict.metric
    low, high = verdict.interval or (None, None)
    scores = {
        metric: verdict.score,
        f"{metric}_low": low,
        f"{metric}_high": high,
        f"search_{metric}": verdict.search_score,
    }
    for row in verdict.contenders:
        scores[f"{metric}_of_{row.name}"] = row.score
    params = {"winner": verdict.winner}
    if verdict.contenders:
        params.update(verdict.contenders[0].params or {})
    end = datetime.fromisoformat(verdict.created)
    start = end - timedelta(seconds=verdict.seconds)
    return target.log(
        study,
        (start, end),
        params=params,
        metrics=[(name, score, 0) for name, score in scores.items()],
        tags={"mlflow.note.content": verdict.sentence, "bakeoff.warnings": "\n".join(verdict.warnings)},
        write_artifacts=write_artifacts,
    )


def _log_trial(target: _Experiment, study: str, trial: FrozenTrial, verdict: Verdict, parent: str) -> None:
    """Log a trial as a run inside the run `parent`. `study` is STUDY/CONTENDER."""
    values = trial.values or []
    # A pruned trial's value rests on less evidence, so it gets another name than a complete trial's.
    prefix = "search" if trial.state == TrialState.COMPLETE else "pruned"
    aim_names = verdict.metric_names or range(len(values))
    if len(values) == 1:
        aim_names = [verdict.metric]
    metrics = [(f"{prefix}_{name}", value, 0) for name, value in zip(aim_names, values, strict=False)]
    metrics += [("step_value", value, step) for step, value in trial.intermediate_values.items()]

    reason = trial.system_attrs.get(FAIL_REASON) or trial.system_attrs.get(PRUNE_REASON)
    contender = study.rpartition("/")[2]
    end = trial.datetime_complete or datetime.fromtimestamp(0)
    start = trial.datetime_start or end
    target.log(
        f"{study} #{trial.number}",
        (start, end),
        params=trial.params,
        metrics=metrics,
        tags={"mlflow.parentRunId": parent, "bakeoff.contender": contender, "bakeoff.reason": reason},
        status=_STATUS[trial.state],
    )


def _legal_names(given: Sequence[str]) -> dict[str, str]:
    """For each name of a parameter or a metric, a distinct name without the punctuation MLflow refuses."""
    legal_names: dict[str, str] = {}
    for name in dict.fromkeys(given):
        legal = re.sub(r"[^\w.\- ]|^\.|[. ]$", "_", name)[:_MAX_NAME]
        while legal != name and (legal in given or legal in legal_names.values()):
            legal += "_"
        legal_names[name] = legal
    return legal_names
