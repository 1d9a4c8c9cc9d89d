"""A name that does not exist is answered with the one that was meant."""

import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes

from bakeoff import objectives, studies
from bakeoff.objectives.suggesting import nearest


@pytest.mark.parametrize(
    ("load", "given", "meant"),
    [
        (load_breast_cancer, "AUC-ROC", "roc_auc"),
        (load_breast_cancer, "auc", "roc_auc"),
        (load_breast_cancer, "ROC_AUC", "roc_auc"),
        (load_breast_cancer, "logloss", "log_loss"),
        (load_breast_cancer, "f1-score", "f1"),
        (load_breast_cancer, "F1 macro", "f1_macro"),
        (load_breast_cancer, "acc", "accuracy"),
        (load_breast_cancer, "pr_auc", "average_precision"),
        (load_diabetes, "RMSE", "rmse"),
        (load_diabetes, "mse", "rmse"),
        (load_diabetes, "r2_score", "r2"),
        (load_diabetes, "mean_absolute_error", "mae"),
        (load_diabetes, "mean_squared_error", "neg_mean_squared_error"),
    ],
)
def test_a_metric_under_another_name(load, given, meant):
    table = load(as_frame=True).frame.head(80)
    with pytest.raises(objectives.InputError, match=f"Did you mean '{meant}'"):
        objectives.Table(table, "target", metric=given, models="ridge")


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("lgbm", "lightgbm"),
        ("LGBMClassifier", "lightgbm"),
        ("XGBoost", "xgboost"),
        ("xgb", "xgboost"),
        ("rf", "random_forest"),
        ("RandomForestRegressor", "random_forest"),
        ("SVC", "svm"),
    ],
)
def test_a_model_under_another_name(given, meant):
    table = load_diabetes(as_frame=True).frame.head(80)
    with pytest.raises(objectives.InputError, match=f"Did you mean '{meant}'"):
        objectives.Table(table, "target", models=[given])


def test_a_slip_is_likelier_than_a_shared_word():
    assert nearest("softmax_liner", ["softmax", "softmax_linear"]) == "softmax_linear"


@pytest.mark.parametrize("given", ["", "--", "zebra"])
def test_a_name_like_no_other_gets_no_guess(given):
    assert nearest(given, ["ridge", "lasso", "?"]) is None


def test_a_metric_for_classes_is_no_guess_for_numbers():
    table = load_diabetes(as_frame=True).frame.head(80)
    with pytest.raises(objectives.InputError, match=r"no metric 'huber'\. Choose from"):
        objectives.Table(table, "target", metric="huber", models="ridge")


@pytest.mark.parametrize(
    ("given", "meant"), [("study_name", "name"), ("n_trials", "trials"), ("storge", "storage")]
)
def test_a_keyword_of_tune_under_another_name(given, meant):
    with pytest.raises(objectives.InputError, match=f"Did you mean '{meant}'"):
        studies.tune(objectives.Function(lambda trial: 0.0), **{given: 1})


def test_a_flag_is_never_answered_with_its_opposite(cli):
    assert "'--shuffle'" not in cli("tune", "table", "t.csv", "--no-shuffle", status=2).err
    assert "'--time'" in cli("tune", "table", "t.csv", "--timeout", 5, status=2).err
