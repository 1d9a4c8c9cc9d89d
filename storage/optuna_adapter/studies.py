"""Optuna's studies as rows: create, count, copy and delete them. States go by name, such as "COMPLETE"."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

import sqlalchemy as sa

from ..errors import StorageError
from ..statements import run
from . import tables

ENQUEUED = "fixed_params"
"""The system attribute in which Optuna keeps the parameters of an enqueued trial."""
COPIED = "bakeoff:copied"
"""The system attribute that says how many times a trial has been copied into a new study."""
FOLDER = "bakeoff:folder"
"""The system attribute that names a trial's own folder."""
RESTART = "bakeoff:restart"
"""The system attribute with the parameters that a trial with a folder had when it was interrupted."""
METRIC_NAMES = "study:metric_names"
"""The system attribute of `Study.set_metric_names`."""
Rows = dict[sa.Table, Sequence[sa.RowMapping]]
Owner = Literal["user", "system"]

_ATTRS = {"user": tables.study_user_attrs, "system": tables.study_system_attrs}
_COPIED = (*_ATTRS.values(), tables.trials)
_ROWS_AT_ONCE = 2000
_PARENTS = "Sampler:parent:"
_trial = tables.trials.c
_SELECT_ATTR = sa.select(tables.study_system_attrs).where(
    tables.study_system_attrs.c.study_id.in_(sa.bindparam("ids", expanding=True)),
    tables.study_system_attrs.c.key == sa.bindparam("key"),
)


def ids(connection: sa.Connection, names: Collection[str] | None = None) -> dict[str, int]:
    """The id of each of these studies that exists; by default, of all."""
    query = sa.select(tables.studies)
    if names is not None:
        query = query.where(tables.studies.c.study_name.in_(names))
    return {row.study_name: row.study_id for row in connection.execute(query)}


def directions(connection: sa.Connection, study_id: int) -> list[str]:
    column = tables.directions.c
    query = sa.select(column.direction).where(column.study_id == study_id).order_by(column.objective)
    return [direction.lower() for direction in connection.scalars(query)]


def lock_all(connection: sa.Connection) -> None:
    """Lock the one row that every database has."""
    connection.execute(sa.select(tables.version).with_for_update())


def create(connection: sa.Connection, name: str, directions: Sequence[str]) -> int:
    if ids(connection, [name]):
        raise StorageError(f"The database already has an Optuna study named {name!r}. Choose another --name.")
    connection.execute(tables.studies.insert().values(study_name=name))
    study_id = ids(connection, [name])[name]
    rows = [
        {"study_id": study_id, "objective": objective, "direction": direction.upper()}
        for objective, direction in enumerate(directions)
    ]
    connection.execute(tables.directions.insert(), rows)
    return study_id


def delete(connection: sa.Connection, study_ids: Collection[int]) -> None:
    trial_ids = sa.select(_trial.trial_id).where(_trial.study_id.in_(study_ids))
    for table in (*tables.TRIAL_PARTS, tables.heartbeats):
        connection.execute(table.delete().where(table.c.trial_id.in_(trial_ids)))
    for table in (tables.trials, *tables.STUDY_PARTS, tables.studies):
        connection.execute(table.delete().where(table.c.study_id.in_(study_ids)))


def read_attrs(connection: sa.Connection, study_id: int, owner: Owner) -> dict[str, Any]:
    rows = connection.execute(sa.select(_ATTRS[owner]).where(_ATTRS[owner].c.study_id == study_id))
    return {row.key: json.loads(row.value_json) for row in rows}


def set_attrs(
    connection: sa.Connection,
    study_id: int,
    owner: Owner,
    attrs: Mapping[str, Any],
    *,
    remove: Collection[str] = (),
) -> None:
    table = _ATTRS[owner]
    connection.execute(table.delete().where(table.c.study_id == study_id, table.c.key.in_([*attrs, *remove])))
    rows = [{"study_id": study_id, "key": key, "value_json": json.dumps(attrs[key])} for key in attrs]
    if rows:
        connection.execute(table.insert(), rows)


def system_attr(connection: sa.Connection, study_ids: Collection[int], key: str) -> dict[int, Any]:
    """One system attribute, for each of the studies that has it."""
    rows = run(connection, _SELECT_ATTR, {"ids": list(study_ids), "key": key}).rows
    return {row.study_id: json.loads(row.value_json) for row in rows}


def trial_counts(
    connection: sa.Connection, study_ids: Collection[int], *, interrupted: Collection[int] = ()
) -> dict[tuple[int, str], int]:
    """How many trials each study has in each state. The `interrupted` ones do not count as running."""
    by = (_trial.study_id, _trial.state)
    is_counted = _trial.trial_id.not_in(interrupted) | (_trial.state != "RUNNING")
    query = sa.select(*by, sa.func.count()).where(_trial.study_id.in_(study_ids), is_counted).group_by(*by)
    return {(study_id, state): count for study_id, state, count in connection.execute(query)}


def value_ranges(connection: sa.Connection, study_ids: Collection[int]) -> dict[int, tuple[float, float]]:
    """The lowest and highest first value among each study's completed trials, without copied ones."""
    values = tables.values.c
    attrs = tables.system_attrs.c
    is_copied = sa.exists().where(attrs.trial_id == _trial.trial_id, attrs.key == COPIED)
    query = (
        sa.select(_trial.study_id, sa.func.min(values.value), sa.func.max(values.value))
        .join_from(tables.trials, tables.values)
        .where(_trial.study_id.in_(study_ids), _trial.state == "COMPLETE", values.objective == 0)
        .where(~is_copied)
        .group_by(_trial.study_id)
    )
    return {study_id: (low, high) for study_id, low, high in connection.execute(query)}


