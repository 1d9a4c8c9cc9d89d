import json
import time
from dataclasses import replace

import numpy as np
import optuna
import pandas as pd
import pytest

from bakeoff import studies
from bakeoff.algorithms.bandits.simulator import simulate, split
from bakeoff.objectives import Bandit, InputError, Int, timing
from bakeoff.objectives.contender import OutOfTime, Run
from bakeoff.objectives.problem import CompletedTrial, ContenderTrials, leading
from bakeoff.objectives.problems.bandit import contenders

SMALL = {"steps": 60, "episodes": 128}
_POINTS = np.random.default_rng(0).normal(size=(300, 2))
LABELLED = pd.DataFrame(_POINTS, columns=["x", "y"]).assign(
    colour=["red", "green", "blue"] * 100, side=np.where(_POINTS[:, 0] > 0, "right", "left")
)
KINDS = {
    "given": lambda: Bandit([0.1, 0.2, 0.5], **SMALL),
    "rare": lambda: Bandit({"b": 0.001, "a": 0.0}, delay=5, batch=4, **SMALL),
    "equal": lambda: Bandit([1, 1], **SMALL),
    "drawn": lambda: Bandit(12, prior=(4, 4), turnover=0.01, **SMALL),
    "drifting": lambda: Bandit([100, 103], rewards="gaussian", noise=5, drift=0.2, **SMALL),
    "linear": lambda: Bandit(3, features=2, **SMALL),
    "table": lambda: Bandit.from_table(LABELLED, target="side", **SMALL),
}


class StayWhileWinning:
    space = {"patience": Int(1, 5)}  # noqa: RUF012

    def __init__(self, arms, rng, patience=1):
        self.arms, self.patience, self.arm, self.losses = arms, patience, int(rng.integers(arms)), 0

    def choose(self):
        return self.arm

    def update(self, arm, reward):
        self.losses = 0 if reward else self.losses + 1
        if self.losses == self.patience:
            self.arm, self.losses = (arm + 1) % self.arms, 0


