"""Words, config files and output, without running any program."""

import io
import json
import tomllib
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.objectives import Command, InputError
from bakeoff.objectives.problems.command.blocks import blocks_of
from bakeoff.objectives.problems.command.config import Config
from bakeoff.objectives.problems.command.curve import Curve
from bakeoff.objectives.problems.command.metrics import Metric, last_number, number_in
from bakeoff.objectives.problems.command.template import filled, spelt
from bakeoff.objectives.space_files.reading import read_space

SPACE = read_space({"x": [1], "m": [1], "amp": ["--amp", None]})


@pytest.mark.parametrize(
    ("words", "params", "expected"),
    [
        ("--x {x} --m {m} --v {amp}", {"x": -1e-5, "amp": None}, "--x -0.00001 --v"),
        ("--v --m={m} --w m={m} {amp}", {"amp": "--amp"}, "--v --w --amp"),
        ("{args} ${x} {print} {seed}", {"x": True, "m": "{x}"}, "--x=True --m={x} ${x} {print} 7"),
        ("{m}-{x}", {"x": "{m}", "m": "{seed}"}, "{seed}-{m}"),
    ],
)
def test_values_take_their_places(words, params, expected):
    assert filled(words.split(), SPACE, params, {"seed": 7}) == expected.split()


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
    ],
)
def test_a_metric_finds_its_numbers(metric, name, text, expected):
    found = Metric.of(metric)
    assert (found.name, list(map(number_in, found.found_in(text)))) == (name, expected)


def test_the_last_number_is_no_part_of_a_word():
    assert last_number("score:-0.5\nsaved model_v2.pt in 3.5s to /info\n") == "-0.5"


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
