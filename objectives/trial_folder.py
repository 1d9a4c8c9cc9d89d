"""A trial's own folder, and the log in it."""

import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

LOG = "output.log"
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def trial_dir(trial: Any) -> Path:
    """Give a trial of your own function a folder to itself, for files such as checkpoints.

    Call it inside the objective. What the objective prints from then on goes to output.log in that folder. If
    the trial is interrupted, it starts again with the same settings and the same folder. Afterwards,
    `Study.trial_dir` finds the folder.

    Args:
        trial (optuna.Trial): The trial that the objective was given.

    Returns:
        The folder, which exists. In a plain Optuna study it is a temporary folder, and no log is kept.

    Example:
        >>> from bakeoff import objectives, studies
        >>> def objective(trial):
        ...     x = trial.suggest_int("x", 1, 2)
        ...     (objectives.trial_dir(trial) / "model.txt").write_text(str(x))
        ...     return x
        >>> study = studies.tune(objectives.Function(objective), name="saved", trials=2, progress=False)
        >>> (study.trial_dir() / "model.txt").read_text()
        '1'
    """
    if open_folder := getattr(trial, "open_folder", None):
        return open_folder()
    if "trial_dir" not in trial.user_attrs:
        trial.set_user_attr("trial_dir", str(temporary_folder()))
    return Path(trial.user_attrs["trial_dir"])


def temporary_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="bakeoff-trial-"))


def as_text(output: bytes) -> str:
    """A program's output without its colours."""
    return _ESCAPES.sub("", output.decode(errors="replace")).replace("\r\n", "\n")


def last_lines(folder: Path, size: int) -> list[str]:
    """The lines in the log's last `size` bytes, as a terminal would leave them."""
    with suppress(OSError), (folder / LOG).open("rb") as log:
        end = log.seek(0, os.SEEK_END)
        log.seek(max(end - size, 0))
        lines = as_text(log.read(size)).rstrip().split("\n")
        return [_as_displayed(line) for line in lines]
    return []


def _as_displayed(line: str) -> str:
    """What follows the line's last carriage return, with a mark in place of each control character."""
    _, _, last_written = line.rstrip("\r").rpartition("\r")
    return _CONTROLS.sub("\ufffd", last_written)


def quote_of(folder: Path, lines: int = 5, characters: int = 600) -> str:
    """The end of the log, to follow a failure's reason."""
    printed = [line.strip() for line in last_lines(folder, 8 * characters) if line.strip()]
    if not printed:
        return ""
    ending = " | ".join(printed[-lines:])
    return f". Its output ends: {ending[-characters:]}"
