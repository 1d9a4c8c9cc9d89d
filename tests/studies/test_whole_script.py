"""Scripts give the same under bakeoff as under Optuna alone."""

import json
import pickle
import random
import runpy
import sys
from pathlib import Path

import optuna
import pytest

from bakeoff import objectives, studies

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning", "ignore:Choices")

HEAD = """
import functools, json, sys, optuna
from optuna import load_study
from near_maker import make
GRID = optuna.samplers.GridSampler({"x": [-2, -1, 0, 1, 2, 3], "kind": ["a", "b"]}, seed=SEED)
URL, AIM = "sqlite:///theirs.db", "maximize"
def objective(trial, centre=1):
    x, kind = trial.suggest_int("x", -2, 3), trial.suggest_categorical("kind", ["a", "b"])
    trial.set_user_attr("twice", 2 * x)
    if (x, kind) == (0, "b"):
        raise optuna.TrialPruned
    return (x - centre) ** 2 + (kind == "a") / 2
class Holder:
    def __call__(self, trial):
        return objective(trial, 2)
def doubled(function):
    return lambda trial: 2 * function(trial)
def stop_at_four(study, trial):
    if trial.number >= 4:
        study.stop()
def follow_up(_, trial):
    if trial.number == 1:
        study.enqueue_trial({"x": 3, "kind": "b"})
"""
STUDIES = [
    "optuna.create_study(sampler=GRID)",
    "optuna.create_study(sampler=GRID, direction='maximize', storage='sqlite:///new.db', study_name='n')",
    "make(GRID)",
    "load_study(study_name='team', storage=URL, sampler=GRID)",
    "optuna.create_study(study_name='team', storage=URL, sampler=GRID, load_if_exists=True, direction=AIM)",
    "optuna.Study('team', optuna.storages.RDBStorage(URL), GRID)",
]
WRAPPERS = [
    "objective",
    "lambda trial: -objective(trial)",
    "functools.partial(objective, centre=-1)",
    "Holder()",
    "doubled(objective)",
    "lambda trial: objective(trial) + len(study.trials)",
]
BUDGETS = ["", "n_trials=5", "7, 600", "n_trials=30", "timeout=600"]
CALLBACKS = ["", "stop_at_four", "follow_up", "optuna.study.MaxTrialsCallback(3)", "follow_up, stop_at_four"]
BEFORE = ["pass", "study.enqueue_trial({'x': 2, 'kind': 'a'})", "study.set_user_attr('by', 'me')"]
REPORT = """
    rows = [[t.number, t.state.name, t.params, t.value, t.user_attrs] for t in study.trials]
    print(json.dumps([rows, study.best_value, study.best_params, study.user_attrs]))
"""


@pytest.fixture(autouse=True)
def own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    yield
    sys.modules.pop("near_maker", None)


def generate(seed, *, calls=1):
    rng = random.Random(seed)
    lines = [f"study = {STUDIES[seed % len(STUDIES)]}"]
    for _ in range(calls):
        arguments = [rng.choice(WRAPPERS), rng.choice(BUDGETS), f"callbacks=[{rng.choice(CALLBACKS)}]"]
        lines += [rng.choice(BEFORE), f"study.optimize({', '.join(filter(None, arguments))})"]
    body = "".join(f"\n    {line}" for line in lines)
    Path("s.py").write_text(f"{HEAD.replace('SEED', str(seed))}if __name__ == '__main__':{body}{REPORT}")
    maker = (
        "import optuna\ndef make(sampler): return optuna.create_study(direction='maximize', sampler=sampler)"
    )
    Path("near_maker.py").write_text(maker)
    return optuna.create_study(study_name="team", storage="sqlite:///theirs.db", direction="maximize")


