import subprocess
import sys

from bakeoff import objectives, studies


def test_list_and_show_load_nothing_heavy():
    states = []

    def objective(trial):
        states.append(studies.load("s").summary()["state"])
        return trial.suggest_float("x", 0, 1)

    study = studies.tune(objectives.Function(objective), name="s", trials=1, workers=0, progress=False)
    assert (set(states), study.summary()["state"]) == ({"running"}, "finished")
    program = "import sys; from bakeoff.studies.cli.main import run; run(['list']); run(['show', 's'])"
    command = [sys.executable, "-c", f"{program}; print(*sys.modules)"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert study.verdict.sentence in printed
    assert not set(printed.split()) & {"numpy", "pandas", "optuna", "alembic"}
