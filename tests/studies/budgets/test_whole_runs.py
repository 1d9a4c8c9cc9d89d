"""The search and the final fits together, within one budget of simulated time."""

import numpy as np
import pytest

from bakeoff import studies
from bakeoff.storage import artifacts


def tune(problem, **options):
    return studies.tune(problem, workers=0, **options)


def rows_of(study):
    """The rows of each shipped fit."""
    return [fit.rows for member in study.model.members for fit in member.predictors]


def test_a_table_too_large_for_full_trials_ships_from_a_lower_rung_and_a_longer_run_climbs(table, family):
    problem = table(12_000, family(screens=True), cv=3)
    study = tune(problem, time=10)
    leader = study.summary()["contenders"][0]
    assert leader["name"] == "first"
    assert leader["rows"] == 2263
    assert "complete" not in set(study.trials.query("contender == 'first'").state)
    assert study.verdict.is_hurried
    assert "of the 12,000 rows" in study.verdict.warnings[0]

    longer = tune(problem, time=1000, trials=len(study.trials) + 1)
    assert longer.optuna["first"].trials[-1].state.name == "COMPLETE"
    assert rows_of(longer) == [12_000]
    assert not longer.verdict.is_hurried


def test_in_time_a_fit_on_a_sample_has_the_latest_rows(table, family):
    study = tune(table(12_000, family(screens=True), cv=3, shuffle=False, order_by="step"), time=10)
    (fit,) = study.model.members[0].predictors
    assert fit.rows < 12_000
    assert fit.latest > 11_900


def test_a_contender_with_time_only_for_its_lowest_rung_is_screened_out(table, family):
    problem = table(12_000, family("first", 1e-4, screens=True), family("second", screens=True), cv=3)
    study = tune(problem, time=7)
    assert study.verdict.winner == "first"
    assert list(study.verdict.screened) == ["second"]


def test_the_fits_of_the_two_best_trials_are_stored(table, family):
    study = tune(table(1000, family()), time=600, trials=5, pruner="none")
    ranked = sorted(study.optuna["first"].trials, key=lambda trial: trial.value)
    stored = study.stored.read(artifacts.names, study.stored.record.id, "fits/")
    assert set(stored) == {f"fits/first/{trial.number}" for trial in ranked[:2]}


def test_a_short_resume_keeps_its_trials_and_the_better_model(table, family, capsys):
    problem = table(1000, family(seed_gain=0.2))
    first = tune(problem, trials=2, time=600).verdict
    study = tune(problem, time=4)
    assert study.verdicts == [first]
    assert len(rows_of(study)) == 8
    assert len(study.trials) > 2
    assert "the earlier one and its model stay" in capsys.readouterr().err


def test_more_trials_without_a_clock_keep_the_final_fits_of_a_run_with_time(table, family):
    problem = table(200, family(seed_gain=0.2))
    assert len(rows_of(tune(problem, trials=1))) == 3
    assert len(rows_of(tune(problem, trials=2, time=600))) == 8
    for trials in (3, 4):
        study = tune(problem, trials=trials)
        assert len(study.verdicts) == trials
        assert len(rows_of(study)) == 8


def test_a_verdict_that_a_busy_machine_hurried_gives_way_on_the_same_trials(table, family, clock):
    problem = table(1000, family())
    judge = problem.judge

    def judge_on_a_busy_machine(searches, run):
        clock.slowdown = 1000
        return judge(searches, run)

    problem.judge = judge_on_a_busy_machine
    assert tune(problem, trials=1, time=10).verdict.is_hurried
    study = tune(problem, trials=1)
    assert [verdict.is_hurried for verdict in study.verdicts] == [True, False]
    assert rows_of(study) == [1000]


@pytest.mark.parametrize(
    "seed", [*range(2), *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 40))]
)
def test_any_run_ships_a_model_within_its_budget(table, family, clock, seed):
    rng = np.random.default_rng(seed)
    budget = 10 ** rng.uniform(0, 2.5)
    families = []
    for name in ("first", "second"):
        seconds_a_row = budget * 10 ** rng.uniform(-5.5, -3.5)
        is_booster, screens = rng.random(2) < 0.5
        families.append(family(name, seconds_a_row, is_booster=is_booster, screens=bool(screens)))
    rows = rng.choice([1000, 8000])
    study = tune(table(rows, *families, cv=3), time=budget)
    assert study.model.members
    assert clock.elapsed <= budget
