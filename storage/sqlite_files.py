"""What depends on where an SQLite file lies: on a network drive, or in a read-only folder."""

import os
import re
import sqlite3
import sys
from pathlib import Path

import psutil
import sqlalchemy as sa

_LOCAL_FILE_SYSTEMS = re.compile(
    r"ext[234]|xfs|btrfs|bcachefs|f2fs|jfs|zfs|[uf]fs|overlay|aufs|tmpfs|ramfs|rootfs|apfs|hfs|ntfs3?|refs",
    re.IGNORECASE,
)


def create_engine(file: Path) -> sa.Engine:
    # A connection to a read-only folder sees no later change, so it is not kept.
    pool = sa.NullPool if is_read_only(file) else sa.QueuePool
    return sa.create_engine("sqlite://", creator=lambda: _connect(file), poolclass=pool, hide_parameters=True)


def is_read_only(file: Path) -> bool:
    return file.exists() and not os.access(file.resolve().parent, os.W_OK)


def has_log(file: Path) -> bool:
    return Path(f"{file.resolve()}-wal").exists()


def journal_mode(file: Path) -> str:
    """With a write-ahead log no reader holds up a writer, but two machines would corrupt the file.

    So only a file system that is known to be local gets one. Windows calls a share NTFS, and "remote".
    """
    file = file.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if file.is_relative_to(mount.mountpoint)]
    if not mounts:
        return "DELETE"
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint))
    is_local = _LOCAL_FILE_SYSTEMS.fullmatch(nearest.fstype) and "remote" not in nearest.opts.split(",")
    return "WAL" if is_local else "DELETE"


def _connect(file: Path) -> sqlite3.Connection:
    """A reader needs an index of the log, NAME-shm, which it cannot make in a read-only folder."""
    file = file.resolve()
    if not is_read_only(file) or (has_log(file) and Path(f"{file}-shm").exists()):
        return sqlite3.connect(file, timeout=1, check_same_thread=False)
    if not has_log(file):
        return sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True, check_same_thread=False)
    # `immutable` would ignore the log. In exclusive mode, without locks, SQLite indexes it in memory.
    no_locks = "win32-none" if sys.platform == "win32" else "unix-none"
    connection = sqlite3.connect(f"{file.as_uri()}?mode=ro&vfs={no_locks}", uri=True, check_same_thread=False)
    connection.execute("PRAGMA locking_mode=EXCLUSIVE")
    return connection
