"""Scripts as people write them."""

import json
import pickle
import random
import shutil
import subprocess
import sys
from pathlib import Path

import optuna
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives.errors import InputError

OBJECTIVE = "import optuna\ndef objective(trial):\n    return trial.suggest_float('x', 0, 1)\n"


@pytest.fixture(autouse=True)
def own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    for name in [name for name in sys.modules if name.startswith("near_")]:
        del sys.modules[name]


def load(source, **options):
    Path("f.py").write_text(source)
    return objectives.Function("f.py:objective", **options)


@pytest.mark.slow
@pytest.mark.parametrize("guard", ["if True:", "if __name__ == '__main__':"])
def test_a_scripts_own_study_gives_direction_and_pruner_and_never_runs(guard):
    source = (
        f"{OBJECTIVE}{guard}\n"
        "    optuna.create_study(study_name='mine', storage='sqlite:///theirs.db')\n"
        "    optuna.delete_study(study_name='mine', storage='sqlite:///theirs.db')\n"
        "    study = optuna.create_study(direction='maximize', pruner=optuna.pruners.NopPruner(), storage='sqlite:///theirs.db')\n"
        "    study.optimize(objective)\n"
        "    raise SystemExit(study.best_value)\n"
    )
    problem = load(source)
    assert problem.direction == "maximize"
    assert isinstance(problem.contenders["objective"].pruner, optuna.pruners.NopPruner)
    assert load(source, direction="minimize").direction == "minimize"
    assert not Path("theirs.db").exists()


def test_without_a_study_of_its_own_the_aim_is_the_default_and_the_run_says_so():
    problem = load(f"{OBJECTIVE}    optuna.create_study(direction='maximize')\n")
    assert problem.direction == "minimize" and "only the default" in problem.notes[-1]


def test_the_study_of_another_function_gives_no_direction():
    source = f"{OBJECTIVE}def other(trial): ...\noptuna.create_study(direction='maximize').optimize(other)"
    with pytest.raises(InputError, match="Give --direction"):
        load(source)
    assert load(source, direction="maximize").contenders["objective"].evaluate({"x": 1}).value == 1


@pytest.mark.parametrize(("direction", "value"), [(None, -1), ("maximize", -1), ("minimize", 1)])
def test_the_scripts_wrapper_runs_unless_the_direction_contradicts_it(direction, value):
    source = f"{OBJECTIVE}optuna.create_study(direction='maximize').optimize(lambda t: -objective(t))"
    assert load(source, direction=direction).contenders["objective"].evaluate({"x": 1}).value == value


@pytest.mark.parametrize(
    ("source", "address", "message"),
    [
        (OBJECTIVE, "f.py", "FILE.py:NAME"),
        (OBJECTIVE, "g.py:objective", "no file g.py"),
        (OBJECTIVE, "f.py:objectve", "Did you mean 'objective'"),
        ("def objective(:", "f.py:objective", "not valid Python"),
        ("\nimport absent_library", "f.py:objective", "line 2: ModuleNotFoundError"),
        ("def objective(trial, rows): ...", "f.py:objective", "must take one argument"),
        (
            "import argparse\np = argparse.ArgumentParser()\np.add_argument('x')\np.parse_args()",
            "f.py:objective",
            "need defaults",
        ),
    ],
)
def test_a_script_that_cannot_be_used_is_one_error_and_no_database(cli, source, address, message):
    Path("f.py").write_text(source)
    assert message in cli("tune", "function", address, status=2).err
    assert not Path("bakeoff.db").exists()


