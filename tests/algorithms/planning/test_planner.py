"""The planner on a made-up clock, with made-up contenders whose costs it has to find out."""

import bisect
import heapq
import math
import random
from dataclasses import dataclass, field, replace

import pytest

from bakeoff.algorithms.planning import planner
from bakeoff.algorithms.planning.final_fits import FinalRung, MemberLadder, climb, seconds_for
from bakeoff.algorithms.planning.ladder import rungs_below
from bakeoff.algorithms.planning.state import FULL, Clock, Promotion, Rival, Score

JUDGING = 0.5
PROFILES = [
    pytest.param(range(200), id="few"),
    pytest.param(range(200, 3200), marks=pytest.mark.slow, id="many"),
]


@dataclass
class Family:
    """`bend` is how far its true costs depart from those that its ladder states."""

    rival: Rival
    full_seconds: float
    bend: float

    def cost(self, rung):
        return 1.0 if rung == FULL else self.rival.rung_costs[rung]

    def seconds(self, rung):
        return self.full_seconds * self.cost(rung) ** self.bend

    def ladder(self):
        best = (self.rival.full or self.rival.samples)[0]
        costs = [cost for cost in (*self.rival.rung_costs, 1.0, 4.0) if cost > self.cost(best.rung)]
        rungs = [
            FinalRung(1, cost * (best.seconds_in_full or best.seconds), math.log(cost)) for cost in costs
        ]
        kept = FinalRung(0, 0.0, math.log(self.cost(best.rung)))
        return MemberLadder(self.rival.name, 0.5, [kept, *rungs], rungs[-2] if rungs[1:] else rungs[0])


@dataclass
class World:
    families: list
    budget: float
    workers: int = 1
    noise: float = 0.0
    busy_from: float = math.inf
    slowdown: float = 1.0
    now: float = 0.0
    cancelled: float = 0.0
    steps: list = field(default_factory=list)

    def members(self):
        return [each.ladder() for each in self.families if each.rival.full or each.rival.samples]

    def clock(self):
        if math.isinf(self.budget):
            return Clock()
        kept = planner.seconds_to_keep(self.budget, JUDGING, self.members(), self.workers)
        return Clock(self.budget, self.budget - self.now - kept, 0.3)

    def search(self, most=2000):
        running, rng = [], random.Random(0)
        while len(self.steps) < most:
            clock = self.clock()
            if len(running) < self.workers and (
                step := planner.plan([f.rival for f in self.families], clock)
            ):
                heapq.heappush(running, self.begin(step, clock, rng))
            elif running:
                self.finish(*heapq.heappop(running))
            else:
                return self
        return self

    def begin(self, step, clock, rng):
        family = self.families[int(step.contender)]
        rival, number = family.rival, family.rival.started
        promotions = [*rival.promotions]
        if step.rung and (step.source is not None or step.start is not None):
            promotions.append(Promotion(number, number if step.source is None else step.source, step.rung))
        family.rival = replace(
            rival,
            started=number + 1,
            next_start=None if step.start == 0 else rival.next_start,
            lacks_default=rival.lacks_default and not step.is_default,
            promotions=promotions,
        )
        seconds = family.seconds(step.rung) * rng.lognormvariate(0, self.noise)
        seconds *= self.slowdown if self.now + seconds > self.busy_from else 1
        allowed = planner.allowance(step, clock)
        self.steps.append(step)
        return self.now + min(seconds, allowed), len(self.steps), step, number, self.now, seconds > allowed

    def finish(self, end, _, step, number, began, is_cancelled):
        self.now, seconds = end, end - began
        family = self.families[int(step.contender)]
        rival = family.rival
        ended = {"seconds": seconds, "is_cancelled": is_cancelled}
        family.rival = replace(
            rival,
            finished=rival.finished + 1,
            seconds=rival.seconds + seconds,
            promotions=[
                each._replace(**ended) if each.number == number else each for each in rival.promotions
            ],
            is_too_slow=is_cancelled and step.rung == 0,
        )
        self.cancelled += seconds * is_cancelled
        if not is_cancelled:
            luck = random.Random(number if step.source is None else step.source).random()
            loss = 1 + 0.02 * luck - 0.01 * math.log(family.cost(step.rung))
            in_full = seconds / family.cost(step.rung)
            kind = {0: rival.screens, FULL: rival.full}.get(step.rung, rival.samples)
            bisect.insort(kind, Score(loss, number, seconds, step.rung, step.start == 0, in_full))

    def shipped_work(self):
        """In the fits of all members, each as a share of a full trial's."""
        chosen = climb(self.members(), self.budget - self.now - JUDGING, self.workers)
        return sum(math.exp(rung.gain) for rung in chosen)


