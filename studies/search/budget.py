"""The timing constants of a run, in seconds, and durations as people write them."""

import math
import re
from datetime import timedelta

from ...objectives.errors import InputError

Duration = str | float | timedelta

SUPERVISOR_TICK = 0.05
POLL_INTERVAL = 0.2
MIN_CLAIM_PAUSE, MAX_CLAIM_PAUSE = 0.02, 0.4
"""How long a worker with nothing to do waits before it asks again."""
MAX_TICK = 1.0
"""A longer gap between two ticks means that the command was paused, which no trial is charged for."""
DEFAULT_GRACE = 60.0
SECONDS_TO_FINISH = 0.3
"""For storing the verdict, printing it and leaving."""
FRAME_INTERVAL, LINE_INTERVAL = 0.5, 10.0
"""How often a run shows its progress: on a terminal, and elsewhere."""
MAX_HEARTBEAT_INTERVAL = 2.0
SHUTDOWN_TIMEOUT = 3.0
"""How long a command that is ending waits for the database or a cluster."""
ORPHAN_TIMEOUT = 10.0
"""How long a worker that has lost its supervisor waits for the watchdog."""
CONNECT_TIMEOUT = 15.0
"""For reaching a Dask scheduler, and for a Dask worker to reach the database."""
CLUSTER_CHECK_INTERVAL = 0.5
MIN_SHARE_AFTER_READING = 0.25
"""Of a time budget: what the search and the verdict get, however long the data took to read."""

_UNITS = {"": 1, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_UNITS |= {"d": 86400, "day": 86400}
_PART = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*([a-z]*)\s*")


def leeway(budget: float) -> float:
    """How long after its deadline a trial that does not stop by itself is killed."""
    return 0.5 + 0.02 * budget


def seconds_in(duration: Duration, what: str = "time") -> float:
    """90, "90s", "5m", "2h" or "1h30m" in seconds."""
    if isinstance(duration, timedelta):
        seconds = duration.total_seconds()
    else:
        seconds = _parse(duration) if isinstance(duration, str) else float(duration)
    if not 0 < seconds < math.inf:
        raise InputError(f"The {what} must be a positive duration such as 90s, 5m or 2h, not {duration!r}.")
    return seconds


def spell(seconds: float) -> str:
    for unit, size in (("h", 3600), ("m", 60)):
        if seconds % size == 0:
            return f"{seconds // size:.0f}{unit}"
    return f"{seconds:g}s"


def _parse(text: str) -> float:
    text = text.strip().lower()
    parts = _PART.findall(text)
    units = [unit.removesuffix("s") if len(unit) > 2 else unit for _, unit in parts]
    unclear = len(parts) > 1 and "" in units  # "1h30" could mean minutes or seconds.
    if _PART.sub("", text) or unclear or not _UNITS.keys() >= set(units):
        return math.nan
    return sum(float(number) * _UNITS[unit] for (number, _), unit in zip(parts, units, strict=True))
