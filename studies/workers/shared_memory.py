"""Hand a job to worker processes so that they share one copy of its large arrays."""

import mmap
import os
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..search.job import Job, portable_pickle

_MIN_BYTES = 2**16
"""A smaller array is pickled with the rest of the job."""


class PickledJob(NamedTuple):
    rest: bytes
    arrays: Sequence[pickle.PickleBuffer | bytearray]
    """The job's large arrays, which are not copied here."""

    @classmethod
    def of(cls, job: Job) -> "PickledJob":
        arrays: list[pickle.PickleBuffer] = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            is_small = buffer.raw().nbytes < _MIN_BYTES
            if not is_small:
                arrays.append(pickle.PickleBuffer(buffer.raw()))
            return is_small

        return cls(portable_pickle(job, stays_inside), arrays)


class SharedJob:
    """A worker gets the job by unpickling `message`, for as long as this is open.

    On Linux the arrays lie in a file in memory, which has no name and so ends with the command however that
    ends. Elsewhere each worker gets a copy.
    """

    def __init__(self, job: PickledJob) -> None:
        self._job = job
        self._file = None
        self._spans: list[tuple[int, int]] = []
        if job.arrays and hasattr(os, "memfd_create"):
            self._file = os.fdopen(os.memfd_create("bakeoff"), "wb")
            for array in job.arrays:
                to_next_page = -self._file.tell() % mmap.PAGESIZE
                start = self._file.seek(to_next_page, os.SEEK_CUR)
                size = self._file.write(array)
                self._spans.append((start, start + size))
            self._file.flush()
        self.message = pickle.dumps(self, protocol=5)

    def __reduce__(self) -> tuple[Any, ...]:
        if not self._file:
            return _from_copies, tuple(self._job)
        path = f"/proc/{os.getpid()}/fd/{self._file.fileno()}"
        return _from_file, (self._job.rest, path, self._spans)

    def close(self) -> None:
        if self._file:
            self._file.close()


def _from_copies(rest: bytes, arrays: Sequence[bytearray]) -> Job:
    return pickle.loads(rest, buffers=arrays)


def _from_file(rest: bytes, path: str, spans: Sequence[tuple[int, int]]) -> Job:
    with Path(path).open("rb") as file:  # A page that a worker writes to becomes its own.
        memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    return pickle.loads(rest, buffers=[memory[start:end] for start, end in spans])
