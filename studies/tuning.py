"""Start or continue a study."""

from typing import Unpack

from ..objectives.errors import InputError
from ..objectives.problem import Problem
from ..storage.address import locate
from .records.stored import Storage
from .results.opened import OpenStudy
from .runs.launch import launch
from .runs.run_options import RunOptions
from .study import Study


def tune(
    problem: Problem, *, name: str | None = None, storage: Storage = None, **options: Unpack[RunOptions]
) -> Study:
    """Race the problem's contenders and give the verdict. A study of the same name is continued.

    Args:
        problem: Such as an `objectives.Table` or an `objectives.Function`.
        name: The study's name; by default taken from the problem's input.
        storage: A path or a database URL; by default `BAKEOFF_STORAGE`, or else bakeoff.db here.
        trials: The study's total over all contenders, failed and pruned trials included.
        time: This run's wall time, verdict included: seconds, or such as "90s" or "5m".
        at_end: "finish" lets a function's or a program's trial run on when `time` is over; "stop" by default.
        timeout: As in Optuna, no trial starts after this long, and those that are running may finish.
        until_converged: End the search when more trials are unlikely to pay. `trials` and `time` still
            limit it; without them, nothing else does.
        workers: Worker processes. 0 runs the trials in this process, where none can be stopped.
        gpus: The GPUs to deal out, such as `[0, 1]`; by default the visible ones. Each gets a worker.
        seed: The sampler's seed.
        sampler: An Optuna sampler or its name; `GuidedTPESampler` at first.
        pruner: An Optuna pruner or its name.
        callbacks: Called after each trial with the study and the trial, as in Optuna.
        enqueue: Settings to try first.
        start_from: An earlier study or its name, whose trials or best settings this one starts from.
        from_storage: Where that study is, if not in `storage`.
        space: Other ranges, as a TOML, YAML or JSON file or as `{contender: {parameter: range}}`.
        trial_timeout: A trial that takes longer fails.
        trial_dirs: Where trials have their folders; by default bakeoff-trials, beside the database.
        keep_best: Clear the folders of all trials but so many of the best.
        grace: The silence after which other commands take this one for dead; 60 s.
        cluster: The address of a Dask scheduler to run the trials on.
        same_objective: Go on although the user's code was edited.
        progress: False prints nothing.
        started: When `time` began, on the `time.monotonic` clock; by default now.

    Returns:
        The study, with its verdict and its model.

    Raises:
        InputError: For a mistake in the options, or a problem other than the stored study's.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> from bakeoff import objectives, studies
        >>> problem = objectives.Table(load_wine(as_frame=True).frame, "target", models=["ridge"])
        >>> studies.tune(problem, name="wine", trials=1, workers=0, progress=False).verdict.winner
        'ridge'
    """
    if not isinstance(problem, Problem):
        raise InputError(
            f"tune() takes a problem, not a {type(problem).__name__}. "
            "Wrap it, as in objectives.Table(data, target) or objectives.Function(objective)."
        )
    if name is None:
        name = problem.name
    address = locate(storage)
    problem, strategy = launch(problem, name, address, options)
    return Study(OpenStudy(name, address, problem=problem), strategy)
