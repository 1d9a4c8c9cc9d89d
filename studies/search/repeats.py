"""Runs finished trials again, and for a verdict stores each value at once."""

import json
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any

import optuna
import sqlalchemy as sa
from optuna.trial import FrozenTrial, TrialState, create_trial

from ...objectives.contender import Contender, Repeat, Run
from ...objectives.trial_folder import temporary_folder
from ...storage import artifacts, catalogue
from ...storage.catalogue import Record
from ...storage.database import Database
from ...storage.optuna_adapter.studies import ENQUEUED, read_attrs
from ...storage.optuna_adapter.views import TrialWriter
from .asking import Trial
from .capturing import logging_once_asked
from .folders import TrialFolders
from .history import History, Track
from .job import Job
from .outcomes import checked_values, failure_reason, reraising_interrupts
from .sampling import constraints_among, set_constraints
from .strategy import Strategy

_ARTIFACT = "repeats"
_LATEST = "latest repeat"
_FIRST_NUMBER = 1_000_000
_NUMBERS_A_TRIAL = 100
"""The numbers of repeats begin above this many times the count of trials."""


class StoredRepeats:
    """A study's `objectives.contender.Repeats`.

    Before each repeat, `announce` hands the supervisor a function that records a failure, in case the
    repeat hangs or dies.
    """

    def __init__(
        self, job: Job, database: Database, history: History, announce: Callable[[Any], None]
    ) -> None:
        self._job = job
        self._database = database
        self._history = history
        self._announce = announce
        self.trial_count = sum(len(track.finished) for track in history.tracks.values())
        self.done = database.read(_read, job.record.id)

    def run(self, repeat: Repeat) -> None:
        job = self._job
        study = job.record.id
        contender = job.contenders[repeat.contender]
        track = self._history.tracks[repeat.contender]
        self._announce(partial(_append_failure, study=study, repeat=repeat))
        folders = TrialFolders.of(job.address, job.record)
        made: list[Path] = []

        def folder_of(own_number: int) -> Path:
            folder = folders.make(folders.repeat_name(repeat.contender, repeat.number, own_number))
            made.append(folder)
            return folder

        try:
            with reraising_interrupts():
                again = run_again(
                    repeat.number,
                    contender,
                    track,
                    job.strategy,
                    job.record,
                    self._database,
                    turn=len(self.done),
                    folder_of=folder_of,
                    has_own_process=job.has_own_process,
                )
            repeat = repeat._replace(value=again.values[0], constraints=again.constraints)
        except (Exception, SystemExit) as error:
            first_folder = made[0] if made else None
            repeat = repeat._replace(failure=failure_reason(error, job.address, first_folder))
        for folder in made:
            folders.close(folder)
        self._announce(None)
        self.done.append(repeat)
        self._database.write(_write, study, self.done)


def run_again(
    number: int,
    contender: Contender,
    track: Track,
    strategy: Strategy,
    record: Record,
    database: Database,
    *,
    turn: int | None = None,
    folder_of: Callable[[int], Path] = lambda _: temporary_folder(),
    has_own_process: bool = False,
) -> FrozenTrial:
    """Run the settings of the trial with that number, and store nothing but the number that this takes.

    A repeat that was interrupted is known by its `turn` among them, and gets the same number again.
    """
    frozen = create_trial(state=TrialState.RUNNING, system_attrs={ENQUEUED: track.by_number[number].params})
    taker = [turn, track.name, number]
    frozen.number = database.write(_take_number, record.id, len(track.finished), taker)
    study_id = record.optuna_ids[track.name]
    writer = TrialWriter(lambda owner: database.read(read_attrs, study_id, owner))
    view = track.view(frozen, writer)
    study = view.as_study(None, optuna.pruners.NopPruner(), record.optuna_name(track.name))
    users = strategy.users_study(contender, study)
    showing = nullcontext()
    choices = None
    if users:
        # The objects that the repeat sets stand in for the trial's only where those are lost.
        owner = frozen.number if number in users.originals.trial_attrs else number
        showing = users.showing(view, owner)
        choices = users.originals.choices
    run = Run(folder=cache(partial(folder_of, frozen.number)))
    with showing, logging_once_asked(run.folder, has_own_process=has_own_process) as open_folder:
        live = Trial(study, view, track, choices, open_folder)
        evaluation = contender.attempt(live, run)
    frozen.values = checked_values(evaluation.value, len(study.directions))
    if constraints := constraints_among(strategy.sampler, contender.sampler):
        set_constraints(frozen, constraints)
    return frozen


def _take_number(connection: sa.Connection, study: str, trials: int, taker: list[Any]) -> int:
    """The trial number for a repeat. `taker` is the repeat's turn, contender and original number.

    It is far beyond the trials', since an objective may seed itself with it, or name a checkpoint after it.
    """
    catalogue.lock(connection, study)
    latest, its_taker = json.loads(artifacts.get(connection, study, _LATEST) or "[-1, null]")
    if its_taker == taker and taker[0] is not None:
        return latest
    lowest = _FIRST_NUMBER * (1 + _NUMBERS_A_TRIAL * trials // _FIRST_NUMBER)
    number = max(latest + 1, lowest)
    artifacts.put(connection, study, _LATEST, json.dumps([number, taker]).encode())
    return number


def _read(connection: sa.Connection, study: str) -> list[Repeat]:
    rows = json.loads(artifacts.get(connection, study, _ARTIFACT) or "[]")
    return [Repeat(*row) for row in rows]


def _write(connection: sa.Connection, study: str, repeats: list[Repeat]) -> None:
    catalogue.lock(connection, study)
    artifacts.put(connection, study, _ARTIFACT, json.dumps(repeats).encode())


def _append_failure(connection: sa.Connection, reason: str, *, study: str, repeat: Repeat) -> None:
    _write(connection, study, [*_read(connection, study), repeat._replace(failure=reason)])
