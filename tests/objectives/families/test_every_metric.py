"""Every family completes a trial under every metric and option that it races for."""

import numpy as np
import pytest
from sklearn.metrics import get_scorer

from bakeoff.algorithms.statistics.metrics import METRICS
from bakeoff.objectives import Table
from bakeoff.objectives.contender import Run
from bakeoff.objectives.problem import CompletedTrial
from bakeoff.objectives.supervised.search.fitting import refit

pytestmark = pytest.mark.slow

OF_CLASSES = [name for name, each in METRICS.items() if each.for_classes and name != "cost"]
OF_NUMBERS = [name for name, each in METRICS.items() if not each.for_classes]
OWN_LOSSES = ("objective", "target_scale", "loss")
SPLITS = [{"order_by": "day"}, {"group": "who"}]
ANY_TASK = [{"weight": "weight"}, {"calibrate": False}, *SPLITS]
GRID = [
    *((task, {"metric": name}) for task in ("binary", "multiclass") for name in [*OF_CLASSES, "f1_weighted"]),
    ("binary", {"costs": "fp=1,fn=5"}),
    ("multiclass", {"costs": [[0, 1, 2], [1, 0, 1], [5, 1, 0]]}),
    ("binary", {"min_precision": 0.8}),
    *(("regression", {"metric": name}) for name in OF_NUMBERS if name not in ("rmsle", "poisson")),
    *(("skewed", {"metric": name} | more) for name in OF_NUMBERS for more in ({}, *ANY_TASK[:2])),
    *(("skewed", {"metric": name, "monotone": "x=+"}) for name in OF_NUMBERS),
    ("skewed", {"quantile": 0.9}),
    ("skewed", {"metric": get_scorer("neg_mean_gamma_deviance")}),
    *(("counts", {"metric": name}) for name in ("rmse", "poisson", "rmsle", "neg_mean_poisson_deviance")),
    *(("counts", {"exposure": "weight"} | more) for more in ({}, {"monotone": "x=+"}, *SPLITS)),
    *((task, more) for task in ("binary", "multiclass", "regression") for more in ANY_TASK),
    ("binary", {"monotone": "x=+"}),
]


@pytest.mark.parametrize(("task", "options"), GRID, ids=str)
def test_every_family_completes_a_trial_and_its_final_fit(make_table, task, options):
    rng, table = np.random.default_rng(0), make_table("skewed" if task == "counts" else task, 120)
    table = table.assign(day=np.arange(120), who=np.arange(120) % 30, weight=rng.uniform(0.5, 2, 120))
    if task == "counts":
        table["y"] = rng.poisson(table["y"] / 3)
    problem = Table(table, "y", models="all", cv=2, **options)
    assert len(problem.contenders) > 1
    for name, contender in problem.contenders.items():
        # The last point takes the other losses and scales that a family has for this metric.
        last = {key: each.choices[-1] for key, each in contender.space.ranges.items() if key in OWN_LOSSES}
        for params in [{}, last] if last else [{}]:
            result = contender.evaluate(params)
            assert np.isfinite(result.value), name
        member = contender.recipe(CompletedTrial(0, params, result.value, 0, result.details, dict))
        rows = problem.validation.rows(
            problem.validation.source.features(contender.family, {}), problem.splits.search
        )
        assert np.isfinite(refit(contender.family, member, rows, Run()).outputs(rows.values)).all(), name
