"""`decide` with available arms, several places and keys, and what `evaluate` makes of its log."""

import copy
import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives import BanditPolicy, InputError
from bakeoff.objectives.problems.bandit import cohorts
from bakeoff.objectives.problems.bandit.rules import CONTEXTUAL, RULES

RATES = {"a": 0.1, "b": 0.3, "c": 0.3, "d": 0.6}
COLUMNS = {"action": "arm", "reward": "reward", "propensity": "probability"}


def taught(name="thompson", **settings):
    policy = BanditPolicy(name, list(RATES), features=1, **settings).seed(0)
    for arm, rate in RATES.items():
        rewards = (np.arange(10) < 10 * rate).astype(int)
        policy.update([arm] * 10, rewards, [context_of(policy)] * 10 if context_of(policy) else None)
    return policy


def context_of(policy):
    return [0.5] if policy.name in CONTEXTUAL else None


@pytest.mark.slow
@pytest.mark.parametrize("name", RULES)
def test_each_place_is_filled_as_often_as_its_probability_says(name):
    policy, draws = taught(name, min_probability=0.05), 700
    is_keyed = name in ("thompson", "ucb", "epsilon_softmax")
    counts, logged = Counter(), {}
    for draw in range(draws):
        ranked = policy.decide(
            context_of(policy), available=["a", "b", "c"], k=2, key=draw if is_keyed else None
        )
        assert len({each.arm for each in ranked} - {"d"}) == 2
        for each in ranked:
            counts[each["position"], each.arm] += 1
            logged.setdefault((each["position"], each.arm), []).append(each.probability)
    assert len(counts) == 6
    for cell, count in counts.items():
        chance = np.mean(logged[cell])
        assert abs(count / draws - chance) < 3.5 * np.sqrt(chance * (1 - chance) / draws)
        assert min(logged[cell]) >= 0.05
    offered = policy.probabilities(context_of(policy), available=["a", "b", "c"])
    assert offered == pytest.approx({arm: logged[1, arm][0] for arm in "abc"} | {"d": 0})


@pytest.mark.parametrize("name", RULES)
def test_all_arms_available_is_the_plain_policy(name):
    policy = taught(name, min_probability=0.01)
    plain = policy.probabilities(context_of(policy))
    assert policy.probabilities(context_of(policy), available=RATES.keys()) == pytest.approx(plain)


def test_ucb_counts_the_rewards_of_arms_that_are_not_available():
    policy = BanditPolicy("ucb", "abc")
    policy.update(["a"] * 2 + ["b"] * 20 + ["c"] * 5000, [0] * 2 + [1] * 20 + [0] * 5000)
    policy.update(["a"] * 2, [0, 0])
    assert policy.choose() == policy.choose(available=["a", "b"]) == "a"


@pytest.mark.parametrize("name", RULES)
def test_a_key_keeps_its_arm_through_learning_saving_and_other_arms_going(name):
    policy = taught(name, min_probability=0.1)
    context = context_of(policy)
    first = [policy.decide(context, key=person) for person in range(60)]
    assert len({each.arm for each in first}) > 2
    policy.update(["a"] * 500, [1] * 500, context and [context] * 500)
    policy.add("new")
    policy = BanditPolicy.from_json(policy.to_json())
    for person, before in enumerate(first):
        again = policy.decide(context and [-3.0], key=str(person))
        assert (again.arm, again.probability) == (before.arm, before.probability)
        assert json.loads(again["available_arms"]) == list(RATES)
        assert policy.choose(context, available={before.arm, "a", "new"}, key=float(person)) == before.arm
    assert policy.choose(context, available=["new"], key=0) == "new"
    assert policy.choose(context, key=0) == first[0].arm


def test_newcomers_get_what_has_been_learnt():
    policy = taught()
    policy.decide(key="early")
    policy.update(["a"] * 500, [1] * 500)
    assert {policy.choose(key=person) for person in range(50)} == {"a"}


def test_copies_agree_on_a_new_key():
    policy = taught("ab_test")
    other = copy.copy(policy).seed(1)
    assert all(policy.choose(key=person) == other.choose(key=person) for person in range(50))


def test_the_earliest_keys_are_forgotten(monkeypatch):
    monkeypatch.setattr(cohorts, "MAX_KEYS", 20)
    monkeypatch.setattr(cohorts, "_MAX_COHORT", 5)
    policy = taught()
    arms = [policy.choose(key=person) for person in range(100)]
    assert sum(len(each["contexts"]) for each in policy.state()["cohorts"]) == 25
    assert [policy.choose(key=person) for person in range(100)] == arms


def test_fewer_arms_than_places_and_retired_arms():
    policy = taught()
    policy.retire("a")
    (only,) = policy.decide(available=["a", "b"], k=3)
    assert (only.arm, only.probability, only["position"]) == ("b", 1, 1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"available": []}, "No arm is available"),
        ({"available": ["e"]}, "no arm 'e'"),
        ({"available": "ab"}, "list of arms"),
        ({"available": {"a": False}}, "list of arms"),
        ({"k": 0}, "from 1 up"),
        ({"k": 1.5}, "from 1 up"),
        ({"key": float("nan")}, "one person"),
        ({"key": ""}, "one person"),
    ],
)
def test_mistakes(keywords, message):
    with pytest.raises(InputError, match=message):
        taught().decide(**keywords)


