"""What a user can say about a program to tune."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from ...errors import InputError
from ...settings import Option, Settings, path_of


@dataclass(frozen=True, kw_only=True)
class CommandSettings(Settings):
    """Tune any program. Write it after --, with {NAME} where a value goes. By default it runs 100 trials."""

    command: Annotated[
        Sequence[str],
        Option(
            "The program and its arguments, after --. Besides parameters they may hold {args}, {config}, "
            "{seed} and {trial_dir}.",
            "WORD",
            role="input",
        ),
    ] = field(kw_only=False)
    space: Annotated[
        str | Path | Mapping[str, Any],
        Option(
            "Each parameter's range or choices, in YAML, TOML or JSON; or a W&B sweep.", "FILE", role="run"
        ),
    ]
    metric: Annotated[
        Sequence[str] | str | None,
        Option(
            "A name such as val_loss, or a regular expression with one group, that finds the value in the "
            "output. Repeat it for several aims. By default a sweep's, or the last number printed.",
            "PATTERN",
            role="run",
            has_commas=True,
        ),
    ] = None
    direction: Annotated[
        Sequence[str] | str | None,
        Option("Once for each metric; a sweep's goal, or minimize.", "minimize|maximize", role="run"),
    ] = None
    result: Annotated[
        str | None,
        Option("Read the value from this JSON file, under each --metric as a key.", "FILE", role="run"),
    ] = None
    config: Annotated[
        str | Path | None,
        Option("Give each trial a copy of this file with its values, as {config}.", "FILE", role="input"),
    ] = None
    repeats: Annotated[
        int | None,
        Option("Extra runs for the verdict on a noisy program; a tenth of the trials.", "N", role="verdict"),
    ] = None
    working_dir: Annotated[
        str | Path | None, Option("Where the program runs; by default here.", "FOLDER", role="run")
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