@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_a_noisy_script_with_arguments_neighbours_and_processes_gives_clean_json(workers, spawn):
    Path("project").mkdir()
    Path("project/statistics_of_ours.py").write_text("SCALE = 2")
    Path("project/train.py").write_text(
        "import argparse, multiprocessing, os, joblib, optuna\n"
        "from statistics_of_ours import SCALE\n"
        "parser = argparse.ArgumentParser(); parser.add_argument('--offset', default=5)\n"
        "options = parser.parse_args()\n"
        "print('noise'); os.system('echo noise')\n"
        "def scaled(x):\n"
        "    return SCALE * x\n"
        "def objective(trial):\n"
        "    print('noise'); os.system('echo noise; cat')\n"
        "    with multiprocessing.get_context('fork').Pool(1) as pool:\n"
        "        (x,) = pool.map(scaled, [trial.suggest_int('x', 1, 1)])\n"
        f"    (x,) = joblib.Parallel({workers + 1})([joblib.delayed(scaled)(x)])\n"
        "    return x + options.offset\n"
        "optuna.create_study().optimize(objective)\n"
    )
    words = ["project/train.py:objective", "--workers", workers, "--json"]
    command = spawn("tune", "function", *words, stdin=subprocess.DEVNULL).finish()
    assert json.loads(command.out)["search_score"] == 9
    assert command.err.count("noise") >= 4


