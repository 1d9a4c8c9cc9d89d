"""What a user can say about a program to tune."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from ...errors import InputError
from ...settings import Option, Settings, path_of


@dataclass(frozen=True, kw_only=True)
class CommandSettings(Settings):
    r"""Tune the settings of any program, in any language.

    Write the program's command line after --, with {NAME} wherever a parameter's value goes. Each trial
    runs it once and reads the result from what it prints. Without --time or --trials it runs 100 trials.

    Example:
        bakeoff tune command --space space.yaml --metric val_loss -- \
            python train.py --lr {lr} --out {trial_dir}
    """

    command: Annotated[
        Sequence[str],
        Option(
            "The program and its arguments, written after --. In them, {NAME} becomes that parameter's "
            "value, and {args} becomes --NAME=VALUE for every parameter. {trial_dir} is the trial's own "
            "folder, {config} its copy of --config, and {seed} its number.",
            "PROGRAM...",
            role="input",
            python_help="The program and its arguments, as a list of words. In them, `{NAME}` becomes that "
            "parameter's value, and `{args}` becomes an option for every parameter. "
            "`{trial_dir}` is the trial's own folder, `{config}` its copy of `config`, and "
            "`{seed}` its number.",
        ),
    ] = field(kw_only=False)
    space: Annotated[
        str | Path | Mapping[str, Any],
        Option(
            "A YAML, TOML or JSON file with each parameter's range or choices, such as lr: {low: 0.001, "
            "high: 1.0, log: true} or optimizer: [adam, sgd]. A Weights & Biases sweep file works too.",
            "FILE",
            role="run",
            python_help='Each parameter\'s range or choices, as in `{"lr": {"low": 0.001, "high": 1.0, '
            '"log": True}, "optimizer": ["adam", "sgd"]}`. It may also be the path of a YAML, '
            "TOML or JSON file with the same, or of a Weights & Biases sweep.",
            type_name="dict, str or Path",
        ),
    ]
    metric: Annotated[
        Sequence[str] | str | None,
        Option(
            "How to find the result in the program's output: a name such as val_loss that the number "
            "follows, or a regular expression with one group. Repeat the option to tune for several "
            "results at once. By default the metric that a sweep file names, or else the last number "
            "printed.",
            "PATTERN",
            role="run",
            has_commas=True,
            python_help='How to find the result in the program\'s output: a name such as "val_loss" that the '
            "number follows, or a regular expression with one group. Give a list to tune for "
            "several results at once. By default the metric that a sweep file names, or else "
            "the last number printed.",
        ),
    ] = None
    direction: Annotated[
        Sequence[str] | str | None,
        Option(
            "Whether a lower or a higher result is better; give it once for each --metric. By default a "
            "sweep file's goal, or else minimize; a metric with a name such as accuracy or auc needs it.",
            "minimize|maximize",
            role="run",
            python_help="Whether a lower or a higher result is better; with several metrics, a list with "
            'one for each. By default a sweep file\'s goal, or else "minimize". A metric with a name such '
            "as accuracy or auc needs it.",
            type_name='"minimize", "maximize" or a list of them',
        ),
    ] = None
    result: Annotated[
        str | None,
        Option(
            "A JSON file that the program writes, such as {trial_dir}/scores.json, from which to read the "
            "result. The metric is then a key in it, with dots for nested keys. By default the result is "
            "read from the program's output.",
            "FILE",
            role="run",
        ),
    ] = None
    config: Annotated[
        str | Path | None,
        Option(
            "A YAML, TOML or JSON file of the program's settings. Each trial gets a copy with its own "
            "values at the parameters' keys, and {config} in the command becomes that copy's path.",
            "FILE",
            role="input",
        ),
    ] = None
    repeats: Annotated[
        int | None,
        Option(
            "How many extra runs to make after the search, to measure the winner fairly if the program's "
            "result is noisy. By default a tenth of the trials, and at most 200.",
            "N",
            role="verdict",
        ),
    ] = None
    working_dir: Annotated[
        str | Path | None,
        Option("The folder in which the program runs. By default the current folder.", "FOLDER", role="run"),
    ] = None

    def spec(self) -> dict[str, Any]:
        return super().spec() | {"command": list(self.command)}

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any], *, contenders: Sequence[Any], data: Any = None) -> Self:
        """`data` is the new place of the working folder. A config file within it has moved along."""
        stored = cls.with_defaults(spec)
        before = Path(stored["working_dir"])
        config = stored["config"]
        folder = path_of(data) or before
        if not folder.is_dir():
            raise InputError(f"The program's folder {folder} is gone. Name its new place with --data.")
        if config and Path(config).is_relative_to(before):
            config = folder / Path(config).relative_to(before)
        return cls(**stored | {"working_dir": folder, "config": config})