def plainly(capsys):
    runpy.run_path("s.py", run_name="__main__")
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(n, marks=pytest.mark.slow) for n in range(6, 60))]
)
def test_the_objective_of_a_generated_script_gets_optunas_trials(cli, capsys, seed):
    generate(seed)
    database = Path("theirs.db").read_bytes()
    shown = json.loads(
        cli("tune", "function", "s.py:objective", "--workers", 0, "--repeats", 0, "--json").out
    )
    assert Path("theirs.db").read_bytes() == database and not Path("new.db").exists()
    ours = studies.load("s").optuna["objective"].trials
    rows, best_value, *_ = plainly(capsys)
    assert [[t.number, t.state.name, t.params, t.value, t.user_attrs] for t in ours] == rows
    assert shown["search_score"] == best_value


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(n, marks=pytest.mark.slow) for n in range(6, 60))]
)
def test_a_generated_script_prints_what_it_prints_alone_and_the_same_when_resumed(cli, capsys, seed):
    theirs = generate(seed, calls=1 + seed % 2)
    if seed % 4 == 3:
        theirs.enqueue_trial({"x": 1, "kind": "a"})
        theirs.optimize(
            lambda t: t.suggest_int("x", -2, 3) + len(t.suggest_categorical("kind", ["a", "b"])), 1
        )
    database = Path("theirs.db").read_bytes()
    first = json.loads(cli("run", "s.py").out)
    stored = studies.names()
    assert json.loads(cli("run", "s.py").out) == first and studies.names() == stored
    assert Path("theirs.db").read_bytes() == database and not Path("new.db").exists()
    assert first == plainly(capsys)


def run(cli, source, *words, status=0):
    head = "import optuna, sys\ndef bowl(t):\n    print('ran')\n    return t.suggest_float('x', -1, 1) ** 2\n"
    Path("s.py").write_text(f"{head}study = optuna.create_study()\n{source}")
    return cli("run", *(words or ["s.py"]), status=status)


def test_a_script_gets_its_arguments_and_gives_its_exit_status(cli):
    done = run(cli, "print(sys.argv); sys.exit(7)", "--seed", 1, "s.py", "--seed", "2", "-h", status=7)
    assert done.out == "['s.py', '--seed', '2', '-h']\n"


def test_a_script_that_fails_after_its_search_keeps_it_and_a_longer_one_goes_on(cli):
    assert "NameError" in run(cli, "study.optimize(bowl, 3)\nprnt(1)", status=1).err
    assert run(cli, "study.optimize(bowl, 3)\nprint(len(study.trials))").out == "3\n"
    assert run(cli, "study.optimize(bowl, 4)\nprint(len(study.trials))").out == "ran\n4\n"
    assert studies.names() == ["s"]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("study.optimize(lambda t: 1 + bowl(t), 2)", []),
        ("study.optimize(bowl, 2)", ["s.py", "other"]),
        ("study.enqueue_trial({'x': 0}); study.optimize(bowl, 2)", []),
        ("study.sampler = optuna.samplers.RandomSampler(3); study.optimize(bowl, 2)", []),
    ],
)
def test_another_search_is_another_study(cli, source, words):
    run(cli, "study.optimize(bowl, 2)")
    assert run(cli, source, *words).out == "ran\nran\n"
    assert studies.names() == ["s", "s-2"]


def test_an_error_reaches_the_script_unless_it_is_caught_as_in_optuna(cli):
    source = """
study.optimize(lambda t: 1 / (t.number - 1), 3, catch=ZeroDivisionError)
try:
    study.optimize(lambda t: [0, 1, 2, 3][t.number], 5)
except IndexError:
    print([each.state.name[0] for each in study.trials])
"""
    assert run(cli, source).out == "['C', 'F', 'C', 'C', 'F']\n"


def test_a_script_that_is_interrupted_has_its_trials_so_far(cli):
    source = """
def stopping(trial):
    if trial.number == 2:
        raise KeyboardInterrupt
    return trial.suggest_float('x', 0, 1)
try:
    study.optimize(stopping)
except KeyboardInterrupt:
    print(len(study.trials))
"""
    assert run(cli, source).out == "2\n"


def test_choices_and_attributes_are_the_objects_even_after_a_resume(cli):
    source = """
def shaped(trial):
    shape = trial.suggest_categorical("shape", [(1,), (2, 2)])
    trial.set_user_attr("model", range(len(shape)))
    return -len(shape)
def keep(study, trial):
    study.set_user_attr("model", study.best_trial.user_attrs["model"])
study.optimize(shaped, 2, callbacks=[keep])
print(study.best_params["shape"][1], study.best_trial.user_attrs["model"].stop)
"""
    assert run(cli, f"{source}print(study.user_attrs['model'].stop)").out == "2 2\n2\n"
    assert run(cli, source).out == "2 2\n"