def test_a_script_travels_with_the_files_that_it_imports(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    Path("home/near_parts").mkdir(parents=True)
    Path("home/near_parts/__init__.py").write_text("from .deep import ANSWER")
    Path("home/near_parts/deep.py").write_text("ANSWER = 42")
    Path("home/f.py").write_text("def objective(trial):\n    import near_parts\n    return near_parts.ANSWER")
    sent = pickle.dumps(objectives.Function("home/f.py:objective"))
    shutil.rmtree("home")
    assert pickle.loads(sent).contenders["objective"].evaluate({}).value == 42


BASE = """
import optuna
from near_helper import shift
SETTINGS = {"scale": 1}
SETTINGS["power"] = 2
def unused(): return 1
def objective(trial):
    x = trial.suggest_float("x", 0, 1)
    return shift(x) * SETTINGS["scale"]
x = 7
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("import optuna", "# A comment.\nimport optuna, sys", False),
        ("return 1", "return 2", False),
        ("x = 7", "x = 8", False),
        ("0, 1", "0, 2", True),
        ('"scale": 1', '"scale": 3', True),
        ('"] = 2', '"] = 3', True),
        ("value + 1", "value + 2", True),
    ],
)
def test_only_code_that_the_objective_reaches_counts_as_a_change(old, new, matters):
    identities = []
    for edit in (old, new):
        Path("near_helper.py").write_text("def shift(value): return value + 1".replace(old, edit))
        identities.append(load(BASE.replace(old, edit)).fingerprints())
    assert (identities[0] != identities[1]) == matters


def test_resuming_says_what_it_imports_and_follows_a_moved_file(cli):
    studies.tune(load(OBJECTIVE), trials=1, workers=0)
    Path("f.py").rename("moved.py")
    assert "--data" in cli("resume", "f", "--trials", 2, status=2).err
    assert "Importing moved.py" in cli("resume", "f", "--trials", 2, "--data", "moved.py", "--workers", 0).err
    assert len(studies.load("f").trials) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": {"alfa": [1]}}, "Did you mean 'alpha'"),
        ({"space": {"alpha": (0.1, 10)}}, "a range or two choices"),
        ({"space": {"alpha": 1.0}}, "a list of choices"),
        ({"name": "mine/yours"}, "no '/'"),
    ],
)
def test_an_estimators_space_and_name_are_checked(options, message):
    from sklearn.linear_model import Ridge

    with pytest.raises(InputError, match=message):
        objectives.Estimator(Ridge(), **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statements", "matters"),
    [
        ("SETTINGS.update(scale={})", True),
        ("alias = SETTINGS\nalias['scale'] = {}", True),
        ("def set_up():\n    SETTINGS['scale'] = {}\nset_up()", True),
        ("def fill(it):\n    it['scale'] = {}\nfill(SETTINGS)", True),
        ("if __name__ == '__main__':\n    SETTINGS['scale'] = {}\n    optuna.create_study().ask()", True),
        ("optuna.create_study(sampler=optuna.samplers.TPESampler(constraints_func=lambda _: [{}]))", True),
        ("import near_helper as h; h.N = {}\ndef objective(trial): from near_helper import N", True),
        ("print(SETTINGS, {})", False),
        ("optuna.create_study().optimize(objective, n_trials={})", False),
        ("optuna.create_study().optimize(objective)\nSETTINGS['scale'] = {}", False),
    ],
)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_statement_that_alters_what_the_objective_uses_counts(statements, matters):
    Path("near_helper.py").write_text("def shift(value): return value")
    before, after = (load(BASE + statements.format(value)).fingerprints() for value in (2, 3))
    assert (before != after) == matters


WHOLE_SCRIPT = """
import optuna
def objective(trial, centre):
    return -abs(trial.suggest_float("x", 0, 10) - centre)
def enough(study, trial):
    print("from the callback")
    if trial.number == 7:
        study.stop()
def main():
    sampler = optuna.samplers.NSGAIISampler(constraints_func=lambda at: [5 - at.params["x"]])
    study = optuna.create_study(direction="maximize", sampler=sampler, storage="sqlite:///theirs.db")
    study.set_metric_names(["nearness"])
    study.set_user_attr("by", "me")
    study.enqueue_trial({"x": 1})
    study.enqueue_trial({"x": 5})
    study.optimize(lambda trial: objective(trial, 1), n_trials=30, callbacks=[enough])
if __name__ == "__main__":
    main()
"""


@pytest.mark.parametrize(
    "words",
    [("--workers", 0), ("--workers", 0, "--sampler", "random"), pytest.param((), marks=pytest.mark.slow)],
)
@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::optuna.exceptions.ExperimentalWarning")
def test_all_that_a_script_sets_up_is_used(cli, words):
    Path("f.py").write_text(WHOLE_SCRIPT)
    shown = json.loads(cli("tune", "function", "f.py:objective", "--json", *words).out)
    assert (shown["metric_label"], shown["search_score"], shown["trials"]["complete"]) == ("nearness", -4, 8)
    study = studies.load("f")
    ours = study.optuna["objective"]
    assert (ours.user_attrs, ours.metric_names, ours.trials[0].constraints) == (
        {"by": "me"},
        ["nearness"],
        {"0": 4},
    )
    assert study.stored.record.spec["sampler"] == ("random" if "random" in words else "NSGAIISampler")
    assert study.stored.record.spec["budget"]["trials"] == 30
    assert not Path("theirs.db").exists()


def test_a_main_block_that_fails_gives_what_it_has_reached():
    source = f"{OBJECTIVE}if __name__ == '__main__':\n    {{}}\n    open('absent')\n"
    problem = load(source.format("optuna.create_study(direction='maximize')"))
    assert problem.direction == "maximize" and "failed at line 6: FileNotFoundError" in problem.notes[1]
    assert "only the default" in load(source.format("pass")).notes[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "launch",
    [
        "multiprocessing.get_context('fork').Pool(1).map(search, [0])",
        "list(concurrent.futures.ThreadPoolExecutor(2).map(search, [0, 1]))",
        "joblib.Parallel(2)(joblib.delayed(search)(each) for each in [0, 1])",
        "studies.tune(objectives.Function(objective, direction='maximize'))",
    ],
)
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_search_that_the_script_starts_elsewhere_gives_its_direction_and_never_runs(launch):
    problem = load(
        f"{OBJECTIVE}import concurrent.futures, joblib, multiprocessing\n"
        "from bakeoff import objectives, studies\n"
        "def search(_):\n"
        "    optuna.create_study(direction='maximize', storage='sqlite:///theirs.db').optimize(objective)\n"
        f"if __name__ == '__main__':\n    {launch}\n"
    )
    assert problem.direction == "maximize" and not list(Path().glob("*.db"))


HOLDS_THINGS_OPEN = """
import contextlib, tempfile, threading, numpy, optuna
from pathlib import Path
Path("elsewhere").mkdir(exist_ok=True)
if {threads}:
    threading.Thread(target=threading.Event().wait, daemon=True).start()
def objective(trial):
    assert Path(folder).is_dir() and Path.cwd().name == "elsewhere" and numpy.geterr()["over"] == "raise"
    print(trial.number, len(study.trials), folder, file=log)
    return trial.suggest_float("x", 0, 1)
with tempfile.TemporaryDirectory() as folder, open("log.txt", "a") as log, contextlib.chdir("elsewhere"):
    with numpy.errstate(over="raise"):
        study = optuna.create_study()
        study.optimize(objective, n_trials=2)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("workers", "threads"), [(0, 0), (1, 0), (1, 1)])
