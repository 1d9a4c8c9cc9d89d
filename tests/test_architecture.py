"""What import-linter cannot hold: a quick start, and docstrings whose examples run."""

import doctest
import importlib
import inspect
import subprocess
import sys
from pathlib import Path

import pytest

from bakeoff import objectives, studies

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


def test_help_loads_nothing_heavy():
    program = "import sys; from bakeoff.studies.cli.main import run; run(['--help']); print(*sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert "resume" in printed
    assert not set(printed.split()) & {"numpy", "pandas", "optuna", "sqlalchemy", "sklearn"}
