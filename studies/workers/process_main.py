"""The inside of a worker process: carry out the supervisor's orders."""

import os
import pickle
import sys
import threading
import time
import traceback
from contextlib import suppress
from typing import Any

from ...objectives.errors import InputError
from ...storage.errors import StorageError


class _Orphaned(BaseException):
    """The supervisor is gone."""


def serve() -> None:
    orders, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a trial prints is progress, not a result.
    sys.stdout = sys.stderr
    turn_to_speak = threading.Lock()

    def reply(kind: str, content: Any) -> None:
        try:
            with turn_to_speak:
                replies.write(pickle.dumps((kind, content)))
                replies.flush()
        except OSError:
            raise _Orphaned from None

    def next_order() -> Any:
        try:
            return pickle.load(orders)
        except (EOFError, pickle.UnpicklingError):
            raise _Orphaned from None

    with suppress(_Orphaned):
        try:
            packed = next_order()
            task, lease = next_order()
            # A trial, and any program that it starts, must neither read our orders nor wait for them.
            orders = os.fdopen(os.dup(0), "rb")
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            job = packed.unpack()
            del packed
            while True:
                reply("done", task(job, lease, lambda news: reply("news", news)))
                task, lease = next_order()
        except (InputError, StorageError, KeyboardInterrupt) as error:
            reply("error", error)
        except Exception:
            reply("error", RuntimeError(f"A worker failed:\n{traceback.format_exc()}"))
    time.sleep(10)  # The supervisor or the watchdog ends this process, and its children with it.
    os._exit(1)
