"""Any program as a problem."""

import hashlib
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import optuna

from ...errors import MAX_NAME_LENGTH, InputError
from ...formatting import counted, listed
from ...own.problem import OwnCode
from ...problem import Costs, checked_directions
from ...settings import path_of, require_seed, takes
from ...space import Choice, Space
from ...space_files import reading, sweeps
from ...suggesting import words_of
from . import template
from .config import Config
from .contender import CommandLine
from .program import SECONDS_TO_STOP
from .settings import CommandSettings

_SCRIPTS = (".py", ".sh", ".r", ".jl", ".js", ".ts", ".rb", ".pl", ".lua", ".m", ".ps1", ".bat")
_USUALLY_MAXIMIZED = frozenset(
    [
        "acc",
        "accuracy",
        "auc",
        "auroc",
        "bleu",
        "dice",
        "f1",
        "iou",
        "map",
        "precision",
        "r2",
        "recall",
        "reward",
        "score",
    ]
)


class Command(OwnCode):
    """The problem of tuning any program, in any language. Give it to `studies.tune`.

    Each trial starts the program from a list of words, never through a shell, and reads the result from what
    it prints. A noisy program's winner is measured again on fresh runs. With several metrics, the verdict is
    the Pareto front: the trials that no other beats on every metric.

    Example:
        >>> import sys
        >>> from bakeoff import objectives, studies
        >>> bowl = objectives.Command([sys.executable, "-c", "print(abs({x}))"], space={"x": [-2, 0, 1]})
        >>> studies.tune(bowl, name="bowl", progress=False).best_params
        {'x': 0}
    """

    _in_help = ()
    kind = "command"
    settings: CommandSettings

    @takes(CommandSettings)
    def __init__(self, settings: CommandSettings) -> None:
        require_seed("repeats", settings.repeats or 0)
        words = _checked_words(settings.command)
        self._words = words
        folder = path_of(settings.working_dir) or Path.cwd()
        self._folder = folder
        if not folder.is_dir():
            raise InputError(f"There is no folder {folder} to run the program in.")
        table = reading.read_table(settings.space)
        space = reading.read_space(table)
        self._space = space
        config_file = path_of(settings.config)
        self._config = Config(config_file) if config_file else None
        sweep_metric = sweeps.metric_of(table)
        metric = settings.metric or sweep_metric.get("name") or []
        metrics = [metric] if isinstance(metric, str) else list(metric)
        self._metrics = metrics
        _require_use_of_all(space, words, self._config)
        template.require_separable(words, space)

        result = os.fspath(settings.result) if settings.result else settings.result
        self.settings = replace(
            settings,
            command=words,
            space=reading.as_table(space),
            metric=metrics,
            result=result,
            config=config_file,
            working_dir=str(folder),
        )
        self.name = _name_of(words)
        contender = CommandLine(
            self.name,
            words,
            space,
            metrics=metrics,
            result=result,
            config=self._config,
            working_dir=folder,
        )
        self.contenders = {self.name: contender}

        names = [metric.name for metric in contender.metrics] or metrics
        are_distinct = len(set(names)) == len(names)
        self.metric_names = names if are_distinct else metrics
        self.metric_label = ", ".join(self.metric_names) or "value"
        direction = settings.direction
        if not direction and len(metrics) < 2:
            direction = sweep_metric.get("goal")
        self._has_direction = bool(direction)
        self._set_directions(direction or ["minimize"] * max(len(metrics), 1), [])
        self._code = self._read_code()
        self.named_files = self._files_among_arguments()

    def _files_among_arguments(self) -> list[Path]:
        result = self._folder / (self.settings.result or "")
        files = (self._folder / word.rpartition("=")[2] for word in self._words[1:])
        # os.path, since pathlib raises on a word that is too long.
        return [file for file in files if os.path.isfile(file) and file != result]  # noqa: PTH113

    def validate(self) -> None:
        self._require_direction_if_in_doubt()
        self._require_program()

    def _require_direction_if_in_doubt(self) -> None:
        """Minimizing an accuracy would spend the whole budget on finding the worst settings."""
        if self._has_direction:
            return
        for name in self.metric_names:
            if _USUALLY_MAXIMIZED.intersection(words_of(name)):
                raise InputError(
                    f"Is a higher {name} better? Give --direction maximize, or else --direction minimize."
                )

    def _require_program(self) -> None:
        program = self._words[0]
        if template.names_in([program]):
            return  # Each trial has its own.
        is_path = Path(program).name != program
        executable = self._folder / program if is_path else program
        if shutil.which(executable):
            return
        is_here = (self._folder / program).is_file()
        hint = "Make it executable and write it with ./, or put" if is_here else "Check its name, or put"
        raise InputError(f"The program {program} cannot be run. {hint} its interpreter first.")

    @property
    def costs(self) -> Costs:
        result = self.settings.result
        why_alone = None
        if result and template.names_in([result]).isdisjoint({template.TRIAL_DIR, template.SEED}):
            why_alone = f"Trials at once would write over each other's {result}. Put it in {{trial_dir}}."
        return replace(super().costs, seconds_to_stop=SECONDS_TO_STOP, why_alone=why_alone)

    def fingerprints(self) -> dict[str, Any]:
        conditions = {name: [parent, list(values)] for name, (parent, values) in self._space.only_if.items()}
        return {
            "program": self.name,
            "parameters": {name: conditions.get(name, "always") for name in self._space.ranges},
            **self.code_fingerprints(),
        }

    def code_fingerprints(self) -> dict[str, Any]:
        return {"command or its code": self._code}

    def _set_directions(
        self, directions: str | Sequence[str], studies: Sequence[optuna.Study | None]
    ) -> None:
        count = max(len(self._metrics), 1)
        if len(checked_directions(directions)) != count:
            raise InputError(f"Give --direction once for each value to tune: {counted(count, 'time')}.")
        super()._set_directions(directions, studies)
        if self.metric_names:
            names = self.metric_names
        elif self.settings.result:
            names = [f"the number in {self.settings.result}"]
        else:
            names = ["the last number printed"]
        aims = [f"{direction} {name}" for direction, name in zip(self._directions, names, strict=True)]
        self.notes = [f"The aim is to {' and '.join(aims)}."]
        if not self._has_direction:
            self.notes.append("If more is better, give --direction maximize.")

    def _read_code(self) -> dict[str, Any]:
        """What may not change within a study.

        Comments in a config file do not count. Nor do the interpreter's place and version.
        """
        code = {"its arguments": self._words[1:], "--metric": self._metrics, "--result": self.settings.result}
        code["its program"] = re.sub(r"[\d.]+$", "", Path(self._words[0]).name)
        if self._config:
            code[self._config.name] = _digest(ascii(self._config.content).encode())
        file = self._source_file()
        if file:
            code[file.name] = _digest(file.read_bytes())
        return code

    def _source_file(self) -> Path | None:
        """The module of -m, the script, or else a program that is named by its path."""
        module = _module_among(self._words)
        script = _script_among(self._words)
        if module:
            path = module.replace(".", "/")
            names = [f"{path}.py", f"{path}/__main__.py"]
            if script:  # As in -m torch.distributed.run train.py.
                names.append(script)
        else:
            names = [script or self._words[0]]
        files = (self._folder / name for name in names)
        return next((file for file in files if file.is_file() and not _is_python(file)), None)


