import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from bakeoff.objectives import Estimator, InputError, Table
from bakeoff.studies import tune

MARKS = {
    "a time for each row": lambda rows: pd.date_range("2024-01-01", periods=len(rows), freq="7min"),
    "a day for each export": lambda rows: pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.export, "D"),
    "epoch seconds": lambda rows: 1.7e9 + 61 * np.arange(len(rows)),
    "a batch number": lambda rows: rows.export,
    "a file name": lambda rows: rows.export.map("dump_{}.csv".format),
    "a random reference": lambda rows: np.random.default_rng(1).permutation(10**6)[: len(rows)],
}


def exported(times, share=1.0):
    """200 rows with random labels, of which a share was exported several times."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(200, 4)), columns=list("abcd")).assign(y=rng.integers(2, size=200))
    again = [rows[: int(200 * share)].assign(export=at) for at in range(1, times)]
    return pd.concat([rows.assign(export=0), *again], ignore_index=True)


def straddling(problem, rows):
    return len(set(rows.a.iloc[problem.splits.search]) & set(rows.a.iloc[problem.splits.sealed]))


@pytest.mark.parametrize("share", [1.0, 0.2])
@pytest.mark.parametrize("mark", MARKS)
def test_copies_are_found_behind_the_marks_of_an_export(mark, share):
    rows = exported(3, share)
    problem = Table(rows.assign(mark=MARKS[mark](rows)).drop(columns="export"), "y", models="ridge")
    assert straddling(problem, rows) == 0
    assert "but for mark" in problem._warnings[0]


def test_copies_are_found_behind_several_marks_at_once():
    rows = exported(3)
    marked = rows.assign(at=MARKS["a time for each row"](rows), ref=MARKS["a random reference"](rows))
    assert straddling(Table(marked, "y", models="ridge"), rows) == 0


def test_a_shops_many_days_are_no_copies():
    rows = exported(5).assign(y=np.random.default_rng(2).normal(size=1000))
    rows["day"] = MARKS["a day for each export"](rows)
    problem = Table(rows.drop(columns="export"), "y", models="ridge", order_by="day")
    assert len(problem.splits.search) + len(problem.splits.sealed) == 1000


def test_a_blank_group_is_refused():
    rows = exported(1).assign(patient=[f"P{at // 4}" if at % 4 == 0 else None for at in range(200)])
    problem = Table(rows, "y", group="patient", models="ridge")
    with pytest.raises(InputError, match=r"patient.*without a group: 150"):
        tune(problem, trials=1, workers=0, progress=False)
    with pytest.raises(InputError, match="without a group"):
        problem.contenders["ridge"].evaluate(problem.contenders["ridge"].starts[0])


def test_a_pipeline_gets_no_column_that_is_left_out():
    rows = exported(1).assign(code=[f"X{at}" for at in range(200)])
    mine = Estimator(DummyClassifier(), {}, name="mine", encode=False)
    assert list(Table(rows, "y", models=[mine]).validation.source.features(mine, {}).values) == list("abcd")


def test_a_pipelines_model_takes_an_array_with_columns_that_were_left_out():
    rows = exported(1)
    X = rows.drop(columns="y").to_numpy()  # The last column is constant.
    mine = Estimator(DummyClassifier(), {}, name="mine", encode=False)
    model = tune(Table(X, rows.y.to_numpy(), models=[mine]), trials=2, workers=0, progress=False).model
    assert (model.n_features_in_, len(model.predict(X))) == (5, 200)
