import json
import math
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff import studies
from bakeoff.objectives import Choice, Float, InputError, Int
from bakeoff.objectives.space_files.reading import as_table, read_space

FILES = {
    "space.yaml": "sgd:\r\n  decay: {low: 1e-5, high: 1E-2, log: true, only_if: {kind: [sgd]}}\r\n"
    "kind: [adam, sgd]",
    "space.toml": 'sgd.decay = {low = 1e-5, high = 0.01, log = true, only_if.kind = "sgd"}\n'
    'kind = ["adam", "sgd"]',
    "space.JSON": """{"sgd.decay": {"min": 1e-5, "max": 0.01, "distribution": "log_uniform_values",
        "only_if": {"kind": "sgd"}}, "kind": {"values": ["adam", "sgd"]}}""",
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_space_and_ask_keeps_its_condition(name):
    Path(name).write_text(FILES[name], encoding="utf-8-sig")
    space = read_space(name)
    assert space.ranges == {"sgd.decay": Float(1e-5, 0.01, log=True), "kind": Choice(["adam", "sgd"])}
    asked = [studies.ask("a", space=None if turn else name).params for turn in range(8)]
    assert {(each["kind"], "sgd.decay" in each) for each in asked} == {("adam", False), ("sgd", True)}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({"value": 3}, Choice([3])),
        ({"values": [16, 32], "probabilities": [0.5, 0.5]}, Choice([16, 32])),
        ({"values": [[8, 8], [16]]}, Choice(["[8, 8]", "[16]"])),
        ({"min": 1, "max": 5}, Int(1, 5)),
        ({"min": 0, "max": 0.5}, Float(0, 0.5)),
        ({"distribution": "uniform", "min": 0, "max": 1}, Float(0, 1)),
        ({"distribution": "q_uniform", "min": 32, "max": 256, "q": 32}, Int(32, 256, step=32)),
        ({"distribution": "q_uniform", "min": 0, "max": 0.5, "q": 0.1}, Float(0, 0.5, step=0.1)),
        ({"distribution": "log_uniform", "min": -2, "max": 0}, Float(math.exp(-2), 1, log=True)),
        ({"distribution": "inv_log_uniform", "min": 0, "max": 2}, Float(math.exp(-2), 1, log=True)),
        ({"distribution": "q_log_uniform_values", "min": 2, "max": 64}, Int(2, 64, log=True)),
        ({"distribution": "q_log_uniform_values", "min": 8, "max": 32, "q": 8}, Choice([8, 16, 24, 32])),
        ({"distribution": "normal", "mu": 10, "sigma": 2}, Float(4, 16)),
    ],
)
def test_a_sweeps_parameter_keeps_its_meaning(written, expected):
    sweep = {"program": "train.py", "method": "bayes", "parameters": {"net": {"parameters": {"x": written}}}}
    assert read_space(sweep).ranges == {"net.x": expected}


def test_a_group_may_hold_a_parameter_that_is_named_like_a_key():
    assert read_space({"schedule": {"step": {"low": 1, "high": 3}}}).ranges == {"schedule.step": Int(1, 3)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: {choices: [x, y], only_if: {b: x}}\nb: {choices: [x], only_if: {a: x}}", "in a circle"),
        ("a: {choices: [x], only_if: {kynd: x}}\nkind: [x]", "Did you mean 'kind'"),
        ("a: {choices: [x], only_if: {b: z}}\nb: [x, y]", "but b is one of x, y"),
        ("a: {choices: [x], only_if: b}", "must name one other"),
        ("a: {lo: 1, hi: 2}", "a range has a low and a high"),
        ("a: {distribution: beta, min: 0, max: 1}", "distribution beta"),
        ("- a", "each parameter's name"),
        ("a: [x", "as UTF-8 YAML"),
        ("a: !!python/object/apply:os.getcwd []", "as UTF-8 YAML"),
        ("", "no parameters"),
    ],
)
def test_a_wrong_space_names_its_fault(text, message):
    Path("space.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_space("space.yaml")


keys = st.sampled_from(["low", "high", "choices", "min", "max", "values", "value", "q", "only_if", "a", "b"])
leaves = st.one_of(st.integers(-3, 9), st.floats(-9, 9), st.none(), st.sampled_from(["a", "b"]))
trees = st.recursive(
    leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner), max_leaves=6
)


@given(st.dictionaries(st.sampled_from(["a", "b"]), trees))
def test_any_space_is_refused_or_is_the_same_once_stored(table):
    space = None
    with suppress(InputError):
        space = read_space(table)
    assert space is None or read_space(json.loads(json.dumps(as_table(space)))) == space


def test_ask_follows_a_sweeps_goal_and_gives_lists_as_lists():
    sweep = {"metric": {"goal": "maximize"}, "parameters": {"layers": {"values": [[1, 2], [3]]}}}
    asked = [studies.ask("nets", space=sweep), studies.ask("nets")]
    assert all(each.params["layers"] in ([1, 2], [3]) for each in asked)
    assert studies.load("nets").summary()["directions"] == ["maximize"]
