"""The scripts of `benchmarks/optuna_parity.py` run unedited, in a worker process."""

import json
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[4] / "benchmarks" / "optuna_scripts").glob("*.py"))


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_script_runs_without_a_failure(spawn, script):
    if script.stem in ("halving_pytorch", "gp_constraint"):
        pytest.importorskip("torch")
    shown = json.loads(spawn("tune", "function", f"{script}:objective", "--json").finish().out)
    assert shown["trials"]["complete"] and not shown["trials"]["failed"]
    assert shown["winner"] or shown["pareto"]
