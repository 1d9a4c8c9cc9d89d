"""Words, config files and output, without running any program."""

import io
import json
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.objectives import Command, InputError
from bakeoff.objectives.problems.command.blocks import WholeLines, blocks_of
from bakeoff.objectives.problems.command.config import Config
from bakeoff.objectives.problems.command.curve import Curve
from bakeoff.objectives.problems.command.metrics import Metric, last_number, number_in, read_result
from bakeoff.objectives.problems.command.template import filled, spelt
from bakeoff.objectives.space_files.reading import read_space

SPACE = read_space({"x": [1], "m": [1], "amp": ["--amp", None]})


@pytest.mark.parametrize(
    ("words", "params", "expected"),
    [
        ("--x {x} --m {m} --v {amp}", {"x": -1e-5, "amp": None}, "--x -0.00001 --v"),
        ("--v --m={m} --set=m={m} m={m} {amp}", {"amp": "--amp"}, "--v --amp"),
        ("{args} ${x} {print} {seed}", {"x": True, "m": "{x}"}, "--x=True --m={x} ${x} {print} 7"),
        ("{m}-{x}", {"x": "{m}", "m": "{seed}"}, "{seed}-{m}"),
    ],
)
def test_values_take_their_places(words, params, expected):
    assert filled(words.split(), SPACE, params, {"seed": 7}) == expected.split()


def test_a_plain_argument_without_a_value_keeps_its_place():
    assert filled(["p", "{m}", "{x}", "{m}"], SPACE, {"x": 1}, {}) == ["p", "", "1"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("p {x} --set m={m} {n}", "as in --set=m="),
        ("p {x} {n} --out {trial_dir}/{m}", "would lose all of"),
        ("p {n} {x},{m}", "would lose all of"),
    ],
)
def test_a_word_that_cannot_be_left_out_cleanly_is_refused(words, message):
    optional = {"choices": [3], "only_if": {"x": 1}}
    space = {"x": {"choices": [1, 2]}, "m": optional, "n": optional}
    assert Command(["p", "{x}", "--betas={m},{n}"], space=space).name == "p"
    with pytest.raises(InputError, match=message):
        Command(words.split(), space=space)


def test_a_sweep_names_the_metric_and_the_direction():
    sweep = {"metric": {"name": "val_acc", "goal": "maximize"}, "parameters": {"x": {"values": [1, 2]}}}
    assert Command(["p", "{x}"], space=sweep).notes == ["The aim is to maximize val_acc."]


@pytest.mark.parametrize(
    ("words", "file"),
    [("./train", "train"), ("python -m pk.tr", "pk/tr.py"), ("python -m pk", "pk/__main__.py")],
)
def test_an_edit_of_the_program_changes_its_fingerprint(words, file):
    Path("pk").mkdir()
    found = []
    for text in "one", "one", "two":
        Path(file).write_text(text)
        found.append(Command([*words.split(), "{x}"], space={"x": [1]}).fingerprints())
    assert found[0] == found[1] != found[2]


def test_another_program_is_a_change_but_another_python_is_none():
    first, second, third = (
        Command([program, "p.py", "{x}"], space={"x": [1]}).fingerprints()
        for program in ("python", "env/bin/python3.12", "echo")
    )
    assert first == second != third


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_arrives_and_comes_back_exactly(number):
    assert float(spelt(number)) == number == number_in(last_number(f"loss: {number!r}."))


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        (["p", "--x", "{xx}"], {}, "never uses x"),
        (["p", "{x}", "--y", "{y}"], {}, "has {y}, but"),
        (["p", "{x}", "{config}"], {}, "go together"),
        (["p --x {x}"], {}, "one word"),
        ("p {x}", {}, "list of words"),
        (["p", "{x}"], {"metric": "loss=(.*"}, "no regular expression"),
        (["p", "{x}"], {"metric": r"(\d+) loss=(\S+)"}, "exactly one group"),
        (["p", "{x}"], {"metric": ["a", "b"], "direction": "maximize"}, "once for each"),
    ],
)
def test_a_mistake_is_refused_before_any_trial(words, options, message):
    with pytest.raises(InputError, match=message):
        Command(words, space={"x": [1]}, **options)


@pytest.mark.parametrize(
    ("metric", "name", "text", "expected"),
    [
        (r"val_loss=(\S+)", "val_loss", "val_loss=0.5, val_loss=tensor(.25)", [0.5, 0.25]),
        (r"Test loss:\s*([\d.]{1,9})", "Test loss", "Test loss: 3.", [3]),
        (r"(?P<top1>\d+)%", "top1", "91%", [91]),
        ("loss", "loss", "val_loss=9 train/loss 9 {'loss': 1e-3, 'loss_2': 9}", [0.001]),
        ("val/acc", "val/acc", "\r1% val/acc=0.1\r99% val/acc=0.2\r   \nval/acc: 0.3\n", [0.2, 0.3]),
        ("loss", "loss", "loss 0,5\nloss 1,234.5", [None, None]),
        ("loss", "loss", "- loss: 1 - val-loss: 9 val.loss=9\nSaved loss information\n│ loss │ 2 │", [1, 2]),
        ("eval-auc", "eval-auc", "[9]\teval-auc:0.7\ttrain-auc:0.99", [0.7]),
        ("time", "time", "time=1.5s time=950ms time: 1:23 time=1_000 time=1.5D-03", [1.5, *[None] * 4]),
    ],
)
def test_a_metric_finds_its_numbers(metric, name, text, expected):
    found = Metric.of(metric)
    assert (found.name, list(map(number_in, found.found_in(text)))) == (name, expected)