def searches_of(problem):
    def trials(contender):
        return [
            CompletedTrial(number, params, contender.evaluate(params).value, 0.01, {}, dict)
            for number, params in enumerate(contender.starts)
        ]

    tried = {name: trials(contender) for name, contender in problem.contenders.items()}
    return [
        ContenderTrials(name, sorted(each, key=lambda t: t.value), each[0]) for name, each in tried.items()
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_judged_and_rebuilt_from_its_spec(kind):
    problem = KINDS[kind]()
    searches = searches_of(problem)
    judgement = problem.judge(searches, Run())
    assert judgement.winner == leading(searches, "minimize").name
    for result in judgement.results.values():
        assert result.sealed.value == pytest.approx(result.search_score, rel=0.35, abs=0.01)
        assert result.extras["regret_p95"] >= 0
    assert {"Regret over time", "Reward over time"} <= {finding.title for finding in judgement.findings}
    spec = json.loads(json.dumps(problem.settings.spec()))
    again = Bandit.from_spec(spec, contenders=list(problem.contenders), data=problem.settings.source)
    assert again.fingerprints() == problem.fingerprints()
    assert again.contenders[judgement.winner].evaluate(judgement.model.params).value == min(
        search.best.value for search in searches
    )


@pytest.mark.parametrize("kind", ["given", "drifting", "linear"])
def test_contenders_are_plain_optuna_objectives(kind):
    for contender in KINDS[kind]().contenders.values():
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
        study.optimize(contender, n_trials=3)
        assert study.best_value == contender.evaluate(study.best_params).value


def test_gaussian_regret_follows_the_units():
    def regret(shift, scale):
        problem = Bandit([shift, shift + scale], rewards="gaussian", noise=2 * scale, **SMALL)
        return problem.contenders["ucb"].evaluate({"exploration": 1}).value

    assert regret(1e9, 50) == pytest.approx(50 * regret(0, 1))


def test_the_baseline_is_an_even_split():
    even = Bandit([0.1, 0.2, 0.6], steps=100, policies=["ucb"]).contenders["ab_test"]
    assert even.evaluate({}).value == pytest.approx(100 * 0.3, rel=0.01)


def test_sealed_episodes_are_not_the_searchs():
    problem = KINDS["given"]()
    ucb = problem.contenders["ucb"]
    search, sealed = (ucb.play({}, range(128), Run(), seed=seed) for seed in (None, problem.sealed.open()))
    assert abs(np.corrcoef(search.regrets, sealed.regrets)[0, 1]) < 0.3


@pytest.mark.parametrize("episodes", [1, 64, 129, 1000, 4096])
def test_blocks_cover_the_episodes(episodes):
    assert [number for block in split(range(episodes), 8) for number in block] == list(range(episodes))


def test_blocks_are_reported_and_the_deadline_is_kept():
    reported, ucb = [], Bandit([0.1, 0.5], steps=20).contenders["ucb"]
    assert ucb.evaluate({}, Run(report=reported.append)).value == pytest.approx(np.mean(reported))
    assert len(reported) == 8
    with pytest.raises(OutOfTime):
        ucb.evaluate({}, Run(deadline=time.monotonic() - 1))


@pytest.mark.parametrize("episodes", [1, 200, 1000])
def test_threads_change_no_report(episodes):
    def reports(threads):
        reported = []
        return ucb.evaluate({}, Run(threads, report=reported.append)), reported

    ucb = Bandit([0.1, 0.5], steps=20, episodes=episodes).contenders["ucb"]
    assert reports(1) == reports(2) == reports(5)


def test_compiling_does_not_use_up_a_trials_time(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[-1])
    monkeypatch.setattr(contenders, "Workspace", lambda *_, **__: clock.append(5.0))
    assert KINDS["given"]().contenders["ucb"].evaluate({}, Run(deadline=1.0)).value > 0


def test_a_late_verdict_measures_every_policy_on_fewer_episodes(monkeypatch):
    monkeypatch.setattr(timing, "GRACE_SECONDS", 600)
    problem, late = KINDS["given"](), Run(deadline=time.monotonic() - 1)
    searches = searches_of(problem)
    judgement, in_full = problem.judge(searches, late), problem.judge(searches, Run())
    assert judgement.is_hurried and "Time ran out" in judgement.warnings[-1]
    assert judgement.evidence.startswith("64 sealed") and in_full.evidence.startswith("256 sealed")
    for name, result in judgement.results.items():
        assert result.sealed.value == pytest.approx(in_full.results[name].sealed.value, rel=0.35)
    with pytest.raises(OutOfTime):
        problem.judge(searches, replace(late, to_beat=9.0))
    assert problem.judge([], late).model.name == "ab_test"


@pytest.mark.parametrize(("seconds", "episodes"), [(0, 0), (6, 64), (14, 128), (45, 256)])
def test_a_first_verdict_stops_when_time_is_up(monkeypatch, seconds, episodes):
    def slowly(environment, policy, episodes, *, check, **options):
        for _ in episodes:
            check()
            clock[0] += 1 / 32
        return simulate(environment, policy, episodes, **options)

    problem, clock = Bandit([0.1, 0.5], policies=["ucb"], **SMALL), [0.0]
    searches = searches_of(problem)
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(contenders, "simulate", slowly)
    judgement = problem.judge(searches, Run(deadline=seconds))
    assert clock[0] < seconds + timing.GRACE_SECONDS + 0.1
    assert judgement.model.name == "ucb" and judgement.is_hurried == (episodes < 256)
    assert [getattr(each.sealed, "units", 0) for each in judgement.results.values()] == [episodes] * 2


def test_the_regret_curve_ends_at_the_verdicts_score():
    problem = Bandit([10, 13], rewards="gaussian", noise=5, steps=30, episodes=1200, policies=["ucb"])
    searches = searches_of(problem)
    assert problem.sealed.looks == 0
    judgement = problem.judge(searches, Run())
    assert problem.sealed.looks == 1
    for curve in judgement.findings[0].series:
        sealed = judgement.results[curve.name].sealed
        assert (curve.y[-1], curve.low[-1], curve.high[-1]) == pytest.approx(
            (sealed.value, *sealed.interval), rel=1e-5
        )


def test_what_an_own_class_closes_over_is_part_of_the_study():
    def problem(arm):
        class Stubborn(StayWhileWinning):
            def choose(self):
                return arm

        return Bandit([0.1, 0.9], policies=[Stubborn])

    assert problem(0).fingerprints() == problem(0).fingerprints() != problem(1).fingerprints()


def test_only_known_arms_get_the_warning():
    def warned(problem):
        return any(
            "may not carry" in warning for warning in problem.judge(searches_of(problem), Run()).warnings
        )

    assert warned(KINDS["given"]())
    assert not warned(KINDS["drawn"]())


def test_arms_from_an_ab_table():
    table = pd.DataFrame({"arm": ["a"] * 4 + ["b"] * 4, "won": [0, 0, 0, 1, 1, 1, 0, 0], "spent": [1, 3] * 4})
    setting = Bandit.from_ab(table, arm="arm", outcome="won").settings
    assert (setting.arms, setting.steps) == ({"a": 0.25, "b": 0.5}, 8)
    setting = Bandit.from_ab(table, arm="arm", outcome="spent", steps=50).settings
    assert (setting.rewards, setting.noise, setting.steps) == ("gaussian", pytest.approx(np.sqrt(4 / 3)), 50)


def test_a_wide_table_is_projected():
    wide = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(200, 50))).add_prefix("f").assign(y=[0, 1] * 100)
    )
    assert Bandit.from_table(wide, target="y").simulation.features == 32


