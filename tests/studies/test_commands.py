"""Real programs as trials: their values, folders, ends and restarts."""

import html
import json
import os
import random
import shutil
import signal
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives import Command, Function, InputError
from bakeoff.objectives.problems.command import contender, program
from bakeoff.objectives.trial_folder import LOG

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the programs are shell scripts")

QUIET = {"workers": 0, "progress": False}
RANGE = {"x": {"low": 0, "high": 999}}
TRAINER = """
trap 'echo saving; touch "$BAKEOFF_TRIAL_DIR/saved"; exit 0' TERM
cd "$BAKEOFF_TRIAL_DIR"
epoch=$(cat checkpoint 2>/dev/null || echo 0)
echo "$1" >> settings
while [ "$epoch" -lt 4 ]; do
    while [ "$epoch" = 2 ] && [ -e "$2/hold" ]; do touch "$2/held-$$"; sleep 0.02; done
    sleep "${PAUSE:-0}"
    epoch=$((epoch + 1))
    echo "loss=$(($1 + 4000 / epoch))"
    echo "$epoch" > draft; mv draft checkpoint
done
"""


def shell(script, space=RANGE, **options):
    Path("job.sh").write_text(script)
    return Command(["sh", "job.sh", "{x}"], space=space, **{"repeats": 0} | options)


@pytest.fixture
def trainer():
    """The words that tune a script with a checkpoint. While the file `hold` exists, it stays at epoch 2."""
    Path("job.sh").write_text(TRAINER)
    Path("space.json").write_text(json.dumps(RANGE))

    def words(*options):
        ours = ["tune", "command", "--space", "space.json", "--metric", r"loss=(\d{1,9})", "--repeats", 0]
        return [*ours, *options, "--", "sh", "job.sh", "{x}", Path.cwd()]

    return words


def programs():
    """Those of this test that still run."""
    found = psutil.process_iter(["environ"])
    return [
        each
        for each in found
        if (each.info["environ"] or {}).get("BAKEOFF_TRIAL_DIR", "").startswith(str(Path.cwd()))
    ]


def held():
    return len(list(Path().glob("held-*")))


def test_values_arrive_as_written():
    texts = ["a b", 'it\'s "so"', "; touch hacked", "$(touch hacked)", "`x` * \\ é", "", "{x}"]
    problem = shell('printf %s "$1" > "$BAKEOFF_TRIAL_DIR/got"; echo $#', {"x": texts})
    trials = studies.tune(problem, **QUIET).trials
    assert [Path(folder, "got").read_text() for folder in trials["trial_dir"]] == trials["params_x"].tolist()
    assert (len(trials), set(trials["value"])) == (len(texts), {1}) and not Path("hacked").exists()


@pytest.mark.parametrize(
    ("script", "metric", "expected"),
    [
        ("echo 0.5; echo 'warning at line 9' >&2", None, 0.5),
        (r"printf '\377\0\376 \033[1mloss=\033[32m0.5\033[0m'", "loss", 0.5),
        (r"printf 'loss=0.'; printf '\r10%%' >&2; sleep 0.05; echo 5", "loss", 0.5),
        ("echo loss=0.5 >&2; sleep 60 >/dev/null 2>&1 &", "loss", 0.5),
        ('rm -r "$BAKEOFF_TRIAL_DIR"; echo 0.5', None, 0.5),
        ("head -c 3000000 /dev/zero; echo ' 0.5'", None, 0.5),
        ("", None, "printed no number"),
        ("echo hello", "loss", "matches the metric loss. Its output ends: hello"),
        ("echo loss=1; echo loss=nan", "loss", "not finite"),
        ("echo 0,5", None, "'0,5', which is not a plain number"),
        (
            "echo 1; echo out of memory >&2; exit 3",
            None,
            "job exited with status 3. Its output ends: .*out of memory",
        ),
    ],
)
def test_any_output_ends_in_a_value_or_one_reason(script, metric, expected):
    problem = shell(script, metric=metric)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            studies.tune(problem, trials=1, **QUIET)
    else:
        study = studies.tune(problem, trials=1, **QUIET)
        assert study.verdict.search_score == expected and (study.trial_dir() / "output.log").read_bytes()
    assert not programs()


