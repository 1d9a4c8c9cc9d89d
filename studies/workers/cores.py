"""Sharing a machine's cores among workers."""

import os
from typing import Any

from joblib import cpu_count
from threadpoolctl import threadpool_limits

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_JOBLIB_VARIABLE = "LOKY_MAX_CPU_COUNT"  # What n_jobs=-1 means.


def core_count() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    return cpu_count()


def thread_variables(workers: int, cores: int | None = None) -> dict[str, str]:
    """Limits for libraries that a new worker has yet to load. `cores` overrules those already set."""
    if cores:
        return dict.fromkeys((*_THREAD_VARIABLES, _JOBLIB_VARIABLE), str(cores))
    if workers > 1:
        return _limits(_THREAD_VARIABLES, max(core_count() // workers, 1))
    return {}


def _limits(names: tuple[str, ...], threads: int) -> dict[str, str]:
    """The variables to set. A variable that the user has set lower is left alone."""
    limits = {}
    for name in names:
        present = os.environ.get(name, "")
        is_low_enough = present.isdigit() and int(present) <= threads
        if not is_low_enough:
            limits[name] = str(threads)
    return limits


class ThreadLimit:
    """Holds a worker to its share, which shrinks as other commands join the study on this machine."""

    def __init__(self) -> None:
        self._threads: int | None = None
        self._limiter: Any = None
        self._replaced: dict[str, str | None] = {}

    def set(self, threads: int, cores: int) -> None:
        # Finding the libraries takes milliseconds, so it is done only on a change.
        if threads != (self._threads or cores):
            self.close()
            self._limiter = threadpool_limits(threads)
            self._threads = threads
            limits = _limits((*_THREAD_VARIABLES, _JOBLIB_VARIABLE), threads)
            self._replaced = {name: os.environ.get(name) for name in limits}
            os.environ.update(limits)

    def close(self) -> None:
        if self._limiter:
            self._limiter.restore_original_limits()
        for name, value in self._replaced.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value
