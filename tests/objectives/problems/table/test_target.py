import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bakeoff.objectives import InputError, Table

ROWS = 240


def table_with(labels, odd=None):
    y = [labels[row % len(labels)] for row in range(ROWS)]
    y[7] = y[7] if odd is None else odd
    return pd.DataFrame({"x": np.random.default_rng(0).normal(size=ROWS), "y": y})


def from_file(table, **options):
    table.to_csv("t.csv", index=False)
    return Table("t.csv", "y", models="ridge", **options)


@pytest.mark.parametrize("labels", [["A", "a", "b"], ["2.1", "2.10", "2.2"], ["002", "010", "100"]])
def test_classes_that_are_spelt_alike_stay_apart(labels):
    assert from_file(table_with(labels)).target.classes == labels


def test_a_slip_joins_its_class_with_a_note():
    problem = from_file(table_with(["stay", "churn"], "Churn"))
    assert problem.target.classes == ["churn", "stay"]
    assert any("'Churn' and 'churn'" in note for note in problem.notes)


@pytest.mark.parametrize(
    ("labels", "odd"),
    [([0, 1], "maybe"), ([0, 1], 0.5), ([0, 1], -999), (["yes", "no"], "yse"), ([1, 2, 3, 4], 2.5),
     ([1, 2, 3, 4], "four"), (list(np.arange(ROWS) / 7), "about 3"), (list(range(20)), "many")],
)  # fmt: skip
def test_an_odd_cell_never_changes_the_task(labels, odd):
    with pytest.raises(InputError, match=f"'{odd}.*' on line 9"):
        from_file(table_with(labels, odd))


def test_a_named_task_settles_an_odd_cell():
    assert from_file(table_with([1, 2, 3, 4], 2.5), task="regression").target.task == "regression"
    assert from_file(table_with([0, 1], 2), task="multiclass").target.classes == [0, 1, 2]


def test_amounts_with_a_unit_or_mostly_zero_are_a_regression():
    assert np.nanmax(from_file(table_with([f"{row} kg" for row in range(80)])).target.y) == 79
    assert from_file(table_with([0] * 200 + list(np.arange(1, 41) * 1.5))).target.task == "regression"


def test_a_frames_categories_and_booleans_come_back_as_given():
    codes = table_with([*range(100, 130), 100, 100, 100]).astype({"y": "category"})
    assert Table(codes, "y").target.classes == list(range(100, 130))
    assert Table(pa.table(table_with([True, False])), "y").target.classes == [False, True]


@pytest.mark.parametrize("cell", [np.inf, None, "?", "NA "])
def test_a_target_without_any_value_is_refused(cell):
    with pytest.raises(InputError, match="empty in every row"):
        Table(table_with([cell]), "y")


def test_labels_without_rows_are_refused():
    with pytest.raises(InputError, match="rows by columns"):
        Table(None, [0, 1])
