import numpy as np
import pandas as pd
import pytest

from bakeoff.objectives import InputError
from bakeoff.studies import evaluate

QUICK = {"estimators": ["ips"]}
SHARES = {"cool": 0.5, "plain": 0.125, "warm": 0.375}


def best_policy(log):
    return pd.DataFrame({"cool": (log.x >= 0) * 1.0, "plain": 0.0, "warm": (log.x < 0) * 1.0})


def test_every_interval_holds_the_true_value_and_the_gain_is_seen(make_log, columns):
    log = make_log(4000)
    result = evaluate(log, **columns, policy=best_policy(log))
    assert (result.table.low[:-1] < 0.6).all() and (result.table.high[:-1] > 0.6).all()
    assert result.value is result.estimates["dr"]
    assert 0 < result.gain.interval[0] < 0.3 < result.gain.interval[1]
    assert result.logging.value == pytest.approx(log.click.mean())
    assert "more than the logging policy" in result.headline


FORMS = {
    "dict": lambda log: SHARES,
    "series": lambda log: pd.Series(SHARES),
    "vector": lambda log: np.array(list(SHARES.values())),
    "matrix": lambda log: np.tile(list(SHARES.values()), (len(log), 1)),
    "chosen": lambda log: log.item.map(SHARES).to_numpy(),
    "chosen beside the action": lambda log: log[["item"]].assign(probability=log.item.map(SHARES)),
    "long": lambda log: pd.DataFrame({"Item": ["WARM", "cool", "plain"], "probability": [0.375, 0.5, 0.125]}),
    "long by slot": lambda log: pd.DataFrame(
        [(item, slot, share) for slot in (2, 1) for item, share in SHARES.items()],
        columns=["item", "slot", "prob"],
    ),
    "one wide row": lambda log: pd.DataFrame([SHARES]).iloc[:, ::-1],
    "wide by slot": lambda log: pd.DataFrame([SHARES] * 2).add_prefix("p_").assign(slot=[2, 1]),
    "as predict writes": lambda log: (
        pd.DataFrame([SHARES] * len(log)).add_prefix("probability_").assign(prediction="cool")
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_policy_gives_the_same_value(make_log, columns, form):
    log = make_log(300)
    result = evaluate(log, **columns, position="slot", policy=FORMS[form](log), **QUICK)
    assert result.estimates["ips"].value == pytest.approx((log.item.map(SHARES) / log.p * log.click).mean())


@pytest.mark.parametrize(
    "names", [["Video", "banner", "text"], ["10", "2", "3"], [2, 10, 11], [0.5, 2.0, 10.5], ["A", "a", "b"]]
)
@pytest.mark.parametrize("file", [None, "log.csv", "log.parquet"])
def test_an_arrays_columns_are_in_numpys_order(make_log, columns, names, file):
    log = make_log(300)
    log["item"] = log.item.map(dict(zip(SHARES, names, strict=True)))
    if file:
        log.to_csv(file, index=False) if file == "log.csv" else log.to_parquet(file)
        log = pd.read_csv(file) if file == "log.csv" else log
    result = evaluate(file or log, **columns, policy=np.array([1.0, 0, 0]), **QUICK)
    assert result.estimates["snips"].value == pytest.approx(
        log.click[log.item == np.unique(log.item)[0]].mean()
    )


def test_actions_that_are_spelt_alike_each_keep_their_own_probability(make_log, columns):
    log = make_log(300).replace({"cool": "a", "warm": "A"})
    for policy in {"A": 1.0}, pd.DataFrame({"a": [0], "A": [1]}):
        result = evaluate(log, **columns, policy=policy, **QUICK)
        assert result.estimates["snips"].value == pytest.approx(log.click[log.item == "A"].mean())


def test_each_slot_gets_its_own_row_of_the_policy(make_log, columns):
    log = make_log(300)
    policy = pd.DataFrame({"slot": [2, 1], "cool": [1, 0], "warm": [0, 1]})
    result = evaluate(log, **columns, position="slot", policy=policy, **QUICK)
    chosen = log.item == np.where(log.slot == 2, "cool", "warm")
    assert result.estimates["ips"].value == pytest.approx((chosen / log.p * log.click).mean())


def test_a_column_of_choices_is_a_policy(make_log, columns):
    log = make_log(300)
    choices = best_policy(log).idxmax(axis=1).to_frame("item")
    one, other = (evaluate(log, **columns, policy=each, **QUICK) for each in (choices, best_policy(log)))
    assert one.estimates == other.estimates


@pytest.mark.parametrize("prefix", ["", "action", "probability_"])
def test_numbered_actions_line_up_by_name_in_a_file(make_log, columns, prefix):
    numbers = {"cool": 10, "plain": 2, "warm": 1}
    log = make_log(300)
    best_policy(log).rename(columns=numbers).add_prefix(prefix).to_csv("policy.csv", index=False)
    result = evaluate(log.assign(item=log.item.map(numbers)), **columns, policy="policy.csv", **QUICK)
    assert result.estimates == evaluate(log, **columns, policy=best_policy(log), **QUICK).estimates


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"cool": 0.5, "warm": 0.2}, "add up to 0.7"),
        ({"cool": 1.5, "warm": -0.5}, "between 0 and 1"),
        (pd.DataFrame([SHARES] * 7), "7 rows and the log 300"),
        (pd.DataFrame({"red": [0.5], "blue": [0.5]}), "names one of the log's actions"),
        (pd.DataFrame({"item": ["cool"] * 300, "probability": 0.5}), "keep the log's order"),
        (np.ones((4, 4)), r"shape \(4, 4\)"),
        ("unifrom", "not 'uniform', a file or a study"),
    ],
)
def test_a_faulty_policy_is_refused(make_log, columns, policy, message):
    with pytest.raises(InputError, match=message):
        evaluate(make_log(300), **columns, policy=policy)


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("p", 0, "holds '0.0' on line 7"),
        ("p", 1.2, "holds '1.2' on line 7"),
        ("p", -0.1, "on line 7"),
        ("p", None, "'p' is empty on line 7"),
        ("p", "high", "'high' on line 7"),
        ("click", None, "'click' is empty on line 7"),
        ("click", "inf", "finite reward"),
        ("item", None, "'item' is empty on line 7"),
    ],
)
def test_a_faulty_cell_is_refused_by_row(make_log, columns, column, cell, message):
    log = make_log(50).astype({column: object})
    log.loc[5, column] = cell
    log.to_csv("log.csv", index=False)
    with pytest.raises(InputError, match=message):
        evaluate("log.csv", **columns)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"propensity": None}, "--estimate-propensity"),
        ({"reward": "clicks"}, "Did you mean 'click'"),
        ({"context": ["x", "click"]}, "both the reward and the context"),
        ({"estimators": ["snip"]}, "Did you mean 'snips'"),
        ({"items": pd.DataFrame({"item": ["cool", "warm"], "price": [1, 2]})}, "such as 'plain'"),
    ],
)
def test_faulty_options_are_refused(make_log, columns, changes, message):
    with pytest.raises(InputError, match=message):
        evaluate(make_log(50), **columns | changes)


