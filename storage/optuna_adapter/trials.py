"""Trials in Optuna's own tables, written whole in one transaction.

Optuna's storage commits each value by itself and cannot join our transactions, so a crash or a stale
worker could leave half a trial, and a trial costs several times the CPU.
"""

import json
import math
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from optuna.distributions import BaseDistribution, distribution_to_json, json_to_distribution
from optuna.trial import FrozenTrial, TrialState

from ..statements import run
from . import tables

Param = tuple[str, float, BaseDistribution]
"""A name, a value in Optuna's internal form, and its range."""

_NOT_FINITE = {"INF_POS": math.inf, "INF_NEG": -math.inf, "NAN": math.nan}
_IDS_AT_ONCE = 900
_trial = tables.trials.c
_ID = sa.bindparam("id")
_IDS = sa.bindparam("ids", expanding=True)
_SELECT_PART = {
    part: sa.select(part).where(part.c.trial_id.in_(_IDS)).order_by(*part.primary_key)
    for part in tables.TRIAL_PARTS
}
_DELETE_PART = {part: part.delete().where(part.c.trial_id == _ID) for part in tables.TRIAL_PARTS}
_DELETE_PARAM = _DELETE_PART[tables.params].where(tables.params.c.param_name == sa.bindparam("name"))
_SELECT = sa.select(tables.trials).order_by(_trial.trial_id)
_SELECT_FROM = _SELECT.where(_trial.trial_id >= sa.bindparam("first"), _trial.study_id.in_(_IDS))
_SELECT_THESE = _SELECT.where(_trial.trial_id.in_(_IDS))
_INSERT = {table: table.insert() for table in (tables.trials, *tables.TRIAL_PARTS)}
_UPDATE = tables.trials.update().where(_trial.trial_id == _ID)
_parse_distribution = lru_cache(maxsize=4096)(json_to_distribution)


def id_of(trial: FrozenTrial) -> int:
    """The trial's key in the database, which rises in the order that trials were created."""
    return trial._trial_id


def params_of(trial: FrozenTrial) -> list[Param]:
    """The trial's parameters, in the order that they were asked for."""
    return [
        (name, distribution.to_internal_repr(trial.params[name]), distribution)
        for name, distribution in trial.distributions.items()
    ]


def read(
    connection: sa.Connection, study_ids: Collection[int], *, first_id: int = 0, also: Collection[int] = ()
) -> list[tuple[int, FrozenTrial]]:
    """Each trial from `first_id` on, and `also` these earlier ones, with its Optuna study's id."""
    rows = run(connection, _SELECT_FROM, {"first": first_id, "ids": list(study_ids)}).rows
    if also:
        rows = [*run(connection, _SELECT_THESE, {"ids": list(also)}).rows, *rows]
    by_id = {row.trial_id: _bare_trial(row) for row in rows}

    def part(table: sa.Table) -> Iterator[tuple[FrozenTrial, Any]]:
        ids = list(by_id)
        for start in range(0, len(ids), _IDS_AT_ONCE):
            result = run(connection, _SELECT_PART[table], {"ids": ids[start : start + _IDS_AT_ONCE]})
            for row in result.rows:
                yield by_id[row.trial_id], row

    for trial, row in part(tables.params):
        distribution = _parse_distribution(row.distribution_json)
        trial.distributions[row.param_name] = distribution
        trial.params[row.param_name] = distribution.to_external_repr(row.param_value)
    for trial, row in part(tables.values):
        trial.values = [*(trial.values or []), _NOT_FINITE.get(row.value_type, row.value)]
    for trial, row in part(tables.steps):
        value: Any = _NOT_FINITE.get(row.intermediate_value_type, row.intermediate_value)
        trial.intermediate_values[row.step] = value
    for trial, row in part(tables.user_attrs):
        trial.user_attrs[row.key] = json.loads(row.value_json)
    for trial, row in part(tables.system_attrs):
        trial.system_attrs[row.key] = json.loads(row.value_json)
    return [(row.study_id, by_id[row.trial_id]) for row in rows]


def find(connection: sa.Connection, study_id: int, number: int) -> FrozenTrial | None:
    query = sa.select(_trial.trial_id).where(_trial.study_id == study_id, _trial.number == number)
    trial_id = connection.scalar(query)
    if trial_id is None:
        return None
    return read_one(connection, trial_id)


def read_one(connection: sa.Connection, trial_id: int) -> FrozenTrial:
    ((_, trial),) = read(connection, (), also=[trial_id])
    return trial


