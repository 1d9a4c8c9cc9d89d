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

    @property
    def totals(self) -> dict[str, int]:
        return {state: sum(counts[state] for counts in self.counts.values()) for state in STATES}

    def finished(self, contender: str) -> int:
        return self.counts[contender].total() - self.counts[contender]["running"]


def read_tally(connection: sa.Connection, record: Record) -> Tally:
    ids = record.optuna_ids
    interrupted = leases.interrupted_trials(connection, record.id)
    counts = optuna_studies.trial_counts(connection, ids.values(), interrupted=interrupted)
    ranges = optuna_studies.value_ranges(connection, ids.values())
    end = 0 if record.spec["directions"][0] == "minimize" else 1
    by_state = {
        name: Counter({word: counts.get((id_, state), 0) for word, state in STATES.items()})
        for name, id_ in ids.items()
    }
    return Tally(by_state, {name: ranges[id_][end] for name, id_ in ids.items() if id_ in ranges})


def require_readable(record: Record) -> None:
    if record.spec["version"] > SPEC_VERSION:
        raise StorageError(
            f"The study {record.name!r} was made by a newer bakeoff. Upgrade bakeoff to open it."
        )


def records(connection: sa.Connection) -> list[Record]:
    found = catalogue.records(connection)
    for record in found:
        require_readable(record)
    return found


def read_verdicts(connection: sa.Connection, record: Record, is_brief: bool = False) -> list[Verdict]:
    """Oldest first. Where bakeoff does not run the trials, none is stored: they give one as they stand.

    `is_brief` leaves out of that one what takes a model of the trials, which a list has no use for.
    """
    if record.spec["kind"] not in (catalogue.FOREIGN, EXTERNAL):
        return [Verdict.from_json(each) for each in catalogue.read_verdicts(connection, record.id)]
    from ...storage.optuna_adapter import trials
    from ..verdict.lessons import with_lessons
    from ..verdict.observed import observed_verdict

    finished = [
        each for _, each in trials.read(connection, record.optuna_ids.values()) if each.state.is_finished()
    ]
    verdict = observed_verdict(record.spec, {catalogue.OBJECTIVE: finished})
    if verdict and not is_brief:
        verdict = with_lessons(verdict, record.spec, {catalogue.OBJECTIVE: finished})
    return [verdict] if verdict else []


def summary(connection: sa.Connection, record: Record, is_brief: bool = False) -> dict[str, Any]:
    """The latest verdict as it was given, with the trial counts as they are now."""
    spec, tally = record.spec, read_tally(connection, record)
    verdicts = read_verdicts(connection, record, is_brief)
    is_running = leases.is_running(connection, record.id)
    verdict = verdicts[-1] if verdicts else _no_verdict_yet(record, tally)
    judged = sum(verdict.covers.get("trials", {}).values())
    newer = sum(map(tally.finished, tally.counts)) - judged if verdicts else 0
    state = "finished" if verdicts and newer <= 0 and not leases.dead(connection, record.id) else "stopped"
    state = "running" if is_running or tally.totals["running"] else state
    shown: dict[str, Any] = {
        "name": record.name,
        "kind": spec["kind"],
        "state": state,
        "trials": tally.totals,
    }
    shown |= plain(verdict) | {"undecided": verdict.undecided, "notes": spec["notes"]}
    shown["knee"] = knee(shown["pareto"], shown["directions"]) if shown["pareto"] else None
    for row in shown["contenders"]:
        row |= row.pop("extras")
    del shown["final_gain"], shown["had_deadline"], shown["covers"]
    if newer > 0:
        advice = "A new one comes when the run ends." if state == "running" else "Resume for a new one."
        shown["warnings"].append(f"Trials that have ended since this verdict: {newer:,}. {advice}")
    return shown


def search_so_far(connection: sa.Connection, record: Record) -> list[dict[str, Any]]:
    """The rows of a leaderboard by search scores as they are now, whatever the latest verdict says."""
    return plain(_no_verdict_yet(record, read_tally(connection, record)).contenders)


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