@pytest.mark.parametrize("factor", [0.5, 1.5])
def test_inconsistent_propensities_give_no_headline_value(make_log, columns, factor):
    log = make_log()
    result = evaluate(log.assign(p=log.p * factor), **columns, **QUICK)
    assert (result.reliable, result.value, result.summary()["value"]) == (False, None, None)
    assert result.headline.startswith("not enough evidence: the weights average")


def test_an_action_that_the_log_never_shows_cannot_be_judged(make_log, columns):
    result = evaluate(make_log(), **columns, policy={"cool": 0.7, "brand new": 0.3})
    assert result.diagnostics.unsupported == pytest.approx(0.3)
    assert "30% of its choices" in result.headline


def test_estimated_propensities_come_close_and_are_owned_up_to(make_log, columns):
    log = make_log(3000)
    result = evaluate(log.drop(columns="p"), **columns | {"propensity": None}, estimate_propensity=True)
    assert result.value.value == pytest.approx(evaluate(log, **columns).value.value, abs=0.01)
    assert result.headline.endswith("the propensities are estimated")


def test_columns_from_after_the_action_stay_out_of_the_context(make_log, columns):
    log = make_log()
    late = log.assign(seconds=log.click * (log.x > 0.3) * 12, price=log.item.map(SHARES), again=1 - log.click)
    result = evaluate(late.iloc[:, ::-1], **columns)
    assert result.estimates == evaluate(log, **columns).estimates
    assert "again, seconds" in " ".join(result.notes)


def test_a_hidden_leak_makes_the_result_unreliable(make_log, columns):
    log = make_log(4000)
    late = log.assign(mood=log.click + np.random.default_rng(1).normal(0, 0.3, len(log)))
    assert "recorded after the action" in evaluate(late, **columns, policy=best_policy(log)).headline


@pytest.mark.parametrize("rows", [1, 2, 7])
def test_a_tiny_log_is_not_enough_evidence(make_log, columns, rows):
    assert evaluate(make_log(rows), **columns).headline.startswith("not enough evidence")
