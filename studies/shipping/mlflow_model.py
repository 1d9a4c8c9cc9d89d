"""A table's model as an MLflow model of the `pyfunc` flavour."""

import inspect
import shutil
import sys
import tempfile
import warnings
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.models import ModelSignature, infer_signature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType

from ... import algorithms, objectives
from ...objectives import mlflow_loader
from ...objectives.errors import InputError
from ...objectives.reading import Role
from ...objectives.sources import is_own
from .native import SUFFIXES

_SERVING = ("dateutil", "joblib", "lazy_loader", "numpy", "pandas", "pyarrow", "scipy", "sklearn")
_SERVER = ("mlflow", "fastapi", "uvicorn")
"""Unless its own distribution is named, MLflow adds the full one, whose limits may clash with these pins."""


def save(model: Any, packed: bytes, trust: Sequence[str], folder: Path) -> None:
    """Write an MLflow model into `folder`.

    Our own code goes in with the model, since a requirement named bakeoff could fetch a stranger's package.
    """
    users_modules = _users_modules(model, trust)
    packages = _with_their_imports(users_modules)
    # MLflow would warn that we give no example row, and that a column of whole numbers can hold no gap.
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        code = Path(scratch, "bakeoff")
        file = Path(scratch, "model.bakeoff")
        for package in (algorithms, objectives):
            source = Path(package.__path__[0])
            shutil.copytree(source, code / source.name, ignore=shutil.ignore_patterns("__pycache__"))
        file.write_bytes(packed)
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=mlflow_loader.__name__,
            data_path=str(file),
            code_paths=[str(code), *_own_code(packages)],
            model_config={"trust": list(trust), "modules": users_modules},
            signature=_signature(model),
            pip_requirements=_requirements(model, packages),
        )


def _users_modules(model: Any, trust: Sequence[str]) -> list[str]:
    """The names of the user's modules that define the model's classes and functions."""
    classes = [type(predictor) for predictor in _bare_predictors(model)]
    names = {cls.__module__ for cls in classes if is_own(cls)}
    names |= {_top_level(name) for name in trust}
    if "__main__" in names:
        raise InputError(
            "This model uses a class or function of the running script, which a server could not import. "
            "Move it to a module of its own, and tune again."
        )
    return sorted(name for name in names if name in sys.modules and is_own(sys.modules[name]))


def _with_their_imports(names: Sequence[str]) -> list[ModuleType]:
    """The top-level packages of these modules and of what they import, followed through the user's own."""
    modules = [sys.modules[name] for name in names]
    for module in modules:  # The list grows as imports are found.
        if not is_own(module):
            continue
        for value in list(vars(module).values()):
            origin = inspect.getmodule(value)
            if origin and origin not in modules and origin.__name__ != "__main__":
                modules.append(origin)
    return list({sys.modules[_top_level(module.__name__)] for module in modules})


def _top_level(dotted_name: str) -> str:
    return dotted_name.partition(".")[0]


def _bare_predictors(model: Any) -> list[Any]:
    return [predictor.bare for member in model.members for predictor in member.predictors]


def _own_code(packages: Sequence[ModuleType]) -> list[str]:
    """The paths of the user's own among `packages`: a package's folder, or a lone module's file."""
    files = {Path(str(package.__file__)) for package in packages if is_own(package)}
    paths = []
    for file in files:
        path = file.parent if file.stem == "__init__" else file
        paths.append(str(path))
    return sorted(paths)


def _signature(model: Any) -> ModelSignature:
    """A signature that takes any type in each column, since the model checks each cell itself.

    MLflow would refuse whole numbers for a column of type double.
    """
    outputs = np.zeros((1, len(model.classes) + 1))
    example = model.as_predictions(outputs, pd.DataFrame(index=[0])).table
    optional = model.encoder.plan.with_role(Role.OPTIONAL)
    inputs = Schema(
        [ColSpec(AnyType(), name, required=name not in optional) for name in model.needed_columns]
    )
    return ModelSignature(inputs, infer_signature(example).inputs)


def _requirements(model: Any, packages: Sequence[ModuleType]) -> list[str]:
    """The distributions that serving the model needs, pinned to the installed versions."""
    modules = {*_SERVING, *_SERVER, *(package.__name__ for package in packages)}
    for predictor in _bare_predictors(model):
        if predictor.kind in SUFFIXES:
            modules.add(predictor.kind)
        elif predictor.kind == "estimator":
            from ...objectives.predictors.skops_format import types_to_trust

            modules.add("skops")
            modules.update(_top_level(name) for name in types_to_trust(predictor.estimator))
    for column in model.encoder.embedded:
        modules.update(column.embedder.libraries)

    providers = metadata.packages_distributions()
    distributions = {name for module in modules for name in providers.get(module, ())} - {"bakeoff"}
    pins = []
    for name in sorted(distributions):
        version = metadata.version(name).partition("+")[0]  # An index has no local versions, such as +cpu.
        pins.append(f"{name}=={version}")
    return pins
