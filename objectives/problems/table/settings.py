"""What a user can say about a table's problem."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Annotated, Any

from ...errors import InputError
from ...read_options import HowToRead
from ...settings import Option
from ...supervised.settings import GivenFolds, SupervisedSettings

_DURATION = r"(\d+\.?\d*|\.\d+) ?(us|ms|s)"
_SECONDS_A_UNIT = {"us": 1e-6, "ms": 1e-3, "s": 1}


@dataclass(frozen=True, kw_only=True)
class TableSettings(SupervisedSettings):
    """Find the best model to predict a column of a table.

    Families of models race by cross-validation, and the best are blended. Some rows are sealed beforehand:
    the search never sees them, and the winner's score is measured on them. Without --time or --trials it
    runs for a minute, or longer on a large table.

    Example:
        bakeoff tune table loans.csv --target outcome --time 5m
        bakeoff tune table sales.csv --target units --metric mae --order-by day
    """

    _SPLITTING = ("group", "order_by", "test")

    data: Annotated[
        Any,
        Option(
            "The table to learn from: a file such as CSV, Parquet, JSON or Excel, a folder of such files, "
            "or a database's URL together with --query.",
            "FILE",
            role="input",
            python_help="The table to learn from: a pandas, Polars or Arrow table, a 2-D array or a sparse "
            "matrix. It may also be the path of a file or a folder, or a database's URL "
            "together with `ReadOptions(query=...)`.",
            type_name="DataFrame, array, sparse matrix or path",
        ),
    ] = field(kw_only=False)
    target: Annotated[
        Any,
        Option(
            "The column to predict. It may hold classes or numbers.",
            "COL",
            python_help="The name of the column to predict, which may hold classes or numbers. If `data` is "
            "in memory, it may also be the values themselves, as in `Table(X, y)`.",
            type_name="str or array",
        ),
    ] = field(kw_only=False)
    metric: Annotated[
        Any,
        Option(
            "The score to tune for; by default log_loss for classes and rmse for numbers. Classes take "
            "log_loss, roc_auc, accuracy, balanced_accuracy, f1, average_precision, brier, recall, "
            "precision, mcc or cost, and numbers take rmse, mae, r2, rmsle, mape, pinball or poisson. You "
            "may also name a scikit-learn scorer, or your own function of (y_true, y_pred) as "
            "FILE.py:NAME.",
            "NAME",
            python_help='The score to tune for; by default "log_loss" for classes and "rmse" for numbers. '
            'Classes take "log_loss", "roc_auc", "accuracy", "balanced_accuracy", "f1", '
            '"average_precision", "brier", "recall", "precision", "mcc" or "cost", and numbers '
            'take "rmse", "mae", "r2", "rmsle", "mape", "pinball" or "poisson". You may also '
            "give a scikit-learn scorer or its name, or your own function of `(y_true, "
            "y_pred)`.",
            type_name="str or callable",
        ),
    ] = None
    models: Annotated[
        Sequence[Any] | str | None,
        Option(
            "The families of models to race, or all. By default lightgbm, xgboost, catboost, ridge, lasso, "
            "mlp, svm, kernel_ridge and extra_trees, as far as they are installed. The others are "
            "random_forest, adaboost, gradient_boosting, bagging and bumping.",
            "A,B",
            role="contenders",
            python_help='The families of models to race, or "all"; the list may also hold your own '
            "scikit-learn estimators, bare or as an `Estimator` with ranges to search. By "
            'default "lightgbm", "xgboost", "catboost", "ridge", "lasso", "mlp", "svm", '
            '"kernel_ridge" and "extra_trees", as far as they are installed. The others are '
            '"random_forest", "adaboost", "gradient_boosting", "bagging" and "bumping".',
            type_name="list or str",
        ),
    ] = None
    quantile: Annotated[
        float | None,
        Option(
            "Predict this quantile of a numeric target, a number between 0 and 1 such as 0.9. It makes "
            "pinball the metric. Without it, pinball aims at the median.",
            "SHARE",
        ),
    ] = None
    task: Annotated[
        str | None,
        Option(
            "The kind of prediction: binary for two classes, multiclass for more, or regression for "
            "numbers. By default it is inferred from the target's values and the metric.",
            "binary|multiclass|regression",
        ),
    ] = None
    types: Annotated[
        Any,
        Option(
            "The types of the columns that you name: number, date, category, text, image, sound or ignore. "
            "The other columns' types are inferred, and bakeoff columns shows how.",
            "A=number,B=category",
            python_help='The types of the columns that you name, as in `{"zip": "category"}`: "number", '
            '"date", "category", "text", "image", "sound" or "ignore". The other columns\' types '
            "are inferred, and `plan_columns` shows how.",
            type_name="dict or str",
        ),
    ] = None
    drop: Annotated[
        Sequence[str] | str,
        Option(
            "Columns that the models must not learn from, such as those that are not yet known when a "
            "prediction is needed. Constant columns and identifiers made of text are left out in any case.",
            "A,B",
        ),
    ] = ()
    features: Annotated[
        Sequence[str] | str,
        Option(
            "Learn from these columns only, and leave out the rest. By default all usable columns are "
            "learnt from.",
            "A,B",
            role="run",
        ),
    ] = ()
    text: Annotated[
        Sequence[str] | str,
        Option(
            "Columns to read as free text, such as reviews. By default free text is recognised by its "
            "values.",
            "A,B",
        ),
    ] = ()
    categories: Annotated[
        Sequence[str] | str,
        Option(
            "Columns to read as categories even if they look like numbers, such as postcodes. By default "
            "categories are recognised by their values.",
            "A,B",
        ),
    ] = ()
    weight: Annotated[
        Any,
        Option(
            "The column that says how much each row counts, in training and in the score: a weight of 4 "
            "counts as four rows. Models do not use it as a feature. By default all rows count the same.",
            "COL",
            python_help="How much each row counts, in training and in the score, as a column's name or the "
            "values: a weight of 4 counts as four rows. Models do not use it as a feature. By "
            "default all rows count the same.",
            type_name="str or array",
        ),
    ] = None
    exposure: Annotated[
        Any,
        Option(
            "Where the target is a count, the column that it grows in proportion to, such as the years "
            "insured for a number of claims. It makes poisson the metric, and new rows need the column "
            "too.",
            "COL",
            type_name="str",
        ),
    ] = None
    monotone: Annotated[
        Any,
        Option(
            "Numeric columns with which the prediction may only rise (+) or only fall (-). Only lightgbm "
            "and xgboost can promise that, so the other families are left out. It is for a target of "
            "numbers or two classes.",
            "debt=+,income=-",
            python_help="Numeric columns with which the prediction may only rise or only fall, as in "
            '`{"debt": "+", "income": "-"}`. Only LightGBM and XGBoost can promise that, so the '
            "other families are left out. It is for a target of numbers or two classes.",
            type_name="dict or str",
        ),
    ] = None
    cv: Annotated[
        Any,
        Option(
            "How to cross-validate each trial on the rows that are not sealed: a number of folds, a "
            "scikit-learn splitter, or pairs of training and test row numbers. By default up to five "
            "folds, and fewer on a large table.",
            in_command=False,
            type_name="int, splitter or iterable",
        ),
    ] = None
    group: Annotated[
        Any,
        Option(
            "A column, such as a patient's id, whose rows must stay on one side of every split, so that "
            "the score holds for new groups. It needs at least five groups, and is not used as a feature. "
            "By default bakeoff looks for such groups itself.",
            "COL",
            python_help="A column's name or a value for each row, such as a patient's id: rows that share "
            "it stay on one side of every split, so that the score holds for new groups. It "
            "needs at least five groups, and is not used as a feature. By default bakeoff looks "
            "for such groups itself.",
            type_name="str or array",
        ),
    ] = None
    order_by: Annotated[
        Sequence[str] | str | None,
        Option(
            "The column that orders the rows in time, or several with the coarsest first, such as year and "
            "month. The latest rows are then sealed for the final score, and each fold trains only on the "
            "past. By default bakeoff checks by itself whether time matters.",
            "A,B",
        ),
    ] = None
    test: Annotated[
        Any,
        Option(
            "A second table with the same columns, on which the final score is measured and no model is "
            "trained. By default part of the first table is sealed for that.",
            "FILE",
            role="input",
            python_help="A second table with the same columns, on which the final score is measured and no "
            "model is trained. With `Table(X, y)` it may be the pair `(X_test, y_test)`. By "
            "default part of `data` is sealed for that.",
            type_name="DataFrame, path or tuple",
        ),
    ] = None
    max_latency: Annotated[
        str | float | None,
        Option(
            "Ship only a model that predicts one row within this time on this machine, such as 500us, 2ms "
            "or 1s. By default there is no limit.",
            "TIME",
            role="verdict",
            python_help="Ship only a model that predicts one row within this time on this machine: a number "
            'of seconds, or text such as "500us" or "2ms". By default there is no limit.',
        ),
    ] = None
    options: HowToRead = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.cv, Iterable) and not isinstance(self.cv, str):
            object.__setattr__(self, "cv", GivenFolds(list(self.cv)))

    @property
    def leaves_split_open(self) -> bool:
        return super().leaves_split_open and isinstance(self.cv, Integral | None)

    @property
    def max_latency_seconds(self) -> float | None:
        given = self.max_latency
        if given is None:
            return None
        seconds = given
        if isinstance(given, str) and (match := re.fullmatch(_DURATION, given)):
            amount, unit = match.groups()
            seconds = float(amount) * _SECONDS_A_UNIT[unit]
        if isinstance(seconds, str) or not seconds > 0:
            raise InputError(f"--max-latency must be a time such as 500us or 2ms, not {given!r}.")
        return seconds
