"""What import-linter cannot hold: a quick start, and docstrings that are complete and whose examples run."""

import doctest
import importlib
import inspect
import pydoc
import re
import subprocess
import sys
from pathlib import Path
from typing import SupportsInt

import pytest

from bakeoff import objectives, studies
from bakeoff.objectives.problems.table.tuned_estimator import TunedEstimator
from bakeoff.objectives.supervised.family import Family
from bakeoff.studies.runs.run_options import RunOptions

ROOT = Path(__file__).parents[1]
WITH_EXAMPLES = sorted(
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for folder in ("algorithms", "objectives", "storage", "studies")
    for file in (ROOT / folder).rglob("*.py")
    if ">>> " in file.read_text(encoding="utf-8")
)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_docstring_examples_run(name):
    for part, extra in (("audio", "librosa"), ("images", "PIL"), ("mlflow", "mlflow")):
        if part in name:
            pytest.importorskip(extra)
    failed, _ = doctest.testmod(importlib.import_module(f"bakeoff.{name}"), optionflags=doctest.ELLIPSIS)
    assert not failed


@pytest.mark.parametrize("package", [objectives, studies], ids=lambda each: each.__name__)
def test_every_public_name_has_an_example(package):
    ours = [
        each for name in package.__all__ if (each := getattr(package, name)).__module__.startswith("bakeoff")
    ]
    assert [each.__name__ for each in ours if ">>>" not in (inspect.getdoc(each) or "")] == []


def what_users_call():
    """Every public function and class of ours, and each of a study's methods and properties, by name."""
    public = {name: getattr(package, name) for package in (objectives, studies) for name in package.__all__}
    ours = {name: each for name, each in public.items() if each.__module__.startswith("bakeoff")}
    of_study = {f"Study.{name}": each for name, each in vars(studies.Study).items() if name[0] != "_"}
    return ours | of_study


def parameters_of(each):
    is_made_by_bakeoff = each in (studies.Study, studies.Verdict, objectives.LogPolicy, objectives.InputError)
    if is_made_by_bakeoff or not callable(each):
        return set()
    names = set(inspect.signature(each).parameters) - {"self"}
    if each is studies.tune:
        return (names | set(RunOptions.__annotations__)) - {"options", "started"}
    if inspect.isclass(each):  # A class's signature may be that of its `__new__`.
        return set(inspect.signature(each.__init__).parameters) - {"self", "args", "kwargs"}
    return names


def test_every_parameter_is_described():
    undescribed = []
    for name, each in what_users_call().items():
        described = re.findall(r"^ {4}\**(\w+)(?: \(|:)", inspect.getdoc(each) or "", re.MULTILINE)
        undescribed += [f"{name}: {parameter}" for parameter in parameters_of(each) - set(described)]
    assert undescribed == []


def test_help_in_python_names_no_flag():
    docstrings = {name: inspect.getdoc(each) or "" for name, each in what_users_call().items()}
    assert [name for name, text in docstrings.items() if re.search(r"(?<![\w-])--[a-z]", text)] == []


@pytest.mark.parametrize("name", ["Table", "Function", "Command", "Bandit", "Log"])
def test_a_problems_help_shows_its_arguments_and_no_internal_method(name):
    text = pydoc.plain(pydoc.render_doc(getattr(objectives, name)))
    assert "Args:" in text
    assert not re.search(r"\b(judge|fingerprints|from_spec|prepare)\(", text)


def test_the_help_of_a_model_or_a_result_lists_only_what_the_reference_does():
    reference = (ROOT / "docs/reference/python.md").read_text(encoding="utf-8")
    entries = re.findall(r"autoclass:: ([\w.]+)\(\)\n(?:   :members: ([\w, ]+)\n|(?!   :))", reference)
    assert len(entries) > 15
    for name, members in entries:
        held = pydoc.locate(name)
        text = pydoc.plain(pydoc.render_doc(held))
        ours = [
            each
            for each in inspect.classify_class_attrs(held)
            if each.defining_class.__module__ != "builtins"
        ]
        described = re.findall(r"^ {4}(\w+)(?: \(|:)", inspect.getdoc(held), re.MULTILINE)
        shown = {each.name for each in ours if not each.name.startswith("_")} - set(described)
        assert shown == set(re.findall(r"\w+", members)), name
        assert all(f" {member}(self" in text for member in shown), name


def test_a_users_own_class_keeps_all_its_help():
    class Mine(objectives.Estimator):
        def extra(self): ...

    class Mixed(Family, SupportsInt): ...

    class Wrapped(TunedEstimator): ...

    assert {"extra", "cross_fit"} <= set(dir(Mine))
    assert "cross_fit" in dir(Mixed)
    assert list(inspect.signature(Wrapped).parameters) == ["tuned"]


def test_help_loads_nothing_heavy():
    program = "import sys; from bakeoff.studies.cli.main import run; run(['--help']); print(*sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert "resume" in printed
    assert not set(printed.split()) & {"numpy", "pandas", "optuna", "sqlalchemy", "sklearn"}
