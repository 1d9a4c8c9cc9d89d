"""What a search begins with: enqueued trials, and the trials and attributes of a plain Optuna study."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import datetime
from typing import cast

import optuna
import sqlalchemy as sa
from optuna.trial import FrozenTrial, TrialState, create_trial

from ...objectives.choices import label
from ...objectives.contender import Contender
from ...objectives.errors import InputError, require_known
from ...objectives.formatting import listed
from ...objectives.kinds import traits_of
from ...objectives.own.problem import OwnCode
from ...objectives.problem import Problem
from ...objectives.space import Params, contains
from ...objectives.space_files.ranges import describe
from ...storage import catalogue
from ...storage.address import Address
from ...storage.catalogue import Record
from ...storage.optuna_adapter import studies, trials
from ...storage.optuna_adapter.lending import trials_of
from ...storage.optuna_adapter.studies import ENQUEUED
from ...storage.optuna_adapter.views import TrialsView, storable
from ...storage.schema import open_database
from .asking import with_labels
from .history import FAIL_REASON
from .job import Job
from .plan import as_complete, plan_of
from .results import is_scored, signs_of
from .warm_start import mark_as_copied

Enqueued = Sequence[Params] | Mapping[str, Sequence[Params]]


def read_sources(given: str | optuna.Study, address: Address, problem: Problem) -> dict[str, optuna.Study]:
    """For each contender that has one, a copy in memory of the study to go on from, which is only read."""
    if isinstance(given, optuna.Study):
        by_name = {given.study_name: given}
    elif database := open_database(address):
        with closing(database):
            by_name = database.read(_read_studies, str(given), address)
    else:
        raise InputError(
            f"There is no study {given!r}: {address} holds no studies. Name another with --from-storage."
        )
    has_own_code = traits_of(problem.kind).has_own_code
    if has_own_code and len(by_name) == len(problem.contenders) == 1:
        by_name = dict(zip(problem.contenders, by_name.values(), strict=True))
    sources = {name: by_name[name] for name in problem.contenders if name in by_name}
    if not sources:
        raise InputError(
            f"The study to go on from has {listed(list(by_name))}, and this run has none of them."
        )
    if has_own_code:
        cast(OwnCode, problem).follow(next(iter(sources.values())))
    return sources


def _read_studies(connection: sa.Connection, name: str, address: Address) -> dict[str, optuna.Study]:
    """An Optuna study in memory for each contender of the study of that name."""
    # Optuna's comes first, since ours may have been given the same name.
    record = catalogue.find_foreign(connection, name) or catalogue.find_any(connection, name)
    if not record:
        require_known(f"study in {address} named", name, catalogue.names(connection))
        return {}
    return {
        contender: _read_study(connection, study_id, name)
        for contender, study_id in record.optuna_ids.items()
    }


def _read_study(connection: sa.Connection, study_id: int, name: str) -> optuna.Study:
    stored = [trial for _, trial in trials.read(connection, [study_id])]
    attrs = {owner: studies.read_attrs(connection, study_id, owner) for owner in ("user", "system")}
    view = TrialsView(studies.directions(connection, study_id), lambda: stored, attrs)
    return view.as_study(None, name=name)


def store(
    connection: sa.Connection, job: Job, sources: Mapping[str, optuna.Study], enqueue: Enqueued
) -> None:
    """Store the copied and the enqueued trials.

    Doing it again adds nothing, so that the same command can be repeated to resume.
    """
    if isinstance(enqueue, Mapping):
        queues = enqueue
    else:
        first = next(iter(job.contenders))
        if enqueue and len(job.contenders) > 1:
            raise InputError(f"Say whose trials to enqueue, as in enqueue={{{first!r}: [...]}}.")
        queues = {first: enqueue}
    for name in queues:
        require_known("contender in this run named", name, job.contenders)
    catalogue.lock(connection, job.record.id)
    for name, contender in job.contenders.items():
        source = sources.get(name)
        queue = _checked(queues.get(name, ()), contender)
        if source and contender.declares_space:
            # Its scores came from other data: only its best settings count.
            best = _best_of(source) if contender.space.ranges else []
            best_settings = [contender.space.nearest(trial.params) for trial in best]
            queue = [*best_settings, *queue]
            source = None
        origins = list(filter(None, [source, contender.own_study]))
        copied = [mark_as_copied(trial) for trial in source.trials] if source else []
        given = [*copied, *scripted_trials(contender), *map(_waiting, queue)]
        attrs = {key: storable(value) for study in origins for key, value in study.user_attrs.items()}
        if given or attrs:
            _add(connection, job.record, name, list(map(with_labels, given)), attrs)


def _best_of(source: optuna.Study) -> list[FrozenTrial]:
    """The study's best trial, if it has any. On a large table, that may be a trial on a sample."""
    if best := source.best_trials[:1]:
        return best
    samples = [as_complete(trial) for trial in source.get_trials(deepcopy=False) if plan_of(trial).rung]
    sign = signs_of(source.directions)[0]
    best_first = sorted(filter(is_scored, samples), key=lambda trial: sign * trial.values[0])
    return best_first[:1]


