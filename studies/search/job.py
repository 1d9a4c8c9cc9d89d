"""Everything that a worker needs to take part in one run of a study."""

import copy
import io
import math
import pickle
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle
from optuna.samplers import BaseSampler

from ...objectives.contender import Contender, Helper
from ...objectives.errors import InputError
from ...objectives.problem import Problem
from ...storage.address import Address
from ...storage.catalogue import Record
from ...storage.optuna_adapter import copies
from .strategy import Strategy


@dataclass(frozen=True)
class Job:
    address: Address
    record: Record
    problem: Problem
    contenders: Mapping[str, Contender]
    """The contenders that this run searches, with the study's spaces."""
    trials: int | None
    seconds: float
    """The run's whole time budget; infinite without one."""
    deadline: float
    """When the run must end, on this machine's `time.monotonic` clock."""
    trial_timeout: float
    grace: float
    seconds_to_work: float = math.inf
    """What was left of the budget once the data had been read."""
    cores: int = 1
    """How many cores the verdict will have."""
    helpers: Sequence[Helper] = ()
    gpus: Sequence[str] | None = None
    """The GPUs to deal out to each machine's workers. None stands for all that are visible."""
    seconds_to_stop: float = 0.0
    """See `Costs`."""
    has_own_process: bool = False
    """Whether this is a worker process's copy."""
    earlier_winner: tuple[str, int] | None = None
    """The contender and number of the trial that won the latest verdict."""
    until_converged: bool = False
    last_start: float = math.inf
    """No trial starts after this, in seconds since 1970. One that is running then may finish."""
    catch: tuple[type[BaseException], ...] | None = None
    """As in Optuna, the errors that only fail their trial. None stands for all."""
    strategy: Strategy = field(default_factory=Strategy)
    forgiven: Mapping[str, int] = field(default_factory=dict)
    """Failures in a row, from earlier runs, that no longer count against each contender."""
    finished_before: Mapping[str, int] = field(default_factory=dict)
    """How many of each contender's trials are from earlier runs."""
    began: str = ""
    """When this run began, in the form of `Verdict.created`."""
    past_stops: Mapping[str, int] = field(default_factory=dict)
    """Calls of `study.stop()` that ended earlier runs, and so do not end this one."""

    @property
    def is_timed(self) -> bool:
        return math.isfinite(self.seconds)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


class _PortablePickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, BaseSampler) and copies.holds_a_lock(obj):
            return copy.copy, (copies.picklable(obj),)
        if isinstance(obj, Path) and type(obj).__module__.startswith("pathlib"):
            return Path, (obj.as_posix(),)
        return super().reducer_override(obj)


def portable_pickle(job: Any, buffer_callback: Callable[[pickle.PickleBuffer], bool] | None = None) -> bytes:
    """A `WindowsPath` could not be unpickled on a Linux worker, so each path goes as a plain `Path`."""
    file = io.BytesIO()
    try:
        _PortablePickler(file, protocol=5, buffer_callback=buffer_callback).dump(job)
    except (pickle.PicklingError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise InputError(
            f"The problem cannot be sent to a worker process ({error}). "
            "To run it here, give --workers 0 (workers=0) and no trial timeout."
        ) from error
    return file.getvalue()