def test_the_last_number_is_no_part_of_a_word():
    assert last_number("score:-0.5\nsaved model_v2.pt in 3.5s to /info\n") == "-0.5"


def test_a_result_files_history_gives_the_last_of_each_key():
    history = [{"eval_loss": 3}, {"eval_loss": 2}, {"runtime": 9}]
    Path("r.json").write_text(json.dumps({"log": history}))
    assert read_result(Path("r.json"), ["log.eval_loss"]) == ([2], {"log.runtime": 9})


def test_a_redrawn_line_reaches_the_log_at_once_and_is_read_when_it_ends():
    chunks = iter([b"a\n\r1%", b"\r2%\r", b""])
    blocks = list(blocks_of(SimpleNamespace(read1=lambda _: next(chunks))))
    assert blocks == [b"a\n\r", b"1%\r2%\r", b"\n"]
    assert list(map(WholeLines().up_to, blocks)) == [b"a\n", b"", b"\r1%\r2%\r\n"]


@given(st.binary(max_size=50), st.integers(0, 20_000))
def test_blocks_lose_no_byte_and_stay_small(piece, times):
    blocks = list(blocks_of(io.BytesIO(content := piece * times)))
    assert b"".join(blocks) in (content, content + b"\n") and all(len(each) <= 2**18 for each in blocks)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([5, 4], [9, 7, 6, 5, 4]),
        ([6, 5], [9, 7, 6, 5]),
        ([9, 7], [9, 7]),
        ([8.8, 7.1], [8.8, 7.1]),
    ],
    ids=["goes on", "repeats a step", "begins anew", "begins anew with noise"],
)
def test_a_curve_follows_a_program_that_starts_again(after, expected):
    curve = Curve()
    list(curve.add(["9", "7", "6"]))
    curve.restart()
    list(curve.add(list(map(str, after))))
    assert curve.steps == dict(enumerate(expected))


def test_a_long_curve_keeps_few_steps():
    assert len(list(Curve().add(["1"] * 300_000))) < 6000


def copy_of(name, text, values):
    Path(name).write_text(text, encoding="utf-8-sig")
    Path("trial").mkdir()
    return Config(Path(name)).write(values, Path("trial"), {"seed": 3, "trial_dir": "T"}).read_text("utf-8")


VALUES = {"net.rate": 1e-5, "net.layers.1": [2], "a.b": "no"}
CHANGED = {"net": {"rate": 1e-5, "layers": [[1], [2]]}, "a.b": "no", "out": "T/é", "seed": 3}


@pytest.mark.parametrize(
    ("name", "text", "parse"),
    [
        (
            "c.yml",
            "net: {rate: 1, layers: [[1], [1]]}\na.b: x\nout: '{trial_dir}/é'\nseed: '{seed}'",
            yaml.safe_load,
        ),
        (
            "c.toml",
            'net = {rate = 1, layers = [[1], [1]]}\n"a.b" = 1\nout = "{trial_dir}/é"\nseed = "{seed}"',
            tomllib.loads,
        ),
        (
            "c.json",
            '{"net": {"rate": 1, "layers": [[1], 1]}, "a.b": 1, "out": "{trial_dir}/é", "seed": "{seed}"}',
            json.loads,
        ),
    ],
)
def test_a_config_gets_its_values_at_their_keys(name, text, parse):
    assert parse(copy_of(name, text, VALUES)) == CHANGED


def test_a_yaml_file_keeps_its_heading_and_the_tag_of_a_filled_text():
    written = copy_of("c.yaml", "# @package _global_\n\nout: !ref '{trial_dir}/x'", {})
    assert written == "# @package _global_\n\nout: !ref 'T/x'\n"


def test_the_rest_of_a_yaml_file_means_what_it_meant():
    text = "base: &b {x: 1, y: 2}\nown: {<<: *b, y: 3}\ntwin: *b\n"
    text += "keep: [1e-3, '1e-3', on, 010, '${base.x}']\nt: !include a"
    written = copy_of("c.yaml", text, {"own.x": 5, "base.y": 6})
    assert "keep: [1e-3, '1e-3', on, 010, '${base.x}']" in written and "!include" in written
    found = yaml.safe_load(written.replace("!include", ""))
    assert [found[key] for key in ("base", "own", "twin")] == [
        {"x": 1, "y": 6},
        {"x": 5, "y": 3},
        {"x": 1, "y": 2},
    ]