def test_a_missing_program_is_refused_and_leaves_no_study():
    with pytest.raises(InputError, match="pyton cannot be run"):
        studies.tune(Command(["pyton", "{x}"], space=RANGE), **QUIET)
    assert studies.names() == []


def test_a_hopeless_program_is_asked_to_stop_and_then_killed_with_its_children(monkeypatch):
    monkeypatch.setattr(program, "SECONDS_TO_STOP", 0.2)
    script = """
    if [ "$1" -gt 99 ]; then trap 'echo asked' TERM; (trap '' TERM; exec sleep 60) & sleep 0.1; fi
    for step in 1 2 3 4 5 6 7 8; do echo "loss=$1"; done
    wait; wait
    """
    queue = [{"x": x} for x in (1, 2, 3, 900)]
    study = studies.tune(shell(script, metric="loss"), trials=4, enqueue=queue, **QUIET)
    assert study.trials["state"].tolist() == ["complete"] * 3 + ["pruned"]
    assert "asked" in (study.trial_dir(3) / "output.log").read_text() and not programs()


def test_a_program_is_not_pruned_at_its_last_step():
    queue = [{"x": x} for x in (1, 2, 3, 4, 5, 900)]
    study = studies.tune(shell("echo loss=$1", metric="loss"), trials=6, enqueue=queue, **QUIET)
    assert set(study.trials["state"]) == {"complete"}


def test_a_parameter_named_seed_is_the_seed_in_the_config_too():
    Path("c.yaml").write_text("seed: 1\ndata_seed: '{seed}'")
    problem = Command(["cat", "{config}"], space={"seed": [33]}, config="c.yaml", metric="data_seed")
    assert studies.tune(problem, trials=1, **QUIET).verdict.search_score == 33


@pytest.mark.slow
def test_a_timeout_lets_it_save_and_quotes_its_output(trainer, cli):
    Path("hold").touch()
    said = cli(*trainer("--trials", 1, "--trial-timeout", 0.7), status=2).err
    assert "trial timeout" in said and "saving" in said and not programs()


def test_a_result_file_gives_several_aims_and_a_stale_one_gives_nothing():
    script = '[ "$1" = 0 ] || echo "{\\"a\\": {\\"b\\": [9, $1]}, \\"c\\": -$1, \\"d\\": 7}" > r.json'
    problem = shell(script, result="r.json", metric=["a.b", "c"])
    trials = studies.tune(problem, trials=2, enqueue=[{"x": 5}, {"x": 0}], **QUIET).trials
    assert trials.loc[0, ["value_0", "value_1", "user_attrs_d"]].tolist() == [5, -5, 7]
    assert trials.loc[1, "reason"] == "it did not write r.json"
    with pytest.raises(InputError, match="write over each other"):
        studies.tune(problem, workers=2)


def test_a_program_that_follows_its_seed_is_measured_on_fresh_runs():
    Path("job.sh").write_text("echo $(($1 + $2 % 7))")
    problem = Command(["sh", "job.sh", "{x}", "{seed}"], space=RANGE, repeats=6)
    verdict = studies.tune(problem, trials=5, **QUIET).verdict
    assert "fresh runs" in verdict.evidence and verdict.interval[0] < verdict.interval[1]


def test_a_study_moves_with_its_folder_and_refuses_an_edited_program(cli, monkeypatch):
    Path("first").mkdir()
    monkeypatch.chdir("first")
    studies.tune(shell("echo $1"), trials=2, **QUIET)
    monkeypatch.chdir("..")
    shutil.move("first", "second")
    where = ["--storage", "second/bakeoff.db"]
    resume = ["resume", "job", "--workers", 0, "--data", "second", *where]
    shown = json.loads(cli(*resume, "--trials", 3, "--json").out)
    assert Path(shown["trial_dir"]).is_relative_to(Path("second").absolute())
    assert float(cli("logs", "job", *where).out) == shown["search_score"]
    assert "no trial 9" in cli("logs", "job", 9, *where, status=2).err
    Path("second/job.sh").write_text("echo $1 # The same.")
    assert "(job.sh)" in cli(*resume, "--trials", 4, status=2).err
    Path("wider.yaml").write_text("x: {low: 0, high: 5000}")
    cli(*resume, "--trials", 4, "--same-objective", "--space", "wider.yaml")
    copy = (
        studies.load("job", storage="second/bakeoff.db")
        .copy_to("copy.db")
        .resume(data="second", trials=5, **QUIET)
    )
    assert copy.optuna["job"].trials[-1].distributions["x"].high == 5000 and copy.trial_dir(0).is_dir()