@pytest.fixture(scope="module")
def log():
    """The best arm is in stock half of the time, so chance earns (0.325 + 0.2333) / 2."""
    policy, rng, rows = (
        BanditPolicy("epsilon_greedy", list(RATES), params={"epsilon": 0.6}).seed(0),
        np.random.default_rng(0),
        [],
    )
    for visit in range(2500):
        key = f"user {visit // 3}" if visit % 2 else None
        for each in policy.decide(available=None if visit % 4 < 2 else ["a", "b", "c"], k=2, key=key):
            rows.append(each | {"reward": int(rng.random() < RATES[each.arm])})
            policy.update(each.arm, rows[-1]["reward"])
    return pd.DataFrame(rows)


@pytest.mark.parametrize(
    ("policy", "truth", "estimators"),
    [
        ("uniform", (0.325 + 0.7 / 3) / 2, None),
        ({"a": 0.2, "d": 0.8}, (0.5 + 0.1) / 2, ["ips"]),
        ({"d": 1.0}, (0.6 + 0.7 / 3) / 2, None),
    ],
)
def test_evaluate_chooses_among_what_was_available(log, policy, truth, estimators):
    log.to_csv("log.csv", index=False)
    result = studies.evaluate("log.csv", **COLUMNS, position="position", policy=policy, estimators=estimators)
    assert result.reliable
    for name in "ips", result.estimator:
        low, high = result.estimates[name].interval
        # Three standard errors. benchmarks/experiments.py measures how often the interval itself holds.
        assert abs(result.estimates[name].value - truth) < 0.77 * (high - low) < 0.1


@pytest.mark.parametrize(
    "spell", [list, np.array, "|".join, ", ".join, lambda arms: "{" + ",".join(arms) + "}"]
)
def test_spellings_of_the_available_arms(log, spell):
    own = log.drop(columns="available_arms")
    own["stock"] = [spell(json.loads(cell)) if isinstance(cell, str) else None for cell in log.available_arms]
    found = studies.evaluate(own, **COLUMNS, available="stock", estimators=["ips"])
    assert found.value == studies.evaluate(log, **COLUMNS, estimators=["ips"]).value


def test_an_action_that_was_not_available_is_refused(log):
    with pytest.raises(InputError, match="lacks that row's action"):
        studies.evaluate(log.assign(available_arms='["a"]'), **COLUMNS)
    with pytest.raises(InputError, match="'spoilt' on row 1"):
        studies.evaluate(log.assign(available_arms=["spoilt", *log.available_arms[1:]]), **COLUMNS)


def test_rows_of_one_draw_are_one_unit(log):
    once = studies.evaluate(log, **COLUMNS, estimators=["ips"]).value.interval
    thrice = studies.evaluate(pd.concat([log] * 3), **COLUMNS, estimators=["ips"]).value.interval
    assert np.ptp(thrice) == pytest.approx(np.ptp(once), rel=0.1)


@pytest.mark.slow
def test_a_learner_is_replayed_among_what_was_available(log):
    result = studies.evaluate(
        log, **COLUMNS, policy=BanditPolicy("thompson", list(RATES)), estimators=["ips"]
    )
    # d and then b or c; without d, both b and c.
    assert result.value.value == pytest.approx((0.45 + 0.3) / 2, abs=0.04)


@pytest.mark.parametrize("cell", ['["a", "b", "c"]', None])
def test_a_learner_that_prefers_an_arm_that_was_never_shown_cannot_be_judged(cell):
    rows = pd.DataFrame({"arm": ["a", "b"] * 500, "probability": 0.5, "reward": [0, 1, 1, 0] * 250})
    rows["available_arms"] = ['["a", "b"]'] + [cell] * 999
    assert not studies.evaluate(rows, **COLUMNS, policy=BanditPolicy("ucb", "abc")).reliable


def test_other_columns_of_those_names_mean_nothing(log):
    plain = log[["arm", "probability", "reward"]]
    wanted = studies.evaluate(plain, **COLUMNS, estimators=["ips"]).estimates
    named = plain.assign(available_arms=3, draw_id=log.index // 100)
    assert studies.evaluate(named, **COLUMNS, estimators=["ips"]).estimates == wanted
    assert (
        studies.evaluate(log, **COLUMNS, estimators=["ips"], drop=["available_arms", "draw_id"]).estimates
        == wanted
    )


def test_a_salt_parts_two_experiments():
    first, second = (BanditPolicy("ab_test", "ab", salt=salt) for salt in ("checkout", "search"))
    second = BanditPolicy.from_json(second.to_json())
    assert second.salt == "search"
    assert 0.4 < np.mean([first.choose(key=key) == second.choose(key=key) for key in range(400)]) < 0.6


def test_a_tuned_policy_is_scored_among_what_was_available(log):
    problem = objectives.Log(log, **COLUMNS, position="position", policies=["epsilon_greedy_linear"])
    study = studies.tune(problem, trials=3, workers=0, progress=False)
    rows = {row["name"]: row for row in study.summary()["contenders"]}
    assert rows["epsilon_greedy_linear"]["reliable"]
    assert rows["epsilon_greedy_linear"]["score"] == pytest.approx((0.6 + 0.3) / 2, abs=0.08)
