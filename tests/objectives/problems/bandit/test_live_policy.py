import json
import pickle
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.algorithms.bandits.simulator import interpret
from bakeoff.objectives import Bandit, BanditPolicy, InputError
from bakeoff.objectives.contender import Run
from bakeoff.objectives.model import model_from_bytes
from bakeoff.objectives.problems.bandit.rules import CONTEXTUAL, RULES

events = st.lists(
    st.tuples(st.sampled_from("abc"), st.floats(0, 1), st.tuples(*[st.floats(-3, 3)] * 2)), max_size=12
)
CONTEXT = (0.5, -1.0)


def fresh(name, **params):
    return BanditPolicy(name, "abc", params=params, features=2)


def taught(name, **settings):
    policy = BanditPolicy(name, "abc", features=2, **settings)
    policy.update(list("aabbcc"), [1, 0, 1, 1, 0, 0], np.random.default_rng(0).normal(size=(6, 2)))
    return policy


@given(st.sampled_from(list(RULES)), st.sampled_from([0, 0.1]), events)
def test_a_batch_equals_its_single_updates(name, forgetting, history):
    single, batch = (fresh(name, forgetting=forgetting) for _ in range(2))
    for event in history:
        single.update(*event)
    batch.update(*(zip(*history, strict=True) if history else ([], [], [])))
    assert single.to_json() == batch.to_json()
    assert sum(batch.probabilities(CONTEXT).values()) == pytest.approx(1)


@pytest.mark.parametrize("least", [0, 0.2])
@pytest.mark.parametrize("name", RULES)
def test_choices_follow_the_logged_probabilities(name, least):
    policy = taught(name, min_probability=least).seed(0)
    chances, decisions = policy.probabilities(CONTEXT), [policy.decide(CONTEXT) for _ in range(1500)]
    assert min(chances.values()) >= least
    assert all(each.probability == chances[each.arm] for each in decisions)
    for counts in (
        Counter(policy.choose(CONTEXT) for _ in range(1500)),
        Counter(each.arm for each in decisions),
    ):
        assert {arm: counts[arm] / 1500 for arm in "abc"} == pytest.approx(chances, abs=0.04)


@pytest.mark.parametrize("name", RULES)
def test_arms_come_and_go_without_disturbing_the_others(name):
    policy = taught(name)
    policy.add("d")
    policy.update("d", 1, CONTEXT)
    assert list(policy.probabilities(CONTEXT)) == list("abcd")
    policy.retire("d")
    policy = pickle.loads(pickle.dumps(policy))
    policy.update("d", 1, CONTEXT)  # It was on its way.
    assert policy.probabilities(CONTEXT) == pytest.approx(taught(name).probabilities(CONTEXT))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p.add("a"), "name of its own"),
        (lambda p: p.add("d"), "to 0.25"),
        (lambda p: p.retire("z"), "no arm"),
    ],
)
def test_a_refused_change_of_arms_changes_nothing(change, message):
    policy = taught("ucb", min_probability=0.3)
    with pytest.raises(InputError, match=message):
        change(policy)
    assert policy.to_json() == taught("ucb", min_probability=0.3).to_json()


def test_threads_lose_no_reward_while_arms_change():
    def serve(thread):
        for visit in range(300):
            policy.update(policy.decide().arm, 1)
            policy.update("a", 0)
            (policy.retire if visit % 2 else policy.add)(thread)

    policy, interval = fresh("softmax"), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        list(ThreadPoolExecutor(4).map(serve, range(4)))
    finally:
        sys.setswitchinterval(interval)
    memory = policy.state()["memory"]
    assert policy.arms == list("abc")
    assert np.subtract(memory["pulls"], memory["totals"]).tolist() == [1200, 0, 0]


@pytest.mark.parametrize("name", RULES)
def test_saving_loses_nothing(name):
    policy = taught(name).seed(1)
    copies = [BanditPolicy.from_json(policy.to_json()), model_from_bytes(policy.to_bytes())]
    choices = [policy.choose(CONTEXT) for _ in range(20)]
    for copy in copies:
        assert [copy.choose(CONTEXT) for _ in range(20)] == choices
        assert copy.to_json() == policy.to_json()


def test_unseeded_copies_choose_independently():
    saved = fresh("thompson").to_json()
    assert {BanditPolicy.from_json(saved).choose() for _ in range(80)} == set("abc")


