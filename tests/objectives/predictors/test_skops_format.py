import os
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import dump_svmlight_file
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, SplineTransformer
from skops.io import dumps

from bakeoff.objectives.errors import InputError
from bakeoff.objectives.predictors.skops_format import loads

TABLE = pd.DataFrame(
    {
        "a": np.linspace(0, 1, 40, dtype="float32"),
        "kind": pd.Categorical(list("xy" * 20)),
        "word": list("pqrs" * 10),
        "day": pd.date_range("2020", periods=40),
    }
)
NUMBERS = make_column_transformer(("passthrough", make_column_selector(dtype_include=np.number)))


@pytest.mark.parametrize(
    "steps",
    [
        [NUMBERS, SplineTransformer(), SelectKBest(k=2), LogisticRegression()],
        [
            make_column_transformer(("passthrough", ["a", "kind"])).set_output(transform="pandas"),
            HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=2),
        ],
    ],
)
def test_a_pipeline_of_library_parts_loads_without_trust(steps):
    fitted = make_pipeline(*steps).fit(TABLE, TABLE.a > 0.4)
    assert np.array_equal(loads(dumps(fitted), ()).predict_proba(TABLE), fitted.predict_proba(TABLE))


def test_what_a_transformer_learns_with_pandas_is_kept():
    means = TABLE.groupby(["kind", "word"], observed=True).a.mean()
    frame, series, columns, day = loads(dumps([TABLE, means, TABLE.columns, TABLE.day.max()]), ())
    pd.testing.assert_frame_equal(frame, TABLE)
    assert series.to_dict() == means.to_dict() and series.index.names == means.index.names
    assert columns.equals(TABLE.columns) and day == TABLE.day.max()


@pytest.mark.parametrize("function", [partial(os.remove), dump_svmlight_file, np.load])
def test_a_function_that_touches_files_needs_trust(function):
    with pytest.raises(InputError, match="would run that code"):
        loads(dumps(FunctionTransformer(function)), ())


@pytest.mark.parametrize(
    "keys", [[False, True], [None, "None"], [(1, 2), 1.5], [1, "1"], [np.False_, np.int8(3)]]
)
def test_the_keys_of_a_dict_come_back(keys):
    learnt = {key: place for place, key in enumerate(keys)}
    assert loads(dumps(learnt), ()) == learnt