def test_keep_best_clears_only_what_the_study_made():
    Path("data").mkdir()
    Path("data/precious").touch()
    Path("older").mkdir()
    Path("older/file").touch()
    problem = shell('ln -s "$PWD/data" "$BAKEOFF_TRIAL_DIR/link"; echo $1')
    study = studies.tune(problem, trials=4, enqueue=[{"x": x} for x in (9, 8, 7, 1)], **QUIET)
    folders = [study.trial_dir(number) for number in range(4)]
    time.sleep(0.02)
    (folders[0] / "notes.txt").touch()
    Path("older").rename(folders[0] / "older")
    shutil.rmtree(folders[1])
    folders[1].symlink_to(Path("data").absolute())
    study.resume(trials=4, keep_best=1, **QUIET)
    assert sorted(file.name for file in folders[0].rglob("*")) == ["file", "notes.txt", "older"]
    assert [each.exists() for each in (*folders[1:], Path("data/precious"))] == [True, False, True, True]
    with pytest.raises(InputError, match="--keep-best has cleared it"):
        study.trial_dir(2)


def test_keep_best_clears_remade_folders_and_spares_notes_in_repeats():
    Path("job.sh").write_text('rm -r "$3"; mkdir "$3"; touch "$3/model"; echo $(($1 + $2 % 7))')
    problem = Command(["sh", "job.sh", "{x}", "{seed}", "{trial_dir}"], space=RANGE, repeats=8)
    study = studies.tune(problem, trials=3, enqueue=[{"x": x} for x in (900, 500, 1)], **QUIET)
    base = study.trial_dir().parent
    losers = list(base.glob("job-0-repeat-*"))
    time.sleep(0.02)
    (losers[0] / "notes.txt").touch()
    study.resume(trials=3, keep_best=1, **QUIET)
    assert list(base.glob("job-[01]*")) == losers[:1]
    assert list(losers[0].iterdir()) == [losers[0] / "notes.txt"]
    shutil.rmtree(base)
    with pytest.raises(InputError, match="is not here"):
        study.trial_dir()


@pytest.mark.parametrize("sampler", ["guided", "tpe", "random"])
def test_an_interrupted_function_finds_its_folder_and_ends_as_one_never_stopped(sampler):
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        mark = objectives.trial_dir(trial) / "checkpoint"
        print("resumed" if mark.exists() else "begun", x)
        if trial.number == 11 and trial.study.study_name.startswith("stopped") and not mark.exists():
            mark.touch()
            raise KeyboardInterrupt
        return x + trial.suggest_int("y", 0, 99)

    options = {"trials": 13, "sampler": sampler, **QUIET}
    with pytest.raises(KeyboardInterrupt):
        studies.tune(Function(objective), name="stopped", **options)
    stopped, whole = (
        studies.tune(Function(objective), name=name, **options) for name in ("stopped", "whole")
    )
    assert stopped.trials["value"].tolist() == whole.trials["value"].tolist()
    x = stopped.trials["params_x"][11]
    assert (stopped.trial_dir(11) / "output.log").read_text() == f"begun {x}\nresumed {x}\n"


