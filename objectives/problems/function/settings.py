"""What a user can say about their own objective."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

from ...errors import InputError
from ...settings import Option, Settings, in_python, path_of


@dataclass(frozen=True, kw_only=True)
class FunctionSettings(Settings):
    """Tune your own Optuna objective, or race several.

    The file runs up to its own call of optimize, if it has one, and that study's direction, sampler and
    pruner are used. Without --time or --trials, so is its budget, or else 100 trials are run.

    Example:
        bakeoff tune function train.py:objective --direction maximize --trials 50
        bakeoff tune function models.py:forest models.py:network --time 10m
    """

    objective: Annotated[
        Sequence[str] | Any,
        Option(
            "The function to tune, as its file and its name, such as train.py:objective. It takes an "
            "optuna.Trial and returns the score. Name several to race them against each other.",
            "FILE.py:NAME...",
            role="input",
            python_help="The function to tune, which takes an `optuna.Trial` and returns the score. Give a "
            "list of functions, or a dict of them by name, to race several. Text such as "
            '"train.py:objective" loads a function from a file.',
            type_name="callable, str, list or dict",
        ),
    ] = field(kw_only=False)
    direction: Annotated[
        Sequence[str] | str | None,
        Option(
            "Whether a lower or a higher score is better; give it once for each value that the function "
            "returns. By default the direction of the study in the function's file, or else minimize.",
            "minimize|maximize",
            role="run",
            python_help="Whether a lower or a higher score is better; if the function returns several "
            'values, a list with one for each. By default "minimize", unless the function is '
            "loaded from a file whose own study says otherwise.",
            type_name='"minimize", "maximize" or a list of them',
        ),
    ] = None
    repeats: Annotated[
        int | None,
        Option(
            "How many extra runs to make after the search, to measure the winner fairly if the function's "
            "score is noisy. By default a tenth of the trials, and at most 200.",
            "N",
            role="verdict",
        ),
    ] = None
    metric_names: Annotated[
        Sequence[str] | None,
        Option(
            "A name for each value that the function returns, to show in results and reports. By default "
            'several values are called "value_0", "value_1" and so on.',
            role="run",
            in_command=False,
        ),
    ] = None
    pruner: Annotated[
        Any,
        Option(
            "The Optuna pruner that stops hopeless trials early, if the function reports its steps. By "
            "default `CurvePruner`, unless the function is loaded from a file whose own study has a "
            "pruner.",
            role="run",
            in_command=False,
            type_name="optuna.pruners.BasePruner",
        ),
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
                    "This study's objective was given in Python, or by a script. To go on, call tune() with "
                    "it again, or repeat the bakeoff run that began it."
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
