"""The timing constants of a run, in seconds, and durations as people write them."""

import math
import re
from datetime import timedelta

from ...objectives.errors import InputError

Duration = str | float | timedelta

SUPERVISOR_TICK = 0.05
POLL_INTERVAL = 0.2
MIN_CLAIM_PAUSE = 0.02
MAX_CLAIM_PAUSE = 0.4
"""How long a worker with nothing to do waits before it asks again."""
MAX_TICK = 1.0
"""A longer gap between two ticks means that the command was paused, which no trial is charged for."""
DEFAULT_GRACE = 60.0
SECONDS_TO_FINISH = 0.3
"""For storing the verdict, printing it and leaving."""
FRAME_INTERVAL = 0.5
"""How often a run shows its progress on a terminal."""
LINE_INTERVAL = 10.0
"""How often a run shows its progress elsewhere."""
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

_MIN_LEEWAY = 0.5
_LEEWAY_SHARE = 0.02

_UNITS = {
    **dict.fromkeys(["", "s", "sec", "second"], 1),
    **dict.fromkeys(["m", "min", "minute"], 60),
    **dict.fromkeys(["h", "hour"], 3600),
    **dict.fromkeys(["d", "day"], 86400),
}
_PART = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*([a-z]*)\s*")


def leeway(budget: float) -> float:
    """How long after its deadline a trial that does not stop by itself is killed."""
    return _MIN_LEEWAY + _LEEWAY_SHARE * budget


def seconds_in(duration: Duration, what: str = "time") -> float:
    """90, "90s", "5m", "2h" or "1h30m" in seconds."""
    if isinstance(duration, timedelta):
        seconds = duration.total_seconds()
    elif isinstance(duration, str):
        seconds = _parse(duration)
    else:
        seconds = float(duration)
    if not 0 < seconds < math.inf:
        raise InputError(f"The {what} must be a positive duration such as 90s, 5m or 2h, not {duration!r}.")
    return seconds


def spell(seconds: float) -> str:
    """The duration in the largest unit that divides it: "2h", "5m" or "90s"."""
    for unit, size in (("h", 3600), ("m", 60)):
        if seconds % size == 0:
            return f"{seconds // size:.0f}{unit}"
    return f"{seconds:g}s"


def _singular(unit: str) -> str:
    return unit.removesuffix("s") if len(unit) > 2 else unit


def _parse(text: str) -> float:
    """The seconds in `text`, or NaN if it is not a duration."""
    text = text.strip().lower()
    parts = _PART.findall(text)
    units = [_singular(unit) for _, unit in parts]
    is_ambiguous = len(parts) > 1 and "" in units  # "1h30" could mean minutes or seconds.
    other_text = _PART.sub("", text)
    if other_text or is_ambiguous or not _UNITS.keys() >= set(units):
        return math.nan
    return sum(float(number) * _UNITS[unit] for (number, _), unit in zip(parts, units, strict=True))