def scripted_trials(contender: Contender) -> list[FrozenTrial]:
    """The trials that the contender's script has enqueued or added."""
    if not contender.own_study:
        return []
    return trials_of(contender.own_study)[contender.trials_to_skip :]


def _checked(queue: Sequence[Params], contender: Contender) -> Sequence[Params]:
    if not (isinstance(queue, Sequence) and all(isinstance(params, Mapping) for params in queue)):
        raise InputError(f"Enqueue a list with a dict of settings for each trial, not {queue!r}.")
    if not contender.declares_space:
        return queue
    name = contender.name
    ranges = contender.space.ranges
    for params in queue:
        for key, value in params.items():
            require_known(f"parameter of {name} named", key, ranges)
            if not contains(ranges[key], label(value)):
                raise InputError(f"{name}.{key} can be {describe(ranges[key])}, not {value!r}; see --space.")
    return queue


def _add(
    connection: sa.Connection, record: Record, name: str, given: list[FrozenTrial], attrs: Params
) -> None:
    study_id = record.optuna_ids[name]
    stored = Counter(_queued(trial) for _, trial in trials.read(connection, [study_id]))
    if stored:
        given = _not_yet_stored(given, stored)
    else:
        studies.set_attrs(connection, study_id, "user", attrs)
        if given and record.spec["contenders"][name]["has_default"]:
            given.insert(0, create_trial(state=TrialState.WAITING))  # Trial 0 stays the family's default.
    directions = len(record.spec["directions"])
    trials.add(connection, study_id, [_usable(trial, directions) for trial in given])


def _not_yet_stored(offered: list[FrozenTrial], stored: Counter[str]) -> list[FrozenTrial]:
    """The waiting trials that are left once each stored trial has been matched with an offered one."""
    new = []
    for trial in offered:  # Settings that are enqueued twice run twice.
        settings = _queued(trial)
        stored[settings] -= 1
        if trial.state == TrialState.WAITING and stored[settings] < 0:
            new.append(trial)
    return new


def _waiting(params: Params) -> FrozenTrial:
    return create_trial(state=TrialState.WAITING, system_attrs={ENQUEUED: dict(params)})


def _queued(trial: FrozenTrial) -> str:
    return json.dumps(trial.system_attrs.get(ENQUEUED), sort_keys=True)


def _usable(trial: FrozenTrial, directions: int) -> FrozenTrial:
    """What could not have ended so here is stored as a failure, and keeps its number."""
    values = trial.values or []
    is_valid = len(values) == directions and all(map(math.isfinite, values))
    if trial.state == TrialState.RUNNING:
        reason = "it was still running when it was copied"
    elif trial.state == TrialState.COMPLETE and not is_valid:
        reason = f"the objective returned {values}, which is not one finite number for each direction"
    else:
        return trial
    trial.state = TrialState.FAIL
    trial.values = None
    trial.system_attrs[FAIL_REASON] = reason
    trial.datetime_complete = trial.datetime_complete or trial.datetime_start or datetime.now()
    return trial
