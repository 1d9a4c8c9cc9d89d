"""Dealing a machine's GPUs out to its workers."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from ...objectives.errors import InputError

VISIBLE = "CUDA_VISIBLE_DEVICES"
_ORDER = "CUDA_DEVICE_ORDER"
_SECONDS_TO_ASK = 20


def visible_gpus() -> list[str] | None:
    """Those that a scheduler or the user has allowed, or else the driver's. None if neither says."""
    if (allowed := os.environ.get(VISIBLE)) is not None:
        return [name for each in allowed.split(",") if (name := each.strip()) not in ("", "-1", "NoDevFiles")]
    with suppress(OSError, subprocess.SubprocessError):
        query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
        return subprocess.run(
            query, capture_output=True, text=True, check=True, timeout=_SECONDS_TO_ASK
        ).stdout.split()
    return None


def chosen_gpus(asked: Sequence[str]) -> list[str]:
    """Numbers that are not those of visible GPUs are places among them, as in a SLURM job."""
    visible = visible_gpus()
    is_by_number = all(map(str.isdecimal, asked))
    if visible is None or set(asked) <= set(visible) or not (is_by_number or VISIBLE in os.environ):
        return list(asked)
    if is_by_number and max(map(int, asked)) < len(visible):
        return [visible[int(place)] for place in asked]
    raise InputError(
        f"--gpus names {','.join(asked)}, but the visible GPUs are: {','.join(visible) or 'none'}."
    )


def gpu_variables(asked: Sequence[str] | None, workers: int) -> list[dict[str, str]]:
    """For each worker. With more GPUs than workers each gets several, and with fewer they are shared.

    `asked` is None for all that are visible, and empty to leave the workers as they are.
    """
    if asked is None:
        gpus = (visible_gpus() or []) if workers > 1 else []
    else:
        gpus = chosen_gpus(asked) if asked else []
    if not gpus:
        return [{} for _ in range(workers)]
    # CUDA counts from the fastest GPU unless it is told to count as nvidia-smi does.
    order = {} if os.environ.keys() & {VISIBLE, _ORDER} else {_ORDER: "PCI_BUS_ID"}
    hands = (gpus[place::workers] or [gpus[place % len(gpus)]] for place in range(workers))
    return [{VISIBLE: ",".join(hand), **order} for hand in hands]
