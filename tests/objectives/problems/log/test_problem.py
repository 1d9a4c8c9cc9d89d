import time

import cloudpickle
import numpy as np
import optuna
import pandas as pd
import pytest

from bakeoff import studies
from bakeoff.objectives import InputError, Log, load_model, timing
from bakeoff.objectives.contender import OutOfTime, Run
from bakeoff.objectives.problems.log.contenders import POLICIES

INLINE = {"workers": 0, "progress": False}


def standing(study, name):
    return next(row.standing for row in study.verdict.contenders if row.name == name)


@pytest.fixture(scope="module")
def tuned(make_log, columns, tmp_path_factory):
    storage = tmp_path_factory.mktemp("tuned") / "studies.db"
    return studies.tune(Log(make_log(), **columns, position="slot"), trials=9, storage=storage, **INLINE)


def test_a_real_gain_is_found_and_holds_on_new_visitors(tuned, make_log):
    assert standing(tuned, "logging") == "worse"
    assert "the gain over the logging policy is" in tuned.verdict.sentence
    new = make_log(2000, seed=1)[["slot", "device", "x"]]
    found = tuned.predict(new)
    assert list(found) == ["prediction", "probability_cool", "probability_plain", "probability_warm"]
    assert found.iloc[:, 1:].sum(axis=1).to_numpy() == pytest.approx(1)
    truth = 0.2 + 0.4 * np.where(new.x < 0, found.probability_warm, found.probability_cool).mean()
    assert max(0.5, tuned.verdict.interval[0]) < truth < tuned.verdict.interval[1]


def test_the_report_has_the_estimators_the_weights_and_the_gain(tuned):
    titles = {finding["title"] for finding in tuned.stored.findings}
    assert titles >= {"The estimators side by side", "Importance weights", "Gain over the logging policy"}


def test_an_exported_policy_predicts_the_same_and_checks_its_input(tuned, make_log):
    new, model = make_log(20, seed=1), load_model(tuned.export("policy.bakeoff"))
    pd.testing.assert_frame_equal(model.predictions(new.iloc[:, ::-1]).table, tuned.predict(new))
    assert model.predictions(new, keep=["item"]).table.item.tolist() == new.item.tolist()
    with pytest.raises(InputError, match="lack the column 'x'"):
        model.predictions(new.drop(columns="x"))


def test_an_evaluations_page_spares_the_policys_file(tuned, make_log, columns):
    path = tuned.export("policy.bakeoff")
    with pytest.raises(InputError, match="would destroy"):
        studies.evaluate(make_log(50, seed=1), **columns, policy=path, estimators="ips").report(path)


def test_a_study_is_never_evaluated_on_rows_that_trained_it(tuned, make_log, columns):
    own, new = make_log(), make_log(900, seed=1)

    def evaluated(log):
        return studies.evaluate(log, **columns, policy=tuned, estimators=["ips"])

    sealed_ips = tuned.verdict.contenders[0].extras["estimates"]["ips"]["value"]
    assert evaluated(own).diagnostics.rows == 450
    assert evaluated(own).estimates["ips"].value == pytest.approx(sealed_ips)
    assert 445 < evaluated(own.sample(frac=1, random_state=0)).diagnostics.rows <= 450
    assert 895 < evaluated(pd.concat([own, new])).diagnostics.rows <= 900
    with pytest.raises(InputError, match="trained on every one"):
        evaluated(own[~tuned.model.is_sealed])


def test_training_rows_that_were_edited_are_not_taken_for_new_ones(tuned, make_log, columns):
    own, new = make_log(), make_log(900, seed=1)
    rounded, mended = own.round({"x": 1}), own.assign(x=own.x.mask(own.index % 10 == 0, 0.0))

    def rows_used(log):
        return studies.evaluate(log, **columns, policy=tuned, estimators=["ips"]).diagnostics.rows

    assert rows_used(rounded) == rows_used(mended) == 450
    assert rows_used(rounded[500:]) == tuned.model.is_sealed[500:].sum()
    assert 895 < rows_used(pd.concat([rounded, new])) <= 900
    assert rows_used(mended.sample(frac=1, random_state=0)) <= tuned.model.is_sealed[own.index % 10 > 0].sum()


