"""What a user can say about their own objective."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

from ...errors import InputError
from ...settings import Option, Settings, in_python, path_of


@dataclass(frozen=True, kw_only=True)
class FunctionSettings(Settings):
    """Tune your own Optuna objective, or race several. With no budget it runs the script's, or 100 trials."""

    objective: Annotated[
        Sequence[str] | Any,
        Option(
            "A function of an optuna.Trial. Several race. In Python also a callable, or a dict by name.",
            "FILE.py:NAME...",
            role="input",
        ),
    ] = field(kw_only=False)
    direction: Annotated[
        Sequence[str] | str | None,
        Option("Once for each value returned; the script's, or minimize.", "minimize|maximize", role="run"),
    ] = None
    repeats: Annotated[
        int | None,
        Option(
            "Extra runs for the verdict on a noisy objective; a tenth of the trials.", "N", role="verdict"
        ),
    ] = None
    metric_names: Annotated[
        Sequence[str] | None, Option("A name for each value returned.", role="run", in_command=False)
    ] = None
    pruner: Annotated[
        Any, Option("An Optuna pruner; the script's, or CurvePruner.", role="run", in_command=False)
    ] = None

    @property
    def objectives(self) -> dict[str, Any]:
        """Each callable or "FILE.py:NAME" by its contender's name."""
        if isinstance(self.objective, Mapping):
            return dict(self.objective)
        given: Any = self.objective if isinstance(self.objective, list | tuple) else [self.objective]
        names = [name_of(objective) for objective in given]
        if len(set(names)) < len(names) and all(isinstance(objective, str) for objective in given):
            names = [f"{Path(address.rpartition(':')[0]).stem}.{name_of(address)}" for address in given]
        if len(set(names)) < len(names):
            raise InputError(f"The objectives need different names, unlike {', '.join(names)}.")
        return dict(zip(names, given, strict=True))

    def spec(self) -> dict[str, Any]:
        stored = Settings.spec(replace(self, objective=None, pruner=None))
        places = {name: _place_of(objective) for name, objective in self.objectives.items()}
        stored["objective"] = places if all(places.values()) else in_python()
        stored["pruner"] = in_python() if self.pruner else self.pruner
        return stored

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any], *, contenders: Sequence[Any], data: Any = None) -> Self:
        """`data` is the objective again, or the new place of its file, or of the folder that holds them."""
        spec = cls.with_defaults(spec)
        moved = path_of(data)
        if data is None or moved:
            if spec["objective"] == in_python():
                raise InputError(
                    "This study's objective was given in Python. Call tune() with it again to resume, "
                    "or repeat the bakeoff run that began it."
                )
            data = {
                name: f"{_found(file, moved)}:{function}"
                for name, (file, function) in spec["objective"].items()
            }
        return super().from_spec(spec, contenders=contenders, data=data)


def name_of(objective: Any) -> str:
    if isinstance(objective, str):
        return objective.rpartition(":")[2]
    return getattr(objective, "__name__", type(objective).__name__).strip("<>")


def _place_of(objective: Any) -> list[str] | None:
    if not isinstance(objective, str):
        return None
    file, _, function = objective.rpartition(":")
    return [str(path_of(file)), function]


def _found(stored: str, moved: Path | None) -> Path:
    """Where an objective's file is now. `moved` is its new path, or its new folder."""
    if not moved:
        file = Path(stored)
    elif moved.is_dir():
        file = moved / Path(stored).name
    else:
        file = moved
    if not file.is_file():
        raise InputError(f"The objective's file {file} is gone. Name its new place with --data.")
    return file
