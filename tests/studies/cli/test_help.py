"""Every command's help can be read alone, and a mistyped option is answered with the right one."""

import re
import shlex

import pytest

from bakeoff.studies.cli.app import command_for
from bakeoff.studies.cli.helping import description_and_examples


def _commands_under(command, words):
    found = {" ".join(words): command}
    for name, verb in getattr(command, "commands", {}).items():
        found |= _commands_under(verb, [*words, name])
    return found


COMMANDS = _commands_under(command_for([]), ["bakeoff"])


def _parse(words):
    """Parse a command line as its verb would, without running the verb."""
    command = COMMANDS[words[0]]
    rest = words[1:]
    while hasattr(command, "commands"):
        command = command.commands[rest.pop(0)]
    command.make_context(command.name, rest)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_help_ends_with_examples_that_parse(name, cli):
    description, lines = description_and_examples(COMMANDS[name].help)
    assert len(description.split("\n\n")) == 2
    shown = cli(*name.split()[1:], "--help").out
    assert shown.splitlines()[-len(lines) - 1 :] == ["Example:", *(f"  {line}" for line in lines)]
    assert shown.count("Example:") == 1

    examples = "\n".join(lines).replace("\\\n", "").splitlines()
    assert 1 <= len(examples) <= 2
    for example in examples:
        assert example.startswith(name)
        _parse(shlex.split(example))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_described_for_the_command_line(name, cli):
    shown = cli(*name.split()[1:], "--help").out
    assert "Python" not in shown
    assert not re.search(r"<(str|int|float|path)\b", shown)
    for parameter in COMMANDS[name].params:
        assert parameter.help.endswith("."), parameter.name
        assert len(re.findall(r"\. ", parameter.help)) < 3, parameter.name


@pytest.mark.parametrize("words", [[], ["tune"]])
def test_the_list_of_verbs_cuts_no_summary_short(words, cli):
    listed = cli(*words, "--help").out.split("Commands:\n")[1]
    assert "..." not in listed
    assert listed.split()[0] in ("tune", "table")


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("--trails", "--trials"),
        ("--n-trials", "--trials"),
        ("--n_jobs", "--workers"),
        ("--Metric", "--metric"),
        ("--order_by", "--order-by"),
        ("--target-column", "--target"),
        ("--noensemble", "--no-ensemble"),
        ("--model=svm", "--models"),
    ],
)
def test_a_mistyped_option_gets_the_right_one(given, meant, cli):
    assert f"Did you mean '{meant}'?" in cli("tune", "table", "rows.csv", given, 5, status=2).err


def test_an_option_like_no_other_gets_no_guess(cli):
    message = cli("list", "--quux", status=2).err
    assert "There is no option '--quux'. See bakeoff list --help." in message