def test_sealed_rewards_change_no_trial_and_no_winner(tuned, make_log, columns):
    log = make_log()
    log["click"] = np.where(tuned.model.is_sealed, (1 - log.click) * 7.5, log.click)
    other = studies.tune(Log(log, **columns, position="slot"), trials=9, **INLINE)

    def trials(study):
        return {
            name: [(t.params, t.value, t.state) for t in each.trials] for name, each in study.optuna.items()
        }

    assert trials(other) == trials(tuned)
    assert other.verdict.winner == tuned.verdict.winner
    assert other.verdict.score != tuned.verdict.score


@pytest.mark.parametrize("name", POLICIES)
def test_a_trial_is_a_pure_function_of_its_parameters(make_log, columns, name):
    problem = Log(make_log(400), **columns)
    params = problem.contenders[name].starts[0]
    with pytest.raises(OutOfTime):
        problem.contenders[name].evaluate(params, Run(deadline=0))
    first = problem.contenders[name].evaluate(params)
    assert (
        cloudpickle.loads(cloudpickle.dumps(problem)).contenders[name].evaluate(params, Run(threads=2))
        == first
    )
    assert first.value < first.details["doubly_robust"]


def test_contenders_work_in_a_plain_optuna_study_on_any_reward(make_log, columns):
    log = make_log(300)
    problem = Log(
        log.assign(click=log.click * 30.0 - 40 + log.slot), **columns, policies=["weighted_classifier"]
    )
    study = optuna.create_study(direction=problem.direction, sampler=optuna.samplers.RandomSampler(0))
    study.optimize(problem.contenders["weighted_classifier"], n_trials=4)
    assert -39 < study.best_value < -8


def test_without_signal_the_logging_policy_stands(make_log, columns):
    study = studies.tune(Log(make_log(signal=False), **columns, policies=["linear"]), trials=8, **INLINE)
    assert study.verdict.winner == "logging"
    assert study.verdict.sentence.startswith("nothing beat the baseline")
    with pytest.warns(UserWarning, match="only imitates"):
        assert study.predict(make_log(50)).probability_plain.mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda log: log.assign(p=log.p / 2), "propensities are wrong"),
        (lambda log: log.assign(p=log.p * 1.9), "propensities are wrong"),
        (lambda log: log.assign(click=0), "only 0 of the 450"),
        (lambda log: log.head(30), "sealed rows earned a reward"),
    ],
)
def test_a_log_that_cannot_tell_claims_no_win(make_log, columns, change, reason):
    study = studies.tune(Log(change(make_log()), **columns, policies=["linear"]), trials=3, **INLINE)
    assert study.verdict.sentence.startswith("not enough evidence")
    assert reason in study.verdict.too_thin
    assert standing(study, "logging") != "worse"
    assert 0 <= study.verdict.score <= 1


def test_a_log_without_context_finds_the_best_action(make_log, columns):
    log = make_log(3000).query("x > 0")[["item", "p", "click"]]
    study = studies.tune(Log(log, **columns), trials=6, **INLINE)
    assert study.predict(pd.DataFrame({"visitor": [1, 2]})).prediction.tolist() == ["cool", "cool"]


def test_groups_stay_on_one_side_and_dates_stay_out(make_log, columns):
    log = make_log().assign(
        user=np.arange(1500) % 100, at=pd.date_range("2024-01-01", periods=1500, freq="h")
    )
    problem = Log(log, **columns, group="user", policies=["softmax_linear"])
    assert not set(log.user[problem.is_sealed]) & set(log.user[~problem.is_sealed])
    assert problem.encoder.columns == ["device", "slot", "x"]
    assert standing(studies.tune(problem, trials=2, **INLINE), "logging") == "worse"


