"""How many final fits run at once, and how long they then take."""

from collections.abc import Sequence

from ..timing import SERIAL_SHARE
from .contender import Candidate


def jobs_for(members: Sequence[Candidate], cores: int) -> int:
    """Each fit gets the threads that its trial had, so that the trial's time tells how long it will take."""
    if not all(each.contender.family.is_thread_safe for each in members):
        return 1
    return max(cores // max((each.details.threads or cores for each in members), default=cores), 1)


def speed_up(jobs: int) -> float:
    """By Amdahl's law."""
    return 1 / (SERIAL_SHARE + (1 - SERIAL_SHARE) / jobs)


def seconds_together(seconds: Sequence[float], jobs: int) -> float:
    return max(sum(seconds) / speed_up(jobs), *seconds)
