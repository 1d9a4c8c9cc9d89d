import io

import numpy as np
import pandas as pd
import pytest

from bakeoff import studies
from bakeoff.objectives import InputError, Table


def noisy_where_b_is_high(rows, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.random(rows)})
    return table.assign(y=table.a + rng.normal(size=rows) * np.where(table.b > 0.5, 1, 0.2))


def tune(table, **settings):
    problem = Table(table, "y", models=["ridge"], **settings)
    return studies.tune(problem, name="study", trials=1, workers=0, progress=False)


def test_an_exported_models_intervals_cover_and_are_wider_where_it_is_less_sure(cli):
    study, new = tune(noisy_where_b_is_high(2000)), noisy_where_b_is_high(10_000, 1)
    new.to_csv("new.csv", index=False)
    shown = pd.read_csv(
        io.StringIO(cli("predict", study.export("m.bakeoff"), "new.csv", "--interval", 0.9).out)
    )
    widths, is_noisy = shown.upper - shown.lower, new.b > 0.5
    assert list(shown) == ["prediction", "lower", "upper"]
    assert new.y.between(shown.lower, shown.upper).groupby(is_noisy).mean().between(0.86, 0.94).all()
    assert widths[is_noisy].mean() > 3 * widths[~is_noisy].mean()
    assert study.verdict.interval_coverage == pytest.approx(0.9, abs=0.05)
    assert list(study.predict(new.head())) == ["prediction"]


def test_coverage_is_that_of_the_weighted_rows():
    """The heavy rows are noisier, and no column shows it."""
    table, new = (
        each.assign(w=1 + 19 * (each.pop("b") > 0.5)) for each in map(noisy_where_b_is_high, (2000, 9000))
    )
    shown = tune(table, weight="w").predict(new, interval=0.8)
    assert np.average(new.y.between(shown.lower, shown.upper), weights=new.w) == pytest.approx(0.8, abs=0.04)


def test_an_interval_that_cannot_be_given_is_refused(make_table):
    study = tune(make_table("regression", rows=60))
    for level, message in (90, "between 0 and 1"), (0.999, "too few rows"):
        with pytest.raises(InputError, match=message):
            study.predict(make_table(), interval=level)


def test_a_heavy_tail_is_said_with_its_count():
    table = noisy_where_b_is_high(500)
    assert not tune(table).verdict.warnings
    studies.load("study").delete()
    test = noisy_where_b_is_high(300, 1).assign(y=lambda rows: rows.y + 30 * (rows.index < 3))
    assert "from 2 of the 300 sealed rows" in " ".join(tune(table, test=test).verdict.warnings)


def test_a_table_with_free_text_gets_intervals_too():
    table = noisy_where_b_is_high(200).assign(note=[f"a note on row {at} of the table" for at in range(200)])
    shown = tune(table, text="note", cv=2).predict(table, interval=0.8)
    assert table.y.between(shown.lower, shown.upper).mean() > 0.7
