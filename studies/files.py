"""The files that studies rest on, which no output may replace."""

from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from ..objectives.settings import paths_in
from ..storage import catalogue
from ..storage.address import Address
from ..storage.schema import open_database


def files_of_studies(address: Address) -> list[Path]:
    """The database's own file, and the inputs of every study in it."""

    def inputs(connection: sa.Connection) -> list[Path]:
        specs = (record.spec for record in catalogue.records(connection))
        return [path for spec in specs for path in paths_in([spec["problem"], spec.get("files")])]

    if (database := open_database(address, create=False)) is None:
        return []
    with closing(database):
        return [*filter(None, [address.file]), *database.read(inputs)]
