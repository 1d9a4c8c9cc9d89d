"""Every verb through the command, Python and an exported model, on a small input and one ten times as large.

python benchmarks/verbs.py [GROUP...]      of start and those in GROUPS; by default all
"""

import os
import runpy
import shlex
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from bakeoff import objectives, studies
from bakeoff.storage.address import locate
from bakeoff.studies.dashboard.server import open_dashboard

BAKEOFF = str(Path(sys.executable).with_name("bakeoff"))
EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
QUIET = {"workers": 0, "progress": False}
LOG = {"action": "banner", "reward": "click", "propensity": "propensity"}
OBJECTIVE = "def bowl(trial):\n    return sum(trial.suggest_float(x, -1, 1) ** 2 for x in 'abcde')\n"
SCRIPT = """import optuna
from f import bowl
optuna.create_study(sampler=optuna.samplers.RandomSampler(0)).optimize(bowl, n_trials={trials})
"""
BACKBONE = "microsoft/resnet-50"


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def run(*words):
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def first_page(url):
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", "/")
    assert connection.getresponse().status == 200


def dashboard_command():
    with subprocess.Popen([BAKEOFF, "dashboard", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        first_page(next(word for word in server.stdout.readline().split() if word.startswith("http")))
        server.kill()


def dashboard_twin():
    with open_dashboard(locate(), port=0) as server:
        threading.Thread(target=server.handle_request).start()
        first_page(server.url)


# Each group yields its verbs in the order that they must run. Commands work on the study "c", Python on "p".


class Verb(NamedTuple):
    """Each way to call it is the words of a command, a function, or None where there is no such way."""

    name: str
    command: str | Callable | None
    python: Callable | None
    exported: str | Callable | None = None


def study():
    return studies.load("p")


def make_table(size):
    rng = np.random.default_rng(size)
    rows = 2000 * size
    frame = pd.DataFrame(rng.normal(size=(rows, 12)).round(3), columns=[f"x{at}" for at in range(12)])
    for levels in (3, 10, 40):
        frame[f"kind{levels}"] = rng.choice([f"k{at}" for at in range(levels)], rows)
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D")
    signal = frame.x0 * frame.x1 + np.sin(2 * frame.x2) + frame.x3 + (frame.kind3 == "k1")
    return frame.assign(y=np.where(signal + rng.logistic(size=rows) > 0, "yes", "no"))


def table(size):
    """2,000 rows of 12 numbers, 3 categories and a date."""
    frame = make_table(2 * size)
    frame[::2].to_csv("t.csv", index=False)
    frame[1::2].to_csv("new.csv", index=False)
    with closing(sqlite3.connect("rows.sqlite")) as database:
        frame[::2].to_sql("rows", database, index=False)

    def tune(name, **options):
        problem = objectives.Table("t.csv", "y", models=["lightgbm", "ridge"])
        studies.tune(problem, name=name, trials=3, **QUIET, **options)

    def with_file(words):
        return words.replace(" c ", " c.bakeoff ")

    tune_words = "tune table t.csv --target y --models lightgbm,ridge --trials 3 --workers 0"
    yield Verb("columns", "columns t.csv --target y", lambda: objectives.plan_columns("t.csv", "y"))
    query = objectives.ReadOptions(query="SELECT * FROM rows")
    words = f"columns rows.sqlite --query '{query.query}'"
    yield Verb("columns --query", words, lambda: objectives.plan_columns("rows.sqlite", options=query))
    yield Verb("tune table", f"{tune_words} --name c", lambda: tune("p"))
    yield Verb("tune table --from", f"{tune_words} --name c2 --from c", lambda: tune("p2", start_from="p"))
    yield Verb("resume", "resume c --trials 4 --workers 0", lambda: study().resume(trials=4, **QUIET))
    yield Verb("export", "export c", lambda: study().export("p.bakeoff"))
    for flags, options in [("", {}), (" --top 5%", {"top": "5%"}), (" --explain 3", {"explain": 3})]:
        words = f"predict c new.csv -o out.csv{flags}"
        yield Verb(
            f"predict{flags}",
            words,
            lambda options=options: study().predict("new.csv", **options),
            with_file(words),
        )
    yield Verb(
        "load_model, predict", None, None, lambda: objectives.load_model("p.bakeoff").predict("new.csv")
    )
    yield Verb("predict --held-out", "predict c --held-out -o out.csv", lambda: study().held_out)
    words = "score c new.csv --by kind10"
    yield Verb("score --by", words, lambda: study().score("new.csv", by="kind10"), with_file(words))
    yield Verb("explain", "explain c", lambda: study().explain(progress=False))
    yield Verb("explain --row", "explain c --row 0", lambda: study().explain_row(0, progress=False))
    yield Verb("explain --fewest", "explain c --fewest", lambda: study().explain(fewest=True, progress=False))
    yield Verb("report --by", "report c --by kind10", lambda: study().report(by="kind10", progress=False))
    runs = f"sqlite:///{Path.cwd()}/p-runs.db"  # MLflow keeps a connection for each URI.
    yield Verb("track", "track c --to sqlite:///c-runs.db", lambda: study().track(runs))
    yield Verb(
        "resume --costs",
        "resume c --costs fp=1,fn=5 --workers 0",
        lambda: study().resume(costs={"fp": 1, "fn": 5}, **QUIET),
    )


def function(size):
    """100 trials of five parameters."""
    Path("f.py").write_text(OBJECTIVE, encoding="utf-8")
    trials = 100 * size
    Path("script.py").write_text(SCRIPT.format(trials=trials), encoding="utf-8")
    Path("space.toml").write_text("x = { low = 0.0, high = 1.0 }", encoding="utf-8")
    bowl = objectives.Function(runpy.run_path("f.py")["bowl"])
    echo = objectives.Command(["echo", "{x}"], space="space.toml")

    yield Verb(
        "tune function",
        f"tune function f.py:bowl --trials {trials} --workers 0 --name c",
        lambda: studies.tune(bowl, name="p", trials=trials, **QUIET),
    )
    yield Verb("run", "run script.py", None)
    yield Verb(
        "tune command",
        f"tune command --space space.toml --trials {trials} --workers 0 --name c2 -- echo {{x}}",
        lambda: studies.tune(echo, name="p2", trials=trials, **QUIET),
    )
    yield Verb("logs", "logs c2", lambda: (studies.load("p2").trial_dir() / "output.log").read_text())
    yield Verb("list", "list", lambda: [studies.load(name).summary() for name in studies.names()])
    yield Verb("show", "show c", lambda: study().summary())
    yield Verb("trials", "trials c -o out.csv", lambda: study().trials)
    yield Verb("report", "report c", lambda: study().report())
    yield Verb("dashboard", dashboard_command, dashboard_twin)
    yield Verb("copy", "copy c --to other.db", lambda: study().copy_to("another.db"))
    yield Verb("delete", "delete c --yes", lambda: study().delete())
    yield Verb("ask", "ask c --space space.toml", lambda: studies.ask("p", space="space.toml"))
    yield Verb("tell", "tell c 0 1.5", lambda: studies.tell("p", 0, 1.5))


def bandits(size):
    """20,000 logged clicks; episodes of 500 steps; 2,000 decisions."""
    make_log = runpy.run_path(str(EXAMPLES / "make_click_log.py"))["make_log"]
    make_log(20_000 * size, size).to_csv("l.csv", index=False)
    columns = " ".join(f"--{key} {name}" for key, name in LOG.items())
    steps = 500 * size

    def tune_log():
        studies.tune(objectives.Log("l.csv", **LOG, policies=["softmax_linear"]), name="p", trials=2, **QUIET)

    def tune_bandit():
        problem = objectives.Bandit([0.1, 0.2, 0.3], steps=steps, policies=["thompson"])
        studies.tune(problem, name="p2", trials=3, **QUIET)

    def serve(policy, *, with_keys=False, **options):
        for visit in range(2000 * size):
            decided = policy.decide(key=str(visit) if with_keys else None, **options)
            first = decided[0] if "k" in options else decided
            policy.update(first.arm, visit % 7 == 0)

    words = f"tune log l.csv {columns} --policies softmax_linear --trials 2 --workers 0 --name c"
    yield Verb("tune log", words, tune_log)
    study().export("log.bakeoff")
    words = "predict {} l.csv -o out.csv"
    yield Verb("predict", words.format("c"), lambda: study().predict("l.csv"), words.format("log.bakeoff"))
    words = f"evaluate l.csv {columns} --policy uniform"
    yield Verb("evaluate", words, lambda: studies.evaluate("l.csv", policy="uniform", **LOG))
    words = (
        f"tune bandit --arms 0.1,0.2,0.3 --steps {steps} --policies thompson --trials 3 --workers 0 --name c2"
    )
    yield Verb("tune bandit", words, tune_bandit)
    file = studies.load("p2").export("bandit.bakeoff")
    policy = objectives.load_model(file)
    yield Verb("decide, update", None, None, lambda: serve(objectives.load_model(file)))
    yield Verb("with k=2", None, None, lambda: serve(objectives.load_model(file), k=2))
    yield Verb("with key", None, None, lambda: serve(policy, with_keys=True))
    yield Verb("sync", None, None, lambda: policy.sync("shared"))


def experiments(size):
    """100,000 visits by 30,000 people."""
    rng = np.random.default_rng(size)
    visits = 100_000 * size
    person = rng.integers(30_000 * size, size=visits)
    frame = pd.DataFrame({"user": person, "arm": np.where(person % 2, "new", "old")})
    frame["day"] = np.datetime64("2026-03-02") + np.sort(rng.integers(14, size=visits))
    frame["device"] = np.where(person % 3, "phone", "desktop")
    frame["before"] = person % 97
    frame["bought"] = (rng.random(visits) < 0.1).astype(int)
    frame["revenue"] = (frame.bought * rng.lognormal(3, 1, visits)).round(2)
    frame.to_csv("ab.csv", index=False)

    def analyse(**options):
        return lambda: objectives.ab_test("ab.csv", arm="arm", outcome="revenue", **options)

    words = "ab ab.csv --arm arm --outcome revenue"
    yield Verb("ab", words, analyse())
    yield Verb(
        "ab --covariate --by",
        f"{words} --covariate before --by device",
        analyse(covariate="before", by="device"),
    )
    yield Verb("ab --sequential", f"{words} --sequential", analyse(sequential=True))
    yield Verb(
        "plan",
        "plan ab.csv --outcome revenue --unit user --lift 5%",
        lambda: objectives.plan_test("ab.csv", outcome="revenue", unit="user", lift=0.05),
    )


def media(size):
    """200 images of 32 by 32 pixels, and 200 clips of half a second."""
    import soundfile
    from PIL import Image

    rng = np.random.default_rng(size)
    for at in range(200 * size):
        for kind in "images", "audio":
            Path(kind, str(at % 2)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(at % 2 * 9, 255, (32, 32), np.uint8)).save(f"images/{at % 2}/{at}.png")
        tone = np.sin(np.arange(4000) * rng.uniform(0.2, 0.4 + at % 2 / 5)) + rng.normal(size=4000)
        soundfile.write(f"audio/{at % 2}/{at}.wav", tone / 6, 8000)

    def verbs_of(kind, problem):
        def tune():
            studies.tune(problem(kind, models="ridge"), name=f"p-{kind}", trials=2, **QUIET)

        yield Verb(f"tune {kind}", f"tune {kind} {kind} --models ridge --trials 2 --workers 0", tune)
        tuned = studies.load(f"p-{kind}")
        words = f"predict {{}} {kind} -o out.csv"
        file = tuned.export(f"{kind}.bakeoff")
        yield Verb(f"predict {kind}", words.format(kind), lambda: tuned.predict(kind), words.format(file))

    yield from verbs_of("images", objectives.Images)
    yield from verbs_of("audio", objectives.Audio)


def pretrained(size):
    """40 photographs of 224 by 224 pixels, with a ResNet-50."""
    from PIL import Image

    rng = np.random.default_rng(size)
    for folder in "c", "p", "new-c", "new-p", "new-exported":  # Or the cache would hold their vectors.
        for at in range(40 * size):
            Path(folder, str(at % 2)).mkdir(parents=True, exist_ok=True)
            pixels = rng.integers(at % 2 * 40, 255, (14, 14, 3), np.uint8)
            Image.fromarray(pixels).resize((224, 224)).save(f"{folder}/{at % 2}/{at}.jpg")

    def tune():
        studies.tune(objectives.Images("p", models="pretrained_ridge", backbone=BACKBONE), trials=2, **QUIET)

    words = f"tune images c --models pretrained_ridge --backbone {BACKBONE} --trials 2 --workers 0"
    yield Verb("tune images --backbone", words, tune)
    file = study().export("p.bakeoff")
    yield Verb(
        "predict",
        "predict c new-c -o out.csv",
        lambda: study().predict("new-p"),
        f"predict {file} new-exported -o out.csv",
    )


GROUPS = {group.__name__: group for group in (table, function, bandits, experiments, media, pretrained)}


def start():
    """The quickest of five runs, beside the imports that no command can do without."""
    studies.tune(
        objectives.Function(lambda trial: trial.suggest_float("x", 0, 1)), name="c", trials=100, **QUIET
    )
    floor = [sys.executable, "-c", "import typer, rich.console, rich.table, sqlalchemy"]
    commands = {"the imports": floor} | {
        words: [BAKEOFF, *words.split()] for words in ("--help", "list", "show c")
    }
    rounds = [[timed(lambda words=words: run(*words)) for words in commands.values()] for _ in range(5)]
    for name, seconds in zip(commands, best := np.min(rounds, axis=0), strict=True):
        print(f"{name:<14}{seconds:6.2f} s, {seconds / best[0]:.2f} times the imports")


def in_new_folder(work):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["BAKEOFF_CACHE"] = str(Path(folder, "cache"))
        result = work()
        os.chdir(Path(folder).parent)
    return result


def seconds_for(way):
    if way is None:
        return None
    if isinstance(way, str):
        return timed(lambda: run(BAKEOFF, *shlex.split(way)))
    return timed(way)


def measure(group, size):
    return {verb.name: [seconds_for(way) for way in verb[1:]] for verb in group(size)}


def print_group(group):
    # The large input goes first, so that it and not the small one pays for Python's imports.
    large = in_new_folder(lambda: measure(group, 10))
    small = in_new_folder(lambda: measure(group, 1))
    print(f"{group.__doc__}\nSeconds by command, in Python and with the exported model; small, then large.")
    for name in small:
        pairs = zip(small[name], large[name], strict=True)
        cells = ["" if seconds is None else f"{seconds:.2f}" for pair in pairs for seconds in pair]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


def main():
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or ["start", *GROUPS]:
        if name == "start":
            in_new_folder(start)
        else:
            print_group(GROUPS[name])


if __name__ == "__main__":
    main()