def begin(
    connection: sa.Connection, study_id: int, number: int, *, waiting: FrozenTrial | None
) -> FrozenTrial:
    """Start a new trial, or the one that is `waiting` under this number."""
    now = datetime.now()
    running = {"state": "RUNNING", "datetime_start": _to_stored(now)}
    if waiting:
        run(connection, _UPDATE, {"id": id_of(waiting), **running})
        return read_one(connection, id_of(waiting))
    row = {"study_id": study_id, "number": number, **running}
    trial_id = run(connection, _INSERT[tables.trials], row).new_id
    return FrozenTrial(number, TrialState.RUNNING, None, now, None, {}, {}, {}, {}, {}, trial_id)


def add(connection: sa.Connection, study_id: int, templates: Sequence[FrozenTrial]) -> None:
    """What `optuna.Study.add_trials` does, and so `enqueue_trial`."""
    count = sa.select(sa.func.count()).where(_trial.study_id == study_id)
    for number, template in enumerate(templates, connection.scalar(count) or 0):
        trial_id = id_of(begin(connection, study_id, number, waiting=None))
        set_params(connection, trial_id, params_of(template))
        _save(connection, trial_id, template)


def add_param(
    connection: sa.Connection, trial_id: int, name: str, value: float, distribution: BaseDistribution
) -> None:
    run(connection, _DELETE_PARAM, {"id": trial_id, "name": name})
    _insert(connection, tables.params, trial_id, [(name, value, distribution_to_json(distribution))])


def set_params(connection: sa.Connection, trial_id: int, params: Sequence[Param]) -> None:
    """Replace all of the trial's parameters."""
    run(connection, _DELETE_PART[tables.params], {"id": trial_id})
    rows = [(name, value, distribution_to_json(distribution)) for name, value, distribution in params]
    _insert(connection, tables.params, trial_id, rows)


def _insert(connection: sa.Connection, table: sa.Table, trial_id: int, rows: Sequence[Any]) -> None:
    """Add rows to a part of the trial. Each has the values of the columns that follow the two ids."""
    if not rows:
        return
    names = table.columns.keys()[1:]
    values = [dict(zip(names, (trial_id, *row), strict=True)) for row in rows]
    run(connection, _INSERT[table], *values)


def save(connection: sa.Connection, trial: FrozenTrial) -> None:
    """Write all but the parameters, which `add_param` wrote as they were drawn."""
    _save(connection, id_of(trial), trial)


def _save(connection: sa.Connection, trial_id: int, trial: FrozenTrial) -> None:
    parts = {
        tables.values: [(index, *_with_kind(value)) for index, value in enumerate(trial.values or [])],
        tables.steps: [(step, *_with_kind(value)) for step, value in trial.intermediate_values.items()],
        tables.user_attrs: [(key, json.dumps(value)) for key, value in trial.user_attrs.items()],
        tables.system_attrs: [(key, json.dumps(value)) for key, value in trial.system_attrs.items()],
    }
    for table, rows in parts.items():
        if rows:
            run(connection, _DELETE_PART[table], {"id": trial_id})
            _insert(connection, table, trial_id, rows)
    times = {key: _to_stored(getattr(trial, key)) for key in ("datetime_start", "datetime_complete")}
    run(connection, _UPDATE, {"id": trial_id, "state": trial.state.name, **times})


def end(connection: sa.Connection, trial_id: int, state: TrialState, why: dict[str, str]) -> None:
    """End a trial whose worker cannot, keeping what it had stored."""
    trial = read_one(connection, trial_id)
    trial.state = state
    trial.datetime_complete = datetime.now()
    trial.datetime_start = trial.datetime_start or trial.datetime_complete
    trial.system_attrs |= why
    save(connection, trial)


def _with_kind(value: float) -> tuple[float | None, str]:
    if math.isfinite(value):
        return value, "FINITE"
    if math.isnan(value):
        return None, "NAN"
    if value > 0:
        return None, "INF_POS"
    return None, "INF_NEG"


def _bare_trial(row: Any) -> FrozenTrial:
    start = _from_stored(row.datetime_start)
    end = _from_stored(row.datetime_complete)
    return FrozenTrial(row.number, TrialState[row.state], None, start, end, {}, {}, {}, {}, {}, row.trial_id)


def _to_stored(local: datetime | None) -> str | None:
    """Optuna stores times in UTC, and its trials have them in local time."""
    if local is None:
        return None
    return local.astimezone(UTC).replace(tzinfo=None).isoformat(" ", "microseconds")


def _from_stored(stored: datetime | str | None) -> datetime | None:
    if not stored:
        return None
    # Through a timestamp, which tells apart the two hours that read alike when the clocks go back.
    return datetime.fromtimestamp(datetime.fromisoformat(f"{stored}Z").timestamp())
