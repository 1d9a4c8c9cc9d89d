"""The files that studies rest on, which no output may replace."""

from contextlib import closing
from pathlib import Path

from ..objectives.settings import paths_in
from ..storage import catalogue
from ..storage.address import Address
from ..storage.schema import open_database


def files_of_studies(address: Address) -> list[Path]:
    """The database's own file, and the inputs of every study in it."""

    if (database := open_database(address, create=False)) is None:
        return []
    with closing(database):
        specs = [record.spec for record in database.read(catalogue.records)]
    return [*filter(None, [address.file]), *paths_in(specs)]