def withdraw_trial(connection: sa.Connection, trial_id: int, state: str = "RUNNING") -> None:
    """Undo a trial in that state. It leaves no trace, or waits under its number if later ones exist.

    One that was running in a folder always waits, to start again there with the same parameters.
    """
    attrs = tables.system_attrs.c
    this = _trial.trial_id == trial_id
    row = connection.execute(sa.select(tables.trials).where(this)).first()
    if row is None or row.state != state:
        return
    keys = set(connection.scalars(sa.select(attrs.key).where(attrs.trial_id == trial_id)))
    kept = [ENQUEUED]
    if FOLDER in keys and state == "RUNNING":
        _note_restart(connection, trial_id)
        kept += [FOLDER, RESTART]
    for table in tables.TRIAL_PARTS:
        if table is tables.system_attrs or (table is tables.user_attrs and ENQUEUED in keys):
            continue
        connection.execute(table.delete().where(table.c.trial_id == trial_id))
    connection.execute(tables.system_attrs.delete().where(attrs.trial_id == trial_id, attrs.key.not_in(kept)))
    waiting = {"state": "WAITING", "datetime_start": None, "datetime_complete": None}
    connection.execute(tables.trials.update().where(this).values(waiting))
    _drop_waiting_tail(connection, row.study_id)


def _drop_waiting_tail(connection: sa.Connection, study_id: int) -> None:
    """Delete the waiting trials at the end of the study, back to one that was enqueued or has a folder."""
    attrs = tables.system_attrs.c
    latest = sa.select(tables.trials).where(_trial.study_id == study_id).order_by(_trial.number.desc())
    while True:
        last = connection.execute(latest.limit(1)).first()
        if last is None or last.state != "WAITING":
            return
        if connection.scalar(sa.select(attrs.key).where(attrs.trial_id == last.trial_id)):
            return
        connection.execute(tables.trials.delete().where(_trial.trial_id == last.trial_id))


def _note_restart(connection: sa.Connection, trial_id: int) -> None:
    from . import trials  # It loads Optuna, which reading a study does not need.

    trial = trials.read_one(connection, trial_id)
    trial.system_attrs[RESTART] = trial.params | trial.system_attrs.get(RESTART, {})
    trials.save(connection, trial)


def folders(connection: sa.Connection, study_id: int) -> dict[int, str]:
    """The name of each trial's folder, by the trial's number."""
    attrs = tables.system_attrs.c
    query = (
        sa.select(_trial.number, attrs.value_json)
        .join_from(tables.trials, tables.system_attrs)
        .where(_trial.study_id == study_id, attrs.key == FOLDER)
    )
    return {number: json.loads(name) for number, name in connection.execute(query)}


def read_rows(connection: sa.Connection, study_ids: Collection[int]) -> Rows:
    """The attributes and trials of these studies, for `insert_rows`."""
    queries = {table: sa.select(table).where(table.c.study_id.in_(study_ids)) for table in _COPIED}
    queries |= {
        table: sa.select(table).join(tables.trials).where(_trial.study_id.in_(study_ids))
        for table in tables.TRIAL_PARTS
    }
    return {
        table: connection.execute(query.order_by(*table.primary_key)).mappings().all()
        for table, query in queries.items()
    }


def insert_rows(connection: sa.Connection, rows: Rows, study_ids: Mapping[int, int]) -> dict[int, int]:
    """Fill new studies. `study_ids` maps old ids to new ones, and the result does so for the trials."""

    def insert(table: sa.Table, link: str, new_ids: Mapping[int, int]) -> None:
        names = [column.name for column in table.columns if column is not table.autoincrement_column]
        moved = [{name: row[name] for name in names} | {link: new_ids[row[link]]} for row in rows[table]]
        for start in range(0, len(moved), _ROWS_AT_ONCE):
            connection.execute(table.insert(), moved[start : start + _ROWS_AT_ONCE])

    for table in _COPIED:
        connection.execute(table.delete().where(table.c.study_id.in_(study_ids.values())))
        insert(table, "study_id", study_ids)
    inserted = sa.select(_trial.trial_id).where(_trial.study_id.in_(study_ids.values()))
    old_ids = [row["trial_id"] for row in rows[tables.trials]]
    trial_ids = dict(zip(old_ids, connection.scalars(inserted.order_by(_trial.trial_id)), strict=True))
    for table in tables.TRIAL_PARTS:
        insert(table, "trial_id", trial_ids)
    for study_id in study_ids.values():
        _renumber_parents(connection, study_id, trial_ids)
    return trial_ids


def _renumber_parents(connection: sa.Connection, study_id: int, trial_ids: Mapping[int, int]) -> None:
    """The genetic samplers note each generation's parents by their ids, which a copy changes."""
    for key, parents in read_attrs(connection, study_id, "system").items():
        if _PARENTS in key:
            new_ids = [trial_ids[old] for old in parents if old in trial_ids]
            set_attrs(connection, study_id, "system", {key: new_ids})
