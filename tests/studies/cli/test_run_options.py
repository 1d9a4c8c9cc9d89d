import pytest

from bakeoff.objectives import registry
from bakeoff.studies.cli.app import command_for


@pytest.mark.parametrize("kind", registry.SETTINGS)
def test_every_kind_takes_the_options_of_a_run(kind):
    verb = command_for(["tune", kind]).commands["tune"].commands[kind]
    flags = [flag for option in verb.params for flag in option.opts]
    for flag in ("--trials", "--time", "--seed", "--sampler", "--pruner", "--space", "--workers", "--from"):
        assert flags.count(flag) == 1, flag
