from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from bakeoff.algorithms.offpolicy import crossfit
from bakeoff.algorithms.offpolicy.boosted import Trees, boost_classifier, boost_rewards
from bakeoff.algorithms.offpolicy.feedback import Allowance, Feedback
from bakeoff.algorithms.offpolicy.linear import fit_classifier, fit_rewards
from bakeoff.algorithms.offpolicy.policies import Policy
from bakeoff.objectives import bundle


def make_log(rows=3000, best=lambda x: x[:, 0] > 0):
    """The `best` of two actions earns 0.8 and the other 0.2; the logging leans on the second feature."""
    rng = np.random.default_rng(0)
    contexts = np.column_stack([rng.standard_normal((rows, 2)), rng.integers(3, size=rows)]).astype(
        np.float32
    )
    second = special.expit(contexts[:, 1])
    actions = (rng.random(rows) < second).astype(int)
    rewards = (rng.random(rows) < np.where(actions == best(contexts), 0.8, 0.2)).astype(float)
    categorical = np.array([False, False, True])
    return Feedback(
        contexts, categorical, actions, rewards, np.where(actions, second, 1 - second), np.zeros((2, 0))
    )


def fit(kind, log, allowance=Allowance()):  # noqa: B008
    if kind.endswith("rewards"):
        base = fit_rewards(log, 1.0, allowance)
        return base if kind == "rewards" else boost_rewards(base, Trees(20, 8), log, allowance=allowance)
    gains = log.rewards if log.clicks else np.maximum(log.rewards - np.median(log.rewards), 0)
    log = replace(log, rewards=gains / log.propensities)
    base = fit_classifier(log, 1.0, allowance)
    return base if kind == "classes" else boost_classifier(base, Trees(20, 8), log, allowance=allowance)


KINDS = ["rewards", "boosted rewards", "classes", "boosted classes"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("unit", [1, 1e-4, 500])
def test_every_learner_finds_the_better_action_and_survives_storage(kind, unit):
    log = make_log()
    log = log if unit == 1 else replace(log, rewards=(log.rewards + log.contexts[:, 1] / 50 - 2) * unit)
    policy = Policy(fit(kind, log), epsilon=0.1)
    found = policy.probabilities(log.contexts)
    assert np.mean(found.argmax(axis=1) == (log.contexts[:, 0] > 0)) > 0.9
    assert (found.min(), found.max()) == pytest.approx((0.05, 0.95))
    stored = Policy.from_state(bundle.unpack(bundle.pack(policy.state())))
    assert np.array_equal(stored.probabilities(log.contexts), found)


@pytest.mark.parametrize("kind", KINDS)
def test_threads_change_nothing(kind):
    log = make_log(600)
    one, two = (fit(kind, log, Allowance(threads)).scores(log.contexts) for threads in (1, 2))
    assert np.array_equal(one, two)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("change", ["no contexts", "gaps", "no rewards"])
def test_poor_logs_still_give_probabilities(kind, change):
    log = make_log(200)
    log = {
        "no contexts": replace(log, contexts=log.contexts[:, :0], categorical=log.categorical[:0]),
        "gaps": replace(log, contexts=np.where([True, False, True], np.nan, log.contexts)),
        "no rewards": replace(log, rewards=np.zeros(200)),
    }[change]
    assert Policy(fit(kind, log), temperature=1).probabilities(log.contexts).sum(axis=1) == pytest.approx(1)


def test_item_features_speak_for_an_action_that_was_never_shown():
    rng = np.random.default_rng(0)
    items, actions = np.array([[-1.0], [0], [1], [2]]), rng.integers(3, size=900)
    log = Feedback(
        np.zeros((900, 0)), np.zeros(0, bool), actions, 5 + items[actions, 0], np.ones(900) / 3, items
    )
    assert fit_rewards(log, 1.0).scores(log.contexts[:1]).argmax() == 3


def test_softmax_of_known_scores():
    # exp(s) / Σ exp(s) for s = (1, 2, 0), recomputed with NumPy.
    class Fixed:
        def scores(self, contexts):
            return np.array([[1.0, 2.0, 0.0]])

    found = Policy(Fixed(), temperature=1).probabilities(None)
    assert found[0] == pytest.approx([0.24472848, 0.66524094, 0.09003057])


def test_the_evaluator_uses_trees_where_a_line_cannot_fit():
    log = make_log(best=lambda x: np.abs(x[:, 0]) > 0.7)
    scores = crossfit.fit_reward_model(log).scores(log.contexts)
    assert np.mean(scores.argmax(axis=1) == (np.abs(log.contexts[:, 0]) > 0.7)) > 0.9


def test_one_double_purchase_among_the_held_out_clicks_does_no_harm():
    log = make_log(600)
    log.rewards[np.argmin(log.folds(6))] = 2
    assert np.isfinite(crossfit.fit_reward_model(log).scores(log.contexts)).all()


def test_a_row_has_no_say_in_its_own_prediction():
    log = make_log(400)
    flipped = replace(log, rewards=np.where(np.arange(400) == 7, 1 - log.rewards, log.rewards))
    before, after = (
        crossfit.cross_fit(each, lambda rows: np.full((len(rows), 2), 0.5)) for each in (log, flipped)
    )
    (at,) = np.flatnonzero(before.rewards != after.rewards)
    assert (before.logged[at], before.expected[at]) == (after.logged[at], after.expected[at])
    assert not np.array_equal(before.logged, after.logged)


def test_drawing_actions_on_a_large_log_keeps_the_mean(monkeypatch):
    log = make_log()

    def modelled():
        return crossfit.cross_fit(log, lambda rows: np.tile([0.3, 0.7], (len(rows), 1))).expected

    exact = modelled()
    monkeypatch.setattr(crossfit, "_EXACT_CELLS", 1)
    assert not np.array_equal(drawn := modelled(), exact)
    assert drawn.mean() == pytest.approx(exact.mean(), abs=0.015)


def test_estimated_propensities_are_near_the_true_ones():
    log = make_log()
    assert np.abs(crossfit.estimate_propensities(log) - log.propensities).mean() < 0.04
