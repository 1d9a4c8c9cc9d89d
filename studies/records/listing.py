"""A study as plain data: what `show --json` prints, and what the report and the dashboard are drawn from."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from ...storage import catalogue, leases
from ...storage.catalogue import Record
from ...storage.errors import StorageError
from ...storage.migrations.specs import VERSION as SPEC_VERSION
from ...storage.optuna_adapter import studies as optuna_studies
from ..plain import plain
from ..verdict.front import knee
from ..verdict.record import Standing, Verdict

EXTERNAL = "external"
"""The kind of a study that is asked and told."""
ENDS_AT = "ends_at"
"""In a spec: when the latest run's time is over, in seconds since 1970."""
STATES = {"complete": "COMPLETE", "pruned": "PRUNED", "failed": "FAIL", "running": "RUNNING"}


@dataclass(frozen=True)
class Tally:
    """How far a study has come."""

    counts: dict[str, Counter[str]]
    """For each contender, its trials by state."""
    best: dict[str, float]
    """For each contender that has a result, its best value."""

    @property
    def totals(self) -> dict[str, int]:
        return {state: sum(counts[state] for counts in self.counts.values()) for state in STATES}

    def finished(self, contender: str) -> int:
        return self.counts[contender].total() - self.counts[contender]["running"]


def read_tally(connection: sa.Connection, record: Record) -> Tally:
    study_ids = record.optuna_ids
    interrupted = leases.interrupted_trials(connection, record.id)
    counts = optuna_studies.trial_counts(connection, study_ids.values(), interrupted=interrupted)
    ranges = optuna_studies.value_ranges(connection, study_ids.values())
    is_minimized = record.spec["directions"][0] == "minimize"

    by_state = {}
    best = {}
    for name, study_id in study_ids.items():
        by_state[name] = Counter({word: counts.get((study_id, state), 0) for word, state in STATES.items()})
        if study_id in ranges:
            lowest, highest = ranges[study_id]
            best[name] = lowest if is_minimized else highest
    return Tally(by_state, best)


def require_readable(record: Record) -> None:
    if record.spec["version"] > SPEC_VERSION:
        raise StorageError(
            f"The study {record.name!r} was made by a newer bakeoff. Upgrade bakeoff to open it."
        )


def records(connection: sa.Connection) -> list[Record]:
    """The record of every study. Raises if a newer release made any of them."""
    all_records = catalogue.records(connection)
    for record in all_records:
        require_readable(record)
    return all_records


def read_verdicts(connection: sa.Connection, record: Record, is_brief: bool = False) -> list[Verdict]:
    """A study's verdicts, oldest first.

    Where bakeoff does not run the trials, no verdict is stored, so one is made from the trials as they stand.
    `is_brief` then leaves out the lessons, which take a model of the trials and which a list has no use for.
    """
    if record.spec["kind"] not in (catalogue.FOREIGN, EXTERNAL):
        return [Verdict.from_json(stored) for stored in catalogue.read_verdicts(connection, record.id)]
    from ...storage.optuna_adapter import trials
    from ..verdict.lessons import with_lessons
    from ..verdict.observed import observed_verdict

    all_trials = trials.read(connection, record.optuna_ids.values())
    finished = [trial for _, trial in all_trials if trial.state.is_finished()]
    verdict = observed_verdict(record.spec, {catalogue.OBJECTIVE: finished})
    if not verdict:
        return []
    if is_brief:
        return [verdict]
    return [with_lessons(verdict, record.spec, {catalogue.OBJECTIVE: finished})]


def summary(connection: sa.Connection, record: Record, is_brief: bool = False) -> dict[str, Any]:
    """The latest verdict as it was given, with the trial counts as they are now."""
    spec = record.spec
    tally = read_tally(connection, record)
    verdicts = read_verdicts(connection, record, is_brief)
    is_running = leases.is_running(connection, record.id)
    if verdicts:
        verdict = verdicts[-1]
        judged = sum(verdict.covers.get("trials", {}).values())
        unjudged = sum(map(tally.finished, tally.counts)) - judged
        is_finished = unjudged <= 0 and not leases.dead(connection, record.id)
    else:
        verdict = _no_verdict_yet(record, tally)
        unjudged = 0
        is_finished = False

    if is_running or tally.totals["running"]:
        state = "running"
    elif is_finished:
        state = "finished"
    else:
        state = "stopped"

    shown: dict[str, Any] = {
        "name": record.name,
        "kind": spec["kind"],
        "state": state,
        "trials": tally.totals,
    }
    shown |= plain(verdict)
    shown["undecided"] = verdict.undecided
    shown["notes"] = spec["notes"]
    shown["knee"] = knee(shown["pareto"], shown["directions"]) if shown["pareto"] else None
    for row in shown["contenders"]:
        row |= row.pop("extras")
    del shown["final_gain"], shown["had_deadline"], shown["covers"]
    if unjudged > 0:
        advice = "A new one comes when the run ends." if state == "running" else "Resume for a new one."
        shown["warnings"].append(f"Trials that have ended since this verdict: {unjudged:,}. {advice}")
    return shown


def search_so_far(connection: sa.Connection, record: Record) -> list[dict[str, Any]]:
    """The rows of a leaderboard by search scores as they are now, whatever the latest verdict says."""
    tally = read_tally(connection, record)
    return plain(_no_verdict_yet(record, tally).contenders)


def _no_verdict_yet(record: Record, tally: Tally) -> Verdict:
    spec = record.spec
    directions = spec["directions"]
    only_direction = directions[0] if len(directions) == 1 else None
    standings = [
        Standing(name=name, trials=tally.finished(name), search_score=tally.best.get(name))
        for name in tally.counts
    ]
    return Verdict(
        sentence="no verdict yet: the study is running or was stopped",
        metric=spec["metric"],
        metric_label=spec["metric_label"],
        direction=only_direction,
        directions=directions,
        baseline=spec["baseline"],
        contenders=standings,
    )