def test_trials_run_within_the_scripts_blocks_which_are_left_afterwards(spawn, workers, threads):
    Path("f.py").write_text(HOLDS_THINGS_OPEN.format(threads=threads))
    spawn("tune", "function", "f.py:objective", "--workers", workers, "--repeats", 0).finish()
    spawn("resume", "f", "--workers", workers, "--trials", 3).finish()
    lines = [line.split() for line in Path("log.txt").read_text().splitlines()]
    assert [line[:2] for line in lines] == [["0", "1"], ["1", "2"], ["2", "3"]]
    assert not any(Path(line[2]).exists() for line in lines)


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("CENTRE = float(open('centre.txt').read())\ndef centre(): return CENTRE", "CENTRE"),
        ("def centre(): return float(open('centre.txt').read())", "content of centre.txt"),
    ],
)
@pytest.mark.slow
def test_changed_data_is_refused_by_name_and_a_log_is_not(source, named):
    source += "\ndef objective(trial):\n    print(1, file=open('log.txt', 'a'))\n"
    source += "    return trial.suggest_float('x', 0, 1) - centre()"
    Path("centre.txt").write_text("1")
    for trials in 1, 2, 2, 3:
        Path("log.txt").write_text(str(trials))
        studies.tune(load(source), trials=trials, workers=0, progress=False)
    Path("centre.txt").write_text("2")
    with pytest.raises(InputError, match=named):
        studies.tune(load(source), trials=4, workers=0, progress=False)
    studies.tune(load(source), trials=4, workers=0, progress=False, same_objective=True)
    assert len(studies.tune(load(source), trials=5, workers=0, progress=False).trials) == 5


def test_a_file_and_its_function_have_one_fingerprint():
    in_file = load(OBJECTIVE)
    as_callable = objectives.Function(in_file.contenders["objective"].function)
    assert in_file.fingerprints().items() <= as_callable.fingerprints().items()


def test_a_scripts_timeout_lets_its_trial_finish_and_holds_on_a_resume():
    source = f"{OBJECTIVE}optuna.create_study().optimize(objective, n_trials=500, timeout=1e-9)"
    study = studies.tune(load(source), workers=0, progress=False)
    assert study.summary()["trials"]["complete"] == 1
    assert len(study.resume(workers=0, progress=False).trials) == 1


@pytest.mark.slow
def test_scripts_race_from_the_command_line_and_resume(cli):
    Path("a.py").write_text(OBJECTIVE)
    Path("b.py").write_text(OBJECTIVE.replace("0, 1", "2, 3"))
    cli("tune", "function", "b.py:objective", "a.py:objective", "--trials", 4, "--workers", 0)
    shown = json.loads(cli("resume", "b-a", "--trials", 6, "--workers", 0, "--json").out)
    assert (shown["winner"], shown["trials"]["complete"]) == ("a.objective", 6)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.parametrize(("threads", "imports"), [(0, 1), (1, 2)])
def test_a_script_without_threads_is_loaded_once_and_keeps_its_seed(spawn, threads, imports):
    Path("f.py").write_text(
        "import random, threading\n"
        "print('loading'); random.seed(1)\n"
        f"{threads} and threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
        "def objective(trial):\n    return random.random()\n"
    )
    assert spawn("tune", "function", "f.py:objective", "--trials", 1).finish().err.count("loading") == imports
    assert studies.load("f").trials.value[0] == random.Random(1).random()
