"""Several processes that serve one policy."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.objectives import BanditPolicy, InputError

ARMS = ["a", "b", "c"]


def fresh(name="thompson", **params):
    return BanditPolicy(name, ARMS, params=params, features=1)


def reloaded(policy):
    return BanditPolicy.from_json(policy.to_json())


def memory_of(policy):
    return np.concatenate([np.ravel(each) for each in policy.state()["memory"].values()])


def teach(policy, seed, count=20):
    rng = np.random.default_rng(seed)
    contexts = rng.normal(size=(count, 1)) if policy.name == "linucb" else None
    policy.update(rng.choice(ARMS, count), rng.random(count), contexts)
    return policy


STEPS = st.tuples(
    st.sampled_from(["learn", "publish", "merge", "restart"]), st.integers(0, 2), st.integers(0, 99)
)


@pytest.mark.parametrize("name", ["thompson", "linucb"])
@given(steps=st.lists(STEPS, max_size=25))
def test_any_sequence_ends_in_what_one_process_would_know(name, steps):
    alone = teach(fresh(name), 100)
    workers, texts = [reloaded(alone) for _ in range(3)], []
    for step, at, number in steps:
        if step == "learn":
            teach(workers[at], number)
            teach(alone, number)
        elif step == "merge" and texts:
            workers[at].merge(texts[number % len(texts)])
        else:
            texts.append(workers[at].experience())
            if step == "restart":
                workers[at] = reloaded(workers[at])
    texts += [worker.experience() for worker in workers]
    for worker in workers:
        assert memory_of(worker.merge(*reversed(texts), *texts)) == pytest.approx(memory_of(alone))


def test_what_is_merged_fades_as_if_it_came_then():
    here, there, alone = (fresh(forgetting=0.05) for _ in range(3))
    for seed in 0, 2, 4:
        teach(here, seed).merge(teach(there, seed + 1).experience())
        teach(teach(alone, seed), seed + 1)
    assert memory_of(here) == pytest.approx(memory_of(alone))


def test_a_policy_that_was_saved_and_went_on_is_not_counted_twice():
    first = teach(fresh(), 0)
    second = reloaded(first)
    for seed in range(25):
        teach(first, seed).to_json()
    second.merge(teach(first, 1).experience())
    assert memory_of(second) == pytest.approx(memory_of(first))


def pulls_of(policy):
    return dict(zip(policy.arms, policy.state()["memory"]["pulls"], strict=True))


@pytest.mark.parametrize("is_told_too", [False, True])
def test_changes_of_arms_reach_every_process(is_told_too):
    here, there = fresh(), fresh()
    for policy in here, there:
        policy.update(ARMS, [1, 1, 1])
    here.sync("shared")
    for policy in [there, here][: 1 + is_told_too]:
        policy.add(4)
        policy.reset("b")
        policy.retire("a")
    there.update([4, "b"], [1, 1])
    for policy in there, here, there, fresh(), reloaded(here):
        assert pulls_of(policy.sync("shared")) == {"b": 1, "c": 2, 4: 1}
    here.update("a", 1)  # A late reward.
    here.add("a")
    here.sync("shared")
    assert pulls_of(there.sync("shared"))["a"] == 0


def test_a_refit_is_not_followed_by_the_same_rewards_again():
    log = [{"arm": arm, "probability": 0.5, "reward": 1} for arm in ARMS]
    here, there = fresh(), fresh()
    here.update("a", 1)
    there.update(["b", "c"], [1, 1])
    there.sync("shared")
    here.sync("shared").fit(log)
    there.update("c", 1)
    there.sync("shared")
    assert pulls_of(here.sync("shared")) == pytest.approx({"a": 1, "b": 1, "c": 2})


def test_processes_that_know_nearly_the_same_give_most_newcomers_the_same_arm():
    here, there = fresh(), BanditPolicy("thompson", ARMS[::-1], features=1)
    there.update("a", 0)
    # The chance of a falls from 1/3 to 1/6, so a sixth of the keys must move.
    assert np.mean([here.choose(key=key) != there.choose(key=key) for key in range(500)]) < 0.25


def test_a_key_has_the_arm_of_the_process_that_saw_it_first():
    here, there = fresh("ucb"), fresh("ucb")
    here.update(ARMS, [1, 0, 0])
    there.update(ARMS, [0, 1, 0])
    assert (here.choose(key=7), there.choose(key=7), there.choose(key=8)) == ("a", "b", "b")
    here.merge(there.experience())
    there.merge(here.experience())
    assert [[policy.choose(key=key) for key in (7, 8)] for policy in (here, there)] == [["a", "b"]] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lambda: teach(fresh("ucb"), 0).experience(), "another rule"),
        (lambda: teach(fresh(sharpness=2), 0).experience(), "another rule"),
        (lambda: teach(fresh(), 0).experience()[:-9], "cut short"),
        (lambda: teach(fresh(), 0).to_json(), "experience"),
        (lambda: BanditPolicy("thompson", "xy", features=1).experience(), "other arms"),
        (fresh, "experience"),
        (lambda: '{"experience": 99}', "newer"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(InputError, match=message):
        fresh().merge(text())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forks_sync_through_a_folder():
    parent, alone = teach(fresh(), 0), teach(fresh(), 0)
    for seed in 1, 2:
        teach(alone, seed)
        if (child := os.fork()) == 0:
            try:
                teach(parent.sync("shared"), seed).sync("shared")
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        parent.sync("shared")
    for policy in parent, fresh().sync("shared").sync("shared"):
        assert memory_of(policy) == pytest.approx(memory_of(alone))
    assert len(list(Path("shared").iterdir())) == 3


@pytest.mark.slow
def test_workers_behind_gunicorn():
    pytest.importorskip("gunicorn")
    example = Path(__file__).parents[4] / "examples" / "bandit_shop.py"
    done = subprocess.run([sys.executable, example], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "4 workers served 8,000" in done.stdout
    assert "what one process would: True" in done.stdout
    assert "not enough evidence" not in done.stdout
