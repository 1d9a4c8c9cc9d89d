"""Studies that plain Optuna made."""

import json
import math
from pathlib import Path

import optuna
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
THEIRS = ("--storage", "theirs.db")


def hill(trial):
    x = trial.suggest_float("x", -5, 5)
    trial.set_constraint("left", x - 1)
    return -((x - 2) ** 2)


@pytest.fixture
def theirs():
    storage, sampler = optuna.storages.RDBStorage("sqlite:///theirs.db"), optuna.samplers.RandomSampler(0)
    one = optuna.create_study(storage=storage, study_name="hill", direction="maximize", sampler=sampler)
    one.set_metric_names(["height"])
    one.set_user_attr("by", "them")
    one.optimize(hill, n_trials=6)
    one.tell(one.ask(), -math.inf)
    one.ask()
    two = optuna.create_study(storage=storage, study_name="two", directions=["maximize"] * 2, sampler=sampler)
    two.optimize(lambda trial: (trial.suggest_float("a", 0, 1), trial.suggest_float("b", 0, 1)), n_trials=5)
    optuna.create_study(storage=storage, study_name="empty")
    before = Path("theirs.db").read_bytes()
    yield one, two
    assert Path("theirs.db").read_bytes() == before
    assert [file.name for file in Path().glob("theirs*")] == ["theirs.db"]


def test_they_are_listed_shown_and_reported_without_a_byte_written(cli, theirs):
    one, two = theirs
    listed = json.loads(cli("list", "--json", *THEIRS).out)
    assert [(each["name"], each["kind"]) for each in listed] == [
        (at, "optuna") for at in ("empty", "hill", "two")
    ]
    shown = json.loads(cli("show", "hill", "--json", *THEIRS).out)
    assert (shown["search_score"], shown["contenders"][0]["params"]) == (one.best_value, one.best_params)
    assert "the best height of 7 trials" in cli("show", "hill", *THEIRS).out
    front = json.loads(cli("show", "two", "--json", *THEIRS).out)["pareto"]
    assert {each["number"] for each in front} == {each.number for each in two.best_trials}
    assert len(json.loads(cli("trials", "two", "--json", *THEIRS).out)) == 5
    for name in ("hill", "two", "empty"):
        cli("show", name, *THEIRS)
        cli("report", name, *THEIRS)
        assert Path(f"{name}.html").stat().st_size > 10_000
    assert studies.load("hill", storage="theirs.db").optuna["objective"].best_value == one.best_value
    for words in (["resume", "hill"], ["delete", "hill", "--yes"]):
        assert "only reads it" in cli(*words, *THEIRS, status=2).err
    cli("explain", "hill", *THEIRS, status=2)


def test_a_function_goes_on_from_copies_of_their_trials(theirs):
    def tune(trials, **options):
        origin = {"start_from": "hill", "from_storage": "theirs.db"}
        return studies.tune(objectives.Function(hill, **options), trials=trials, progress=False, **origin)

    with pytest.raises(InputError, match="aims to maximize"):
        tune(9, direction="minimize")
    tune(9)
    study = tune(10)
    ours = study.optuna["hill"]
    assert [(at.params, at.value, at.constraints, at.datetime_start) for at in ours.trials[:6]] == [
        (at.params, at.value, at.constraints, at.datetime_start) for at in theirs[0].trials[:6]
    ]
    assert study.trials.state[6:].tolist() == ["failed", "failed", "complete", "complete"]
    assert (study.verdict.direction, ours.metric_names, ours.user_attrs) == (
        "maximize",
        ["height"],
        {"by": "them"},
    )
    assert study.verdict.search_score >= theirs[0].best_value


def test_ours_and_theirs_share_a_database_and_a_name(any_database):
    url = any_database.replace("mysql://", "mysql+pymysql://")
    studies.tune(
        objectives.Function(lambda trial: 0), name="first", trials=1, storage=any_database, progress=False
    )
    optuna.create_study(storage=url, study_name="hill").optimize(hill, n_trials=8)
    assert studies.names(storage=any_database) == ["first", "hill"]
    for trials in (9, 10):
        options = {"trials": trials, "storage": any_database, "start_from": "hill", "progress": False}
        assert len(studies.tune(objectives.Function(hill), **options).trials) == trials
    assert len(optuna.load_study(storage=url, study_name="hill").trials) == 8
