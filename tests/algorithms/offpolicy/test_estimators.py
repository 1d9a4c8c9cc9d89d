import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bakeoff.algorithms.offpolicy import estimators
from bakeoff.algorithms.offpolicy.assessment import assess, gain, lower_bound
from bakeoff.algorithms.offpolicy.diagnostics import diagnose
from bakeoff.algorithms.offpolicy.estimators import ModelledSample, Sample
from bakeoff.algorithms.offpolicy.replay import replay

REWARDS = np.array([1.0, 0.0, 1.0, 0.0])
WEIGHTS = np.array([4.0, 1.0, 0.5, 0.5])


def modelled(rewards, weights, logged, expected):
    return ModelledSample(rewards, weights, logged=logged, expected=expected)


def two_armed(rows, rates=(0.2, 0.4), seed=0):
    """Logged with shares 0.8 and 0.2; the weights are the uniform policy's."""
    rng = np.random.default_rng(seed)
    actions = (rng.random(rows) < 0.2).astype(int)
    return (rng.random(rows) < np.array(rates)[actions]).astype(float), np.where(actions, 2.5, 0.625)


def test_each_estimator_follows_its_formula():
    # Worked by hand; the residuals are 0.5, -0.5, 0.75 and -0.25.
    sample = modelled(REWARDS, WEIGHTS, np.array([0.5, 0.5, 0.25, 0.25]), np.full(4, 0.4))
    found = {name: each.value for name, each in assess(sample).estimates.items()}
    shrunk = 2 * 0.5 - 16 / 17 * 0.5 + 8 / 16.25 * 0.5
    assert found == pytest.approx(
        {
            "ips": 4.5 / 4,
            "snips": 4.5 / 6,
            "clipped_ips": 2.5 / 4,
            "dm": 0.4,
            "dr": 0.4 + 1.75 / 4,
            "clipped_dr": 0.4 + 0.75 / 4,
            "dros": 0.4 + shrunk / 4,
        }
    )


@pytest.mark.parametrize(
    ("campaign", "items", "ips", "snips", "size", "uniform_rate"),
    [("men", 34, 0.00300863, 0.00318942, 655.7, 0.0046), ("all", 80, 0.00235964, 0.00233371, 340.4, 0.0038)],
)
def test_uniform_policy_on_the_open_bandit_logs(real_data, campaign, items, ips, snips, size, uniform_rate):
    # Recomputed with NumPy from the Open Bandit Dataset (Saito et al., 2020).
    log = pd.read_csv(real_data / "obd" / "bts" / campaign / f"{campaign}.csv.gz")
    result = assess(Sample(log.click.to_numpy(float), 1 / items / log.propensity_score.to_numpy()))
    assert result.estimates["ips"].value == pytest.approx(ips, abs=5e-9)
    assert result.estimates["snips"].value == pytest.approx(snips, abs=5e-9)
    assert result.diagnostics.effective_sample_size == pytest.approx(size, abs=0.05)
    for estimate in result.estimates.values():
        assert 0 < estimate.interval[0] < uniform_rate < estimate.interval[1] < 0.02


def test_with_every_reward_one_snips_is_one_exactly():
    result = estimators.snips(np.ones(500), np.random.default_rng(0).lognormal(size=500))
    assert (result.value, result.interval) == (1, (1, 1))


@pytest.mark.parametrize(("clicks", "rows"), [(0, 1000), (1, 1000), (5, 200), (46, 10_000), (60, 100)])
def test_unweighted_clicks_get_the_clopper_pearson_interval(clicks, rows):
    rewards = (np.arange(rows) < clicks).astype(float)
    exact = stats.binomtest(clicks, rows).proportion_ci()
    assert estimators.on_policy(rewards).interval == pytest.approx(tuple(exact), rel=0.02, abs=1e-9)


def test_intervals_cover_when_three_clicks_are_expected():
    results = [assess(Sample(*two_armed(1000, (0.001, 0.01), seed))) for seed in range(150)]
    for name in ("ips", "snips"):
        ends = np.array([result.estimates[name].interval for result in results])
        assert np.mean((ends[:, 0] <= 0.0055) & (ends[:, 1] >= 0.0055)) >= 0.93


logs = st.lists(
    st.tuples(st.sampled_from([0.0, 1.0, -3.0, 250.0]), st.sampled_from([0.0, 0.01, 1.0, 7.0, 1e6])),
    min_size=1,
    max_size=30,
)


@given(logs)
def test_intervals_hold_their_value_and_the_headline_is_possible(rows):
    rewards, weights = np.array(rows).T
    result = assess(modelled(rewards, weights, rewards[::-1], np.full(len(rows), rewards.mean())))
    for estimate in [*result.estimates.values(), result.gain]:
        low, high = estimate.interval
        assert np.isfinite([low, high]).all()
        assert low <= estimate.value <= high or not weights.any()
    assert result.estimator is None