def test_a_scripts_threads_run_trials_together(cli):
    source = """
import threading
meeting = threading.Barrier(2, timeout=60)
def together(trial):
    x = trial.suggest_float('x', 0, 1)
    meeting.wait()
    return x
study.optimize(together, 4, n_jobs=2)
print([each.state.name[0] for each in study.trials])
"""
    assert run(cli, source).out == "['C', 'C', 'C', 'C']\n"


def test_trials_that_would_be_lost_are_refused(cli):
    assert (
        "Run it with python" in run(cli, "optuna.create_study(storage='sqlite:///a.db').ask()", status=2).err
    )
    assert run(cli, "study.tell(study.ask(), 3); print(study.best_value)").out == "3.0\n"


@pytest.mark.slow
def test_a_script_with_workers_and_an_open_file(spawn):
    Path("s.py").write_text(
        "import gzip, optuna\nstudy = optuna.create_study(sampler=optuna.samplers.NSGAIISampler())\n"
        "study.optimize(lambda trial: trial.suggest_float('x', 0, 1), 4)\n"
        "def report(): print(len(study.trials), file=file)\nfile = open('out.txt', 'w')\nreport()\n"
    )
    spawn("run", "--workers", 2, "s.py").finish()
    assert Path("out.txt").read_text() == "4\n"


def test_a_callback_may_save_its_study_and_give_it_another_sampler():
    saved = []

    def callback(study, trial):
        saved.append(pickle.dumps(study))
        if trial.number == 1:
            study.sampler = optuna.samplers.PartialFixedSampler({"n": 7}, study.sampler)

    def objective(trial):
        assert len(pickle.loads(pickle.dumps(trial.study)).trials) == trial.number + 1
        return trial.suggest_int("n", 0, 99)

    study = studies.tune(objectives.Function(objective), trials=5, callbacks=[callback], progress=False)
    assert study.trials["params_n"][2:].tolist() == [7, 7, 7]
    reopened = pickle.loads(saved[-1])
    reopened.optimize(objective, 1)
    assert type(reopened) is optuna.Study and len(reopened.trials) == 6


def test_two_studies_of_one_objective_draw_other_points(cli):
    source = "other = optuna.create_study()\nfor each in study, other: each.optimize(bowl, 2)\n"
    assert run(cli, f"{source}print(study.best_value != other.best_value)").out.endswith("True\n")


def test_caught_errors_do_not_end_a_search_before_its_budget(cli):
    source = "study.optimize(lambda t: bowl(t) / (t.number > 11), 14, catch=ZeroDivisionError)\n"
    assert run(cli, f"{source}print(study.best_trial.number > 11)").out.endswith("True\n")


def test_a_larger_budget_among_the_arguments_goes_on(cli):
    source = "study.optimize(bowl, int(sys.argv[1]))"
    assert [run(cli, source, "s.py", trials).out.count("ran") for trials in (2, 3)] == [2, 1]


def test_a_change_that_the_script_makes_between_searches_counts(cli):
    source = """
params = {}
def shifted(trial):
    params["x"] = trial.suggest_float("x", 0, 0.1)
    return params["k"] + params["x"]
for params["k"] in (1, LAST):
    study = optuna.create_study()
    study.optimize(shifted, 2)
print(int(study.best_value))
"""
    assert [run(cli, source.replace("LAST", last)).out for last in ("2", "50")] == ["2\n", "50\n"]


def test_its_own_database_is_listed_and_never_written(cli):
    optuna.create_study(study_name="m", storage="sqlite:///own.db")
    before = Path("own.db").read_bytes()
    source = """
import joblib
def load(): return optuna.load_study(study_name="m", storage="sqlite:///own.db")
def work(): load().optimize(bowl, 2, callbacks=[lambda *_: load().set_user_attr("a", 1)])
print(optuna.get_all_study_names("sqlite:///own.db"))
joblib.Parallel(2)(joblib.delayed(work)() for _ in range(2))
print(len(load().trials))
"""
    assert run(cli, source).out.replace("ran\n", "") == "['m']\n4\n"
    assert Path("own.db").read_bytes() == before


def test_inner_studies_in_threads_are_left_to_optuna(cli):
    source = "def outer(trial):\n    optuna.create_study().optimize(bowl, 1)\n    return bowl(trial)\n"
    run(cli, f"{source}study.optimize(outer, 2, n_jobs=2)")
    assert studies.names() == ["s"]
