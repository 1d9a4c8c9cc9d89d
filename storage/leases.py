"""Who is at work on a study. A worker may write only what its lease still names.

The functions that write need the study's lock.
"""

import hashlib
import os
import socket
import uuid
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import psutil
import sqlalchemy as sa

from .optuna_adapter.studies import withdraw_trial
from .statements import run
from .tables import NO_ID, workers

Phase = Literal["searching", "waiting", "judging"]

_START_TOLERANCE_SECONDS = 2
"""Two processes with one pid are the same if their starts differ by no more than this."""
_CLOCKS = {
    "sqlite": "(julianday('now') - 2440587.5) * 86400",
    "postgresql": "CAST(extract(epoch FROM clock_timestamp()) AS double precision)",
    "mysql": "UNIX_TIMESTAMP(NOW(3)) + 0e0",
}
_MINE = workers.c.id == sa.bindparam("worker")
_UPDATE = workers.update().where(_MINE)
_HELD = sa.select(workers.c.trial_id).where(_MINE).with_for_update()
_SEARCHING_ON = sa.select(sa.func.count()).where(
    workers.c.study == sa.bindparam("study"),
    workers.c.machine == sa.bindparam("machine"),
    workers.c.phase == "searching",
)


def _this_machine() -> str:
    """An id shared by processes that see the same pids. Containers and cloned machines can share a name."""
    marks = [socket.gethostname()]
    for file in "/etc/machine-id", "/proc/sys/kernel/random/boot_id":
        with suppress(OSError):
            marks.append(Path(file).read_text())
    with suppress(OSError):
        marks.append(str(Path("/proc/self/ns/pid").readlink()))
    return hashlib.sha256("\n".join(marks).encode()).hexdigest()


def _start_of(process: psutil.Process) -> float:
    """When the process started, which tells it from a later one with the same pid."""
    if psutil.LINUX:  # It counts from the boot time, which moves whenever the clock is set.
        return process.create_time() - psutil.boot_time()
    return process.create_time()


def _has_ended(pid: int, start: float) -> bool:
    """Another user's process may be hidden from us, and is then left to its lease's expiry."""
    try:
        if psutil.POSIX:
            os.kill(pid, 0)  # It sends no signal, and finds a process that /proc hides.
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return True
        return abs(_start_of(process) - start) > _START_TOLERANCE_SECONDS
    except (ProcessLookupError, psutil.NoSuchProcess):
        return True
    except (PermissionError, psutil.AccessDenied):
        return False


@dataclass(frozen=True)
class Lease:
    """A worker's claim on a study. `pid` is its supervisor, which renews the lease and outlives it."""

    study: str
    grace: float
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    machine: str = field(default_factory=_this_machine)
    pid: int = field(default_factory=os.getpid)
    process_start: float = field(default_factory=lambda: _start_of(psutil.Process()))


def clock(connection: sa.Connection) -> float:
    """Seconds since 1970 on the database's clock: the one clock that all machines share."""
    return connection.execute(sa.select(_now(connection))).scalar_one()


def _now(connection: sa.Connection) -> sa.ColumnElement[Any]:
    return sa.literal_column(f"({_CLOCKS[connection.dialect.name]})", sa.Double(asdecimal=False))


def take(connection: sa.Connection, lease: Lease, phase: Phase, *, trial_id: int | None = None) -> None:
    """Record the lease's phase and trial, and create the lease if it is new."""
    state = {"phase": phase, "trial_id": trial_id}
    if not run(connection, _UPDATE, {"worker": lease.id, **state}).rowcount:
        row = {key: value for key, value in asdict(lease).items() if key != "grace"}
        connection.execute(workers.insert().values(**row, **state, expires=_now(connection) + lease.grace))


def renew(connection: sa.Connection, held: Collection[Lease], grace: float) -> None:
    theirs = workers.c.id.in_([lease.id for lease in held])
    connection.execute(workers.update().where(theirs).values(expires=_now(connection) + grace))


def held_trial(connection: sa.Connection, lease: Lease) -> int | None:
    """The id of the lease's trial. Nobody can take it away until this transaction ends."""
    return run(connection, _HELD, {"worker": lease.id}).scalar


def phases(connection: sa.Connection, study: str) -> dict[str, Phase]:
    """The phase of every lease on the study, by its id."""
    if study == NO_ID:
        return {}
    rows = connection.execute(sa.select(workers).where(workers.c.study == study))
    return {row.id: row.phase for row in rows}


def busy_count(connection: sa.Connection, study: str) -> int:
    query = sa.select(sa.func.count(workers.c.trial_id)).where(workers.c.study == study)
    return connection.scalar(query) or 0


def neighbours(connection: sa.Connection, lease: Lease) -> int:
    """How many workers search on this lease's machine, itself included."""
    searching = run(connection, _SEARCHING_ON, {"machine": lease.machine, "study": lease.study}).scalar
    return max(searching, 1)


def release(connection: sa.Connection, lease_id: str) -> None:
    """End a lease, and withdraw the trial that it was running."""
    trial_id = connection.scalar(_HELD, {"worker": lease_id})
    if trial_id is not None:
        withdraw_trial(connection, trial_id)
    connection.execute(workers.delete().where(_MINE), {"worker": lease_id})


def dead(connection: sa.Connection, study: str, *, expired_too: bool = True) -> dict[str, int | None]:
    """The trial that each dead lease holds. A lease is dead when it expires, or its local process ends."""
    if study == NO_ID:
        return {}
    expired = (workers.c.expires < _now(connection)).label("expired")
    here = _this_machine()
    held_trials = {}
    for row in connection.execute(sa.select(workers, expired).where(workers.c.study == study)).all():
        if (expired_too and row.expired) or (row.machine == here and _has_ended(row.pid, row.process_start)):
            held_trials[row.id] = row.trial_id
    return held_trials


def is_running(connection: sa.Connection, study: str) -> bool:
    return bool(phases(connection, study).keys() - dead(connection, study))


def interrupted_trials(connection: sa.Connection, study: str) -> list[int]:
    """The ids of the trials that dead workers left running. The next run withdraws them."""
    return [trial_id for trial_id in dead(connection, study).values() if trial_id is not None]


def release_dead(connection: sa.Connection, study: str, *, expired_too: bool = True) -> list[str]:
    """End the study's dead leases, and return their ids."""
    lease_ids = list(dead(connection, study, expired_too=expired_too))
    for lease_id in lease_ids:
        release(connection, lease_id)
    return lease_ids
