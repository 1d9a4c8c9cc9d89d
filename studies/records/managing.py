"""Copy a study to another database, or delete it."""

from dataclasses import replace

import sqlalchemy as sa

from ...objectives.errors import InputError
from ...storage import catalogue, leases
from ...storage.address import Address
from ...storage.copying import copy_study
from ...storage.optuna_adapter import studies as optuna_studies
from ..search.folders import BASE, TrialFolders
from .stored import StoredStudy, write_once


def copy(study: StoredStudy, to: Address) -> None:
    """The trials' folders stay where they are, and the copy points to them."""
    record = study.record
    has_folders = any(study.read(optuna_studies.folders, study_id) for study_id in record.optuna_ids.values())
    if has_folders:
        folders = TrialFolders.of(study.address, record)
        record = replace(record, spec=record.spec | {BASE: str(folders.base)})
    copy_study(study.database, record, to)


def delete(study: StoredStudy) -> None:
    """A study that is running is refused."""
    record = study.record

    def if_at_rest(connection: sa.Connection) -> None:
        catalogue.lock(connection, record.id)
        if leases.is_running(connection, record.id):
            raise InputError(f"The study {study.name!r} is running. Stop it before you delete it.")
        catalogue.delete(connection, record)

    write_once(study.database, if_at_rest)
