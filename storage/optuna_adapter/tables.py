"""Optuna's tables. They are declared here because Optuna's own declarations take 0.4 s to import."""

from importlib import metadata as packages

import sqlalchemy as sa

REVISION = "v3.2.0.a"
_SCHEMA_VERSION = 12

metadata = sa.MetaData()
_NAME = sa.String(512)
_DOUBLE = sa.Float(precision=53)
_KINDS_OF_VALUE = ("FINITE", "INF_POS", "INF_NEG")


def _id(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, primary_key=True)


def _required(name: str, kind: sa.types.TypeEngine) -> sa.Column:
    return sa.Column(name, kind, nullable=False)


def _part(name: str, id_name: str, owner: sa.Table, *columns: sa.Column, optional: bool = False) -> sa.Table:
    """A table with one row for each owner (a study or a trial) and value of the first of `columns`."""
    (key,) = owner.primary_key
    link = sa.Column(key.name, sa.Integer, sa.ForeignKey(key), nullable=optional)
    return sa.Table(name, metadata, _id(id_name), link, *columns, sa.UniqueConstraint(link, columns[0]))


def _attributes(prefix: str, owner: sa.Table) -> sa.Table:
    columns = sa.Column("key", _NAME), sa.Column("value_json", sa.Text)
    return _part(f"{prefix}_attributes", f"{prefix}_attribute_id", owner, *columns, optional=True)


version = sa.Table(
    "version_info",
    metadata,
    sa.Column("version_info_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("schema_version", sa.Integer),
    sa.Column("library_version", sa.String(256)),
    sa.CheckConstraint("version_info_id=1"),
)
studies = sa.Table(
    "studies",
    metadata,
    _id("study_id"),
    sa.Column("study_name", _NAME, index=True, unique=True, nullable=False),
)
directions = _part(
    "study_directions",
    "study_direction_id",
    studies,
    _required("objective", sa.Integer()),
    _required("direction", sa.Enum("NOT_SET", "MINIMIZE", "MAXIMIZE", name="studydirection")),
)
study_user_attrs = _attributes("study_user", studies)
study_system_attrs = _attributes("study_system", studies)
trials = sa.Table(
    "trials",
    metadata,
    _id("trial_id"),
    sa.Column("number", sa.Integer),
    sa.Column("study_id", sa.Integer, sa.ForeignKey(studies.c.study_id), index=True),
    _required("state", sa.Enum("RUNNING", "COMPLETE", "PRUNED", "FAIL", "WAITING", name="trialstate")),
    sa.Column("datetime_start", sa.DateTime),
    sa.Column("datetime_complete", sa.DateTime),
)
params = _part(
    "trial_params",
    "param_id",
    trials,
    sa.Column("param_name", _NAME),
    sa.Column("param_value", _DOUBLE),
    sa.Column("distribution_json", sa.Text),
    optional=True,
)
values = _part(
    "trial_values",
    "trial_value_id",
    trials,
    _required("objective", sa.Integer()),
    sa.Column("value", _DOUBLE),
    _required("value_type", sa.Enum(*_KINDS_OF_VALUE, name="trialvaluetype")),
)
steps = _part(
    "trial_intermediate_values",
    "trial_intermediate_value_id",
    trials,
    _required("step", sa.Integer()),
    sa.Column("intermediate_value", _DOUBLE),
    _required("intermediate_value_type", sa.Enum(*_KINDS_OF_VALUE, "NAN", name="trialintermediatevaluetype")),
)
user_attrs = _attributes("trial_user", trials)
system_attrs = _attributes("trial_system", trials)
heartbeats = sa.Table(
    "trial_heartbeats",
    metadata,
    _id("trial_heartbeat_id"),
    sa.Column("trial_id", sa.Integer, sa.ForeignKey(trials.c.trial_id), nullable=False, unique=True),
    _required("heartbeat", sa.DateTime()),
)
stamp = sa.Table("alembic_version", metadata, sa.Column("version_num", sa.String(32), primary_key=True))

STUDY_PARTS = (directions, study_user_attrs, study_system_attrs)
TRIAL_PARTS = (params, values, steps, user_attrs, system_attrs)


def create(connection: sa.Connection) -> None:
    """Create the tables as `RDBStorage` does. Call it under a lock, for lack of which Optuna's way races."""
    metadata.create_all(connection)
    if connection.scalar(sa.select(version)) is None:
        row = {"schema_version": _SCHEMA_VERSION, "library_version": packages.version("optuna")}
        connection.execute(version.insert().values(version_info_id=1, **row))
    if connection.scalar(sa.select(stamp)) is None:
        connection.execute(stamp.insert().values(version_num=REVISION))
    if connection.dialect.name == "mysql":
        _widen(connection)


def clashing_names(connection: sa.Connection) -> list[str]:
    """The database's tables that have the name of one of Optuna's, but other columns."""
    inspector = sa.inspect(connection)
    return [
        name
        for name in sorted(metadata.tables.keys() & inspector.get_table_names())
        if {column["name"] for column in inspector.get_columns(name)} != {*metadata.tables[name].c.keys()}
    ]


def _widen(connection: sa.Connection) -> None:
    """In MySQL an attribute would end at 64 KB, times be whole seconds, and "C" and "c" be one name."""
    for table in (studies, trials, *STUDY_PARTS, *TRIAL_PARTS):
        changes = []
        for column in table.columns:
            if isinstance(column.type, sa.DateTime):
                wider = "DATETIME(6)"
            elif isinstance(column.type, sa.String) and not isinstance(column.type, sa.Enum):
                text = f"VARCHAR({column.type.length})" if column.type.length else "LONGTEXT"
                wider = f"{text} CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
            else:
                continue
            constraint = "" if column.nullable else " NOT NULL"
            changes.append(f"MODIFY `{column.name}` {wider}{constraint}")
        if changes:
            connection.exec_driver_sql(f"ALTER TABLE `{table.name}` {', '.join(changes)}")
