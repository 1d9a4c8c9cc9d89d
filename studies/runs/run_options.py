"""The options of every run. The command line is built from them, so this module loads nothing heavy."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypedDict

from ...objectives.errors import InputError, require_known
from ...objectives.settings import Option
from ..search.budget import DEFAULT_GRACE, Duration, seconds_in

FOR_OWN_CODE = ("at_end", "trial_dirs", "keep_best")
"""The options that only functions and commands take."""
_LIMITS = {"trials": (1, 10**9), "workers": (0, 256), "seed": (0, 2**63 - 1), "keep_best": (1, 10**9)}
_AS_IN_OPTUNA = {"n_trials": "trials", "n_jobs": "workers", "study_name": "name", "random_state": "seed"}
_GPU = re.compile(r"\d+|(GPU|MIG)-[\w/-]+", re.ASCII)
_DURATIONS = {"time": "time", "trial_timeout": "trial timeout", "grace": "grace period", "timeout": "timeout"}


class RunOptions(TypedDict, total=False):
    """What `tune` and `Study.resume` share. `tune` describes each; those with an `Option` have a flag."""

    trials: Annotated[int | None, Option("The study's total of trials, over all contenders.")]
    time: Annotated[Duration | None, Option("This run's wall time, verdict included.", "90s|5m|2h")]
    at_end: Annotated[
        str | None,
        Option(
            "What the end of --time does to a function's or program's running trial; stop.", "stop|finish"
        ),
    ]
    until_converged: Annotated[bool, Option("End when more trials are unlikely to pay, within any budget.")]
    workers: Annotated[int | None, Option("Worker processes; 0 runs trials in this process.")]
    gpus: Annotated[
        Sequence[str | int] | str | None,
        Option("The GPUs to deal out, with a worker for each; by default the visible ones.", "0,1"),
    ]
    seed: Annotated[int | None, Option("The sampler's seed; 0 at first.")]
    sampler: Annotated[
        Any, Option("guided, tpe, random, grid, cmaes, gp, nsga2 or qmc; a script's, or guided.", "NAME")
    ]
    pruner: Annotated[Any, Option("curve, median, hyperband, halving or none; each contender's own.", "NAME")]
    space: Annotated[
        str | Path | Mapping[str, Any] | None,
        Option("Changes to the search ranges, in TOML, YAML or JSON.", "FILE"),
    ]
    trial_timeout: Annotated[Duration | None, Option("Fail a trial that takes longer.", "TIME")]
    trial_dirs: Annotated[
        str | Path | None,
        Option("Where trials have their folders; bakeoff-trials by the database.", "FOLDER"),
    ]
    keep_best: Annotated[int | None, Option("Clear the folders of all but the N best trials.", "N")]
    grace: Annotated[
        Duration | None, Option("The silence after which others take this run for dead; 60s.", "TIME")
    ]
    cluster: Annotated[str | None, Option("Run the trials on this Dask scheduler.", "ADDRESS")]
    start_from: Annotated[
        Any,
        Option("Begin with this study's best settings; a function, with its trials.", "STUDY", flag="--from"),
    ]
    from_storage: Annotated[
        str | Path | None, Option("The database of --from, if not the storage.", "URL|PATH")
    ]
    same_objective: Annotated[bool, Option("Go on although a function or a program was edited.")]
    timeout: Duration | None
    callbacks: Sequence[Callable[..., object]] | None
    enqueue: Sequence[dict[str, Any]] | Mapping[str, Sequence[dict[str, Any]]] | None
    progress: bool
    started: float | None


def checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """Every option, with None for one that was left out and has no default. Durations are in seconds."""
    options: dict[str, Any] = dict.fromkeys(RunOptions.__annotations__)
    options |= {"grace": DEFAULT_GRACE, "progress": True, "started": time.monotonic()}
    for name, value in given.items():
        if name in _AS_IN_OPTUNA:
            raise InputError(f"There is no option {name!r}. Did you mean {_AS_IN_OPTUNA[name]!r}?")
        require_known("option", name, options)
        if value is not None:
            options[name] = _converted(name, value)
    if options["workers"] == 0 and options["cluster"] is not None:
        raise InputError("With a cluster, workers are the processes on each Dask worker: 1 or more, not 0.")
    if options["workers"] == 0 and options["trial_timeout"]:
        raise InputError("A trial timeout needs a worker process to stop. Leave out workers=0.")
    if options["workers"] == 0 and options["gpus"]:
        raise InputError("--gpus are dealt out to worker processes. Leave out workers=0.")
    if options["from_storage"] and options["start_from"] is None:
        raise InputError("--from-storage says where the study of --from is. Give both.")
    grace = options["grace"]
    if grace < 1:
        raise InputError(
            f"The grace period must be at least 1s, or live workers lose trials; not {grace:g}s."
        )
    return options


def has_budget(options: Mapping[str, Any]) -> bool:
    limits = (options.get(name) for name in ("trials", "time", "timeout"))
    return any(limit is not None for limit in limits) or bool(options.get("until_converged"))


def _converted(name: str, value: Any) -> Any:
    if name in _LIMITS:
        low, high = _LIMITS[name]
        if not (hasattr(value, "__index__") and low <= value <= high):
            raise InputError(f"The {name} must be a whole number from {low} to {high:,}, not {value!r}.")
        return int(value)
    if name == "at_end":
        require_known("choice for --at-end named", value, ["stop", "finish"])
    if name == "gpus":
        return _gpu_names(value)
    if name in _DURATIONS:
        return seconds_in(value, _DURATIONS[name])
    return value


def _gpu_names(given: Any) -> list[str]:
    parts = given if isinstance(given, list | tuple | range) else str(given).split(",")
    names = [str(part).strip() for part in parts]
    if not (names and all(map(_GPU.fullmatch, names)) and len(set(names)) == len(names)):
        raise InputError(f"--gpus takes different numbers or UUIDs, such as 0,1, not {given!r}.")
    return names
