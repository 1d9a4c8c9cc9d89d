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
from ...objectives.contender import OutOfTime, Run
from ...objectives.errors import InputError
from ...objectives.formatting import listed
from ...objectives.problem import Judgement, Problem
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
from .record import FINDINGS, MODEL, OF_THE_VERDICT, Verdict
from .standings import blending_gain, standings


def coverage(problem: Problem, history: History) -> dict[str, Any]:
    finished = {name: len(track.finished) for name, track in history.tracks.items() if track.finished}
    among = {"among": problem.among} if problem.among else {}
    return {"trials": finished, "options": problem.settings.verdict_options() | among}


def is_final(stored: dict[str, Any], job: Job, covers: dict[str, Any]) -> bool:
    """Whether a stored verdict needs no successor. One that an earlier run had to hurry does."""
    return stored["covers"] == covers and not (stored.get("is_hurried") and stored["created"] < job.began)


def conclude(job: Job, lease: Lease, announce: Callable[[Any], None]) -> bool:
    """False if the time allowed no better verdict than the stored one, which then stays."""
    started = time.monotonic()
    with closing(Database(job.address)) as database:
        database.expect_answer()
        history = read_history(database, job.record)
        database.read(history.welcome)
        database.read(history.update)
        problem = _with_newcomers(job.problem, history)
        history.tracks = {name: each for name, each in history.tracks.items() if name in problem.contenders}
        earlier = database.read(lambda connection: catalogue.read_verdicts(connection, lease.study))
        run = Run(core_count(), job.deadline, repeats=StoredRepeats(job, database, history, announce))
        looks_before, stored = problem.sealed.looks, {}
        if len(problem.directions) > 1:
            verdict = observed_verdict(
                job.record.spec, {name: each.finished for name, each in history.tracks.items()}
            )
            assert verdict
            verdict = replace(verdict, warnings=[])
        else:
            try:
                judgement = problem.judge(
                    history.searches(), replace(run, to_beat=earlier[-1]["search_score"] if earlier else None)
                )
            except OutOfTime:
                if earlier:
                    return False
                raise InputError("The time was too short for a verdict. Resume with more.") from None
            verdict, stored[FINDINGS] = (
                _verdict(problem, history, judgement),
                bundle.pack(plain(judgement.findings)),
            )
            if judgement.model:
                stored[MODEL] = judgement.model.to_bytes()
        verdict = replace(
            verdict,
            warnings=[*verdict.warnings, *_failure_warnings(history)],
            looks=problem.sealed.looks - looks_before or int(verdict.score is not None),
            covers=coverage(problem, history),
            seconds=time.monotonic() - started,
            created=datetime.now(UTC).isoformat(),
        )
        database.write(lambda connection: _store(connection, job, lease, verdict, stored))
    return True


def _store(
    connection: sa.Connection, job: Job, lease: Lease, verdict: Verdict, stored: dict[str, bytes]
) -> None:
    """`verdict.looks` are its own, to which those of earlier verdicts are added."""
    catalogue.lock(connection, lease.study)
    earlier = catalogue.read_verdicts(connection, lease.study)
    is_given = bool(earlier) and is_final(earlier[-1], job, verdict.covers)
    if is_given or leases.phases(connection, lease.study).get(lease.id) != "judging":
        return
    verdict = replace(verdict, looks=verdict.looks + (earlier[-1]["looks"] if earlier else 0))
    catalogue.append_verdict(connection, lease.study, len(earlier), plain(verdict))
    artifacts.remove(connection, lease.study, artifacts.names(connection, lease.study, OF_THE_VERDICT))
    for name, content in stored.items():
        artifacts.put(connection, lease.study, name, content)
    annotate(connection, job.record, verdict)


def _with_newcomers(problem: Problem, history: History) -> Problem:
    """Another command may have added contenders. Those that it defined in Python are left for it to judge."""
    if history.tracks.keys() <= problem.contenders.keys():
        return problem
    try:
        return problem.including(list(history.tracks))
    except InputError:
        return problem


def _verdict(problem: Problem, history: History, judgement: Judgement) -> Verdict:
    counts = {name: len(track.finished) for name, track in history.tracks.items()}
    sign = 1 if problem.direction == "minimize" else -1
    rows = standings(judgement, counts, sign=sign)
    gain, gain_interval = blending_gain(judgement, sign)
    untried = [name for name, count in counts.items() if not count and name not in judgement.results]
    warnings = list(judgement.warnings)
    if untried:
        warnings.append(f"The budget left no room to try {listed(untried)}; resume with more.")
    screened = [
        name for name, track in history.tracks.items() if track.screens and name not in judgement.results
    ]
    shipped = judgement.shipped or judgement.results[judgement.winner].sealed
    return Verdict(
        sentence=wording.sentence(problem, judgement, rows),
        metric=problem.metric,
        metric_label=problem.metric_label,
        directions=list(problem.directions),
        direction=problem.direction,
        winner=judgement.winner,
        tied=[row.name for row in rows if row.standing == "tied"],
        search_score=rows[0].search_score,
        score=shipped and shipped.value,
        interval=shipped and shipped.interval,
        blending_gain=gain,
        blending_gain_interval=gain_interval,
        contenders=rows,
        baseline=problem.baseline,
        evidence=judgement.evidence,
        too_thin=judgement.too_thin,
        **vars(judgement.decisions),
        incumbent=judgement.incumbent and vars(judgement.incumbent),
        untried=untried,
        screened=screened,
        is_hurried=judgement.is_hurried,
        warnings=warnings,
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
