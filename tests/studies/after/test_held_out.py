import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from bakeoff.algorithms.statistics.segments import weak_segments


@pytest.mark.slow
def test_each_row_is_predicted_by_fits_that_had_not_seen_it(tuned_on, rows_of, printed):
    table = rows_of("binary")
    table["y"] = np.random.default_rng(0).permutation(table["y"])
    table.loc[7, "y"] = None
    study = tuned_on(table=table, models="extra_trees", ensemble=False)
    held_out = printed("predict", "study", "--held-out", "--keep", "id,x")
    assert held_out["id"].tolist() == table["id"].tolist()
    assert np.flatnonzero(held_out["prediction"].isna()).tolist() == [7]
    assert set(held_out["held_out"].dropna()) == {"fold", "sealed"}
    assert np.mean(held_out["prediction"] == table["y"]) < 0.6
    assert np.allclose(study.held_out["probability_yes"], held_out["probability_yes"], equal_nan=True)


def test_taking_the_sealed_predictions_is_one_look(tuned_on):
    study = tuned_on()
    assert study.verdict.looks == 1
    assert study.held_out.equals(study.held_out) and study.verdict.looks == 2


def test_a_count_s_predictions_are_counts(tuned_on):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=300), "years": rng.uniform(1, 20, 300), "id": range(300)})
    table["y"] = rng.poisson(table["years"] * np.exp(table["x"] / 2))
    study = tuned_on(table=table, exposure="years")
    assert np.corrcoef(study.held_out["prediction"], table["y"])[0, 1] > 0.85
    assert study.verdict.metrics["r2"]["score"] > 0.7


def test_a_report_breaks_the_held_out_score_down(tuned_on, rows_of, cli):
    study, table = tuned_on(drop=["id", "region"]), rows_of("binary")
    cli("report", "study", "--by", "region", "--no-explain")
    is_north = table["region"] == "north"
    loss = log_loss(table["y"][is_north], study.held_out["probability_yes"][is_north])
    page = Path("study.html").read_text(encoding="utf-8")
    shown = re.search(r"By region.*?>north</td>.*?</td>.*?>([\d.]+) \(", page, re.DOTALL)
    assert float(shown[1]) == pytest.approx(loss, abs=0.006)
    assert "no column 'regio'" in cli("report", "study", "--by", "regio", "--no-explain", status=2).err


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_one_bad_segment_is_named_unasked(task, tuned_on, rows_of, cli):
    table = rows_of(task, 900)
    is_bad = table["region"] == "east"
    table.loc[is_bad, "y"] = np.random.default_rng(0).permutation(table["y"][is_bad])
    study = tuned_on(table=table)
    assert [(each["column"], each["segment"]) for each in study.verdict.weak_segments] == [("region", "east")]
    assert "where region is east" in cli("show", "study").out
    plain = study.report(explain=False).read_text(encoding="utf-8")
    assert "Weak segments" in plain and "The worst rows" not in plain
    assert "The worst rows" in study.report(explain=False, rows=True).read_text(encoding="utf-8")


@pytest.mark.parametrize("rows_a_unit", [1, 10])
def test_where_no_segment_is_bad_one_is_named_at_most_once_in_twenty(rows_a_unit):
    named = 0
    for seed in range(100):
        rng, units = np.random.default_rng(seed), np.arange(600) // rows_a_unit
        x = rng.normal(size=600)
        chances = 1 / (1 + np.exp(-2 * x))
        y = rng.random(600)[units] < chances
        codings = [np.digitize(x, [-0.8, -0.25, 0.25, 0.8]), *rng.integers(0, 6, (5, 600))[:, units]]
        named += bool(weak_segments(codings, -np.log(np.where(y, chances, 1 - chances)), chances, units))
    assert named <= 5


def test_a_segment_of_small_errors_is_weak_only_beside_rows_with_like_predictions():
    rng = np.random.default_rng(0)
    level = rng.integers(5, size=20_000)
    predictions = level + rng.normal(size=len(level))
    usual = np.exp(predictions / 2) * rng.exponential(size=len(level))
    losses = np.where(level == 0, 2 * usual, usual)
    (weak,) = weak_segments([level], losses, predictions, np.arange(len(level)))
    inside = losses[level == 0].mean()
    outside = losses[level != 0].mean()
    assert weak.segment == 0
    assert outside * weak.difficulty < inside < outside


def test_data_beside_new_rows_is_refused(cli):
    assert "New rows need none" in cli("predict", "study", "new.csv", "--data", "old.csv", status=2).err