def _checked_words(command: Any) -> list[str]:
    if isinstance(command, str) or not (isinstance(command, Sequence) and command):
        raise InputError(
            'Give the command as a list of words, such as ["python", "train.py", "--lr", "{lr}"]. '
            "No shell splits it."
        )
    words = list(map(str, command))
    if len(words) == 1 and " " in words[0] and template.names_in(words):
        raise InputError("The command is one word with spaces. Leave out its quotes: no shell splits it.")
    return words


def _require_use_of_all(space: Space, words: Sequence[str], config: Config | None) -> None:
    """A parameter that reaches no program would be tuned on noise."""
    used = template.names_in(words)
    taken = space.ranges.keys() & {template.ARGS, template.CONFIG, template.TRIAL_DIR}
    if taken:
        raise InputError(f"{{{min(taken)}}} has a meaning of its own. Give that parameter another name.")
    if bool(config) != (template.CONFIG in used):
        raise InputError("--config FILE and {config} in the command go together. Give both, or neither.")
    has_all = f"{{{template.ARGS}}}" in words
    in_config = config.values_of(list(space.ranges)) if config else {}
    unused = [name for name in space.ranges if not (has_all or name in used or name in in_config)]
    if unused:
        remedy = f", or add that key to {config.name}" if config else ""
        raise InputError(
            f"The command never uses {listed(unused)} of the space. Write {{{unused[0]}}} in it{remedy}."
        )
    known = {*space.ranges, template.CONFIG, template.SEED, template.TRIAL_DIR, template.ARGS}
    unknown = [name for name in template.options_values(words) if name not in known]
    if unknown:
        raise InputError(
            f"The command has {{{unknown[0]}}}, but the space has no such parameter. Add it there."
        )
    if config and config.format == "TOML":
        for name in in_config:
            values = space.ranges[name]
            if isinstance(values, Choice) and None in values.choices:
                raise InputError(f"TOML has no null, which is a choice of {name}. Use only_if, or YAML.")


def _script_among(words: Sequence[str]) -> str | None:
    return next((word for word in words if word.lower().endswith(_SCRIPTS) and " " not in word), None)


def _module_among(words: Sequence[str]) -> str | None:
    if len(words) > 2 and words[1] == "-m":
        return words[2]
    return None


def _is_python(file: Path) -> bool:
    return bool(re.fullmatch(r"python[\d.]*(\.exe)?", file.name))


def _name_of(words: Sequence[str]) -> str:
    name = _module_among(words) or Path(_script_among(words) or words[0]).stem
    return name.strip()[:MAX_NAME_LENGTH].replace("/", "-") or "command"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