def test_own_policy_races_and_is_never_loaded_from_the_database():
    def problem(*policies):
        return Bandit([0.1, 0.9], policies=policies, steps=30, episodes=64)

    study = studies.tune(problem(StayWhileWinning), trials=4, progress=False)
    assert study.verdict.winner == "stay_while_winning"
    with pytest.raises(InputError, match="policy of your own"):
        studies.load("bandit").resume(trials=6)
    with pytest.raises(InputError, match="policy of your own"):
        studies.tune(problem("ucb"), trials=6, progress=False)
    study = studies.tune(problem(StayWhileWinning, "ucb"), trials=7, progress=False)
    assert len(study.verdict.contenders) == 3

    class Edited(StayWhileWinning):
        name = "stay_while_winning"

    with pytest.raises(InputError, match="stay_while_winning's code"):
        studies.tune(problem(Edited, "ucb"), trials=8, progress=False)


def test_own_policy_must_choose_an_arm():
    class Wild(StayWhileWinning):
        def choose(self):
            return 7

    with pytest.raises(ValueError, match="from 0 to 1, not 7"):
        Bandit([0.1, 0.9], policies=[Wild]).contenders["wild"].evaluate({})


@pytest.mark.parametrize(
    ("arms", "options", "message"),
    [
        ([0.5], {}, "2 to 1,000 arms, not 1"),
        ([0.5] * 1001, {}, "not 1,001"),
        (1, {}, "number of arms"),
        ([0.5, 1.5], {}, "from 0 to 1, not 1.5"),
        ([0.5, -0.1], {}, "not -0.1"),
        ([0.5, np.nan], {}, "not nan"),
        ([0.5, "x"], {}, "not 'x'"),
        ([0, np.inf], {"rewards": "gaussian"}, "not inf"),
        ([0, 1e9], {"rewards": "gaussian"}, "Raise --noise"),
        (2, {"steps": 0}, "steps must be"),
        (2, {"steps": 2.5}, "steps must be"),
        (2, {"steps": 10**7 + 1}, "10,000,000"),
        (2, {"steps": 10**400}, "10,000,000"),
        (4, {"min_probability": 0.3}, "from 0 to 0.25, not 0.3"),
        (2, {"action": "arm"}, "go together"),
        (2, {"episodes": 0}, "episodes must be"),
        (1000, {"steps": 10**7}, "an hour"),
        (2, {"delay": 1000}, "no reward is seen"),
        (2, {"batch": 0}, "batch must be"),
        (2, {"noise": 2}, "no noise"),
        (2, {"rewards": "poisson"}, "bernoulli, gaussian"),
        (2, {"prior": (1,)}, "two shapes"),
        (2, {"prior": (0, 1)}, "shape"),
        ([0.1, 0.2], {"turnover": 0.1}, "--random-arms"),
        ([0.1, 0.2], {"features": 2}, "Contexts need"),
        (2, {"features": 2, "drift": 0.1}, "cannot drift"),
        (2, {"policies": ["tompson"]}, "Did you mean 'thompson'"),
        (2, {"policies": ["linucb"]}, "needs contexts"),
        (2, {"policies": []}, "at least one"),
        (2, {"policies": [dict]}, "class with choose, update"),
        (2, {"policies": [StayWhileWinning], "turnover": 0.1}, "reset"),
        (2, {"policies": [StayWhileWinning], "features": 2}, "must take arms, features"),
    ],
)
def test_mistakes(arms, options, message):
    with pytest.raises(InputError, match=message):
        Bandit(arms, **options)


def test_a_verdict_without_a_sealed_episode_is_reported_and_then_completed(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(timing, "GRACE_SECONDS", -np.inf)
        judge = Bandit.judge
        patch.setattr(
            Bandit, "judge", lambda self, trials, run: judge(self, trials, replace(run, deadline=0))
        )
        study = studies.tune(Bandit([0.1, 0.5], policies="ucb", **SMALL), trials=3, progress=False)
    assert study.verdict.sentence.startswith("not enough evidence: time ran out")
    assert study.verdict.score is None and study.model.choose() in (0, 1)
    assert "time ran out" in study.report().read_text()
    assert study.resume(trials=3, progress=False).verdict.score > 0
