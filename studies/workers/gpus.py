"""Dealing a machine's GPUs out to its workers."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from ...objectives.errors import InputError

VISIBLE = "CUDA_VISIBLE_DEVICES"
_ORDER = "CUDA_DEVICE_ORDER"
_SECONDS_TO_ASK = 20
_NO_GPU = ("", "-1", "NoDevFiles")
"""The entries of `VISIBLE` that name no GPU."""


def visible_gpus() -> list[str] | None:
    """The GPUs that a scheduler or the user has allowed, or else the driver's. None if neither says."""
    allowed = os.environ.get(VISIBLE)
    if allowed is not None:
        names = [name.strip() for name in allowed.split(",")]
        return [name for name in names if name not in _NO_GPU]
    with suppress(OSError, subprocess.SubprocessError):
        query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
        answer = subprocess.run(query, capture_output=True, text=True, check=True, timeout=_SECONDS_TO_ASK)
        return answer.stdout.split()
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
    """The environment variables that give each worker its GPUs.

    With more GPUs than workers each worker gets several, and with fewer they are shared. `asked` is None
    for all that are visible, and empty to leave the workers as they are.
    """
    gpus = None
    if asked:
        gpus = chosen_gpus(asked)
    elif asked is None and workers > 1:
        gpus = visible_gpus()
    if not gpus:
        return [{} for _ in range(workers)]

    # CUDA counts from the fastest GPU unless it is told to count as nvidia-smi does.
    order = {}
    if VISIBLE not in os.environ and _ORDER not in os.environ:
        order[_ORDER] = "PCI_BUS_ID"
    variables = []
    for place in range(workers):
        hand = gpus[place::workers] or [gpus[place % len(gpus)]]
        variables.append({VISIBLE: ",".join(hand), **order})
    return variables
