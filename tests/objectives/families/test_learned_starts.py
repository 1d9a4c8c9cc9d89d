import json

import pytest

from bakeoff.objectives import Table
from bakeoff.objectives.families.learned_starts import FILE

LEARNED = json.loads(FILE.read_text(encoding="utf-8"))


@pytest.mark.parametrize("family", LEARNED)
def test_learned_starts_name_the_familys_parameters_and_are_tried(make_table, family):
    """If a space has changed, rerun benchmarks/learn_starts.py."""
    if family == "xgboost":
        pytest.importorskip("xgboost")
    contender = Table(make_table("regression"), "y", models=family).contenders[family]
    for start in [*LEARNED[family]["small"], *LEARNED[family]["large"]]:
        assert contender.space.nearest(start).keys() == start.keys()
    assert contender.space.nearest(contender.defaults | LEARNED[family]["small"][0]) in contender.starts
