"""All that a report says of one study, read from its database."""

import math
import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from optuna.trial import FrozenTrial, TrialState

from ...storage import artifacts
from ...storage.address import DEFAULT_FILE
from ...storage.optuna_adapter.trials import id_of
from ..search.history import is_feasible
from ..verdict.conclusion import MODEL
from .colours import Palette

if TYPE_CHECKING:
    from ..study import Study


@dataclass(frozen=True)
class Aim:
    """One of the values that a trial returns."""

    index: int
    label: str
    direction: str

    @property
    def sign(self) -> int:
        return 1 if self.direction == "minimize" else -1

    @property
    def better(self) -> str:
        return f"{'lower' if self.sign > 0 else 'higher'} is better"

    def value(self, trial: FrozenTrial) -> float:
        return trial.values[self.index]

    def loss(self, trial: FrozenTrial) -> float:
        return self.sign * self.value(trial)


def is_scored(trial: FrozenTrial) -> bool:
    """Pruned trials have a value too, but of a part of the work."""
    return trial.state == TrialState.COMPLETE and all(map(math.isfinite, trial.values)) and is_feasible(trial)


class StudyData:
    def __init__(self, study: "Study") -> None:
        self.study = study
        self.name = study.name
        self.summary = study.summary()
        record = study.record
        self.spec = record.spec
        self.palette = Palette(
            self.spec["contenders"], baseline=self.spec["baseline"], rows=[row["name"] for row in self.rows]
        )
        self.has_model = MODEL in study.read(lambda connection: artifacts.names(connection, record.id, MODEL))
        label, directions = self.spec["metric_label"], self.spec["directions"]
        self.aims = [
            Aim(index, f"{label} {index}" if len(directions) > 1 else label, direction)
            for index, direction in enumerate(directions)
        ]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The leaderboard, winner first."""
        return self.summary["contenders"]

    @cached_property
    def trials(self) -> dict[str, list[FrozenTrial]]:
        """Each contender's finished trials."""
        return {name: track.finished for name, track in self.study.history().tracks.items()}

    @cached_property
    def in_order(self) -> list[tuple[str, FrozenTrial]]:
        """All finished trials with their contenders, as they were started."""
        every = [(name, trial) for name, trials in self.trials.items() for trial in trials]
        return sorted(every, key=lambda each: id_of(each[1]))

    @property
    def storage(self) -> str | None:
        """None for the default. A URL's query goes too, as it may hold a key's passphrase."""
        address = self.study.address
        if address.file:
            return None if address.file.name == DEFAULT_FILE else str(address.file)
        return address.url.partition("?")[0]

    def command(self, verb: str, *words: str) -> str:
        storage = ["--storage", self.storage] if self.storage else []
        return shlex.join(["bakeoff", verb, self.name, *words, *storage])
