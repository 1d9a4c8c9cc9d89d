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
    """Search for the best settings of each of a problem's contenders, and say which contender won.

    Every trial is stored as it ends, and a study of the same name is continued. The budget is `trials`,
    `time`, `timeout` or `until_converged`; the first that is reached ends the search. With no budget, a
    table, a log, images or clips get a minute (more if large), a function or a program 100 trials (or as many
    as its script asks for), and a bandit 150.

    A duration is a number of seconds, a `timedelta`, or text such as "90s", "5m" or "1h30m".

    Args:
        problem (Problem): What to solve, such as an `objectives.Table` or an `objectives.Function`.
        name (str, optional): The study's name in the database. Default: taken from the problem's input.
        storage (str or Path, optional): An SQLite file or a database URL. Default: the variable
            `BAKEOFF_STORAGE`, or else bakeoff.db in the current folder.
        trials (int, optional): How many trials the study should have in all, over all contenders and runs.
            Failed and pruned trials count.
        time (duration, optional): How long this call may take, including the verdict and the final fit.
        timeout (duration, optional): As in Optuna, start no trial after this long. Running trials finish, and
            the verdict takes further time.
        until_converged (bool): End the search when more trials are unlikely to help. Default: False.
        at_end (str, optional): What happens to a function's or a program's running trial when `time` is over:
            "stop" or "finish". Default: the study's last choice, at first "stop".
        trial_timeout (duration, optional): Fail any trial that takes longer. It needs a worker process.
            Default: the study's last limit, at first none.
        workers (int, optional): How many processes run trials, up to 256. With 0 the trials run in this
            process, where a debugger works but no trial can be stopped. Default: one, or with `time` up to
            one for each core. A function given as a callable, or a run with `callbacks`, stays in this
            process.
        gpus (list of int or str, optional): The numbers or UUIDs of the GPUs to use, such as `[0, 1]`. Each
            gets a worker. Default: the workers share the visible GPUs.
        cluster (str, optional): The address of a Dask scheduler on which to run the trials. `storage` must
            then be a database server that its machines can reach.
        grace (duration, optional): How long this run may be silent before other runs of the study take it for
            dead. At least a second. Default: "60s".
        seed (int, optional): The sampler's seed, 0 or more. Default: the study's last seed, at first 0.
        sampler (str or Optuna sampler, optional): What proposes each trial's settings: "guided", "tpe",
            "random", "grid", "cmaes", "gp", "nsga2", "qmc" or an object. Default: the study's last choice, or
            else a script's own sampler, or else "guided" (`GuidedTPESampler`).
        pruner (str or Optuna pruner, optional): What stops a poor trial early: "curve", "median",
            "hyperband", "halving", "none" or an object. Default: the study's last choice, or else each
            contender's own rule, which for your own code is "curve" (`CurvePruner`).
        callbacks (list of callables, optional): As in Optuna, each is called as `callback(study, trial)`
            after every trial, with that contender's Optuna study.
        space (dict, str or Path, optional): Changes to the search ranges, as
            `{contender: {parameter: range}}` or a TOML, YAML or JSON file. A range is such as
            `{"low": 1, "high": 9}` or a list of choices.
        enqueue (list of dict, or dict, optional): Settings to try first, with a dict for each trial. Where
            several contenders race, give `{contender: [settings, ...]}`.
        start_from (Study, optuna.Study or str, optional): An earlier study, or its name. Its best settings
            are tried first; for a function, its trials are copied and count towards `trials`.
        from_storage (str or Path, optional): The database that holds `start_from`. Default: `storage`.
        trial_dirs (str or Path, optional): Where a function's or a program's trials have their folders.
            Default: bakeoff-trials, beside an SQLite file or else in the current folder.
        keep_best (int, optional): Clear the folders of all trials but so many of the best. Default: the
            study's last choice; at first all are kept.
        same_objective (bool): Continue the study although its function or program has been edited.
            Default: False.
        progress (bool): Print what is being done, to standard error. Default: True.

    Returns:
        The `Study`, with its `verdict` and any `model`.

    Raises:
        InputError: If an option is wrong, or a study of this name holds another problem.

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