@given(st.floats(1e-6, 1e6), st.floats(-1e3, 1e3))
def test_snips_follows_a_change_of_unit(factor, shift):
    rewards, weights = two_armed(300)
    wanted = np.array(estimators.snips(rewards, weights).interval)
    found = np.array(estimators.snips(rewards * factor + shift, weights).interval)
    assert (found - shift) / factor == pytest.approx(wanted, rel=1e-4)


def test_copies_within_a_group_add_no_certainty():
    rewards, weights = two_armed(2000)
    copies = estimators.ips(np.tile(rewards, 9), np.tile(weights, 9), groups=np.tile(np.arange(2000), 9))
    assert copies.interval == pytest.approx(estimators.ips(rewards, weights).interval, rel=0.01)


def test_an_impossible_dr_is_not_the_headline():
    rewards, weights = two_armed(2000, (0.99, 0.99))
    result = assess(modelled(rewards, weights, np.where(weights > 1, 0.0, 1.0), np.full(2000, 0.53)))
    assert result.estimates["dr"].value > 1
    assert result.estimator == "snips"


def test_the_logging_policy_gains_nothing_over_itself():
    result = gain(Sample(two_armed(500)[0], np.ones(500)))
    assert (result.value, result.interval) == (0, (0, 0))


def test_a_search_gains_nothing_where_the_log_never_goes():
    rewards, _ = two_armed(4000)
    hopeful = modelled(rewards, np.full(4000, 0.05), rewards * 0 + 0.24, np.full(4000, 0.9))
    assert lower_bound(hopeful) < rewards.mean()


@pytest.mark.parametrize(
    ("rows", "rates", "factor", "options", "reason"),
    [
        (4000, (0.2, 0.4), 1, {}, None),
        (4000, (0.2, 0.4), 1.2, {}, "propensities are wrong"),
        (4000, (0.2, 0.4), 0.7, {}, "never made"),
        (4000, (0.2, 0.4), 0, {}, "worth 0 "),
        (40, (0.2, 0.4), 1, {}, "40 rows are worth"),
        (4000, (0.001, 0.001), 1, {}, "rewarded rows are worth"),
        (4000, (0, 0), 1, {}, "0 rewarded rows"),
        (4000, (0.2, 0.4), 0.8, {"unsupported": 0.2}, "20% of its choices"),
        (4000, (0.2, 0.4), 1, {"unsupported": 0.2}, None),
        (4000, (0.2, 0.4), 1, {"groups": np.arange(4000) % 5}, "5 groups"),
    ],
)
def test_a_log_that_cannot_answer_says_why(rows, rates, factor, options, reason):
    rewards, weights = two_armed(rows, rates)
    found = diagnose(Sample(rewards, weights * factor, options.get("groups")), options.get("unsupported", 0))
    assert found.reliable == (reason is None)
    assert reason is None or reason in found.reasons[0]


def test_a_reward_model_that_knows_the_outcome_is_caught():
    rewards, weights = two_armed(8000)
    assert "recorded after the action" in diagnose(modelled(rewards, weights, rewards, rewards)).reasons[0]


def test_arrays_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match=r"\(4,\), \(3,\)"):
        estimators.ips(REWARDS, WEIGHTS[:3])


class Greedy:
    def __init__(self):
        self.wins, self.pulls = np.full(3, 10.0), np.full(3, 10.0)

    def choose(self):
        return int(np.argmax(self.wins / self.pulls))

    def update(self, action, reward):
        self.wins[action] += reward
        self.pulls[action] += 1


def test_replay_lets_a_learner_find_the_best_arm_on_a_third_of_the_rows():
    rng = np.random.default_rng(0)
    actions = rng.integers(3, size=6000)
    rewards = (rng.random(6000) < np.array([0.1, 0.6, 0.2])[actions]).astype(float)
    learner = Greedy()
    result = replay(learner, actions, rewards, np.full(6000, 1 / 3))
    assert len(result.rows) == learner.pulls.sum() - 30 == pytest.approx(2000, rel=0.06)
    assert result.mean.value == pytest.approx(0.6, abs=0.04)


def test_replay_on_uneven_propensities_gives_what_a_live_run_earns():
    rng, rates, shares = np.random.default_rng(0), np.array([0.1, 0.6, 0.2]), np.array([0.7, 0.1, 0.2])
    replayed, live = [], []
    for _ in range(150):
        actions = rng.choice(3, 600, p=shares)
        result = replay(Greedy(), actions, (rng.random(600) < rates[actions]) * 1.0, shares[actions])
        replayed.append((result.mean.value, len(result.rows)))
        learner = Greedy()
        for _ in range(60):
            learner.update(arm := learner.choose(), rng.random() < rates[arm])
        live.append((learner.wins.sum() - 30) / 60)
    assert np.mean(replayed, axis=0) == pytest.approx([np.mean(live), 60], rel=0.05)


def test_replay_names_the_methods_that_a_learner_lacks():
    with pytest.raises(TypeError, match="update"):
        replay(object(), np.zeros(3), np.zeros(3), np.ones(3))
