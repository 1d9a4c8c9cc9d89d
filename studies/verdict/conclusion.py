"""Give the verdict on a study's finished trials, and store it with its model in one transaction."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from optuna.trial import TrialState

from ...objectives import bundle
from ...objectives.contender import Run
from ...objectives.formatting import listed
from ...objectives.problem import Judgement
from ...storage import artifacts, catalogue, leases
from ...storage.database import Database
from ...storage.leases import Lease
from ..plain import plain
from ..search.history import FAIL_REASON, History, read_history
from ..search.job import Job
from ..search.repeats import StoredRepeats
from ..workers.cores import core_count
from . import wording
from .annotations import annotate
from .observed import observed_verdict
from .record import Verdict
from .standings import standings

OF_THE_VERDICT = "verdict/"
"""Artifacts under this prefix belong to the latest verdict, and go when another is given."""
MODEL = OF_THE_VERDICT + "model"
FINDINGS = OF_THE_VERDICT + "findings"


def coverage(job: Job, history: History) -> dict[str, Any]:
    finished = {name: len(track.finished) for name, track in history.tracks.items() if track.finished}
    return {"trials": finished, "options": job.problem.settings.verdict_options()}


def conclude(job: Job, lease: Lease, announce: Callable[[Any], None]) -> None:
    started = time.monotonic()
    with closing(Database(job.address)) as database:
        database.expect_answer()
        history = read_history(database, job.record)
        stored: dict[str, bytes] = {}
        if len(job.problem.directions) > 1:
            verdict = _pareto_verdict(job, history)
        else:
            run = Run(core_count(), job.deadline, repeats=StoredRepeats(job, database, history))
            judgement = job.problem.judge(history.entrants(), run)
            verdict = _verdict(job, history, judgement)
            stored[FINDINGS] = bundle.pack(plain(judgement.findings))
            if judgement.model:
                stored[MODEL] = judgement.model.to_bytes()
        verdict = replace(verdict, seconds=time.monotonic() - started, created=datetime.now(UTC).isoformat())

        def append(connection: sa.Connection) -> None:
            catalogue.lock(connection, lease.study)
            earlier = catalogue.read_verdicts(connection, lease.study)
            is_given = bool(earlier) and earlier[-1]["covers"] == verdict.covers
            if is_given or leases.phases(connection, lease.study).get(lease.id) != "judging":
                return
            looks = len(earlier) + 1 if verdict.score is not None else 0
            catalogue.append_verdict(
                connection, lease.study, len(earlier), plain(replace(verdict, looks=looks))
            )
            artifacts.remove(
                connection, lease.study, artifacts.names(connection, lease.study, OF_THE_VERDICT)
            )
            for name, content in stored.items():
                artifacts.put(connection, lease.study, name, content)
            annotate(connection, job.record, verdict)

        database.write(append)


def _verdict(job: Job, history: History, judgement: Judgement) -> Verdict:
    problem = job.problem
    counts = {name: len(track.finished) for name, track in history.tracks.items()}
    rows = standings(judgement, counts, sign=1 if problem.direction == "minimize" else -1)
    untried = [name for name, count in counts.items() if not count and name not in judgement.results]
    warnings = [*judgement.warnings, *_failure_warnings(history)]
    if untried:
        warnings.append(f"The budget left no room to try {listed(untried)}; resume with more.")
    return replace(
        _common(job, history, wording.sentence(problem, judgement, rows)),
        direction=problem.direction,
        winner=judgement.winner,
        tied=[row.name for row in rows if row.standing == "tied"],
        search_score=rows[0].search_score,
        score=rows[0].score,
        interval=rows[0].interval,
        contenders=rows,
        baseline=problem.baseline,
        evidence=judgement.evidence,
        too_thin=judgement.too_thin,
        untried=untried,
        warnings=warnings,
    )


def _pareto_verdict(job: Job, history: History) -> Verdict:
    verdict = observed_verdict(
        job.record.spec, {name: track.finished for name, track in history.tracks.items()}
    )
    assert verdict
    return replace(verdict, covers=coverage(job, history), warnings=_failure_warnings(history))


def _common(job: Job, history: History, sentence: str) -> Verdict:
    return Verdict(
        sentence=sentence,
        metric=job.problem.metric,
        metric_label=job.problem.metric_label,
        direction=None,
        directions=list(job.problem.directions),
        covers=coverage(job, history),
    )


def _failure_warnings(history: History) -> list[str]:
    warnings = []
    for name, track in history.tracks.items():
        if failed := [trial for trial in track.finished if trial.state == TrialState.FAIL]:
            reason = failed[-1].system_attrs.get(FAIL_REASON, "no reason was recorded")
            warnings.append(
                f"{len(failed):,} of {name}'s {len(track.finished):,} trials failed. The last: {reason}"
            )
    return warnings
