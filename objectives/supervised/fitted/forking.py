"""OpenMP hangs in a forked process if its parent has used threads, as a web server's parent may have."""

import os
import sys

_is_forked = False
_is_limited = False


def usable_threads(wanted: int) -> int:
    """The `wanted` threads, or one in a fork. From then on, the libraries load their models with one too."""
    global _is_limited
    if _is_forked and not _is_limited:
        from threadpoolctl import threadpool_limits

        threadpool_limits(1, user_api="openmp")
        lightgbm = sys.modules.get("lightgbm")
        if lightgbm:  # Its estimators would set a number of their own.
            lightgbm.basic._LIB.LGBM_SetMaxThreads(1)
        _is_limited = True
    return 1 if _is_forked else wanted


def allow_threads() -> None:
    """Lift the limit, in a fork of a process that is known to have used no threads."""
    global _is_forked
    _is_forked = False


def _note_fork() -> None:
    global _is_forked
    _is_forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
