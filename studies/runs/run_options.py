"""The options of every run. The command line is built from them, so this module loads nothing heavy."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypedDict

from ...objectives.errors import InputError, require_known
from ...objectives.settings import Option
from ...objectives.suggesting import did_you_mean
from ..search.budget import DEFAULT_GRACE, Duration, seconds_in

FOR_OWN_CODE = ("at_end", "trial_dirs", "keep_best")
"""The options that only functions and commands take."""
_LIMITS = {"trials": (1, 10**9), "workers": (0, 256), "seed": (0, 2**63 - 1), "keep_best": (1, 10**9)}
"""Our names for options that Optuna and scikit-learn call otherwise."""
_GPU = re.compile(r"\d+|(GPU|MIG)-[\w/-]+", re.ASCII)
_DURATIONS = {"time": "time", "trial_timeout": "trial timeout", "grace": "grace period", "timeout": "timeout"}


class RunOptions(TypedDict, total=False):
    """What `tune` and `Study.resume` share. `tune` describes each; those with an `Option` have a flag."""

    trials: Annotated[
        int | None,
        Option(
            "Stop when the study has this many trials in all, counting every contender, earlier runs, and "
            "failed or pruned trials. A trial tries one contender with one choice of settings. With --time "
            "as well, the first limit that is reached ends the search.",
            "N",
        ),
    ]
    time: Annotated[
        Duration | None,
        Option(
            "How long this command may take, such as 90s, 5m or 1h30m. That includes reading the data, the "
            "verdict and training the final model, but no downloads.",
            "TIME",
        ),
    ]
    at_end: Annotated[
        str | None,
        Option(
            "What happens to a function's or a program's running trial when --time is over: stop "
            "interrupts it, and finish lets it run to its end. By default stop, or what the study last "
            "used.",
            "stop|finish",
        ),
    ]
    until_converged: Annotated[
        bool,
        Option(
            "End the search once more trials are unlikely to improve the result. --trials and --time still "
            "limit it; without them nothing else does."
        ),
    ]
    workers: Annotated[
        int | None,
        Option(
            "The number of processes that run trials side by side, up to 256; 0 runs them in the command's "
            "own process. By default one, or under --time up to one for each core. Functions, programs and "
            "bandits get one in either case.",
            "N",
        ),
    ]
    gpus: Annotated[
        Sequence[str | int] | str | None,
        Option(
            "The GPUs to use, by number or UUID. Each gets a worker process that sees only that GPU. By "
            "default the visible GPUs are shared out among the workers.",
            "0,1",
        ),
    ]
    seed: Annotated[
        int | None,
        Option(
            "The random seed with which the sampler proposes settings. By default 0, or what the study "
            "last used.",
            "N",
        ),
    ]
    sampler: Annotated[
        Any,
        Option(
            "How each trial's settings are proposed: guided, tpe, random, grid, cmaes, gp, nsga2 or qmc. "
            "By default the sampler that the study or your script already has. Otherwise it is guided, in "
            "which a model of the results chooses among TPE's proposals.",
            "NAME",
        ),
    ]
    pruner: Annotated[
        Any,
        Option(
            "How hopeless trials are stopped early: curve, median, hyperband, halving or none. By default "
            "the pruner that the study or your script already has. Otherwise your own code gets curve, and "
            "each built-in contender its own rule.",
            "NAME",
        ),
    ]
    space: Annotated[
        str | Path | Mapping[str, Any] | None,
        Option(
            "A TOML, YAML or JSON file that changes which values are searched. Under each contender's "
            "name, give a parameter a range, a list of choices or a fixed value. By default each contender "
            "has its own ranges.",
            "FILE",
        ),
    ]
    trial_timeout: Annotated[
        Duration | None,
        Option(
            "Stop a trial that takes longer than this, such as 10m, and record it as failed. By default "
            "there is no limit, unless an earlier run of the study set one.",
            "TIME",
        ),
    ]
    trial_dirs: Annotated[
        str | Path | None,
        Option(
            "The folder under which each trial of a function or a program has its own, for its output and "
            "files. By default bakeoff-trials, beside an SQLite database or else where the study began.",
            "FOLDER",
        ),
    ]
    keep_best: Annotated[
        int | None,
        Option(
            "Save disk space by clearing the folders of all finished trials but the N best. The study "
            "remembers this option. By default all are kept.",
            "N",
        ),
    ]
    grace: Annotated[
        Duration | None,
        Option(
            "How long this command may show no sign of life before others that share the study take over "
            "its trials. It is at least 1s, and by default 60s.",
            "TIME",
        ),
    ]
    cluster: Annotated[
        str | None,
        Option(
            "Run the trials on the Dask cluster whose scheduler has this address, such as tcp://HOST:8786. "
            "--storage must then be a database server that every machine can reach. By default trials run "
            "on this machine.",
            "ADDRESS",
        ),
    ]
    start_from: Annotated[
        Any,
        Option(
            "Start from an earlier study: each contender first tries its best settings from there, and a "
            "function gets copies of its trials. For a table, the verdict also says whether the new model "
            "beats the earlier one.",
            "STUDY",
            flag="--from",
        ),
    ]
    from_storage: Annotated[
        str | Path | None,
        Option(
            "The database that holds the study named by --from. By default the same as --storage.", "URL|PATH"
        ),
    ]
    same_objective: Annotated[
        bool,
        Option(
            "Continue the study although your code was edited, because the edit does not change its "
            "results. Otherwise a study refuses changed code."
        ),
    ]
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
        if name not in options:
            # `tune` has two keywords of its own.
            known = [other for other in ("name", "storage", *options) if other not in (name, "started")]
            raise InputError(
                f"There is no option {name!r}.{did_you_mean(name, known)} See help(studies.tune)."
            )
        if value is not None:
            options[name] = _converted(name, value)
    if options["workers"] == 0 and options["cluster"] is not None:
        raise InputError("With a cluster, workers are the processes on each Dask worker: 1 or more, not 0.")
    if options["workers"] == 0 and options["trial_timeout"]:
        raise InputError("A trial timeout needs a worker process to stop. Leave out --workers 0.")
    if options["workers"] == 0 and options["gpus"]:
        raise InputError("--gpus are dealt out to worker processes. Leave out --workers 0.")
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
