"""Our tables as the latest migration leaves them.

None has a foreign key to one of Optuna's, which would make Optuna's own delete fail silently.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

metadata = sa.MetaData()
NO_ID = ""
"""The id of a foreign study, which has no rows here."""

# Text, since MySQL's JSON type reorders keys; and LONGTEXT there, since its TEXT ends at 64 KB.
_JSON_TEXT = sa.Text().with_variant(mysql.LONGTEXT(), "mysql")
_MYSQL_OPTIONS: dict[str, Any] = {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"}

studies = sa.Table(
    "bakeoff_studies",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("name", sa.String(150), nullable=False, unique=True),
    sa.Column("spec", _JSON_TEXT, nullable=False),
    **_MYSQL_OPTIONS,
)

verdicts = sa.Table(
    "bakeoff_verdicts",
    metadata,
    sa.Column("study", sa.String(32), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("verdict", _JSON_TEXT, nullable=False),
    **_MYSQL_OPTIONS,
)

artifacts = sa.Table(
    "bakeoff_artifacts",
    metadata,
    sa.Column("study", sa.String(32), primary_key=True),
    sa.Column("name", sa.String(150), primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("content", sa.LargeBinary(2**24 - 1), nullable=False),
    **_MYSQL_OPTIONS,
)

workers = sa.Table(
    "bakeoff_workers",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("study", sa.String(32), nullable=False),
    sa.Column("machine", sa.String(64), nullable=False),
    sa.Column("pid", sa.Integer, nullable=False),
    sa.Column("process_start", sa.Double, nullable=False),
    sa.Column("expires", sa.Double, nullable=False),
    sa.Column("phase", sa.String(16), nullable=False),
    sa.Column("trial_id", sa.Integer),
    **_MYSQL_OPTIONS,
)

stamp = sa.Table("bakeoff_version", metadata, sa.Column("version_num", sa.String(32), primary_key=True))
