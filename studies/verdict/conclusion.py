"""Give the verdict on a study's finished trials, and store it with its model in one transaction."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from optuna.trial import TrialState

from ...objectives import bundle
from ...objectives.contender import OutOfTime, Run
from ...objectives.errors import InputError
from ...objectives.problem import Problem
from ...storage import artifacts, catalogue, leases
from ...storage.database import Database
from ...storage.leases import Lease
from ..plain import plain
from ..search.history import FAIL_REASON, History, read_history
from ..search.job import Job
from ..search.repeats import StoredRepeats
from ..workers.cores import core_count
from .annotations import annotate
from .lessons import with_lessons
from .observed import observed_verdict
from .record import FINDINGS, HELD_OUT, MODEL, OF_THE_VERDICT, PSEUDO_VALUES, Verdict
from .standings import verdict_of


def coverage(problem: Problem, history: History) -> dict[str, Any]:
    """What a verdict given now would rest on: see `Verdict.covers`."""
    finished = {name: len(track.finished) for name, track in history.tracks.items() if track.finished}
    among = {"among": problem.among} if problem.among else {}
    return {"trials": finished, "options": problem.settings.verdict_options() | among}


def is_final(stored: dict[str, Any], job: Job, covers: dict[str, Any]) -> bool:
    """Whether a stored verdict needs no successor. A verdict that an earlier run had to hurry does."""
    if stored["covers"] != covers:
        return False
    return not (stored.get("is_hurried") and stored["created"] < job.began)


def conclude(job: Job, lease: Lease, announce: Callable[[Any], None]) -> bool:
    """Give and store the verdict. False if the time allowed none better than the stored one, which stays."""
    started = time.monotonic()
    with closing(Database(job.address)) as database:
        database.expect_answer()
        history = read_history(database, job.record)
        database.read(history.refresh)
        problem = _with_newcomers(job.problem, history)
        history.tracks = {name: track for name, track in history.tracks.items() if name in problem.contenders}
        earlier = database.read(catalogue.read_verdicts, lease.study)
        repeats = StoredRepeats(job, database, history, announce)
        # A helper knows only the contenders that this run began with.
        helpers = job.helpers if problem is job.problem else ()
        run = Run(core_count(), job.deadline, repeats=repeats, helpers=helpers)
        looks_before = problem.sealed.looks
        if earlier:
            run = _against(run, earlier, coverage(problem, history))
        try:
            verdict, stored = _judge(job, problem, history, run)
        except OutOfTime:
            if earlier:
                return False
            raise InputError("The time was too short for a verdict. Resume with more.") from None
        finished = {name: track.reported for name, track in history.tracks.items()}
        spent = [name for name, track in history.tracks.items() if track.tried().spent]
        verdict = with_lessons(verdict, job.record.spec, finished, spent=spent)
        looks = problem.sealed.looks - looks_before
        if not looks and verdict.score is not None:
            looks = 1
        verdict = replace(
            verdict,
            warnings=[*verdict.warnings, *_failure_warnings(history)],
            looks=looks,
            covers=coverage(problem, history),
            had_deadline=math.isfinite(job.deadline),
            seconds=time.monotonic() - started,
            created=datetime.now(UTC).isoformat(),
        )
        database.write(_store, job, lease, verdict, stored)
    return True


def _against(run: Run, earlier: Sequence[dict[str, Any]], covers: dict[str, Any]) -> Run:
    """The run, with what the earlier verdicts have achieved and this one has to beat."""
    stored = earlier[-1]
    gain = None
    if stored["covers"].get("options") == covers["options"]:
        gain = stored.get("final_gain", 0.0)
    gains_under_a_clock = [verdict["final_gain"] for verdict in earlier if verdict.get("had_deadline")]
    highest = max(gains_under_a_clock, default=-math.inf)
    return replace(run, to_beat=stored["search_score"], earlier_gain=gain, gain_to_keep=highest)


def _judge(job: Job, problem: Problem, history: History, run: Run) -> tuple[Verdict, dict[str, bytes]]:
    """The verdict, and the artifacts that go with it."""
    if len(problem.directions) > 1:
        finished = {name: track.own for name, track in history.tracks.items()}
        verdict = observed_verdict(job.record.spec, finished)
        assert verdict
        return verdict, {}
    judgement = problem.judge(history.searches(), run)
    model = {MODEL: judgement.model.to_bytes()} if judgement.model else {}
    stored = {
        FINDINGS: bundle.pack(plain(judgement.findings)),
        **model,
        PSEUDO_VALUES: bundle.pack(dict(judgement.pseudo_values)),
    }
    if judgement.held_out:
        stored[HELD_OUT] = bundle.pack(dict(judgement.held_out), compress=False)
    return verdict_of(problem, judgement, history), stored


def _store(
    connection: sa.Connection, job: Job, lease: Lease, verdict: Verdict, stored: dict[str, bytes]
) -> None:
    """`verdict.looks` counts only this verdict's looks. Those of earlier verdicts are added here."""
    catalogue.lock(connection, lease.study)
    earlier = catalogue.read_verdicts(connection, lease.study)
    is_given = bool(earlier) and is_final(earlier[-1], job, verdict.covers)
    if is_given or leases.phases(connection, lease.study).get(lease.id) != "judging":
        return
    if earlier:
        verdict = replace(verdict, looks=verdict.looks + earlier[-1]["looks"])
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


def _failure_warnings(history: History) -> list[str]:
    warnings = []
    for name, track in history.tracks.items():
        failed = [trial for trial in track.own if trial.state == TrialState.FAIL]
        if failed:
            reason = failed[-1].system_attrs.get(FAIL_REASON, "no reason was recorded")
            warnings.append(
                f"{len(failed):,} of {name}'s {len(track.own):,} trials failed. The last: {reason}"
            )
    return warnings
