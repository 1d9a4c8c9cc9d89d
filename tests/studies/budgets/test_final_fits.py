"""What ships in so many simulated seconds, from trials that are given.

Unless a test says otherwise, a fit takes a second for 1,000 rows.
"""

import math
import time
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bakeoff.objectives.contender import OutOfTime, Run
from bakeoff.objectives.problem import CompletedTrial, ContenderTrials
from bakeoff.objectives.supervised.shipping.choosing import Chooser
from bakeoff.objectives.supervised.shipping.shipment import ship

ALL_ROWS = 12_000
UNSEALED_ROWS = 9800
FOLD_ROWS = 6533
LOWEST_ROWS = 2263
"""Those of rung 0, and of rung 1, which is scored on all three folds."""


class Searched:
    """A table whose families have each had one trial of their default, in full or on `rung`."""

    def __init__(self, clock, problem, families, rung):
        self.clock = clock
        self.problem = problem
        self.names = [family.name for family in families]
        self.searches = [self._search(name, rung) for name in self.names]
        self.seconds_used = 0.0

    def _search(self, name, rung):
        contender = self.problem.contenders[name]
        found = contender.evaluate({}, Run(rung=rung))
        trial = CompletedTrial(0, contender.defaults, found.value, 0, found.details, lambda: found.arrays)
        trial = replace(trial, fits=found.fits)
        if rung is None:
            return ContenderTrials(name, [trial], default=trial)
        if rung == 0:
            return ContenderTrials(name, [], default=None, screens=[trial])
        return ContenderTrials(name, [], default=None, samples=[trial])

    def ship(self, seconds, *, after=None, ensemble=True, threads=1):
        """`after` is the shipment of the stored verdict."""
        run = Run(threads, deadline=time.monotonic() + seconds)
        if after:
            run = replace(run, to_beat=after.recipe.search_score, earlier_gain=after.gain)
        contenders = self.problem.contenders
        chooser = Chooser(self.problem.validation, contenders, self.names, ensemble)
        stand_in = contenders[self.names[-1]]
        began = self.clock.elapsed
        try:
            return ship(self.problem.opened(), chooser, self.searches, run, stand_in=stand_in)
        finally:
            self.seconds_used = self.clock.elapsed - began


@pytest.fixture
def searched(clock, table):
    def make(*families, rung=None, rows=ALL_ROWS):
        return Searched(clock, table(rows, *families, cv=3), families, rung)

    return make


def rows_of(shipment):
    """The rows of each shipped fit, by member."""
    return {member.family: [fit.rows for fit in member.predictors] for member in shipment.members}


def rates_of(shipment):
    """The learning rate of each round of a lone booster."""
    (member,) = shipment.members
    (fit,) = member.predictors
    return fit.rates


def test_a_member_is_fitted_on_all_rows_if_the_time_allows(searched, family):
    study = searched(family())
    shipment = study.ship(13)
    assert rows_of(shipment) == {"first": [ALL_ROWS]}
    assert study.seconds_used == pytest.approx(12)
    assert not shipment.warnings
    assert not shipment.is_hurried


def test_part_of_the_time_is_left_for_scoring_and_storing(searched, family):
    study = searched(family())
    study.ship(12.2)
    assert study.seconds_used == 0


@pytest.mark.parametrize(("seconds", "rows"), [(4, 3222), (10, 3222), (11, UNSEALED_ROWS), (40, ALL_ROWS)])
def test_a_member_from_a_sample_gets_as_many_rows_as_the_time_allows(searched, family, seconds, rows):
    shipment = searched(family(screens=True), rung=1).ship(seconds)
    assert rows_of(shipment) == {"first": [rows]}
    assert shipment.is_hurried == (rows < ALL_ROWS)


def test_a_warning_gives_the_rows_of_a_member_that_lacks_some(searched, family):
    shipment = searched(family(screens=True), rung=1).ship(4)
    assert shipment.warnings == ["The time allowed first 3,222 of the 12,000 rows. Resume with more."]


@pytest.mark.parametrize(("most_rows", "is_warned"), [(10_200, False), (10_400, True)])
def test_a_lack_of_under_5_percent_of_the_rows_is_no_hurry(searched, family, most_rows, is_warned):
    shipment = searched(family(screens=True, max_rows=lambda shape: most_rows), rung=1).ship(11)
    assert rows_of(shipment) == {"first": [UNSEALED_ROWS]}
    assert any("The time allowed" in warning for warning in shipment.warnings) == is_warned
    assert shipment.is_hurried == is_warned


