"""Keywords, command options, the stored spec and the identity all come from one settings object."""

import dataclasses
import inspect
import json
import re
from pathlib import Path

import pytest

from bakeoff import objectives, studies
from bakeoff.objectives import registry
from bakeoff.objectives.problems.table.settings import TableSettings
from bakeoff.objectives.settings import fields_of


@pytest.mark.parametrize("kind", registry.SETTINGS)
def test_every_field_is_a_keyword_and_an_option(kind, cli):
    problem, settings = registry.load(registry.PROBLEMS[kind]), registry.load(registry.SETTINGS[kind])
    fields, shown = fields_of(settings), cli("tune", kind, "--help").out
    assert {each.name for each in dataclasses.fields(settings)} == {
        "decisions",
        *(each.name for each in fields),
    }
    keywords = list(inspect.signature(problem.__init__).parameters)[1:]
    assert sorted(keywords) == sorted(each.name for each in fields if not each.option.is_internal)
    for each in fields:
        assert (f"    {each.name} (" in problem.__doc__) != each.option.is_internal
        is_shown = all(spelling in shown for spelling in each.flag.split())
        assert is_shown or each.group or each.is_positional or not each.option.in_command


def test_settings_come_back_from_their_spec():
    Path("rows.csv").touch()
    options = objectives.ReadOptions(decimal=",")
    given = TableSettings(str(Path("rows.csv").absolute()), "y", drop=["a"], models=["svm"], options=options)
    back = TableSettings.from_spec(json.loads(json.dumps(given.spec())), contenders=["svm"])
    assert (back.spec(), back.options, back.drop, back.models) == (given.spec(), options, ["a"], ["svm"])


def test_a_field_that_an_old_study_lacks_counts_as_its_default():
    spec = TableSettings("rows.csv", "y").spec()
    older = {name: value for name, value in spec.items() if name != "group"}
    assert TableSettings.identity(older) == TableSettings.identity(spec)
    assert TableSettings.identity(older) != TableSettings.identity(spec | {"group": "shop"})


def test_a_list_may_be_given_in_parts_and_any_other_option_only_once(cli, make_table):
    make_table(rows=60).to_csv("rows.csv", index=False)
    tune = [
        "tune",
        "table",
        "rows.csv",
        "--target",
        "y",
        "--models",
        "ridge",
        "--trials",
        "1",
        "--workers",
        "0",
    ]
    assert "--trials is given 2 times" in cli(*tune, "--trials", 2, status=2).err
    assert "--no-ensemble is given 2 times" in cli(*tune, "--ensemble", "--no-ensemble", status=2).err
    cli(*tune, "--drop", "noise", "--drop", "kind")
    assert studies.load("rows").problem().settings.drop == ["kind", "noise"]


CALLED = [
    objectives.Table,
    objectives.Bandit,
    objectives.Log,
    objectives.Images,
    objectives.Audio,
    objectives.Function,
    objectives.Command,
    objectives.ab_test,
    objectives.plan_test,
    objectives.ReadOptions,
    studies.evaluate,
]


@pytest.mark.parametrize("called", CALLED, ids=lambda each: each.__name__)
def test_help_is_written_for_python(called):
    summary, arguments = called.__doc__.split("Example:")[0].split("Args:")
    assert summary.strip()
    assert "--" not in arguments
    assert "FILE" not in arguments
    assert "Python" not in arguments
    assert not any(name in arguments for name in ("later_costs", "costs_file", "decisions ("))


@pytest.mark.parametrize("called", CALLED, ids=lambda each: each.__name__)
def test_each_parameter_of_the_signature_has_a_type_and_its_default(called):
    arguments = called.__doc__.split("Args:\n")[1].split("\n\n")[0]
    entries = re.findall(r"^    (\w+) \(([^:\n]+)\): (.*(?:\n {8}.*)*)", arguments, re.MULTILINE)
    parameters = inspect.signature(called).parameters
    assert [name for name, _, _ in entries] == list(parameters)
    for name, kind, wrapped in entries:
        text = " ".join(wrapped.split())
        default = parameters[name].default
        assert "Any" not in kind
        if default is inspect.Parameter.empty:
            assert text.endswith(". Required.")
        elif default in (None, ()):
            assert kind.endswith(", optional")
        else:
            assert text.replace('"', "").endswith(f". Default: {default}.")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: objectives.Table("t.csv", "y", metrik="f1"),
            r"Table\(\) has no option 'metrik'. Did you mean 'metric'",
        ),
        (lambda: objectives.Table("t.csv", "y", metrics="f1"), "Did you mean 'metric'"),
        (lambda: objectives.Table("t.csv", "y", sheet=2), r"options=ReadOptions\(sheet=...\)"),
        (lambda: objectives.ReadOptions(sep=";"), r"ReadOptions\(\) has no option 'sep'.* 'separator'"),
        (lambda: objectives.ab_test("t.csv", arm="a"), r"ab_test\(\): missing .* 'outcome'"),
    ],
)
def test_a_wrong_call_names_what_was_called(call, message):
    with pytest.raises(TypeError, match=message):
        call()
