import json
from pathlib import Path

import pandas as pd
import pytest

COLUMNS = ("--action", "item", "--reward", "click", "--propensity", "p")


def test_tune_predict_and_evaluate_agree(cli, make_log):
    make_log().to_csv("shop.csv", index=False)
    make_log(600, seed=1).to_csv("later.csv", index=False)
    tuning = ("--context", "x,device", "--policies", "softmax_linear", "--trials", 2, "--workers", 0)
    assert (
        json.loads(cli("tune", "log", "shop.csv", *COLUMNS, *tuning, "--json").out)["winner"]
        == "softmax_linear"
    )
    cli("predict", "shop", "later.csv", "-o", "policy.csv")
    cli("export", "shop", "-o", "shop.model")
    values = [
        json.loads(cli("evaluate", "later.csv", *COLUMNS, "--policy", policy, "--json").out)["estimates"][
            "dr"
        ]["value"]
        for policy in ("shop", "policy.csv", "shop.model")
    ]
    assert values == pytest.approx([values[0]] * 3)
    assert values[0] > 0.45


def test_evaluate_prints_a_table_writes_a_page_and_spares_its_input(cli, make_log):
    log = make_log(400)
    log.assign(item=log.item.replace("warm", "<script>alert(1)</script>")).to_csv("shop.csv", index=False)
    words = ("evaluate", "shop.csv", *COLUMNS, "--policy", "uniform")
    printed = cli(*words, "-o", "page.html").out
    assert all(
        each in printed for each in ("snips", "effective sample size", "the uniform policy would earn")
    )
    page = Path("page.html").read_text()
    assert "Importance weights" in page and "<script>alert(1)" not in page
    assert "would destroy" in cli(*words, "-o", "shop.csv", status=2).err
    assert not Path("bakeoff.db").exists()


def test_a_policy_that_never_matches_the_log_still_gives_strict_json(cli, make_log):
    make_log(200).to_csv("shop.csv", index=False)
    pd.DataFrame({"item": ["unheard of"], "probability": [1]}).to_csv("policy.csv", index=False)
    words = ("evaluate", "shop.csv", *COLUMNS, "--policy", "policy.csv")
    result = json.loads(cli(*words, "--json").out)
    assert (result["reliable"], result["estimates"]["snips"]["value"]) == (False, None)
    assert "not enough evidence: the policy gives 100%" in cli(*words).out


def test_the_uniform_policy_on_thompson_samplings_log(cli, real_data):
    # Recomputed with NumPy from the Open Bandit Dataset (Saito et al., 2020).
    words = (
        "--action item_id --reward click --propensity propensity_score --position position --policy uniform"
    )
    result = json.loads(cli("evaluate", real_data / "obd/bts/men/men.csv.gz", *words.split(), "--json").out)
    assert result["estimates"]["ips"]["value"] == pytest.approx(0.00300863, abs=5e-9)
    assert result["estimates"]["snips"]["value"] == pytest.approx(0.00318942, abs=5e-9)
    assert result["effective_sample_size"] == pytest.approx(655.7, abs=0.05)
    assert result["estimates"]["dr"]["interval"][0] < 0.0046 < result["estimates"]["dr"]["interval"][1]