def test_the_first_releases_json_still_opens():
    saved = (
        '{"version": 1, "policy": "epsilon_greedy", "params": {"epsilon": 0.2, "schedule": "fixed"}, '
        '"arms": ["a", "b"], "binary": true, "origin": 0.0, "scale": 1.0, "features": 0, "contexts": null, '
        '"memory": {"pulls": [2, 2], "totals": [0, 1], "forgetting": 0.0, "seen": 4}, "generator": null}'
    )
    assert BanditPolicy.from_json(saved).probabilities() == pytest.approx({"a": 0.1, "b": 0.9})


@pytest.mark.parametrize("name", ["thompson", "ucb", "softmax", "linucb"])
def test_it_regrets_as_the_simulator_does_in_the_users_units(name):
    arms = {"arms": 3, "features": 2, "prior": (500, 20)} if name in CONTEXTUAL else {"arms": [500, 510, 520]}
    problem = Bandit(**arms, rewards="gaussian", noise=20, steps=25, policies=[name])
    params, episodes = problem.contenders[name].starts[1], range(256)
    live = interpret(
        problem.simulation.environment,
        lambda rng: problem.policy(name, **params).seed(rng.integers(2**32)),
        episodes,
        seed=[0, 0],
        origin=problem.simulation.origin,
        scale=20,
    )
    gaps = 20 * live.regrets - problem.contenders[name].play(params, episodes, Run()).regrets
    assert abs(gaps.mean()) < 3.5 * gaps.std() / 16


@pytest.mark.parametrize("name", ["ucb", "linucb"])
def test_reset_forgets_an_arm(name):
    policy = fresh(name)
    policy.update("a", 1, CONTEXT)
    policy.reset("a")
    assert policy.probabilities(CONTEXT) == fresh(name).probabilities(CONTEXT)


def test_a_table_policy_takes_rows():
    table = pd.DataFrame({"size": np.linspace(0, 9, 60), "kind": list("xyz") * 20})
    table["label"] = np.where(table["size"] > 4.5, "big", "small")
    policy = Bandit.from_table(table, target="label").policy("linucb", exploration=0.1)
    for arm in policy.arms:
        policy.update([arm] * 60, table.label == arm, table)
    policy = BanditPolicy.from_json(policy.to_json())
    assert policy.choose({"kind": "X", "size": 8}) == "big"
    assert policy.choose(table.iloc[0]) == "small"
    predicted = policy.predictions(table, keep=["label"]).table
    assert list(predicted) == ["label", "prediction", "probability_big", "probability_small"]
    assert (predicted.prediction == table.label).mean() > 0.9
    for context in None, [1, 2], {"size": 1}:
        with pytest.raises(InputError, match="kind"):
            policy.choose(context)


def test_predictions_find_numbered_contexts_by_name():
    policy = taught("linear_thompson")
    rows = pd.DataFrame([policy.decide(CONTEXT)])
    for columns in list(rows), ["context_1", "context_0"]:
        predicted = policy.predictions(rows[columns]).table
        assert predicted.iloc[0, 1:].tolist() == pytest.approx([*policy.probabilities(CONTEXT).values()])


def test_predictions_without_contexts():
    policy = taught("softmax").seed(0)
    predicted = policy.predictions(pd.DataFrame({"user": range(500)})).table
    assert (predicted.probability_b == policy.probabilities()["b"]).all()
    assert (predicted.prediction == "b").mean() > 0.95


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("ucb", (["a", "d"], [1, 1]), "no arm 'd'"),
        ("ucb", (["a", "b"], [1]), "one finite reward"),
        ("ucb", ("a", np.nan), "finite"),
        ("ucb", ("a", None), "finite"),
        ("thompson", (["a", "b"], [1, 5]), "not 5"),
        ("linucb", ("a", 1), "context of 2"),
        ("linucb", ("a", 1, [1, 2, 3]), "context of 2"),
    ],
)
def test_a_bad_update_changes_nothing(name, given, message):
    policy = fresh(name)
    with pytest.raises(InputError, match=message):
        policy.update(*given)
    assert policy.to_json() == fresh(name).to_json()


@pytest.mark.parametrize("text", ["", "[]", "{}", fresh("ucb").to_json()[:-9], json.dumps({"version": 99})])
def test_damaged_json(text):
    with pytest.raises(InputError, match=r"cut short|newer"):
        BanditPolicy.from_json(text)


def test_a_kept_column_cannot_take_the_name_of_the_predictions():
    rows = pd.DataFrame({"prediction": [1, 2], "visitor": ["ann", "bo"]})
    policy = BanditPolicy("ucb", ["old", "new"])
    assert policy.predictions(rows, keep=["visitor"]).table.visitor.tolist() == ["ann", "bo"]
    with pytest.raises(InputError, match="'prediction' cannot be kept"):
        policy.predictions(rows, keep=["prediction"])
