import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.algorithms.learning.design_matrix import DesignMatrix


def column(*values):
    return np.array(values, np.float32)[:, None]


def test_a_number_is_standardised_and_a_gap_is_its_median_and_a_mark():
    train = column(0, 1, 5, np.nan)
    design = DesignMatrix.fit(train, [0], squash=False)
    marks, line = design(train).T
    assert marks.tolist() == [-0.25, -0.25, -0.25, 0.75]
    assert line - line[0] == pytest.approx(np.array([0, 1, 5, 1]) / np.std([0, 1, 5]))


def test_unseen_lone_and_missing_categories_look_alike():
    design = DesignMatrix.fit(column(0, 0, 1, 1, 2), [4], squash=False)
    assert design(column(0, 1, 2, 3, np.nan)) + design.mean == pytest.approx(np.eye(5, 2), abs=1e-6)


def test_pieces_let_a_line_bend():
    x = column(*range(-50, 51))
    columns = DesignMatrix.fit(x, [0], squash=False, pieces=2)(x)
    y = np.abs(x) - np.abs(x).mean()
    assert columns @ np.linalg.lstsq(columns, y, rcond=1e-5)[0] == pytest.approx(y, abs=1e-3)


def test_a_line_follows_a_trend_but_not_a_wild_cell():
    train, new = column(-1, 1), column(10, 1e30, -1e30)
    assert DesignMatrix.fit(train, [0], squash=False)(new).ravel().tolist() == [10, 30, -30]
    assert np.abs(DesignMatrix.fit(train, [0], squash=True)(new)).max() <= 3


cells = st.sampled_from([np.nan, 0.0, 1.0, -2.5, 1e-30, 1e30])
tables = st.lists(st.tuples(cells, cells, st.sampled_from([np.nan, 0, 1, 2])), min_size=1, max_size=12)


@given(tables, tables, st.booleans(), st.sampled_from([1, 8]))
def test_any_rows_give_finite_centred_columns_one_row_at_a_time(train, new, squash, pieces):
    train, new = np.array(train, np.float32), np.array(new, np.float32)
    design, before = DesignMatrix.fit(train, [0, 0, 3], squash=squash, pieces=pieces), new.copy()
    assert design(train).mean(axis=0) == pytest.approx(0, abs=1e-5)
    assert np.isfinite(design(new)).all()
    assert np.array_equal(design(new[:1]), design(new)[:1])
    assert np.array_equal(new, before, equal_nan=True)
