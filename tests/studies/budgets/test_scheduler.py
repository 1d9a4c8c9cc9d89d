"""Why a search ends and what it leaves for the verdict, in simulated time."""

import math
import time
from types import SimpleNamespace

import pytest

from bakeoff import studies
from bakeoff.algorithms.planning import planner
from bakeoff.objectives import Function
from bakeoff.objectives.errors import InputError
from bakeoff.studies.runs import supervisor
from bakeoff.studies.search import scheduler
from bakeoff.studies.search.scheduler import Ending
from bakeoff.studies.workers import worker

TO_FINISH = 0.3
"""What every run keeps to store its verdict and leave."""
TO_PREPARE = 2
"""What the check of a family on 200 rows takes before the search, at 0.01 s a row."""
TO_JUDGE = 0.51
"""What the verdict on a table of 1,000 rows takes besides its fits."""


@pytest.fixture
def search(clock, monkeypatch):
    """Tunes a problem, and gives the study with all that the scheduler answered."""
    turns = []
    clocks = []
    plan = planner.plan

    def recorded_turn(job, history):
        turns.append(scheduler.next_turn(job, history))
        return turns[-1]

    def recorded_plan(rivals, planners_clock):
        clocks.append((time.monotonic(), planners_clock))
        return plan(rivals, planners_clock)

    monkeypatch.setattr(supervisor, "next_turn", recorded_turn)
    monkeypatch.setattr(worker, "next_turn", recorded_turn)
    monkeypatch.setattr(planner, "plan", recorded_plan)

    def tune(problem, **options):
        end = time.monotonic() + options.get("time", math.inf)
        study = studies.tune(problem, workers=0, **options)
        *earlier_turns, ending = turns
        kept = [end - now - planners_clock.left for now, planners_clock in clocks]
        return SimpleNamespace(study=study, turns=earlier_turns, ending=ending, kept=kept)

    return tune


@pytest.fixture
def bowl(clock):
    """A function that takes 10 s."""

    def bowl(trial):
        clock.work(10)
        return (trial.suggest_float("x", -5, 5) - 2) ** 2

    return Function(bowl, repeats=0)


def test_it_ends_at_the_number_of_trials_though_time_is_left(search, bowl):
    done = search(bowl, trials=3, time=1000)
    assert done.ending == Ending.TRIALS
    assert len(done.study.trials) == 3


@pytest.mark.parametrize(("seconds", "trials"), [(30.2, 2), (30.4, 3), (39, 3)])
def test_it_ends_when_no_further_trial_fits_in_the_time(search, bowl, clock, seconds, trials):
    done = search(bowl, time=seconds)
    assert done.ending == Ending.TIME
    assert done.study.trials.state.tolist() == ["complete"] * trials
    assert clock.elapsed == 10 * trials


@pytest.mark.parametrize(("timeout", "trials"), [(1e-9, 1), (20, 2), (21, 3)])
def test_a_timeout_lets_a_trial_finish_but_starts_no_other(search, bowl, timeout, trials):
    done = search(bowl, timeout=timeout)
    assert done.ending == Ending.TIME
    assert done.study.trials.state.tolist() == ["complete"] * trials


def test_it_ends_when_every_point_has_been_tried(search):
    done = search(Function(lambda trial: trial.suggest_int("n", 1, 3)), time=1000)
    assert done.ending == Ending.SPENT
    assert sorted(done.study.trials.params_n) == [1, 2, 3]


def test_it_ends_after_ten_failures_in_a_row(search, clock):
    def broken(trial):
        clock.work(1)
        return trial.suggest_float("x", 0, 1) / 0

    with pytest.raises(InputError, match="10 failed"):
        search(Function(broken), time=1000)
    assert clock.elapsed == 10


def test_it_ends_when_a_trial_stops_the_study(search):
    def stopping(trial):
        if trial.number == 2:
            trial.study.stop()
        return trial.suggest_float("x", 0, 1)

    done = search(Function(stopping), time=1000, trials=9)
    assert done.ending == Ending.STOPPED
    assert len(done.study.trials) == 3


def test_it_ends_on_convergence_if_asked_to(search, bowl):
    done = search(bowl, time=1000, until_converged=True)
    assert done.ending == Ending.CONVERGED


def test_a_long_search_settles_says_so_and_gives_the_final_fits_all_they_can_use(
    search, table, family, clock, capsys
):
    done = search(table(200, family(seed_gain=0.2)), time=36_000)
    assert done.ending == Ending.SETTLED
    assert len(done.study.optuna["first"].trials) == 30
    assert "can no longer tell further gains" in capsys.readouterr().err
    assert len(done.study.model.members[0].predictors) == 8
    assert clock.elapsed < 10


def test_a_number_of_trials_runs_on_past_settling(search, table, family):
    done = search(table(200, family()), time=36_000, trials=34)
    assert done.ending == Ending.TRIALS


def test_without_a_time_budget_no_trial_has_a_deadline(search, bowl):
    done = search(bowl, trials=2)
    assert {turn.allowance for turn in done.turns} == {math.inf}


def test_a_functions_trials_may_take_all_the_time_that_is_left(search, bowl):
    done = search(bowl, time=25)
    assert done.kept == pytest.approx([TO_FINISH] * len(done.kept))
    assert done.turns[-1].allowance == pytest.approx(15 - TO_FINISH)
    assert done.turns[-1].ends_the_search


@pytest.mark.parametrize(("seconds", "kept"), [(100, 30), (50, 0.4 * 50)])
def test_up_to_40_percent_is_kept_to_repeat_a_functions_best_trial(search, clock, seconds, kept):
    def slow(trial):
        clock.work(10)
        return trial.suggest_float("x", 0, 1)

    done = search(Function(slow, repeats=2), time=seconds)
    assert done.kept[-1] == pytest.approx(TO_FINISH + kept)


def test_a_function_gets_one_trial_however_small_the_budget(search, bowl):
    done = search(bowl, time=0.01)
    assert done.turns[0].allowance == 1
    assert done.ending == Ending.TIME
    assert len(done.study.trials) == 1


def test_slow_reading_leaves_the_study_a_quarter_of_its_budget(search, bowl, clock):
    search(bowl, time=100, started=time.monotonic() - 500)
    assert clock.elapsed == 20


@pytest.mark.parametrize(
    ("seconds", "kept"),
    [
        pytest.param(1000, TO_JUDGE + 1.15 * 40, id="all that the highest rung needs"),
        pytest.param(100, 0.3 * 100, id="30% to go beyond all rows"),
        pytest.param(30, TO_JUDGE + 1.15 * 10, id="one fit on all rows"),
        pytest.param(14, 0.8 * 14, id="80% for the weightiest member"),
    ],
)
def test_what_is_kept_for_a_member_that_takes_10_s_on_all_rows(search, table, family, seconds, kept):
    done = search(table(1000, family(seconds_a_row=0.01)), time=TO_PREPARE + seconds, trials=3)
    assert done.kept[0] == pytest.approx(TO_FINISH + TO_JUDGE, abs=0.01)
    assert done.kept[-1] == pytest.approx(TO_FINISH + kept, abs=0.01)


@pytest.mark.parametrize(("seconds", "kept"), [(60, TO_JUDGE + 1.15 * 20), (40, 0.5 * 40)])
def test_up_to_half_is_kept_to_fit_two_such_members_on_all_rows(search, table, family, seconds, kept):
    problem = table(1000, family("first", 0.01), family("second", 0.01))
    done = search(problem, time=2 * TO_PREPARE + seconds, trials=4)
    assert done.kept[-1] == pytest.approx(TO_FINISH + kept, abs=0.01)
