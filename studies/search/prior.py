"""What a search begins with: enqueued trials, and the trials and attributes of a plain Optuna study."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import datetime

import optuna
import sqlalchemy as sa
from optuna.trial import FrozenTrial, TrialState, create_trial

from ...objectives.choices import label
from ...objectives.contender import Contender
from ...objectives.errors import InputError, require_known
from ...objectives.formatting import listed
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
    """For each contender that has one, a copy in memory of the study to go on from. That one is only read."""

    def read(connection: sa.Connection, study_id: int) -> optuna.Study:
        found = [trial for _, trial in trials.read(connection, [study_id])]
        attrs = {owner: studies.read_attrs(connection, study_id, owner) for owner in ("user", "system")}
        view = TrialsView(studies.directions(connection, study_id), lambda: found, attrs)
        return view.as_study(None, name=str(given))

    def read_all(connection: sa.Connection) -> dict[str, optuna.Study]:
        # Optuna's comes first, since ours may have been given the same name.
        record = catalogue.find_foreign(connection, str(given)) or catalogue.find_any(connection, str(given))
        if not record:
            require_known(f"study in {address} named", str(given), catalogue.names(connection))
        return {name: read(connection, id_) for name, id_ in record.optuna_ids.items()} if record else {}

    if isinstance(given, optuna.Study):
        found = {given.study_name: given}
    elif database := open_database(address):
        with closing(database):
            found = database.read(read_all)
    else:
        raise InputError(
            f"There is no study {given!r}: {address} holds no studies. Name another with --from-storage."
        )
    if isinstance(problem, OwnCode) and len(found) == len(problem.contenders) == 1:
        found = dict(zip(problem.contenders, found.values(), strict=True))
    if not (sources := {name: found[name] for name in problem.contenders if name in found}):
        raise InputError(f"The study to go on from has {listed(list(found))}, and this run has none of them.")
    if isinstance(problem, OwnCode):
        problem.follow(next(iter(sources.values())))
    return sources


def store(
    connection: sa.Connection, job: Job, sources: Mapping[str, optuna.Study], enqueue: Enqueued
) -> None:
    """Doing it again adds nothing, so that the same command can be repeated to resume."""
    queues = enqueue if isinstance(enqueue, Mapping) else {next(iter(job.contenders)): enqueue}
    if enqueue and enqueue is not queues and len(job.contenders) > 1:
        raise InputError(f"Say whose trials to enqueue, as in enqueue={{{next(iter(queues))!r}: [...]}}.")
    for name in queues:
        require_known("contender in this run named", name, job.contenders)
    catalogue.lock(connection, job.record.id)
    for name, contender in job.contenders.items():
        source, queue = sources.get(name), _checked(queues.get(name, ()), contender)
        if source and contender.declares_space:
            # Its scores came from other data: only its best settings count.
            best = _best_of(source) if contender.space.ranges else []
            source, queue = None, [*(contender.space.nearest(each.params) for each in best), *queue]
        origins = list(filter(None, [source, contender.own_study]))
        copied = [mark_as_copied(trial) for trial in source.trials] if source else []
        given = [*copied, *scripted_trials(contender), *map(_waiting, queue)]
        attrs = {key: storable(value) for each in origins for key, value in each.user_attrs.items()}
        if given or attrs:
            _add(connection, job.record, name, list(map(with_labels, given)), attrs)


def _best_of(source: optuna.Study) -> list[FrozenTrial]:
    """On a large table, its best trial may be one on a sample."""
    if best := source.best_trials[:1]:
        return best
    samples = [as_complete(each) for each in source.get_trials(deepcopy=False) if plan_of(each).rung]
    sign = signs_of(source.directions)[0]
    return sorted(filter(is_scored, samples), key=lambda each: sign * each.values[0])[:1]


def scripted_trials(contender: Contender) -> list[FrozenTrial]:
    """Those that its script has enqueued or added."""
    return trials_of(contender.own_study)[contender.trials_to_skip :] if contender.own_study else []


def _checked(queue: Sequence[Params], contender: Contender) -> Sequence[Params]:
    if not (isinstance(queue, Sequence) and all(isinstance(params, Mapping) for params in queue)):
        raise InputError(f"Enqueue a list with a dict of settings for each trial, not {queue!r}.")
    name, ranges = contender.name, contender.space.ranges
    for params in queue if contender.declares_space else ():
        for key, value in params.items():
            require_known(f"parameter of {name} named", key, ranges)
            if not contains(ranges[key], label(value)):
                raise InputError(f"{name}.{key} can be {describe(ranges[key])}, not {value!r}; see --space.")
    return queue


def _add(
    connection: sa.Connection, record: Record, name: str, given: list[FrozenTrial], attrs: Params
) -> None:
    study_id = record.optuna_ids[name]
    if stored := Counter(_queued(trial) for _, trial in trials.read(connection, [study_id])):
        offered, given = given, []
        for trial in offered:  # Settings that are enqueued twice run twice.
            stored[_queued(trial)] -= 1
            if trial.state == TrialState.WAITING and stored[_queued(trial)] < 0:
                given.append(trial)
    else:
        studies.set_attrs(connection, study_id, "user", attrs)
        if given and record.spec["contenders"][name]["has_default"]:
            given.insert(0, create_trial(state=TrialState.WAITING))  # Trial 0 stays the family's default.
    trials.add(connection, study_id, [_usable(each, len(record.spec["directions"])) for each in given])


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
    trial.state, trial.values, trial.system_attrs[FAIL_REASON] = TrialState.FAIL, None, reason
    trial.datetime_complete = trial.datetime_complete or trial.datetime_start or datetime.now()
    return trial
