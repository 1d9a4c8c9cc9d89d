"""Every verb and its Python twin, on a small input and one ten times as large.

python benchmarks/verbs.py [GROUP...]      of start, table, function, decisions and media; by default all
"""

import os
import runpy
import subprocess
import sys
import tempfile
import threading
import time
from http.client import HTTPConnection
from pathlib import Path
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


# Each group yields a verb, its command and its twin. Commands work on the study "c" and twins on "p".


def table(size):
    """2,000 rows of 12 numbers, 3 categories and a date."""
    rng, rows = np.random.default_rng(size), 2000 * size
    frame = pd.DataFrame(rng.normal(size=(rows, 12)).round(3), columns=[f"x{at}" for at in range(12)])
    frame = frame.assign(**{f"kind{n}": rng.choice([f"k{at}" for at in range(n)], rows) for n in (3, 10, 40)})
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D")
    signal = frame.x0 * frame.x1 + np.sin(2 * frame.x2) + frame.x3 + (frame.kind3 == "k1")
    frame.assign(y=np.where(signal + rng.logistic(size=rows) > 0, "yes", "no")).to_csv("t.csv", index=False)

    def study():
        return studies.load("p")

    def tune():
        studies.tune(
            objectives.Table("t.csv", "y", models=["lightgbm", "ridge"]), name="p", trials=3, **QUIET
        )

    yield (
        "tune table",
        "tune table t.csv --target y --models lightgbm,ridge --trials 3 --workers 0 --name c",
        tune,
    )
    yield "resume", "resume c --trials 4 --workers 0", lambda: study().resume(trials=4, **QUIET)
    yield "predict", "predict c t.csv -o out.csv", lambda: study().predict("t.csv")
    yield "export", "export c", lambda: study().export("p.bakeoff")
    yield "explain", "explain c", lambda: study().explain(progress=False)
    yield "explain --row", "explain c --row 0", lambda: study().explain_row(0, progress=False)


def function(size):
    """100 trials of five parameters."""
    Path("f.py").write_text(OBJECTIVE, encoding="utf-8")
    Path("space.toml").write_text("x = { low = 0.0, high = 1.0 }", encoding="utf-8")
    trials, problem = 100 * size, objectives.Function(runpy.run_path("f.py")["bowl"])

    def study():
        return studies.load("p")

    words = f"tune function f.py:bowl --trials {trials} --sampler random --workers 0 --name c"
    yield (
        "tune function",
        words,
        lambda: studies.tune(problem, name="p", trials=trials, sampler="random", **QUIET),
    )
    yield "list", "list", lambda: [studies.load(name).summary() for name in studies.names()]
    yield "show", "show c", lambda: study().summary()
    yield "trials", "trials c -o out.csv", lambda: study().trials
    yield "report", "report c", lambda: study().report()
    yield "dashboard", dashboard_command, dashboard_twin
    yield "copy", "copy c --to other.db", lambda: study().copy_to("another.db")
    yield "delete", "delete c --yes", lambda: study().delete()
    yield "ask", "ask c --space space.toml", lambda: studies.ask("p", space="space.toml")
    yield "tell", "tell c 0 1.5", lambda: studies.tell("p", 0, 1.5)


def decisions(size):
    """20,000 logged clicks; 500 steps an episode."""
    runpy.run_path(str(EXAMPLES / "make_click_log.py"))["make_log"](20_000 * size, size).to_csv(
        "l.csv", index=False
    )
    columns = " ".join(f"--{key} {name}" for key, name in LOG.items())

    def tune_log():
        studies.tune(objectives.Log("l.csv", **LOG, policies=["softmax_linear"]), name="p", trials=2, **QUIET)

    def tune_bandit():
        problem = objectives.Bandit([0.1, 0.2, 0.3], steps=500 * size, policies=["ucb"])
        studies.tune(problem, name="p2", trials=3, **QUIET)

    yield (
        "tune log",
        f"tune log l.csv {columns} --policies softmax_linear --trials 2 --workers 0 --name c",
        tune_log,
    )
    yield (
        "evaluate",
        f"evaluate l.csv {columns} --policy uniform",
        lambda: studies.evaluate("l.csv", policy="uniform", **LOG),
    )
    yield (
        "ab",
        "ab l.csv --arm banner --outcome click",
        lambda: objectives.ab_test("l.csv", arm="banner", outcome="click"),
    )
    words = (
        f"tune bandit --arms 0.1,0.2,0.3 --steps {500 * size} --policies ucb --trials 3 --workers 0 --name c2"
    )
    yield "tune bandit", words, tune_bandit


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
    for kind, problem in ("images", objectives.Images), ("audio", objectives.Audio):
        yield (
            f"tune {kind}",
            f"tune {kind} {kind} --models ridge --trials 2 --workers 0",
            lambda kind=kind, problem=problem: studies.tune(
                problem(kind, models="ridge"), name=f"p-{kind}", trials=2, **QUIET
            ),
        )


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
        result = work()
        os.chdir(Path(folder).parent)
    return result


def measure(group, size):
    return {
        verb: (
            timed(words if callable(words) else lambda words=words: run(BAKEOFF, *words.split())),
            timed(twin),
        )
        for verb, words, twin in group(size)
    }


def main():
    groups = {group.__name__: group for group in (table, function, decisions, media)}
    for name in sys.argv[1:] or ["start", *groups]:
        if name == "start":
            in_new_folder(start)
            continue
        # The large input goes first, so that it and not the small one pays for the twins' imports.
        large, small = (
            in_new_folder(lambda size=size, name=name: measure(groups[name], size)) for size in (10, 1)
        )
        print(f"{groups[name].__doc__}\nSeconds for the command, then for its twin; small and large.")
        for verb in small:
            cells = (f"{each[verb][twin]:.2f}" for twin in (0, 1) for each in (small, large))
            print(f"| `{verb}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
