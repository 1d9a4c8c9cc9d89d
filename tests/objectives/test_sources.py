"""What counts in the fingerprint of a user's code, and what does not."""

import functools
import itertools
import random
import runpy
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bakeoff import objectives
from bakeoff.objectives.sources import fingerprint


def distance(x, centre=0):
    return abs(x - centre)


def closing_over(value):
    return lambda: value


class Plain:
    def __init__(self, centre):
        self.centre, self.calls, self.seen = centre, 0, []

    def __call__(self, x):
        self.calls += 1
        self.last = x
        self.seen.append(x)
        return distance(x, self.centre)


@dataclass(slots=True)
class Slotted:
    centre: float


def with_class_attribute(value):
    class Configured:
        centre = value

    return Configured


@pytest.mark.parametrize(
    "make",
    [
        closing_over,
        Plain,
        Slotted,
        with_class_attribute,
        lambda n: Plain(n).__call__,
        lambda n: functools.partial(distance, centre=n),
        lambda n: functools.cache(closing_over(n)),
        lambda n: lambda x, centre=n: x,
        lambda n: [lambda: 1, lambda: 2][n - 2],
        lambda n: eval(f"lambda: {n}"),
        lambda n: closing_over({"a": [{n}]}),
        lambda n: closing_over(SimpleNamespace(rate=n)),
        lambda n: closing_over(np.r_[np.zeros(2000), n, np.zeros(2000)]),
        lambda n: closing_over(pd.DataFrame({"a": ["x"] * 99 + [str(n)] + ["x"] * 99})),
        lambda n: closing_over(Path(f"{n}.csv")),
        lambda n: closing_over(KFold(n)),
        lambda n: make_pipeline(FunctionTransformer(closing_over(n)), Ridge()),
        lambda n: objectives.Estimator(Ridge(alpha=n)),
    ],
)
def test_a_changed_setting_counts_and_a_new_equal_object_does_not(make):
    assert fingerprint(make(2)) == fingerprint(make(2)) != fingerprint(make(3))


def test_globals_count_through_the_functions_that_use_them(monkeypatch):
    before = fingerprint(Plain(1))
    monkeypatch.setitem(globals(), "distance", lambda x, centre: x)
    assert fingerprint(Plain(1)) != before


def test_what_the_code_changes_as_it_runs_does_not_count():
    log, count, model, lock = [], 0, Ridge(), threading.Lock()
    rngs = random.Random(), np.random.default_rng()
    numbers = itertools.count()

    def objective(x):
        nonlocal count
        count += next(numbers) + 1
        log.append(objective)
        with lock:
            model.set_params(alpha=x).fit([[0], [1]], [each.random() for each in rngs])

    for each in (objective, Plain(1)):
        before = fingerprint(each)
        each(5)
        assert fingerprint(each) == before


SOURCE = '''
def objective(trial, *, k=1):
    """Words."""
    for a, b in [(1, None)]:
        print(f"{a['x']!r:>{k}} é{b:.2f}" "c", lambda: ...)
'''


def test_comments_and_docstrings_do_not_count():
    other = SOURCE.replace('"""Words."""', "# Others.")
    Path("one.py").write_text(SOURCE, encoding="utf-8")
    Path("other.py").write_text(other, encoding="utf-8")
    one, other = (runpy.run_path(file)["objective"] for file in ("one.py", "other.py"))
    assert fingerprint(one) == fingerprint(other)


def test_the_digest_is_the_same_in_every_process_and_version_of_python():
    """CI runs this on the oldest and the newest Python."""
    Path("mine.py").write_text(f"WORDS = {{'a', 'b', 'c'}}{SOURCE}    return WORDS", encoding="utf-8")
    program = (
        "import mine; from bakeoff.objectives import sources; print(sources.fingerprint(mine.objective))"
    )
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert printed.stdout.startswith("b475b0010fc2379d")


def scorer_with(cost):
    return make_scorer(lambda y, predicted: cost * np.mean(y != predicted))


@pytest.mark.parametrize(
    "make",
    [
        lambda n: pytest.importorskip("xgboost").DMatrix(np.eye(3), label=[0, 1, n]),
        lambda n: pytest.importorskip("lightgbm").Dataset(np.eye(3), label=[0, 1, n]),
        lambda n: pytest.importorskip("torch.utils.data").DataLoader(np.arange(n)),
        lambda n: FrozenEstimator(Ridge().fit(np.eye(3), [0, 1, n])),
        lambda n: make_column_selector(pattern="a" * n),
        scorer_with,
    ],
)
def test_what_a_librarys_object_holds_counts(make):
    assert fingerprint(make(2)) == fingerprint(make(2)) != fingerprint(make(3))