@pytest.mark.parametrize("seconds", [11, 0, -60])
def test_without_time_for_a_fit_the_trials_own_fits_ship_with_their_score(searched, family, seconds):
    study = searched(family())
    shipment = study.ship(seconds)
    assert rows_of(shipment) == {"first": pytest.approx([FOLD_ROWS] * 3, abs=1)}
    assert shipment.sealed == pytest.approx(study.searches[0].best.arrays()["sealed"])
    assert study.seconds_used == 0


@pytest.mark.parametrize(("seconds_to_repeat", "is_stored"), [(0.14, False), (0.16, True)])
def test_only_fits_that_are_slow_to_repeat_are_stored(searched, family, seconds_to_repeat, is_stored):
    study = searched(family(seconds_a_row=seconds_to_repeat / ALL_ROWS))
    assert bool(study.searches[0].best.fits) == is_stored


def test_the_best_screen_ships_alone_if_nothing_has_climbed(searched, family):
    study = searched(family(screens=True), family("second", screens=True), rung=0)
    assert rows_of(study.ship(1)) == {"first": [LOWEST_ROWS]}
    assert study.seconds_used == 0


def test_the_next_second_goes_to_the_weightiest_member(searched, family):
    rows = rows_of(searched(family(), family("second")).ship(13))
    assert rows["first"] == [ALL_ROWS]
    assert rows["second"] == pytest.approx([FOLD_ROWS] * 3, abs=1)


def test_every_member_gets_all_rows_before_any_gets_more_fits(searched, family):
    rows = rows_of(searched(family(seed_gain=0.01), family("second")).ship(25))
    assert rows == {"first": [ALL_ROWS], "second": [ALL_ROWS]}


def test_a_member_that_gained_rows_gains_weight_by_the_square_root(searched, family):
    study = searched(family(screens=True), family("second", 0.01, screens=True), rung=1)
    before = study.ship(0).recipe.blend.weights
    shipment = study.ship(11)
    after = shipment.recipe.blend.weights
    assert rows_of(shipment) == {"first": [UNSEALED_ROWS], "second": [LOWEST_ROWS] * 3}
    assert after[0] / after[1] == pytest.approx(
        before[0] / before[1] * math.sqrt(UNSEALED_ROWS / LOWEST_ROWS)
    )
    assert sum(after) == pytest.approx(sum(before))


def test_a_blend_leaves_out_a_member_that_has_neither_fits_nor_time(searched, family):
    study = searched(family(), family("second", 0.01, stores_trials=False))
    assert study.ship(100).winner == "first"
    assert rows_of(study.ship(140)).keys() == {"first", "second"}


def test_more_cores_do_not_admit_a_member_whose_one_fit_is_too_slow(searched, family, clock):
    study = searched(family(), family("second", 0.01, stores_trials=False))
    clock.slowdown = 0
    assert study.ship(100, threads=2).winner == "first"


def test_a_leader_without_fits_or_time_gives_way_to_the_next_with_a_warning(searched, family):
    shipment = searched(family("first", 0.01, stores_trials=False), family("second")).ship(13)
    assert rows_of(shipment) == {"second": [ALL_ROWS]}
    assert shipment.warnings == ["There was no time to train first, which led the search. Resume with more."]
    assert shipment.is_hurried


def test_a_first_verdict_may_overrun_a_little_rather_than_ship_an_untuned_model(searched, family):
    study = searched(family(stores_trials=False))
    assert rows_of(study.ship(10)) == {"first": [ALL_ROWS]}
    assert "this is an untuned first" in study.ship(9).warnings[0]


def test_only_the_weightiest_member_may_overrun(searched, family, clock):
    study = searched(family(stores_trials=False), family("second", 1e-4, stores_trials=False))
    clock.slowdown = 1.25
    assert rows_of(study.ship(14)) == {"first": [ALL_ROWS]}
    assert study.seconds_used == pytest.approx(15)


