import copy
from types import SimpleNamespace

import pytest

from bakeoff.algorithms.learning.blending import Blend
from bakeoff.objectives import Table
from bakeoff.objectives.contender import Run
from bakeoff.objectives.problem import CompletedTrial, ContenderTrials
from bakeoff.objectives.problems.table.explainer import TableExplainer
from bakeoff.objectives.supervised.search.fitting import refit

SMALL = {"rounds": 20, "n_estimators": 20, "epochs": 8}


@pytest.fixture
def winner():
    """A shipped model of the given families and its explainer, without a search."""

    def make(table, models, *, params=None, seeds=1, blend=None, seconds=0.0, **options):
        problem = Table(table, "y", models=models, **options)
        members, searches, labels = [], [], copy.copy(problem.sealed).open().y
        for name in (getattr(each, "name", each) for each in models):
            contender = problem.contenders[name]
            given = {
                key: value for key, value in (SMALL | (params or {})).items() if key in contender.space.ranges
            }
            trial = CompletedTrial(
                0, given, 0.0, 0.0, {"rounds": SMALL["rounds"], "fit_seconds": seconds}, dict
            )
            rows = problem.validation.rows(
                problem.validation.source.features(contender.family, {}), problem.splits.final
            )
            rows.y = labels[rows.indices]
            fits = [
                refit(contender.family, contender.recipe(trial), rows, Run(), seed) for seed in range(seeds)
            ]
            fits[0].predictors.extend(each.predictors[0] for each in fits[1:])
            members.append(fits[0])
            searches.append(ContenderTrials(name, [trial], trial))
        model = problem.model(members, blend or Blend([1 / len(members)] * len(members)))
        explainer = TableExplainer(problem, model, lambda text: None, quick=False)
        return SimpleNamespace(
            problem=problem,
            model=model,
            overall=lambda run=Run(): explainer.overall(searches, run),  # noqa: B008
            dropped=lambda run=Run(): explainer.without_columns(searches, model.columns, run),  # noqa: B008
            row=lambda number, rows=None, label=None, run=Run(): explainer.row(  # noqa: B008
                number, run, rows=rows, options=None, label=label
            ),
        )

    return make


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr("bakeoff.objectives.explaining.attribution.MAX_ROWS", 30)
    monkeypatch.setattr("bakeoff.objectives.explaining.one_row._MAX_NEIGHBOURS", 500)
    monkeypatch.setattr("bakeoff.objectives.explaining.held_out._MAX_REPEATS", 5)
    monkeypatch.setattr("bakeoff.objectives.explaining.curves._MAX_ROWS", 200)
