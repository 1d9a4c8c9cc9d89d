"""The inside of a worker process: run the tasks that its supervisor sends."""

import logging
import os
import pickle
import sys
import threading
import time
import traceback
from contextlib import suppress
from logging.handlers import QueueHandler
from types import SimpleNamespace
from typing import Any

from ...objectives.errors import InputError
from ...storage.errors import StorageError
from ..search.budget import ORPHAN_TIMEOUT


class _Orphaned(BaseException):
    """The supervisor is gone."""


def serve(log_level: int) -> None:
    tasks, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a trial prints is progress, not a result.
    sys.stdout = sys.stderr
    reply_lock = threading.Lock()

    def reply(kind: str, content: Any) -> None:
        try:
            with reply_lock:
                replies.write(pickle.dumps((kind, content)))
                replies.flush()
        except OSError:
            raise _Orphaned from None

    def receive() -> Any:
        try:
            return pickle.load(tasks)
        except (EOFError, pickle.UnpicklingError):
            raise _Orphaned from None

    log_queue: Any = SimpleNamespace(put_nowait=lambda record: reply("log", record))
    log = logging.getLogger("bakeoff")
    log.setLevel(log_level)
    log.addHandler(QueueHandler(log_queue))
    log.propagate = False

    with suppress(_Orphaned):
        try:
            packed = receive()
            task, lease = receive()
            # A trial, and any program that it starts, must neither read our tasks nor wait for them.
            tasks = os.fdopen(os.dup(0), "rb")
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            job = packed.unpack()
            del packed
            while True:
                reply("done", task(job, lease, lambda event: reply("event", event)))
                task, lease = receive()
        except (InputError, StorageError, KeyboardInterrupt) as error:
            reply("error", error)
        except Exception:
            reply("error", RuntimeError(f"A worker failed:\n{traceback.format_exc()}"))
    time.sleep(ORPHAN_TIMEOUT)  # The supervisor or the watchdog ends this process, and its children with it.
    os._exit(1)
