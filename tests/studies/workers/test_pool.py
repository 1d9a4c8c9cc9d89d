"""Real worker processes."""

import json
import os
import re
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives.errors import InputError
from bakeoff.studies.workers import cores, pool

slow = pytest.mark.slow


def script(body):
    Path("f.py").write_text(
        "import os, signal, subprocess, time\n"
        "def objective(trial):\n"
        "    x = trial.suggest_float('x', 0, 1)\n"
        + "".join(f"    {line}\n" for line in body)
        + "    return x\n"
    )
    return "tune", "function", "f.py:objective"


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_a_trial_that_hangs_or_kills_its_process_fails_with_its_reason(cli):
    words = script(
        [
            "if trial.number == 1: time.sleep(600)",
            "if trial.number == 2: os.kill(os.getpid(), signal.SIGKILL)",
        ]
    )
    cli(*words, "--trials", 4, "--trial-timeout", "3s")
    trials = studies.load("f").trials
    assert trials.state.tolist() == ["complete", "failed", "failed", "complete"]
    assert "timeout of 3 s" in trials.reason[1] and "signal 9" in trials.reason[2]
    assert trials.params_x.notna().all()


@pytest.mark.slow
def test_a_trial_is_not_blamed_for_the_timeout_of_the_one_before(cli, monkeypatch, wait_for):
    words = script(
        [
            "while trial.number == 0 and not os.path.exists('overdue'): time.sleep(0.01)",
            "if trial.number == 1 and not os.path.exists('next'): open('next', 'w'); time.sleep(600)",
        ]
    )
    stop = pool.ProcessPool._stop

    def stop_too_late(*arguments, **options):
        Path("overdue").touch()
        wait_for(Path("next").exists)
        return stop(*arguments, **options)

    monkeypatch.setattr(pool.ProcessPool, "_stop", stop_too_late)
    cli(*words, "--trials", 2, "--trial-timeout", "3s")
    assert studies.load("f").trials.state.tolist() == ["complete", "complete"]


@slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_tables_workers_are_forked_and_end_with_the_command(spawn, wait_for, make_table):
    make_table().to_csv("t.csv", index=False)
    command = spawn("tune", "table", "t.csv", "--target", "y", "--time", "1h", "--workers", 2, "--verbose")
    wait_for(lambda: len(set(re.findall(r"worker\[(\d+)\]: Trial .* ends as", command.err))) == 2)
    family = psutil.Process(command.pid).children()
    assert sum(member.name().startswith("BAKEOFF") for member in family) == 2
    command.kill()
    wait_for(lambda: not any(map(is_alive, family)), 30)


def test_a_run_that_fails_before_any_trial_leaves_no_study():
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to a worker"):
        studies.tune(objectives.Function(lambda trial: lock.locked()), trials=2, workers=2)
    assert studies.names() == []


@pytest.mark.slow
def test_a_time_that_no_trial_fits_is_said_and_leaves_no_study(cli):
    assert "No trial finished in the time" in cli(*script(["time.sleep(600)"]), "--time", "1s", status=2).err
    assert studies.names() == []


def test_cores_are_shared_out_but_a_lower_limit_stays(monkeypatch):
    monkeypatch.setattr(cores, "core_count", lambda: 8)
    monkeypatch.setattr(os, "environ", {"MKL_NUM_THREADS": "1", "OMP_NUM_THREADS": "64"})
    limits = cores.thread_variables(3)
    assert limits["OMP_NUM_THREADS"] == "2" and "MKL_NUM_THREADS" not in limits
    limit = cores.ThreadLimit()
    limit.set(1, 8)
    assert os.environ["LOKY_MAX_CPU_COUNT"] == os.environ["OMP_NUM_THREADS"] == "1"
    limit.close()
    assert os.environ == {"MKL_NUM_THREADS": "1", "OMP_NUM_THREADS": "64"}


@slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_nor_its_child_outlives_the_command(number, spawn, wait_for):
    holding_the_interpreter = "10 ** 10 ** 9"
    command = spawn(
        *script(["subprocess.Popen(['sleep', '600'])", "open('began', 'w')", holding_the_interpreter])
    )
    wait_for(Path("began").exists)
    family = psutil.Process(command.pid).children(recursive=True)
    assert "sleep" in [member.name() for member in family]
    command.send_signal(number)
    command.finish(130 if number == signal.SIGINT else -9)
    wait_for(lambda: not any(map(is_alive, family)), 30)
    assert studies.load("f").summary()["trials"] == {"complete": 0, "pruned": 0, "failed": 0, "running": 0}


@slow
def test_commands_started_together_reach_the_exact_total_and_one_verdict(any_database, spawn):
    words = *script(["time.sleep(0.05)"]), "--trials", 40, "--storage", any_database, "--json"
    commands = [spawn(*words, "--sampler", "tpe", "--workers", workers) for workers in (0, 0, 2)]
    shown = [json.loads(command.finish().out) for command in commands]
    study = studies.load("f", storage=any_database)
    # One may print its verdict while another is still there.
    assert [each | {"state": "finished"} for each in shown] == [study.summary()] * 3
    assert study.trials.number.tolist() == list(range(40)) and study.trials.value.is_unique
    assert len(study.verdicts) == 1


@slow
def test_a_command_paused_beyond_its_grace_and_then_woken_harms_nothing(any_database, spawn, wait_for, cli):
    stop_all = (
        "if trial.number == 2 and not os.path.exists('paused'): "
        "open('paused', 'w'); os.killpg(0, signal.SIGSTOP); x = -1"
    )
    words = *script([stop_all]), "--trials", 6, "--storage", any_database
    sleeper = spawn(*words, "--grace", "2s")
    wait_for(Path("paused").exists)
    cli(*words, "--workers", 0)
    study = studies.load("f", storage=any_database)
    before = study.trials, study.verdicts
    os.killpg(sleeper.pid, signal.SIGCONT)
    sleeper.finish()
    assert study.trials.equals(before[0]) and study.verdicts == before[1]
    assert study.trials.number.tolist() == list(range(6)) and study.trials.value.min() > 0


@pytest.mark.slow
def test_programs_that_a_crashed_worker_started_are_ended_and_verbose_tells(cli, wait_for):
    words = script(
        [
            "if trial.number == 0:",
            "    child = subprocess.Popen(['sleep', '600'], start_new_session=True)",
            "    daemon = subprocess.check_output('sleep 600 >/dev/null & echo $!', shell=True, text=True)",
            "    print(child.pid, daemon, file=open('pids', 'w'), flush=True)",
            "    os._exit(3)",
        ]
    )
    said = cli(*words, "--trials", 2, "--verbose").err
    for pid in map(int, Path("pids").read_text().split()):
        with suppress(psutil.NoSuchProcess):
            wait_for(lambda pid=pid: not is_alive(psutil.Process(pid)), 30)
    assert re.search(rf"pool\[{os.getpid()}\]: Stopped worker \w+: its process exited with status 3", said)
    assert re.search(rf"worker\[(?!{os.getpid()}\])\d+\]: Trial 1 of objective ends as COMPLETE", said)
    assert "Trial" not in cli(*words, "--trials", 3, "--workers", 0).err


@slow
def test_a_trial_may_start_processes_as_on_macos_and_windows(cli):
    words = script(
        [
            "import math, multiprocessing",
            "with multiprocessing.get_context('spawn').Pool(1) as pool: x = pool.apply(math.sqrt, [9])",
        ]
    )
    cli(*words, "--trials", 1)
    assert studies.load("f").trials.value.tolist() == [3]
