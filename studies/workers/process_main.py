"""The inside of a worker process: load the job, and run the tasks that its supervisor sends."""

import io
import logging
import os
import pickle
import sys
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from functools import partial
from logging.handlers import QueueHandler
from types import SimpleNamespace
from typing import Any

from ...objectives.errors import InputError
from ...storage.errors import StorageError
from ..search.budget import ORPHAN_TIMEOUT
from ..search.job import Job


class _Orphaned(BaseException):
    """The supervisor is gone."""


def serve(tasks: io.BufferedReader, log_level: int) -> None:
    """`tasks` holds the pickled job, its deadline on this machine, and then each task with its lease."""
    replies = os.fdopen(os.dup(1), "wb")
    # A trial, and any program that it starts, must neither read our tasks nor print among our replies.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    reply_lock = threading.Lock()

    def reply(kind: str, content: Any) -> None:
        try:
            with reply_lock:
                replies.write(pickle.dumps((kind, content)))
                replies.flush()
        except OSError:
            raise _Orphaned from None

    log_queue: Any = SimpleNamespace(put_nowait=lambda record: reply("log", record))
    log = logging.getLogger("bakeoff")
    log.setLevel(log_level)
    log.addHandler(QueueHandler(log_queue))
    log.propagate = False

    with suppress(_Orphaned):
        try:
            job = _load_job(tasks)
            deadline = pickle.load(tasks)
            job = replace(job, deadline=deadline, has_own_process=True)
            while tasks.peek():
                task, lease = pickle.load(tasks)
                reply("done", task(job, lease, partial(reply, "event")))
        except (InputError, StorageError, KeyboardInterrupt) as error:
            reply("error", error)
        except Exception:
            reply("error", RuntimeError(f"A worker failed:\n{traceback.format_exc()}"))
    time.sleep(ORPHAN_TIMEOUT)  # The supervisor or the watchdog ends this process, and its children with it.
    os._exit(1)


def _load_job(tasks: io.BufferedReader) -> Job:
    try:
        return pickle.load(tasks)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"A worker process cannot load the problem ({error}). Install that code where the workers "
            "run, or pass workers=0 to run it here."
        ) from error
