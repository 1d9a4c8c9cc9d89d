"""How far a study has come, from a few quick queries."""

from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa

from ..storage import leases
from ..storage.catalogue import Record
from ..storage.optuna_adapter import studies as optuna_studies

STATES = {"complete": "COMPLETE", "pruned": "PRUNED", "failed": "FAIL", "running": "RUNNING"}


@dataclass(frozen=True)
class Tally:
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
    counts = optuna_studies.trial_counts(connection, ids.values())
    for study_id in optuna_studies.owners_of(connection, leases.dead(connection, record.id).values()):
        # Its worker is dead, and the next run withdraws it.
        key = (study_id, "RUNNING")
        counts[key] = max(counts.get(key, 0) - 1, 0)
    ranges = optuna_studies.value_ranges(connection, ids.values())
    end = 0 if record.spec["directions"][0] == "minimize" else 1
    return Tally(
        {
            name: Counter({word: counts.get((id_, state), 0) for word, state in STATES.items()})
            for name, id_ in ids.items()
        },
        {name: ranges[id_][end] for name, id_ in ids.items() if id_ in ranges},
    )
