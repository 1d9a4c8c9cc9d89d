"""Tune on a log, serve, log, and evaluate."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff import studies
from bakeoff.objectives import Bandit, BanditPolicy, InputError, load_model
from bakeoff.objectives.contender import Run

COLUMNS = {"action": "arm", "reward": "reward", "propensity": "probability"}
WORDS = [word for option, column in COLUMNS.items() for word in (f"--{option}", column)]
RATES = {"a": 0.1, "b": 0.2, "c": 0.5}
SMALL = {"steps": 100, "episodes": 64}


def make_log(rows=3000, seed=0, shares=(0.6, 0.3, 0.1)):
    rng = np.random.default_rng(seed)
    codes = rng.choice(3, rows, p=shares)
    log = pd.DataFrame({"arm": np.array(list(RATES))[codes], "probability": np.array(shares)[codes]})
    return log.assign(reward=(rng.random(rows) < log.arm.map(RATES)).astype(int))


def tastes(rows=1500, seed=0):
    """On a phone, a pays; at a desk, b."""
    rng = np.random.default_rng(seed)
    log = pd.DataFrame({"arm": rng.choice(["a", "b"], rows), "device": rng.choice(["phone", "desk"], rows)})
    rates = np.where((log.arm == "a") == (log.device == "phone"), 0.6, 0.1)
    return log.assign(age=rng.normal(40, 9, rows), probability=0.5, reward=(rng.random(rows) < rates) * 1)


def replayed(log, policy, **options):
    return studies.evaluate(log, **COLUMNS, policy=policy, estimators=["snips"], **options)


@pytest.mark.slow
def test_the_example_goes_round_twice_and_learns():
    example = runpy.run_path(str(Path(__file__).parents[4] / "examples" / "bandit_loop.py"))
    (_, first, early), (_, second, late) = example["run_loop"]()
    assert second < first
    for result, truth in [*early, *late]:
        assert result.value.interval[0] < truth < result.value.interval[1]


def test_a_study_on_a_log_exports_its_experience_and_is_evaluated_on_a_later_one(cli):
    make_log().to_csv("may.csv", index=False)
    make_log(seed=1).to_csv("june.csv", index=False)
    tune = [
        "tune",
        "bandit",
        "--log",
        "may.csv",
        *WORDS,
        "--steps",
        100,
        "--episodes",
        64,
        "--policies",
        "ucb",
    ]
    shown = json.loads(cli(*tune, "--min-probability", 0.1, "--trials", 3, "--json").out)
    # A tenth of the choices go to an arm that is 0.4 behind, and a tenth to one that is 0.3 behind.
    assert shown["score"] == pytest.approx(7, rel=0.12)
    assert float(shown["sentence"].split("0.1 or more costs ")[1].split()[0]) == pytest.approx(7, rel=0.12)
    cli("resume", "may-bandit", "--trials", 4)
    cli("export", "may-bandit", "-o", "policy.bakeoff")
    assert load_model("policy.bakeoff").probabilities() == pytest.approx({"a": 0.1, "b": 0.1, "c": 0.8})
    assert "destroy" in cli("trials", "may-bandit", "-o", "may.csv", status=2).err
    by_name, by_file = (
        json.loads(cli("evaluate", "june.csv", *WORDS, "--policy", policy, "--json").out)
        for policy in ("may-bandit", "policy.bakeoff")
    )
    assert by_name["value"] == by_file["value"]
    assert by_name["interval"][0] < 0.43 < by_name["interval"][1]
    assert by_name["rows_counted"] == pytest.approx(300, rel=0.15)
    assert f"{by_name['rows_counted']} of 3,000 rows counted" in by_name["headline"]


def test_less_evidence_leaves_more_to_regret():
    def regret(rows):
        problem = Bandit.from_log(make_log(rows), **COLUMNS, steps=200, episodes=512)
        return problem.contenders["thompson"].evaluate({}).value

    assert regret(30) > 1 > 20 * regret(3000)


def test_a_contextual_policy_starts_from_the_log_and_writes_one():
    problem = Bandit.from_log(tastes(), **COLUMNS, context=["device", "age"], **SMALL)
    aware, blind = (problem.contenders[name].evaluate({}).value for name in ("linucb", "thompson"))
    assert aware < 1 and 15 < blind < 30
    policy = BanditPolicy.from_json(problem.policy("linucb").to_json())
    decision = policy.decide({"device": "desk", "age": 30})
    assert decision == {"arm": "b", "probability": 1, "device": "desk", "age": 30}
    assert replayed(tastes(seed=1), policy).value.value == pytest.approx(0.6, abs=0.05)
    assert policy.fit(tastes(seed=1).eval("reward = 1 - reward")).choose(decision) == "a"


def test_numbered_arms_stay_numbers():
    make_log().replace({"a": 10, "b": 2, "c": 3}).to_csv("log.csv", index=False)
    assert Bandit.from_log("log.csv", **COLUMNS).policy("ucb", exploration=0).choose() == 3


def test_real_rewards_keep_their_units():
    log = make_log().assign(reward=lambda log: 1000 + 50 * log.reward + np.arange(3000) % 2 / 10)
    problem = Bandit.from_log(log, **COLUMNS, **SMALL)
    assert problem.settings.noise == pytest.approx(50 * np.sqrt(0.127), rel=0.06)
    assert problem.contenders["ab_test"].evaluate({}).value == pytest.approx(5000 * 0.7 / 3, rel=0.15)
    assert problem.policy("thompson").probabilities()["c"] > 0.999


def test_an_own_class_is_told_of_the_log_and_kept_to_the_floor():
    class Leader:
        def __init__(self, arms, rng):
            self.wins, self.pulls = np.zeros(arms), np.ones(arms)

        def choose(self):
            return int(np.argmax(self.wins / self.pulls))

        def update(self, arm, reward):
            self.wins[arm] += reward
            self.pulls[arm] += 1

    problem = Bandit.from_log(make_log(600), **COLUMNS, policies=Leader, min_probability=0.1, **SMALL)
    leader = problem.contenders["leader"]
    assert leader.without_floor().play({}, range(64), Run()).regrets.mean() < 0.1
    assert leader.evaluate({}).value == pytest.approx(7, rel=0.25)
    assert replayed(make_log(), Leader(3, None)).rows_counted > 200


def test_fit_is_what_updating_row_by_row_would_be_and_starts_afresh():
    log, fitted, taught = make_log(200), BanditPolicy("thompson", range(3)), BanditPolicy("thompson", "abc")
    taught.update(log.arm, log.reward)
    assert fitted.fit(make_log(seed=1)).fit(log).probabilities() == pytest.approx(taught.probabilities())
    with pytest.raises(InputError, match="'c' that is no arm"):
        BanditPolicy("ucb", "ab").fit(log)


def test_decisions_with_plain_numbers_are_a_log():
    policy, rng, log = (
        BanditPolicy("linucb", "ab", features=1, min_probability=0.2).seed(0),
        np.random.default_rng(0),
        [],
    )
    for x in rng.normal(size=600):
        log.append(decision := policy.decide([x]))
        decision["reward"] = int((decision.arm == "a") == (x > 0))
    assert replayed(log, policy).value.value > 0.6
    assert policy.fit(log).probabilities([2.0]) == pytest.approx({"a": 0.8, "b": 0.2})


@pytest.mark.parametrize(
    ("change", "is_known"),
    [
        (lambda log: log, True),
        (lambda log: log.sample(frac=1, random_state=0), True),
        (lambda log: log[1000:], True),
        (lambda log: pd.concat([make_log(500, seed=2), log, make_log(seed=1)]), True),
        (lambda log: make_log(seed=1), False),
    ],
)
def test_a_policy_is_never_credited_with_rows_that_it_has_learnt_from(change, is_known):
    policy = BanditPolicy.from_json(BanditPolicy("ucb", "abc").fit(make_log()).to_json())
    before, log = policy.to_json(), change(make_log())
    result = replayed(log, policy)
    assert (result.estimates == replayed(log, BanditPolicy("ucb", "abc")).estimates) == is_known
    assert policy.to_json() == before


def test_a_policy_knows_the_log_that_it_served():
    policy, log = BanditPolicy("ucb", "abc"), make_log(400)
    policy.update(log.arm, log.reward)
    assert "from no experience" in replayed(log, policy).notes[0]


def test_arms_that_the_log_lacks_cannot_be_judged():
    assert "never shows" in replayed(make_log(), BanditPolicy("ab_test", "abcd")).headline
    with pytest.raises(InputError, match="knows none of the actions"):
        replayed(make_log(), BanditPolicy("ucb", "xyz"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bts/men/men", "random/all/all"])
@pytest.mark.parametrize("context", [[], ["--context", "user_feature_0,position"]])
def test_forty_clicks_are_not_enough_evidence(cli, real_data, name, context):
    path = real_data / "obd" / f"{name}.csv.gz"
    words = [
        "--action",
        "item_id",
        "--reward",
        "click",
        "--propensity",
        "propensity_score",
        *context,
        "--json",
    ]
    tune = [
        "tune",
        "bandit",
        "--log",
        path,
        "--name",
        "obd",
        "--trials",
        8,
        "--steps",
        1000,
        "--episodes",
        128,
    ]
    assert json.loads(cli(*tune, *words).out)["sentence"].startswith("not enough evidence")
    result = json.loads(cli("evaluate", path, "--policy", "obd", *words).out)
    assert result["headline"].startswith("not enough evidence") and result["rows_counted"] < 200