def made_up(seed, budget=None, *, is_exact=False):
    rng = random.Random(seed)
    usual_budget, rows, folds = 10 ** rng.uniform(0.7, 3), 10 ** rng.uniform(3, 7), rng.choice([1, 2, 5])
    families = []
    for place in range(rng.randint(1, 6)):
        power, effort = rng.choice([1, 1.4, 2]), rng.choice([0.4, 1])
        costs = [each.cost for each in rungs_below(rows, folds, 1000, effort, lambda n, p=power: n**p)]
        rival = Rival(
            name=str(place),
            parameters=4,
            rung_costs=costs,
            prefers_screens=bool(costs) and rng.random() < 0.8,
            next_start=0,
            lacks_default=True,
            screens=[],
            samples=[],
            full=[],
            least_gain=0.01,
        )
        bend = 1.0 if is_exact else rng.uniform(0.85, 1.15)
        lowest = usual_budget * 10 ** rng.uniform(-2.2, -0.5 if place else -1.4)
        families.append(Family(rival, lowest / (costs[0] if costs else 1) ** bend, bend))
    world = World(families, budget(usual_budget) if budget else usual_budget, rng.choice([1, 2, 4]))
    if not is_exact:
        world.noise, world.slowdown = rng.choice([0, 0.3]), rng.choice([1, 2, 4])
        world.busy_from = rng.uniform(0, usual_budget)
    return world


@pytest.mark.parametrize("seeds", PROFILES)
def test_it_ends_in_time_with_a_model_however_the_machine_slows(seeds):
    wasted, climbed = [], []
    for seed in seeds:
        world = made_up(seed).search()
        likeliest, members = world.families[0].rival, world.members()
        assert world.now <= world.budget - JUDGING + 1e-9, seed
        assert likeliest.screens or likeliest.full, seed
        left = world.budget - world.now - JUDGING
        assert seconds_for(members, climb(members, left, world.workers), world.workers) <= left + 1e-9, seed
        wasted.append(world.cancelled / world.budget / world.workers)
        climbed.append(any(each.rival.samples or each.rival.full for each in world.families))
    assert sum(wasted) / len(wasted) < 0.1
    assert sum(climbed) / len(climbed) > 0.95


@pytest.mark.parametrize("seeds", PROFILES)
@pytest.mark.slow
def test_three_times_the_budget_ships_more_work(seeds):
    """But for a few profiles in which it is spread over more members, and dearer ones."""
    ratios = []
    for seed in seeds[::2]:
        short, long = (made_up(seed, lambda usual, k=k: k * usual, is_exact=True).search() for k in (1, 3))
        ratios.append((long.shipped_work() + 1e-9) / (short.shipped_work() + 1e-9))
    assert sum(ratio < 0.999 for ratio in ratios) <= 0.02 * len(ratios)
    assert min(ratios) > 1 / 4


@pytest.mark.parametrize(("second_loss", "climber"), [(0.9, 1), (1.1, 0)])
def test_short_of_time_the_better_of_two_starting_points_climbs_first(second_loss, climber):
    default = Score(1.0, 0, 0.1, 0, True, 10.0)
    clock = Clock(10.0, 6.0, 0.3)
    rival = Rival(
        name="first",
        parameters=4,
        rung_costs=[0.01, 0.05],
        prefers_screens=True,
        lacks_default=True,
        started=1,
        finished=1,
        next_start=1,
        screens=[default],
    )
    look = planner.plan([rival], clock)
    assert (look.rung, look.start) == (0, 1)

    screens = sorted([default, Score(second_loss, 1, 0.1, 0, False, 10.0)])
    step = planner.plan([replace(rival, started=2, finished=2, next_start=2, screens=screens)], clock)
    assert (step.rung, step.source) == (1, climber)


