"""Log a study to MLflow: a run for its verdict, with a nested run for each finished trial."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from mlflow import MlflowClient, MlflowException
from mlflow.entities import Metric, Param, Run, ViewType
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import SQLAlchemyError

from ...objectives.errors import InputError
from ...storage.address import without_password
from ...storage.errors import StorageError
from ..search.history import FAIL_REASON, PRUNE_REASON, History
from ..stored import names
from ..verdict.record import Verdict

_KEY = "bakeoff.key"
"""The tag by which a run is found again. It holds times and not ids, which change when a study is copied."""
_STATUS = {TrialState.COMPLETE: "FINISHED", TrialState.PRUNED: "KILLED", TrialState.FAIL: "FAILED"}
_MAX_TEXT = 5000


@dataclass(frozen=True)
class Tracked:
    experiment_id: str
    run_id: str
    """Of the verdict's run."""
    added_runs: int


@dataclass(frozen=True)
class _Content:
    """What one run holds."""

    name: str
    start: datetime
    end: datetime
    status: str
    params: Mapping[str, Any]
    metrics: list[tuple[str, float | None, int]]
    """Names, values and steps."""
    tags: Mapping[str, str | None]


def track(
    study: str,
    verdict: Verdict,
    history: History,
    write_artifacts: Callable[[Path], None],
    uri: str | None,
    experiment: str,
) -> Tracked:
    """`write_artifacts` fills a folder for the verdict's run, if that is not logged yet."""
    # By default MLflow tries a server that is down for four minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")  # Two lines for every run.
    with suppress(StorageError):  # Most of MLflow's URIs name no database.
        if uri and names(storage=uri):
            raise InputError("MLflow needs a database of its own, such as sqlite:///mlflow.db.")
    try:
        target = _Experiment(MlflowClient(uri), experiment)
        parent = target.log(_of_verdict(study, verdict), write_artifacts)
        for name, trials in history.tracks.items():
            for trial in trials.finished:
                target.log(_of_trial(f"{study}/{name}", trial, verdict, parent))
    except (MlflowException, SQLAlchemyError, ImportError, OSError) as error:
        cause = re.sub(r"[\w+]+://\S*@\S+", lambda url: without_password(url[0]), str(error))
        raise InputError(f"Cannot log to MLflow: {cause.splitlines()[0]}") from None
    return Tracked(target.id, parent, target.added)


class _Experiment:
    def __init__(self, client: MlflowClient, name: str) -> None:
        found = client.get_experiment_by_name(name)
        self._client, self.added = client, 0
        self.id: str = found.experiment_id if found else client.create_experiment(name)
        self._known = {run.data.tags.get(_KEY): run for run in self._runs()}

    def log(self, content: _Content, write_artifacts: Callable[[Path], None] | None = None) -> str:
        """The run's id. A run is ended last, so one that is still running was interrupted, and is redone."""
        start, end = (round(1000 * moment.timestamp()) for moment in (content.start, content.end))
        key, client = f"{content.name} at {start}", self._client
        if (run := self._known.get(key)) and run.info.status != "RUNNING":
            return run.info.run_id
        tags = {name: text[:_MAX_TEXT] for name, text in content.tags.items() if text} | {_KEY: key}
        run_id = (run or client.create_run(self.id, start, tags, content.name)).info.run_id
        metrics = [Metric(_legal(name), y, end, step) for name, y, step in content.metrics if y is not None]
        params = {_legal(name): str(value)[:_MAX_TEXT] for name, value in content.params.items()}
        client.log_batch(run_id, metrics, [Param(*each) for each in params.items()], synchronous=True)
        if write_artifacts:
            with tempfile.TemporaryDirectory() as folder:
                write_artifacts(Path(folder))
                client.log_artifacts(run_id, folder)
        client.set_terminated(run_id, content.status, end)
        self.added += 1
        return run_id

    def _runs(self) -> Iterator[Run]:
        token = None
        while True:
            page = self._client.search_runs([self.id], "", ViewType.ACTIVE_ONLY, page_token=token)
            yield from page
            if not (token := page.token):
                return


def _of_verdict(study: str, verdict: Verdict) -> _Content:
    low, high = verdict.interval or (None, None)
    metric, winner = verdict.metric, next(iter(verdict.contenders), None)
    scores = {metric: verdict.score, f"{metric}_low": low, f"{metric}_high": high}
    scores |= {f"search_{metric}": verdict.search_score}
    scores |= {f"{metric}_of_{row.name}": row.score for row in verdict.contenders}
    end = datetime.fromisoformat(verdict.created)
    return _Content(
        study,
        end - timedelta(seconds=verdict.seconds),
        end,
        "FINISHED",
        {"winner": verdict.winner, **((winner and winner.params) or {})},
        [(name, score, 0) for name, score in scores.items()],
        {"mlflow.note.content": verdict.sentence, "bakeoff.warnings": "\n".join(verdict.warnings)},
    )


def _of_trial(contender: str, trial: FrozenTrial, verdict: Verdict, parent: str) -> _Content:
    """A pruned trial's value rests on less evidence, so it gets another name than a complete one's."""
    values, prefix = trial.values or [], "search" if trial.state == TrialState.COMPLETE else "pruned"
    aims = [verdict.metric] if len(values) == 1 else verdict.metric_names or range(len(values))
    end = trial.datetime_complete or datetime.fromtimestamp(0)
    return _Content(
        f"{contender} #{trial.number}",
        trial.datetime_start or end,
        end,
        _STATUS[trial.state],
        trial.params,
        [(f"{prefix}_{name}", value, 0) for name, value in zip(aims, values, strict=False)]
        + [("step_value", value, step) for step, value in trial.intermediate_values.items()],
        {
            "mlflow.parentRunId": parent,
            "bakeoff.contender": contender.rpartition("/")[2],
            "bakeoff.reason": trial.system_attrs.get(FAIL_REASON) or trial.system_attrs.get(PRUNE_REASON),
        },
    )


def _legal(name: str) -> str:
    """MLflow refuses most punctuation in the name of a parameter or a metric."""
    return re.sub(r"[^\w.\- ]|^\.|[. ]$", "_", name)[:250]