def test_a_first_verdict_that_begins_late_still_fits_a_quick_blend(searched, family):
    study = searched(family("first", 1e-5), family("second", 1e-5))
    assert rows_of(study.ship(-60)) == {"first": [ALL_ROWS], "second": [ALL_ROWS]}


@pytest.mark.parametrize(("seconds", "winner"), [(5, "first"), (0, "second")])
def test_without_any_trial_the_first_contender_ships_untuned_or_else_the_stand_in(
    searched, family, seconds, winner
):
    study = searched(family(screens=True), family("second", 1e-6))
    study.searches = []
    shipment = study.ship(seconds)
    assert shipment.winner == winner
    assert shipment.warnings[0].startswith("The time was too short for a tuned model")
    assert shipment.is_hurried


def test_on_a_machine_twice_as_slow_a_fit_is_cancelled_and_the_trials_fits_ship(searched, family, clock):
    study = searched(family())
    clock.slowdown = 2
    shipment = study.ship(13)
    assert rows_of(shipment) == {"first": pytest.approx([FOLD_ROWS] * 3, abs=1)}
    assert shipment.sealed == pytest.approx(study.searches[0].best.arrays()["sealed"])
    assert shipment.is_hurried


def test_on_a_machine_twice_as_slow_the_members_lose_fits_evenly(searched, family, clock):
    study = searched(family(seed_gain=0.2), family("second", seed_gain=0.2))
    assert [len(fits) for fits in rows_of(study.ship(200)).values()] == [8, 8]
    clock.slowdown = 2
    assert [len(fits) for fits in rows_of(study.ship(200)).values()] == [4, 4]


def test_a_fit_that_cannot_end_in_time_is_not_begun(searched, family, clock):
    study = searched(family(), family("second"))
    clock.slowdown = 2
    study.ship(25)
    assert study.seconds_used == pytest.approx(24)


def test_a_cancelled_member_without_stored_fits_leaves_the_blend(searched, family, clock):
    study = searched(family(), family("second", stores_trials=False))
    clock.slowdown = 2
    shipment = study.ship(25)
    assert rows_of(shipment) == {"first": [ALL_ROWS]}
    assert len(shipment.recipe.blend.weights) == 1
    assert shipment.is_hurried


@pytest.mark.parametrize(("seconds", "fits"), [(35, 3), (60, 5), (100, 8), (1e6, 8)])
def test_more_time_buys_up_to_eight_fits_to_average(searched, family, seconds, fits):
    rows = rows_of(searched(family(seed_gain=0.2)).ship(seconds))
    assert len(rows["first"]) == fits


def test_a_lone_booster_ships_one_fit_at_down_to_a_quarter_of_its_rate(searched, family):
    study = searched(family(is_booster=True))
    usual = rates_of(study.ship(28))
    slowest = rates_of(study.ship(1e6))
    assert set(usual) == {0.1}
    assert set(slowest) == {0.025}
    assert sum(slowest) == pytest.approx(sum(usual), rel=0.01)


def test_a_boosters_fits_times_its_rounds_stay_within_15_times_a_trials(searched, family):
    shipment = searched(family(is_booster=True), family("second")).ship(1e6)
    booster = shipment.members[0]
    assert len(booster.predictors) > 1
    assert booster.effort > 1
    assert len(booster.predictors) * booster.effort <= 15


@pytest.fixture
def paced(searched, family, clock):
    """The rates of a booster that goes from a sample to 9,800 rows in 21 s. At 0.1 it would take 19.5 s."""
    study = searched(family(is_booster=True), rung=1)

    def rates_at(slowdown):
        clock.slowdown = slowdown
        shipment = study.ship(21)
        assert rows_of(shipment) == {"first": [UNSEALED_ROWS]}
        assert study.seconds_used < 21
        return rates_of(shipment)

    return rates_at


def test_a_booster_raises_its_rate_on_a_machine_twice_as_slow_and_gets_as_far(paced):
    usual = paced(1)
    hurried = paced(2)
    assert len(hurried) == pytest.approx(len(usual) / 2, rel=0.02)
    assert sum(hurried) == pytest.approx(sum(usual), rel=0.02)


def test_a_booster_with_time_to_spare_lowers_its_rate_to_half(paced):
    assert min(paced(0.1)) == 0.05