def test_without_a_clock_the_costs_change_nothing():
    for seed in range(40):
        quick, slow = (made_up(seed, lambda _: math.inf) for _ in range(2))
        for place, family in enumerate(slow.families):
            family.full_seconds *= 1000 ** (place % 2)
        quick.workers = slow.workers = 1
        first, second = (
            [replace(step, seconds=0) for step in each.search(40).steps] for each in (quick, slow)
        )
        assert first == second, seed


def test_a_search_that_gains_nothing_more_ends_long_before_its_time():
    for seed in range(10):
        world = made_up(seed, lambda usual: 1e12, is_exact=True).search()
        assert planner.have_settled([each.rival for each in world.families]), seed
        assert len(world.steps) < 120 * len(world.families)


def test_a_search_without_declared_parameters_has_not_settled():
    assert not planner.have_settled([Rival(name="function", parameters=0)])


def test_the_second_contender_is_screened_before_the_first_climbs_and_climbs_first_if_better():
    def screened(name, loss):
        screen = Score(loss, 0, 1.0, rung=0, is_default=True, seconds_in_full=20.0)
        return replace(new, name=name, started=1, finished=1, screens=[screen], next_start=1)

    new = Rival(name="b", rung_costs=[0.05, 0.2], prefers_screens=True, next_start=0, lacks_default=True)
    assert planner.plan([screened("a", 0.5), new], Clock(100, 90)).contender == "b"
    for loss, first in (0.3, "b"), (0.6, "a"):
        step = planner.plan([screened("a", 0.5), screened("b", loss)], Clock(100, 90))
        assert (step.contender, step.rung) == (first, FULL)


def test_a_search_that_keeps_gaining_goes_on():
    scores = [Score(1 - number / 100, number, 1.0) for number in reversed(range(60))]
    rival = Rival(name="a", started=60, finished=60, full=scores, least_gain=0.01)
    assert planner.plan([rival], Clock(1000, 500))
    assert planner.plan([replace(rival, least_gain=0.5)], Clock(1000, 500)) is None


@pytest.mark.parametrize("seed", range(30))
def test_a_ladder_rises_in_rows_effort_and_cost(seed):
    rng = random.Random(seed)
    rows, folds = 10 ** rng.uniform(4.5, 7), rng.choice([1, 2, 5])
    rungs = rungs_below(rows, folds, 1000, 0.4, lambda n: n**1.4)
    for name in "rows", "effort", "cost":
        assert (values := [getattr(each, name) for each in rungs]) == sorted(values)
    assert {each.folds for each in rungs[1:]} == {folds} and rungs[-1].cost < 1


def test_the_weightier_member_climbs_first_and_fits_at_once_take_no_less_than_the_longest():
    kept, refit = FinalRung(0, 0, 0.0), FinalRung(1, 10, 0.02)
    members = [MemberLadder(name, weight, [kept, refit], refit) for name, weight in (("a", 0.3), ("b", 0.7))]
    assert climb(members, 9, cores=8) == [kept, kept]
    assert climb(members, 15, cores=1) == [kept, refit]
    assert climb(members, 15, cores=2) == climb(members, 15, cores=1, machines=2) == [refit, refit]


def test_a_leaders_screen_that_leaps_ahead_climbs_without_waiting():
    def step_after(loss):
        screens = [Score(loss, 2, 0.01, 0, False, 5.0), Score(1.0, 0, 0.01, 0, True, 1.0)]
        known = {"full": [Score(1.0, 1, 1.0)], "promotions": [Promotion(1, 0, FULL, 1.0)], "screens": screens}
        rival = Rival(name="a", rung_costs=[0.01], prefers_screens=True, started=3, finished=3, **known)
        return planner.plan([rival], Clock(100, 90))

    assert (step_after(0.5).rung, step_after(0.5).source) == (FULL, 2)
    assert step_after(0.99).rung == 0