@pytest.mark.slow
def test_a_function_in_a_worker_logs_both_streams_and_its_crash_quotes_them():
    def objective(trial):
        objectives.trial_dir(trial)
        os.system("echo from a child >&2")
        print("last words")
        return trial.suggest_float("x", 0, 1) if trial.number else os._exit(7)

    trials = studies.tune(Function(objective, repeats=0), trials=2, workers=1, progress=False).trials
    assert trials["reason"][0].endswith("status 7. Its output ends: from a child | last words")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stop", "whole_group"), [(signal.SIGKILL, False), (signal.SIGTERM, True), (signal.SIGINT, True)]
)
def test_interrupted_trials_go_on_from_their_checkpoints(trainer, spawn, cli, wait_for, stop, whole_group):
    Path("hold").touch()
    command = spawn(*trainer("--trials", 2, "--workers", 2))
    wait_for(lambda: held() == 2)
    (os.killpg if whole_group else os.kill)(command.pid, stop)
    command.wait()
    wait_for(lambda: not programs(), seconds=20)
    Path("hold").unlink()
    cli(*trainer("--trials", 2, "--workers", 0, "--seed", 5))  # Another seed would draw other settings.
    study = studies.load("job")
    for trial in study.optuna["job"].trials:
        folder, x = study.trial_dir(trial.number), trial.params["x"]
        assert trial.intermediate_values == {step: x + 4000 // (step + 1) for step in range(4)}
        assert (folder / "settings").read_text().split() == [str(x)] * 2
        assert (folder / "output.log").read_text().count("loss=") == 4
        assert (folder / "saved").exists() == (stop != signal.SIGKILL)


def test_a_preempted_program_that_exits_before_our_signal_comes_is_not_finished(monkeypatch, wait_for):
    def signal_after_its_end():
        wait_for(lambda: Path("ended").exists() and not programs())
        time.sleep(0.2)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    monkeypatch.setenv("SLURM_JOB_ID", "1")
    monkeypatch.setattr(contender, "SIGNAL_DELAY", 60)
    threading.Thread(target=signal_after_its_end).start()
    with pytest.raises(KeyboardInterrupt):
        studies.tune(shell("echo $1; touch ended"), trials=1, **QUIET)
    assert "complete" not in set(studies.load("job").trials["state"])


@pytest.mark.slow
def test_the_end_of_the_time_stops_a_trial_for_the_next_run_or_lets_it_finish(trainer, cli, monkeypatch):
    Path("hold").touch()
    said = cli(*trainer("--time", 3), status=2).err
    assert "--at-end finish" in said and "stopped trial 0" in said
    Path("hold").unlink()
    monkeypatch.setenv("PAUSE", "0.3")
    cli(*trainer("--time", 0.1, "--at-end", "finish", "--workers", 0))
    study = studies.load("job")
    assert study.trials["state"].tolist() == ["complete"] and (study.trial_dir() / "saved").exists()


@pytest.mark.slow
def test_each_worker_sees_its_own_gpu_and_so_does_its_replacement(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6,7")
    script = """
    mkdir "busy-$CUDA_VISIBLE_DEVICES" || exit 1
    touch "seen-$CUDA_VISIBLE_DEVICES"
    until [ -e seen-4 ] && [ -e seen-6 ]; do sleep 0.02; done
    sleep 0.1; rmdir "busy-$CUDA_VISIBLE_DEVICES"
    if mkdir crashed; then kill -SEGV $PPID; fi
    echo "$CUDA_VISIBLE_DEVICES"
    """
    trials = studies.tune(shell(script), trials=8, gpus=[0, 1], progress=False).trials
    assert trials["state"].value_counts().to_dict() == {"complete": 7, "failed": 1}
    assert set(trials["value"].dropna()) <= {4, 6}


@pytest.mark.slow
def test_kills_at_random_moments_lose_nothing(trainer, spawn, wait_for, monkeypatch, any_database):
    monkeypatch.setenv("PAUSE", "0.05")
    rng, words = random.Random(0), trainer("--trials", 12, "--storage", any_database)
    spawn(*trainer("--trials", 12, "--storage", "whole.db")).finish()
    for _ in range(6):
        command = spawn(*words)
        wait_for(lambda command=command: programs() or command.poll() is not None)
        time.sleep(rng.uniform(0, 0.4))
        command.kill()
        command.wait()
        wait_for(lambda: not programs(), seconds=20)
    spawn(*words).finish()
    killed, whole = (studies.load("job", storage=each) for each in (any_database, "whole.db"))
    columns = ["number", "state", "value", "params_x"]
    assert killed.trials[columns].equals(whole.trials[columns])
    assert len(list(killed.trial_dir().parent.iterdir())) == 12


@pytest.mark.slow
def test_after_a_kill_the_log_is_not_behind_the_checkpoint(spawn, wait_for):
    Path("space.json").write_text(json.dumps(RANGE))
    Path("job.sh").write_text(
        "n=0; while :; do n=$((n + 1)); echo $n; echo $n >> checkpoints; sleep 0.002; done"
    )
    command = spawn("tune", "command", "--space", "space.json", "--trials", 1, "--", "sh", "job.sh", "{x}")
    wait_for(Path("checkpoints").exists)
    command.kill()
    command.wait()
    wait_for(lambda: not programs(), seconds=20)
    (log,) = Path("bakeoff-trials").rglob(LOG)
    assert int(log.read_text().split()[-1]) >= int(Path("checkpoints").read_text().split()[-1])


def test_a_program_has_time_to_save_when_its_log_is_full():
    script = "trap 'echo saving; sleep 0.2; touch saved; exit' TERM; while :; do echo step; sleep 0.01; done"
    environment = os.environ | {program.FOLDER_VARIABLE: str(Path.cwd())}

    class Full:
        def write(self, content):
            raise OSError("No space left on device")

    running = program.Program(["sh", "-c", script], Path.cwd(), environment, Full())
    with pytest.raises(OSError, match="No space"):
        list(running.output(threading.Event()))
    running.stop()
    assert Path("saved").exists()


def test_a_metric_that_is_usually_maximized_needs_its_direction():
    with pytest.raises(InputError, match="Is a higher val_acc better"):
        studies.tune(shell("echo val_acc=$1", metric="val_acc"), trials=1, **QUIET)
    studies.tune(shell("echo val_acc=$1", metric="val_acc", direction="maximize"), trials=2, **QUIET)
    study = studies.load("job").resume(trials=3, **QUIET)
    assert study.best_params["x"] == study.trials["params_x"].max()
    later = studies.tune(
        shell("echo val_acc=$1", metric="val_acc"), name="b", start_from="job", trials=4, **QUIET
    )
    assert later.summary()["direction"] == "maximize"


def test_output_is_logged_while_the_trial_is_busy(wait_for):
    environment = os.environ | {program.FOLDER_VARIABLE: str(Path.cwd())}
    with Path("log").open("ab") as log:
        running = program.Program(["sh", "-c", "echo loss=1"], Path.cwd(), environment, log)
        wait_for(lambda: Path("log").read_text(), seconds=20)
        running.stop()
    assert Path("log").read_text() == "loss=1\n"


@pytest.mark.slow
def test_preempted_jobs_of_an_array_hand_their_trials_on(trainer, spawn, wait_for, new_database):
    Path("hold").touch()
    words = trainer("--trials", 5, "--pruner", "none", "--storage", storage := new_database("postgres"))
    preempted, other = spawn(*words), spawn(*words)
    wait_for(lambda: held() == 2)
    os.killpg(preempted.pid, signal.SIGTERM)
    preempted.finish(143)
    Path("hold").unlink()
    other.finish()
    trials = studies.load("job", storage=storage).trials
    assert (trials["value"] - trials["params_x"]).tolist() == [1000] * 5
    assert sum(Path(folder, "saved").exists() for folder in trials["trial_dir"]) == 1


def test_a_report_and_a_contender_work_as_for_a_function():
    import optuna

    secrets = ["--hf-token", "hush", "db.password=hush", "postgresql://me:hush@db/x"]
    problem = Command([sys.executable, "-S", "-c", "print({x})", *secrets], space=RANGE, repeats=0)
    study = studies.tune(problem, name="plain", trials=2, **QUIET)
    page = html.unescape(study.report(progress=False).read_text(encoding="utf-8"))
    assert "-S -c 'print({x})'" in page
    assert "range of x" in page
    assert "hush" not in page
    assert "Get the settings and the winner's folder" in page
    (own := optuna.create_study()).optimize(*problem.contenders.values(), n_trials=1)
    assert own.best_value == own.best_params["x"]