def test_a_moved_log_resumes_and_a_changed_one_is_refused(make_log, columns, tmp_path):
    make_log(400).to_csv("log.csv", index=False)
    pd.DataFrame({"item": ["warm", "cool", "plain"], "price": [3, 1, 2]}).to_csv("items.csv", index=False)
    studies.tune(Log("log.csv", **columns, items="items.csv", policies=["linear"]), trials=2, **INLINE)
    (tmp_path / "new").mkdir()
    for name in ("log.csv", "items.csv"):
        (tmp_path / name).rename(tmp_path / "new" / name)
    with pytest.raises(InputError, match="--data"):
        studies.load("log").resume(trials=4, **INLINE)
    assert len(studies.load("log").resume(trials=4, data="new/log.csv", **INLINE).trials) == 4
    with pytest.raises(InputError, match=r"the data \(click\)"):
        studies.tune(Log(make_log(400).assign(click=1), **columns, items="new/items.csv"), trials=5, **INLINE)


def test_a_verdict_within_its_grace_ships_the_same_policy_and_score_or_none(tuned, monkeypatch):
    monkeypatch.setattr(timing, "GRACE_SECONDS", 600)
    problem, searches, late = tuned.problem(), tuned.stored.history().searches(), time.monotonic() - 1
    looks, judgement = problem.sealed.looks, problem.judge(searches, Run(deadline=late))
    assert judgement.is_hurried and problem.sealed.looks == looks + 1
    assert judgement.results[tuned.verdict.winner].sealed.value == tuned.verdict.score
    assert (
        judgement.model.policy.scorer.scores(np.ones((1, 3)))
        == tuned.model.policy.scorer.scores(np.ones((1, 3)))
    ).all()
    with pytest.raises(OutOfTime):
        problem.judge(searches, Run(deadline=late, to_beat=0.0))
    assert problem.judge([], Run(deadline=late)).winner == "logging"


def test_a_first_verdict_with_no_time_at_all_fits_nothing(tuned, make_log, monkeypatch):
    monkeypatch.setattr(timing, "GRACE_SECONDS", 0)
    judgement = tuned.problem().judge(tuned.stored.history().searches(), Run(deadline=0))
    assert (judgement.winner, judgement.is_hurried) == ("logging", True)
    assert judgement.too_thin == "the budget ended before any policy was scored"
    found = judgement.model.predictions(make_log(5)).table
    assert found.probability_plain.to_numpy() == pytest.approx(0.5, abs=0.05)


def test_with_no_time_to_fit_all_rows_the_policy_that_was_scored_ships(tuned, monkeypatch):
    problem = tuned.problem()
    winner = problem.contenders[tuned.verdict.winner]

    def fit(params, log, allowance, fit=winner.fit):
        if len(log) == 1500:
            raise OutOfTime
        return fit(params, log, allowance)

    monkeypatch.setattr(winner, "fit", fit)
    judgement = problem.judge(tuned.stored.history().searches(), Run())
    assert judgement.is_hurried and judgement.model.policy is judgement.model.search_policy
    assert judgement.results[judgement.winner].sealed.value == tuned.verdict.score


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda log: log.head(5), {}, "has 5 rows"),
        (lambda log: log.assign(item="one"), {}, "1 different action,"),
        (lambda log: log.assign(item=range(1500)), {}, "1,500 different actions"),
        (lambda log: log, {"group": "device"}, "2 groups"),
        (lambda log: log, {"policies": ["softmax_liner"]}, "Did you mean 'softmax_linear'"),
    ],
)
def test_what_cannot_be_tuned_is_refused(make_log, columns, change, options, message):
    with pytest.raises(InputError, match=message):
        Log(change(make_log()), **columns, **options)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bts/men/men", "random/all/all"])
def test_the_open_bandit_logs_are_not_enough_evidence(real_data, name):
    path = real_data / "obd" / f"{name}.csv.gz"
    columns = {
        "action": "item_id",
        "reward": "click",
        "propensity": "propensity_score",
        "position": "position",
    }
    problem = Log(path, **columns, items=path.with_name("item_context.csv"), policies=["linear"])
    assert studies.tune(problem, trials=4, **INLINE).verdict.sentence.startswith("not enough evidence")