def test_a_booster_far_behind_ships_the_trees_that_it_has_at_a_rate_of_04(paced):
    usual = paced(1)
    hurried = paced(6)
    assert max(hurried) == 0.4
    assert sum(hurried) < 0.7 * sum(usual)


def test_a_booster_that_gets_less_than_half_as_far_as_its_trial_ships_the_trials_fit(searched, family, clock):
    study = searched(family(is_booster=True), rung=1)
    clock.slowdown = 30
    assert rows_of(study.ship(21)) == {"first": [LOWEST_ROWS]}


def test_a_booster_on_a_slow_machine_leaves_the_next_one_its_share(searched, family, clock):
    study = searched(family(is_booster=True), family("second", is_booster=True), rung=1)
    clock.slowdown = 2
    assert rows_of(study.ship(30)) == {"first": [UNSEALED_ROWS], "second": [UNSEALED_ROWS]}
    assert study.seconds_used < 30


def test_more_cores_fit_more_members_unless_each_needs_the_whole_machine(searched, family, clock):
    side_by_side = searched(family(), family("second"))
    in_turn = searched(family(is_thread_safe=False), family("second", is_thread_safe=False))
    clock.slowdown = 0  # The simulated clock would add up the work of all threads.
    assert rows_of(side_by_side.ship(15, threads=2))["second"] == [ALL_ROWS]
    assert rows_of(in_turn.ship(15, threads=2))["second"] != [ALL_ROWS]


@pytest.mark.parametrize("seconds", [0, 13, 35])
def test_a_shorter_run_on_the_same_trials_does_not_replace_the_model(searched, family, seconds):
    study = searched(family(seed_gain=0.2))
    stored = study.ship(100)
    with pytest.raises(OutOfTime):
        study.ship(seconds, after=stored)


def test_a_run_that_loses_fits_to_a_slow_machine_does_not_replace_the_model(searched, family, clock):
    study = searched(family(seed_gain=0.2))
    stored = study.ship(100)
    clock.slowdown = 2
    with pytest.raises(OutOfTime):
        study.ship(100, after=stored)


def test_a_model_that_lost_fits_to_a_slow_machine_gives_way_to_one_with_more(searched, family, clock):
    study = searched(family(seed_gain=0.2))
    clock.slowdown = 4
    stored = study.ship(100)
    assert len(rows_of(stored)["first"]) == 2
    clock.slowdown = 1
    assert len(rows_of(study.ship(60, after=stored))["first"]) == 5


def test_a_longer_run_replaces_a_hurried_model(searched, family):
    study = searched(family(screens=True), rung=1)
    stored = study.ship(4)
    assert rows_of(study.ship(11, after=stored)) == {"first": [UNSEALED_ROWS]}


def test_a_hurried_run_replaces_the_model_if_its_trial_is_far_better(searched, family):
    stored = searched(family("second")).ship(100)
    shipment = searched(family(), family("second")).ship(0, after=stored, ensemble=False)
    assert shipment.winner == "first"
    assert shipment.is_hurried


def test_a_later_run_neither_overruns_nor_ships_an_untuned_model(searched, family):
    stored = searched(family("second")).ship(100)
    study = searched(family(stores_trials=False))
    with pytest.raises(OutOfTime):
        study.ship(10, after=stored)
    assert study.seconds_used == 0


TRAITS = st.fixed_dictionaries(
    {
        "seconds_a_row": st.sampled_from([1e-6, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2]),
        "is_booster": st.booleans(),
        "seed_gain": st.sampled_from([0.0, 0.2]),
    }
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(first=TRAITS, second=TRAITS, rung=st.sampled_from([None, 0, 1, 2]))
def test_the_final_fits_end_in_time_at_any_cost_and_speed(searched, family, clock, first, second, rung):
    clock.slowdown = 1
    study = searched(family(screens=True, **first), family("second", screens=True, **second), rung=rung)
    for seconds in (1, 3, 10, 30, 100, 1000):
        for slowdown in (0.5, 1, 2):
            clock.slowdown = slowdown
            shipment = study.ship(seconds)
            assert all(member.predictors for member in shipment.members)
            if slowdown <= 1:
                assert study.seconds_used <= seconds
            else:  # The first fit of a first verdict may overrun, and is then cancelled at its next check.
                assert study.seconds_used <= 1.04 * (1 + 1.15 * seconds)
